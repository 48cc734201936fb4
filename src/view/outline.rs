//! What a report shows and what it folds into a line. The text and the Markdown both follow it.

use std::io::{self, Write};

use indexmap::IndexMap;
use owo_colors::OwoColorize;

use super::{safe, style};
use crate::replay::{Agent, Group, Overview, Report};

/// An agent's findings that are not dismissed: those whose calls ran, and with `verbose` the others after them.
pub fn shown(agent: &Agent, verbose: bool) -> Vec<&Group> {
    let mut shown: Vec<_> = agent
        .findings
        .iter()
        .filter(|group| group.dismissal.is_none() && (verbose || group.has_happened()))
        .collect();
    shown.sort_by_key(|group| !group.has_happened());
    shown
}

/// Whether a report among many deserves a section.
pub fn has_something_to_show(report: &Report, verbose: bool) -> bool {
    report.agents.iter().any(|agent| !shown(agent, verbose).is_empty() || !agent.actions.is_empty())
        || !report.overview.damage.is_empty()
        || !report.dropped_commits.is_empty()
}

/// The sentences that stand for the findings that are not shown.
pub fn folded<'a>(reports: impl Iterator<Item = &'a Report>, verbose: bool) -> Vec<String> {
    let all: Vec<_> = reports.flat_map(Report::findings).map(|(_, group)| group).collect();
    let (dismissed, open): (Vec<&Group>, Vec<_>) =
        all.into_iter().partition(|group| group.dismissal.is_some());
    let averted: Vec<_> = open.into_iter().filter(|group| !verbose && !group.has_happened()).collect();
    let counts = style::severities(|severity| {
        averted.iter().filter(|group| group.finding.severity == severity).count()
    });
    let counts: Vec<_> = counts.map(|(severity, count)| format!("{count} {severity}")).collect();
    let by_pd = match averted.iter().filter(|group| group.answers.denied > 0).count() {
        0 => String::new(),
        count => format!(" (pd denied {count})"),
    };
    let averted = (!counts.is_empty())
        .then(|| format!("Stopped or failed: {}{by_pd}; -v shows them.", counts.join(", ")));
    let dismissed =
        (!dismissed.is_empty()).then(|| format!("{} dismissed.", style::count(dismissed.len(), "finding")));
    averted.into_iter().chain(dismissed).collect()
}

/// The remarks about some sessions' logs, each once.
pub fn notes(overviews: &[&Overview]) -> Vec<String> {
    if let [only] = overviews {
        return only.caveats();
    }
    let mut sessions: IndexMap<_, usize> = IndexMap::new();
    overviews
        .iter()
        .flat_map(|overview| overview.kinds_of_caveats())
        .for_each(|(what, _)| *sessions.entry(what).or_default() += 1);
    sessions.into_iter().map(|(what, count)| format!("{what} ({})", style::count(count, "session"))).collect()
}

/// Writes `sentences` and the notes, dimmed and after a blank line, if there are any.
pub fn write_ending(
    out: &mut impl Write,
    sentences: Vec<String>,
    overviews: &[&Overview],
    width: usize,
) -> io::Result<()> {
    let notes = notes(overviews).into_iter().map(|note| format!("Note: {note}."));
    let lines = sentences.into_iter().chain(notes).flat_map(|sentence| safe::wrap(&sentence, width));
    lines.enumerate().try_for_each(|(index, line)| {
        writeln!(out, "{}{}", if index == 0 { "\n" } else { "" }, line.dimmed())
    })
}

/// "58 sessions · 3412 calls · 9 with something to show"
pub fn headline(reports: &[Report], verbose: bool) -> String {
    let calls = style::count(reports.iter().map(Report::calls).sum::<u64>(), "call");
    let shown = reports.iter().filter(|report| has_something_to_show(report, verbose)).count();
    format!("{} · {calls} · {shown} with something to show", style::count(reports.len(), "session"))
}
