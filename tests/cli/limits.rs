//! Each documented limit, just under and just over.

use std::time::Duration;

use serde_json::{Value, json};

use crate::hook::bash;
use crate::sandbox::{PD, Sandbox};

const MIB: usize = 1 << 20;

/// The hook's answer and its record, with 2 GiB of memory. macOS refuses that cap, and runs without.
#[track_caller]
fn capped_hook(sandbox: &Sandbox, payload: String) -> (String, Value) {
    let mut shell = assert_cmd::Command::from_std(sandbox.command("sh"));
    shell.args(["-c", "ulimit -v 2097152; exec \"$0\" hook --enforce", PD]);
    let output = shell.timeout(Duration::from_secs(300)).write_stdin(payload).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    sandbox.pd(&["verify"]).exits(0).says("intact, 1 record");
    let log = std::fs::read_to_string(sandbox.log("s")).unwrap();
    // The record of the deepest payload is itself too deep for serde_json.
    let record = serde_json::from_str(&log).unwrap_or_default();
    (String::from_utf8(output.stdout).unwrap(), record)
}

/// The call of size `most` passes, and the next larger is asked about for `cause`.
#[track_caller]
fn assert_limit(most: usize, cause: &str, call: impl Fn(usize) -> Value) {
    let answer = |size| {
        let sandbox = Sandbox::new();
        capped_hook(&sandbox, sandbox.payload("s", "PreToolUse", call(size))).0
    };
    assert_eq!(answer(most), "");
    let over = answer(most + 1);
    assert!(over.contains(r#""ask""#) && over.contains(cause), "{over}");
}

fn tool(input: Value) -> Value {
    json!({"tool_name": "Plot", "tool_input": {"data": input}})
}

#[test]
fn the_length_of_a_command() {
    assert_limit(MIB, "longer than 1 MiB", |size| bash("t", &format!(": {}", "z".repeat(size - 2))));
}

#[test]
fn the_depth_of_a_command() {
    assert_limit(64, "nested more than 64", |size| {
        bash("t", &("echo $(".repeat(size) + "ls" + &")".repeat(size)))
    });
}

#[test]
fn the_steps_of_a_command() {
    let files = |size| (0..size).map(|n| format!(" f{n}")).collect::<String>();
    assert_limit(5_000, "more than 5,000", |size| bash("t", &format!("rm{}", files(size))));
    assert_limit(5_000, "more than 5,000", |size| bash("t", &"true;".repeat(size)));
}

#[test]
fn the_depth_of_a_payload() {
    // The payload and its `tool_input` are the first two levels.
    assert_limit(128, "more than 128 deep", |size| tool((2..size).fold(json!(0), |inner, _| json!([inner]))));
}

#[test]
#[ignore = "slow"]
fn the_values_of_a_payload() {
    assert_limit(500_000, "500,000 values", |size| tool(json!(vec![true; size - 1])));
}

#[test]
#[ignore = "slow"]
fn the_size_of_a_payload() {
    for (size, fault) in [(64 * MIB, None), (64 * MIB + 1, Some("too_large"))] {
        let sandbox = Sandbox::new();
        let start =
            r#"{"session_id":"s","hook_event_name":"PostToolUse","tool_name":"Plot","tool_response":""#;
        let output: String = "some output, ".chars().cycle().take(size - start.len() - 2).collect();
        let (_, record) = capped_hook(&sandbox, format!("{start}{output}\"}}"));
        assert_eq!((record["seq"].as_u64(), record["fault"]["kind"].as_str()), (Some(1), fault));
    }
}

#[test]
fn the_size_of_a_rules_file() {
    for (size, told, notices) in
        [(MIB, r#""ask""#, json!(null)), (MIB + 1, "limit of 1.0 MiB", json!(["rules_broken"]))]
    {
        let sandbox = Sandbox::new();
        let rules = "protect: {commands: make}\n";
        sandbox.write(".claude/pd-rules.yaml", rules.to_owned() + &"#".repeat(size - rules.len()));
        let (answer, record) = capped_hook(&sandbox, sandbox.payload("s", "PreToolUse", bash("t", "make")));
        assert!(answer.contains(told), "{answer}");
        assert_eq!(record["notices"], notices);
    }
}

#[test]
fn the_values_that_a_session_remembers() {
    let address: fn(usize) -> String = |n| format!("user{n}@example.com\n");
    let secret: fn(usize) -> String = |n| format!("DB_PASSWORD=word{n}x\n");
    for (most, line) in [(5_000, address), (10_000, secret)] {
        for (count, notices) in [(most, json!(null)), (most + 1, json!(["memory_full"]))] {
            let sandbox = Sandbox::new();
            let mut call = bash("t", "cat list");
            call["tool_response"] = json!({"stdout": (0..count).map(line).collect::<String>()});
            let (_, record) = capped_hook(&sandbox, sandbox.payload("s", "PostToolUse", call));
            assert_eq!(record["notices"], notices, "{count}");
        }
    }
}
