//! Whether the cost of `pd report` grows no faster than the log.

use anyhow::Result;

use crate::home::{Home, pd};
use crate::measure::{self, Times};
use crate::session::Sample;
use crate::table::Row;

const SMALL: usize = 10_000;
const LARGE: usize = 100_000;
const RUNS: usize = 5;

pub fn run() -> Result<Vec<Row>> {
    let home = Home::new()?;
    let sample = Sample::record(&home)?;
    sample.replicate(&home, "small", SMALL)?;
    sample.replicate(&home, "large", LARGE)?;
    let args = |session| ["report", "--session", session];

    let (mut small, mut large) = (Times::default(), Times::default());
    for _ in 0..RUNS {
        small.measure(home.command(&pd()).args(args("small")), "")?;
        large.measure(home.command(&pd()).args(args("large")), "")?;
    }
    let peak = |session| measure::peak_megabytes(&home, &pd(), &args(session));
    Ok(vec![
        // Linear is 1 and quadratic 10; the margin is for caches and noise.
        per_event("time", Some(1.3), large.percentile(50), small.percentile(50), "ms"),
        per_event("memory", None, peak("large")?, peak("small")?, "MB"),
    ])
}

fn per_event(what: &str, target: Option<f64>, large: f64, small: f64, unit: &str) -> Row {
    Row {
        what: format!("{what} per event, {LARGE} / {SMALL}"),
        ratio: (large / LARGE as f64) / (small / SMALL as f64),
        target,
        detail: format!("{large:.0} / {small:.0} {unit} in all"),
    }
}
