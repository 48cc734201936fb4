//! The result of verifying a log, as text and as JSON.

use std::io::{self, Write};

use owo_colors::OwoColorize;
use serde_json::{Value, json};

use super::safe;
use super::style::count;
use crate::audit::{Note, Verification};
use crate::sinks::Coverage;

/// One fault often causes more on the following lines, so the text output shows only the first few notes.
const NOTES_SHOWN: usize = 5;

/// A line for the session, and one under it for each problem and warning.
pub fn text(out: &mut impl Write, result: &Verification) -> io::Result<()> {
    let session = safe::line(result.session.as_str());
    let mut counts = format!("{} verified", count(result.verified, "record"));
    if result.keyed {
        counts += " with the key";
    }
    if result.legacy > 0 {
        counts += &format!(", after {}", count(result.legacy, "unchained legacy line"));
    }
    if !result.is_intact() {
        writeln!(out, "{} {session}: {}, {counts}", "✗".red(), "BROKEN".red().bold())?;
    } else if result.lost > 0 {
        let lost = count(result.lost, "event");
        writeln!(out, "{} {session}: {}, {lost} lost; {counts}", "!".yellow(), "INCOMPLETE".yellow().bold())?;
    } else if result.verified == 0 {
        writeln!(out, "{} {session}: nothing to verify", "!".yellow())?;
    } else {
        writeln!(out, "{} {session}: intact, {counts}", "✓".green())?;
    }
    if let Some(stripped) = &result.stripped {
        let records = count(stripped.records, "record");
        writeln!(out, "  {records} stripped to metadata at {}", safe::line(&stripped.ts))?;
    }
    for (notes, label) in [(&result.problems, ""), (&result.warnings, "warning: ")] {
        let label = if label.is_empty() { String::new() } else { label.yellow().to_string() };
        for note in notes.iter().take(NOTES_SHOWN) {
            writeln!(out, "  {label}{}{}", position(note), safe::line(&note.message))?;
        }
        if notes.len() > NOTES_SHOWN {
            writeln!(out, "  {label}and more: see --format json")?;
        }
    }
    Ok(())
}

fn position(note: &Note) -> String {
    match (note.position, note.seq) {
        (Some(position), Some(seq)) => format!("{position}, seq {seq}: "),
        (None, Some(seq)) => format!("from seq {seq}: "),
        (_, None) => String::new(),
    }
}

/// The line under a session that was compared with a witness.
pub fn coverage(
    out: &mut impl Write,
    result: &Verification,
    Coverage { confirmed, records }: Coverage,
) -> io::Result<()> {
    let why =
        if !result.problems.is_empty() || result.warnings.iter().any(|note| note.kind == "not_witnessed") {
            "see above, or not sent yet"
        } else {
            "after the last that it holds: not sent yet or, for a store, part of no call"
        };
    let others = match records.saturating_sub(confirmed) {
        0 => String::new(),
        others => format!("\n  the other {others}: {why}"),
    };
    match records {
        0 => Ok(()),
        _ => writeln!(out, "  the witness confirms {confirmed} of {}{others}", count(records, "record")),
    }
}

pub fn json(out: &mut impl Write, results: &[(Verification, Option<Coverage>)]) -> io::Result<()> {
    let intact = results.iter().all(|(result, _)| result.is_intact());
    let sessions: Vec<Value> = results.iter().map(session_json).collect();
    super::json::pretty(out, &json!({"intact": intact, "sessions": sessions}))
}

fn session_json((result, coverage): &(Verification, Option<Coverage>)) -> Value {
    let note_json = |note: &Note| {
        json!({
            "kind": note.kind,
            "line": note.position.map(|position| position.line),
            "compacted": note.position.is_some_and(|position| position.compacted),
            "seq": note.seq,
            "missing": note.missing,
            "message": note.message,
        })
    };
    let mut session = json!({
        "session_id": result.session.as_str(),
        "intact": result.is_intact(),
        "verified": result.verified,
        "legacy": result.legacy,
        "lost": result.lost,
        "keyed": result.keyed,
        "problems": result.problems.iter().map(note_json).collect::<Vec<_>>(),
        "warnings": result.warnings.iter().map(note_json).collect::<Vec<_>>(),
    });
    if let Some(stripped) = &result.stripped {
        session["stripped"] = json!(stripped);
    }
    if let Some(coverage) = coverage {
        session["witness"] = json!(coverage);
    }
    session
}
