//! Plants a marker wherever a payload can hold content, to show that none of it leaves the machine.

use std::fs;

use serde_json::{Map, Value, json};

use crate::sandbox::Sandbox;

/// A valid identifier too, so that no check of a field's shape can be what keeps it out.
const MARKER: &str = "zqmarkerqz";

/// Ids, and the names of events, tools, agents and skills.
const IDENTIFIERS: &[&str] =
    &["hook_event_name", "session_id", "prompt_id", "tool_use_id", "agent_id", "agent_type", "tool_name"];
const NAMES_IN_INPUT: &[&str] = &["skill", "subagent_type"];

/// Records every event of `tests/data/payloads` in the sandbox, marked.
pub fn record_all(sandbox: &Sandbox) {
    for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/payloads")).unwrap() {
        let payloads = fs::read_to_string(file.unwrap().path()).unwrap();
        for line in payloads.replace("/home/dev", sandbox.home.to_str().unwrap()).lines() {
            let mut payload: Value = serde_json::from_str(line).unwrap();
            plant_in_fields(payload.as_object_mut().unwrap(), IDENTIFIERS);
            sandbox.pd_with(&["hook"], payload.to_string()).exits(0);
        }
    }
    let stored = sandbox.stored();
    let records: Vec<Value> = stored.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    let inputs: Vec<_> = records.iter().filter_map(|record| record.get("tool_input")).collect();
    for field in ["command", "file_path", "url", "query", "prompt", MARKER] {
        let is_marked = |input: &&Value| input[field].as_str().is_some_and(|text| text.contains(MARKER));
        assert!(inputs.iter().any(is_marked), "no marked {field} reached the log");
    }
}

#[track_caller]
pub fn assert_absent(text: &str) {
    assert!(!text.is_empty(), "there is nothing to search");
    assert_eq!(text.lines().find(|line| line.to_lowercase().contains(MARKER)), None);
}

/// Marks every field but those in `kept`, and adds an unknown one whose key is the marker.
fn plant_in_fields(fields: &mut Map<String, Value>, kept: &[&str]) {
    for (key, value) in fields.iter_mut().filter(|(key, _)| !kept.contains(&key.as_str())) {
        let kept_inside = match key.as_str() {
            "tool_calls" => IDENTIFIERS,
            "tool_input" => NAMES_IN_INPUT,
            _ => &[],
        };
        plant(value, kept_inside);
    }
    fields.insert(MARKER.into(), json!(MARKER));
}

fn plant(value: &mut Value, kept: &[&str]) {
    match value {
        // At the end, so that a path stays a path and an error keeps its kind.
        Value::String(text) => text.push_str(MARKER),
        Value::Array(items) => items.iter_mut().for_each(|item| plant(item, kept)),
        Value::Object(fields) => plant_in_fields(fields, kept),
        _ => {}
    }
}
