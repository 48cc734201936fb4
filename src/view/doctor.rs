//! The checks of `pd doctor`, a line for each.

use std::io::{self, Write};

use owo_colors::OwoColorize;
use serde_json::{Value, json};

use super::{safe, style};
use crate::clients::setup::{Check, Health};

/// Prints checks as they are made, since the client takes a second to answer.
pub struct Checklist<W> {
    out: W,
    checks: Vec<Check>,
}

impl<W: Write> Checklist<W> {
    pub fn new(out: W) -> Self {
        Self { out, checks: Vec::new() }
    }

    pub fn show(&mut self, checks: impl IntoIterator<Item = Check>) -> io::Result<()> {
        for check in checks {
            let sign = match check.health {
                Health::Good => "✓".green().to_string(),
                Health::Note => "!".yellow().to_string(),
                Health::Fault { .. } => "✗".red().to_string(),
            };
            writeln!(self.out, "{sign} {:<9} {}", check.topic.bold(), second_column(&check.text))?;
            if let Health::Fault { fix } = &check.health {
                writeln!(self.out, "{:>11} {}", "fix:".cyan(), second_column(fix))?;
            }
            self.checks.push(check);
        }
        Ok(())
    }

    /// Prints the conclusion, and returns whether all is well.
    pub fn finish(&mut self) -> io::Result<bool> {
        let faults = self.checks.iter().filter(|check| matches!(check.health, Health::Fault { .. })).count();
        if faults == 0 {
            writeln!(self.out, "\n{}", "pd is watching.".green().bold())?;
        } else {
            let text = format!("{}: pd may be missing what the agent does.", style::count(faults, "fault"));
            writeln!(self.out, "\n{}", text.red().bold())?;
        }
        Ok(faults == 0)
    }

    pub fn json(&self) -> Value {
        let check = |Check { topic, health, text }: &Check| {
            let (status, fix) = match health {
                Health::Good => ("good", None),
                Health::Note => ("note", None),
                Health::Fault { fix } => ("fault", Some(fix)),
            };
            json!({"topic": topic.to_lowercase(), "status": status, "text": text, "fix": fix})
        };
        self.checks.iter().map(check).collect()
    }
}

/// `text` for the second column: wrapped on a terminal, and whole in a pipe.
fn second_column(text: &str) -> String {
    const INDENT: usize = 12;
    let width = terminal_size::terminal_size_of(io::stdout()).map_or(usize::MAX, |(width, _)| width.0.into());
    safe::wrap(text, width.saturating_sub(INDENT).max(20)).join(&format!("\n{:INDENT$}", ""))
}
