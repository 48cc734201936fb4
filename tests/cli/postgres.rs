//! The postgres sink against the real server, pushed to by a role that may only INSERT.

mod fleet;
mod login;
#[path = "../support/postgres_server.rs"]
mod server;
mod table;
mod team;
mod verify;

use std::fs;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use self::server::Server;
use crate::marker;
use crate::real_client::Session;
use crate::sandbox::{Run, Sandbox};

const PASSWORD: &str = "vq8-tern-lamp";
const PUSH: &[&str] = &["sink", "push", "--all", "--sink", "db"];
const COUNT: &str = "SELECT count(*) FROM agent_audit_log";
const GRANTS: &str = "GRANT INSERT ON agent_audit_log TO writer; GRANT SELECT ON agent_audit_log TO reader";

/// With the roles, and no table.
fn empty_server() -> Server {
    let programs =
        std::env::var_os("PD_TEST_POSTGRES").expect("PD_TEST_POSTGRES is not set: run tests/e2e.sh");
    let server = Server::new(programs.as_ref());
    server.start("");
    for role in ["writer", "reader"] {
        server.sql(&format!("CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}'"));
    }
    server
}

fn server() -> Server {
    let server = empty_server();
    machine(&server, "").pd(&["sink", "migrate", "--sink", "Owner"]).exits(0);
    server.sql(GRANTS);
    server
}

fn machine(server: &Server, keys: &str) -> Sandbox {
    let mut sandbox = Sandbox::new();
    set_sinks(&sandbox, server, keys);
    sandbox.env.push(("SECRET".into(), PASSWORD.into()));
    sandbox
}

/// One for each role: `db` with the further `keys`, `fleet` to read, and `owner`.
fn set_sinks(sandbox: &Sandbox, server: &Server, keys: &str) {
    let sinks = [("db", "writer", keys), ("fleet", "reader", ""), ("owner", "postgres", "")].map(
        |(name, role, keys)| {
            let url = format!("postgres://{role}:${{SECRET}}@127.0.0.1:{}/postgres", server.port);
            format!("- {{name: {name}, type: postgres, url: '{url}', {keys}}}\n")
        },
    );
    sandbox.write(".claude/pd-rules.yaml", format!("sinks:\n{}", sinks.concat()));
}

fn record(sandbox: &Sandbox, session: &str, tools: &[&str]) {
    for (n, tool) in tools.iter().enumerate() {
        let call =
            json!({"tool_name": tool, "tool_use_id": format!("toolu_{n}"), "tool_input": {"command": "ls"}});
        sandbox.hook(session, "PostToolUse", call);
    }
}

fn forget_cursors(sandbox: &Sandbox) {
    let files = fs::read_dir(&sandbox.audit).unwrap().map(|entry| entry.unwrap().path());
    files
        .filter(|file| file.extension().is_some_and(|end| end == "sink-db"))
        .for_each(|file| fs::remove_file(file).unwrap());
}

fn wait_until(is_so: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < Duration::from_secs(120), "it never happened");
        thread::sleep(Duration::from_millis(20));
    }
}

fn ask(sandbox: &Sandbox, question: &str, more: &[&str]) -> Run {
    sandbox.pd(&[&["query", question, "--format", "json"], more].concat())
}

/// Returns the five answers.
#[track_caller]
fn assert_same_answers(sandbox: &Sandbox) -> [Value; 5] {
    ["recent", "failed", "cost", "security", "outcomes"].map(|question| {
        let [mut local, mut stored] =
            [&[][..], &["--from", "fleet"]].map(|from| ask(sandbox, question, from).exits(0).json());
        // An entry's share of a request's cost is rounded to a millionth of a dollar.
        for (local, stored) in local.as_array_mut().unwrap().iter_mut().zip(stored.as_array_mut().unwrap()) {
            if let (Some(exact), Some(summed)) = (local["cost_usd"].as_f64(), stored["cost_usd"].as_f64()) {
                assert!(
                    (exact - summed).abs() <= 1e-6 * local["calls"].as_f64().unwrap(),
                    "{exact} {summed}"
                );
                stored["cost_usd"] = exact.into();
            }
        }
        assert_eq!(stored, local, "{question}");
        local
    })
}

#[test]
#[ignore = "needs PostgreSQL and Claude Code: run tests/e2e.sh"]
fn a_real_session_gives_the_same_answers_from_the_database() {
    let server = server();
    let sandbox = machine(&server, "");
    sandbox
        .write("shop/.env", format!("PAYMENT_API_KEY={}\n", ["q7Lm2Xv9", "Rt4Kp8Zw", "3Nc6Hd1B"].concat()));
    sandbox
        .write(".claude/settings.json", json!({"permissions": {"deny": ["Bash(git push:*)"]}}).to_string());
    sandbox.pd(&["install-hook"]).exits(0);
    let bash =
        |name: &str, command: &str| json!({"name": name, "tool": "Bash", "input": {"command": command}});
    let script = json!({"prompt": "Fix the cart.", "steps": [
        (0..11).map(|n| bash(&format!("echo{n}"), &format!("echo {n}"))).collect::<Vec<_>>(),
        bash("refused", "git push origin main"),
        {"name": "agent", "tool": "Agent", "input": {"description": "Review", "subagent_type": "general-purpose",
            "prompt": "Review the cart.", "run_in_background": false},
         "steps": [{"name": "env", "tool": "Read", "input": {"file_path": "{{project}}/.env"}}]},
    ]});
    let session =
        Session::run(&sandbox, &script, &["--permission-mode", "manual", "--allowedTools", "Read,Bash"]);
    sandbox.pd(PUSH).exits(0).says("sent 14 calls");

    let [recent, failed, cost, security, outcomes] = assert_same_answers(&sandbox);
    assert_eq!(recent.as_array().unwrap().len(), 14);
    assert_eq!(failed[0]["call_id"], session.call("refused")["id"]);
    assert!(cost[0]["tokens_input"].as_u64() > Some(0), "{cost}");
    assert_eq!(
        [&security[0]["call_id"], &security[0]["agent_id"]],
        [&session.call("env")["id"], &json!("general-purpose")]
    );
    assert_eq!([&outcomes[0]["calls"], &outcomes[0]["successes"]], [12, 11]);
    assert_eq!(server.sql("SELECT DISTINCT session_id FROM agent_audit_log"), session.id());
    sandbox.pd(&["verify", "--against", "fleet"]).exits(0).says("the witness confirms");
}

#[test]
#[ignore = "needs PostgreSQL: run tests/e2e.sh"]
fn eight_pushes_through_a_crash_store_every_entry_once() {
    let server = server();
    // From the 40th on, rows wait for the crash, so that it comes in the middle of the pushes.
    server.sql(
        "CREATE SEQUENCE arrivals; GRANT USAGE ON arrivals TO writer;
        CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF nextval('arrivals') >= 40 AND current_setting('cluster_name') = '' THEN PERFORM pg_sleep(100); END IF;
            RETURN NEW; END $$;
        CREATE TRIGGER hold BEFORE INSERT ON agent_audit_log FOR EACH ROW EXECUTE FUNCTION hold()",
    );
    let machines = ["a", "b", "c", "d"].map(|session| {
        let sandbox = machine(&server, "batch: 3");
        record(&sandbox, session, &["Bash"; 30]);
        sandbox
    });
    thread::scope(|scope| {
        for sandbox in machines.iter().chain(&machines) {
            scope.spawn(|| wait_until(|| sandbox.pd(PUSH).code == 0));
        }
        wait_until(|| server.sql("SELECT last_value >= 40 FROM arrivals") == "t");
        assert!(server.stop());
        machines[0].pd(PUSH).exits(2).says("cannot reach the database");
        server.start("-c cluster_name=restarted");
    });
    let counts = "SELECT count(*), count(DISTINCT (session_id, action_details->'witness'->'seq')) FROM agent_audit_log";
    assert_eq!(server.sql(counts), "120|120");

    forget_cursors(&machines[0]);
    machines[0].pd(PUSH).exits(0).says("sent 30 calls");
    assert_eq!(server.sql(counts), "120|120");
}

#[test]
#[ignore = "needs PostgreSQL: run tests/e2e.sh"]
fn content_reaches_the_server_only_as_evidence() {
    let server = server();
    server.sql("ALTER ROLE writer SET log_statement = 'all'");
    let stored = || server.sql("TABLE agent_audit_log");
    let sandbox = machine(&server, "");
    marker::record_all(&sandbox);
    let push_at = |detail: &str| {
        set_sinks(&sandbox, &server, &format!("detail: {detail}"));
        server.sql("TRUNCATE agent_audit_log");
        forget_cursors(&sandbox);
        sandbox.pd(PUSH).exits(0);
        sandbox.pd(&["verify", "--all", "--against", "fleet"]).exits(0).says("the witness confirms");
    };

    push_at("metadata");
    assert_same_answers(&sandbox);
    marker::assert_absent(&stored());

    push_at("minimal");
    let filled = "SELECT string_agg(DISTINCT key, ' ') FROM agent_audit_log row, jsonb_each(jsonb_strip_nulls(to_jsonb(row)))";
    let columns =
        "action_details action_name action_type agent_id duration_ms id outcome_status session_id timestamp";
    assert_eq!(server.sql(filled), columns);
    let rest = "SELECT DISTINCT agent_id, jsonb_object_keys(action_details) FROM agent_audit_log ORDER BY 2";
    assert_eq!(server.sql(rest), "unknown|hook_event_name\nunknown|tool");

    // The server logs each statement with its parameters.
    let received = fs::read_to_string(server.data().join("log")).unwrap();
    assert!(received.contains("toolu_"));
    marker::assert_absent(&received);

    push_at("evidence");
    assert_ne!(server.sql(&format!("{COUNT} WHERE action_details->>'target' LIKE '%marker%'")), "0");
}

#[test]
#[ignore = "needs PostgreSQL: run tests/e2e.sh"]
fn a_refused_row_is_parked_and_blocks_none_behind_it() {
    let server = server();
    server.sql("ALTER TABLE agent_audit_log ADD CONSTRAINT no_glob CHECK (action_name <> 'Glob')");
    let sandbox = machine(&server, "");
    record(&sandbox, "one", &["Bash", "Glob", "Bash", "Bash"]);
    sandbox.pd(PUSH).exits(2).says("sent 3 calls").says("23514, no_glob");
    sandbox.pd(&["sink", "status", "--sink", "db"]).says("4/4 forwarded, 1 refused and parked");
    sandbox.pd(&["verify", "--against", "fleet"]).exits(0).says("the store lacks 1 call");

    server.sql("ALTER TABLE agent_audit_log DROP CONSTRAINT no_glob");
    sandbox.pd(&[PUSH, &["--retry-parked"]].concat()).exits(0).says("sent 1 call");
    assert_eq!(server.sql(COUNT), "4");
}

#[test]
#[ignore = "needs PostgreSQL: run tests/e2e.sh"]
fn a_push_says_what_to_mend_and_loses_nothing() {
    let server = empty_server();
    let sandbox = machine(&server, "detail: evidence");
    sandbox.hook(
        "one",
        "PostToolUse",
        json!({"tool_name": "Bash", "tool_input": {"command": "echo \0 '\"{,}\\"}}),
    );
    sandbox.pd(PUSH).exits(2).says("run `pd sink migrate`");
    sandbox.pd(&["sink", "migrate", "--sink", "db"]).exits(1).says("permission denied");
    sandbox.pd(&["sink", "migrate", "--sink", "owner"]).exits(0);
    sandbox.pd(PUSH).exits(2).says("a push needs INSERT");
    server.sql(GRANTS);
    sandbox.pd(PUSH).exits(0);
    assert_eq!(server.sql("SELECT action_details->>'target' FROM agent_audit_log"), "echo \u{fffd} '\"{,}\\");
    ask(&sandbox, "recent", &["--from", "db"]).exits(1).says("reading needs SELECT");
}
