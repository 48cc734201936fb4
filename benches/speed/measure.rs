//! Wall time and peak memory of a child process. A child that fails is an error, never a figure.

use std::io::Write;
use std::process::{Command, Output, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::home::Home;

/// Runs a command to its end, with `input` on a pipe as Claude Code gives it.
pub fn run(command: &mut Command, input: &str) -> Result<Output> {
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
    let mut child = command.spawn().with_context(|| format!("cannot start {command:?}"))?;
    child.stdin.take().context("no pipe to the child")?.write_all(input.as_bytes())?;
    let output = child.wait_with_output()?;
    ensure!(
        output.status.success(),
        "{command:?}: {}\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(output)
}

/// Wall times of one command, in milliseconds, from spawn to exit.
#[derive(Default)]
pub struct Times(Vec<f64>);

impl Times {
    pub fn measure(&mut self, command: &mut Command, input: &str) -> Result<()> {
        let start = Instant::now();
        run(command, input)?;
        let elapsed = start.elapsed().as_secs_f64() * 1e3;
        self.0.insert(self.0.partition_point(|time| *time < elapsed), elapsed);
        Ok(())
    }

    pub fn percentile(&self, percent: usize) -> f64 {
        self.0[(self.0.len() * percent).div_ceil(100) - 1]
    }
}

/// The peak resident memory of a program, in MB. It is started by `time`, because the peak of a
/// child of ours would include this process's own memory.
pub fn peak_megabytes(home: &Home, program: &str, args: &[&str]) -> Result<f64> {
    let (flag, bytes_per_unit) = if cfg!(target_os = "macos") { ("-l", 1.0) } else { ("-v", 1024.0) };
    let output = run(home.command("/usr/bin/time").args([flag, program]).args(args), "")?;
    let peak = String::from_utf8_lossy(&output.stderr)
        .lines()
        .filter(|line| line.contains("aximum resident set size"))
        .flat_map(str::split_whitespace)
        .find_map(|word| word.parse::<f64>().ok())
        .context("time printed no maximum resident set size")?;
    Ok(peak * bytes_per_unit / 1e6)
}
