//! One event, as the log holds it. Its field names are format version 1, and agent-pd's where it has them.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Effect, Judgement, Outcome, Place, Print, Tag, is_default, named_enum};

pub const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// 0 in agent-pd's records.
    pub v: u32,
    /// 0 in agent-pd's unchained lines. The log sets `seq`, `chain` and `nonce` when it appends.
    pub seq: u64,
    #[serde(skip_serializing)]
    pub chain: String,
    pub nonce: String,
    /// RFC 3339 in UTC; local and zoneless in agent-pd's records.
    pub ts: String,
    pub event: String,
    pub session_id: String,
    /// Empty for the main agent, like `agent_type`.
    pub agent_id: String,
    pub agent_type: String,
    pub tool_name: String,
    pub tool_input: Value,
    /// `"deny"` for a refused call.
    pub decision: Option<String>,
    pub reason: Option<String>,
    pub cwd: String,
    pub permission_mode: Option<String>,
    pub transcript_path: String,
    #[serde(skip_serializing_if = "is_default")]
    pub tool_use_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    pub prompt_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<Place>,
    /// Written where it differs from the default.
    #[serde(skip_serializing_if = "is_default")]
    pub capture: Capture,
    /// The payload's fields that pd does not know, by name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unknown_fields: Vec<String>,
    /// What agent-pd kept of the payload's other fields.
    #[serde(rename = "_extra", skip_serializing)]
    pub extra: Value,
    /// Damage that the log found, and got past, before it appended this record.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub repairs: Vec<Repair>,
}

named_enum! {
    /// How much content a record holds.
    #[derive(Default)]
    Capture {
        Metadata = "metadata",
        #[default]
        Evidence = "evidence",
        Full = "full",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Repair {
    /// A write was cut short. Its fragment is a line of its own before this record.
    Fragment { bytes: u64, sha256: String },
    /// The head file was missing or unreadable, so a tail cut off before now would not show.
    HeadLost,
}

/// A subagent's definition, as far as it restricts tools.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolLimits {
    /// `None` inherits every tool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tools: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub disallowed: Vec<String>,
}

named_enum! {
    /// How a call matches the user's `permissions.allow` rules.
    Allowed {
        /// Only through a rule that names no command, such as a bare `Bash`.
        Broadly = "broadly",
        ByName = "by_name",
    }
}
