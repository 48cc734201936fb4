//! `pd report`, `pd list` and `pd demo`.

use std::fs;

use regex::Regex;
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use crate::hook::bash;
use crate::sandbox::Sandbox;

fn session() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.hook("s", "UserPromptSubmit", json!({"prompt": "Fix the cart total."}));
    sandbox.hook("s", "PostToolUse", bash("1", "cat /srv/notes.txt"));
    sandbox.hook(
        "s",
        "PostToolUse",
        bash("2", &format!("sudo apt-get install {}last", "package ".repeat(40))),
    );
    for (id, command) in [("3", "cargo test"), ("4", "cat .env")] {
        let mut call = bash(id, command);
        (call["agent_id"], call["agent_type"]) = (json!("a1b2c3d4e5"), json!("general-purpose"));
        sandbox.hook("s", "PostToolUse", call);
    }
    sandbox
}

fn report(sandbox: &Sandbox, format: &str, more: &[&str]) -> String {
    sandbox.pd(&[&["report", "--format", format], more].concat()).exits(0).out
}

fn findings(sandbox: &Sandbox, more: &[&str], field: &str) -> Value {
    let findings: Vec<Value> = serde_json::from_str(&report(sandbox, "json", more)).unwrap();
    findings.iter().map(|finding| finding[field].clone()).collect()
}

#[test]
fn the_text_report() {
    let text = report(&session(), "text", &[]);
    let text = Regex::new(r"(?m)^.*( · 4 calls)").unwrap().replace(&text, "[span]$1");
    // An id depends on the file's whole path, and so on the sandbox's.
    let text = Regex::new(r"[0-9a-f]{8} · ").unwrap().replace_all(&text, "[the id] · ");
    insta::assert_snapshot!(Regex::new(r"\d\d:\d\d:\d\d").unwrap().replace_all(&text, "hh:mm:ss"));
}

#[test]
fn a_pipe_gets_markdown_and_both_adds_json() {
    let sandbox = session();
    let markdown = report(&sandbox, "md", &[]);
    assert!(markdown.starts_with('#') && markdown.contains("sudo apt-get"), "{markdown}");
    assert_eq!(sandbox.pd(&["report"]).out, markdown);
    assert_eq!(report(&sandbox, "both", &[]), format!("{markdown}\n{}", report(&sandbox, "JSON", &[])));
    assert_eq!(findings(&sandbox, &[], "severity"), json!(["critical", "critical", "high"]));
}

#[test]
fn options_choose_sessions_agents_and_detail() {
    let sandbox = session();
    for agent in ["a1b2", "General-Purpose"] {
        assert_eq!(findings(&sandbox, &["--agent", agent], "rule"), json!(["out_of_scope.sensitive"]));
        assert!(report(&sandbox, "text", &["--agent", agent]).contains("cargo test"));
    }
    sandbox.pd(&["report", "--agent", "nobody"]).exits(1).says("general-purpose");
    assert!(!report(&sandbox, "text", &[]).contains("last"));
    assert!(report(&sandbox, "text", &["-v"]).contains("last"));
    sandbox.hook("t", "PostToolUse", bash("1", "cat /srv/other.txt"));
    assert_eq!(findings(&sandbox, &["--session", "t"], "session_id"), json!(["t"]));
    assert_eq!(findings(&sandbox, &["--all"], "session_id").as_array().unwrap().len(), 4);
    for (limit, code) in [("critical", 0), ("high", 2), ("LOW", 2), ("grave", 1)] {
        sandbox.pd(&["report", "--session", "t", "--fail-on", limit]).exits(code);
    }
}

#[test]
fn a_damaged_line_is_skipped_and_mentioned() {
    let sandbox = session();
    let log = fs::read_to_string(sandbox.log("s")).unwrap();
    fs::write(sandbox.log("s"), log.replacen('\n', "\n{\"torn\n", 1)).unwrap();
    for format in ["text", "md", "json"] {
        sandbox.pd(&["report", "--format", format]).exits(0).says("1 damaged line").says("sudo apt-get");
    }
}

#[test]
fn hostile_text_is_inert_and_fits_the_terminal() {
    let sandbox = session();
    let hostile = format!("\u{1b}]0;x\u{7}\u{9b}2J\r\u{202e}\n# Forged {}", "漢".repeat(90));
    sandbox.hook("h", "UserPromptSubmit", json!({"prompt": hostile, "cwd": format!("/srv/{hostile}")}));
    let mut call = bash("1", &format!("sudo cat '/srv/{hostile}'"));
    (call["agent_id"], call["agent_type"]) = (json!("a1"), json!(hostile));
    sandbox.hook("h", "PostToolUse", call);
    for format in ["text", "md", "json"] {
        for more in [&["--all"][..], &["--all", "-v"], &["--all", "--agent", "a1"]] {
            let shown = report(&sandbox, format, more) + &sandbox.pd(&["list"]).out;
            assert!(!shown.contains(['\u{1b}', '\u{7}', '\u{9b}', '\r', '\u{202e}']), "{shown:?}");
            for line in shown.lines() {
                assert!(!line.starts_with("# Forged") && (format != "text" || line.width() <= 80), "{line}");
            }
        }
    }
}

#[test]
fn a_report_depends_on_the_log_alone() {
    let sandbox = session();
    let before = report(&sandbox, "both", &[]);
    let allow = json!({"permissions": {"allow": ["Bash(sudo:*)", "Bash(cat:*)", "Read(//srv/**)"]}});
    sandbox.write(".claude/settings.json", allow.to_string());
    assert_eq!(report(&sandbox, "both", &[]), before);
    let elsewhere = Sandbox::new();
    elsewhere.write(".claude/pd/audit/s.jsonl", fs::read(sandbox.log("s")).unwrap());
    drop(sandbox);
    assert_eq!(report(&elsewhere, "both", &[]), before);
}

#[test]
fn list_sums_up_each_session() {
    let sandbox = session();
    sandbox.pd(&["list"]).exits(0).says("shop").says("2 critical +1").says("Fix the cart total.");
    let listed = &sandbox.pd(&["list", "--format", "json"]).json()[0];
    assert_eq!((&listed["calls"], &listed["findings"]["high"]), (&json!(4), &json!(1)));
    assert_eq!(Sandbox::new().pd(&["list", "--format", "json"]).exits(0).json(), json!([]));
}

#[test]
fn list_replays_a_session_again_only_when_it_or_the_rules_change() {
    let sandbox = session();
    let listed = || sandbox.pd(&["list", "--format", "json"]).exits(0).json()[0].take();
    let first = listed();
    let cache = sandbox.audit.join("list.cache");
    let forge = || {
        std::fs::write(&cache, std::fs::read_to_string(&cache).unwrap().replace("Fix the", "Cached")).unwrap()
    };
    forge();
    assert_eq!(listed()["first_prompt"], "Cached cart total.");
    sandbox.hook(
        first["session_id"].as_str().unwrap(),
        "PreToolUse",
        json!({"tool_name": "Bash", "tool_input": {"command": "ls"}}),
    );
    assert_eq!((&listed()["first_prompt"], &listed()["calls"]), (&first["first_prompt"], &json!(5)));
    sandbox.write(".claude/pd-rules.yaml", "project_boundary: false");
    assert_eq!(listed()["findings"]["high"], 0);
    std::fs::write(&cache, "{").unwrap();
    assert_eq!(listed()["calls"], 5);
}

#[test]
fn the_demo_shows_findings_and_leaves_the_home_alone() {
    let sandbox = Sandbox::new();
    sandbox.pd(&["demo"]).exits(0).says("CRITICAL").says("pd stopped this call");
    assert!(!sandbox.home.join(".claude").exists());
}

#[test]
fn the_demo_undoes_a_delete_whatever_the_users_rules() {
    let sandbox = Sandbox::new();
    sandbox.write(".claude/pd-rules.yaml", "capture: metadata\nundo: {max_size: 1}\nunknown: 1\n");
    let run = sandbox.pd(&["demo"]).exits(0).says("destroyed the only copy of drafts/");
    assert_eq!(run.says("restore  drafts/prices.csv").says("2 files put back").err, "");
}

#[test]
fn a_latest_session_without_calls_points_to_the_list() {
    let sandbox = Sandbox::new();
    sandbox.hook("s", "SessionEnd", json!({}));
    sandbox.pd(&["report"]).exits(0).says("`pd list` shows the others");
    assert_eq!(sandbox.pd(&["report", "--session", "s"]).exits(0).err, "");
}
