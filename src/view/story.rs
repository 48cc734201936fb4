//! A session turn by turn, for a terminal.

use std::collections::HashSet;
use std::io::{self, Write};

use owo_colors::{OwoColorize, Style};

use super::{safe, style};
use crate::model::{Effect, Outcome, SessionPaths, Severity};
use crate::replay::{Call, Filter, Group, Report, Turn};

/// The width of the time column, with its spaces.
const MARGIN: usize = 11;

pub struct Story<'a> {
    pub filter: &'a Filter,
    /// In lower case.
    pub grep: Option<String>,
    pub is_brief: bool,
    pub verbose: bool,
    pub width: usize,
}

impl Story<'_> {
    /// Writes the turns that have something to show, and returns whether any has.
    pub fn write(&self, out: &mut impl Write, report: &Report) -> io::Result<bool> {
        let mut turns = report.turns();
        turns.iter_mut().for_each(|turn| turn.calls.retain(|call| self.matches_call(call)));
        turns.retain(|turn| {
            let is_wanted = turn
                .prompt
                .is_some_and(|prompt| self.filter.window.contains(prompt.time) && self.matches(&prompt.text));
            !turn.calls.is_empty() || (is_wanted && !self.filter.is_about_findings())
        });
        if turns.is_empty() {
            return Ok(false);
        }
        let overview = &report.overview;
        let title = safe::fit(&style::title(&report.id, &overview.session_paths), self.width / 2);
        let facts = format!("{} · {}", style::minute(overview.started), overview.client);
        writeln!(out, "{}  {}", title.bold(), safe::fit(&facts, self.width / 2 - 2).dimmed())?;
        style::write_damage(out, overview, self.width)?;
        let dismissed: HashSet<_> = report
            .findings()
            .filter(|(_, group)| group.dismissal.is_some())
            .map(|(_, group)| &group.id)
            .collect();
        for turn in &turns {
            self.heading(out, turn)?;
            for call in turn.calls.iter().filter(|_| !self.is_brief) {
                self.call(out, call, &overview.session_paths)?;
                let findings = call.findings().filter(|finding| self.filter.takes_finding(finding));
                for group in findings.map(|finding| Group::new(&report.id, finding, call)) {
                    self.finding(out, &group, dismissed.contains(&group.id))?;
                }
            }
        }
        Ok(true)
    }

    fn matches(&self, text: &str) -> bool {
        self.grep.as_ref().is_none_or(|wanted| text.to_lowercase().contains(wanted))
    }

    fn matches_call(&self, call: &Call) -> bool {
        let files = call.effects.iter().flat_map(Effect::targets).map(|file| file.path.as_str());
        let findings = call.findings().map(|finding| finding.summary.as_str());
        [call.text.as_str(), &call.tool]
            .into_iter()
            .chain(files)
            .chain(findings)
            .any(|text| self.matches(text))
    }

    /// A text in full with `-v`. Else one line of it, which holds what was searched for.
    fn lines(&self, text: &str, room: usize) -> Vec<String> {
        if self.verbose && !text.is_empty() {
            return safe::wrap(text, room);
        }
        let lower = text.to_lowercase();
        let found = self
            .grep
            .as_ref()
            .and_then(|wanted| Some((lower[..lower.find(wanted)?].chars().count(), wanted.chars().count())));
        let skipped = found
            .filter(|(at, length)| at + length >= room)
            .map(|(at, _)| at.saturating_sub(room / 4))
            .filter(|at| *at > 0);
        vec![safe::fit(
            &skipped.map_or(text.into(), |at| format!("…{}", String::from_iter(text.chars().skip(at)))),
            room,
        )]
    }

    fn heading(&self, out: &mut impl Write, turn: &Turn<'_>) -> io::Result<()> {
        let worst = style::worst(turn.calls.iter().flat_map(|call| call.findings()))
            .filter(|worst| *worst >= Severity::High);
        let calls = style::count(turn.calls.len(), "call");
        let mut counts =
            self.is_brief.then(|| worst.map_or(calls.clone(), |worst| format!("{calls}, {worst}")));
        let time = style::local(
            turn.prompt.map_or(turn.calls.first().and_then(|call| call.time), |prompt| prompt.time),
            "%H:%M",
        );
        let mut lead = format!("{time} {:>3} > ", format!("#{}", turn.number));
        let text = turn.prompt.map_or("(before the first prompt)", |prompt| prompt.text.trim());
        let room =
            self.width.saturating_sub(lead.len() + counts.as_ref().map_or(0, |counts| counts.len() + 1));
        for line in self.lines(text, room) {
            match counts.take() {
                Some(counts) => {
                    let colour = worst.map_or(Style::new().dimmed(), style::severity);
                    writeln!(out, "{}{} {}", lead.dimmed(), safe::pad(&line, room), counts.style(colour))?
                }
                None => writeln!(out, "{}{}", lead.dimmed(), line.bold())?,
            }
            lead = " ".repeat(lead.len());
        }
        Ok(())
    }

    fn call(&self, out: &mut impl Write, call: &Call, paths: &SessionPaths) -> io::Result<()> {
        let agent =
            if call.agent_id.is_main() { String::new() } else { format!("{}: ", safe::fit(&call.agent, 16)) };
        let tool = format!("{agent}{:<6} ", safe::fit(&call.tool, self.width / 4));
        let room = self.width.saturating_sub(MARGIN + 8 + safe::width(&tool)).max(8);
        let mut lines = self.lines(&style::target(call.kind, &call.text, paths), room).into_iter();
        let colour = if call.outcome == Outcome::Ran { Style::new().dimmed() } else { Style::new().yellow() };
        let (time, first) =
            (format!("  {:<9}", style::clock(call.time)), safe::pad(&lines.next().unwrap_or_default(), room));
        writeln!(
            out,
            "{}{tool}{}{}",
            time.dimmed(),
            first.blue(),
            format!("{:>8}", call.outcome).style(colour)
        )?;
        lines.try_for_each(|line| writeln!(out, "{:1$}{2}", "", MARGIN + safe::width(&tool), line.blue()))
    }

    fn finding(&self, out: &mut impl Write, group: &Group, is_dismissed: bool) -> io::Result<()> {
        let severity = group.finding.severity;
        let (label, colour) = match is_dismissed {
            true => ("dismissed".into(), Style::new().dimmed()),
            false => (severity.name().to_uppercase(), style::severity(severity)),
        };
        let gate = style::gate(group).map(|gate| format!(" ({gate})")).unwrap_or_default();
        let room = self.width - MARGIN - 9;
        let text =
            safe::fit(&style::sentence(&group.finding.summary), if self.verbose { usize::MAX } else { room })
                + &gate;
        let mut lines = safe::wrap(&text, room).into_iter();
        let first = safe::pad(&lines.next().unwrap_or_default(), room);
        writeln!(out, "{} {first} {}", format!("{label:>10}").style(colour), group.id.dimmed())?;
        lines.try_for_each(|line| writeln!(out, "{:MARGIN$}{line}", ""))
    }
}
