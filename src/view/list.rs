//! The list of sessions.

use std::collections::BTreeMap;
use std::io::{self, Write};

use owo_colors::OwoColorize;
use serde::Serialize;

use super::{json, safe, style};
use crate::model::{Severity, path};
use crate::replay::Report;

#[derive(Serialize)]
struct Session<'a> {
    session_id: &'a str,
    project: Option<&'a str>,
    last_activity: Option<String>,
    first_prompt: Option<&'a str>,
    calls: u64,
    findings: BTreeMap<Severity, usize>,
}

pub fn json(out: &mut impl Write, reports: &[Report]) -> io::Result<()> {
    let sessions = reports.iter().map(|report| Session {
        session_id: report.id.as_str(),
        project: Some(report.overview.place.project.as_str()).filter(|project| !project.is_empty()),
        last_activity: report.overview.ended.map(json::timestamp),
        first_prompt: report.overview.first_prompt.as_deref(),
        calls: report.calls(),
        findings: Severity::ALL.iter().map(|&severity| (severity, report.count(severity))).collect(),
    });
    json::pretty(out, &sessions.collect::<Vec<_>>())
}

/// Shortens ids on a terminal only: a script needs them whole.
pub fn text(out: &mut impl Write, reports: &[Report], width: usize, whole_ids: bool) -> io::Result<()> {
    let id = |report: &Report| {
        safe::line(if whole_ids { report.id.as_str() } else { style::short_id(report.id.as_str()) })
    };
    let project = |report: &Report| safe::fit(path::name(&report.overview.place.project), 16);
    let column = |cell: &dyn Fn(&Report) -> String| {
        reports.iter().map(|report| safe::width(&cell(report))).fold(7, usize::max)
    };
    let (ids, projects) = (column(&id), column(&project));
    let room = width.saturating_sub(ids + projects + 37).max(20);
    let header = format!(
        "{:ids$}  {:projects$}  {:16}  {:13}  FIRST PROMPT",
        "SESSION", "PROJECT", "LAST ACTIVITY", "FINDINGS"
    );
    writeln!(out, "{}", header.dimmed())?;
    for report in reports {
        let findings = match report.findings().map(|(_, group)| group.finding.severity).max() {
            Some(worst) => {
                let others = report.findings().count() - report.count(worst);
                let more = if others > 0 { format!(" +{others}") } else { String::new() };
                format!("{:13}", format!("{} {worst}{more}", report.count(worst)))
                    .style(style::severity(worst))
                    .to_string()
            }
            None => format!("{:13}", "none").dimmed().to_string(),
        };
        let time = style::local(report.overview.ended, "%Y-%m-%d %H:%M");
        let prompt = safe::fit(report.overview.first_prompt.as_deref().unwrap_or("").trim(), room);
        writeln!(
            out,
            "{}  {}  {time:16}  {findings}  {prompt}",
            safe::pad(&id(report), ids),
            safe::pad(&project(report), projects)
        )?;
    }
    Ok(())
}
