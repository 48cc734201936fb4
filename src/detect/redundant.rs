//! Finds the same call made again, with nothing changed in between.

use super::state::{Key, OpenCall, SessionState, StateKind, StateValue};
use super::{Assessment, CallContext, finding};
use crate::model::{Act, AgentId, Facts, Record, Rule, ToolKind};

fn key(agent_id: &AgentId, digest: &str) -> Key {
    Key::new(StateKind::Seen, &[agent_id.stored(), digest])
}

pub fn detect(context: CallContext<'_>, out: &mut Assessment) {
    let counts = !context.facts.polls && !matches!(context.summary.kind, ToolKind::Read | ToolKind::Other);
    let key = key(&context.record.agent_id, &context.record.digest);
    if counts && context.state.get(key) == Some(StateValue::At(context.state.session.changes)) {
        let summary = "repeats a call, with nothing changed in between";
        out.findings.push(finding(Rule::Repeat, Act::Run, &context.summary.text, summary));
    }
}

pub fn remember(state: &mut SessionState, record: &Record, facts: &Facts) {
    let writes = facts.effects().any(|effect| matches!(effect.act(), Act::Write | Act::Delete));
    if writes || facts.opaque {
        state.count_change();
    }
    // A call that writes changes something itself, so repeating it is never redundant.
    if !writes {
        state.set_until_change(key(&record.agent_id, &record.digest));
    }
}

/// Forgets a call that did not run, so that the next attempt is no repetition.
pub fn forget(state: &mut SessionState, call: &OpenCall) {
    state.set(key(&call.agent_id, &call.digest), StateValue::Forgotten);
}
