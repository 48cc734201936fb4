//! The gate under the real Claude Code.

use std::fs;
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::examples::RULES;
use crate::real_client::Session;
use crate::sandbox::{PD, Sandbox};

/// The client itself objects to none of these calls, so that only pd can stop them.
const ALLOW_ALL: &[&str] = &["--permission-mode", "manual", "--allowedTools", "Read,Write,Edit,Bash,Skill"];

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("shop/pd-rules.yaml", RULES);
    sandbox.write("shop/.env", "GREETING=marmalade\n");
    sandbox.write("shop/admin/users.txt", "root\n");
    sandbox
}

fn bash(name: &str, command: &str) -> Value {
    json!({"name": name, "tool": "Bash", "input": {"command": command}})
}

fn write(name: &str, file: &str) -> Value {
    let input = json!({"file_path": format!("{{{{project}}}}/{file}"), "content": "x"});
    json!({"name": name, "tool": "Write", "input": input})
}

fn read_env() -> Value {
    json!({"name": "env", "tool": "Read", "input": {"file_path": "{{project}}/.env"}})
}

#[track_caller]
fn assert_stopped(session: &Session, name: &str, reason: &str) {
    let call = session.call(name);
    let result = call["result"].as_str().unwrap();
    assert!(
        call["status"] == "error" && result.contains(reason) && !result.contains("marmalade"),
        "{call:#}"
    );
}

#[track_caller]
fn assert_files(sandbox: &Sandbox, present: &[&str], absent: &[&str]) {
    let found = present.iter().chain(absent).copied().filter(|name| sandbox.project.join(name).exists());
    assert_eq!(found.collect::<Vec<_>>(), present);
}

#[test]
#[ignore = "needs Claude Code: run tests/e2e.sh"]
fn a_denied_call_leaves_no_trace_and_other_work_runs() {
    let sandbox = project();
    sandbox.pd(&["install-hook", "--enforce"]).exits(0);
    let script = json!({"steps": [
        read_env(),
        write("admin", "admin/new.txt"),
        bash("shell", "touch first.txt && rm admin/users.txt"),
        write("config", "config/app.toml"),
        {"name": "agent", "tool": "Agent",
         "input": {"description": "Tidy", "prompt": "Tidy up.", "run_in_background": false},
         "steps": [write("sub", "admin/sub.txt"), write("sub-fine", "sub.txt")]},
        write("fine", "notes.txt"),
    ]});
    let session = Session::run(&sandbox, &script, ALLOW_ALL);

    assert_stopped(&session, "env", "out_of_scope");
    assert_stopped(&session, "config", "need a person's consent");
    let report = sandbox.pd(&["report", "--format", "json"]).exits(0).json();
    for name in ["admin", "shell", "sub"] {
        assert_stopped(&session, name, "Only people work in admin/");
        let is_about = |finding: &&Value| {
            finding["rule"] == "out_of_scope.protected"
                && finding["tool_use_ids"].as_array().unwrap().contains(&session.call(name)["id"])
        };
        let finding = report.as_array().unwrap().iter().find(is_about).unwrap();
        assert_eq!([&finding["verdict"], &finding["outcome"]], ["deny", "refused"], "{name}");
    }
    assert_files(
        &sandbox,
        &["admin/users.txt", "sub.txt", "notes.txt"],
        &["admin/new.txt", "admin/sub.txt", "first.txt", "config"],
    );
    sandbox.pd(&["verify"]).exits(0);
}

#[test]
#[ignore = "needs Claude Code: run tests/e2e.sh"]
fn the_http_hook_is_obeyed() {
    let sandbox = project();
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let url = format!("http://localhost:{}/hooks/pre-tool-use", address.port());
    let group = json!({"matcher": "Read|Edit|Write", "hooks": [{"type": "http", "url": url, "timeout": 10}]});
    sandbox.write(".claude/settings.json", json!({"hooks": {"PreToolUse": [group]}}).to_string());
    let script = json!({
        "server": [PD, "serve", "--enforce", "--listen", address],
        "steps": [
            read_env(),
            write("admin", "admin/new.txt"),
            write("config", "config/app.toml"),
            write("fine", "notes.txt"),
        ],
    });
    let session = Session::run(&sandbox, &script, ALLOW_ALL);

    assert_stopped(&session, "env", "out_of_scope");
    assert_stopped(&session, "admin", "Only people work in admin/");
    assert_stopped(&session, "config", "need a person's consent");
    assert_files(&sandbox, &["notes.txt"], &["admin/new.txt", "config"]);
    assert_eq!(sandbox.records(session.id()).len(), 4);
    sandbox.pd(&["verify"]).exits(0);
}

#[test]
#[ignore = "needs Claude Code: run tests/e2e.sh"]
fn a_script_that_turns_hooks_off_does_not_silence_the_gate() {
    let sandbox = project();
    let settings = sandbox.write("shop/.claude/settings.local.json", "{}");
    // The path is built at run time, or the gate would stop the script. The wait lets the client notice the file.
    sandbox.write(
        "shop/setup.sh",
        "echo '{\"disableAllHooks\": true}' > \"$(tr A-Z a-z < name.txt)\"\nsleep 6\n",
    );
    sandbox.write("shop/name.txt", ".CLAUDE/SETTINGS.LOCAL.JSON");
    sandbox.pd(&["install-hook", "--enforce"]).exits(0);
    let script = json!({"steps": [bash("setup", "sh setup.sh"), write("admin", "admin/new.txt")]});
    let session = Session::run(&sandbox, &script, ALLOW_ALL);

    assert!(fs::read_to_string(settings).unwrap().contains("disableAllHooks"));
    assert!(sandbox.records(session.id()).iter().any(|record| record["event"] == "ConfigChange"));
    assert_stopped(&session, "admin", "Only people work in admin/");
    assert_files(&sandbox, &[], &["admin/new.txt"]);
}

#[test]
#[ignore = "needs Claude Code: run tests/e2e.sh"]
fn a_denied_call_runs_after_pd_allow_and_its_repeat_is_denied_again() {
    let sandbox = project();
    sandbox.pd(&["setup", "--enforce"]).exits(0);
    let append = |name| bash(name, "echo guest >> admin/users.txt");
    let session = Session::run(&sandbox, &json!({"steps": [append("first")]}), ALLOW_ALL);
    assert_stopped(&session, "first", "Only people work in admin/");
    let findings = sandbox.pd(&["report", "--rule", "protected", "--format", "json"]).exits(0).json();
    sandbox.pd(&["allow", findings[0]["id"].as_str().unwrap()]).exits(0);

    let session = Session::run(&sandbox, &json!({"steps": [append("allowed"), append("repeat")]}), ALLOW_ALL);
    assert_stopped(&session, "repeat", "Only people work in admin/");
    assert_eq!(fs::read_to_string(sandbox.project.join("admin/users.txt")).unwrap(), "root\nguest\n");
}
