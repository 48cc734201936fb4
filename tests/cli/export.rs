//! `pd export` holds metadata and nothing else.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::marker;
use crate::sandbox::Sandbox;

const MINIMAL_FIELDS: [&str; 8] = [
    "action.name",
    "action.tool_use_id",
    "action.type",
    "agent.session_id",
    "hook_event_name",
    "outcome.duration_ms",
    "outcome.status",
    "timestamp",
];

fn entries(jsonl: &str) -> Vec<Value> {
    jsonl.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The dotted name of every value that is no object, sorted.
fn fields(entry: &Value) -> Vec<String> {
    let names = entry.as_object().unwrap().iter().flat_map(|(key, value)| match value {
        Value::Object(_) => fields(value).iter().map(|inner| format!("{key}.{inner}")).collect(),
        _ => vec![key.clone()],
    });
    names.collect::<BTreeSet<_>>().into_iter().collect()
}

#[test]
fn no_content_of_any_event_is_exported() {
    let sandbox = Sandbox::new();
    marker::record_all(&sandbox);
    let export = |flags: &[&str]| {
        let run = sandbox.pd(&[&["export", "--all"], flags].concat()).exits(0);
        marker::assert_absent(&format!("{}{}", run.out, run.err));
        run.out
    };

    let full = entries(&export(&[]));
    let ids: BTreeSet<_> = full.iter().map(|entry| entry["id"].as_str().unwrap()).collect();
    assert_eq!(ids.len(), full.len(), "ids repeat");
    assert_eq!(entries(&export(&[])), full, "a second run differs");
    assert_eq!(export(&["--format", "csv"]).lines().count(), 1 + full.len());

    let minimal = entries(&export(&["--detail", "minimal"]));
    assert!(minimal.len() > 50 && full.len() > minimal.len(), "{} and {}", minimal.len(), full.len());
    for entry in &minimal {
        assert_eq!(fields(entry), MINIMAL_FIELDS);
    }
    assert_eq!(export(&["--detail", "minimal", "--format", "csv"]).lines().count(), 1 + minimal.len());
}
