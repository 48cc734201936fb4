//! Tells the undo store how calls and turns end, and the user what a turn destroyed. It runs without the session's lock.

use std::io;

use super::Recorder;
use crate::clients::Event;
use crate::clients::setup::for_shell;
use crate::model::{Effect, Loss, Record, Saving, SessionPaths, StoredOutcome, ToolKind, Verdict, printable};
use crate::sys::panics;
use crate::undo::{LostInTurn, Recording};

/// Returns a line for the user, if the event ends a turn that destroyed something, or the store has failed.
pub fn follow(event: &Event, records: &[Record], recorder: &Recorder<'_>) -> Option<String> {
    let recording = recorder.surroundings.undo.as_ref()?;
    panics::catch(|| record_in(recording, event, records, recorder)).and_then(|result| result).unwrap_or_else(
        |error| {
            log::debug!("the undo store failed: {error}");
            // A store that fails does so for each call, so the user is told once in a turn.
            matches!(event, Event::Prompt { .. }).then(|| {
                format!(
                    "pd: this turn's files are not saved for undo: the store could not be written ({}).",
                    error.kind()
                )
            })
        },
    )
}

fn record_in(
    recording: &Recording<'_>,
    event: &Event,
    records: &[Record],
    recorder: &Recorder<'_>,
) -> io::Result<Option<String>> {
    let turn = recorder.state.session.prompts;
    let paths = || recorder.surroundings.machine.session_paths();
    records
        .iter()
        .filter(|record| !record.digest.is_empty())
        .try_for_each(|record| follow_call(recording, event, record, turn, recorder))?;
    let lost = match event {
        Event::Prompt { .. } => recording.start_turn(turn, paths())?,
        Event::TurnEnd | Event::Interrupt { .. } | Event::SessionEnd => recording.end_turn(turn)?,
        _ => None,
    };
    Ok(lost.zip(records.first()).map(|(lost, record)| describe(&lost, &record.session_id, paths())))
}

fn follow_call(
    recording: &Recording<'_>,
    event: &Event,
    record: &Record,
    turn: u64,
    recorder: &Recorder<'_>,
) -> io::Result<()> {
    let id = record.tool_use_id.as_ref().unwrap_or(&record.digest);
    let is_denied = record.judgement.as_ref().is_some_and(|judgement| judgement.answer() == Verdict::Deny);
    if record.outcome == Some(StoredOutcome::Refused) || (event.is_gate() && is_denied) {
        return recording.note_refused(id, turn);
    }
    if let Some(facts) = &record.facts {
        // A call that pd first hears of when it is over was not saved, so only the turn's snapshot has its changes.
        let is_unannounced = !event.is_gate() && facts.effects().any(Effect::changes_files);
        let is_unanalysed = facts.effects().any(Effect::is_unanalysed);
        // What a subagent or a skill does comes as calls of its own.
        let delegates = record
            .action
            .as_ref()
            .is_some_and(|action| matches!(action.kind, ToolKind::Agent | ToolKind::Skill));
        if (facts.opaque && !delegates) || is_unannounced || is_unanalysed {
            // The note comes first, so that a store that cannot be written does not cost a snapshot for each call.
            recording.note_unseen(id, turn)?;
            if event.is_gate() {
                recording.resume_turn(turn, recorder.surroundings.machine.session_paths())?;
            }
        }
        for file in facts.effects().flat_map(Effect::targets) {
            let (first, count) = match &file.loss {
                Some(Loss::OnlyCopy { count, first, not_saved: None }) => (first, count),
                Some(Loss::Work { count, first: Some(first), .. }) if facts.saving == Some(Saving::Saved) => {
                    (first, count)
                }
                _ => continue,
            };
            recording.note_only_copies(id, turn, first, *count)?;
        }
    }
    if record.outcome.is_some() && !event.is_gate() { recording.after_call(id, turn) } else { Ok(()) }
}

fn describe(lost: &LostInTurn, session: &str, paths: &SessionPaths) -> String {
    let LostInTurn { turn, calls, files, count } = lost;
    let names: Vec<_> = files.iter().take(3).map(|file| paths.short(file)).collect();
    let more =
        if *count > names.len() { format!(" and {} more", count - names.len()) } else { String::new() };
    let scope = match calls.as_slice() {
        [call] => format!("--call {}", for_shell(call)),
        _ => format!("--turn {turn}"),
    };
    let command = format!("pd undo --session {} {scope}", for_shell(crate::model::short_id(session)));
    printable::line(&format!(
        "pd: the agent destroyed the only copy of {}{more}. To get it back: {command}",
        names.join(", ")
    ))
}
