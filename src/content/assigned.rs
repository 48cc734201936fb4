//! Values given to secret-looking names, in any syntax, and passwords in URLs.

use std::ops::Range;

use super::bytes::{
    ALNUM, BASE64, BLANK, Class, DIGIT, DOTTED, WORD, after, byte_at, byte_before, contains, ends_with,
    line_before, listed, past_escape,
};
use super::names::{names_a_password, names_a_secret};
use super::scan::Hit;
use super::value::{Bar, PUNCTUATION, SPACE, is_digest, is_member_access, is_uuid, value_at};

const MAX_NAME: usize = 80;
/// A rejected value this long is not searched for further names, which keeps the work linear.
const LONG_VALUE: usize = 48;

static AFTER_NAME: Class = BLANK.and("\"'\\]");
static TYPE: Class = ALNUM.and(" &'");
static ENDS_AUTHORITY: Class = SPACE.and("/\"'`\\<>");

pub fn find(text: &[u8], sensitive: bool, hits: &mut Vec<Hit>) {
    let mut resume = 0;
    for at in memchr::memchr3_iter(b'=', b':', b'>', text) {
        if at < resume {
            continue;
        }
        if after(text, at).starts_with(b"://") {
            hits.extend(url_password(text, at + 3).map(|range| Hit::secret("url_password", range)));
        } else if let Some(found) = Assignment::at(text, at, sensitive) {
            if found.holds_a_secret(text, sensitive) {
                hits.push(Hit::secret("named_secret", found.value.clone()));
                resume = found.value.end;
            } else if found.value.len() > LONG_VALUE
                && !contains(&text[found.value.clone()][..LONG_VALUE], "://")
            {
                resume = found.value.end;
            }
        }
    }
}

struct Assignment {
    name: Range<usize>,
    sign: usize,
    value: Range<usize>,
    /// The value follows `Bearer`, `Basic` or the like.
    has_scheme: bool,
}

impl Assignment {
    fn at(text: &[u8], sign: usize, sensitive: bool) -> Option<Self> {
        let sign_length = match after(text, sign) {
            [b':', b':', ..] | [b'=', b'=', ..] => return None,
            [b':', b'=', ..] | [b'=', b'>', ..] => 2,
            _ => 1,
        };
        let name = secret_name_before(text, sign)?;
        let mut start = BLANK.end(text, sign + sign_length);
        // `TOKEN= command` leaves the variable empty.
        if text[sign] == b'=' && name.end == sign && start > sign + sign_length {
            return None;
        }
        start += usize::from(matches!(after(text, start), [b'b' | b'r', b'"' | b'\'', ..]));
        let is_setting = sensitive && text[sign] != b'>' && starts_a_line(text, name.start);
        let mut value = value_at(text, start, if is_setting { &SPACE } else { &PUNCTUATION });
        let scheme = ALNUM.end(&text[..value.end], value.start);
        let has_scheme = byte_at(text, scheme) == b' '
            && listed("bearer basic token bot apikey", &text[value.start..scheme]);
        if has_scheme {
            value = value_at(text, scheme + 1, &PUNCTUATION);
        }
        Some(Self { name, sign, value, has_scheme })
    }

    fn holds_a_secret(&self, text: &[u8], sensitive: bool) -> bool {
        let (name, value) = (&text[self.name.clone()], &text[self.value.clone()]);
        let quoted = matches!(byte_before(text, self.value.start), b'"' | b'\'');
        let is_code =
            !quoted && (matches!(byte_at(text, self.value.end), b'(' | b'[') || is_member_access(value));
        if text[self.sign] == b'>' && !after(text, self.value.end).starts_with(b"</") {
            return false;
        }
        if is_bare_key(name) {
            return value.len() >= 20 && !is_code && !is_digest(value) && Bar::Random.is_met_by(value);
        }
        if sensitive {
            return Bar::Any.is_met_by(value);
        }
        let tight = text[self.sign] == b'=' && self.name.end == self.sign;
        let is_variable = tight && !name.iter().any(u8::is_ascii_lowercase);
        let is_option = tight && name.starts_with(b"-");
        let in_query = tight && matches!(byte_before(text, self.name.start), b'?' | b'&');
        let is_header = self.has_scheme || name.starts_with(b"X-") || name.starts_with(b"x-");
        let bar = if (is_variable || is_option || in_query) && names_a_password(name) {
            Bar::Any
        } else if is_variable || is_option || in_query || is_header {
            Bar::Mixed
        } else if names_a_password(name)
            && (quoted || tight || b" \r\n<".contains(&byte_at(text, self.value.end)))
        {
            Bar::Mixed
        } else if is_uuid(value) {
            return false;
        } else {
            Bar::Random
        };
        (!is_code || (bar == Bar::Any && value.contains(&b'.'))) && bar.is_met_by(value)
    }
}

/// `key` alone names map keys far more often than secrets.
fn is_bare_key(name: &[u8]) -> bool {
    name.eq_ignore_ascii_case(b"key") || name.eq_ignore_ascii_case(b"auth") || name == b"sig"
}

/// The secret name in `name =`, `"name":`, `["name"] =`, `name: Type =` or `<name>`.
fn secret_name_before(text: &[u8], sign: usize) -> Option<Range<usize>> {
    let name_before = |end: usize| {
        let floor = end.saturating_sub(MAX_NAME);
        let start = past_escape(text, floor + DOTTED.start(&text[floor..end], end - floor)).min(end);
        let name = &text[start..end];
        let in_place = text[sign] != b'>' || byte_before(text, start) == b'<';
        (in_place && (names_a_secret(name) || is_bare_key(name))).then_some(start..end)
    };
    name_before(AFTER_NAME.start(text, sign)).or_else(|| {
        let is_literal = matches!(after(text, sign), [b'=', b' ', b'"' | b'\'', ..]);
        let colon = is_literal.then(|| TYPE.start(text, sign))?.checked_sub(1)?;
        name_before(colon).filter(|_| text[colon] == b':')
    })
}

/// Whether only indentation, `export`, a list dash, a line number or grep's `file:` comes before `at`.
fn starts_a_line(text: &[u8], at: usize) -> bool {
    let before = line_before(text, at, MAX_NAME);
    let before = before.trim_ascii_end();
    ends_with(before, "export")
        || before.ends_with(b":")
        || !before.iter().any(|byte| byte.is_ascii_alphabetic() || b"\"'{".contains(byte))
}

/// The password in `user:password@host`, where `start` is the start of the user.
fn url_password(text: &[u8], start: usize) -> Option<Range<usize>> {
    let rest = after(text, start);
    let authority = &rest[..rest.iter().position(|&byte| ENDS_AUTHORITY.has(byte)).unwrap_or(rest.len())];
    let colon = memchr::memchr(b':', authority)?;
    // A generated password is often pasted in with its slashes unescaped; `host:80/a@b` has a port instead.
    let at_sign = memchr::memrchr(b'@', authority).or_else(|| {
        let end = BASE64.end(rest, colon + 1);
        let has_port = DIGIT.all(&authority[colon + 1..]);
        (byte_at(rest, end) == b'@' && !has_port).then_some(end)
    })?;
    let (user, password) = (&rest[..colon], rest.get(colon + 1..at_sign)?);
    let is_host = WORD.has(byte_at(rest, at_sign + 1)) || b"[$/{".contains(&byte_at(rest, at_sign + 1));
    (is_host && user != password && password != b"x-oauth-basic" && Bar::Any.is_met_by(password))
        .then(|| start + colon + 1..start + at_sign)
}
