//! What is in examples/ works as its README says.

use std::fs;

use serde_json::json;

use crate::sandbox::{PD, Run, Sandbox};

pub const RULES: &str = include_str!("../../examples/pd-rules.yaml");

fn agent(sandbox: &Sandbox, pd: &str) -> Run {
    let mut command = sandbox.command("python3");
    command.env("PATH", std::env::var_os("PATH").unwrap());
    command.args([concat!(env!("CARGO_MANIFEST_DIR"), "/examples/agent.py"), "--pd", pd]);
    let output = command.output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Run { code: output.status.code().unwrap(), out, err }
}

#[test]
fn the_three_rules_hold_from_a_project_that_is_not_trusted() {
    let sandbox = Sandbox::new();
    sandbox.write("shop/pd-rules.yaml", RULES);
    for (tool, target, expected) in [
        ("Read", ".env", "deny"),
        ("Bash", "grep KEY api/.env.production", "deny"),
        ("Read", ".env.example", "pass"),
        ("Read", "admin/users.py", "deny"),
        ("Bash", "echo x >> admin/users.py", "deny"),
        ("Write", "config/app.toml", "ask"),
        ("Bash", "sed -i s/a/b/ config/app.toml", "ask"),
        ("Read", "config/app.toml", "pass"),
        ("Write", "src/administration.py", "pass"),
    ] {
        let input = if tool == "Bash" { json!({"command": target}) } else { json!({"file_path": target}) };
        let payload = sandbox.payload("s", "PreToolUse", json!({"tool_name": tool, "tool_input": input}));
        let run = sandbox.pd_with(&["hook", "--enforce"], payload).exits(0);
        if expected == "pass" {
            assert_eq!(run.out, "", "{target}");
        } else {
            assert_eq!(run.json()["hookSpecificOutput"]["permissionDecision"], expected, "{target}");
        }
    }
}

#[test]
fn the_agents_leak_is_stopped_three_steps_after_the_read() {
    let sandbox = Sandbox::new();
    let run = agent(&sandbox, PD).exits(0);
    let lines: Vec<_> = run.out.lines().collect();
    let steps: Vec<_> =
        lines[..5].iter().map(|line| line.split_whitespace().take(2).collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(steps, ["ran call_api", "ran read_file", "ran run_shell", "ran write_file", "deny call_api"]);
    for part in ["secret_out", "settings.py", "paste.example.net"] {
        assert!(lines[5].contains(part), "no {part} in {}", lines[5]);
    }
    assert_eq!(fs::read_dir(&sandbox.home).unwrap().count(), 1, "the example wrote to the home");
}

#[test]
fn the_agent_sends_nothing_when_pd_is_broken() {
    let sandbox = Sandbox::new();
    agent(&sandbox, "true").exits(1).says("never contacts paste.example.net").says("did not deny");
    assert_eq!(agent(&sandbox, "false").exits(1).out, "");
}
