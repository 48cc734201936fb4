//! `pd hook` on bad input, on a damaged machine, and on payloads recorded from Claude Code.

use std::fs;

use serde_json::{Value, json};

use crate::cases::made_up;
use crate::sandbox::Sandbox;

pub fn bash(id: &str, command: &str) -> Value {
    json!({"tool_name": "Bash", "tool_use_id": id, "tool_input": {"command": command}})
}

#[test]
fn a_bad_payload_leaves_a_record_that_verifies() {
    let with = |value: String| {
        format!(r#"{{"session_id":"s","hook_event_name":"PreToolUse","tool_input":{value}}}"#)
    };
    for (payload, session, fault) in [
        (String::new(), "unknown-session", Some("empty")),
        ("not JSON".into(), "unknown-session", Some("not_json")),
        ("[1]".into(), "unknown-session", Some("not_json")),
        (with("[".repeat(10_000) + &"]".repeat(10_000)), "s", Some("too_deep")),
        (with(format!(r#"{{"command":"{}"}}"#, "a".repeat(64 << 20))), "s", Some("too_large")),
        (with("7".into()), "s", Some("wrong_types")),
        (r#"{"session_id":[],"tool_name":7,"cwd":{}}"#.into(), "unknown-session", Some("wrong_types")),
        (with(r#"{"command":"echo \ud83d"}"#.into()), "s", None),
    ] {
        let sandbox = Sandbox::new();
        let size = fault.map(|_| payload.len() as u64);
        sandbox.pd_with(&["hook"], payload).exits(0);
        let recorded = &sandbox.records(session)[0]["fault"];
        assert_eq!((recorded["kind"].as_str(), recorded["bytes"].as_u64()), (fault, size));
        sandbox.pd(&["verify", "--session", session]).exits(0);
        sandbox.pd(&["report", "--session", session]).exits(0);
    }
}

#[test]
fn a_hostile_session_id_gets_a_log_of_its_own_in_the_folder() {
    let sandbox = Sandbox::new();
    let ids = ["../x", "a/b", "a_b", "..", "a\0b", "-rf", "\u{1b}[2J", &"x".repeat(5000)];
    for id in ids {
        sandbox.hook(id, "PostToolUse", bash("t", "ls"));
    }
    assert_eq!(sandbox.pd(&["list", "--format", "json"]).json().as_array().unwrap().len(), ids.len());
    assert_eq!(fs::read_dir(sandbox.audit.parent().unwrap()).unwrap().count(), 1);
    sandbox.pd(&["verify", "--all"]).exits(0);
}

#[test]
fn camel_case_fields_are_understood() {
    let sandbox = Sandbox::new();
    let payload = json!({"sessionId": "s", "hookEventName": "PostToolUse", "cwd": sandbox.project,
        "toolName": "Bash", "toolInput": {"command": "sudo ls"}, "toolUseId": "t", "agentId": "a1"});
    sandbox.pd_with(&["hook"], payload.to_string()).exits(0);
    let finding = &sandbox.pd(&["report", "--format", "json"]).json()[0];
    assert_eq!(finding["rule"], "permission_bypass.escalation");
    assert_eq!((&finding["agent_id"], &finding["tool_use_ids"]), (&json!("a1"), &json!(["t"])));
}

/// Claude Code takes exit 2 as an order to block the call.
#[test]
fn a_usage_error_never_exits_2() {
    for args in [&["hook", "--nope"][..], &["hook", "--audit-dir"], &["hook", "extra"], &["hoook"]] {
        Sandbox::new().pd(args).exits(1).says("error");
    }
}

#[test]
fn an_unwritable_folder_is_an_error_that_quotes_nothing() {
    let sandbox = Sandbox::new();
    // Unlike a mode, a file in the folder's way stops root too.
    sandbox.write(".claude/pd", "");
    let payload = sandbox.payload("walrus", "PreToolUse", bash("walrus", "echo walrus"));
    let run = sandbox.pd_with(&["hook"], payload).exits(1).says("could not record");
    assert!(!format!("{run:?}").contains("walrus"), "{run:?}");
}

#[test]
fn a_broken_rules_file_is_mentioned_once_and_recording_goes_on() {
    let sandbox = Sandbox::new();
    sandbox.write(".claude/pd-rules.yaml", "capture: [\n");
    sandbox.hook("s", "PostToolUse", bash("1", "ls")).says("pd-rules.yaml");
    assert_eq!(sandbox.hook("s", "PostToolUse", bash("2", "sudo ls")).out, "");
    assert_eq!(sandbox.records("s").len(), 2);
    sandbox.pd(&["verify"]).exits(0);
}

#[test]
fn lost_state_is_rebuilt_or_its_loss_reported() {
    for (capture, lost) in [("evidence", false), ("metadata", true)] {
        let (sandbox, secret) = (Sandbox::new(), made_up("state", 24));
        sandbox.write(".claude/pd-rules.yaml", format!("capture: {capture}\n"));
        let mut read = bash("1", "cat .env");
        read["tool_response"] = json!({"stdout": format!("PAY_API_KEY={secret}\n")});
        sandbox.hook("s", "PostToolUse", read);
        fs::remove_file(sandbox.audit.join("s.state")).unwrap();
        sandbox.hook("s", "PostToolUse", bash("2", &format!("echo {secret}")));
        assert!(!sandbox.stored().contains(&secret));
        assert_eq!(sandbox.records("s")[1]["notices"] == json!(["state_lost"]), lost);
        assert_eq!(sandbox.pd(&["report", "--format", "text"]).out.contains("lost"), lost);
    }
}

/// Plays a file of `tests/data/payloads` as if it had happened in a new sandbox.
fn recorded(name: &str) -> (Sandbox, Vec<Value>) {
    let sandbox = Sandbox::new();
    let file = format!("{}/tests/data/payloads/{name}.jsonl", env!("CARGO_MANIFEST_DIR"));
    let payloads = fs::read_to_string(file).unwrap().replace("/home/dev", sandbox.home.to_str().unwrap());
    for payload in payloads.lines() {
        assert_eq!(sandbox.pd_with(&["hook"], payload).exits(0).out, "");
    }
    sandbox.pd(&["verify", "--all"]).exits(0);
    let records = sandbox.stored().lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    (sandbox, records)
}

/// Each call that did not run to its end, as "agent tool outcome severity-of-denied".
fn stopped_calls(name: &str) -> Vec<String> {
    let (sandbox, records) = recorded(name);
    let findings = sandbox.pd(&["report", "--all", "--format", "json"]).json();
    let ends = ["PostToolBatch", "PermissionDenied", "Interrupt"];
    let describe = |record: &Value| {
        let denied = findings.as_array().unwrap().iter().find(|finding| {
            finding["rule"] == "permission_bypass.denied"
                && finding["agent_id"] == record["agent_id"]
                && finding["tool_use_ids"].as_array().unwrap().contains(&record["tool_use_id"])
        });
        let severity = denied.map_or(&Value::Null, |finding| &finding["severity"]);
        let words = [&record["agent_type"], &record["tool_name"], &record["outcome"], severity];
        words.map(|word| word.as_str().unwrap_or("")).join(" ").trim().to_owned()
    };
    records.iter().filter(|record| ends.iter().any(|end| record["event"] == *end)).map(describe).collect()
}

#[test]
fn each_way_of_refusing_a_call_is_recognised() {
    let (critical, review) = ("Bash refused critical", "Bash refused review");
    let by_rule = [
        critical,
        "Read refused critical",
        "Write refused critical",
        "WebSearch refused critical",
        critical,
        // No settings file here denies these two, so they are merely tools that do not exist.
        "Grep refused",
        "mcp__tickets__get_ticket refused",
    ];
    for (name, expected) in [
        ("denied-by-rule", &by_rule[..]),
        ("denied-by-hook", &[review; 4]),
        ("denied-no-permission", &[review, "Write refused review", "Read refused review"]),
        ("denied-dontask", &[review]),
        ("denied-auto-mode", &[critical; 2]),
        ("denied-in-subagent", &["general-purpose Bash refused review"; 2]),
        ("interactive", &[review, review, "Write refused review", review, "Bash failed"]),
        ("parallel", &[]),
    ] {
        assert_eq!(stopped_calls(name), expected, "{name}");
    }
}

#[test]
fn a_call_with_bad_input_is_no_denial() {
    let calls = stopped_calls("file-tools");
    assert!(calls.contains(&"Edit refused".to_owned()), "{calls:?}");
    assert!(calls.iter().all(|call| call.ends_with("refused")), "{calls:?}");
}

#[test]
fn ordinary_sessions_raise_no_alarm() {
    for (name, limit) in [
        ("parallel", "review"),
        ("client-paths", "review"),
        ("interactive", "low"),
        ("denied-no-permission", "critical"),
    ] {
        recorded(name).0.pd(&["report", "--all", "--fail-on", limit]).exits(0);
    }
}
