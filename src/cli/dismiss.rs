//! `pd dismiss`

use std::io::Write;

use anyhow::{Context, ensure};
use owo_colors::OwoColorize;

use super::filters::Filters;
use super::sessions::{self, Logs};
use super::{Global, Status, stdout};
use crate::content::{Fingerprinter, KnownValues, Masker, Scanner};
use crate::hook;
use crate::replay::{Decision, DecisionKind, FindingRow, SessionRow, Subject};
use crate::view::{safe, style};

const MAX_REASON: usize = 1000;
const MAX_LISTED: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// Findings' ids, or the start of each [default: all that pass the filters]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Why, for whoever reads the record
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Bring dismissed findings back
    #[arg(long)]
    restore: bool,
    /// Only this session's findings
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    #[command(flatten)]
    filters: Filters,
}

pub fn subject((row, finding): (&SessionRow, &FindingRow)) -> Subject {
    Subject {
        id: finding.id.clone(),
        session_id: row.id.to_string(),
        rule: finding.rule,
        last_seq: finding.last_seq,
    }
}

/// A reason as it is stored: with any secret in it masked.
pub fn masked_reason(logs: &Logs<'_>, reason: Option<&str>) -> anyhow::Result<Option<String>> {
    let Some(reason) = reason else { return Ok(None) };
    ensure!(reason.len() <= MAX_REASON, "the reason is longer than the limit of {MAX_REASON} bytes");
    let (fingerprinter, known) =
        (Fingerprinter::new(hook::fingerprint_key(&logs.folder)?), KnownValues::default());
    Ok(Some(Masker::new(&fingerprinter, &known, Scanner::default()).mask(reason).into()))
}

pub fn run(args: &Args, global: &Global) -> anyhow::Result<Status> {
    ensure!(
        !args.ids.is_empty() || args.filters.is_set() || args.session.is_some(),
        "give the id of a finding, or a filter; `pd status` shows ids"
    );
    let logs = Logs::filtered(global, &args.filters)?;
    let mut chosen = logs.rows(&args.filters, true)?;
    if let Some(only) = args.session.as_deref().map(|wanted| logs.folder.find(Some(wanted))).transpose()? {
        chosen.sessions.retain(|row| row.id == only);
    }
    let rows = &chosen.sessions;
    let mut found = match args.ids.is_empty() {
        true => rows.iter().flat_map(|row| row.findings.iter().map(move |finding| (row, finding))).collect(),
        false => {
            args.ids.iter().map(|id| sessions::find_finding(rows, id)).collect::<anyhow::Result<Vec<_>>>()?
        }
    };
    let mut out = stdout();
    if found.is_empty() {
        writeln!(
            out,
            "{}",
            if rows.is_empty() && args.filters.is_set() {
                &chosen.why_none
            } else {
                "There are no such findings."
            }
        )?;
        return Ok(chosen.status);
    }
    let unchanged = found.extract_if(.., |(_, finding)| finding.is_dismissed != args.restore).count();
    let reason = masked_reason(&logs, args.reason.as_deref())?;
    let decisions = found.iter().map(|each| Decision {
        finding: Some(subject(*each)),
        reason: reason.clone(),
        ..Decision::default()
    });
    let (kind, done) =
        if args.restore { (DecisionKind::Restore, "Restored") } else { (DecisionKind::Dismiss, "Dismissed") };
    Decision::record(&logs.folder, kind, decisions.collect()).context("cannot write the log of decisions")?;

    for (_, finding) in found.iter().take(MAX_LISTED) {
        let what = if finding.summary.is_empty() { finding.rule.name() } else { &finding.summary };
        writeln!(
            out,
            "  {}  {}",
            finding.id.dimmed(),
            safe::fit(&style::sentence(what), style::width() - 12)
        )?;
    }
    let way_back =
        if args.restore || found.is_empty() { "" } else { " The same command with --restore takes it back." };
    writeln!(out, "{} {done} {}.{}", "✓".green(), style::count(found.len(), "finding"), way_back.dimmed())?;
    if unchanged > 0 {
        writeln!(
            out,
            "  {} {}.",
            style::count(unchanged, "finding"),
            if args.restore { "had not been dismissed" } else { "had been dismissed before" }
        )?;
    }
    Ok(chosen.status)
}
