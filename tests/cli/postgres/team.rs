//! Several machines with one policy and one database, as docs/teams.md sets them up.

use super::*;
use crate::organisation::{FIXED, POLICY, try_to_loosen};

fn laptop(server: &Server, user: &str) -> Sandbox {
    let mut sandbox = Sandbox::machine(user, &format!("{user}-laptop"));
    let url = format!("postgres://writer:${{SECRET}}@127.0.0.1:{}/postgres", server.port);
    sandbox.write(
        FIXED,
        format!("{POLICY}sinks: {{name: db, type: postgres, url: '{url}', identify: [user, host, project]}}"),
    );
    sandbox.env.push(("SECRET".into(), PASSWORD.into()));
    sandbox
}

fn work(sandbox: &Sandbox, session: &str) {
    record(sandbox, session, &["Bash"; 4]);
    sandbox.pd(PUSH).exits(0);
}

/// The user and the concerns of each row, in order.
fn standings(lead: &Sandbox) -> Vec<String> {
    let fleet = lead.pd(&["status", "--from", "fleet", "--format", "json"]).exits(0).json();
    let row = |row: &Value| format!("{} {}", row["user"], row["concerns"]).replace('"', "");
    fleet["machines"].as_array().unwrap().iter().map(row).collect()
}

#[test]
#[ignore = "needs PostgreSQL and root: run tests/e2e.sh"]
fn needs_root_to_find_or_stop_a_loosened_a_silent_and_a_wiped_machine() {
    let server = server();
    server.sql("GRANT reader TO writer");
    let lead = machine(&server, "");
    lead.pd(&["status", "--from", "fleet"]).exits(0).says("No machine has reported yet");
    let [ann, bob, cy] = ["ann", "bob", "cy"].map(|user| laptop(&server, user));

    let stopped = try_to_loosen(&ann, true);
    ann.write(".claude/pd-rules.yaml", "sinks: {name: db, type: file, path: ~/elsewhere}");
    work(&ann, "ann-1");
    work(&bob, "bob-1");
    work(&cy, "cy-1");
    assert_eq!(standings(&lead), ["ann []", "bob []", "cy []"]);
    let fleet = lead.pd(&["status", "--from", "fleet", "--format", "json"]).json();
    assert!(fleet["machines"][0]["findings"].as_u64() >= Some(stopped as u64), "{fleet:#}");
    assert_eq!(fleet["policy"], ann.pd(&["rules", "show", "--format", "json"]).json()["policy"]);
    lead.pd(&["verify", "--from", "fleet"]).exits(0).says("cannot prove");

    server.sql("UPDATE agent_audit_log SET timestamp = timestamp - interval '4 days' WHERE action_details->'source'->>'user' = 'bob'");
    fs::remove_dir_all(cy.home.join(".claude")).unwrap();
    let wiped = cy.pd(&["verify", "--all", "--against", "db", "--format", "json"]).exits(2).json();
    assert_eq!(wiped["sessions"].as_array().unwrap().len(), 1, "{wiped:#}");
    assert_eq!(
        [&wiped["sessions"][0]["session_id"], &wiped["sessions"][0]["problems"][0]["kind"]],
        ["cy-1", "log_deleted"]
    );
    cy.pd(&["verify", "--session", "bob-1", "--against", "db"]).exits(1).says("another machine");
    work(&cy, "cy-2");
    cy.pd(&["verify", "--all", "--against", "db"]).exits(2).says("cy-1: BROKEN").says("cy-2: intact");
    ann.pd(&["verify", "--all", "--against", "db"]).exits(0);
    assert_eq!(standings(&lead), ["cy [wiped]", "bob [silent]", "ann []", "cy []"]);

    // With root, a user can change the file, which the database then shows.
    let text = fs::read_to_string(ann.home.join(FIXED)).unwrap();
    for (n, (edited, concerns)) in [
        (text.replace("enforce: true", ""), "gate_off,other_policy"),
        (text.replace("locked", "unlocked"), "broken_policy"),
    ]
    .into_iter()
    .enumerate()
    {
        ann.write(FIXED, edited);
        work(&ann, &format!("ann-edited-{n}"));
        assert_eq!(standings(&lead)[2], format!("ann [{concerns}]"));
    }
    let screen = lead
        .pd(&["status", "--from", "fleet"])
        .says("4 machines, 3 silent or out of line")
        .says("bob@bob-laptop");
    assert!(screen.out.lines().all(|line| line.chars().count() <= 80), "{}", screen.out);

    // A table that an earlier release made lacks the indexes.
    let before = standings(&lead);
    server.sql("DROP INDEX agent_audit_log_machine, agent_audit_log_findings");
    assert_eq!(standings(&lead), before);
    lead.pd(&["status", "--from", "fleet"]).says("pd sink migrate");

    let counts = |more: &[&str]| {
        ask(&lead, "recent", &[&["--from", "fleet", "--since", "7d"], more].concat()).exits(0).json()
    };
    assert_eq!(counts(&["--user", "CY", "--by", "user"]), json!([{"user": "cy", "calls": 8}]));
    assert_eq!(
        counts(&["--machine", "bob-laptop", "--by", "project"]),
        json!([{"project": "shop", "calls": 4}])
    );
    assert_eq!(counts(&["--project", "shop", "--by", "machine"]).as_array().unwrap().len(), 4);
    let id = fleet["machines"][1]["machine"].as_str().unwrap();
    assert_eq!(counts(&["--machine", &id[..8]])[0]["user"], "bob");
    lead.pd(&["query", "cost", "--from", "fleet", "--project", "other"])
        .exits(0)
        .says("No such calls with --project other");
}

#[test]
#[ignore = "needs PostgreSQL: run tests/e2e.sh"]
fn an_auditor_finds_a_gap_and_a_second_history() {
    let server = server();
    let (sandbox, auditor) = (machine(&server, ""), machine(&server, ""));
    ["gap", "rewritten", "trimmed", "whole"].iter().for_each(|session| work(&sandbox, session));
    let delete = |session: &str, calls: &str| {
        server.sql(&format!(
            "DELETE FROM agent_audit_log WHERE action_details->'exact'->>'session_id' = '{session}' \
             AND action_details->'witness'->>'call' IN ({calls})"
        ))
    };
    delete("gap", "'2', '3'");
    delete("trimmed", "'1'");
    for file in fs::read_dir(&sandbox.audit).unwrap().map(|entry| entry.unwrap()) {
        if file.file_name().to_string_lossy().starts_with("rewritten") {
            fs::remove_file(file.path()).unwrap();
        }
    }
    work(&sandbox, "rewritten");

    let verify = |more: &[&str]| auditor.pd(&[&["verify", "--from", "fleet"], more].concat());
    verify(&[])
        .exits(2)
        .says("calls 2 to 3 are missing")
        .says("two histories from seq 1")
        .says("2 BROKEN of 4 sessions");
    let result = verify(&["--format", "json"]).exits(2).json();
    let row =
        |row: &Value| json!([row["session_id"], row["problems"][0]["kind"], row["warnings"][0]["kind"]]);
    assert_eq!(
        result["sessions"].as_array().unwrap().iter().map(row).collect::<Value>(),
        json!([
            ["gap", "missing", null],
            ["rewritten", "two_histories", null],
            ["trimmed", null, "start_missing"]
        ])
    );
    verify(&["--session", "who"]).exits(0).says("1 session with 4 calls");
    verify(&["--session", "nobody"]).exits(1).says("has no session");
}

#[test]
#[ignore = "needs PostgreSQL: run tests/e2e.sh"]
fn an_import_a_second_audit_folder_and_a_wrong_clock_are_told_from_a_wipe() {
    let server = server();
    let mut sandbox = machine(&server, "identify: [user, host]");
    let concerns = |sandbox: &Sandbox| {
        let rows = standings(sandbox);
        rows.iter().map(|row| row.split_once(' ').unwrap().1).collect::<String>()
    };
    for _ in 0..2 {
        let _ = fs::remove_dir_all(&sandbox.audit);
        sandbox
            .pd(&["import", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/clients/codex/sessions")])
            .exits(0);
        sandbox.pd(PUSH).exits(0);
    }
    assert!(concerns(&sandbox).contains("unwatched") && !concerns(&sandbox).contains("gate_off"));
    sandbox.pd(&["verify", "--from", "fleet"]).exits(0).says("imported more than once");

    server.sql("TRUNCATE agent_audit_log");
    for (n, folder) in ["~/one", "~/two", "~/one"].iter().enumerate() {
        sandbox.env.push(("PD_AUDIT_DIR".into(), (*folder).into()));
        work(&sandbox, &format!("s{n}"));
    }
    assert_eq!(concerns(&sandbox), "[gate_off][gate_off]");
    server.sql("UPDATE agent_audit_log SET timestamp = timestamp + interval '30 days'");
    assert_eq!(concerns(&sandbox), "[clock_ahead,gate_off][clock_ahead,gate_off]");
}
