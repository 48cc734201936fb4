//! Tags and fingerprints: what the log keeps in place of sensitive content.

use serde::{Deserialize, Serialize};

use super::named_enum;

named_enum! {
    Tag {
        Secret = "secret",
        Pii = "pii",
        Internal = "internal",
    }
}

/// A keyed fingerprint of a value. With the key it lets pd recognise the value again, inside any text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Print {
    pub tag: Tag,
    /// The value's length in bytes.
    pub len: u16,
    /// A short keyed hash of a small part of the value, which finds candidates in one pass.
    pub anchor: u32,
    /// A keyed hash of the whole value, which confirms a candidate.
    pub mac: u64,
}

impl From<Print> for String {
    fn from(print: Print) -> Self {
        format!("{}:{:016x}:{:x}:{:x}", print.tag, print.mac, print.anchor, print.len)
    }
}

impl TryFrom<String> for Print {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let mut parts = text.split(':');
        let mut parse = || {
            Some(Self {
                tag: Tag::named(parts.next()?)?,
                mac: u64::from_str_radix(parts.next()?, 16).ok()?,
                anchor: u32::from_str_radix(parts.next()?, 16).ok()?,
                len: u16::from_str_radix(parts.next()?, 16).ok()?,
            })
        };
        parse().ok_or("not a fingerprint")
    }
}
