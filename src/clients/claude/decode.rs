//! Turns a Claude Code payload into the event that the rest of pd works with.

use std::mem::take;

use super::payload::{Payload, ToolCall};
use super::{output, tools};
use crate::clients::{Call, Decoded, Ending, Event};
use crate::model::{EventKind, Refusal};

/// Events that carry a call which another event has already reported.
const IGNORED_WITH_CALL: &[&str] = &["PermissionRequest"];

impl ToolCall {
    /// Takes all but the response.
    pub fn take_call(&mut self) -> Call {
        let (id, tool, input) = (take(&mut self.id), take(&mut self.name), self.input.take());
        Call { id: Some(id).filter(|id| !id.is_empty()), action: tools::action(&tool, &input), tool, input }
    }
}

impl Payload {
    pub fn decode(mut self) -> Decoded {
        let is_replaceable = self.kind() == Some(EventKind::AfterCall)
            && output::has_usual_shape(&self.call.name, &self.call.response);
        let replaceable = is_replaceable.then(|| self.call.response.clone());
        let event = self.take_event();
        Decoded {
            replaceable,
            delivered: self.batch.into_iter().map(|call| call.response).collect(),
            event,
            session_id: self.session_id,
            agent_id: self.agent_id.into(),
            agent_type: self.agent_type,
            cwd: self.cwd,
            permission_mode: self.permission_mode,
            transcript_path: self.transcript_path,
            prompt_id: self.prompt_id,
            duration_ms: self.duration_ms,
            reason: self.reason,
            spending: self.spending,
            subagent: self.subagent,
            unknown_fields: self.unknown_fields,
            fault: self.fault,
        }
    }

    /// The log's names for events are Claude Code's, so they need no table.
    fn take_event(&mut self) -> Event {
        let (kind, has_call) = (self.kind(), !self.call.name.is_empty());
        let response = self.call.response.take();
        let call = self.call.take_call();
        match kind {
            Some(EventKind::CallDenied) if has_call => {
                Event::AfterCall(call, Ending::Denied(Refusal::SafetyCheck))
            }
            _ if self.denied && has_call => Event::AfterCall(call, Ending::Denied(Refusal::DenyRule)),
            Some(EventKind::BeforeCall) => Event::BeforeCall(call),
            Some(EventKind::BeforeSkillCommand) => Event::BeforeSkillCommand(call),
            Some(kind @ (EventKind::AfterCall | EventKind::CallFailed)) if has_call => {
                let output =
                    output::of_call(response, self.error.take(), self.is_interrupt, call.action.kind());
                Event::AfterCall(
                    call,
                    if kind == EventKind::AfterCall { Ending::Ran(output) } else { Ending::Failed(output) },
                )
            }
            Some(EventKind::CallsEnded) if self.fault.is_none() => {
                let ended = |call: &mut ToolCall| (call.take_call(), output::refusal(&call.response));
                Event::CallsEnded(self.batch.iter_mut().map(ended).collect())
            }
            Some(EventKind::Prompt) if self.prompt.is_some() => {
                let text = self.prompt.take().unwrap_or_default();
                Event::Prompt { is_automatic: text.trim_start().starts_with("<task-notification>"), text }
            }
            Some(EventKind::Interrupt) => {
                Event::Interrupt { is_refusal: self.reason.as_deref() == Some("permission_denied") }
            }
            Some(EventKind::SettingsChange) => Event::SettingsChange { file: self.changed_file.take() },
            Some(EventKind::SessionStart) => Event::SessionStart,
            Some(EventKind::SubagentStart) => Event::SubagentStart,
            Some(EventKind::SubagentStop) => Event::SubagentStop,
            Some(EventKind::TurnEnd) => Event::TurnEnd,
            Some(EventKind::SessionEnd) => Event::SessionEnd,
            // The payload lacks the fields that this event needs.
            Some(kind) => Event::Ignored { name: kind.name().into(), call: None },
            None if self.event.is_empty() && (self.fault.is_some() || !has_call) => Event::Unnamed,
            None => {
                let name =
                    if self.event.is_empty() { Event::Unnamed.name().into() } else { self.event.clone() };
                let call = has_call.then_some(call);
                if IGNORED_WITH_CALL.contains(&name.as_str()) {
                    Event::Ignored { name, call }
                } else {
                    Event::Unknown { name, call }
                }
            }
        }
    }
}
