//! The hook against `cat`, the cheapest program that reads the same payload.

use std::fs;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::home::{Home, PD};
use crate::measure::Times;
use crate::table::Row;

const CALLS: usize = 1000;
const SESSION: &str = "hook";

pub fn run() -> Result<Vec<Row>> {
    let home = Home::new()?;
    home.record(&home.payload(SESSION, "UserPromptSubmit", json!({"prompt": "Fix the cart total."})))?;
    let stdout: String = (0..20).map(|n| format!("test cart::tests::rounds_case_{n} ... ok\n")).collect();
    let mut events = ["PreToolUse", "PostToolUse"].map(|name| (name, Times::default(), Times::default()));
    for n in 0..CALLS {
        let command = format!("cargo test cart::case_{n} 2>&1 | tail -20 && git diff --stat src/cart.rs");
        let call = json!({
            "tool_name": "Bash", "tool_use_id": format!("toolu_{n:024}"),
            "tool_input": {"command": command, "description": "Run the cart's tests"},
        });
        let payloads =
            home.call(SESSION, call, json!({"stdout": stdout, "stderr": "", "interrupted": false}));
        // In turns, so that both meet the same load on the machine.
        for (payload, (_, hook, cat)) in payloads.iter().zip(&mut events) {
            cat.measure(&mut home.command("/bin/cat"), payload)?;
            hook.measure(home.command(PD).arg("hook"), payload)?;
        }
    }
    let records = fs::read_to_string(home.audit_file(SESSION, "jsonl"))?.lines().count();
    ensure!(records == 1 + 2 * CALLS, "the hook left {records} records for a prompt and {CALLS} calls");

    let mut rows = Vec::new();
    for (event, hook, cat) in &events {
        for (name, percent, target) in [("median", 50, Some(3.0)), ("p99", 99, None)] {
            let (hook, cat) = (hook.percentile(percent), cat.percentile(percent));
            let (what, detail) = (format!("{event} / cat, {name}"), format!("{hook:.2} / {cat:.2} ms"));
            rows.push(Row { what, ratio: hook / cat, target, detail });
        }
    }
    Ok(rows)
}
