//! Making the table, and using one that someone else made.

use std::io::Write;
use std::process::Stdio;

use super::*;

const MIGRATE: &[&str] = &["sink", "migrate", "--sink", "owner"];
const NARROW_TABLE: &str = "CREATE TABLE agent_audit_log (
    id UUID NOT NULL DEFAULT gen_random_uuid(), timestamp TIMESTAMPTZ NOT NULL DEFAULT now(),
    agent_id VARCHAR(100) NOT NULL, session_id UUID NOT NULL, conversation_id UUID,
    action_type VARCHAR(50) NOT NULL, action_name VARCHAR(100) NOT NULL, action_details JSONB,
    outcome_status VARCHAR(20) NOT NULL, outcome_result JSONB, outcome_error JSONB,
    tokens_input INT, tokens_output INT, duration_ms INT, cost_usd DECIMAL(10,6),
    permission_level VARCHAR(20), resources_accessed JSONB, sensitive_data_accessed BOOLEAN DEFAULT FALSE,
    PRIMARY KEY (id, timestamp))";

fn insert_at(server: &Server, time: &str) {
    server.sql(&format!(
        "INSERT INTO agent_audit_log (id, timestamp, agent_id, session_id, action_type, action_name, outcome_status)
        VALUES (gen_random_uuid(), '{time}', 'a', gen_random_uuid(), 'tool', 'Read', 'success')"
    ));
}

fn homes(server: &Server) -> String {
    server.sql("SELECT string_agg(substr(tableoid::regclass::text, 17), ' ' ORDER BY timestamp) FROM agent_audit_log")
}

#[test]
fn the_schema_needs_no_configuration_and_a_migration_does() {
    let sandbox = Sandbox::new();
    sandbox.pd(&["sink", "migrate"]).exits(1).says("no postgres sink");
    sandbox.write(".claude/pd-rules.yaml", "sinks: [{name: archive, type: file, path: a}]");
    sandbox.pd(&["sink", "migrate", "--sink", "archive"]).exits(1).says("not postgres");
    sandbox.pd(&["verify", "--against", "archive"]).exits(1).says("not postgres");
    sandbox.write(".claude/pd-rules.yaml", "sinks: [");
    sandbox.pd(&["sink", "schema"]).exits(0).says("PARTITION BY RANGE (timestamp)");
}

#[test]
#[ignore = "needs PostgreSQL: run tests/e2e.sh"]
fn eight_migrations_at_once_move_months_out_of_the_default_partition() {
    let server = empty_server();
    server.sql("ALTER ROLE postgres SET TimeZone = 'Asia/Tokyo'");
    let sandbox = machine(&server, "");
    let migrate = |partitions: &str| {
        thread::scope(|scope| {
            (0..8).for_each(|_| _ = scope.spawn(|| sandbox.pd(MIGRATE).exits(0).says(partitions)))
        });
    };
    migrate("5 partitions");
    for time in ["1970-01-01Z", "2024-09-30 23:59:59.999Z", "2024-10-01Z", "infinity"] {
        insert_at(&server, time);
    }
    assert_eq!(homes(&server), "default default default default");
    migrate("7 partitions");
    assert_eq!(homes(&server), "default 2024_09 2024_10 default");
    assert_eq!(
        server.sql("SELECT count(*) FROM pg_indexes WHERE tablename = 'agent_audit_log_2024_10'"),
        "7"
    );
}

#[test]
#[ignore = "needs PostgreSQL: run tests/e2e.sh"]
fn a_migration_gives_way_to_a_reader_and_a_push_to_a_lock() {
    let server = server();
    let sandbox = machine(&server, "timeout: 0.5");
    let mut other = server.psql().stdin(Stdio::piped()).spawn().unwrap();
    writeln!(other.stdin.as_mut().unwrap(), "BEGIN;").unwrap();
    let mut hold = |mode: &str, name: &str| {
        writeln!(other.stdin.as_mut().unwrap(), "LOCK agent_audit_log IN {mode} MODE;").unwrap();
        let locks =
            format!("SELECT FROM pg_locks WHERE mode = '{name}' AND relation = 'agent_audit_log'::regclass");
        wait_until(|| server.sql(&format!("SELECT EXISTS ({locks})")) == "t");
    };
    hold("ACCESS SHARE", "AccessShareLock");
    sandbox.pd(MIGRATE).exits(0);
    insert_at(&server, "2024-01-01Z");
    sandbox.pd(MIGRATE).exits(1).says("holds a lock");

    hold("EXCLUSIVE", "ExclusiveLock");
    record(&sandbox, "one", &["Bash"]);
    sandbox.pd(PUSH).exits(2).says("did not answer");
    other.wait().unwrap();
    sandbox.pd(PUSH).exits(0).says("sent 1 call");
}

#[test]
#[ignore = "needs PostgreSQL: run tests/e2e.sh"]
fn a_narrow_table_loses_nothing() {
    let server = empty_server();
    server.sql(&format!("{NARROW_TABLE}; {GRANTS}"));
    let mut sandbox = machine(&server, "");
    sandbox.env.push(("AGENT_ID".into(), format!("team/{}", "a".repeat(200))));
    let call = json!({"tool_name": "T".repeat(101), "duration_ms": 1_u64 << 31, "prompt_id": "p1"});
    for session in ["abc123", "F616590B-FD06-4000-8000-00000000000A"] {
        sandbox.hook(session, "PostToolUse", call.clone());
    }
    sandbox.pd(PUSH).exits(0);
    let [recent, ..] = assert_same_answers(&sandbox);
    assert_eq!(recent[0]["duration_ms"], 1_u64 << 31);
    sandbox.pd(&["verify", "--session", "F616", "--against", "fleet"]).exits(0).says("confirms 1 of 1");
    sandbox.pd(MIGRATE).exits(0).says("0 partitions");

    server
        .sql("ALTER TABLE agent_audit_log DROP CONSTRAINT agent_audit_log_pkey, ALTER action_name TYPE text");
    sandbox.hook("abc123", "PostToolUse", call);
    sandbox.pd(PUSH).says("no unique key");
    assert_eq!(server.sql("SELECT max(length(action_name)) FROM agent_audit_log"), "101");
}

#[test]
#[ignore = "needs PostgreSQL: run tests/e2e.sh"]
fn the_printed_schema_completes_a_table_with_partitions_of_its_own() {
    let server = empty_server();
    server.sql(&format!(
        "{NARROW_TABLE} PARTITION BY RANGE (timestamp); {GRANTS};
        CREATE TABLE agent_audit_log_next PARTITION OF agent_audit_log FOR VALUES FROM (now() + '40 days') TO (MAXVALUE)"
    ));
    let sandbox = machine(&server, "");
    record(&sandbox, "one", &["Bash"]);
    sandbox.pd(PUSH).exits(2).says("no partition");
    server.sql(&sandbox.pd(&["sink", "schema"]).exits(0).out);
    sandbox.pd(&[PUSH, &["--retry-parked"]].concat()).exits(0);
    assert_eq!(homes(&server), chrono::Utc::now().format("%Y_%m").to_string());
}

#[test]
#[ignore = "needs PostgreSQL: run tests/e2e.sh"]
fn rows_of_other_tools_are_read_as_far_as_they_fit() {
    let server = server();
    server.sql(
        r#"INSERT INTO agent_audit_log (id, timestamp, agent_id, session_id, action_type, action_name, action_details,
            outcome_status, outcome_result, outcome_error, tokens_input, cost_usd, permission_level, resources_accessed)
        SELECT gen_random_uuid(), now(), 'bot', gen_random_uuid(), 'query', 'search', details::jsonb,
            status, '"done"', '{"type": "Timeout", "message": "slow"}', 7, 0.25, 'root', '[{"type": "table"}]'
        FROM (VALUES ('FAILURE', '{"witness": 1, "agent": [], "action": {"type": 2}}'), ('failure', '[]'), ('pending', NULL))
            AS other (status, details)"#,
    );
    let sandbox = machine(&server, "");
    let failed = ask(&sandbox, "failed", &["--from", "fleet"]).says("1 row").json();
    assert_eq!([&failed[0]["error"], &failed[1]["action_name"]], ["Timeout", "search"]);
    let cost = &ask(&sandbox, "cost", &["--from", "fleet"]).json()[0];
    assert_eq!([&cost["tokens_input"], &cost["cost_usd"]], [&json!(14), &json!(0.5)]);
}
