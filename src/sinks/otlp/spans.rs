//! A batch as spans. Ids depend only on the log, so a span finds a parent that another push sends.

use chrono::{DateTime, Utc};
use opentelemetry_proto::tonic::trace::v1::span::SpanKind;
use opentelemetry_proto::tonic::trace::v1::status::StatusCode;
use opentelemetry_proto::tonic::trace::v1::{Span, SpanFlags, Status as SpanStatus};

use super::attributes::{Attributes, is_call};
use super::nanoseconds;
use crate::config::Detail;
use crate::model::Status;
use crate::query::entry::{ActionType, Entry};
use crate::query::identifier::{Id, uuid};
use crate::query::item::Item;
use crate::sinks::{Batch, Outline};

/// W3C's "sampled", on a span whose parent is known to be local.
const FLAGS: u32 = 1 | SpanFlags::ContextHasIsRemoteMask as u32;

pub fn of(batch: Batch, detail: Detail) -> Vec<Span> {
    let agents = batch.outline.into_iter().flat_map(agents);
    agents.chain(batch.items.iter().map(|item| call(item, detail))).collect()
}

pub fn count(batch: Batch) -> u64 {
    let agents = |outline: &Outline| outline.session.iter().len() + outline.subagents.len();
    (batch.items.len() + batch.outline.map_or(0, agents)) as u64
}

fn agents(outline: &Outline) -> impl Iterator<Item = Span> {
    let root = outline.session.map(|times| agent(outline, None, "main", times));
    root.into_iter().chain(outline.subagents.iter().map(|subagent| {
        agent(outline, Some(&subagent.id), subagent.name.as_str(), (subagent.start, subagent.end))
    }))
}

fn agent(
    outline: &Outline,
    subagent: Option<&Id>,
    name: &str,
    times: (DateTime<Utc>, DateTime<Utc>),
) -> Span {
    let session = &outline.session_id;
    let attributes = Attributes::default()
        .with("gen_ai.operation.name", "invoke_agent")
        .with("gen_ai.provider.name", outline.client.provider())
        .with("gen_ai.agent.name", name)
        .with("gen_ai.agent.id", subagent);
    Span {
        name: format!("invoke_agent {name}"),
        span_id: agent_span_id(session, subagent),
        parent_span_id: subagent.map(|_| agent_span_id(session, None)).unwrap_or_default(),
        ..span(session, times, attributes)
    }
}

fn call(item: &Item, detail: Detail) -> Span {
    let Entry { id, timestamp, agent, action, outcome, .. } = &item.entry;
    let is_minimal = detail == Detail::Minimal;
    let has_failed = outcome.status == Status::Failure;

    // All that any other store gets at this detail, under the same names.
    let mut fields = item.json(detail);
    if let Some(fields) = fields.as_object_mut() {
        fields.remove("target");
    }
    let mut attributes = Attributes::default().with("pd", fields);
    if is_call(item) {
        attributes = attributes
            .with("tool.name", &action.name)
            .with("gen_ai.operation.name", "execute_tool")
            .with("gen_ai.tool.name", &action.name)
            .with("gen_ai.tool.call.id", action.call_id());
    }
    if !is_minimal {
        attributes = beyond_minimal(attributes, item);
    }
    let code = outcome.error.as_ref().filter(|_| !is_minimal).map_or("_OTHER", |error| error.code.as_str());
    Span {
        name: format!("{}.{}", if is_call(item) { ActionType::Tool } else { action.kind }, action.name),
        span_id: bytes(&["entry", id.as_str()], 8),
        parent_span_id: agent_span_id(&agent.session_id, item.subagent.as_ref().filter(|_| !is_minimal)),
        status: has_failed.then(|| SpanStatus { code: StatusCode::Error.into(), ..Default::default() }),
        ..span(
            &agent.session_id,
            (item.start, *timestamp),
            attributes.with("error.type", has_failed.then_some(code)),
        )
    }
}

fn beyond_minimal(attributes: Attributes, item: &Item) -> Attributes {
    let Entry { agent, action, resources, security, .. } = &item.entry;
    let attributes = attributes
        .with("gen_ai.agent.name", &agent.id)
        .with("gen_ai.agent.id", &item.subagent)
        .with("pd.client", item.entry.client)
        .with("gen_ai.usage.input_tokens", resources.tokens_input)
        .with("gen_ai.usage.output_tokens", resources.tokens_output);
    // A self-reported action was never judged, so it has no policy attributes.
    if item.entry.self_reported {
        return attributes;
    }
    // Classes are ordered by how much they matter.
    let class = security.resources_accessed.iter().map(|accessed| accessed.class).max();
    attributes
        .with("gen_ai.tool.type", if action.kind == ActionType::Tool { "function" } else { "extension" })
        .with("tool.target", item.target.as_deref().or(class.map(|class| class.name())))
        .with("data.tags", &security.tags)
        .with("risk.score", security.risk)
        .with("policy.rules", &security.rules)
        .with_decision(item)
}

/// What all the spans of a session have in common.
fn span(session: &Id, (start, end): (DateTime<Utc>, DateTime<Utc>), attributes: Attributes) -> Span {
    Span {
        trace_id: bytes(&["trace", session.as_str()], 16),
        flags: FLAGS,
        kind: SpanKind::Internal.into(),
        start_time_unix_nano: nanoseconds(start),
        // The clock can be set back while an agent runs.
        end_time_unix_nano: nanoseconds(end).max(nanoseconds(start)),
        attributes: attributes.with("session.id", session).with("gen_ai.conversation.id", session).into(),
        ..Default::default()
    }
}

fn agent_span_id(session: &Id, subagent: Option<&Id>) -> Vec<u8> {
    bytes(&["agent", session.as_str(), subagent.map_or("", Id::as_str)], 8)
}

/// The first bytes of a UUID. Its version bits keep the id from being all zeros, which OTLP forbids.
fn bytes(parts: &[&str], length: usize) -> Vec<u8> {
    hex::decode(&uuid(parts).as_str().replace('-', "")[..2 * length]).expect("a UUID is hexadecimal")
}
