//! Builds the entry of a call.

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::{Value, json};

use super::entry::*;
use super::identifier::{Id, uuid};
use super::{Exporter, reported};
use crate::config::Detail;
use crate::model::{self, EventKind, ExternalType, Resource, SessionId, Status, ToolKind, Verdict};
use crate::replay::Call;

/// In characters.
const MAX_TARGET: usize = 512;

/// An entry, with the further metadata that some destinations need.
#[derive(Clone, Debug)]
pub struct Item {
    pub entry: Entry,
    /// The event that ended the call.
    pub event: Option<EventKind>,
    /// Whether the session was over before any record ended the call. `seq` is then that of its first record.
    pub never_ended: bool,
    /// When the call began to run; the entry has when it ended.
    pub start: DateTime<Utc>,
    /// The id of the subagent that made the call.
    pub subagent: Option<Id>,
    /// Whether the agent was given the verdict.
    pub enforced: bool,
    /// The masked command, path or URL. It is the only content, and only [`Self::with_detail`] sets it.
    pub target: Option<String>,
}

impl Item {
    /// `None` for a call that may still be running.
    pub fn new(session: &SessionId, call: &Call, exporter: &Exporter) -> Option<Self> {
        let end = call.end.as_ref()?;
        let spend = call.spend;
        // agent-pd's unchained lines have only their content to tell them apart.
        let identity = if end.chain.is_empty() {
            format!("{:?} {} {}", end.time, call.tool, call.text)
        } else {
            end.chain.clone()
        };
        let entry = Entry {
            id: uuid(&[session.as_str(), &end.seq.to_string(), &identity]),
            timestamp: end.time.unwrap_or_default(),
            client: call.reported.is_none().then_some(call.client),
            source: Some(exporter.source(call)),
            agent: Agent {
                id: Id::of_agent(
                    call.agent_label.as_deref().or(exporter.agent_id.as_deref()).unwrap_or(&call.agent),
                ),
                session_id: Id::new(session.as_str()),
                conversation_id: Id::optional(&call.prompt_id),
            },
            action: call.reported.as_deref().map_or_else(|| action(call), reported::action),
            outcome: call
                .reported
                .as_deref()
                .map_or_else(|| outcome(call, EventKind::named(&end.event)), reported::outcome),
            resources: Resources {
                duration_ms: call.duration_ms,
                tokens_input: spend.map(|spend| spend.input),
                tokens_output: spend.map(|spend| spend.output),
                cost_usd: spend.and_then(|spend| spend.cost_usd).map(|cost| (cost * 1e6).round() / 1e6),
            },
            security: security(call),
            witness: Witness { seq: end.seq, chain: Id::optional(&end.chain), call: end.number },
            self_reported: call.reported.is_some(),
        };
        // The start is derived from the duration, because a push that starts midway has not read the call's first
        // record.
        let took = call.duration_ms.and_then(|ms| TimeDelta::try_milliseconds(ms.try_into().ok()?));
        let start = took.and_then(|took| entry.timestamp.checked_sub_signed(took)).unwrap_or(entry.timestamp);
        Some(Self {
            entry,
            event: EventKind::named(&end.event),
            never_ended: call.outcome == model::Outcome::NeverEnded,
            start,
            subagent: call.agent_id.subagent().map(Id::new),
            enforced: call.recorded.enforced,
            target: None,
        })
    }

    /// As [`Self::new`], with the call's `target` if `detail` is `evidence`.
    pub fn with_detail(
        session: &SessionId,
        call: &Call,
        exporter: &Exporter,
        detail: Detail,
    ) -> Option<Self> {
        let has_target = detail == Detail::Evidence && !call.text.is_empty();
        let target = has_target.then(|| call.text.chars().take(MAX_TARGET).collect());
        Some(Self { target, ..Self::new(session, call, exporter)? })
    }

    pub fn seq(&self) -> u64 {
        self.entry.witness.seq
    }

    /// Whether `--follow` sends it at once, without waiting for its tokens.
    pub fn is_notable(&self) -> bool {
        let Entry { outcome, security, .. } = &self.entry;
        security.sensitive_data_accessed
            || security.verdict != Verdict::Pass
            || outcome.status != Status::Success
    }

    /// The item as a JSON object with `detail`'s fields. An item that lacks them gives `{}`, and is never sent.
    pub fn json(&self, detail: Detail) -> Value {
        let mut json = match (detail == Detail::Minimal).then(|| self.minimal()) {
            Some(Minimal::Fields(fields)) => return fields,
            Some(_) => return json!({}),
            None => json!(self.entry),
        };
        if let Some(target) = &self.target {
            json["target"] = target.as_str().into();
        }
        json
    }

    /// Whether an identifier had to be replaced.
    pub fn has_invalid_id(&self) -> bool {
        let Entry { agent, action, .. } = &self.entry;
        let ids = [&agent.id, &agent.session_id, &action.name].into_iter();
        ids.chain(&agent.conversation_id).chain(action.call_id()).any(|id| !id.is_valid())
    }

    /// The eight fields of `detail: minimal`.
    pub fn minimal(&self) -> Minimal {
        let Entry { timestamp, agent, action, outcome, resources, .. } = &self.entry;
        let Some(event @ (EventKind::AfterCall | EventKind::CallFailed)) = self.event else {
            return Minimal::NotApplicable;
        };
        match action.call_id() {
            Some(id) if [id, &action.name, &agent.session_id].iter().all(|id| id.is_valid()) => {
                Minimal::Fields(json!({
                    "timestamp": model::timestamp(*timestamp),
                    "hook_event_name": event,
                    "agent": {"session_id": agent.session_id},
                    "action": {"type": ActionType::Tool, "name": action.name, "tool_use_id": id},
                    "outcome": {"status": outcome.status, "duration_ms": resources.duration_ms},
                }))
            }
            _ => Minimal::Refused,
        }
    }
}

pub enum Minimal {
    Fields(Value),
    /// An identifier is missing or bad.
    Refused,
    /// The call did not run.
    NotApplicable,
}

/// One object a line.
pub fn json_lines(objects: impl Iterator<Item = Value>) -> Vec<u8> {
    objects.map(|object| format!("{object}\n")).collect::<String>().into_bytes()
}

fn action(call: &Call) -> Action {
    let (name, id) = (Id::new(&call.tool), call.tool_use_id.as_deref().map(Id::new));
    let external = |kind| (ActionType::External, Details::External { kind, request_id: id.clone() });
    let skill = |name: &str, operation: &str| {
        (
            ActionType::Skill,
            Details::Skill { name: Id::new(name), operation: Id::new(operation), request_id: id.clone() },
        )
    };
    let (kind, details) = match call.kind {
        ToolKind::WebSearch => external(ExternalType::WebSearch),
        ToolKind::WebFetch => external(ExternalType::WebFetch),
        ToolKind::Api => external(ExternalType::ApiCall),
        ToolKind::Mcp => call
            .mcp
            .as_ref()
            .map_or_else(|| skill("unknown", "call"), |(server, operation)| skill(server, operation)),
        // The model writes this name, so it counts only if it is shaped like a skill's and such a skill ran.
        ToolKind::Skill if call.outcome == model::Outcome::Ran && is_skill_name(&call.text) => {
            skill(&call.text, "invoke")
        }
        ToolKind::Skill => skill("unknown", "invoke"),
        _ => (ActionType::Tool, Details::Tool { name: name.clone(), tool_use_id: id.clone() }),
    };
    Action { kind, name, details: Some(details) }
}

fn is_skill_name(name: &str) -> bool {
    (1..=64).contains(&name.len())
        && name
            .bytes()
            .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-:".contains(&byte))
}

fn outcome(call: &Call, event: Option<EventKind>) -> Outcome {
    let output = call.output.clone().unwrap_or_default();
    let (status, code) = match call.outcome {
        model::Outcome::Ran => (Status::Success, None),
        model::Outcome::Unknown => (Status::Partial, None),
        model::Outcome::NeverEnded => (Status::Partial, Some("never_ended")),
        model::Outcome::Denied(_) | model::Outcome::InvalidInput => {
            (Status::Failure, call.outcome.refusal().map(|refusal| refusal.name()))
        }
        model::Outcome::Failed if event == Some(EventKind::Interrupt) => {
            (Status::Partial, Some("interrupted"))
        }
        model::Outcome::Failed if output.interrupted => (Status::Failure, Some("interrupted")),
        model::Outcome::Failed => {
            (Status::Failure, Some(if output.exit_code.is_some() { "nonzero_exit" } else { "tool_error" }))
        }
    };
    let result = Counts {
        exit_code: output.exit_code,
        output_lines: call.output.as_ref().map(|output| output.lines),
        rows_returned: None,
        results_returned: output.results,
    };
    Outcome { status, result, error: code.map(|code| Error { code: Id::new(code) }) }
}

fn security(call: &Call) -> Security {
    let judgement = &call.recorded;
    let mut tags: Vec<_> =
        judgement.tags.iter().chain(call.output.iter().flat_map(|output| &output.tags)).copied().collect();
    let mut rules: Vec<_> = judgement.findings.iter().map(|finding| finding.rule).collect();
    tags.sort_unstable();
    tags.dedup();
    rules.sort_unstable();
    rules.dedup();
    Security {
        permission_level: judgement.level,
        resources_accessed: judgement.resources.iter().map(|&class| Accessed { class }).collect(),
        sensitive_data_accessed: !tags.is_empty() || judgement.resources.contains(&Resource::SensitiveFile),
        tags,
        rules,
        risk: judgement.risk,
        verdict: judgement.verdict,
    }
}
