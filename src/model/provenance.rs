//! The state of pd when it judged a call, which a fleet's view is made from.

use serde::{Deserialize, Serialize};

use super::is_default;

/// Identifies the organisation's rules that were in force.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Policy {
    /// Of the text of the organisation's files; `None` if there is none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hash: Option<String>,
    /// Whether one of them was unreadable or had an error.
    #[serde(rename = "broken", skip_serializing_if = "is_default")]
    pub is_broken: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Provenance {
    /// pd's version.
    pub version: String,
    /// Whether the gate was on.
    #[serde(skip_serializing_if = "is_default")]
    pub enforce: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub policy: Policy,
    /// The project's name, if a sink asks for it and the log holds no paths.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
}
