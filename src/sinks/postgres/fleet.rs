//! The questions about all machines. The server answers them, so memory does not grow with the number of rows.
//!
//! The expressions here are those of the two indexes in `schema.sql`, which the server uses only if they are the same.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use serde::de::DeserializeOwned;
use tokio_postgres::Row;
use tokio_postgres::types::ToSql;

use super::{LONG_TIMEOUT, Postgres};
use crate::query::Id;
use crate::query::entry::{Source, Witness};
use crate::query::fleet::{Findings, LastReport};
use crate::query::histories::History;
use crate::replay::Window;

const MACHINE: &str = r#"(action_details -> 'source' ->> 'machine') COLLATE "C""#;
/// The agent's own reports say nothing of the gate.
const IS_OBSERVED: &str = "action_details -> 'self_reported' IS NULL";
const HAS_FINDING: &str = "action_details -> 'security' -> 'risk' > '0'";
const SESSION: &str = "coalesce(action_details -> 'exact' ->> 'session_id', session_id::text)";
const MACHINE_INDEX: &str = "agent_audit_log_machine";

/// Another tool's row may hold anything, so a part that is not as expected is absent.
fn json<T: DeserializeOwned>(row: &Row, at: usize) -> Option<T> {
    serde_json::from_value(row.try_get(at).ok()?).ok()
}

fn text(row: &Row, at: usize) -> &str {
    row.try_get(at).unwrap_or_default()
}

impl Postgres {
    /// Whether the table has the index with which [`Self::last_reports`] reads only a row for each machine.
    pub fn has_machine_index(&mut self) -> anyhow::Result<bool> {
        let statement = format!("SELECT WHERE to_regclass('{MACHINE_INDEX}') IS NOT NULL");
        Ok(self.connected(|connection, _| connection.query(&statement, &[]))?.len() == 1)
    }

    pub fn last_reports(&mut self) -> anyhow::Result<Vec<LastReport>> {
        let columns = format!(r#"{MACHINE} AS machine, "timestamp", action_details -> 'source' AS source"#);
        let from = format!("FROM agent_audit_log WHERE {IS_OBSERVED} AND {MACHINE}");
        let order = "ORDER BY 1 DESC, 2 DESC";
        let statement = if self.has_machine_index()? {
            // Each step of the recursion jumps to the next machine in the index.
            format!(
                "WITH RECURSIVE latest AS (
                    (SELECT {columns} {from} IS NOT NULL {order} LIMIT 1)
                    UNION ALL
                    SELECT next.* FROM latest, LATERAL (SELECT {columns} {from} < latest.machine {order} LIMIT 1) next
                ) TABLE latest"
            )
        } else {
            format!("SELECT DISTINCT ON (1) {columns} {from} IS NOT NULL {order}")
        };
        let mut reports = Vec::new();
        self.each_row(&statement, &[], |row| {
            let report = row.try_get(1).ok().zip(json(row, 2));
            reports.extend(report.map(|(time, source)| LastReport { time, source }));
        })?;
        Ok(reports)
    }

    /// When a hook on each of these machines first reported.
    pub fn first_reports(&mut self, machines: &[&str]) -> anyhow::Result<HashMap<Id, DateTime<Utc>>> {
        let statement = format!(
            r#"SELECT id, (SELECT "timestamp" FROM agent_audit_log WHERE {IS_OBSERVED} AND {MACHINE} = wanted.id
                AND action_details -> 'source' -> 'imported' IS NULL ORDER BY 1 LIMIT 1)
            FROM unnest($1::text[]) wanted(id)"#
        );
        let mut times = HashMap::new();
        self.each_row(&statement, &[&machines], |row| {
            times.extend(row.try_get(1).map(|time| (Id::new(text(row, 0)), time)))
        })?;
        Ok(times)
    }

    /// By machine.
    pub fn findings(&mut self, window: Window) -> anyhow::Result<HashMap<Id, Findings>> {
        let statement = format!(
            r#"SELECT {MACHINE}, count(*), count(*) FILTER (WHERE outcome_error ->> 'type' = 'gate')
            FROM agent_audit_log WHERE {HAS_FINDING}
            AND "timestamp" >= coalesce($1::timestamptz, '-infinity') AND "timestamp" < coalesce($2::timestamptz, 'infinity')
            GROUP BY 1"#
        );
        let (since, mut findings) =
            (window.since.filter(|since| *since > DateTime::<Utc>::UNIX_EPOCH), HashMap::new());
        self.each_row(&statement, &[&since, &window.until], |row| {
            let count = |at| row.try_get(at).map_or(0, i64::unsigned_abs);
            findings.insert(Id::new(text(row, 0)), Findings { calls: count(1), stopped: count(2) });
        })?;
        Ok(findings)
    }

    pub fn sessions_of(&mut self, machines: &[&str]) -> anyhow::Result<Vec<String>> {
        let statement = format!(
            "SELECT DISTINCT {SESSION} FROM agent_audit_log WHERE {IS_OBSERVED} AND {MACHINE} = ANY($1)"
        );
        let mut sessions = Vec::new();
        self.each_row(&statement, &[&machines], |row| sessions.push(text(row, 0).to_owned()))?;
        Ok(sessions)
    }

    /// Gives `take` the history of each session whose id begins with `start`, one at a time.
    pub fn each_history(&mut self, start: &str, mut take: impl FnMut(History)) -> anyhow::Result<()> {
        let statement = format!(
            r#"SELECT {SESSION} COLLATE "C", action_details -> 'witness', action_details -> 'source'
            FROM agent_audit_log WHERE starts_with({SESSION}, $1) ORDER BY 1"#
        );
        let mut current: Option<History> = None;
        self.each_row(&statement, &[&start], |row| {
            current.take_if(|history| history.session != text(row, 0)).into_iter().for_each(&mut take);
            let history = current.get_or_insert_with(|| History::of(text(row, 0)));
            let source: Option<Source> = json(row, 2);
            history.imported += u64::from(source.as_ref().is_some_and(|source| source.imported));
            history.source = history.source.take().or(source);
            history.add(json(row, 1).unwrap_or(Witness { seq: 0, chain: None, call: None }));
        })?;
        current.into_iter().for_each(take);
        Ok(())
    }

    fn each_row(
        &mut self,
        statement: &str,
        values: &[&(dyn ToSql + Sync)],
        take: impl FnMut(&Row),
    ) -> anyhow::Result<()> {
        Ok(self.connected(|connection, _| {
            connection.set_timeout(LONG_TIMEOUT)?;
            // Compiling a statement takes the server longer than running any of these.
            connection.execute("SET jit = off")?;
            connection.each_row(statement, values, take)
        })?)
    }
}
