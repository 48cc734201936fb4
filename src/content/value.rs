//! Where a value ends, and whether it looks like a secret.

use std::ops::Range;

use super::bytes::{
    ALNUM, Class, DIGIT, DOTTED, HEX, UPPER, WORD, after, byte_at, contains, listed, name_parts, words,
};

/// Nothing longer is taken for one value.
pub const MAX_VALUE: usize = 8192;

const MAX_PLAIN_WORD: usize = 15;

/// What ends an unquoted value in a file of settings.
pub static SPACE: Class = Class::of(" \t\r\n");
/// What ends an unquoted value in a command or in code.
pub static PUNCTUATION: Class = SPACE.and("\"'`\\&;,|()<>{}[]");
static LOWER_CASE_PATH: Class = DIGIT.and("abcdefghijklmnopqrstuvwxyz._-/");
static VARIABLE: Class = UPPER.and("_");

/// A value made only of these words is a placeholder, a setting or part of a sentence.
const PLACEHOLDER_WORDS: &str = "a an the my some your our new old no not set to is in of or and as if for with from on off \
    true false yes none null nil undefined empty unset required optional default enabled disabled auto always never \
    api key apikey token secret password passwd pass pwd pw passphrase auth access client private bearer basic jwt db \
    user username name admin root guest postgres mysql redis mypassword mypass mysecret mytoken mykey yourpassword \
    test testing dev development production staging local localhost demo fake sample mock foo bar baz abc xyz xxx x \
    todo tbd fixme change replace me this it here insert enter value string str text flag flags option options argument arg \
    parameter prompt stdin file env hidden masked missing invalid include omit same origin read write inherit";
/// A value that contains one of these is a placeholder.
const PLACEHOLDER_PARTS: [&str; 16] = [
    "xxxxx",
    "***",
    "...",
    "…",
    "${",
    "$(",
    "{{",
    "example",
    "changeme",
    "change_me",
    "change-me",
    "placeholder",
    "redacted",
    "dummy",
    "your_",
    "your-",
];

/// How much a value must look like a secret. The weaker the evidence around it, the stricter the test.
#[derive(Clone, Copy, PartialEq)]
pub enum Strictness {
    /// Anything but a placeholder, a path or a URL.
    Any,
    /// Not just words: what a person picks as a password.
    Mixed,
    /// What a machine generates.
    Random,
}

impl Strictness {
    pub fn is_met_by(self, value: &[u8]) -> bool {
        let shaped = match self {
            Self::Any => value.len() >= 3 && (value.len() >= 6 || !DIGIT.all(value)),
            Self::Mixed => value.len() >= 6 && !value.contains(&b' ') && is_mixed(value),
            Self::Random => {
                value.len() >= 16
                    && !value.contains(&b' ')
                    && is_random(value)
                    && !is_constant_or_public_key(value)
            }
        };
        shaped && !is_placeholder(value) && !is_location(value)
    }
}

/// The value that starts at `at`: what is inside its quotes, or else all up to one of `stops`.
pub fn value_at(text: &[u8], at: usize, stops: &Class) -> Range<usize> {
    let at = at.min(text.len());
    let (start, length) = match after(text, at) {
        [b'\\', b'"', rest @ ..] => (at + 2, rest.iter().position(|byte| b"\\\"\n".contains(byte))),
        [quote @ (b'"' | b'\''), rest @ ..] => (at + 1, closing_quote(rest, *quote)),
        rest => (at, rest.iter().position(|&byte| stops.has(byte))),
    };
    let end = length.map_or(text.len(), |length| start + length);
    // A quote that is never closed ended an enclosing string.
    if start > at && byte_at(text, end) == b'\n' { start..start } else { start..end }
}

fn closing_quote(text: &[u8], quote: u8) -> Option<usize> {
    let mut escaped = false;
    text.iter().position(|&byte| {
        let closes = byte == b'\n' || (byte == quote && !escaped);
        escaped = byte == b'\\' && quote == b'"' && !escaped;
        closes
    })
}

/// Whether the value is varied, and mostly not made of words.
pub fn is_random(value: &[u8]) -> bool {
    let mut seen = [false; 256];
    value.iter().for_each(|&byte| seen[usize::from(byte)] = true);
    let distinct = seen.iter().filter(|&&seen| seen).count();
    let alphanumeric = value.iter().filter(|&&byte| ALNUM.has(byte)).count();
    let in_words: usize = name_parts(value).filter(|part| is_pronounceable(part)).map(<[u8]>::len).sum();
    let varied_case = value.iter().any(u8::is_ascii_uppercase) && value.iter().any(u8::is_ascii_lowercase);
    let is_strewn_with_digits = alphanumeric == value.len() && words(value, &DIGIT).count() >= 3;
    distinct >= (value.len() / 2).min(8)
        && alphanumeric * 4 >= value.len() * 3
        && (in_words * 5 < alphanumeric * 3 || is_strewn_with_digits)
        && value.iter().filter(|byte| byte.is_ascii_alphabetic()).count() * 7 >= alphanumeric
        && (value.iter().any(u8::is_ascii_digit) || (varied_case && in_words * 5 < alphanumeric * 2))
}

/// Whether a value that looks random is the name of a constant, or a public key in base64.
fn is_constant_or_public_key(value: &[u8]) -> bool {
    // The headers of P-256, Ed25519, RSA-2048 and RSA-4096 keys.
    const PUBLIC_KEYS: [&str; 4] = ["MFkwEwYHKoZI", "MCowBQYDK2Vw", "MIIBIjANBgkq", "MIICIjANBgkq"];
    let words = value
        .split(|&byte| byte == b'_')
        .filter(|part| part.len() >= 4 && part.iter().all(u8::is_ascii_uppercase));
    (VARIABLE.all(value)
        && !value.iter().any(u8::is_ascii_lowercase)
        && words.filter(|word| is_pronounceable(word)).count() >= 2)
        || PUBLIC_KEYS.iter().any(|header| value.starts_with(header.as_bytes()))
}

/// Whether the value is a word or two, such as `rabbitmq` or `shop_dev`. As a password it is masked, but not
/// remembered, since the same word turns up in searches, paths and code.
pub fn is_plain_word(value: &[u8]) -> bool {
    value.len() <= MAX_PLAIN_WORD
        && value.iter().all(|byte| byte.is_ascii_alphabetic() || b"_-".contains(byte))
        && (1..=2).contains(&name_parts(value).count())
        && (value.len() <= 8 || name_parts(value).all(|part| part.len() <= 3 || is_pronounceable(part)))
}

/// Whether the value is a name that a person put together from words and numbers, such as `2026-03-04-resume-b7`.
pub fn is_label(value: &[u8]) -> bool {
    let parts = || value.split(|byte| b"-_".contains(byte));
    let is_word =
        |part: &[u8]| part.iter().all(u8::is_ascii_lowercase) && !HEX.all(part) && is_pronounceable(part);
    parts().count() >= 3
        && parts().any(|part| part.len() >= 4 && is_word(part))
        && parts().all(|part| part.len() <= 4 || DIGIT.all(part) || is_word(part))
}

fn is_pronounceable(word: &[u8]) -> bool {
    let is_vowel = |byte: &u8| b"aeiouy".contains(&(byte | 0x20));
    // `QRs` is two fragments of a random string; `Word`, `word` and `WORD` are words.
    let one_case = word[1..].iter().all(u8::is_ascii_lowercase) || UPPER.all(word);
    word.len() >= 3
        && one_case
        && word.iter().filter(|byte| is_vowel(byte)).count() * 6 >= word.len()
        && word.split(is_vowel).all(|consonants| consonants.len() <= 4)
}

fn is_mixed(value: &[u8]) -> bool {
    let spiced = value.iter().any(|byte| b"0123456789!@#$%^+".contains(byte));
    (spiced && value.iter().any(u8::is_ascii_alphabetic)) || (value.len() >= 12 && is_random(value))
}

pub fn is_placeholder(value: &[u8]) -> bool {
    let reference = match value {
        [b'$', b'$', name @ ..] | [b'$', name @ ..] => VARIABLE.all(name) || is_variable_expression(name),
        [b'<', .., b'>'] | [b'{', .., b'}'] | [b'[', .., b']'] | [b'%', .., b'%'] | [b'`', ..] => true,
        [b'.', b'*' | b'+', ..]
        | [b'%', b'(', ..]
        | [b'%', _]
        | [b'#', b'{', ..]
        | [b'_', b'_', .., b'_'] => true,
        _ => false,
    };
    reference
        || value.len() > MAX_VALUE
        || value.iter().all(|&byte| byte == value[0])
        || PLACEHOLDER_PARTS.iter().any(|tell| contains(value, tell))
        || (value.iter().all(|&byte| byte.is_ascii_alphabetic() || b"_-. ".contains(&byte))
            && name_parts(value).all(|part| listed(PLACEHOLDER_WORDS, part)))
}

/// What follows the `$` in `$password`, `$env:TOKEN` or `$USER:$PASS`, but not in the password `$3cr3t!`.
fn is_variable_expression(name: &[u8]) -> bool {
    let head = &name[..WORD.end(name, 0)];
    head.first().is_some_and(|first| !first.is_ascii_digit())
        && (VARIABLE.all(head) || !head.iter().any(u8::is_ascii_digit))
}

/// A path, a URL, or the place where code looks a secret up.
fn is_location(value: &[u8]) -> bool {
    let starts = |starts: &[&str]| starts.iter().any(|start| value.starts_with(start.as_bytes()));
    let extension = value.rsplit(|&byte| byte == b'.').next().filter(|last| last.len() < value.len());
    contains(value, "://")
        || starts(&["./", "../", "~/", "@/", "C:\\", "arn:", "process.env", "os.environ", "var.", "secrets."])
        || (value.contains(&b'/') && LOWER_CASE_PATH.all(value))
        || (starts(&["/"]) && (value.contains(&b'.') || !is_random(value)))
        || extension.is_some_and(|last| listed("pem key crt json txt yml yaml p12 pub env", last))
}

/// A hash or a UUID.
pub fn is_digest(value: &[u8]) -> bool {
    HEX.all(value)
        || is_uuid(value)
        || ["sha1-", "sha256", "sha384", "sha512"].iter().any(|name| value.starts_with(name.as_bytes()))
}

pub fn is_uuid(value: &[u8]) -> bool {
    value
        .split(|&byte| byte == b'-')
        .map(|group| HEX.all(group).then_some(group.len()))
        .eq([8, 4, 4, 4, 12].map(Some))
}

/// `self.token`, `args.password2` or `_options$1.secret`: code that names a value.
pub fn is_member_access(value: &[u8]) -> bool {
    static MEMBER: Class = DOTTED.and("$");
    value.contains(&b'.') && MEMBER.all(value) && !is_random(value)
}
