//! `pd setup`.

use std::fs;

use crate::sandbox::Sandbox;

fn flags(sandbox: &Sandbox, file: &str) -> Vec<&'static str> {
    let settings = fs::read_to_string(sandbox.home.join(file)).unwrap();
    ["--enforce", "--undo", "--redact"].into_iter().filter(|flag| settings.contains(flag)).collect()
}

#[test]
fn it_registers_imports_checks_and_keeps_earlier_choices() {
    let (sandbox, claude) = (Sandbox::new(), ".claude/settings.json");
    let line = serde_json::json!({"type": "user", "uuid": "a", "timestamp": chrono::Utc::now(), "cwd": sandbox.project, "message": {"content": "Hello"}});
    sandbox.write(".claude/projects/shop/past.jsonl", format!("{line}\n"));
    sandbox.pd(&["setup", "--dry-run"]).exits(0).says("would go into");
    assert!(!sandbox.home.join(claude).exists() && !sandbox.audit.exists());

    sandbox
        .pd(&["setup", "--enforce"])
        .exits(0)
        .says("from 1 session")
        .says("pd uninstall-hook")
        .says("is watching claude");
    assert_eq!(flags(&sandbox, claude), ["--enforce", "--undo"]);
    sandbox.pd(&["setup"]).exits(0).says("already in");
    sandbox.pd(&["setup", "--no-undo", "--redact"]).exits(0);
    sandbox.write(".gemini/settings.json", "{}");
    sandbox.pd(&["setup"]).exits(0);
    assert_eq!(
        [flags(&sandbox, claude), flags(&sandbox, ".gemini/settings.json")],
        [["--enforce", "--redact"]; 2]
    );
    assert_eq!(sandbox.pd(&["status", "--line"]).out, "pd: enforcing\n");
}

#[test]
fn a_broken_file_is_left_alone_and_the_other_clients_are_set_up() {
    let sandbox = Sandbox::new();
    let broken = sandbox.write(".claude/settings.json", "{");
    sandbox.write(".gemini/settings.json", "{}");
    sandbox.pd(&["setup"]).exits(1).says("Claude Code was left untouched").says("is watching gemini");
    assert_eq!(fs::read_to_string(broken).unwrap(), "{");
}
