//! Reading logs: against the simplest programs that make the same pass, on every core, and at ten times the size.

use std::fs;

use anyhow::Result;

use crate::home::{Home, pd};
use crate::measure::{self, Times};
use crate::session::Sample;
use crate::table::Row;

const RECORDS: usize = 100_000;
const MANY_RECORDS: usize = 1_000_000;
const RUNS: usize = 5;
const SESSIONS_PER_CORE: usize = 8;

pub fn against_one_pass() -> Result<Vec<Row>> {
    let home = Home::new()?;
    let sample = Sample::record(&home)?;
    sample.replicate(&home, "large", RECORDS)?;
    let log = home.audit_file("large", "jsonl");
    let mut rows = Vec::new();
    for (command, peer, peer_args, target) in
        [("report", "jq", &["empty"][..], 0.35), ("verify", "sha256sum", &[], 1.5)]
    {
        let (mut ours, mut theirs) = (Times::default(), Times::default());
        for _ in 0..RUNS {
            ours.measure(home.command(&pd()).args([command, "--session", "large"]), "")?;
            theirs.measure(home.command(peer).args(peer_args).arg(&log), "")?;
        }
        rows.push(Row::against(&format!("{command} {RECORDS} / {peer}"), &ours, &theirs, Some(target)));
    }

    let (home, cores) = (Home::new()?, std::thread::available_parallelism()?.get());
    home.record(&home.payload("first", "SessionStart", serde_json::json!({})))?;
    (0..cores * SESSIONS_PER_CORE).try_for_each(|n| sample.write(&home, &format!("s{n}"), RECORDS / 4))?;
    for command in ["report", "verify"] {
        let used = measure::usage(&home, &pd(), &[command, "--all"])?;
        let busy = used.cpu_seconds / used.seconds;
        let detail = format!("{busy:.2} of {cores} busy");
        rows.push(Row {
            what: format!("{command} --all, cores / busy ones"),
            ratio: cores as f64 / busy,
            target: Some(1.2),
            detail,
        });
    }
    Ok(rows)
}

pub fn at_scale() -> Result<Vec<Row>> {
    let home = Home::new()?;
    let sample = Sample::record(&home)?;
    sample.replicate(&home, "small", RECORDS)?;
    sample.replicate(&home, "large", MANY_RECORDS)?;
    let sinks = "sink: {type: file, path: ~/witness.jsonl}\nsinks: {name: entries, type: file, path: ~/entries.jsonl}";
    fs::write(home.path.join(".claude/pd-rules.yaml"), sinks)?;
    measure::run(&mut home.command("sync"), "")?;
    let mut rows = Vec::new();
    // Compaction comes last, as it changes the log. It and a push can be timed only once.
    for (command, megabytes) in [("report", 100.0), ("verify", 64.0), ("sink push", 64.0), ("compact", 64.0)]
    {
        let usage = |session| {
            measure::usage(
                &home,
                &pd(),
                &command.split(' ').chain(["--session", session]).collect::<Vec<_>>(),
            )
        };
        let (small, large) = (usage("small")?, usage("large")?);
        rows.push(Row {
            what: format!("{command}, time per record"),
            ratio: (large.seconds / MANY_RECORDS as f64) / (small.seconds / RECORDS as f64),
            // Linear is 1 and quadratic 10; the margin is for caches and noise.
            target: Some(1.5),
            detail: format!(
                "{:.2} s for {MANY_RECORDS}, {:.2} s for {RECORDS}",
                large.seconds, small.seconds
            ),
        });
        rows.push(Row::memory(command, large.megabytes, megabytes));
    }
    Ok(rows)
}
