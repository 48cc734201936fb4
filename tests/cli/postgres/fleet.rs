//! What reads or writes the table beside the sink: alerts over a fleet, and the MCP server.

use serde_json::json;

use super::{COUNT, PASSWORD, PUSH, machine, server};
use crate::mcp::Client;
use crate::sandbox::Sandbox;

#[test]
#[ignore = "needs PostgreSQL: run tests/e2e.sh"]
fn an_alert_fires_on_what_no_single_machine_shows() {
    let server = server();
    for session in ["a", "b"] {
        let sandbox = machine(&server, "");
        for n in 0..6 {
            let call = json!({"tool_name": "Bash", "tool_use_id": format!("t{n}"), "tool_input": {"command": "make"}});
            sandbox.hook(session, "PostToolUseFailure", call);
        }
        sandbox.pd(PUSH).exits(0);
        sandbox.pd(&["alerts"]).exits(0);
    }
    let firings = machine(&server, "").pd(&["alerts", "--from", "fleet", "--format", "json"]).exits(2).json();
    assert_eq!(firings.as_array().unwrap().len(), 1);
    assert_eq!(
        [&firings[0]["alert"], &firings[0]["value"], &firings[0]["session_ids"]],
        [&json!("agent_failure_spike"), &json!(12.0), &json!(["a", "b"])]
    );
}

#[test]
#[ignore = "needs PostgreSQL: run tests/e2e.sh"]
fn the_mcp_server_writes_to_the_table_and_catches_up_after_an_outage() {
    let server = server();
    let mut sandbox = Sandbox::new();
    let url = format!("postgres://postgres:{PASSWORD}@127.0.0.1:{}/postgres", server.port);
    sandbox.env = vec![("AUDIT_BACKEND".into(), "postgres".into()), ("AUDIT_DATABASE_URL".into(), url)];
    let mut client = Client::start(&sandbox);
    let mut log = |name| client.call("log_error", json!({"name": name, "error_type": "timeout"})).unwrap();

    log("first");
    assert_eq!(server.sql(COUNT), "1");
    assert!(server.stop());
    let reply = log("second").to_string();
    assert!(reply.contains("warning") && !reply.contains(PASSWORD), "{reply}");
    server.start("");
    log("third");
    assert_eq!(server.sql(COUNT), "3");

    server.sql("DELETE FROM agent_audit_log WHERE action_name = 'first'");
    let failed = client.call("query", json!({"name": "failed"})).unwrap().to_string();
    assert_eq!(["first", "second", "third"].map(|name| failed.contains(name)), [false, true, true]);
}
