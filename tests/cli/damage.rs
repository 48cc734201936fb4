//! A damaged log, as each command that reads logs meets it.

use std::fs;

use serde_json::json;

use crate::sandbox::Sandbox;

#[test]
fn every_reader_says_what_it_skipped() {
    let sandbox = Sandbox::new();
    for session in ["whole", "hurt"] {
        sandbox.hook(session, "PostToolUse", json!({"tool_name": "Bash", "tool_input": {"command": "ls"}}));
    }
    let log = fs::read_to_string(sandbox.log("hurt")).unwrap();
    fs::write(sandbox.log("hurt"), format!("garbage\n{log}")).unwrap();
    // The second list is answered from the cache.
    let lines = [
        "list",
        "list --format json",
        "report --all",
        "summary --all",
        "summary --all --format json",
        "export --all",
        "query recent",
        "query cost --format csv",
        "alerts",
        "judge --session hurt",
    ];
    for line in lines {
        let run = sandbox.pd(&line.split(' ').collect::<Vec<_>>()).exits(0);
        assert_eq!((run.out + &run.err).matches("1 damaged line skipped; run").count(), 1, "{line}");
    }
}
