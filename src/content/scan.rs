//! Runs every finder over a text and merges their overlapping hits.

use std::ops::Range;

use super::bytes::{HEX, after, occurrences};
use super::colours::Uncoloured;
use super::hit::Hit;
use super::{assigned, commands, email, infixed, keys, markers, numbers, providers};
use crate::model::Tag;
use crate::sys::parallel;

/// From this size on, a second thread saves more time than it takes to start.
const LARGE_BYTES: usize = 128 << 10;

#[derive(Clone, Copy, Debug, Default)]
pub struct Scanner<'a> {
    /// The user's own labels for internal documents.
    pub markers: &'a [String],
    pub own_emails: &'a [String],
    /// The text came from a sensitive file or a secret-looking variable, so weaker evidence marks a value as secret.
    pub sensitive: bool,
}

impl Scanner<'_> {
    /// The hits in order of position. They do not overlap, and they start and end on character boundaries.
    pub fn scan(&self, text: &str) -> Vec<Hit> {
        let Some(plain) = Uncoloured::of(text) else { return self.scan_plain(text) };
        let place = |hit: Hit| Hit { range: plain.place(&hit.range), ..hit };
        self.scan_plain(&plain.text).into_iter().map(place).collect()
    }

    fn scan_plain(&self, text: &str) -> Vec<Hit> {
        // If two finders report the same range, the earlier one decides the kind.
        let halves = [Self::find_tokens, Self::find_the_rest];
        let hits = if text.len() < LARGE_BYTES {
            halves.map(|find| find(self, text)).concat()
        } else {
            parallel::map(&halves, |find| find(self, text)).concat()
        };
        merge_overlaps(text.as_bytes(), hits)
    }

    fn find_tokens(&self, text: &str) -> Vec<Hit> {
        let (text, mut hits) = (text.as_bytes(), Vec::new());
        keys::find_private_keys(text, &mut hits);
        providers::find(text, &mut hits);
        infixed::find(text, &mut hits);
        assigned::find(text, self.sensitive, &mut hits);
        hits
    }

    fn find_the_rest(&self, text: &str) -> Vec<Hit> {
        let lowercase = markers::lowercase(text, self.markers).into_bytes();
        let (text, mut hits) = (text.as_bytes(), Vec::new());
        commands::find(text, &lowercase, self.sensitive, &mut hits);
        keys::find_bare(text, self.sensitive, &mut hits);
        email::find(text, self.own_emails, &mut hits);
        numbers::find(text, &mut hits);
        markers::find(text, &lowercase, self.markers, &mut hits);
        hits
    }
}

/// Merges overlapping hits, keeping the most sensitive tag, and drops hits that are part of a mask.
fn merge_overlaps(text: &[u8], mut hits: Vec<Hit>) -> Vec<Hit> {
    if hits.is_empty() {
        return hits;
    }
    let masks = Masks::of(text);
    hits.retain(|hit| !masks.overlap(&hit.range));
    hits.sort_by_key(|hit| (hit.range.start, std::cmp::Reverse(hit.range.end)));
    hits.dedup_by(|next, kept| {
        let overlaps = next.range.start < kept.range.end;
        if overlaps && next.tag < kept.tag {
            std::mem::swap(next, kept);
        } else if overlaps && next.tag == kept.tag {
            kept.range.end = kept.range.end.max(next.range.end);
        }
        overlaps
    });
    hits
}

/// Whether masking has replaced some of this text.
pub fn has_mask(text: &str) -> bool {
    !Masks::of(text.as_bytes()).0.is_empty()
}

/// The digits of each mask in a text, also where its brackets are escaped, as for `sed`.
pub fn mask_digits(text: &str) -> impl Iterator<Item = &str> {
    let after_tag = move |tag: Tag| {
        occurrences(text.as_bytes(), tag.name()).map(move |at| &text[at + tag.name().len()..])
    };
    let digits =
        Tag::ALL.iter().copied().flat_map(after_tag).filter_map(|rest| rest.strip_prefix(':')?.get(..8));
    digits.filter(|digits| HEX.all(digits.as_bytes()))
}

/// Where a text is masked already.
pub(super) struct Masks(Vec<Range<usize>>);

impl Masks {
    pub fn write(tag: Tag, mac: u64) -> String {
        format!("[{tag}:{:08x}]", mac >> 32)
    }

    pub fn of(text: &[u8]) -> Self {
        let mask_at = |open: usize| {
            let rest = after(text, open + 1);
            let rest = Tag::ALL.iter().find_map(|tag| rest.strip_prefix(tag.name().as_bytes()))?;
            let [b':', digits @ .., b']'] = rest.get(..10)? else { return None };
            HEX.all(digits).then(|| open..text.len() - rest.len() + 10)
        };
        Self(memchr::memchr_iter(b'[', text).filter_map(mask_at).collect())
    }

    pub fn overlap(&self, range: &Range<usize>) -> bool {
        let next = self.0.partition_point(|mask| mask.end <= range.start);
        self.0.get(next).is_some_and(|mask| mask.start < range.end)
    }
}
