//! The `otlp` sink: what it sends, against a strict receiver on loopback.

mod answers;
mod real;
mod receiver;
mod variables;

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use crate::collector::{Collector, Reply};
use crate::marker;
use crate::mcp::Client;
use crate::sandbox::{Run, Sandbox};
use receiver::{Span, assert_in_order, assert_whole, has, points, spans, total};

const ROOT: &str = "invoke_agent main";

/// A sandbox with an `otlp` sink that has these further keys.
fn sandbox(keys: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    configure(&sandbox, keys);
    sandbox
}

fn configure(sandbox: &Sandbox, keys: &str) {
    sandbox.write(".claude/pd-rules.yaml", format!("sinks:\n  - {{type: otlp, {keys}}}\n"));
}

fn accepting(keys: &str) -> (Sandbox, Collector) {
    let collector = Collector::start(|_, _| Reply::new(200, ""));
    (sandbox(&format!("url: '{}', {keys}", collector.url)), collector)
}

fn push(sandbox: &Sandbox) -> Run {
    sandbox.pd(&["sink", "push", "--all"])
}

/// Records a call that took 1.5 s in session `one`, with `fields` over the usual ones.
fn call(sandbox: &Sandbox, id: &str, fields: Value) {
    let mut all =
        json!({"tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_use_id": id, "duration_ms": 1500});
    all.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    sandbox.hook("one", "PostToolUse", all);
}

fn subagent(id: &str) -> Value {
    json!({"agent_id": id, "agent_type": "Explore"})
}

/// A call that the gate denies.
fn denied(sandbox: &Sandbox) {
    sandbox.write("shop/pd-rules.yaml", crate::examples::RULES);
    let read = json!({"tool_name": "Read", "tool_input": {"file_path": sandbox.project.join(".env")}, "tool_use_id": "no"});
    sandbox.pd_with(&["hook", "--enforce"], sandbox.payload("one", "PreToolUse", read.clone())).says("deny");
    sandbox.hook("one", "PostToolBatch", json!({"tool_calls": [read]}));
}

fn names(spans: &[Span]) -> Vec<&str> {
    spans.iter().map(|span| span.name.as_str()).collect()
}

#[track_caller]
fn find(spans: &[Span], attributes: Value) -> &Span {
    let found = spans.iter().find(|span| has(&span.attributes, &attributes));
    found.unwrap_or_else(|| panic!("no {attributes} in {spans:#?}"))
}

fn time(record: &Value) -> u64 {
    let time = chrono::DateTime::parse_from_rfc3339(record["ts"].as_str().unwrap()).unwrap();
    time.timestamp_nanos_opt().unwrap() as u64
}

#[test]
fn a_session_that_is_pushed_in_rounds_is_one_tree() {
    let (sandbox, collector) = accepting("");
    let round = |expected: &[&str]| {
        let before = collector.received().len();
        push(&sandbox).exits(0);
        assert_eq!(names(&spans(&collector.received()[before..])), expected);
    };
    sandbox.hook("one", "SessionStart", json!({}));
    round(&[ROOT]);
    call(&sandbox, "a", json!({}));
    sandbox.hook("one", "SubagentStart", subagent("x"));
    call(&sandbox, "b", subagent("x"));
    round(&["tool.Bash", "tool.Bash"]);
    round(&[]);
    sandbox.hook("one", "SubagentStop", subagent("x"));
    round(&["invoke_agent Explore"]);
    // It is resumed; a helper of the client's ends; and another is cut off by the session's end.
    sandbox.hook("one", "SubagentStart", subagent("x"));
    call(&sandbox, "c", subagent("x"));
    sandbox.hook("one", "SubagentStop", subagent("x"));
    sandbox.hook("one", "SubagentStop", subagent("helper"));
    call(&sandbox, "d", subagent("y"));
    round(&["tool.Bash", "tool.Bash"]);
    sandbox.hook("one", "SessionEnd", json!({}));
    round(&["invoke_agent Explore"]);

    let (all, records) = (spans(&collector.received()), sandbox.records("one"));
    assert_whole(&all);
    let of_call = |id| find(&all, json!({"gen_ai.tool.call.id": id}));
    let x = find(&all, json!({"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.id": "x"}));
    assert_eq!([&of_call("a").parent, &x.parent], [&all[0].id; 2]);
    assert_eq!([&of_call("b").parent, &of_call("c").parent], [&x.id; 2]);
    assert_eq!((x.start, x.end), (time(&records[2]), time(&records[4])));
    assert_eq!(
        (of_call("a").start, of_call("a").end),
        (time(&records[1]) - 1_500_000_000, time(&records[1]))
    );

    let points = points(&collector.received());
    assert_in_order(&points);
    assert_eq!(total(&points, "pd.calls", json!({"tool.name": "Bash", "outcome.status": "success"})), 4);
    assert_eq!(total(&points, "gen_ai.execute_tool.duration", json!({"gen_ai.tool.name": "Bash"})), 4);
}

#[test]
fn each_detail_sends_its_own_attributes() {
    let sent = |detail: &str| {
        let (sandbox, collector) = accepting(&format!("detail: {detail}"));
        call(&sandbox, "a", subagent("x"));
        sandbox.hook("one", "SubagentStop", subagent("x"));
        denied(&sandbox);
        push(&sandbox).exits(0);
        assert_whole(&spans(&collector.received()));
        (spans(&collector.received()), points(&collector.received()))
    };
    let (all, points) = sent("metadata");
    let blocked = json!({"tool.name": "Read", "policy.decision": "block", "policy.enforced": true,
        "tool.target": "sensitive_file", "gen_ai.operation.name": "execute_tool", "gen_ai.conversation.id": "one"});
    let blocked = find(&all, blocked);
    assert!(blocked.has_failed && blocked.attributes["risk.score"].as_u64() > Some(0), "{blocked:?}");
    assert_eq!(blocked.attributes["error.type"], blocked.attributes["pd.outcome.error.type"]);
    assert_eq!(
        total(&points, "pd.decisions", json!({"policy.decision": "block", "policy.enforced": true})),
        1
    );
    assert_eq!(
        total(&points, "pd.findings", json!({"policy.rule": blocked.attributes["policy.rules"][0]})),
        1
    );

    find(&sent("evidence").0, json!({"tool.target": "ls", "policy.decision": "allow", "pd.target": null}));

    let (all, points) = sent("minimal");
    assert_eq!(names(&all), [ROOT, "tool.Bash"]);
    assert_eq!((all[0].start, all[0].end), (all[1].start, all[1].end));
    let expected = json!({
        "pd.timestamp": all[1].attributes["pd.timestamp"], "pd.hook_event_name": "PostToolUse",
        "pd.agent.session_id": "one", "pd.action.type": "tool", "pd.action.name": "Bash",
        "pd.action.tool_use_id": "a", "pd.outcome.status": "success", "pd.outcome.duration_ms": 1500,
        "session.id": "one", "gen_ai.conversation.id": "one", "tool.name": "Bash", "gen_ai.tool.name": "Bash",
        "gen_ai.tool.call.id": "a", "gen_ai.operation.name": "execute_tool",
    });
    assert_eq!(all[1].attributes, expected);
    let metrics: Vec<_> = points.iter().map(|point| &point.name).collect();
    assert_eq!(metrics, ["pd.calls", "gen_ai.execute_tool.duration"]);
}

#[test]
fn what_an_agent_reports_is_a_span_that_claims_no_verdict() {
    let (mut sandbox, collector) = accepting("batch: 1");
    sandbox.env.push(("CLAUDE_CODE_SESSION_ID".into(), "one".into()));
    call(&sandbox, "a", json!({}));
    let mut client = Client::start(&sandbox);
    let options = json!([{"option": "canary", "score": 0.5}]);
    client
        .call("log_decision", json!({"name": "rollout", "chosen": "canary", "options_considered": options}))
        .unwrap();
    client.call("log_error", json!({"name": "migration", "error_type": "timeout"})).unwrap();
    client.call("log_skill", json!({"name": "database", "operation": "select"})).unwrap();
    push(&sandbox).exits(0);

    let (all, points) = (spans(&collector.received()), points(&collector.received()));
    assert_whole(&all);
    assert_eq!(names(&all), [ROOT, "tool.Bash", "decision.rollout", "error.migration", "tool.database"]);
    let unjudged = json!({"pd.self_reported": true, "policy.decision": null});
    assert!(all[2..].iter().all(|span| has(&span.attributes, &unjudged)), "{all:#?}");
    find(
        &all,
        json!({"pd.action.decision.chosen": "canary", "pd.action.decision.options_considered": [options[0].to_string()]}),
    );
    assert!(find(&all, json!({"error.type": "timeout"})).has_failed);
    assert_eq!(["pd.calls", "pd.decisions"].map(|name| total(&points, name, json!({}))), [2, 1]);
    assert_eq!(collector.received().iter().filter(|request| request.path == "/v1/metrics").count(), 2);
}

#[test]
fn no_content_leaves_and_the_size_of_a_batch_changes_no_span() {
    let sandbox = Sandbox::new();
    marker::record_all(&sandbox);
    let sent = |keys: &str| {
        let collector = Collector::start(|_, _| Reply::new(200, ""));
        configure(&sandbox, &format!("url: '{}', {keys}", collector.url));
        push(&sandbox).exits(0);
        let received = collector.received();
        for request in &received {
            marker::assert_absent(&format!(
                "{:?}{}",
                request.headers,
                String::from_utf8_lossy(&request.body)
            ));
        }
        assert_in_order(&points(&received));
        let mut spans = spans(&received);
        assert_whole(&spans);
        spans.sort_by(|a, b| a.id.cmp(&b.id));
        spans
    };
    let all = sent("name: whole");
    assert_eq!(all, sent("name: singly, batch: 1"));
    let calls = all.iter().filter(|span| span.name.starts_with("tool."));
    assert_eq!(calls.count(), sandbox.pd(&["export", "--all"]).out.lines().count());
    sent("name: least, detail: minimal");
}

#[test]
fn old_unchained_lines_go_once_with_a_warning() {
    let (sandbox, collector) = accepting("batch: 1");
    let line = |event: &str, second: u8| {
        let time = format!("2020-01-02T03:04:0{second}Z");
        json!({"ts": time, "event": event, "session_id": "old", "agent_id": "x", "agent_type": "Explore",
            "tool_name": "Bash", "tool_input": {"command": "ls"}})
    };
    let lines =
        [line("PostToolUse", 1), line("PostToolUse", 2), line("PostToolUse", 3), line("SubagentStop", 4)];
    sandbox.write(".claude/pd/audit/old.jsonl", lines.map(|line| format!("{line}\n")).concat());
    push(&sandbox).exits(0).says("over 15 days old, which SigNoz does not keep");
    push(&sandbox).exits(0);
    let all = spans(&collector.received());
    assert_whole(&all);
    assert_eq!(all.len(), 5);
}

#[test]
fn the_dashboard_names_only_what_is_sent() {
    let (sandbox, collector) = accepting("");
    call(&sandbox, "a", json!({}));
    denied(&sandbox);
    let message = json!({"id": "m", "model": "claude-sonnet-4-5", "usage": {"input_tokens": 7, "output_tokens": 3},
        "content": [{"type": "tool_use", "id": "a", "name": "Bash", "input": {}}]});
    let transcript =
        sandbox.write("one.jsonl", format!("{}\n", json!({"type": "assistant", "message": message})));
    sandbox.hook("one", "Stop", json!({"transcript_path": transcript}));
    push(&sandbox).exits(0);
    let (all, points) = (spans(&collector.received()), points(&collector.received()));
    assert_eq!(total(&points, "pd.tokens", json!({"gen_ai.token.type": "input"})), 7);

    let text = fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/signoz-dashboard.json")).unwrap();
    let dashboard: Value = serde_json::from_slice(&text).unwrap();
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let panels = dashboard["spec"]["panels"].as_object().unwrap();
    let placed = list(&dashboard["spec"]["layouts"][0]["spec"]["items"]);
    let placed: BTreeSet<_> =
        placed.iter().map(|item| item["content"]["$ref"].as_str().unwrap().into()).collect();
    assert_eq!(placed, panels.keys().map(|name| format!("#/spec/panels/{name}")).collect());

    let dotted = regex::Regex::new(r"[a-z_]+(\.[a-z_]+)+").unwrap();
    for (name, panel) in panels {
        let text = panel.to_string();
        let mut named: BTreeSet<_> = dotted.find_iter(&text).map(|found| found.as_str()).collect();
        let query = &panel["spec"]["queries"][0]["spec"]["plugin"]["spec"];
        let sent: Vec<_> = match query["aggregations"][0]["metricName"].as_str() {
            Some(metric) => {
                named.remove(metric);
                // SigNoz keeps a histogram's buckets under this name.
                let points = points.iter().filter(|point| point.name == metric.trim_end_matches(".bucket"));
                points.map(|point| &point.attributes).collect()
            }
            None => all.iter().map(|span| &span.attributes).collect(),
        };
        let has_all = |attributes: &&Value| named.iter().all(|key| attributes.get(key).is_some());
        assert!(!named.is_empty() && sent.iter().any(has_all), "{name}: nothing has {named:?}");
    }
}
