//! `pd status`: one screen, one line, or JSON.

use std::io::{self, Write};

use chrono::{DateTime, Utc};
use owo_colors::OwoColorize;
use serde_json::{Value, json};

use super::{json, safe, secrets, style};
use crate::clients::setup::for_shell;
use crate::model::{ClientKind, SessionPaths, Severity, path};
use crate::replay::{Concern, FindingRow, Key, SessionRow, Standing};

const SCREEN_LINES: usize = 40;
/// How many of each the screen has room for. The projects get the lines that are left.
const FAULTS: usize = 2;
const CONCERNS: usize = 4;
const KEYS: usize = 3;
/// The width of the margin that holds a severity.
const MARGIN: usize = 12;

/// A client in which pd's hook is registered.
pub struct Watched {
    pub client: ClientKind,
    pub enforces: bool,
    pub saves_files: bool,
    pub redacts: bool,
    /// Why the hook does not work there.
    pub faults: Vec<String>,
}

pub struct Screen<'a> {
    pub watched: &'a [Watched],
    pub paused_until: Option<DateTime<Utc>>,
    pub standing: &'a Standing<'a>,
    /// The filters as they were typed, each after a space.
    pub flags: &'a str,
    /// "Last 7 days"
    pub period: &'a str,
    pub paths: &'a SessionPaths,
    pub verbose: bool,
    pub width: usize,
}

impl Screen<'_> {
    pub fn text(&self, out: &mut impl Write) -> io::Result<()> {
        let mut top = Vec::new();
        self.watching(&mut top)?;
        self.attention(&mut top)?;
        self.keys(&mut top)?;
        out.write_all(&top)?;
        // A blank line, the heading and the total come on top.
        let used = top.iter().filter(|byte| **byte == b'\n').count() + 3;
        self.projects(out, self.room(SCREEN_LINES.saturating_sub(used)))
    }

    fn room(&self, usual: usize) -> usize {
        if self.verbose { usize::MAX } else { usual }
    }

    fn command(&self, out: &mut impl Write, command: &str) -> io::Result<()> {
        writeln!(out, "{:MARGIN$}{}", "", safe::line(command).cyan())
    }

    pub fn watching(&self, out: &mut impl Write) -> io::Result<()> {
        let working: Vec<_> = self.watched.iter().filter(|watched| watched.faults.is_empty()).collect();
        for enforces in [true, false] {
            let group: Vec<_> = working.iter().filter(|watched| watched.enforces == enforces).collect();
            let names: Vec<_> = group.iter().map(|watched| watched.client.name()).collect();
            let modes = [
                (true, if enforces { "enforcing" } else { "recording, not enforcing" }),
                (group.iter().all(|watched| watched.saves_files), "undo"),
                (group.iter().all(|watched| watched.redacts), "redaction"),
            ];
            let modes: Vec<_> = modes.iter().filter(|(is_on, _)| *is_on).map(|(_, mode)| *mode).collect();
            if !names.is_empty() {
                let text = format!("pd is watching {}: {}", names.join(", "), modes.join(" · "));
                writeln!(out, "{} {}", "✓".green(), safe::fit(&text, self.width - 2))?;
            }
        }
        let sessions = self.standing.sessions;
        let damaged = sessions.iter().filter(|session| session.damage.is_some()).count();
        let of_hook = |watched: &Watched| {
            Some((
                format!("{}: {}", watched.client, watched.faults.first()?),
                format!("pd doctor --client {}", watched.client),
            ))
        };
        let mut faults: Vec<_> = self.watched.iter().filter_map(of_hook).take(self.room(FAULTS)).collect();
        faults.extend(
            self.watched
                .is_empty()
                .then(|| ("pd is not watching: no client runs its hook here".into(), "pd setup".into())),
        );
        faults.extend((damaged > 0).then(|| {
            (format!("{} damaged or changed", style::count(damaged, "log")), "pd verify --all".into())
        }));
        faults.extend(self.paused_until.map(|until| {
            (
                format!("questions are paused until {}", style::clock(Some(until))),
                "pd allow --all --for 0s".into(),
            )
        }));
        faults.iter().try_for_each(|(fault, command)| {
            writeln!(
                out,
                "{} {}  {}",
                "✗".red(),
                safe::fit(fault, self.width.saturating_sub(command.len() + 4)),
                command.cyan()
            )
        })
    }

    fn attention(&self, out: &mut impl Write) -> io::Result<()> {
        let Standing { happened, averted, keys, .. } = self.standing;
        match tally(happened) {
            Some(tally) => writeln!(out, "\n{}  {tally}", "Needs attention".bold())?,
            None if keys.is_empty() => writeln!(out, "\n{}", "Nothing needs attention.".green())?,
            None if averted.is_empty() => return Ok(()),
            None => writeln!(out)?,
        }
        let concerns = Standing::concerns(happened, self.room(CONCERNS));
        concerns.iter().take(self.room(CONCERNS)).try_for_each(|concern| self.concern(out, concern))?;
        if let Some(rest) = concerns.get(self.room(CONCERNS)..).filter(|rest| !rest.is_empty()) {
            let count: usize = rest.iter().map(|concern| concern.0.len()).sum();
            writeln!(out, "{:MARGIN$}{}", "", format!("and {count} more; -v shows them").dimmed())?;
        }
        let Some(tally) = tally(averted) else { return Ok(()) };
        writeln!(
            out,
            "{}  {tally}{}",
            "Stopped or failed".bold(),
            if self.verbose { "" } else { "; -v shows them" }.dimmed()
        )?;
        let shown = if self.verbose { Standing::concerns(averted, usize::MAX) } else { Vec::new() };
        shown.iter().try_for_each(|concern| self.concern(out, concern))
    }

    fn concern(&self, out: &mut impl Write, concern: &Concern<'_>) -> io::Result<()> {
        let (session, finding) = concern.0[0];
        let (room, severity) =
            (self.width - MARGIN, format!("  {:<10}", finding.severity.name().to_uppercase()));
        let summary = if finding.summary.is_empty() {
            finding.rule.name().into()
        } else {
            style::sentence(&finding.summary)
        };
        writeln!(out, "{}{}", severity.style(style::severity(finding.severity)), safe::fit(&summary, room))?;
        if !finding.call.is_empty() {
            writeln!(out, "{:MARGIN$}{}", "", safe::fit(&finding.call, room).blue())?;
        }
        let project = path::name(session.project.as_deref().unwrap_or("?"));
        let others = match (concern.0.len(), concern.calls()) {
            (1, 1) => finding.rule.name().into(),
            (1, calls) => style::count(calls, "call"),
            (findings, _) => {
                format!("{} more like it, in {}", findings - 1, style::count(concern.sessions(), "session"))
            }
        };
        let facts = format!(
            "{} · {} · {} · {others}",
            finding.id,
            safe::fit(project, 16),
            style::short_time(finding.time)
        );
        writeln!(out, "{:MARGIN$}{}", "", safe::fit(&facts, room).dimmed())?;
        let act = if finding.was_stopped_by_pd && !finding.has_happened { "allow" } else { "dismiss" };
        self.command(
            out,
            &match concern.0.len() {
                1 => format!(
                    "pd report {}    pd {act} {}",
                    for_shell(style::short_id(session.id.as_str())),
                    finding.id
                ),
                _ => format!("pd report --rule {}{}", finding.rule, self.flags),
            },
        )
    }

    fn keys(&self, out: &mut impl Write) -> io::Result<()> {
        let keys = &self.standing.keys;
        if keys.is_empty() {
            return Ok(());
        }
        writeln!(
            out,
            "\n{}  {}    {}",
            "Keys to rotate".bold(),
            keys.len(),
            safe::line(&format!("pd secrets{}", self.flags)).cyan()
        )?;
        for Key { secret, findings } in keys.iter().take(self.room(KEYS)) {
            let (state, severity, place) = match secret.sent_to.first() {
                Some(host) => ("SENT", Severity::Critical, format!("to {host}")),
                None => ("SEEN", Severity::High, format!("in {}", self.paths.short(&secret.source))),
            };
            let text = safe::pad(&format!("{} {place}", secrets::title(secret)), self.width - MARGIN - 9);
            let id = findings.first().map_or("", |finding| finding.id.as_str());
            writeln!(
                out,
                "{}{text} {}",
                format!("  {state:<10}").style(style::severity(severity)),
                id.dimmed()
            )?;
        }
        Ok(())
    }

    fn projects(&self, out: &mut impl Write, lines: usize) -> io::Result<()> {
        let Standing { projects, sessions, .. } = self.standing;
        let room = self.width.min(80) - 30;
        writeln!(
            out,
            "\n{}{}",
            safe::pad(self.period, room + 2).bold(),
            format!("{:>9}{:>8}{:>11}", "sessions", "calls", "cost").dimmed()
        )?;
        let mut row = |name: &str, sessions: u64, calls: u64, cost| {
            writeln!(out, "  {}{sessions:>9}{calls:>8}{:>11}", safe::pad(name, room), style::dollars(cost))
        };
        for totals in projects.iter().take(lines) {
            row(
                &totals.project.map_or("(no project)".into(), |project| self.paths.short(project)),
                totals.sessions,
                totals.calls,
                totals.cost_usd,
            )?;
        }
        if projects.len() == 1 {
            return Ok(());
        }
        let name =
            if projects.len() > lines { format!("all {} projects", projects.len()) } else { "in all".into() };
        row(
            &name,
            sessions.len() as u64,
            sessions.iter().map(|session| session.calls).sum(),
            self.standing.cost_usd(),
        )
    }

    /// "pd: enforcing · 2 critical · 1 key to rotate"
    pub fn line(&self) -> String {
        let Standing { happened, keys, sessions, .. } = self.standing;
        let mode = match self.watched {
            [] => "not watching",
            all if all.iter().any(|watched| !watched.faults.is_empty()) => "hook broken",
            all if !all.iter().all(|watched| watched.enforces) => "recording",
            _ if self.paused_until.is_some() => "paused",
            _ => "enforcing",
        };
        let mut parts = vec![format!("pd: {mode}")];
        parts.extend(
            style::severities(|severity| count_of(happened, severity))
                .map(|(severity, count)| format!("{count} {severity}")),
        );
        parts.extend((!keys.is_empty()).then(|| format!("{} to rotate", style::count(keys.len(), "key"))));
        parts.extend(sessions.iter().any(|session| session.damage.is_some()).then(|| "log damaged".into()));
        parts.join(" · ")
    }

    pub fn json(&self) -> Value {
        let standing = self.standing;
        let client = |watched: &Watched| json!({"client": watched.client, "enforce": watched.enforces, "undo": watched.saves_files, "redact": watched.redacts, "faults": watched.faults});
        let finding = |(session, finding): &(&SessionRow, &FindingRow)| {
            json!({"id": finding.id, "session_id": session.id, "project": session.project, "rule": finding.rule, "severity": finding.severity,
                "summary": finding.summary, "count": finding.count, "ts": finding.time.map(json::timestamp)})
        };
        let projects = standing.projects.iter().map(|totals| {
            json!({"project": totals.project, "sessions": totals.sessions, "calls": totals.calls, "cost_usd": totals.cost_usd})
        });
        let keys = standing.keys.iter().map(
            |key| json!({"fingerprint": key.secret.seen.fingerprint.digits(), "name": key.secret.seen.name}),
        );
        json!({
            "clients": Value::from_iter(self.watched.iter().map(client)),
            "paused_until": self.paused_until.map(json::timestamp),
            "attention": Value::from_iter(standing.happened.iter().map(finding)),
            "stopped_or_failed": Value::from_iter(standing.averted.iter().map(finding)),
            "keys_to_rotate": Value::from_iter(keys),
            "projects": Value::from_iter(projects),
            "damaged": Value::from_iter(standing.sessions.iter().filter(|session| session.damage.is_some()).map(|session| session.id.as_str())),
        })
    }
}

fn count_of(findings: &[(&SessionRow, &FindingRow)], severity: Severity) -> usize {
    findings.iter().filter(|(_, finding)| finding.severity == severity).count()
}

fn tally(findings: &[(&SessionRow, &FindingRow)]) -> Option<String> {
    style::tally(|severity| count_of(findings, severity))
}
