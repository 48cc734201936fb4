//! The list of sessions.

use std::collections::BTreeMap;
use std::io::{self, Write};

use owo_colors::{OwoColorize, Style};
use serde::Serialize;

use super::{safe, style};
use crate::model::{ClientKind, SessionId, Severity, path, timestamp};
use crate::replay::SessionRow;

const HEADINGS: [&str; 5] = ["SESSION", "CLIENT", "PROJECT", "LAST", "FINDINGS"];
const PROMPT: &str = "FIRST PROMPT";

/// A script gets whole ids and times, which a terminal has no room for.
pub fn text(out: &mut impl Write, sessions: &[SessionRow], width: usize, for_script: bool) -> io::Result<()> {
    let cells = |session: &SessionRow| {
        let counts = session.counts();
        let worst = counts.iter().rfind(|(_, count)| **count > 0);
        let findings =
            worst.map_or("none".into(), |(worst, count)| match counts.values().sum::<usize>() - count {
                0 => format!("{count} {worst}"),
                others => format!("{count} {worst} +{others}"),
            });
        let (id, time) = match for_script {
            true => (safe::line(session.id.as_str()), style::minute(session.ended)),
            false => (safe::fit(style::short_id(session.id.as_str()), 16), style::short_time(session.ended)),
        };
        let project =
            safe::fit(path::name(session.project.as_deref().unwrap_or("")), (width / 7).clamp(7, 24));
        let colour = worst.map_or(Style::new().dimmed(), |(worst, _)| style::severity(*worst));
        ([id, session.client.to_string(), project, time, findings], colour)
    };
    let rows: Vec<_> = sessions.iter().map(cells).collect();
    let widths: [usize; 5] = std::array::from_fn(|at| {
        rows.iter().map(|(row, _)| safe::width(&row[at])).fold(HEADINGS[at].len(), usize::max)
    });
    let room = width.saturating_sub(widths.iter().map(|width| width + 2).sum()).max(if for_script {
        PROMPT.len()
    } else {
        1
    });
    let pad = |at: usize, cell: &str| safe::pad(cell, widths[at] + 2);
    let header: String = HEADINGS.iter().enumerate().map(|(at, heading)| pad(at, heading)).collect();
    writeln!(out, "{}", (header + &safe::fit(PROMPT, room)).dimmed())?;
    for (session, (row, colour)) in sessions.iter().zip(&rows) {
        let plain: String = (0..4).map(|at| pad(at, &row[at])).collect();
        let prompt = safe::fit(session.first_prompt.as_deref().unwrap_or("").trim(), room);
        writeln!(out, "{plain}{}{prompt}", pad(4, &row[4]).style(*colour))?;
    }
    Ok(())
}

/// A row of `pd list --format json`.
#[derive(Serialize)]
pub struct Json<'a> {
    session_id: &'a SessionId,
    client: ClientKind,
    project: Option<&'a str>,
    last_activity: Option<String>,
    first_prompt: Option<&'a str>,
    calls: u64,
    findings: BTreeMap<Severity, usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    damage: Option<&'a str>,
    cost_usd: Option<f64>,
}

pub fn json(session: &SessionRow) -> Json<'_> {
    Json {
        session_id: &session.id,
        client: session.client,
        project: session.project.as_deref(),
        last_activity: session.ended.map(timestamp),
        first_prompt: session.first_prompt.as_deref(),
        calls: session.calls,
        findings: session.counts(),
        damage: session.damage.as_deref(),
        cost_usd: session.cost_usd,
    }
}
