//! What each level of `capture` lets into the audit folder.

use serde_json::{Value, json};

use crate::cases::token;
use crate::hook::bash;
use crate::sandbox::Sandbox;

const LEVELS: [&str; 3] = ["metadata", "evidence", "full"];

fn capturing(level: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(".claude/pd-rules.yaml", format!("capture: {level}\n"));
    sandbox
}

/// Events with `text` in one place each, and the lowest level that keeps that place.
fn places(text: &str) -> Vec<(Option<&'static str>, &'static str, Value)> {
    let call = |tool: &str, input: Value| json!({"tool_name": tool, "tool_input": input});
    let ls = |field: &str, value: Value| json!({"tool_name": "Bash", "tool_input": {"command": "ls"}, field: value});
    let (evidence, full, post) = (Some("evidence"), Some("full"), "PostToolUse");
    let refused = ls("tool_response", json!(format!("PreToolUse:Bash hook error: {text}")));
    vec![
        (evidence, "PreToolUse", bash("t", &format!("sudo echo {text}"))),
        (evidence, "UserPromptSubmit", json!({"prompt": text})),
        (evidence, post, call("Agent", json!({"prompt": text, "subagent_type": "Explore"}))),
        (evidence, post, call("mcp__tickets__search", json!({"filter": {"any": [text]}}))),
        (evidence, post, call("Read", json!({"file_path": format!("/srv/{text}/notes")}))),
        (evidence, post, call("WebFetch", json!({"url": format!("https://example.net/?q={text}")}))),
        (evidence, post, call("WebSearch", json!({"query": text}))),
        (evidence, post, call("Write", json!({"file_path": ".claude/settings.json", "content": text}))),
        (evidence, post, ls("cwd", json!(format!("/srv/{text}")))),
        (evidence, "Stop", json!({text: 1})),
        (full, post, call("Write", json!({"file_path": "a.txt", "content": text}))),
        (full, post, call("Edit", json!({"file_path": "a.txt", "old_string": text, "new_string": text}))),
        (full, post, call("MultiEdit", json!({"file_path": "a.txt", "edits": [{"new_string": text}]}))),
        (full, post, call("NotebookEdit", json!({"notebook_path": "a.ipynb", "new_source": text}))),
        (None, post, ls("tool_response", json!({"stdout": text, "stderr": text}))),
        (None, "PostToolUseFailure", ls("error", json!(text))),
        (None, "PostToolBatch", json!({"tool_calls": [refused]})),
        (None, "Stop", json!({"novel_field": text, "last_assistant_message": text})),
    ]
}

#[test]
fn each_level_keeps_what_it_promises_and_no_more() {
    for (rank, level) in LEVELS.into_iter().enumerate() {
        for (lowest, event, fields) in places("walrus") {
            let sandbox = capturing(level);
            sandbox.hook("s", event, fields.clone());
            assert_eq!(sandbox.records("s").len(), 1);
            let kept = lowest.is_some_and(|lowest| LEVELS[..=rank].contains(&lowest));
            assert_eq!(sandbox.stored().contains("walrus"), kept, "{level}: {fields}");
        }
    }
}

/// Checks the places where `value` is, or is not, the name of a folder.
fn is_masked_on_first_sight(value: &str, as_folder: bool) {
    let is_chosen = |fields: &Value| fields.to_string().contains(&format!("/{value}")) == as_folder;
    for level in LEVELS {
        for (_, event, fields) in places(value).into_iter().filter(|(.., fields)| is_chosen(fields)) {
            let sandbox = capturing(level);
            sandbox.hook("s", event, fields.clone());
            assert!(!sandbox.stored().contains(value), "{level}: {fields}");
        }
    }
}

#[test]
fn secrets_and_personal_data_are_masked() {
    is_masked_on_first_sight(&token(), false);
    is_masked_on_first_sight(&token(), true);
    is_masked_on_first_sight("ida.marsh@mail.example.net", false);
}

#[test]
fn metadata_reports_findings_without_evidence() {
    let sandbox = capturing("metadata");
    sandbox.hook("s", "PostToolUse", bash("t", "sudo walrus"));
    let report =
        sandbox.pd(&["report", "--format", "both", "-v"]).exits(0).says("permission_bypass.escalation");
    assert!(!report.out.contains("walrus"), "{report:?}");
}
