//! `pd query`

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

fn run(sandbox: &Sandbox, session: &str, event: &str, id: usize, command: &str) {
    let mut call =
        json!({"tool_name": "Bash", "tool_use_id": format!("t{id}"), "tool_input": {"command": command}});
    if event == "PostToolUseFailure" {
        call["error"] = "Exit code 3\nno".into();
    }
    sandbox.hook(session, event, call);
}

fn column(sandbox: &Sandbox, args: &[&str], name: &str) -> Value {
    let rows = sandbox.pd(&[&["query"], args, &["--format", "json"]].concat()).exits(0).json();
    rows.as_array().unwrap().iter().map(|row| row[name].clone()).collect()
}

#[test]
fn names_who_touched_a_file() {
    let sandbox = Sandbox::new();
    let commands = [
        "cd config && sed -i s/a/b/ app.yml",
        "cat config/app.yml.bak",
        "curl https://x.example.net",
        "=cmd; rm -r config",
    ];
    for (id, command) in commands.iter().enumerate() {
        run(&sandbox, &format!("s{id}"), "PostToolUse", id, command);
    }
    for pattern in ["config/app.yml", "./config/app.yml", "~/shop/config/*.yml"] {
        assert_eq!(
            column(&sandbox, &["recent", "--path", pattern], "session_id"),
            json!(["s3", "s0"]),
            "{pattern}"
        );
    }
    assert_eq!(column(&sandbox, &["recent", "--path", "config/app.yml"], "did"), json!(["deleted", "wrote"]));
    assert_eq!(column(&sandbox, &["recent", "--host", "*.example.net"], "session_id"), json!(["s2"]));
    let text = sandbox.pd(&["query", "recent", "--path", "app.yml"]).says("main").says(commands[0]).out;
    assert!(text.lines().all(|line| line.chars().count() <= 80), "{text}");
    sandbox.pd(&["query", "recent", "--path", "config", "--format", "csv"]).says(",'=cmd; rm -r config");
}

#[test]
fn answers_the_other_questions() {
    let sandbox = Sandbox::new();
    for id in 0..12 {
        run(
            &sandbox,
            "s",
            if id < 3 { "PostToolUseFailure" } else { "PostToolUse" },
            id,
            if id == 5 { "cat .env" } else { "make" },
        );
    }
    let usage = json!({"input_tokens": 1_000_001, "output_tokens": 0});
    let calls = ["t0", "t1"].map(|id| json!({"type": "tool_use", "id": id}));
    let line = json!({"type": "assistant", "message": {"id": "m", "model": "claude-opus-5", "usage": usage, "content": calls}});
    sandbox.hook("s", "Stop", json!({"transcript_path": sandbox.write("s.jsonl", format!("{line}\n"))}));

    assert_eq!(column(&sandbox, &["failed"], "exit_code"), json!([3, 3, 3]));
    assert_eq!(column(&sandbox, &["security"], "call_id"), json!(["t5"]));
    assert_eq!(column(&sandbox, &["outcomes"], "success_rate"), json!([0.75]));
    assert_eq!(column(&sandbox, &["cost"], "tokens_input"), json!([1_000_001]));
    assert!((column(&sandbox, &["cost"], "cost_usd")[0].as_f64().unwrap() - 5.0).abs() < 1e-4);
    assert_eq!(column(&sandbox, &["cost", "--by", "model"], "model"), json!(["claude-opus-5", null]));
    assert_eq!(column(&sandbox, &["cost", "--by", "model"], "calls"), json!([2, 10]));
    for filter in [["--agent", "Explore"], ["--tool", "Read"], ["--since", "2999-01-01"]] {
        assert_eq!(column(&sandbox, &[&["recent"][..], &filter].concat(), "call_id"), json!([]));
    }
    sandbox.pd(&["query", "recent", "--since", "soon"]).exits(1).says("90m");
}

#[test]
fn an_empty_answer_says_why() {
    let sandbox = Sandbox::new();
    run(&sandbox, "s", "PostToolUse", 0, "ls");
    sandbox.pd(&["query", "failed"]).exits(0).says("No such calls since").says("--since");
    sandbox.pd(&["query", "outcomes", "--since", "all"]).exits(0).says("over 10 calls of one tool");
}

#[test]
fn a_path_or_host_is_found_as_people_paste_it() {
    let sandbox = Sandbox::new();
    run(&sandbox, "file", "PostToolUse", 0, "touch 'app/[id]/{a}.tsx'");
    run(&sandbox, "host", "PostToolUse", 1, "curl https://x.example.net:8443/a");
    for path in ["app/[id]/{a}.tsx", "./app/[id]", "app//[id]/", "[a-c]pp", ".", ".."] {
        assert_eq!(column(&sandbox, &["recent", "--path", path], "session_id"), json!(["file"]), "{path}");
    }
    for host in ["X.example.net:8443", "https://x.example.net/b", "?.example.net", "*.example.net"] {
        assert_eq!(column(&sandbox, &["recent", "--host", host], "session_id"), json!(["host"]), "{host}");
    }
}

#[test]
fn says_when_a_log_has_no_paths_to_search() {
    let sandbox = Sandbox::new();
    sandbox.write(".claude/pd-rules.yaml", "capture: metadata");
    run(&sandbox, "s", "PostToolUse", 0, "touch a");
    sandbox.pd(&["query", "recent", "--path", "a"]).exits(0).says("metadata only, in 1 session");
    assert_eq!(sandbox.pd(&["query", "recent"]).err, "");
}
