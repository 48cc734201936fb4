//! The live feed: a line per call as it begins, with its findings under it.

use std::io::{self, Write};

use indexmap::IndexMap;
use owo_colors::{OwoColorize, Style, XtermColors};

use super::{safe, style};
use crate::model::{AgentId, SessionId, Severity, path};
use crate::replay::{CallUpdate, Group};

/// Readable on dark and light, and none of them red or yellow, which mean findings.
const COLOURS: [u8; 8] = [33, 35, 135, 37, 169, 106, 68, 137];
/// Beyond this many agents, the least recently active is forgotten. It gets a new heading if it acts again.
const MAX_INTRODUCED: usize = 128;
/// The width of the time column, with its trailing space.
const MARGIN: usize = 9;

/// Whether to print this update. The successful end of a call that was already shown is not printed.
pub fn is_worth_showing(update: &CallUpdate, findings_only: bool) -> bool {
    let is_new = update.began || !update.findings.is_empty() || bad_outcome(update).is_some();
    is_new && (!findings_only || update.call.findings().any(|it| it.severity > Severity::Info))
}

fn bad_outcome(update: &CallUpdate) -> Option<&'static str> {
    (update.ended && (update.call.outcome.is_failure() || update.call.outcome.is_denied()))
        .then(|| update.call.outcome.name())
}

pub struct Feed {
    verbose: bool,
    emoji: bool,
    shows_session_ids: bool,
    introduced: IndexMap<(SessionId, AgentId), Style>,
    introductions: usize,
}

impl Feed {
    pub fn new(verbose: bool, emoji: bool, shows_session_ids: bool) -> Self {
        Self { verbose, emoji, shows_session_ids, introduced: IndexMap::new(), introductions: 0 }
    }

    pub fn show(&mut self, out: &mut impl Write, update: &CallUpdate, width: usize) -> io::Result<()> {
        let colour = self.introduce(out, update, width)?;
        let call = update.call;
        let column = if width < 120 { 10 } else { 18 };
        let mut who = safe::pad(&agent_label(update, column), column);
        if self.shows_session_ids {
            who = format!("{} {who}", session_label(update));
        }
        let indent = MARGIN + safe::width(&who) + 1;
        let room = width.saturating_sub(indent).max(10);
        let status = match (update.began, bad_outcome(update)) {
            (true, None) => String::new(),
            (true, Some(bad_outcome)) => format!("{bad_outcome}: "),
            (false, bad_outcome) => {
                format!("↳ {}", bad_outcome.map(|it| format!("{it}: ")).unwrap_or_default())
            }
        };
        let target = style::target(call.kind, &call.text, &update.overview.session_paths);
        let gap = if status.is_empty() { 5 } else { 0 };
        let what = format!("{status}{:<gap$} {target}", call.tool);
        let worst = style::worst(update.findings.iter());
        let emphasis = match worst {
            Some(Severity::High | Severity::Critical) => Style::new().bold(),
            _ if !update.began => Style::new().dimmed(),
            _ => Style::new(),
        };
        let time = if update.began { call.time } else { update.overview.ended };
        let mut lead = format!("{} {} ", format!("{:<8}", style::clock(time)).dimmed(), who.style(colour));
        for line in self.lines(what.trim_end(), room) {
            writeln!(out, "{lead}{}", line.style(emphasis))?;
            lead = " ".repeat(indent);
        }
        update.findings.iter().try_for_each(|finding| {
            self.finding(out, &Group::new(update.session, finding, call), indent, width)
        })
    }

    /// Aligns the severity with the agent column and the summary with the call column.
    fn finding(&self, out: &mut impl Write, group: &Group, indent: usize, width: usize) -> io::Result<()> {
        let severity = group.finding.severity;
        let badge = match severity {
            Severity::Critical if self.emoji => "🚨",
            Severity::High if self.emoji => "🔶",
            Severity::Critical => "!!",
            Severity::High => " !",
            _ => "  ",
        };
        let room = width.saturating_sub(indent).max(10);
        let summary = style::sentence(&group.finding.summary);
        let gate = style::gate(group);
        let details = [Some(group.finding.rule.name()), gate.as_deref()];
        let details = details.into_iter().flatten().collect::<Vec<_>>().join(" · ");
        let label = format!("{badge} {}", severity.name().to_uppercase());
        let mut lead = format!("{}{label} ", " ".repeat(indent.saturating_sub(safe::width(&label) + 1)));
        let mut lines =
            safe::wrap(&if self.verbose { summary } else { safe::fit(&summary, room * 2 - 12) }, room);
        let last = lines.pop().unwrap_or_default();
        let colour = style::severity(severity);
        for line in lines {
            writeln!(out, "{}", format!("{lead}{line}").style(colour))?;
            lead = " ".repeat(indent);
        }
        write!(out, "{}", format!("{lead}{last}").style(colour))?;
        if safe::width(&last) + 2 + safe::width(&details) <= room {
            write!(out, "  {}", details.dimmed())?;
        } else if self.verbose {
            for line in safe::wrap(&details, room) {
                write!(out, "\n{:indent$}{}", "", line.dimmed())?;
            }
        }
        writeln!(out)
    }

    /// Prints a heading for a session or subagent that has not been shown yet. Returns the agent's colour.
    fn introduce(&mut self, out: &mut impl Write, update: &CallUpdate, width: usize) -> io::Result<Style> {
        let key = (update.session.clone(), update.call.agent_id.clone());
        if let Some(colour) = self.introduced.shift_remove(&key) {
            self.introduced.insert(key, colour);
            return Ok(colour);
        }
        let colour = Style::new().color(XtermColors::from(COLOURS[self.introductions % COLOURS.len()]));
        self.introductions += 1;
        let id = style::short_id(update.session.as_str());
        if !self.introduced.keys().any(|(session, _)| session == update.session) {
            self.shows_session_ids |= !self.introduced.is_empty();
            let title = format!(
                "── {}  {}",
                style::title(update.session, &update.overview.session_paths),
                update.call.client
            );
            self.heading(out, &title, update.overview.first_prompt.as_deref(), colour.bold(), width)?;
        }
        if !update.call.agent_id.is_main() {
            let (name, agent) = (agent_label(update, 40), style::short_id(update.call.agent_id.stored()));
            let of = if self.shows_session_ids { format!(" of {id}") } else { String::new() };
            self.heading(
                out,
                &format!("── {name} ({agent}){of}"),
                update.agent.brief.as_deref(),
                colour,
                width,
            )?;
        }
        if self.introduced.len() >= MAX_INTRODUCED {
            self.introduced.shift_remove_index(0);
        }
        self.introduced.insert(key, colour);
        Ok(colour)
    }

    fn heading(
        &self,
        out: &mut impl Write,
        title: &str,
        task: Option<&str>,
        colour: Style,
        width: usize,
    ) -> io::Result<()> {
        let task = task.map(|task| format!("  > {}", task.trim())).unwrap_or_default();
        let lines = self.lines(&format!("{}{task}", title.trim_end()), width);
        lines.iter().try_for_each(|line| writeln!(out, "{}", line.style(colour)))
    }

    fn lines(&self, text: &str, room: usize) -> Vec<String> {
        if self.verbose && !text.is_empty() { safe::wrap(text, room) } else { vec![safe::fit(text, room)] }
    }
}

/// "Explore", then "Explore#2": without colour, the number is all that tells them apart.
fn agent_label(update: &CallUpdate, room: usize) -> String {
    let number = if update.agent.number > 1 { format!("#{}", update.agent.number) } else { String::new() };
    safe::fit(&update.call.agent, room.saturating_sub(number.len())) + &number
}

/// The project's name, and the start of the session's id.
fn session_label(update: &CallUpdate) -> String {
    let project = safe::pad(
        update.overview.session_paths.known_project().map_or("", |project| path::name(project)),
        10,
    );
    match style::short_id(update.session.as_str()) {
        short if short != update.session.as_str() => format!("{project} {}", &short[..4]),
        name => format!("{project} {}", safe::pad(name, 8)),
    }
}
