//! Rows of values for a terminal.

use std::io::{self, Write};

use chrono::DateTime;
use owo_colors::OwoColorize;
use serde_json::Value;

use super::{safe, style};
use crate::model::SessionPaths;
use crate::query::Table;

/// The columns that appear in JSON and CSV but not in a terminal.
const ONLY_FOR_PROGRAMS: &[&str] = &["call_id", "duration_ms", "rules", "risk", "enforced"];
/// With less room than this, a call's text goes on a line of its own.
const MIN_CALL_WIDTH: usize = 30;

pub fn text(out: &mut impl Write, table: &Table, paths: &SessionPaths, width: usize) -> io::Result<()> {
    let shown: Vec<usize> = (0..table.columns.len())
        .filter(|&at| !ONLY_FOR_PROGRAMS.contains(&table.columns[at]) && table.columns[at] != "call")
        .collect();
    let cells = |row: &Vec<Value>| {
        let was_not_sent =
            table.columns.iter().zip(row).any(|(column, value)| *column == "enforced" && value == false);
        let cell = |at: usize| match (table.columns[at], row[at].as_str()) {
            ("verdict", Some(verdict @ ("ask" | "deny"))) if was_not_sent => format!("would {verdict}"),
            ("project", Some(project)) => safe::fit(&paths.short(project), 32),
            (column, _) => safe::fit(&for_people(column, &row[at]), 28),
        };
        shown.iter().copied().map(cell).collect()
    };
    let header: Vec<String> = shown.iter().map(|&at| heading(table.columns[at])).collect();
    let rows: Vec<Vec<String>> = table.rows.iter().map(cells).collect();
    let widths: Vec<usize> = (0..shown.len())
        .map(|at| rows.iter().chain([&header]).map(|row| safe::width(&row[at])).max().unwrap_or(0))
        .collect();
    let is_number: Vec<bool> =
        shown.iter().map(|&at| table.rows.iter().any(|row| row[at].is_number())).collect();
    let line = |cells: &[String]| {
        let cell = |at: usize| {
            if is_number[at] {
                format!("{:>1$}", cells[at], widths[at])
            } else {
                safe::pad(&cells[at], widths[at])
            }
        };
        (0..cells.len()).map(cell).collect::<Vec<_>>().join("  ")
    };
    let room = width.saturating_sub(line(&header).len() + 2);
    let call_at = table.columns.iter().position(|column| *column == "call");
    let call_heading = if call_at.is_some() && room >= MIN_CALL_WIDTH { "  CALL" } else { "" };
    writeln!(out, "{}", (line(&header) + call_heading).trim_end().dimmed())?;
    for (cells, row) in rows.iter().zip(&table.rows) {
        match call_at.and_then(|at| row[at].as_str()).filter(|call| !call.is_empty()) {
            Some(call) if room >= MIN_CALL_WIDTH => {
                writeln!(out, "{}  {}", line(cells), safe::fit(call, room).blue())?
            }
            Some(call) => {
                writeln!(out, "{}\n    {}", line(cells).trim_end(), safe::fit(call, width - 4).blue())?
            }
            None => writeln!(out, "{}", line(cells).trim_end())?,
        }
    }
    Ok(())
}

fn heading(column: &str) -> String {
    match column {
        "timestamp" => "TIME".into(),
        "action_name" => "TOOL".into(),
        "cost_usd" => "COST".into(),
        other => other.trim_end_matches("_id").replace('_', " ").to_uppercase(),
    }
}

fn for_people(column: &str, value: &Value) -> String {
    match (column, value.as_str(), value.as_f64()) {
        ("timestamp", Some(time), _) => style::local(
            DateTime::parse_from_rfc3339(time).ok().map(|time| time.to_utc()),
            "%Y-%m-%d %H:%M:%S",
        ),
        ("session_id" | "machine", Some(id), _) => style::short_id(id).into(),
        ("cost_usd", _, Some(cost)) => format!("${cost:.4}"),
        ("success_rate", _, Some(rate)) => format!("{:.1}%", rate * 100.0),
        _ => Some(plain(value)).filter(|text| !text.is_empty()).unwrap_or_else(|| "-".into()),
    }
}

/// A value as the text of one cell.
pub fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(" "),
        Value::Object(fields) => fields.values().map(plain).collect::<Vec<_>>().join(":"),
        other => other.to_string(),
    }
}
