//! agent-pd 0.2.0 as the other side of the log format. tests/data/agent-pd-logs holds folders that it wrote.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::sandbox::{Run, Sandbox};

/// Each sample's name, and how many chained records it has.
const SAMPLES: [(&str, u64); 6] =
    [("plain", 8), ("keyed", 8), ("legacy", 8), ("compacted", 8), ("resumed", 16), ("traps", 9)];

fn with_key(keyed: bool) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.env.extend(keyed.then(|| ("PD_AUDIT_KEY".into(), "interop-key".into())));
    sandbox
}

pub fn sample(name: &str) -> Sandbox {
    let sandbox = with_key(name == "keyed");
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/agent-pd-logs").join(name);
    fs::create_dir_all(&sandbox.audit).unwrap();
    for entry in fs::read_dir(source).unwrap().map(Result::unwrap) {
        fs::write(sandbox.audit.join(entry.file_name()), fs::read(entry.path()).unwrap()).unwrap();
    }
    sandbox
}

fn record(sandbox: &Sandbox, session: &str, input: Value) {
    sandbox.hook(session, "PostToolUse", json!({"tool_name": "mcp__demo__echo", "tool_input": input}));
}

#[track_caller]
fn verifies(sandbox: &Sandbox, records: u64) {
    sandbox.pd(&["verify"]).exits(0).says(&format!("intact, {records} records"));
}

pub fn agent_pd(sandbox: &Sandbox, args: &[&str]) -> Run {
    let program = std::env::var_os("PD_TEST_AGENT_PD").expect("PD_TEST_AGENT_PD names agent-pd's `pd`");
    let output = sandbox.command(program).args(args).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
}

#[track_caller]
fn both_verify(sandbox: &Sandbox, records: u64) {
    verifies(sandbox, records);
    agent_pd(sandbox, &["verify"]).exits(0).says(&format!("chain intact — {records} event"));
}

#[test]
fn its_logs_verify_report_and_take_an_append() {
    for (name, records) in SAMPLES {
        let sandbox = sample(name);
        verifies(&sandbox, records);
        assert!(!sandbox.pd(&["report"]).exits(0).says(name).err.contains("damaged"));
        record(&sandbox, name, json!({}));
        verifies(&sandbox, records + 1);
        sandbox.pd(&["report"]).exits(0);
    }
}

#[test]
fn an_edit_to_its_log_is_caught() {
    let sandbox = sample("traps");
    let log = fs::read_to_string(sandbox.log("traps")).unwrap();
    fs::write(sandbox.log("traps"), log.replace("18446744073709551616", "18446744073709551617")).unwrap();
    sandbox.pd(&["verify"]).exits(2).says("line 6, seq 6");
}

#[test]
fn a_head_that_its_prune_left_is_only_a_warning() {
    let sandbox = sample("compacted");
    fs::remove_file(sandbox.audit.join("compacted.jsonl.gz")).unwrap();
    sandbox.pd(&["verify", "--all"]).exits(0).says("warning: only agent-pd's head is left");
}

#[test]
fn our_first_record_vouches_for_its_unchained_lines() {
    let (sandbox, line) = (Sandbox::new(), "{\"event\": \"SubagentStop\", \"session_id\": \"s\"}\n");
    sandbox.write(".claude/pd/audit/s.jsonl", line.repeat(2));
    sandbox.pd(&["verify"]).exits(0).says("the log has no chain");
    record(&sandbox, "s", json!({}));
    sandbox.pd(&["verify"]).exits(0).says("1 record verified, after 2 unchained");
    fs::write(sandbox.log("s"), line.to_owned() + &fs::read_to_string(sandbox.log("s")).unwrap()).unwrap();
    sandbox.pd(&["verify"]).exits(2).says("the unchained lines before this record were changed");
}

#[test]
#[ignore = "needs agent-pd: set PD_TEST_AGENT_PD to its `pd`"]
fn it_verifies_and_compacts_our_logs() {
    // Every power of two, where ties in rounding lie, and numbers around the switches to an exponent.
    let twos = (-1074..1024).map(|exponent| 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2));
    let tens = (-9..24).flat_map(|exponent| [1.0, -1.25, 1.0 / 3.0].map(|x| x * 10f64.powi(exponent)));
    let floats: Vec<f64> = twos.chain(tens).collect();
    let inputs = [
        json!({"text": "café 日本語 😀 \u{2028} \u{85} \u{7f} \u{0} \u{1c} \\u00e9 \" /"}),
        json!({"😀": 1, "～": 2, "é": 3, "": 4, "chain": "nested", "seq": 99}),
        json!({"floats": floats, "integers": [u64::MAX, i64::MIN], "zero": -0.0}),
    ];
    for keyed in [false, true] {
        let sandbox = with_key(keyed);
        inputs.iter().for_each(|input| record(&sandbox, "s", input.clone()));
        assert_eq!(sandbox.records("s")[2]["tool_input"], inputs[2]);
        both_verify(&sandbox, 3);

        let log = fs::read(sandbox.log("s")).unwrap();
        fs::write(sandbox.log("s"), [&log, &log[..50]].concat()).unwrap();
        record(&sandbox, "s", json!({}));
        both_verify(&sandbox, 4);

        let plain = fs::read(sandbox.log("s")).unwrap();
        agent_pd(&sandbox, &["compact", "--session", "s"]).exits(0);
        both_verify(&sandbox, 4);
        // As if it had been killed before it removed the plain part.
        fs::write(sandbox.log("s"), plain).unwrap();
        record(&sandbox, "s", json!({}));
        both_verify(&sandbox, 5);
    }
}

#[test]
#[ignore = "needs agent-pd: set PD_TEST_AGENT_PD to its `pd`"]
fn it_verifies_our_appends_to_its_logs() {
    for (name, records) in SAMPLES {
        let sandbox = sample(name);
        record(&sandbox, name, json!({"text": "é"}));
        both_verify(&sandbox, records + 1);
    }
}

#[test]
#[ignore = "needs agent-pd: set PD_TEST_AGENT_PD to its `pd`"]
fn either_tool_compacts_what_the_other_wrote_or_compacted() {
    for (name, records) in SAMPLES {
        let (sandbox, compact) = (sample(name), ["compact", "--session", name]);
        sandbox.pd(&compact).exits(0);
        both_verify(&sandbox, records);
        for (added, ours) in [(1, true), (2, false), (3, true)] {
            record(&sandbox, name, json!({"text": "é"}));
            if ours { sandbox.pd(&compact) } else { agent_pd(&sandbox, &compact) }.exits(0);
            assert!(!sandbox.log(name).exists());
            both_verify(&sandbox, records + added);
        }
    }
}
