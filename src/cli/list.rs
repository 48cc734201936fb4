//! `pd list`

use std::io::{self, BufWriter, IsTerminal, Write};

use super::filters::Filters;
use super::sessions::Logs;
use super::{Format, Global, Status};
use crate::view::{json, list, style};

#[derive(clap::Args)]
pub struct Args {
    /// How to print the list
    #[arg(long, default_value = "text", ignore_case = true)]
    format: Format,
    #[command(flatten)]
    filters: Filters,
}

pub fn run(args: &Args, global: &Global) -> anyhow::Result<Status> {
    let chosen = Logs::filtered(global, &args.filters)?.rows(&args.filters, false)?;
    for row in &chosen.sessions {
        if let Some(damage) = &row.damage {
            super::warn(&format!("{}: {damage}; run `pd verify`", row.id));
        }
    }
    let mut out = BufWriter::new(super::stdout());
    match args.format {
        Format::Json => {
            chosen.warn_if_none(&args.filters);
            json::pretty(&mut out, &Vec::from_iter(chosen.sessions.iter().map(list::json)))?
        }
        Format::Text if chosen.sessions.is_empty() => writeln!(out, "{}", chosen.why_none)?,
        Format::Text => list::text(&mut out, &chosen.sessions, style::width(), !io::stdout().is_terminal())?,
    }
    out.flush()?;
    Ok(chosen.status)
}
