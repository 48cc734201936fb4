//! What the detectors remember of a session. A call looks up a few keys, however long the session is.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::model::{
    AbsPath, AgentId, Bookmark, Judgement, Origin, SessionPaths, Tag, ToolLimits, Verdict, optional_text,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Key(pub u128);

/// A variant's position is part of each stored key, so a new variant goes at the end.
#[derive(Clone, Copy)]
pub enum StateKind {
    Call,
    Agent,
    /// The briefs given to subagents of one type.
    Briefs,
    Cwd,
    Seen,
    ReadRefused,
    ChangeRefused,
    /// A folder above a refused path.
    HoldsRefused,
    Downloaded,
    /// A file that this session made.
    Made,
    Approved,
    /// How far an agent's tokens have been counted.
    Counted,
    Origin,
    Holds,
    CommandRefused,
    /// A file whose content the session has read or written.
    Familiar,
    /// A mask that the model was given, by its digits.
    Mask,
    /// A secret that the model was given.
    Reached,
}

impl Key {
    pub fn new(kind: StateKind, parts: &[&str]) -> Self {
        let mut hash = Sha256::new_with_prefix([kind as u8]);
        for part in parts {
            hash.update(part);
            hash.update([0xff]);
        }
        Self(hash.finalize()[..16].iter().fold(0, |key, &byte| key << 8 | u128::from(byte)))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum StateValue {
    Forgotten,
    /// The value of one of the session's counters at the time.
    At(u64),
    Text(String),
    Words(Vec<u32>),
    Agent(Box<AgentState>),
    Open(Box<OpenCall>),
    /// A call that ran, with its digest.
    Ran(String),
    Refused,
    Counted(Box<Bookmark>),
    Origin(Box<Origin>),
    Holds(Vec<TrackedContent>),
    /// The session moved a file here that it had not made.
    MovedHere,
    RefusedPath {
        prompt: u64,
        digest: Box<str>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentState {
    pub limits: Option<ToolLimits>,
    pub brief: Option<Vec<u32>>,
}

/// A call that has been judged and has not ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OpenCall {
    #[serde(with = "optional_text")]
    pub tool_use_id: Option<String>,
    pub tool_name: String,
    pub agent_id: AgentId,
    pub agent_type: String,
    pub digest: String,
    pub seq: u64,
    pub prints_secrets: bool,
    /// The file that its output comes from.
    pub shows: Option<AbsPath>,
    /// The session's list of written secrets after this call, if the call changes it.
    #[serde(rename = "planted")]
    pub written_secrets: Option<Vec<WrittenSecret>>,
    pub judgement: Judgement,
    /// The verdict that the client was sent. In a replay it comes from the record, not from today's rules.
    #[serde(default)]
    pub answer: Verdict,
    /// The values to store if the call runs.
    pub if_ran: Vec<(Key, StateValue)>,
    /// The keys of the paths that count as refused if the call is denied.
    pub if_denied: Vec<Key>,
    /// The keys of the commands that count as refused if a person or the client forbids the call.
    #[serde(default)]
    pub if_forbidden: Vec<Key>,
}

/// Sensitive content that a file holds or a call carries.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrackedContent {
    pub tag: Tag,
    /// `None` for content that the session has not seen, such as an unread file's.
    pub origin: Option<Origin>,
    #[serde(rename = "trust")]
    pub certainty: Certainty,
}

/// Whether the file stays sensitive when a new scan finds nothing.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Certainty {
    /// It does: the content may be packed or encrypted, and the file has not changed since.
    Placed,
    /// It does not: the content was readable, so it has been removed.
    UnlessGone,
}

/// A file that git would track, into which this session put a secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WrittenSecret {
    pub path: AbsPath,
    pub origin: Option<Origin>,
    /// A staged secret stays in git's index even if the file changes.
    pub staged: bool,
}

/// The part of the state whose size does not depend on the session's length.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StateHeader {
    #[serde(rename = "place")]
    pub session_paths: Option<SessionPaths>,
    /// Counts the calls that may have changed something.
    pub changes: u64,
    /// Counts the person's prompts.
    pub prompts: u64,
    /// Whether a path or a command was refused since the last prompt.
    pub refusals: bool,
    /// Where content of each tag first entered.
    pub seen: Vec<(Tag, Origin)>,
    /// Whether any file is known to hold sensitive content.
    #[serde(rename = "has_cargo")]
    pub tracks_files: bool,
    #[serde(rename = "planted")]
    pub written_secrets: Vec<WrittenSecret>,
    /// When the session first ran a program that may create files unseen.
    #[serde(default)]
    pub first_program: Option<chrono::DateTime<chrono::Utc>>,
    /// Whether the model has been given any mask.
    #[serde(default)]
    pub has_redacted: bool,
    /// The highest `call_number` so far.
    #[serde(default)]
    pub ended_calls: u64,
    /// The latest open calls, each with whether it is the main agent's.
    pub open: Vec<(Key, bool)>,
}

/// Looks up the values that earlier hook processes stored.
pub type Archive = Box<dyn Fn(Key) -> Option<StateValue>>;

#[derive(Default)]
pub struct SessionState {
    pub session: StateHeader,
    /// The values set by this process.
    pub values: HashMap<Key, StateValue>,
    archive: Option<Archive>,
    /// The keys given to [`Self::set_until_change`] since the last change.
    until_change: Vec<Key>,
    /// Only the hook asks how a call ended, so a replay keeps no value for each call.
    is_replay: bool,
}

impl SessionState {
    pub fn resume(session: StateHeader, archive: Archive) -> Self {
        Self { session, archive: Some(archive), ..Self::default() }
    }

    pub fn for_replay() -> Self {
        Self { is_replay: true, ..Self::default() }
    }

    pub fn get(&self, key: Key) -> Option<StateValue> {
        let value = self.values.get(&key).cloned().or_else(|| self.archive.as_ref()?(key));
        value.filter(|value| *value != StateValue::Forgotten)
    }

    pub fn set(&mut self, key: Key, value: StateValue) {
        self.session.tracks_files |= matches!(value, StateValue::Holds(_));
        let is_never_looked_up = self.is_replay && matches!(value, StateValue::Ran(_) | StateValue::Refused);
        if is_never_looked_up || (value == StateValue::Forgotten && self.archive.is_none()) {
            self.values.remove(&key);
        } else {
            self.values.insert(key, value);
        }
    }

    /// Stores the present count of changes under `key`.
    pub fn set_until_change(&mut self, key: Key) {
        self.until_change.push(key);
        self.set(key, StateValue::At(self.session.changes));
    }

    /// Counts a change. The values that hold an earlier count can never match again, so they are dropped to save memory.
    pub fn count_change(&mut self) {
        self.session.changes += 1;
        for key in self.until_change.drain(..) {
            self.values.remove(&key);
        }
    }

    /// Stores an agent's working folder. Only the hook asks for that, so a replay leaves it out.
    pub fn note_cwd(&mut self, agent_id: &AgentId, cwd: &str) {
        if !self.is_replay && self.text(StateKind::Cwd, agent_id.stored()).as_deref() != Some(cwd) {
            self.set(Key::new(StateKind::Cwd, &[agent_id.stored()]), StateValue::Text(cwd.into()));
        }
    }

    pub fn text(&self, kind: StateKind, name: &str) -> Option<String> {
        match self.get(Key::new(kind, &[name]))? {
            StateValue::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn agent(&self, id: &AgentId) -> Option<AgentState> {
        match self.get(Key::new(StateKind::Agent, &[id.subagent()?]))? {
            StateValue::Agent(agent) => Some(*agent),
            _ => None,
        }
    }

    pub fn counted(&self, agent_id: &AgentId) -> Option<Bookmark> {
        match self.get(Key::new(StateKind::Counted, &[agent_id.stored()]))? {
            StateValue::Counted(bookmark) => Some(*bookmark),
            _ => None,
        }
    }

    pub fn open_call(&self, key: Key) -> Option<OpenCall> {
        match self.get(key)? {
            StateValue::Open(call) => Some(*call),
            _ => None,
        }
    }
}

/// Calls without an id, as home-made agents send them, are paired by their content.
pub fn call_key(tool_use_id: Option<&str>, agent_id: &AgentId, digest: &str) -> Key {
    match tool_use_id {
        None => Key::new(StateKind::Call, &[agent_id.stored(), digest]),
        Some(id) => Key::new(StateKind::Call, &[id]),
    }
}
