//! Byte classes and small cursor moves. Every class is ASCII, so its edges are character boundaries.

use std::ops::Range;

use memchr::memmem;

/// A set of bytes, as a table built at compile time.
pub struct Class([bool; 256]);

pub static DIGIT: Class = Class::of("0123456789");
pub static BLANK: Class = Class::of(" \t");
pub static HEX: Class = DIGIT.and("abcdefABCDEF");
pub static UPPER: Class = DIGIT.and("ABCDEFGHIJKLMNOPQRSTUVWXYZ");
pub static ALNUM: Class = UPPER.and("abcdefghijklmnopqrstuvwxyz");
pub static WORD: Class = ALNUM.and("_-");
pub static DOTTED: Class = WORD.and(".");
/// Both alphabets, standard and URL-safe.
pub static BASE64: Class = WORD.and("+/");

impl Class {
    pub const fn of(members: &str) -> Self {
        Self([false; 256]).and(members)
    }

    pub const fn and(&self, members: &str) -> Self {
        let (mut table, mut at) = (self.0, 0);
        while at < members.len() {
            table[members.as_bytes()[at] as usize] = true;
            at += 1;
        }
        Self(table)
    }

    pub fn has(&self, byte: u8) -> bool {
        self.0[usize::from(byte)]
    }

    pub fn all(&self, text: &[u8]) -> bool {
        text.iter().all(|&byte| self.has(byte))
    }

    /// The end of the run of members that starts at `from`.
    pub fn end(&self, text: &[u8], from: usize) -> usize {
        from + after(text, from).iter().take_while(|&&byte| self.has(byte)).count()
    }

    /// The start of the run of members that ends at `to`.
    pub fn start(&self, text: &[u8], to: usize) -> usize {
        to - text[..to].iter().rev().take_while(|&&byte| self.has(byte)).count()
    }

    /// The first run of at least `min` members from `from` on. Most bytes are skipped without being read.
    pub fn next_run(&self, text: &[u8], mut from: usize, min: usize) -> Option<Range<usize>> {
        loop {
            match text.get(from..from + min)?.iter().rposition(|&byte| !self.has(byte)) {
                Some(stranger) => from += stranger + 1,
                None => return Some(from..self.end(text, from + min)),
            }
        }
    }

    pub fn runs(&self, text: &[u8], min: usize) -> impl Iterator<Item = Range<usize>> {
        std::iter::successors(self.next_run(text, 0, min), move |run| self.next_run(text, run.end, min))
    }
}

/// The byte at `at`. The end of the text reads as a line break.
pub fn byte_at(text: &[u8], at: usize) -> u8 {
    text.get(at).copied().unwrap_or(b'\n')
}

/// The byte before `at`. The start of the text reads as a line break.
pub fn byte_before(text: &[u8], at: usize) -> u8 {
    byte_at(text, at.wrapping_sub(1))
}

pub fn after(text: &[u8], at: usize) -> &[u8] {
    text.get(at..).unwrap_or_default()
}

/// The part of the line before `at`, cut to `limit` bytes.
pub fn line_before(text: &[u8], at: usize, limit: usize) -> &[u8] {
    let near = &text[at.saturating_sub(limit)..at];
    &near[memchr::memrchr2(b'\n', b'\r', near).map_or(0, |newline| newline + 1)..]
}

/// The part of the line from `at` on, cut to `limit` bytes.
pub fn line_after(text: &[u8], at: usize, limit: usize) -> &[u8] {
    let near = after(text, at);
    let near = &near[..near.len().min(limit)];
    &near[..memchr::memchr2(b'\n', b'\r', near).unwrap_or(near.len())]
}

/// Steps over the letter of a written-out `\n`, `\r` or `\t`, or the digits of a `%3D`, which are no part of the
/// word after them.
pub fn past_escape(text: &[u8], at: usize) -> usize {
    match (byte_before(text, at), byte_at(text, at)) {
        (b'\\', b'n' | b'r' | b't') => at + 1,
        (b'%', b'0' | b'2' | b'3') if HEX.has(byte_at(text, at + 1)) => at + 2,
        _ => at,
    }
}

/// Whether a list of lower-case words, separated by spaces, has this one in any letter case.
pub fn listed(list: &str, word: &[u8]) -> bool {
    let (list, Some(first)) = (list.as_bytes(), word.first()) else { return false };
    memchr::memchr_iter(first.to_ascii_lowercase(), list).any(|at| {
        byte_before(list, at) <= b' '
            && byte_at(list, at + word.len()) <= b' '
            && list.get(at..at + word.len()).is_some_and(|entry| entry.eq_ignore_ascii_case(word))
    })
}

pub fn words<'a>(text: &'a [u8], class: &'a Class) -> impl DoubleEndedIterator<Item = &'a [u8]> {
    text.split(|&byte| !class.has(byte)).filter(|word| !word.is_empty())
}

pub fn ends_with(text: &[u8], end: &str) -> bool {
    text.len() >= end.len() && text[text.len() - end.len()..].eq_ignore_ascii_case(end.as_bytes())
}

/// The offsets of `part`, which is not empty.
pub fn occurrences<'a>(text: &'a [u8], part: &'a str) -> impl Iterator<Item = usize> + 'a {
    /// Most texts are shorter, and are searched in less time than it takes to build a searcher.
    const LONG: usize = 512;
    let (part, mut from) = (part.as_bytes(), 0);
    let searcher = (text.len() >= LONG).then(|| Box::new(memmem::Finder::new(part)));
    std::iter::from_fn(move || {
        let rest = &text[from..];
        let starts = &rest[..=rest.len().checked_sub(part.len())?];
        let at = from
            + match &searcher {
                Some(searcher) => searcher.find(rest),
                None => memchr::memchr_iter(part[0], starts).find(|&at| rest[at..].starts_with(part)),
            }?;
        from = at + part.len();
        Some(at)
    })
}

pub fn contains(text: &[u8], part: &str) -> bool {
    text.windows(part.len()).any(|window| window.eq_ignore_ascii_case(part.as_bytes()))
}

/// The runs of letters in a snake, kebab or camel case name, last first.
pub fn name_parts(name: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut end = name.len();
    std::iter::from_fn(move || {
        end = name[..end].iter().rposition(u8::is_ascii_alphabetic)? + 1;
        let mut start = end - 1;
        while start > 0
            && name[start - 1].is_ascii_alphabetic()
            && !(name[start].is_ascii_uppercase() && name[start - 1].is_ascii_lowercase())
        {
            start -= 1;
        }
        let part = &name[start..end];
        end = start;
        Some(part)
    })
}
