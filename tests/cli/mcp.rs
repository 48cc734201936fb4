//! `pd mcp`, under a client of ours and under the real Claude Code.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::marker;
use crate::real_client::Session;
use crate::sandbox::{PD, Sandbox};
use crate::stores::{calls, eventually, objects, with_sinks};

pub struct Client {
    server: Child,
    replies: BufReader<ChildStdout>,
}

impl Client {
    pub fn start(sandbox: &Sandbox) -> Self {
        let mut server =
            sandbox.command(PD).arg("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut client = Self { replies: BufReader::new(server.stdout.take().unwrap()), server };
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
        assert_eq!(client.request("initialize", hello)["serverInfo"]["name"], "pd");
        client.send(r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#);
        client
    }

    fn send(&mut self, line: &str) {
        write!(self.server.stdin.as_mut().unwrap(), "{line}\r\n").unwrap();
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string());
        let mut replies =
            self.replies.by_ref().lines().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        replies.find(|reply| reply["id"] == 1).expect("the server ended")["result"].take()
    }

    pub fn call(&mut self, tool: &str, arguments: Value) -> Result<Value, String> {
        let result = self.request("tools/call", json!({"name": tool, "arguments": arguments}));
        let text = result["content"][0]["text"].as_str().unwrap();
        if result["isError"] == true { Err(text.into()) } else { Ok(serde_json::from_str(text).unwrap()) }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        assert!(self.server.wait().unwrap().success() || std::thread::panicking());
    }
}

#[test]
fn an_agents_own_entries_are_chained_marked_and_exported() {
    let mut sandbox = with_sinks(json!({"type": "file", "path": "~/a.jsonl"}));
    sandbox.env = vec![("AGENT_ID".into(), "team/bot".into()), ("CLAUDE_CODE_SESSION_ID".into(), "s".into())];
    calls(&sandbox, "s", &["t1"]);
    let mut client = Client::start(&sandbox);
    assert_eq!(client.request("tools/list", json!({}))["tools"].as_array().unwrap().len(), 5);
    client.send("not JSON");
    let options = json!([{"option": "canary", "score": 0.9}, {"option": "all-at-once", "score": 1e-7}]);
    let ids = [
        ("log_skill", json!({"name": "database", "operation": "select", "rows_returned": 12, "cost_usd": 0.25, "request_id": null})),
        ("log_external", json!({"name": "payments", "type": "API_call", "status": "partial", "request_id": "r-1"})),
        ("log_decision", json!({"name": "rollout", "chosen": "canary", "options_considered": options, "confidence": 1})),
        ("log_error", json!({"name": "migration", "error_type": "timeout", "duration_ms": 30})),
    ]
    .map(|(tool, arguments)| client.call(tool, arguments).unwrap()["id"].take());
    calls(&sandbox, "s", &["t2"]);

    sandbox.pd(&["verify"]).exits(0);
    sandbox.pd(&["sink", "push"]).exits(0);
    let entries = objects(sandbox.pd(&["export"]).out);
    assert_eq!(entries, objects(std::fs::read(sandbox.home.join("a.jsonl")).unwrap()));
    let [hooked, skill, external, decision, error, _] = entries.as_slice() else { panic!("{entries:?}") };
    assert!(hooked.get("self_reported").is_none());
    for (entry, id) in [skill, external, decision, error].iter().zip(&ids) {
        assert_eq!(
            (&entry["id"], &entry["self_reported"], &entry["agent"]["id"]),
            (id, &json!(true), &json!("team/bot"))
        );
    }
    assert_eq!(
        skill["action"],
        json!({"type": "skill", "name": "database", "skill": {"name": "database", "operation": "select"}})
    );
    assert_eq!(skill["outcome"], json!({"status": "success", "result": {"rows_returned": 12}}));
    assert_eq!(external["action"]["external"], json!({"type": "api_call", "request_id": "r-1"}));
    assert_eq!(
        decision["action"]["decision"],
        json!({"chosen": "canary", "options_considered": options, "confidence": 1.0})
    );
    assert_eq!(error["outcome"], json!({"status": "failure", "error": {"type": "timeout"}}));

    for name in ["recent", "failed", "cost", "security", "outcomes"] {
        let answer = client.call("query", json!({"name": name, "since": "1d"})).unwrap();
        assert_eq!(answer["rows"], sandbox.pd(&["query", name, "--format", "json"]).json());
    }
    assert_eq!(client.call("query", json!({"name": "cost"})).unwrap()["rows"][0]["cost_usd"], 0.25);
    let first = client.call("query", json!({"name": "recent", "limit": 1})).unwrap();
    assert_eq!((&first["total"], first["rows"].as_array().unwrap().len()), (&json!(6), 1));
    assert!(!sandbox.pd(&["report"]).out.contains("could not bring"));
}

#[test]
fn content_is_refused_and_no_reply_holds_any() {
    let sandbox = Sandbox::new();
    marker::record_all(&sandbox);
    let mut client = Client::start(&sandbox);
    let mut replies = String::new();
    let token = ["ghp", "_R7kq2Lw9Xv4Nb8Tz1Yc6Hd3Jf5Gm0Ps2Ua9E"].concat();
    for (tool, arguments, cause) in [
        ("log_error", json!({"name": "zqmarkerqz failed", "error_type": "x"}), "name: expected 1 to 256"),
        ("log_error", json!({"name": "/etc/zqmarkerqz", "error_type": "x"}), "name: expected 1 to 256"),
        ("log_error", json!({"name": token, "error_type": "x"}), "looks like a secret"),
        ("log_error", json!({"name": "x", "error_type": "x", "zqmarkerqz": "x"}), "the only arguments are"),
        ("log_error", json!({"name": "x"}), "error_type is missing"),
        ("log_error", json!({"name": "x", "error_type": "x", "duration_ms": "zqmarkerqz"}), "a whole number"),
        (
            "log_decision",
            json!({"name": "x", "chosen": "x", "options_considered": ["zqmarkerqz"]}),
            "expected objects",
        ),
        ("log_decision", json!({"name": "x", "chosen": "x", "confidence": 2}), "from 0 to 1"),
        ("query", json!({"name": "zqmarkerqz"}), "one of recent"),
        ("query", json!({"name": "recent", "since": "zqmarkerqz"}), "since: expected"),
        ("zqmarkerqz", json!({}), "no such tool"),
    ] {
        let error = client.call(tool, arguments).unwrap_err();
        assert!(error.contains(cause), "{error}");
        replies += &error;
    }
    assert!(!sandbox.stored().contains("SelfReport"));
    for name in ["recent", "failed", "cost", "security", "outcomes"] {
        replies += &client.call("query", json!({"name": name, "limit": 10000})).unwrap().to_string();
    }
    assert!(replies.contains("Bash"));
    marker::assert_absent(&replies);
}

#[test]
#[ignore = "needs Claude Code: run tests/e2e.sh"]
fn claude_code_logs_a_decision_and_its_turn_is_pushed_unasked() {
    let sandbox = with_sinks(json!({"type": "file", "path": "~/a.jsonl", "auto": true}));
    sandbox.pd(&["install-hook"]).exits(0);
    let config = sandbox
        .write("mcp.json", json!({"mcpServers": {"pd": {"command": PD, "args": ["mcp"]}}}).to_string());
    let script = json!({"prompt": "Decide.", "steps": [
        {"name": "log", "tool": "mcp__pd__log_decision", "input": {"name": "rollout", "chosen": "canary"}},
        {"name": "prose", "tool": "mcp__pd__log_error", "input": {"name": "x", "error_type": "x", "cost_usd": 1e9}},
        {"name": "ask", "tool": "mcp__pd__query", "input": {"name": "recent"}},
    ]});
    let session = Session::run(
        &sandbox,
        &script,
        &["--mcp-config", config.to_str().unwrap(), "--allowedTools", "mcp__pd"],
    );
    assert_eq!(
        ["log", "prose", "ask"].map(|name| &session.call(name)["status"]),
        ["ok", "error", "ok"],
        "{}",
        session.0
    );
    assert!(session.call("ask")["result"].to_string().contains("rollout"));
    eventually(|| {
        sandbox.pd(&["sink", "status", "--all"]).out.lines().all(|line| line.ends_with("up to date"))
    });
    let entries = objects(std::fs::read(sandbox.home.join("a.jsonl")).unwrap());
    assert_eq!(entries, objects(sandbox.pd(&["export", "--all"]).out));
    assert_eq!(
        (&entries[0]["action"]["decision"]["chosen"], &entries[0]["agent"]["session_id"]),
        (&json!("canary"), &json!(session.id()))
    );
    assert!(entries[1]["resources"]["tokens_input"].is_u64());
    sandbox.pd(&["verify", "--all"]).exits(0);
}
