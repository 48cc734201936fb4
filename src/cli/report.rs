//! `pd report`

use std::collections::HashMap;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::thread;

use super::filters::severity;
use super::page::{self, PageFlags};
use super::sessions::{self, Choice, Chosen, Logs};
use super::{Global, Status};
use crate::audit;
use crate::model::{SessionId, Severity};
use crate::replay::Report;
use crate::view::text::Text;
use crate::view::{json, markdown, outline, sarif, style};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    choice: Choice,
    /// How to print the report [default: text on a terminal, else md]
    #[arg(long, ignore_case = true)]
    format: Option<Format>,
    /// Show every finding, those of stopped and failed calls too, and evidence in full
    #[arg(short, long)]
    verbose: bool,
    /// Only this agent, with all its actions: `main`, a subagent's type, or the start of its id
    #[arg(long, value_name = "ID")]
    agent: Option<String>,
    /// Exit 2 if there is a finding of this severity or worse: critical, high, low, review or info
    #[arg(long, value_name = "SEVERITY", value_parser = severity)]
    fail_on: Option<Severity>,
    #[command(flatten)]
    page: PageFlags,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Md,
    Json,
    /// Markdown, then JSON
    Both,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// One self-contained page
    Html,
}

pub fn run(args: &Args, global: &Global) -> anyhow::Result<Status> {
    let is_page = args.format.map_or(args.page.open, |format| format == Format::Html);
    anyhow::ensure!(
        is_page || !(args.page.open || args.page.with_diffs),
        "--open and --with-diffs go with --format html"
    );
    let logs = Logs::filtered(global, &args.choice.filters)?;
    let (chosen, dismissals) = (logs.choose(&args.choice, false)?, logs.dismissals());
    let is_chosen = |id: &str, name: &str| {
        args.agent
            .as_ref()
            .is_some_and(|wanted| name.eq_ignore_ascii_case(wanted) || id.starts_with(wanted.as_str()))
    };
    let (built, status) = sessions::each(&chosen.sessions, |id| {
        thread::scope(|scope| {
            let verifier =
                thread::Builder::new().spawn_scoped(scope, || audit::verify_for_reader(&logs.folder, id))?;
            let mut report =
                Report::build(logs.sources(), id, |id, name| is_page || is_chosen(id.stored(), name))?;
            let verification = verifier.join().map_err(|_| io::Error::other("internal error"))?;
            report.overview.damage.broken = verification.tampering();
            report.mark_dismissed(&dismissals);
            Ok((report, (id.clone(), verification)))
        })
    });
    let (mut reports, verifications): (Vec<_>, HashMap<_, _>) = built.into_iter().unzip();
    // The latest session may be empty, because even `claude mcp list` starts one.
    let is_latest = !args.choice.is_many() && args.choice.session().is_none();
    if is_latest && reports.iter().any(|report| report.calls() == 0) {
        super::warn("the latest session has made no call; `pd list` shows the others");
    }
    if let Some(wanted) = &args.agent {
        let all: Vec<_> =
            reports.iter().flat_map(|report| &report.agents).take(20).map(style::agent).collect();
        reports
            .iter_mut()
            .for_each(|report| report.agents.retain(|agent| is_chosen(agent.id.stored(), &agent.name)));
        reports.retain(|report| !report.agents.is_empty());
        anyhow::ensure!(
            !reports.is_empty(),
            "no agent \"{wanted}\" made a call; those that did: {}",
            all.join(", ")
        );
    }
    let mut worst = reports.iter().flat_map(Report::open_findings).map(|group| group.finding.severity);
    let failed = args.fail_on.is_some_and(|limit| worst.any(|severity| severity >= limit));
    match is_page {
        true => {
            let verified = Vec::from_iter(reports.iter().map(|report| (report, &verifications[&report.id])));
            page::write(&logs, &verified, args.page, args.choice.is_many(), &chosen.why_none)?
        }
        false => print(args, &chosen, &reports)?,
    }
    Ok(status.max(chosen.status).max(Status::of_check(!failed)))
}

fn print(args: &Args, chosen: &Chosen<SessionId>, reports: &[Report]) -> io::Result<()> {
    let format = args.format.unwrap_or(if io::stdout().is_terminal() { Format::Text } else { Format::Md });
    let mut out = BufWriter::new(super::stdout());
    match format {
        Format::Json | Format::Sarif => {
            chosen.warn_if_none(&args.choice.filters);
            reports.iter().for_each(|report| sessions::warn_of_damage(&report.id, &report.overview.damage));
            let session = if let [only] = reports { format!("{}: ", only.id) } else { String::new() };
            let notes = outline::notes(&Vec::from_iter(reports.iter().map(|report| &report.overview)));
            notes.iter().for_each(|note| super::warn(&format!("{session}{note}")));
        }
        _ if reports.is_empty() => {
            writeln!(out, "{}", if chosen.sessions.is_empty() { &chosen.why_none } else { "" })?
        }
        Format::Text => Text::for_terminal(style::width(), args.verbose).reports(&mut out, reports)?,
        _ => markdown::reports(&mut out, reports, args.verbose)?,
    }
    if format == Format::Both {
        writeln!(out)?;
    }
    if matches!(format, Format::Json | Format::Both) {
        json::findings(&mut out, reports)?;
    }
    if format == Format::Sarif {
        sarif::findings(&mut out, reports)?;
    }
    out.flush()
}
