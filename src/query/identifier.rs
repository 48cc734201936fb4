//! Validated identifiers. Every string in an entry is one, which keeps content out of entries.

use std::fmt;

use serde::{Deserialize, Serialize};

const INVALID: &str = "invalid";

/// 1 to 256 ASCII letters, digits, `_`, `.`, `:` or `-`; `/` too for an agent. Anything else becomes `invalid`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "String")]
pub struct Id(String);

impl Id {
    pub fn new(text: &str) -> Self {
        if text.contains('/') { Self(INVALID.into()) } else { Self::of_agent(text) }
    }

    pub fn of_agent(text: &str) -> Self {
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_.:-/".contains(&byte);
        Self(if (1..=256).contains(&text.len()) && text.bytes().all(plain) { text } else { INVALID }.into())
    }

    /// For the name of a user, host or project: each character that an identifier cannot have becomes `_`.
    pub fn of_name(name: &str) -> Self {
        let plain = |c: char| if c.is_ascii_alphanumeric() || "_.:-".contains(c) { c } else { '_' };
        Self::new(&name.chars().take(256).map(plain).collect::<String>())
    }

    /// `None` for an id that the event did not have.
    pub fn optional(text: &str) -> Option<Self> {
        (!text.is_empty()).then(|| Self::new(text))
    }

    pub fn is_valid(&self) -> bool {
        self.0 != INVALID
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<String> for Id {
    fn from(text: String) -> Self {
        Self::of_agent(&text)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A UUID of version 8 that depends only on `parts`.
pub fn uuid(parts: &[&str]) -> Id {
    use sha2::{Digest, Sha256};
    let hash = Sha256::digest(parts.join("\0"));
    Id(uuid::Builder::from_custom_bytes(std::array::from_fn(|at| hash[at])).into_uuid().to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_identifiers_pass() {
        assert!(["toolu_01:a.b-c", &"x".repeat(256)].iter().all(|text| Id::new(text).is_valid()));
        assert!(
            ["", "a b", "/etc/passwd", "é", &"x".repeat(257)].iter().all(|text| !Id::new(text).is_valid())
        );
        assert!(Id::of_agent("team/bot").is_valid());
    }
}
