//! How pd lays a record out on a line: its canonical form, escaped to ASCII, with `chain` added last.
//! Such a line can be hashed without being parsed.

use std::borrow::Cow;

use memchr::memmem::Finder;

use super::chain::{ChainKey, Hex, Link};
use crate::model::json_escape;

const BEFORE_CHAIN: &[u8] = b",\"chain\":\"";
const AFTER_CHAIN: &[u8] = b"\"}";
/// The length of what [`split`] takes off a line.
pub const ENDING_LEN: usize = BEFORE_CHAIN.len() + size_of::<Hex>() + AFTER_CHAIN.len();

/// Adds the line, and its newline, of a record with this canonical form.
pub fn write(out: &mut Vec<u8>, canonical: &[u8], chain: &Hex) {
    let body = canonical.strip_suffix(b"}").unwrap_or(canonical);
    write_ascii(out, body);
    out.extend([BEFORE_CHAIN, chain, AFTER_CHAIN, b"\n"].concat());
}

/// Adds JSON text with its other characters escaped. agent-pd splits lines at U+2028, and cannot read a log in which
/// a character is torn in two.
pub fn write_ascii(out: &mut Vec<u8>, json: &[u8]) {
    if json.is_ascii() {
        return out.extend(json);
    }
    for unit in String::from_utf8_lossy(json).encode_utf16() {
        match unit {
            0..0x80 => out.push(unit as u8),
            _ => out.extend(format!("\\u{unit:04x}").bytes()),
        }
    }
}

/// Splits a line in this layout into the text before its `chain` and the chain hash.
pub fn split(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let (body, ending) = line.split_at(line.len().checked_sub(ENDING_LEN)?);
    Some((body, ending.strip_prefix(BEFORE_CHAIN)?.strip_suffix(AFTER_CHAIN)?))
}

/// Whether `piece` begins as every line of pd's does: with `agent_id`, or a key that sorts just before it.
pub fn begins_line(piece: &[u8]) -> bool {
    piece.iter().zip(b"{\"a").all(|(byte, expected)| byte == expected)
}

/// Verifies ordinary lines by hashing them, without parsing their JSON.
pub struct FastVerifier {
    seq: Finder<'static>,
    repairs: Finder<'static>,
    stripped: Finder<'static>,
    escape: Finder<'static>,
}

impl FastVerifier {
    pub fn new() -> Self {
        Self {
            seq: Finder::new("\"seq\":"),
            repairs: Finder::new("\"repairs\":"),
            stripped: Finder::new("\"stripped\":"),
            escape: Finder::new("\\u"),
        }
    }

    /// The chain hash of `line`, if it is certainly the record after `last`, lists no repair and is not stripped.
    /// `None` means that the line has to be parsed.
    pub fn follows<'a>(&self, line: &'a [u8], last: &Link, key: &ChainKey) -> Option<&'a str> {
        let (body, chain) = split(line)?;
        let next = last.seq.checked_add(1)?;
        let ordinary =
            self.seq.find_iter(body).any(|at| number(&body[at + self.seq.needle().len()..]) == Some(next))
                && self.repairs.find(body).is_none()
                && self.stripped.find(body).is_none();
        let linked = ordinary && key.link(&last.chain, &[&self.unescape(body), b"}"]) == chain;
        std::str::from_utf8(chain).ok().filter(|_| linked)
    }

    /// Undoes the escaping that [`write`] does.
    fn unescape<'a>(&self, body: &'a [u8]) -> Cow<'a, [u8]> {
        let (mut out, mut copied) = (Vec::new(), 0);
        for at in self.escape.find_iter(body) {
            if at < copied {
                continue;
            }
            let units =
                [at, at + json_escape::LEN].into_iter().map_while(|at| json_escape::code_unit(body, at));
            if let Some(Ok(c @ '\u{80}'..)) = char::decode_utf16(units).next() {
                out.reserve(body.len() - copied);
                out.extend(&body[copied..at]);
                out.extend(c.encode_utf8(&mut [0; 4]).as_bytes());
                copied = at + json_escape::LEN * c.len_utf16();
            }
        }
        if copied == 0 {
            return Cow::Borrowed(body);
        }
        out.extend(&body[copied..]);
        Cow::Owned(out)
    }
}

/// The number that `text` begins with.
fn number(text: &[u8]) -> Option<u64> {
    let mut digits = text.iter().take_while(|byte| byte.is_ascii_digit());
    digits.try_fold(0u64, |sum, digit| sum.checked_mul(10)?.checked_add(u64::from(digit - b'0')))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::audit::canonical;

    #[test]
    fn any_text_is_written_as_ascii_and_takes_the_fast_path() {
        for text in ["plain", "é\u{2028}😀\u{7f}\u{1}", r"\u00e9 \\u00e9 \é", "\"repairs\":"] {
            let canonical = canonical::of_value(&serde_json::json!({"a": text, "seq": 1})).unwrap();
            let (key, mut line) = (ChainKey::new(b"key"), Vec::new());
            write(&mut line, &canonical, &key.link("", &[&canonical]));
            assert!(line.is_ascii());
            assert_eq!(serde_json::from_slice::<serde_json::Value>(&line).unwrap()["a"], text);
            assert!(
                FastVerifier::new().follows(line.trim_ascii(), &Link::default(), &key).is_some(),
                "{text}"
            );
        }
    }
}
