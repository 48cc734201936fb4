//! Repairs a client's JSON so that serde_json accepts it.

use std::borrow::Cow;

use crate::model::json_escape::{LEN, code_unit};

/// The text of a payload, or of a line of a transcript, so that no bad character in it can lose the rest.
pub fn text(bytes: &mut [u8]) -> Cow<'_, str> {
    replace_lone_surrogates(bytes);
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii();
    // The strict check is several times faster.
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::from)
}

/// Node writes half a surrogate pair where it cuts a string, and serde_json would refuse the whole text for it.
fn replace_lone_surrogates(json: &mut [u8]) {
    let mut done = 0;
    let escapes = memchr::memmem::Finder::new(b"\\u");
    while let Some(at) = escapes.find(&json[done..]).map(|found| done + found) {
        done = at + 2;
        match code_unit(json, at) {
            Some(0xd800..=0xdbff) if matches!(code_unit(json, at + LEN), Some(0xdc00..=0xdfff)) => {
                done = at + 2 * LEN
            }
            Some(0xd800..=0xdfff) => json[at + 2..at + LEN].copy_from_slice(b"fffd"),
            _ => {}
        }
    }
}
