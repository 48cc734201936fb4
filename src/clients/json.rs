//! Repairs a client's JSON so that serde_json accepts it.

use std::borrow::Cow;

/// The text of a payload, or of a line of a transcript, so that no bad character in it can lose the rest.
pub fn text(bytes: &mut [u8]) -> Cow<'_, str> {
    replace_lone_surrogates(bytes);
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii();
    // The strict check is several times faster.
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::from)
}

/// Node writes half a surrogate pair where it cuts a string, and serde_json would refuse the whole text for it.
fn replace_lone_surrogates(json: &mut [u8]) {
    let unit = |json: &[u8], at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut done = 0;
    let escapes = memchr::memmem::Finder::new(b"\\u");
    while let Some(at) = escapes.find(&json[done..]).map(|found| done + found) {
        done = at + 2;
        let is_escaped = json[..at].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1;
        if is_escaped {
            continue;
        }
        match unit(json, at) {
            Some(0xd800..=0xdbff) if matches!(unit(json, at + 6), Some(0xdc00..=0xdfff)) => done = at + 12,
            Some(0xd800..=0xdfff) => json[at + 2..at + 6].copy_from_slice(b"fffd"),
            _ => {}
        }
    }
}
