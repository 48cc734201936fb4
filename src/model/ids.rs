//! Identifiers that are safe by construction.

use std::fmt;

use sha2::{Digest, Sha256};

/// A session's id, safe to use as the start of a file name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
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
