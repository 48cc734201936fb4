//! The same calls through agent-pd and cc-safety-net, which benches/run.sh installs.

use std::process::Command;

use anyhow::{Context, Result};

use crate::home::{Home, pd};
use crate::hook::{call, prompted, test_log};
use crate::measure::Times;
use crate::table::Row;

const CALLS: usize = 100;

pub fn run() -> Result<Vec<Row>> {
    let installed =
        |name| std::env::var(name).with_context(|| format!("{name} is not set: run benches/run.sh"));
    let (python, node, safety_net) =
        (installed("PD_BENCH_PYTHON")?, installed("PD_BENCH_NODE")?, installed("PD_BENCH_SAFETY_NET")?);
    let hooks: [(&str, &str, &[&str]); 4] = [
        ("cat", "/bin/cat", &[]),
        ("pd", &pd(), &["hook", "--enforce"]),
        ("agent-pd", &python, &["-m", "agent_pd.hook"]),
        ("cc-safety-net", &node, &[&safety_net, "hook", "--claude-code"]),
    ];
    let mut runs: Vec<(Home, Times)> =
        hooks.iter().map(|_| Ok((prompted()?, Times::default()))).collect::<Result<_>>()?;
    for n in 0..CALLS {
        for ((name, program, args), (home, times)) in hooks.iter().zip(&mut runs) {
            let [before, after] = call(home, n, &test_log(20));
            let mut command: Command = home.command(program);
            // agent-pd listens only after a call, and the others are timed as gates.
            times.measure(command.args(*args), if *name == "agent-pd" { &after } else { &before })?;
            // Else the program after a slow one would be the only one to meet cold caches.
            home.record(&after)?;
        }
    }
    let row = |index: usize| {
        Row::against(&format!("{} / cat, median", hooks[index].0), &runs[index].1, &runs[0].1, None)
    };
    Ok((1..hooks.len()).map(row).collect())
}
