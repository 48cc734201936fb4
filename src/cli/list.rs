//! `pd list`

use std::io::{self, BufWriter, IsTerminal, Write};

use super::sessions::{self, Logs};
use super::{Format, Global, Status};
use crate::replay::Report;
use crate::view::{list, style};

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, default_value = "text", ignore_case = true)]
    format: Format,
}

pub fn run(args: &Args, global: &Global) -> anyhow::Result<Status> {
    let logs = Logs::open(global)?;
    let (reports, status) =
        sessions::each(&logs.all()?, |id| Report::build(logs.sources(), id, |_, _| false));
    let mut out = BufWriter::new(super::stdout());
    match args.format {
        Format::Json => list::json(&mut out, &reports)?,
        Format::Text if reports.is_empty() => writeln!(out, "{}", super::NO_SESSIONS)?,
        Format::Text => list::text(&mut out, &reports, style::width(), !io::stdout().is_terminal())?,
    }
    out.flush()?;
    Ok(status)
}
