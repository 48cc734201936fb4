//! The same call again, with nothing changed in between.

use super::memory::{Key, Memory, Note, OpenCall, Topic};
use super::{Assessment, Case, finding};
use crate::model::{Act, Facts, Record, Rule, ToolKind};

fn key(agent_id: &str, digest: &str) -> Key {
    Key::new(Topic::Seen, &[agent_id, digest])
}

pub fn detect(case: Case<'_>, out: &mut Assessment) {
    let counts = !case.facts.polls && !matches!(case.gist.kind, ToolKind::Read | ToolKind::Other);
    let key = key(&case.record.agent_id, &case.record.digest);
    if counts && case.memory.get(key) == Some(Note::At(case.memory.session.changes)) {
        let summary = "repeats a call, with nothing changed in between";
        out.findings.push(finding(Rule::Repeat, Act::Run, &case.gist.text, summary));
    }
}

pub fn remember(memory: &mut Memory, record: &Record, facts: &Facts) {
    let writes = facts.effects.iter().any(|effect| matches!(effect.act(), Act::Write | Act::Delete));
    if writes || facts.opaque {
        memory.session.changes += 1;
    }
    // A call's own write lies between it and its repetition.
    if !writes {
        memory.set(key(&record.agent_id, &record.digest), Note::At(memory.session.changes));
    }
}

/// A call that did not run is not repeated by the next attempt.
pub fn forget(memory: &mut Memory, call: &OpenCall) {
    memory.set(key(&call.agent_id, &call.digest), Note::Forgotten);
}
