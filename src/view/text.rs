//! The report for a terminal.

use std::cmp::Reverse;
use std::io::{self, Write};

use owo_colors::OwoColorize;

use super::{outline, safe, style};
use crate::model::{SessionPaths, Severity};
use crate::replay::{Agent, Call, Group, Report};

/// How many of an agent's findings below `high` are shown without `-v`.
const MAX_MINOR: usize = 5;
/// The width of the margin that holds a finding's severity.
const MARGIN: usize = 12;

pub struct Text {
    width: usize,
    verbose: bool,
}

impl Text {
    /// Lines longer than 120 columns are hard to follow, however wide the terminal.
    pub fn for_terminal(width: usize, verbose: bool) -> Self {
        Self { width: width.min(120), verbose }
    }

    /// Of many sessions, only those with something to show get a section.
    pub fn reports(&self, out: &mut impl Write, reports: &[Report]) -> io::Result<()> {
        let mut ending = outline::folded(reports.iter(), self.verbose);
        if let [report] = reports {
            self.report(out, report)?;
            let is_quiet = |agent: &&Agent| agent.findings.is_empty() && agent.actions.is_empty();
            let quiet: Vec<_> = report.agents.iter().filter(is_quiet).map(style::agent).collect();
            ending.extend(
                (1..report.agents.len())
                    .contains(&quiet.len())
                    .then(|| format!("No findings for {}.", quiet.join(", "))),
            );
        } else {
            writeln!(out, "{}", safe::fit(&outline::headline(reports, self.verbose), self.width).bold())?;
            let tally = style::tally(|severity| reports.iter().map(|report| report.count(severity)).sum());
            writeln!(out, "{}", tally.unwrap_or("No findings.".into()))?;
            for report in reports.iter().filter(|report| outline::has_something_to_show(report, self.verbose))
            {
                writeln!(out)?;
                self.report(out, report)?;
            }
        }
        outline::write_ending(
            out,
            ending,
            &Vec::from_iter(reports.iter().map(|report| &report.overview)),
            self.width,
        )
    }

    fn report(&self, out: &mut impl Write, report: &Report) -> io::Result<()> {
        let overview = &report.overview;
        let session_paths = &overview.session_paths;
        writeln!(out, "{}", safe::fit(&style::title(&report.id, session_paths), self.width).bold())?;
        let (calls, agents) =
            (style::count(report.calls(), "call"), style::count(report.agents.len(), "agent"));
        let facts = format!(
            "{} · {calls} · {agents} · {}",
            style::span(overview.started, overview.ended),
            overview.client
        );
        writeln!(out, "{}", safe::fit(&facts, self.width).dimmed())?;
        if let Some(prompt) = &overview.first_prompt {
            writeln!(out, "{}", safe::fit(&format!("> {}", prompt.trim()), self.width).dimmed())?;
        }
        style::write_damage(out, overview, self.width)?;
        let none = format!("{}.", style::no_findings(overview));
        let none = if overview.damage.is_empty() { none.green().to_string() } else { none };
        writeln!(out, "\n{}", style::tally(|severity| report.count(severity)).unwrap_or(none))?;
        let mut agents: Vec<_> =
            report.agents.iter().map(|agent| (agent, outline::shown(agent, self.verbose))).collect();
        agents.sort_by_key(|(_, findings)| {
            Reverse(findings.first().map(|group| (group.has_happened(), group.finding.severity)))
        });
        for (agent, findings) in
            agents.iter().filter(|(agent, findings)| !findings.is_empty() || !agent.actions.is_empty())
        {
            self.agent(out, agent, findings, session_paths)?;
        }
        for (what, command) in report.dropped_commits.iter().map(style::way_back) {
            writeln!(out, "\n{}\n  {}", safe::fit(&what, self.width), safe::line(&command).blue())?;
        }
        Ok(())
    }

    fn agent(
        &self,
        out: &mut impl Write,
        agent: &Agent,
        findings: &[&Group],
        session_paths: &SessionPaths,
    ) -> io::Result<()> {
        let name = safe::fit(&style::agent(agent), self.width - 20);
        let calls = style::count(agent.calls, "call");
        let rule = "─".repeat(self.width.saturating_sub(safe::width(&name) + calls.len() + 2));
        writeln!(out, "\n{} {} {}", name.bold(), rule.dimmed(), calls.dimmed())?;
        let major = findings.iter().filter(|group| group.finding.severity >= Severity::High).count();
        let shown = if self.verbose { findings.len() } else { findings.len().min(major + MAX_MINOR) };
        for group in &findings[..shown] {
            writeln!(out)?;
            self.finding(out, group, session_paths)?;
        }
        if shown < findings.len() {
            writeln!(
                out,
                "\n{:MARGIN$}{}",
                "",
                format!("and {} more; -v shows them", findings.len() - shown).dimmed()
            )?;
        }
        if !agent.actions.is_empty() {
            writeln!(out)?;
        }
        agent.actions.iter().try_for_each(|call| self.action(out, call, session_paths))
    }

    fn finding(&self, out: &mut impl Write, group: &Group, session_paths: &SessionPaths) -> io::Result<()> {
        let finding = &group.finding;
        let room = self.width - MARGIN;
        let summary = safe::wrap(&safe::fit(&style::sentence(&finding.summary), room * 4), room - 9);
        for (index, line) in summary.iter().enumerate() {
            if index == 0 {
                let severity = format!("{:<10}", finding.severity.name().to_uppercase());
                let outcome = format!("{:>9}", group.outcome);
                let severity = severity.style(style::severity(finding.severity));
                writeln!(
                    out,
                    "  {severity}{}{}",
                    safe::pad(line, room - 9),
                    outcome.style(style::outcome(group.outcome))
                )?;
            } else {
                writeln!(out, "{:MARGIN$}{line}", "")?;
            }
        }
        let call = format!("{}  {}", group.tool, style::target(group.kind, &group.text, session_paths));
        let lines =
            if self.verbose { safe::wrap(&call, room) } else { vec![safe::fit(call.trim_end(), room)] };
        for (index, line) in lines.iter().enumerate() {
            let time = if index == 0 { style::clock(group.time) } else { String::new() };
            writeln!(out, "  {}{}", format!("{time:<10}").dimmed(), line.blue())?;
        }
        for line in group.opinion.iter().flat_map(|opinion| safe::wrap(&style::opinion(opinion), room)) {
            writeln!(out, "{:MARGIN$}{line}", "")?;
        }
        let calls = (group.count > 1).then(|| style::count(group.count, "call"));
        let gate = style::gate(group);
        let details = [Some(group.id.as_str()), Some(finding.rule.name()), calls.as_deref(), gate.as_deref()];
        let details = details.into_iter().flatten().collect::<Vec<_>>().join(" · ");
        safe::wrap(&details, room)
            .iter()
            .try_for_each(|line| writeln!(out, "{:MARGIN$}{}", "", line.dimmed()))
    }

    fn action(&self, out: &mut impl Write, call: &Call, session_paths: &SessionPaths) -> io::Result<()> {
        let worst = style::worst(call.findings());
        let flag =
            worst.map_or_else(|| " ".into(), |severity| "!".style(style::severity(severity)).to_string());
        let text = format!("{:<6} {}", call.tool, style::target(call.kind, &call.text, session_paths));
        let room = self.width - MARGIN - 9;
        let mut lines = if self.verbose { safe::wrap(&text, room) } else { vec![text] }.into_iter();
        let first = safe::pad(&lines.next().unwrap_or_default(), room);
        let (time, outcome) = (format!("{:<10}", style::clock(call.time)), format!("{:>9}", call.outcome));
        writeln!(out, "{flag} {}{first}{}", time.dimmed(), outcome.dimmed())?;
        lines.try_for_each(|line| writeln!(out, "{:MARGIN$}{line}", ""))
    }
}
