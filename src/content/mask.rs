//! Replaces secrets and personal data by their tag and a short fingerprint.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use super::bytes::{ALNUM, Class};
use super::encoded::{Form, each_form};
use super::fingerprinter::{Fingerprinter, HEAD_BYTES};
use super::known::KnownValues;
use super::scan::{Masks, Scanner, has_mask};
use super::value::{Strictness, is_plain_word};
use super::{arguments, prose, web};
use crate::model::{Fingerprint, Tag};

/// The shortest decoded text that is scanned for values not yet known.
const MIN_DECODED: usize = 16;
/// Masking creates new word boundaries, which can reveal an adjacent value, so it is repeated.
const MAX_PASSES: usize = 4;
const MASK_BYTES: usize = "[secret:1a2b3c4d]".len();

static PRINTABLE: Class = ALNUM.and(" \t\r\n!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~");

/// Masks the texts of one event.
pub struct Masker<'a> {
    fingerprinter: &'a Fingerprinter,
    known: &'a KnownValues,
    scanner: Scanner<'a>,
    pub event: EventValues,
}

/// The values that [`Masker::learn`] found in one event's texts.
#[derive(Default)]
pub struct EventValues {
    all: KnownValues,
    /// Those too short to be found inside a text. They are masked where they are a whole field.
    short: BTreeSet<Fingerprint>,
    /// Those that the session should remember, secrets first.
    pub to_remember: BTreeSet<Fingerprint>,
}

impl EventValues {
    pub fn insert(&mut self, fingerprint: Fingerprint, value: &str) {
        self.all.insert(fingerprint);
        if value.len() < HEAD_BYTES {
            self.short.insert(fingerprint);
        }
        if !is_plain_word(value.as_bytes()) {
            self.to_remember.insert(fingerprint);
        }
    }
}

/// A value in a text.
struct Occurrence {
    fingerprint: Fingerprint,
    range: Range<usize>,
}

impl<'a> Masker<'a> {
    pub fn new(fingerprinter: &'a Fingerprinter, known: &'a KnownValues, scanner: Scanner<'a>) -> Self {
        Self { fingerprinter, known, scanner, event: EventValues::default() }
    }

    /// Remembers the secrets and personal data in a text, so that they are also masked in texts that lack the context.
    pub fn learn(&mut self, text: &str) {
        let mut found = Vec::new();
        each_form(text.as_bytes(), MIN_DECODED, &mut |form| self.scan(text, form, &mut found));
        for Occurrence { fingerprint, range } in found {
            self.event.insert(fingerprint, &text[range]);
        }
        // These are looked for only in text that is stored. In a tool's output, a cookie or a signed URL is there
        // to be sent back, and following it would stop the agent's next request.
        let mut ranges = Vec::new();
        for find in [prose::find, web::find, arguments::find] {
            find(text.as_bytes(), &mut ranges);
        }
        ranges.into_iter().filter_map(|range| text.get(range)).for_each(|value| self.learn_secret(value));
    }

    /// Remembers a value whose place shows it to be a secret, unless it is a placeholder, a path or a URL.
    pub fn learn_secret(&mut self, value: &str) {
        if Strictness::Any.is_met_by(value.as_bytes()) && !has_mask(value) {
            self.event.insert(self.fingerprinter.fingerprint(Tag::Secret, value), value);
        }
    }

    /// The distinct values in a text, whether known, learnt or found now, secrets first.
    pub fn fingerprints(&self, text: &str) -> Vec<Fingerprint> {
        let distinct: BTreeSet<_> =
            self.occurrences(text).iter().map(|occurrence| occurrence.fingerprint).collect();
        distinct.into_iter().collect()
    }

    /// The text with each value replaced by `[secret:1a2b3c4d]` or `[pii:1a2b3c4d]`.
    pub fn mask<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let mut text = Cow::Borrowed(text);
        for _ in 0..MAX_PASSES {
            let Some(masked) = self.mask_once(&text) else { break };
            text = Cow::Owned(masked);
        }
        text
    }

    fn mask_once(&self, text: &str) -> Option<String> {
        let values = self
            .occurrences(text)
            .into_iter()
            .filter(|occurrence| occurrence.fingerprint.tag != Tag::Internal);
        mask_ranges(text, values.map(|Occurrence { fingerprint, range }| (range, fingerprint)).collect())
    }

    fn occurrences(&self, text: &str) -> Vec<Occurrence> {
        if text.is_empty() {
            return Vec::new();
        }
        let sets = [self.known, &self.event.all];
        let shortest = sets.iter().filter_map(|set| set.shortest()).fold(MIN_DECODED, usize::min);
        let mut found = Vec::new();
        if text.len() < HEAD_BYTES && !self.event.short.is_empty() {
            let whole = self.event.short.get(&self.fingerprinter.fingerprint(Tag::Secret, text));
            found.extend(whole.map(|&fingerprint| Occurrence { fingerprint, range: 0..text.len() }));
        }
        each_form(text.as_bytes(), shortest, &mut |form| {
            for set in sets {
                set.find_plain(self.fingerprinter, form.bytes, |fingerprint, range| {
                    found.push(Occurrence { fingerprint, range: form.place(text, range) });
                });
            }
            self.scan(text, form, &mut found);
        });
        if !found.is_empty() {
            let masks = Masks::of(text.as_bytes());
            found.retain(|occurrence| !masks.overlap(&occurrence.range));
        }
        found
    }

    fn scan(&self, text: &str, form: &Form, found: &mut Vec<Occurrence>) {
        let mut scan = |scanner: Scanner, part: &str, offset: usize| {
            for hit in scanner.scan(part).into_iter().filter(|hit| hit.tag != Tag::Internal) {
                let range = form.place(text, offset + hit.range.start..offset + hit.range.end);
                found.push(Occurrence {
                    fingerprint: self.fingerprinter.fingerprint(hit.tag, &part[hit.range]),
                    range,
                });
            }
        };
        if !form.is_decoded {
            return scan(self.scanner, text, 0);
        }
        for run in PRINTABLE.runs(form.bytes, MIN_DECODED) {
            let part = String::from_utf8_lossy(&form.bytes[run.clone()]);
            scan(Scanner { sensitive: false, ..self.scanner }, &part, run.start);
        }
    }
}

/// The text with each range replaced by the mask of its value; `None` if there is no range.
pub fn mask_ranges(text: &str, mut values: Vec<(Range<usize>, Fingerprint)>) -> Option<String> {
    if values.is_empty() {
        return None;
    }
    values.sort_by_key(|(range, fingerprint)| (range.start, Reverse(range.end), fingerprint.tag));
    let (mut masked, mut done) = (String::with_capacity(text.len() + MASK_BYTES * values.len()), 0);
    for (range, fingerprint) in values {
        if range.end > done {
            masked.push_str(&text[done..range.start.max(done)]);
            masked.push_str(&Masks::write(fingerprint.tag, fingerprint.mac));
            done = range.end;
        }
    }
    Some(masked + &text[done..])
}
