//! The `\uXXXX` escapes in JSON text that has not been parsed.

/// The length of one escape.
pub const LEN: usize = 6;

/// The UTF-16 code unit of the escape that starts at `at`. It is `None` also if the backslash there is itself escaped.
pub fn code_unit(json: &[u8], at: usize) -> Option<u16> {
    let mut unit = [0; 2];
    hex::decode_to_slice(json.get(at..at + LEN)?.strip_prefix(b"\\u")?, &mut unit).ok()?;
    let backslashes = json[..at].iter().rev().take_while(|&&byte| byte == b'\\').count();
    backslashes.is_multiple_of(2).then_some(u16::from_be_bytes(unit))
}
