//! The page of a long session against that of a short one, in Chromium.

use std::fs;

use anyhow::{Context, Result};

use crate::home::{Home, pd};
use crate::session::Sample;
use crate::table::Row;

const CALLS: [usize; 2] = [500, 50_000];

pub fn run() -> Result<Vec<Row>> {
    let home = Home::new()?;
    let sample = Sample::record(&home)?;
    let variable =
        |name| std::env::var(name).with_context(|| format!("{name} is not set: run benches/run.sh"));
    let mut node = home.command(&variable("PD_BENCH_NODE")?);
    for name in ["PD_BENCH_PLAYWRIGHT", "PD_BENCH_CHROMIUM"] {
        node.env(name, variable(name)?);
    }
    node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/speed/page.js"));
    for calls in CALLS {
        let (session, file) = (format!("s{calls}"), home.path.join(format!("{calls}.html")));
        sample.replicate(&home, &session, sample.events_for(CALLS[1]) * calls / CALLS[1])?;
        fs::write(
            &file,
            home.command(&pd()).args(["report", &session, "--format", "html"]).output()?.stdout,
        )?;
        node.arg(file);
    }
    let output = node.output()?;
    let [short, long]: [[f64; 2]; 2] = serde_json::from_slice(&output.stdout)
        .with_context(|| String::from_utf8_lossy(&output.stderr).into_owned())?;
    let row = |(at, what): (usize, &str)| Row {
        what: format!("{what}, {} / {} calls", CALLS[1], CALLS[0]),
        ratio: long[at] / short[at],
        target: Some(3.0),
        detail: format!("{:.1} / {:.1} ms", long[at], short[at]),
    };
    Ok(["first view", "search"].into_iter().enumerate().map(row).collect())
}
