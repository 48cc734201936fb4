//! The report as one page that needs no server and no network.

mod trend;
mod waterfall;

use std::io::{self, Write};

use base64::Engine;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

use super::{safe, style};
use crate::model::{Severity, Verdict};
use crate::replay::{Call, Group, Report};

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");
/// Past this many calls in all, further sessions show only their calls with findings.
const MAX_CALLS: usize = 20_000;
const MAX_TEXT: usize = 600;

pub fn page(out: &mut impl Write, reports: &[Report], with_trend: bool) -> io::Result<()> {
    let script = base64::engine::general_purpose::STANDARD.encode(Sha256::digest(SCRIPT));
    let policy =
        format!("default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'sha256-{script}'");
    let mut room = MAX_CALLS;
    let sections = reports.iter().enumerate().map(|(index, report)| {
        let whole = index == 0 || report.calls() as usize <= room;
        room = room.saturating_sub(report.calls() as usize);
        session(index, report, whole)
    });
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(policy);
                meta name="viewport" content="width=device-width, initial-scale=1";
                link rel="icon" href="data:,";
                title { "pd report" }
                style { (PreEscaped(STYLE)) }
            }
            body {
                nav {
                    b { "pd" }
                    input #search type="search" placeholder="Search commands, paths, rules, agents" aria-label="Search";
                    select #show aria-label="Calls to show" {
                        option value="" { "All calls" }
                        option value="[data-severity]" { "With a finding" }
                        option value="[data-severity=critical],[data-severity=high]" { "High or critical" }
                        option value="[data-verdict=asked],[data-verdict=denied]" { "Asked or denied" }
                        option value="[data-verdict^=would]" { "Would ask or deny" }
                        option value="[data-outcome]" { "Failed or refused" }
                    }
                    button #theme type="button" { "Light / dark" }
                }
                main {
                    @if with_trend { (trend::chart(reports)) }
                    @for section in sections { (section) }
                    @if reports.is_empty() { p { "No sessions are recorded yet." } }
                }
                script { (PreEscaped(SCRIPT)) }
            }
        }
    };
    writeln!(out, "{}", page.into_string())
}

/// The id of a call's row. It holds only numbers, so it needs no escaping.
fn anchor(session: usize, seq: u64) -> String {
    format!("c{session}-{seq}")
}

fn worst(call: &Call) -> Option<Severity> {
    style::worst(call.findings())
}

/// A call's verdict and risk, such as "would deny 90".
fn verdict(call: &Call) -> String {
    format!("{} {}", style::objection(call).unwrap_or(Verdict::Pass.name()), call.verdict().1)
}

fn session(index: usize, report: &Report, whole: bool) -> Markup {
    let overview = &report.overview;
    let session_paths = &overview.session_paths;
    let mut calls: Vec<&Call> = report.agents.iter().flat_map(|agent| &agent.actions).collect();
    calls.sort_by_key(|call| call.seq);
    let mut findings: Vec<_> = report.findings().collect();
    findings.sort_by_key(|(_, group)| (std::cmp::Reverse(group.finding.severity), group.seq));
    let is_listed = |call: &&Call| whole || worst(call).is_some();
    html! {
        details.session open[index == 0] {
            summary {
                h1 { (safe::fit(&session_paths.known_project().map_or(String::new(), |project| session_paths.short(project)), 60)) " " small { (safe::line(style::short_id(report.id.as_str()))) } }
                span.dim { (style::span(overview.started, overview.ended)) " · " (style::count(report.calls(), "call"))
                    " · " (style::count(report.agents.len(), "agent")) }
                @for (severity, count) in style::severities(|severity| report.count(severity)) {
                    span.badge.(severity.name()) { (count) " " (severity.name()) }
                }
            }
            @if let Some(warning) = overview.damage_warning() { p role="alert" { strong { (safe::line(&warning)) } } }
            @if let Some(prompt) = &overview.first_prompt { blockquote { (safe::fit(prompt, 240)) } }
            @for caveat in overview.caveats() { p.dim { "Note: " (safe::line(&caveat)) "." } }
            @if whole { (waterfall::chart(index, report, &calls)) }
            h2 { "Findings" }
            @if findings.is_empty() { p.dim { (style::no_findings(overview)) "." } }
            div.findings {
                @for (agent, group) in findings {
                    @let finding = &group.finding;
                    @let row = anchor(index, group.seq);
                    a.finding href={ "#" (row) } data-call=(row) {
                        span.badge.(finding.severity.name()) { (finding.severity.name()) }
                        span.what {
                            (safe::fit(&style::sentence(&finding.summary), MAX_TEXT))
                            @if let Some(opinion) = &group.opinion { small { (safe::line(&style::opinion(opinion))) } }
                            small { (finding.rule.name()) " · " (safe::line(&style::agent(agent)))
                                @if group.count > 1 { " · " (style::count(group.count, "call")) }
                                @if let Some(gate) = style::gate(group) { " · " (gate) } }
                        }
                        span.outcome.(group.outcome.name()) { (group.outcome.name()) }
                    }
                }
            }
            h2 { "Calls" @if !whole { " with findings" } }
            div.calls { @for call in calls.iter().copied().filter(is_listed) { (row(index, call, report)) } }
        }
    }
}

fn row(session: usize, call: &Call, report: &Report) -> Markup {
    let went_wrong = (call.outcome.is_failure() || call.outcome.is_denied()).then(|| call.outcome.name());
    html! {
        div.call id=(anchor(session, call.seq)) data-severity=[worst(call).map(Severity::name)] data-verdict=[style::objection(call)] data-outcome=[went_wrong] {
            span.dim { (style::clock(call.time)) }
            span { (safe::fit(&call.agent, 24)) }
            b { (safe::fit(&call.tool, 40)) }
            code { (safe::fit(&style::target(call.kind, &call.text, &report.overview.session_paths), MAX_TEXT)) }
            span.verdict { (verdict(call)) }
            span.outcome.(call.outcome.name()) { (call.outcome.name()) }
            @for finding in call.findings().map(|finding| Group::new(&report.id, finding, call).finding) {
                p { span.badge.(finding.severity.name()) { (finding.rule.name()) } " " (safe::fit(&finding.summary, MAX_TEXT)) }
            }
        }
    }
}
