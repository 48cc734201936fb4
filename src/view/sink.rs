//! How far each session has been sent, a line for each.

use std::io::{self, Write};

use owo_colors::OwoColorize;

use super::safe;
use super::style::count;
use crate::export::{Progress, Pushed};
use crate::model::SessionId;

pub fn pushed(out: &mut impl Write, id: &SessionId, pushed: &Pushed) -> io::Result<()> {
    let id = safe::line(id.as_str());
    let sent = format!("sent {}, through seq {}", count(pushed.sent, "record"), pushed.forwarded);
    match &pushed.failure {
        Some(failure) => {
            let before = if pushed.sent > 0 { format!("{sent}, then ") } else { String::new() };
            writeln!(
                out,
                "{} {id}: {before}{}: {}",
                "✗".red(),
                "FAILED".red().bold(),
                safe::line(&failure.message)
            )
        }
        None if pushed.missing > 0 => writeln!(out, "{} {id}: {}", "✗".red(), ahead(pushed.missing)),
        None if pushed.sent > 0 => writeln!(out, "{} {id}: {sent}", "✓".green()),
        None => writeln!(out, "{} {id}: up to date", "✓".green()),
    }
}

pub fn status(out: &mut impl Write, id: &SessionId, progress: Progress) -> io::Result<()> {
    let start = format!("{}: {}/{} forwarded", safe::line(id.as_str()), progress.forwarded, progress.last);
    match (progress.missing(), progress.pending()) {
        (0, 0) if progress.last == 0 => writeln!(out, "{} {start}, no chained records", "!".yellow()),
        (0, 0) => writeln!(out, "{} {start}, up to date", "✓".green()),
        (0, pending) => writeln!(out, "{} {start}, {pending} pending", "!".yellow()),
        (missing, _) => writeln!(out, "{} {start}, {}", "✗".red(), ahead(missing)),
    }
}

fn ahead(missing: u64) -> String {
    format!(
        "{} by {}: the log was cut or deleted after it was sent",
        "remote ahead".red().bold(),
        count(missing, "record")
    )
}
