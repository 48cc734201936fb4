//! `pd sink push` against `psql`'s `\copy` of the same rows into the same table.

#[path = "../../tests/support/postgres_server.rs"]
mod server;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

pub use self::server::Server;
use crate::home::{Home, pd};
use crate::measure::{self, Times};
use crate::session::Sample;
use crate::table::Row;

const ENTRIES: usize = 100_000;
const RUNS: usize = 3;

pub fn run() -> Result<Vec<Row>> {
    let entries = std::env::var("PD_BENCH_ENTRIES").map_or(Ok(ENTRIES), |number| number.parse())?;
    let server = Server::new(&programs()?);
    server.start("");
    let home = Home::new()?;
    let sample = Sample::record(&home)?;
    sample.replicate(&home, "small", sample.events_for(entries / 10))?;
    sample.replicate(&home, "large", sample.events_for(entries))?;
    let url = format!("postgres://postgres@127.0.0.1:{}/postgres", server.port);
    fs::write(
        home.path.join(".claude/pd-rules.yaml"),
        format!("sinks: [{{name: db, type: postgres, url: '{url}'}}]"),
    )?;
    let migrate = || measure::run(home.command(&pd()).args(["sink", "migrate"]), "");
    let push = |session| ["sink", "push", "--session", session];
    let count = || server.sql("SELECT count(*) FROM agent_audit_log").parse::<usize>();
    let empty = || server.sql("TRUNCATE agent_audit_log; CHECKPOINT");

    migrate()?;
    let small = measure::usage(&home, &pd(), &push("small"))?.megabytes;
    empty();
    let large = measure::usage(&home, &pd(), &push("large"))?.megabytes;
    // This makes the months of the rows, so that both are timed on the table as it is meant to be.
    migrate()?;
    let (rows, file) = (count()?, home.path.join("rows"));
    ensure!(rows >= entries, "only {rows} entries arrived");
    server.sql(&format!("\\copy (TABLE agent_audit_log) TO '{}'", file.display()));

    let (mut ours, mut copy) = (Times::default(), Times::default());
    for _ in 0..RUNS {
        empty();
        copy.measure(
            server.psql().arg("-c").arg(format!("\\copy agent_audit_log FROM '{}'", file.display())),
            "",
        )?;
        empty();
        fs::remove_file(home.audit_file("large", "sink-db"))?;
        ours.measure(home.command(&pd()).args(push("large")), "")?;
        ensure!(count()? == rows, "a push left some entries out");
    }
    Ok(vec![
        Row::against(&format!("push {rows} entries / \\copy"), &ours, &copy, Some(3.0)),
        Row {
            what: format!("peak memory, {entries} / {}", entries / 10),
            ratio: large / small,
            target: Some(1.3),
            detail: format!("{large:.0} / {small:.0} MB"),
        },
    ])
}

/// The folder of the server's programs: `PD_TEST_POSTGRES`, or Debian's newest.
pub fn programs() -> Result<PathBuf> {
    let debian =
        || fs::read_dir("/usr/lib/postgresql").ok()?.flatten().map(|entry| entry.path().join("bin")).max();
    let folder = std::env::var_os("PD_TEST_POSTGRES").map(PathBuf::from).or_else(debian);
    folder.context("this section needs PostgreSQL: set PD_TEST_POSTGRES to the folder of initdb")
}
