//! `pd summary`

use std::io::{BufWriter, Write};

use super::sessions::{self, Choice, Logs};
use super::{Format, Global, Status};
use crate::replay::{Filter, Sources, Summary};
use crate::view::summary::Page;
use crate::view::{json, outline, style};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    choice: Choice,
    /// How to print it; with --all, JSON is an array
    #[arg(long, default_value = "text", ignore_case = true)]
    format: Format,
    /// Show each list whole
    #[arg(short, long)]
    verbose: bool,
}

pub fn run(args: &Args, global: &Global) -> anyhow::Result<Status> {
    let logs = Logs::filtered(global, &args.choice.filters)?;
    let chosen = logs.choose(&args.choice, false)?;
    // --severity and --rule choose the sessions. A summary counts all their calls.
    let filter = Filter { window: logs.filter.window, ..Filter::default() };
    let sources = Sources { filter: &filter, ..logs.sources() };
    let (summaries, status) =
        sessions::each(&chosen.sessions, |id| Ok((id.clone(), Summary::build(sources, id)?)));
    if args.format == Format::Json {
        chosen.warn_if_none(&args.choice.filters);
        summaries.iter().for_each(|(id, summary)| sessions::warn_of_damage(id, &summary.overview.damage));
    }
    let mut pages = summaries.iter().map(|(id, summary)| Page {
        id,
        summary,
        width: style::width(),
        verbose: args.verbose,
    });
    let mut out = BufWriter::new(super::stdout());
    match args.format {
        Format::Json if args.choice.is_many() => {
            json::pretty(&mut out, &pages.map(|page| page.json()).collect::<Vec<_>>())?
        }
        Format::Json => pages.try_for_each(|page| json::pretty(&mut out, &page.json()))?,
        Format::Text if chosen.sessions.is_empty() => writeln!(out, "{}", chosen.why_none)?,
        Format::Text => {
            for (index, page) in pages.enumerate() {
                write!(out, "{}", if index > 0 { "\n" } else { "" })?;
                page.text(&mut out)?;
            }
            let overviews: Vec<_> = summaries.iter().map(|(_, summary)| &summary.overview).collect();
            outline::write_ending(&mut out, Vec::new(), &overviews, style::width())?;
        }
    }
    out.flush()?;
    Ok(status.max(chosen.status))
}
