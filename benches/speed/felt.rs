//! What the hook adds to a session of the real Claude Code, against what a hook that does nothing adds.

use std::fs;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::home::{Home, pd};
use crate::hook::{ALL_ON, released_binary};
use crate::measure::{self, Times};
use crate::table::Row;

const CALLS: usize = 200;
const RUNS: usize = 7;

#[derive(Clone, Copy, PartialEq)]
enum Hook<'a> {
    None,
    /// `cat`'s output would be taken for a reply, so this is `true`, on the same events as pd.
    Idle,
    Pd(&'a str),
}

pub fn run() -> Result<Vec<Row>> {
    let claude =
        std::env::var("PD_BENCH_CLAUDE").context("PD_BENCH_CLAUDE is not set: run benches/run.sh")?;
    let hooks = [Hook::None, Hook::Idle, Hook::Pd(&pd()), Hook::Pd(&released_binary()?)];
    let mut times = <[Times; 4]>::default();
    for _ in 0..RUNS {
        for (hook, times) in hooks.into_iter().zip(&mut times) {
            session(&claude, hook, times)?;
        }
    }
    let [none, idle, installed, released] = times.map(|times| times.percentile(50) / 1e3);
    let row = |(binary, ours): (&str, f64)| Row {
        what: format!("added by {binary} / by `true`"),
        ratio: (ours - none) / (idle - none),
        target: Some(1.25),
        detail: format!("({ours:.2} - {none:.2}) / ({idle:.2} - {none:.2}) s"),
    };
    Ok([("cargo's build", installed), ("the release", released)].map(row).into())
}

fn session(claude: &str, hook: Hook<'_>, times: &mut Times) -> Result<()> {
    let home = Home::new()?;
    let settings = home.path.join(".claude/settings.json");
    if hook != Hook::None {
        let program = if let Hook::Pd(program) = hook { program } else { &pd() };
        measure::run(home.command(program).arg("install-hook").args(&ALL_ON[1..]), "")?;
    }
    if hook == Hook::Idle {
        fs::write(
            &settings,
            fs::read_to_string(&settings)?.replace(&json!(pd()).to_string(), "\"/bin/true\""),
        )?;
    }
    let step = |n| json!({"tool": "Bash", "input": {"command": format!("wc -l src/cart.rs && echo {n}")}});
    let script = home.path.join("script.json");
    fs::write(&script, json!({"steps": (0..CALLS).map(step).collect::<Value>()}).to_string())?;

    let mut command = home.command("python3");
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/scripted_claude.py")).arg(script);
    command
        .args(["--claude", claude, "--timeout", "600", "--home"])
        .arg(&home.path)
        .arg("--project")
        .arg(&home.project);
    times.measure(command.args(["--", "--permission-mode", "manual", "--allowedTools", "Bash"]), "")?;
    let exported = home.command(&pd()).args(["export", "--all"]).output()?.stdout;
    let recorded = String::from_utf8(exported)?.lines().count();
    ensure!(
        recorded == if matches!(hook, Hook::Pd(_)) { CALLS } else { 0 },
        "{recorded} calls were recorded"
    );
    Ok(())
}
