//! All the code that knows a particular client: its payloads, tool names, replies, settings and files.
//!
//! A client is a folder here that implements [`Client`] and [`Setup`], and a row in [`ALL`] and [`PROFILES`].

mod action;
mod claude;
mod codex;
mod copilot;
mod event;
pub mod fields;
mod gemini;
mod hook_command;
mod hook_entries;
mod installation;
mod json;
mod mcp;
mod opencode;
mod payload;
#[cfg(test)]
mod recorded;
mod settings_file;
pub mod setup;
mod typed;
mod unknown_tool;

pub use action::{Action, Call};
pub use event::{Decision, Decoded, Ending, Event, MASK_NOTE, Objection, ToolOutput};
pub use payload::RawPayload;

use std::borrow::Cow;
use std::io::Read;
use std::path::Path;

use serde_json::Value;

use crate::model::{
    AbsPath, AgentId, Allowed, Bookmark, CallSummary, ClientKind, ClientProfile, EventKind, Record, Spending,
    Subagent, path,
};
use crate::shell::Analysis;
use setup::Setup;
use typed::TypedTools;

/// In the order of [`ClientKind`].
const ALL: &[&dyn Client] =
    &[&claude::Claude, &codex::Codex, &gemini::Gemini, &copilot::Copilot, &opencode::OpenCode];
pub const PROFILES: &[&ClientProfile] =
    &[&claude::PROFILE, &codex::PROFILE, &gemini::PROFILE, &copilot::PROFILE, &opencode::PROFILE];

/// The largest payload that is read whole.
pub const MAX_PAYLOAD_BYTES: u64 = 64 << 20;

pub fn get(kind: ClientKind) -> &'static dyn Client {
    ALL[kind as usize]
}

/// The client that sent a payload: `named`, unless the payload is plainly another's.
pub fn sender(named: &'static dyn Client, payload: &RawPayload) -> &'static dyn Client {
    std::iter::once(&named).chain(ALL).find(|client| client.has_sent(payload)).map_or(named, |client| *client)
}

/// Whether this text, written into a settings file, turns any client's hooks off.
pub fn turns_hooks_off(text: &str) -> bool {
    ALL.iter().any(|client| client.turns_hooks_off(text))
}

/// What the hook needs of a client.
pub trait Client: Sync {
    fn profile(&self) -> &'static ClientProfile;

    fn setup(&self) -> &dyn Setup;

    /// Whether a payload has a mark that only this client's payloads have.
    fn has_sent(&self, payload: &RawPayload) -> bool;

    /// It never fails: what cannot be read is a fault in the result. `assumed` is the event to take if the payload
    /// names none.
    fn decode_raw(&self, payload: RawPayload, assumed: Option<EventKind>) -> Decoded;

    /// Reads a payload to its end, and decodes it.
    fn decode(&self, payload: &mut dyn Read, assumed: Option<EventKind>) -> Decoded {
        self.decode_raw(RawPayload::read(payload), assumed)
    }

    /// Whether another client sent this payload, having found the hook in this client's settings. The hook then does
    /// nothing, because that client has a hook of its own, and the event would be recorded twice.
    fn is_borrowed(&self, _: &RawPayload) -> bool {
        false
    }

    /// The text for standard output, or `None` if there is nothing to say.
    fn encode(&self, decision: Decision) -> Option<String>;

    /// What a tool does with this input.
    fn action(&self, tool: &str, input: &Value) -> Action;

    /// A call made from what a person types: perhaps a tool's name, and a command, a path or a URL.
    fn typed_call(&self, tool: Option<&str>, target: &str) -> Result<Call, String> {
        let (tool, input) = typed::call(self.typed_tools(), tool, target)?;
        Ok(self.call(None, tool, input))
    }

    fn typed_tools(&self) -> &'static TypedTools;

    fn call(&self, id: Option<String>, tool: String, input: Value) -> Call {
        Call { id: id.filter(|id| !id.is_empty()), action: self.action(&tool, &input), tool, input }
    }

    /// The session's project, if the client tells it to its hooks through the environment.
    fn project_from_environment(&self) -> Option<String> {
        None
    }

    /// The id of the session that started this process.
    fn session_from_environment(&self) -> Option<String> {
        None
    }

    fn folders(&self, home: &str) -> Folders;

    /// The folders of the user who owns this transcript, who may be another user or on another machine.
    fn folders_of_transcript(&self, transcript: &str) -> Option<Folders> {
        let config = self.profile().paths.config;
        let home = AbsPath::new(AbsPath::new(transcript).split_once(&format!("/{config}/"))?.0);
        Some(Folders { config: path::resolve(&home, config), home })
    }

    /// By default pd reads none of the client's settings.
    fn settings(&self, _: &Folders, _project: &str) -> Box<dyn Settings> {
        Box::new(NoSettings)
    }

    /// The tools and the brief of the subagent behind an event. Its definition is looked for in `projects`.
    fn subagent(
        &self,
        decoded: &Decoded,
        _: &Folders,
        _projects: &[&str],
        _transcripts: Option<&Path>,
    ) -> Subagent {
        decoded.subagent.clone()
    }

    /// If this event ends a turn, the tokens that the session's agents have used since `counted`.
    fn spending(&self, decoded: &Decoded, counted: &dyn Fn(&AgentId) -> Option<Bookmark>) -> Vec<Spending>;

    /// Whether this text, written into a settings file, turns the client's hooks off.
    fn turns_hooks_off(&self, text: &str) -> bool;
}

/// A user's home, and the client's configuration folder for that user.
#[derive(Clone)]
pub struct Folders {
    pub home: AbsPath,
    pub config: AbsPath,
}

/// What a client's own settings say about a session.
pub trait Settings {
    /// The folders that the user added to the project.
    fn added_folders(&self) -> Vec<AbsPath>;

    /// The client's temp and working folders, where they were moved.
    fn scratch_folders(&self) -> Vec<AbsPath>;

    /// Whether a deny rule takes away the whole tool.
    fn denies_tool(&self, tool: &str) -> bool;

    /// How the call matches the user's allow rules, if it does.
    fn allows(&self, call: &Call, analysis: &Analysis, cwd: &str) -> Option<Allowed>;
}

struct NoSettings;

impl Settings for NoSettings {
    fn added_folders(&self) -> Vec<AbsPath> {
        Vec::new()
    }

    fn scratch_folders(&self) -> Vec<AbsPath> {
        Vec::new()
    }

    fn denies_tool(&self, _: &str) -> bool {
        false
    }

    fn allows(&self, _: &Call, _: &Analysis, _: &str) -> Option<Allowed> {
        None
    }
}

/// The summary of a record's call. Format 1 and `capture: metadata` do not store it, and then the client works it out.
pub fn summary_of(record: &Record) -> Cow<'_, CallSummary> {
    match &record.action {
        Some(summary) => Cow::Borrowed(summary),
        None => Cow::Owned(
            get(record.client).action(&record.tool_name, &record.tool_input).summary(&record.tool_input),
        ),
    }
}

/// The event behind one of agent-pd's records. That tool knows only Claude Code.
pub fn decode_agent_pd(record: &Record) -> Decoded {
    claude::payload::Payload::of_agent_pd(record).decode()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lists_of_clients_agree() {
        assert_eq!((ALL.len(), PROFILES.len()), (ClientKind::ALL.len(), ClientKind::ALL.len()));
        for (kind, profile) in ClientKind::ALL.iter().zip(PROFILES) {
            assert_eq!((get(*kind).profile().kind, profile.kind), (*kind, *kind));
        }
    }

    #[test]
    fn every_client_takes_any_payload_and_is_silent_without_an_objection() {
        for client in ALL {
            for payload in ["", "[", "{\"a\":", "\u{0}"] {
                let decoded = client.decode(&mut payload.as_bytes(), None);
                assert!(decoded.fault.is_some() && decoded.event.kind().is_none(), "{payload:?}");
            }
            assert_eq!(client.encode(Decision::default()), None);
            assert!(
                client.encode(Decision::unanalysed("a cause")).is_some_and(|reply| reply.contains("a cause"))
            );
            assert!(matches!(client.action("NoSuchTool", &Value::Null), Action::Unknown));
        }
    }
}
