//! The metadata entry. No field of it can hold a command, a path, a URL, output or prose.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize, Serializer};

use super::identifier::Id;
use crate::model::{
    ClientKind, ExternalType, PermissionLevel, Resource, Rule, Scored, Status, Tag, Verdict, is_default,
    named_enum, timestamp,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// A UUID that is the same on every retry.
    pub id: Id,
    #[serde(serialize_with = "with_millis")]
    pub timestamp: DateTime<Utc>,
    /// Absent for what an agent reported itself, and in the entries of earlier releases.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub client: Option<ClientKind>,
    /// Absent in the entries of earlier releases.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
    pub agent: Agent,
    pub action: Action,
    pub outcome: Outcome,
    #[serde(default, skip_serializing_if = "is_default")]
    pub resources: Resources,
    pub security: Security,
    pub witness: Witness,
    /// The agent reported this action itself, and no hook observed it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub self_reported: bool,
}

/// Where an entry comes from, and the state of pd there when the call was made.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Source {
    /// Absent only if the audit folder has no id and is not writable.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub machine: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<Id>,
    /// Whether the gate was on.
    pub enforce: bool,
    /// The hash of the organisation's rules, or [`NO_POLICY`]. Absent if the record does not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<Id>,
    #[serde(skip_serializing_if = "is_default")]
    pub policy_broken: bool,
    /// Whether the call was read from a transcript, and not seen by the hook.
    #[serde(skip_serializing_if = "is_default")]
    pub imported: bool,
    /// These three are only for a sink whose `identify` names them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<Id>,
}

pub const NO_POLICY: &str = "none";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Agent {
    pub id: Id,
    pub session_id: Id,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversation_id: Option<Id>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Action {
    #[serde(rename = "type")]
    pub kind: ActionType,
    pub name: Id,
    /// The identifiers, under the type's name.
    #[serde(flatten)]
    pub details: Option<Details>,
}

named_enum! {
    ActionType {
        Tool = "tool",
        Skill = "skill",
        External = "external",
        Decision = "decision",
        Error = "error",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Details {
    Tool {
        name: Id,
        #[serde(skip_serializing_if = "Option::is_none")]
        tool_use_id: Option<Id>,
    },
    Skill {
        name: Id,
        operation: Id,
        #[serde(skip_serializing_if = "Option::is_none")]
        request_id: Option<Id>,
    },
    External {
        #[serde(rename = "type")]
        kind: ExternalType,
        #[serde(skip_serializing_if = "Option::is_none")]
        request_id: Option<Id>,
    },
    Decision {
        #[serde(skip_serializing_if = "Option::is_none")]
        policy_id: Option<Id>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        options_considered: Vec<Scored<Id>>,
        chosen: Id,
        #[serde(skip_serializing_if = "Option::is_none")]
        confidence: Option<f64>,
    },
}

impl Action {
    /// The id of the tool call or request.
    pub fn call_id(&self) -> Option<&Id> {
        match self.details.as_ref()? {
            Details::Tool { tool_use_id: id, .. }
            | Details::Skill { request_id: id, .. }
            | Details::External { request_id: id, .. } => id.as_ref(),
            Details::Decision { .. } => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub status: Status,
    #[serde(default, skip_serializing_if = "is_default")]
    pub result: Counts,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_lines: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows_returned: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub results_returned: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Error {
    /// A fixed code.
    #[serde(rename = "type")]
    pub code: Id,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Resources {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens_input: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens_output: Option<u64>,
    /// In whole millionths of a dollar, as a database keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Security {
    pub permission_level: PermissionLevel,
    pub resources_accessed: Vec<Accessed>,
    pub sensitive_data_accessed: bool,
    pub tags: Vec<Tag>,
    pub rules: Vec<Rule>,
    pub risk: u8,
    pub verdict: Verdict,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Accessed {
    #[serde(rename = "type")]
    pub class: Resource,
}

/// The seq and chain value of the record that the entry was built from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Witness {
    pub seq: u64,
    /// Absent for agent-pd's unchained lines.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chain: Option<Id>,
    /// The call's number among those of its session that ended, from 1. A gap shows that an entry is missing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<u64>,
}

fn with_millis<S: Serializer>(time: &DateTime<Utc>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&timestamp(*time))
}
