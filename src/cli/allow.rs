//! `pd allow`

use std::io::Write;

use anyhow::{Context, bail, ensure};
use chrono::{DateTime, TimeDelta, Utc};
use owo_colors::OwoColorize;

use super::filters::Filters;
use super::sessions::{self, Logs};
use super::{Global, Status, dismiss, stdout};
use crate::config::{self, Period, Search, exception_for, locations};
use crate::hook::permits::{self, CallPermit, Place};
use crate::model::{Finding, FindingId, Outcome, SessionPaths, Verdict};
use crate::replay::{Call, Decision, DecisionKind, Replay, SessionRow, Sources};
use crate::sys::disk;
use crate::view::{safe, style};

/// How long a permit for one use waits for its call.
const ONCE: TimeDelta = TimeDelta::days(1);

#[derive(clap::Args)]
pub struct Args {
    /// The id that the gate's message names, or the start of it
    #[arg(required_unless_present = "all", conflicts_with = "all")]
    id: Option<String>,
    /// Let it through any number of times for this long, such as 10m or 1h
    #[arg(long = "for", value_name = "TIME", value_parser = period)]
    period: Option<Period>,
    /// Add the narrowest exception for it to your rules
    #[arg(long, conflicts_with_all = ["period", "all"])]
    always: bool,
    /// Pause the gate's questions. What it denies is still denied, and all is still recorded
    #[arg(long, requires = "period")]
    all: bool,
    /// Why, for whoever reads the record
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// The finding's session, if its id is ambiguous
    #[arg(long, value_name = "ID", conflicts_with = "all")]
    session: Option<String>,
}

fn period(text: &str) -> Result<Period, &'static str> {
    Period::parse(text.trim()).ok_or("expected a length of time such as 10m or 1h")
}

pub fn run(args: &Args, global: &Global) -> anyhow::Result<Status> {
    let logs = Logs::with_rules(global, global.load_valid_rules());
    let until = args.period.map(|period| Utc::now() + period.0);
    let lasts = until.map_or(if args.always { "always" } else { "once" }.into(), crate::model::timestamp);
    let decision = Decision {
        reason: dismiss::masked_reason(&logs, args.reason.as_deref())?,
        lasts: Some(lasts),
        ..Decision::default()
    };
    // The decision is recorded first, so that nothing is allowed off the record.
    let record = |kind, decision| {
        Decision::record(&logs.folder, kind, vec![decision]).context("cannot write the log of decisions")
    };
    let Some(id) = &args.id else {
        record(DecisionKind::Pause, decision)?;
        return pause(&logs, until.unwrap_or_default());
    };
    let mut rows = logs.rows(&Filters::default(), false)?.sessions;
    if let Some(only) = args.session.as_deref().map(|wanted| logs.folder.find(Some(wanted))).transpose()? {
        rows.retain(|row| row.id == only);
    }
    let (row, finding) = sessions::find_finding(&rows, id)?;
    let (call, paths) = stopped_call(&logs, row, &finding.id)?;
    ensure!(
        call.findings().all(Finding::can_be_allowed),
        "this call cannot be allowed: it would write a mask, or your organisation forbids it"
    );
    let entries =
        if args.always { exceptions(&row.id.to_string(), &call, &finding.id, &paths)? } else { Vec::new() };
    ensure!(
        args.always || call.recorded.answer() != Verdict::Pass,
        "pd did not stop this call. --always adds an exception for it, and `pd dismiss` marks it as seen"
    );
    record(DecisionKind::Allow, Decision { finding: Some(dismiss::subject((row, finding))), ..decision })?;

    let mut out = stdout();
    let call_text = format!("{}  {}", call.tool, style::target(call.kind, &call.text, &paths));
    let lines = if args.always {
        let file = global
            .rules
            .as_deref()
            .map_or(locations::user_rules(&disk::home()), |file| disk::absolute(file).into());
        let advice =
            || format!("add {} under `exceptions:` in {} yourself", entries.join(" and "), file.display());
        config::add_exceptions(&file, &entries).with_context(advice)?;
        writeln!(
            out,
            "{} Added under `exceptions:` in {}:",
            "✓".green(),
            safe::line(&paths.short(&file.to_string_lossy()))
        )?;
        entries.iter().map(|entry| safe::line(&format!("- {entry}"))).collect()
    } else {
        let objections = call.recorded.findings.iter().filter(|finding| finding.verdict != Verdict::Pass);
        let permit = CallPermit {
            rules: objections.map(|finding| finding.rule).collect(),
            place: if call.cwd.is_empty() {
                Place::Session(row.id.to_string())
            } else {
                Place::Folder(call.cwd.clone())
            },
            until: until.unwrap_or(Utc::now() + ONCE),
            is_once: until.is_none(),
        };
        permits::grant(&logs.folder, &call.digest, &permit).context("cannot store the permit")?;
        let when = until.map_or("once".into(), |until| format!("until {}", style::minute(Some(until))));
        writeln!(out, "{} pd will let exactly this call through {when}:", "✓".green())?;
        safe::wrap(&call_text, style::width() - 2)
    };
    lines.iter().try_for_each(|line| writeln!(out, "  {}", line.blue()))?;
    writeln!(out, "Tell the agent to try it again.")?;
    Ok(Status::Success)
}

fn pause(logs: &Logs<'_>, until: DateTime<Utc>) -> anyhow::Result<Status> {
    permits::pause(&logs.folder, until).context("cannot store the pause")?;
    let locked = if logs.rules.locked.is_empty() {
        ""
    } else {
        "\nIt still asks about what your organisation has locked."
    };
    match permits::paused_until(&logs.folder) {
        Some(until) => writeln!(
            stdout(),
            "{} pd asks no questions until {}.\nIt still records every call, and still stops what it denies.{locked}\nTo end the pause: pd allow --all --for 0s",
            "✓".green(),
            style::minute(Some(until))
        )?,
        None => writeln!(stdout(), "{} pd asks its questions again.", "✓".green())?,
    }
    Ok(Status::Success)
}

/// Of a finding's calls, the latest that pd stopped in its name. The rules of the session's own project judge it.
fn stopped_call(logs: &Logs<'_>, row: &SessionRow, id: &FindingId) -> anyhow::Result<(Call, SessionPaths)> {
    let load = |search: Search| {
        config::load(Search { project: row.project.as_deref().unwrap_or(search.project), ..search }).rules
    };
    let is_it =
        |call: &Call, finding: &Finding| FindingId::new(row.id.as_str(), &call.agent_id, finding) == *id;
    let rank = |call: &Call| {
        let was_stopped = call.recorded.answer() != Verdict::Pass && call.outcome != Outcome::Ran;
        (
            was_stopped,
            call.recorded.shown().next().is_some_and(|named| named.id.as_ref() == Some(id)),
            call.seq,
        )
    };
    for rules in [&logs.global.search_rules(load), &logs.rules] {
        let mut best: Option<Call> = None;
        let overview = Replay::session(
            Sources { rules, ..logs.sources() },
            &row.id,
            |_| {},
            |call| {
                let has_it =
                    call.findings().chain(&call.recorded.findings).any(|finding| is_it(&call, finding));
                if has_it && best.as_ref().is_none_or(|best| rank(best) < rank(&call)) {
                    best = Some(call);
                }
            },
        )?;
        if let Some(call) = best {
            return Ok((call, overview.session_paths));
        }
    }
    bail!("the log no longer holds the call of {id}")
}

/// An entry for the finding, and for each other that would still stop the call.
fn exceptions(
    session: &str,
    call: &Call,
    id: &FindingId,
    paths: &SessionPaths,
) -> anyhow::Result<Vec<String>> {
    let is_due = |finding: &&Finding| {
        finding.verdict != Verdict::Pass
            || (FindingId::new(session, &call.agent_id, finding) == *id
                && finding.severity > crate::model::Severity::Info)
    };
    let due: Vec<_> = call.current.findings.iter().filter(is_due).collect();
    ensure!(!due.is_empty(), "your rules let this call through already");
    ensure!(
        due.iter().all(|finding| !finding.locked),
        "your organisation has locked this rule, so no exception applies"
    );
    if let Some(finding) = due.iter().find(|finding| finding.subject.is_empty() || !finding.can_be_excepted())
    {
        bail!(
            "no exception can name this call's {}, since the log lacks or masks its subject; try --for",
            finding.rule
        );
    }
    let mut entries: Vec<_> = due.iter().map(|finding| exception_for(finding, paths)).collect();
    entries.dedup();
    Ok(entries)
}
