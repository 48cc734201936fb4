//! `pd status --from` on a large table, against the server's `count(*)` of the same rows.

use std::fs;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::home::{Home, pd};
use crate::measure::{self, Times};
use crate::postgres::{Server, programs};
use crate::session::Sample;
use crate::table::Row;

const MACHINES: usize = 1000;
const ROWS: usize = 5_000_000;
const DAYS: usize = 28;
const RUNS: usize = 7;

pub fn run() -> Result<Vec<Row>> {
    let server = Server::new(&programs()?);
    // These only shorten the loading.
    server.start("-c fsync=off -c full_page_writes=off -c max_wal_size=4GB -c maintenance_work_mem=512MB");
    let home = Home::new()?;
    Sample::record(&home)?;
    let url = format!("postgres://postgres@127.0.0.1:{}/postgres", server.port);
    let sinks =
        format!("sinks: [{{name: db, type: postgres, url: '{url}', identify: [user, host, project]}}]");
    fs::write(home.path.join(".claude/pd-rules.yaml"), sinks)?;
    let run = |args: &[&str]| measure::run(home.command(&pd()).args(args), "");
    let status = ["status", "--from", "db", "--format", "json"];
    run(&["sink", "migrate"])?;
    run(&["sink", "push", "--all"])?;
    server.sql("CREATE TABLE sample AS SELECT DISTINCT ON (has_finding) *, action_details -> 'security' -> 'risk' > '0' AS has_finding FROM agent_audit_log");

    let mut peaks = Vec::new();
    for rows in [ROWS / 100, ROWS] {
        load(&server, rows, || run(&["sink", "migrate"]).map(drop))?;
        peaks.push(measure::usage(&home, &pd(), &status)?.megabytes);
    }
    let fleet: Value = serde_json::from_slice(&home.command(&pd()).args(status).output()?.stdout)?;
    let machines = fleet["machines"].as_array().map_or(&[][..], Vec::as_slice);
    ensure!(
        machines.len() == MACHINES && machines.iter().all(|row| row["findings"] != 0),
        "wrong answer: {}",
        machines.len()
    );

    let mut table = Vec::new();
    for days in [7, DAYS] {
        let count = format!(
            "SELECT count(*) FROM agent_audit_log WHERE \"timestamp\" >= now() - interval '{days} days'"
        );
        let (mut ours, mut theirs) = (Times::default(), Times::default());
        for _ in 0..RUNS {
            ours.measure(home.command(&pd()).args(status).arg(format!("--since={days}d")), "")?;
            theirs.measure(server.psql().arg("-c").arg(&count), "")?;
        }
        table.push(Row::against(
            &format!("status --from, {days} days / count(*)"),
            &ours,
            &theirs,
            Some(2.0),
        ));
    }
    table.push(Row {
        what: format!("peak memory, {ROWS} / {} rows", ROWS / 100),
        ratio: peaks[1] / peaks[0],
        target: Some(1.3),
        detail: format!("{:.0} / {:.0} MB", peaks[1], peaks[0]),
    });
    Ok(table)
}

/// Fills the table with copies of the sample's rows, in order of time. One in 101 has a finding. `migrate` makes the
/// partitions and, after the loading, the indexes.
fn load(server: &Server, rows: usize, migrate: impl Fn() -> Result<()>) -> Result<()> {
    let insert = |rows: usize| {
        server.sql(&format!(
            "INSERT INTO agent_audit_log
            SELECT lpad(to_hex(n), 32, '0')::uuid, now() - interval '{DAYS} days' * (1 - n / {rows}.0), agent_id,
                md5((n % {MACHINES} + n / 100000 * {MACHINES})::text)::uuid, conversation_id, action_type, action_name,
                jsonb_set(action_details, '{{source}}', action_details -> 'source'
                    || jsonb_build_object('machine', md5((n % {MACHINES})::text), 'host', 'laptop-' || n % {MACHINES})),
                outcome_status, outcome_result, outcome_error, tokens_input, tokens_output, duration_ms, cost_usd,
                permission_level, resources_accessed, sensitive_data_accessed
            FROM generate_series(1, {rows}) n, LATERAL (SELECT * FROM sample WHERE has_finding = (n % 101 = 0) OFFSET 0) copy"
        ))
    };
    server.sql("TRUNCATE agent_audit_log");
    insert(100);
    migrate()?;
    let indexes = "SELECT string_agg(indexrelid::regclass::text, ', ') FROM pg_index \
        WHERE indrelid = 'agent_audit_log'::regclass AND NOT indisprimary";
    server.sql(&format!("TRUNCATE agent_audit_log; DROP INDEX {}", server.sql(indexes)));
    insert(rows);
    migrate()?;
    server.sql("VACUUM ANALYZE agent_audit_log");
    server.sql("CHECKPOINT");
    Ok(())
}
