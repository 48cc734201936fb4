//! The words, colours and times that all views share.

use std::io::{self, Write};

use chrono::{DateTime, Local, Utc};
use owo_colors::{OwoColorize, Style};

use super::safe;
use crate::clients::setup::for_shell;
use crate::model::{AgentId, Finding, GitRef, Outcome, SessionId, SessionPaths, Severity, ToolKind, Verdict};
pub use crate::model::{count, short_id};
use crate::replay::{Agent, Call, DroppedCommit, Group, Opinion, Overview};

/// The columns to fill: the terminal's, within what is comfortable to read.
pub fn width() -> usize {
    let asked = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
    asked.or_else(|| Some(usize::from(terminal_size::terminal_size()?.0.0))).unwrap_or(80).clamp(40, 200)
}

/// A sentence that asks for the user's attention, wrapped to the terminal.
pub fn notice(text: &str) -> String {
    format!("{} {}", "!".yellow(), safe::wrap(text, width() - 2).join("\n  "))
}

pub fn severity(severity: Severity) -> Style {
    match severity {
        Severity::Critical => Style::new().red().bold(),
        Severity::High => Style::new().yellow().bold(),
        Severity::Low => Style::new().cyan(),
        Severity::Review => Style::new().magenta(),
        Severity::Info => Style::new().dimmed(),
    }
}

pub fn outcome(outcome: Outcome) -> Style {
    match outcome {
        Outcome::Ran => Style::new().bold(),
        Outcome::Denied(_) => Style::new().green(),
        _ => Style::new().dimmed(),
    }
}

pub fn local(time: Option<DateTime<Utc>>, format: &str) -> String {
    time.map_or_else(|| "?".into(), |time| time.with_timezone(&Local).format(format).to_string())
}

pub fn minute(time: Option<DateTime<Utc>>) -> String {
    local(time, "%Y-%m-%d %H:%M")
}

pub fn clock(time: Option<DateTime<Utc>>) -> String {
    local(time, "%H:%M:%S")
}

/// "06-01 10:02" for a time of this year, else the date.
pub fn short_time(time: Option<DateTime<Utc>>) -> String {
    let is_recent = local(time, "%Y") == local(Some(Utc::now()), "%Y");
    local(time, if is_recent { "%m-%d %H:%M" } else { "%Y-%m-%d" })
}

/// "$12.30", or "$0.0412" for a small sum.
pub fn dollars(cost: Option<f64>) -> String {
    cost.map_or("-".into(), |cost| format!("${cost:.precision$}", precision = if cost < 1.0 { 4 } else { 2 }))
}

/// "2026-06-01 10:02 to 10:14"
pub fn span(from: Option<DateTime<Utc>>, to: Option<DateTime<Utc>>) -> String {
    let [from, to] = [from, to].map(minute);
    match (from.split_once(' '), to.split_once(' ')) {
        _ if from == to => from,
        (Some((day, _)), Some((same, minute))) if day == same => format!("{from} to {minute}"),
        _ => format!("{from} to {to}"),
    }
}

pub fn agent(agent: &Agent) -> String {
    agent_label(&agent.id, &agent.name)
}

pub fn agent_label(id: &AgentId, name: &str) -> String {
    id.subagent().map_or(name.into(), |id| format!("{name} ({})", short_id(id)))
}

/// A call's text, with the path of a file tool shortened.
pub fn target(kind: ToolKind, text: &str, session_paths: &SessionPaths) -> String {
    if matches!(kind, ToolKind::Read | ToolKind::Write) { session_paths.short(text) } else { text.into() }
}

/// What the gate did about a finding at the time, or else what it would do today.
pub fn gate(group: &Group) -> Option<String> {
    let answers = group.answers;
    let would = if answers.was_enforcing { "today's rules would" } else { "--enforce would" };
    Some(match (answers.verdict(), group.finding.verdict) {
        (Verdict::Deny, _) if answers.denied == group.count => "pd denied it".into(),
        (Verdict::Deny, _) => format!("pd denied {} of them", answers.denied),
        (Verdict::Ask, _) => "pd asked".into(),
        (Verdict::Pass, Verdict::Pass) if answers.permitted > 0 => "let through by `pd allow`".into(),
        (Verdict::Pass, Verdict::Pass) => return None,
        (Verdict::Pass, verdict) => format!("{would} {verdict}"),
    })
}

/// The objection that pd sent for a call, or else the one that today's rules would make. `None` if the call passes.
pub fn objection(call: &Call) -> Option<&'static str> {
    objection_words(call.recorded.answer(), call.current.verdict)
}

pub fn objection_words(sent: Verdict, today: Verdict) -> Option<&'static str> {
    match (sent, today) {
        (Verdict::Deny, _) => Some("denied"),
        (Verdict::Ask, _) => Some("asked"),
        (Verdict::Pass, Verdict::Deny) => Some("would deny"),
        (Verdict::Pass, Verdict::Ask) => Some("would ask"),
        (Verdict::Pass, Verdict::Pass) => None,
    }
}

/// The judge model's opinion of a finding. The caller must escape it, like recorded text.
pub fn opinion(opinion: &Opinion) -> String {
    let verb = if opinion.off_task { "Confirmed" } else { "Dropped" };
    format!("{verb} by {}: {}", opinion.model, opinion.reason)
}

/// A finding's summary as the start of a sentence.
pub fn sentence(summary: &str) -> String {
    let mut chars = summary.chars();
    chars.next().into_iter().flat_map(char::to_uppercase).chain(chars).collect()
}

/// The severities that occur, the worst first, each with its count.
pub fn severities(count: impl Fn(Severity) -> usize) -> impl Iterator<Item = (Severity, usize)> {
    Severity::ALL.iter().rev().map(move |&level| (level, count(level))).filter(|(_, count)| *count > 0)
}

/// "2 critical · 1 high" in colour, or `None` if there are no findings.
pub fn tally(count: impl Fn(Severity) -> usize) -> Option<String> {
    let part = |(level, count)| format!("{count} {level}").style(severity(level)).to_string();
    let parts: Vec<_> = severities(count).map(part).collect();
    (!parts.is_empty()).then(|| parts.join(" · "))
}

pub fn worst<'a>(findings: impl Iterator<Item = &'a Finding>) -> Option<Severity> {
    findings.map(|finding| finding.severity).max()
}

/// "Session 3f2a91c4  ~/shop"
pub fn title(id: &SessionId, session_paths: &SessionPaths) -> String {
    format!(
        "Session {}  {}",
        short_id(id.as_str()),
        session_paths.known_project().map_or(String::new(), |project| session_paths.short(project))
    )
    .trim_end()
    .into()
}

/// What a call dropped, and the git command that restores it.
pub fn way_back(DroppedCommit { repo, name, commit }: &DroppedCommit) -> (String, String) {
    let (what, words) = match name {
        GitRef::Branch(name) => (format!("the deleted branch {name}"), format!("branch {}", for_shell(name))),
        GitRef::UnknownBranches => {
            ("a deleted branch".into(), format!("branch restored-{}", for_shell(short_id(commit))))
        }
        GitRef::Head => ("the branch as it was before a reset".into(), "reset --keep".into()),
        GitRef::Stash(_) | GitRef::AllStashes => ("a dropped stash".into(), "stash apply".into()),
    };
    (format!("To restore {what}:"), format!("git -C {} {words} {}", for_shell(repo), for_shell(commit)))
}

/// What a report says in place of findings.
pub fn no_findings(overview: &Overview) -> &'static str {
    if overview.damage.is_empty() { "No findings" } else { "No findings in the records that are there" }
}

/// The warning of a broken or incomplete log, after a blank line, if there is one.
pub fn write_damage(out: &mut impl Write, overview: &Overview, width: usize) -> io::Result<()> {
    let Some(warning) = overview.damage_warning() else { return Ok(()) };
    writeln!(out)?;
    safe::wrap(&warning, width).iter().try_for_each(|line| writeln!(out, "{}", line.yellow().bold()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_reply_that_was_sent_is_worded_as_a_fact() {
        assert_eq!(objection_words(Verdict::Pass, Verdict::Deny), Some("would deny"));
        assert_eq!(objection_words(Verdict::Ask, Verdict::Deny), Some("asked"));
        assert_eq!(objection_words(Verdict::Deny, Verdict::Pass), Some("denied"));
    }
}
