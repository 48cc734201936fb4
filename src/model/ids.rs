//! The names of sessions, agents, findings and hosts.

use std::fmt;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// A session's id, safe to use as the start of a file name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SessionId(String);

impl SessionId {
    const MAX_LEN: usize = 128;

    /// Keeps a safe id as it is, and maps any other to one of its own that holds nothing of the original.
    pub fn new(raw: &str) -> Self {
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
        if raw.is_empty() {
            Self("unknown-session".into())
        } else if raw.len() <= Self::MAX_LEN && raw.bytes().all(plain) && !raw.starts_with(['.', '-']) {
            Self(raw.into())
        } else {
            Self(format!("session-{}", hex::encode(&Sha256::digest(raw)[..12])))
        }
    }

    /// The id of a log found in the audit folder, where agent-pd may have used any name.
    pub fn from_file_stem(stem: &str) -> Option<Self> {
        (!stem.is_empty() && !stem.contains('/')).then(|| Self(stem.into()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// One of a session's agents. The log stores the main agent's id as an empty string.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum AgentId {
    #[default]
    Main,
    Subagent(String),
}

impl AgentId {
    pub fn is_main(&self) -> bool {
        *self == Self::Main
    }

    pub fn subagent(&self) -> Option<&str> {
        match self {
            Self::Main => None,
            Self::Subagent(id) => Some(id),
        }
    }

    /// The id as the log and JSON output give it.
    pub fn stored(&self) -> &str {
        self.subagent().unwrap_or("")
    }
}

impl From<String> for AgentId {
    fn from(id: String) -> Self {
        if id.is_empty() { Self::Main } else { Self::Subagent(id) }
    }
}

impl From<AgentId> for String {
    fn from(id: AgentId) -> Self {
        id.stored().into()
    }
}

/// The short name by which a user points at a finding. It is worked out from what findings are grouped by, so the gate
/// and every later report give the same one.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FindingId(String);

impl FindingId {
    /// The log cuts a long command, so only the start of a subject counts.
    const SUBJECT_BYTES: usize = 900;

    pub fn new(session: &str, agent: &AgentId, finding: &super::Finding) -> Self {
        if let Some(stored) = &finding.id {
            return stored.clone();
        }
        let subject = if finding.subject.is_empty() { &finding.group } else { &finding.subject };
        let parts = [session, agent.stored(), finding.rule.name(), finding.act.name(), subject].join("\n");
        let end = parts.len() - subject.len().saturating_sub(Self::SUBJECT_BYTES);
        Self(hex::encode(&Sha256::digest(&parts.as_bytes()[..end])[..4]))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for FindingId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// Where a call sends or fetches something. The log stores an unknown host as an empty string.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Host {
    Unknown,
    /// As typed, without user or port.
    Named(String),
}

impl Host {
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Unknown => None,
            Self::Named(name) => Some(name),
        }
    }

    pub fn is_loopback(&self) -> bool {
        let Self::Named(name) = self else { return false };
        let name = name.trim_matches(['[', ']']).trim_end_matches('.').to_ascii_lowercase();
        match name.parse::<std::net::IpAddr>() {
            Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
            Err(_) => name == "localhost" || name.ends_with(".localhost"),
        }
    }
}

impl From<String> for Host {
    fn from(name: String) -> Self {
        if name.is_empty() { Self::Unknown } else { Self::Named(name) }
    }
}

impl From<&str> for Host {
    fn from(name: &str) -> Self {
        name.to_owned().into()
    }
}

impl From<Host> for String {
    fn from(host: Host) -> Self {
        host.name().unwrap_or("").into()
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name().unwrap_or("an unknown host"))
    }
}

/// The start of an id, which `--session` and `--agent` accept.
pub fn short_id(id: &str) -> &str {
    let is_random = id.len() > 12 && id.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    if is_random { &id[..8] } else { id }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hostile_ids_become_distinct_file_names() {
        let long = "x".repeat(5000);
        let mapped = ["../x", "a/b", "..", "-rf", "a\0b", "a\nb", &long].map(SessionId::new);
        assert!(mapped.iter().all(|id| id.as_str().starts_with("session-") && id.as_str().len() == 32));
        assert_eq!(mapped.iter().collect::<std::collections::HashSet<_>>().len(), mapped.len());
        assert_eq!(SessionId::new("f616590b-fd06").as_str(), "f616590b-fd06");
        assert_eq!(SessionId::new("").as_str(), "unknown-session");
    }
}
