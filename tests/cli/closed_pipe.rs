//! A reader that leaves early, as `head` does.

use serde_json::json;

use crate::sandbox::{PD, Sandbox};

#[test]
fn changes_neither_the_exit_code_nor_the_messages() {
    let sandbox = Sandbox::new();
    sandbox.hook("s", "PostToolUse", json!({"tool_name": "Bash", "tool_input": {"command": "sudo ls"}}));
    std::fs::create_dir(sandbox.log("unreadable")).unwrap();
    sandbox.write(".claude/pd-rules.yaml", "capture: full");
    sandbox.write("bad/pd-rules.yaml", "capture: some");
    for (folder, line, code) in [
        ("shop", "doctor", 2),
        ("bad", "rules check", 2),
        ("shop", "verify --all", 2),
        ("shop", "report --all --fail-on high", 2),
        ("shop", "check ~/.ssh/id_rsa", 2),
        ("shop", "list", 1),
        ("shop", "summary --all", 1),
        ("shop", "query recent", 1),
        ("shop", "classify missing ../bad/pd-rules.yaml", 1),
        ("shop", "export --session s", 0),
        ("shop", "man", 0),
    ] {
        let mut command = sandbox.command(PD);
        command.args(line.split(' ')).current_dir(sandbox.home.join(folder));
        let read = command.output().unwrap();
        let (_, writer) = std::io::pipe().unwrap();
        let unread = command.stdout(writer).output().unwrap();
        assert_eq!([read.status.code(), unread.status.code()], [Some(code); 2], "{line}");
        assert_eq!(read.stderr, unread.stderr, "{line}");
    }
}
