//! Converts transcript messages to hook events.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use serde_json::Value;

use super::lines::Line;
use crate::clients::claude::payload::{Payload, ToolCall};
use crate::clients::claude::usage::{Message, Meter};
use crate::clients::claude::{output, tools};
use crate::clients::setup::{Counted, Seen};
use crate::clients::{Action, fields};
use crate::model::{EventKind, Subagent, ToolKind, ToolLimits, path};
use crate::sys::disk;

/// Text that the client writes in the user's name.
const NOT_PROMPTS: &[&str] =
    &["<command-", "<local-command-", "<bash-", "<system-reminder>", "[Request interrupted", "Caveat: "];

#[derive(Default)]
struct Agent {
    kind: String,
    facts: Subagent,
    meter: Meter,
    read_to: u64,
    /// The id of the message being read, and whether its tokens still have to be counted.
    message: (String, bool),
}

#[derive(Default)]
pub struct Converter {
    /// By agent id, how far an earlier import has counted its tokens. An entry is removed once that point is passed.
    counted_until: HashMap<String, Counted>,
    /// By id; the main agent's is empty.
    agents: BTreeMap<String, Agent>,
    /// The calls that wait for their result, with the time at which they were made.
    open: HashMap<String, (Payload, String)>,
    /// The type and description of each subagent asked for, by its prompt.
    asked_for: HashMap<String, (String, String)>,
    /// In the oldest layout a subagent's lines have no id, only their parent line.
    sidechains: HashMap<String, String>,
    /// The fields that carry over from line to line.
    context: Payload,
}

fn is(block: &Value, kind: &str) -> bool {
    block["type"].as_str().is_some_and(|own| own.eq_ignore_ascii_case(kind))
}

impl Converter {
    pub fn new(counted_until: HashMap<String, Counted>) -> Self {
        Self { counted_until, ..Self::default() }
    }

    pub fn take(&mut self, mut line: Line, seen: &mut Seen) -> Vec<Payload> {
        let agent_id = self.agent_of(&line);
        self.agents.entry(agent_id.clone()).or_default().read_to = line.end;
        let Some(mut message) = line.message.take().filter(|_| seen.is_new(&line.uuid)) else {
            return Vec::new();
        };
        self.carry_over(&mut line, &agent_id);
        if line.kind == "assistant" {
            self.count(&message, &line, &agent_id, seen);
        }

        let blocks = match message.get_mut("content").map_or(Value::Null, Value::take) {
            Value::Array(blocks) => blocks,
            text => vec![serde_json::json!({"type": "text", "text": text})],
        };
        if line.kind == "assistant" {
            let calls = blocks
                .into_iter()
                .filter(|block| is(block, "tool_use") && seen.is_new(block["id"].as_str().unwrap_or("")));
            return calls.map(|block| self.call(block, &line, &agent_id)).collect();
        }
        if blocks.iter().any(|block| is(block, "tool_result")) {
            return blocks.into_iter().filter_map(|block| self.result(block, &mut line)).collect();
        }
        let text = blocks.iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n");
        if !agent_id.is_empty() {
            return self.start_subagent(&agent_id, &line, text).into_iter().collect();
        }
        if line.is_meta
            || line.is_compact_summary
            || NOT_PROMPTS.iter().any(|start| text.trim_start().starts_with(start))
        {
            return Vec::new();
        }
        let prompt = Payload { prompt: Some(text), ..self.event(EventKind::Prompt, "") };
        self.end_turn().into_iter().chain([prompt]).collect()
    }

    /// A Stop with the tokens since the last one, if there are any.
    pub fn end_turn(&mut self) -> Option<Payload> {
        let spending = self.agents.iter_mut().map(|(id, agent)| agent.meter.drain(id, agent.read_to));
        let spending: Vec<_> = spending.filter(|spending| !spending.requests.is_empty()).collect();
        (!spending.is_empty()).then(|| Payload { spending, ..self.event(EventKind::TurnEnd, "") })
    }

    fn carry_over(&mut self, line: &mut Line, agent_id: &str) {
        let context = &mut self.context;
        if agent_id.is_empty() || context.transcript_path.is_empty() {
            context.transcript_path = line.file.to_string_lossy().into_owned();
        }
        if !line.cwd.is_empty() {
            context.cwd = std::mem::take(&mut line.cwd);
        }
        if let Some(id) = line.prompt_id.take() {
            context.prompt_id = id;
        }
        if let Some(mode) = line.permission_mode.take() {
            context.permission_mode = mode;
        }
    }

    fn event(&self, event: EventKind, agent_id: &str) -> Payload {
        let agent_type = self.agents.get(agent_id).map(|agent| agent.kind.clone()).unwrap_or_default();
        Payload { event: event.name().into(), agent_id: agent_id.into(), agent_type, ..self.context.clone() }
    }

    fn agent_of(&mut self, line: &Line) -> String {
        let file = line.file.file_stem().and_then(|stem| stem.to_str()?.strip_prefix("agent-"));
        if let Some(id) = line.agent_id.as_deref().filter(|_| line.is_sidechain).or(file) {
            return id.into();
        }
        if !line.is_sidechain {
            return String::new();
        }
        let inherited = line.parent_uuid.as_ref().and_then(|parent| self.sidechains.get(parent).cloned());
        let id = inherited.unwrap_or_else(|| line.uuid.clone());
        self.sidechains.insert(line.uuid.clone(), id.clone());
        id
    }

    fn count(&mut self, message: &Value, line: &Line, agent_id: &str, seen: &mut Seen) {
        let (Ok(message), Some(agent)) = (Message::deserialize(message), self.agents.get_mut(agent_id))
        else {
            return;
        };
        if agent.message.0 != message.id || message.id.is_empty() {
            let until = self.counted_until.get(agent_id);
            let is_last =
                until.is_some_and(|until| !message.id.is_empty() && until.read_to.message == message.id);
            // The offset holds if the clock was set back, and the time holds if the file was saved anew.
            let is_counted = is_last
                || until.is_some_and(|Counted { read_to, time }| {
                    line.end <= read_to.bytes || !read_to.message.is_empty() && line.timestamp <= *time
                });
            if is_last {
                self.counted_until.remove(agent_id);
            }
            agent.message = (message.id.to_string(), seen.is_new(&message.id) && !is_counted);
        }
        if agent.message.1 {
            agent.meter.take(&message);
        }
    }

    /// A subagent's first user line is its brief.
    fn start_subagent(&mut self, id: &str, line: &Line, prompt: String) -> Option<Payload> {
        let agent = self.agents.get_mut(id).filter(|agent| agent.facts.brief.is_none())?;
        let meta = disk::read_text(&line.file.with_extension("meta.json"), 1 << 20)
            .ok()
            .flatten()
            .unwrap_or_default();
        let meta: Value = serde_json::from_str(&meta).unwrap_or_default();
        let (kind, description) = self.asked_for.get(&prompt).cloned().unwrap_or_default();
        agent.kind = meta["agentType"].as_str().map_or(kind, String::from);
        let tools = Vec::deserialize(&line.tool_limits["tools"]).ok();
        agent.facts = Subagent {
            limits: tools.map(|tools| ToolLimits { tools: Some(tools), disallowed: Vec::new() }),
            brief: Some(format!("{}\n{prompt}", meta["description"].as_str().unwrap_or(&description))),
        };
        Some(self.event(EventKind::SubagentStart, id))
    }

    fn call(&mut self, mut block: Value, line: &Line, agent_id: &str) -> Payload {
        let text = |value: &Value| value.as_str().unwrap_or("").to_owned();
        let mut call = ToolCall {
            name: text(&block["name"]),
            id: text(&block["id"]),
            input: block["input"].take(),
            response: Value::Null,
        };
        // Make the path absolute, as Claude Code does before it calls a hook.
        if let Some(Value::String(file)) = call.input.get_mut("file_path")
            && !file.starts_with('~')
        {
            *file = path::shown(&path::resolve(&path::resolve("/", &self.context.cwd), file)).into();
        }
        if let Action::StartSubagent { agent_type: kind, .. } = tools::action(&call.name, &call.input) {
            self.asked_for.insert(text(&call.input["prompt"]), (kind, text(&call.input["description"])));
            call.name = "Agent".into();
        }
        let subagent = self.agents.get(agent_id).map(|agent| agent.facts.clone()).unwrap_or_default();
        let payload = Payload { call, subagent, ..self.event(EventKind::BeforeCall, agent_id) };
        self.open.insert(payload.call.id.clone(), (payload.clone(), line.timestamp.clone()));
        payload
    }

    fn result(&mut self, mut block: Value, line: &mut Line) -> Option<Payload> {
        let (mut payload, started) = self.open.remove(block["tool_use_id"].as_str()?)?;
        let content = block["content"].take();
        let time = |text: &str| chrono::DateTime::parse_from_rfc3339(text).ok();
        let took = time(&line.timestamp)
            .zip(time(&started))
            .and_then(|(end, start)| (end - start).num_milliseconds().try_into().ok());
        let event = if block["is_error"] != true {
            // A write's result repeats whole files, which the agent is not shown.
            let detailed =
                line.tool_use_result.take().filter(|_| tools::kind(&payload.call.name) != ToolKind::Write);
            let detailed =
                detailed.and_then(|raw| serde_json::from_str(raw.get()).ok()).filter(Value::is_object);
            (payload.call.response, payload.duration_ms) = (detailed.unwrap_or(content), took);
            EventKind::AfterCall
        } else {
            let text = fields::all_text(&content);
            payload.is_interrupt = text.contains("[Request interrupted by user");
            let ran = text.starts_with("Exit code ") || payload.is_interrupt;
            if !ran && (output::refusal(&content).is_some() || !line.tool_denial_kind.is_null()) {
                payload.batch = vec![ToolCall { response: content, ..std::mem::take(&mut payload.call) }];
                EventKind::CallsEnded
            } else {
                (payload.error, payload.duration_ms) = (Some(text), took);
                EventKind::CallFailed
            }
        };
        Some(Payload { event: event.name().into(), ..payload })
    }
}
