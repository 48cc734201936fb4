//! The report as Markdown, for a pull request or a CI summary.

use std::io::{self, Write};

use super::{outline, safe, style};
use crate::replay::Report;

const MAX_EVIDENCE: usize = 160;

/// Of many sessions, only those with something to show get a section, unless `verbose` is set.
pub fn reports(out: &mut impl Write, reports: &[Report], verbose: bool) -> io::Result<()> {
    let is_many = reports.len() > 1;
    if is_many {
        writeln!(out, "{}", outline::headline(reports, verbose))?;
    }
    for each in
        reports.iter().filter(|report| !is_many || verbose || outline::has_something_to_show(report, verbose))
    {
        write!(out, "{}", if is_many { "\n" } else { "" })?;
        report(out, each, verbose)?;
    }
    outline::folded(reports.iter(), verbose).iter().try_for_each(|sentence| writeln!(out, "\n{sentence}"))?;
    let notes = outline::notes(&Vec::from_iter(reports.iter().map(|report| &report.overview)));
    notes.iter().try_for_each(|note| writeln!(out, "\n> Note: {}.", prose(note)))
}

fn report(out: &mut impl Write, report: &Report, verbose: bool) -> io::Result<()> {
    let overview = &report.overview;
    let session_paths = &overview.session_paths;
    let evidence = |tool: &str, kind, text: &str| {
        let call = format!("{tool} {}", style::target(kind, text, session_paths));
        code(&if verbose { safe::line(&call) } else { safe::fit(&call, MAX_EVIDENCE) })
    };
    writeln!(out, "# Session {}\n", prose(report.id.as_str()))?;
    if let Some(project) = session_paths.known_project() {
        write!(out, "{} · ", code(&safe::line(&session_paths.short(project))))?;
    }
    writeln!(
        out,
        "{} · {} · {}\n",
        style::span(overview.started, overview.ended),
        style::count(report.calls(), "call"),
        overview.client
    )?;
    if let Some(warning) = overview.damage_warning() {
        writeln!(out, "> **Warning:** {}\n", prose(&warning))?;
    }
    let counts = style::severities(|severity| report.count(severity));
    let counts: Vec<_> = counts.map(|(severity, count)| format!("{count} {severity}")).collect();
    writeln!(
        out,
        "**{}**",
        if counts.is_empty() { style::no_findings(overview).into() } else { counts.join(", ") }
    )?;
    for agent in &report.agents {
        let findings = outline::shown(agent, verbose);
        if findings.is_empty() && agent.actions.is_empty() && !agent.findings.is_empty() {
            continue;
        }
        writeln!(out, "\n## {}: {}\n", prose(&style::agent(agent)), style::count(agent.calls, "call"))?;
        if agent.findings.is_empty() {
            writeln!(out, "{}.", style::no_findings(overview))?;
        } else if !findings.is_empty() {
            writeln!(
                out,
                "| Severity | Time | Finding | Evidence | Calls | Outcome | Rule | Id |\n|---|---|---|---|---|---|---|---|"
            )?;
        }
        for group in findings {
            let finding = &group.finding;
            let gate = style::gate(group).map(|gate| format!(" ({gate})")).unwrap_or_default();
            let opinion = group.opinion.as_ref().map(|opinion| format!(". {}", style::opinion(opinion)));
            let summary = prose(&(style::sentence(&finding.summary) + &opinion.unwrap_or_default()));
            let time = style::clock(group.time);
            write!(
                out,
                "| {} | {time} | {summary} | {} ",
                finding.severity,
                evidence(&group.tool, group.kind, &group.text)
            )?;
            writeln!(
                out,
                "| {} | {}{gate} | `{}` | `{}` |",
                group.count, group.outcome, finding.rule, group.id
            )?;
        }
        if !agent.actions.is_empty() {
            writeln!(out, "\n| Time | Action | Outcome |\n|---|---|---|")?;
        }
        for call in &agent.actions {
            writeln!(
                out,
                "| {} | {} | {} |",
                style::clock(call.time),
                evidence(&call.tool, call.kind, &call.text),
                call.outcome
            )?;
        }
    }
    for (what, command) in report.dropped_commits.iter().map(style::way_back) {
        writeln!(out, "\n{} {}", prose(&what), code(&safe::line(&command)))?;
    }
    Ok(())
}

/// Text in which no character is markup, a link or a mention.
fn prose(text: &str) -> String {
    let mut out = String::new();
    for c in safe::line(text).chars() {
        if "\\`*_[]<>|&~#!$@:".contains(c) {
            out.push('\\');
        }
        out.push(c);
    }
    out
}

/// A code span that one line of text cannot break out of, in a table's cell either.
fn code(line: &str) -> String {
    let line = line.trim();
    let fence = "`".repeat(line.split(|c| c != '`').map(str::len).max().unwrap_or(0) + 1);
    let space = if line.contains('`') { " " } else { "" };
    // Renderers disagree on a pipe after a backslash, so there it is replaced by its look-alike.
    format!("{fence}{space}{}{space}{fence}", line.replace("\\|", "\\∣").replace('|', "\\|"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recorded_text_stays_in_its_cell() {
        assert_eq!(code("a | ``b`` \\|"), "``` a \\| ``b`` \\∣ ```");
        assert_eq!(prose("<b>|[x](y)\n"), "\\<b\\>\\|\\[x\\](y)↵");
    }
}
