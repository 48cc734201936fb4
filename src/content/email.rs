//! E-mail addresses, and the many things that only look like one.

use std::ops::Range;

use super::bytes::{
    ALNUM, Class, DOTTED, WORD, byte_at, byte_before, contains, ends_with, line_before, listed, past_escape,
    words,
};
use super::hit::Hit;
use super::value::SPACE;
use crate::model::Tag;

static LOCAL: Class = DOTTED.and("+%");
static DOMAIN: Class = ALNUM.and(".-");

/// Longer top-level domains are listed, because `a@b.weight` is code and `getty@tty1.service` a file.
const LONG_TOP_LEVELS: &str = "com org net edu gov mil int info biz name pro dev app xyz tech online site cloud email \
    shop store blog club agency company team work systems studio design digital media group health law example test";
const FILE_EXTENSIONS: &str = "js ts rs py rb md sh go gz";
const ROBOTS: &str = "git noreply no-reply no_reply donotreply do-not-reply mailer-daemon";
/// Words earlier in the line that make the address a login at a host, or the author of code.
const NOT_PERSONAL_AFTER: &str = "ssh scp sftp rsync mosh sshfs autossh ssh-copy-id ssh-rsa ssh-ed25519 author authors \
    copyright maintainer --author author-mail committer committer-mail tagger git_author_email git_committer_email";

pub fn find(text: &[u8], own: &[String], hits: &mut Vec<Hit>) {
    for range in memchr::memchr_iter(b'@', text).filter_map(|at| address_around(text, at)) {
        let is_own = own.iter().any(|own| own.as_bytes().eq_ignore_ascii_case(&text[range.clone()]));
        if !is_own && is_personal(text, &range) {
            hits.push(Hit { tag: Tag::Pii, kind: "email", range });
        }
    }
}

fn address_around(text: &[u8], at: usize) -> Option<Range<usize>> {
    let start = past_escape(text, LOCAL.start(text, at));
    let start = start + text.get(start..at)?.iter().position(|&byte| ALNUM.has(byte))?;
    let end = at + 2 + text[at + 1..DOMAIN.end(text, at + 1)].iter().rposition(|&byte| ALNUM.has(byte))?;
    let (local, domain) = (&text[start..at], &text[at + 1..end]);
    let top_level = &domain[memchr::memrchr(b'.', domain)? + 1..];
    let is_domain = ALNUM.has(domain[0])
        && top_level.iter().all(u8::is_ascii_alphabetic)
        && if top_level.len() == 2 {
            !listed(FILE_EXTENSIONS, top_level)
        } else {
            listed(LONG_TOP_LEVELS, top_level)
        };
    let is_robot = listed(ROBOTS, local)
        || contains(&text[start..end], "noreply")
        || listed("openssh.com libssh.org", domain)
        || ends_with(domain, "gserviceaccount.com");
    (is_domain && !is_robot && local.len() <= 64 && domain.len() <= 253).then_some(start..end)
}

fn is_personal(text: &[u8], range: &Range<usize>) -> bool {
    let before = line_before(text, range.start, 160);
    let word = before.rsplit(|&byte| SPACE.has(byte) || b"\"',".contains(&byte)).next().unwrap_or_default();
    let is_place = match byte_at(text, range.end) {
        b':' => !byte_at(text, range.end + 1).is_ascii_whitespace(),
        next => b"/(_".contains(&next),
    };
    let is_login = byte_before(text, range.start) == b'/' || (contains(word, "://") && !word.contains(&b'?'));
    let is_credit = words(before, &WORD)
        .any(|word| listed(NOT_PERSONAL_AFTER, word) || ends_with(word, "-by"))
        || contains(before, "user.email")
        || before.starts_with(b"Commit:")
        || is_in_a_list_of_authors(text, range.start);
    !is_place && !is_login && !is_credit
}

/// In `authors = [` of a manifest, which may go on for several lines.
fn is_in_a_list_of_authors(text: &[u8], at: usize) -> bool {
    let near = &text[at.saturating_sub(400)..at];
    memchr::memrchr2(b'[', b']', near).is_some_and(|bracket| near[..=bracket].ends_with(b"authors = ["))
}
