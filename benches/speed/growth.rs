//! Whether a long session, or many sessions, slow the hook or `pd list`.

use std::fs;

use anyhow::{Result, ensure};

use crate::home::{Home, pd};
use crate::hook::{SESSION, call, prompted, test_log};
use crate::measure::{self, Times};
use crate::session::Sample;
use crate::table::Row;

const EVENTS: usize = 100_000;
const SESSIONS: usize = 10_000;
const EVENTS_IN_EACH: usize = 100;
const CALLS: usize = 500;

pub fn run() -> Result<Vec<Row>> {
    let (long, crowded) = (Home::new()?, prompted()?);
    Sample::record(&long)?.replicate(&long, SESSION, EVENTS)?;
    // This call builds the state that the hook would have kept.
    call(&long, CALLS, "").iter().try_for_each(|payload| long.record(payload))?;
    let sample = Sample::record(&crowded)?;
    for n in 0..SESSIONS {
        let session = format!("{n:08}-0000-4000-8000-000000000000");
        sample.write(&crowded, &session, EVENTS_IN_EACH)?;
        ["lock", "state"]
            .iter()
            .try_for_each(|extension| fs::write(crowded.audit_file(&session, extension), ""))?;
    }
    measure::run(&mut long.command("sync"), "")?;

    let homes = [prompted()?, long, crowded];
    let mut times = <[Times; 3]>::default();
    for n in 0..CALLS {
        for (home, times) in homes.iter().zip(&mut times) {
            let [before, after] = call(home, n, &test_log(20));
            times.measure(home.command(&pd()).args(["hook", "--enforce"]), &before)?;
            home.record(&after)?;
        }
    }
    let records = fs::read_to_string(homes[1].audit_file(SESSION, "jsonl"))?.lines().count();
    ensure!(records == EVENTS + 2 * (CALLS + 1), "the long session has {records} records");

    let (mut first, mut again) = (Times::default(), Times::default());
    first.measure(homes[2].command(&pd()).arg("list"), "")?;
    for _ in 0..5 {
        again.measure(homes[2].command(&pd()).arg("list"), "")?;
    }
    Ok(vec![
        Row::against(&format!("hook after {EVENTS} events / new"), &times[1], &times[0], Some(1.2)),
        Row::against(&format!("hook among {SESSIONS} sessions / new"), &times[2], &times[0], Some(1.2)),
        Row::against("list of them, again / at first", &again, &first, Some(0.2)),
    ])
}
