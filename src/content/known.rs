//! The values that a session remembers, as fingerprints only, and the search for them.

use std::collections::BTreeSet;
use std::ops::Range;

use super::bytes::{ALNUM, byte_at, byte_before};
use super::encoded::each_form;
use super::fingerprinter::{Fingerprinter, HEAD_BYTES, head_of, slide};
use super::value::MAX_VALUE;
use crate::model::{Fingerprint, Tag};

const CAPACITY: usize = 10_000;
/// The most entries that values other than secrets may take.
const CAPACITY_FOR_OTHERS: usize = 5_000;
/// The size of a stored entry: MAC, anchor, length, and the tag counted from 1.
const ENTRY: usize = 15;
/// A shorter value is only found as a whole word, since it turns up inside others by chance.
const MIN_EMBEDDED: usize = 8;
const BUCKETS: usize = 2048;
const HEAD_WORDS: usize = (1 << 16) / 64;

#[derive(Default)]
pub struct KnownValues {
    fingerprints: Vec<Fingerprint>,
    others: usize,
    shortest: Option<usize>,
    /// A bit for each head that some fingerprint has.
    heads: Vec<u64>,
    /// One fingerprint for each head and length, so that values that start alike are tried once for each length.
    by_head: Chains,
    by_anchor: Chains,
    unsaved: Vec<u8>,
}

impl KnownValues {
    /// Loads the concatenated results of earlier calls of [`Self::unsaved`].
    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        let (entries, _) = bytes.as_chunks::<ENTRY>();
        let mut known = Self::default();
        known.fingerprints.reserve(entries.len().min(CAPACITY));
        for fingerprint in entries.iter().filter_map(decode).filter(is_findable).take(CAPACITY) {
            known.index(fingerprint);
        }
        known
    }

    /// Remembers a value, unless it is too short or too long to be found again. False when there is no room.
    pub fn insert(&mut self, fingerprint: Fingerprint) -> bool {
        if !is_findable(&fingerprint) || self.contains(fingerprint) {
            return true;
        }
        if self.fingerprints.len() >= CAPACITY
            || (fingerprint.tag != Tag::Secret && self.others >= CAPACITY_FOR_OTHERS)
        {
            return false;
        }
        self.index(fingerprint);
        encode(fingerprint, &mut self.unsaved);
        true
    }

    /// What to append to the bytes that were loaded.
    pub fn unsaved(&self) -> &[u8] {
        &self.unsaved
    }

    /// The remembered values that occur in a text, plain or encoded.
    pub fn found_in(&self, fingerprinter: &Fingerprinter, text: &str) -> BTreeSet<Fingerprint> {
        self.ranges_in(fingerprinter, text).into_iter().map(|(_, fingerprint)| fingerprint).collect()
    }

    pub fn contains(&self, fingerprint: Fingerprint) -> bool {
        self.like(fingerprint.anchor, fingerprint.len).any(|known| known == fingerprint)
    }

    /// Where remembered values occur in a text, plain or encoded.
    pub fn ranges_in(&self, fingerprinter: &Fingerprinter, text: &str) -> Vec<(Range<usize>, Fingerprint)> {
        let mut found = Vec::new();
        if let Some(shortest) = self.shortest {
            each_form(text.as_bytes(), shortest, &mut |form| {
                self.find_plain(fingerprinter, form.bytes, |fingerprint, range| {
                    found.push((form.place(text, range), fingerprint))
                });
            });
        }
        found
    }

    pub(super) fn shortest(&self) -> Option<usize> {
        self.shortest
    }

    pub(super) fn find_plain(
        &self,
        fingerprinter: &Fingerprinter,
        text: &[u8],
        mut found: impl FnMut(Fingerprint, Range<usize>),
    ) {
        let Some(heads) = self.heads.first_chunk() else { return };
        // Text built to match anchors everywhere could cost a long MAC at each byte. Past this much
        // hashing, a candidate counts as found: the search stays linear and misses nothing.
        let mut budget = 64 * text.len() + 16 * MAX_VALUE;
        let (mut from, mut covered) = (0, 0);
        while let Some((skipped, head)) = next_head(fingerprinter, heads, &text[from..]) {
            let start = from + skipped;
            from = start + 1;
            for len in self.lengths(head) {
                let end = start + usize::from(len);
                let Some(value) = text.get(start..end).filter(|_| end > covered) else { continue };
                if value.len() < MIN_EMBEDDED
                    && (ALNUM.has(byte_before(text, start)) || ALNUM.has(byte_at(text, end)))
                {
                    continue;
                }
                let mut candidates = self.like(fingerprinter.anchor(head, value), len).peekable();
                if candidates.peek().is_none() {
                    continue;
                }
                budget = budget.saturating_sub(value.len());
                let mac = (budget > 0).then(|| fingerprinter.digest(value));
                if let Some(fingerprint) =
                    candidates.filter(|fingerprint| mac.is_none_or(|mac| mac == fingerprint.mac)).min()
                {
                    covered = end;
                    found(fingerprint, start..end);
                }
            }
        }
    }

    fn lengths(&self, head: u16) -> impl Iterator<Item = u16> {
        let fingerprints = self.by_head.get(head.into()).map(|index| self.fingerprints[index]);
        fingerprints
            .filter(move |fingerprint| head_of(fingerprint.anchor) == head)
            .map(|fingerprint| fingerprint.len)
    }

    fn like(&self, anchor: u32, len: u16) -> impl Iterator<Item = Fingerprint> {
        let fingerprints = self.by_anchor.get(bucket(anchor, len)).map(|index| self.fingerprints[index]);
        fingerprints.filter(move |fingerprint| fingerprint.anchor == anchor && fingerprint.len == len)
    }

    fn index(&mut self, fingerprint: Fingerprint) {
        let (index, head, len) =
            (self.fingerprints.len(), head_of(fingerprint.anchor), usize::from(fingerprint.len));
        if !self.lengths(head).any(|known| known == fingerprint.len) {
            self.by_head.add(head.into(), index);
        }
        self.by_anchor.add(bucket(fingerprint.anchor, fingerprint.len), index);
        self.heads.resize(HEAD_WORDS, 0);
        self.heads[usize::from(head / 64)] |= 1 << (head % 64);
        self.others += usize::from(fingerprint.tag != Tag::Secret);
        self.shortest = Some(self.shortest.map_or(len, |shortest| shortest.min(len)));
        self.fingerprints.push(fingerprint);
    }
}

/// The first place at which a value with one of these heads may start, and that head. The loop runs for each byte of
/// an output, so it does nothing else.
fn next_head(fingerprinter: &Fingerprinter, heads: &[u64; HEAD_WORDS], text: &[u8]) -> Option<(usize, u16)> {
    let (first, rest) = text.split_at_checked(HEAD_BYTES - 1)?;
    let mut window = first.iter().copied().fold(0, slide);
    let skipped = rest.iter().position(|&byte| {
        window = slide(window, byte);
        let head = fingerprinter.head(window);
        heads[usize::from(head / 64)] >> (head % 64) & 1 == 1
    })?;
    Some((skipped, fingerprinter.head(window)))
}

fn bucket(anchor: u32, len: u16) -> u32 {
    anchor ^ u32::from(len) << 8
}

fn is_findable(fingerprint: &Fingerprint) -> bool {
    (HEAD_BYTES..=MAX_VALUE).contains(&usize::from(fingerprint.len))
}

fn encode(fingerprint: Fingerprint, out: &mut Vec<u8>) {
    out.extend(fingerprint.mac.to_le_bytes());
    out.extend(fingerprint.anchor.to_le_bytes());
    out.extend(fingerprint.len.to_le_bytes());
    out.push(fingerprint.tag as u8 + 1);
}

fn decode(entry: &[u8; ENTRY]) -> Option<Fingerprint> {
    let (mac, rest) = entry.split_first_chunk()?;
    let (anchor, rest) = rest.split_first_chunk()?;
    let (len, tag) = rest.split_first_chunk()?;
    Some(Fingerprint {
        tag: *Tag::ALL.get(usize::from(tag[0]).checked_sub(1)?)?,
        len: u16::from_le_bytes(*len),
        anchor: u32::from_le_bytes(*anchor),
        mac: u64::from_le_bytes(*mac),
    })
}

/// A hash table of indexes, as linked lists in two arrays: it is built on every call of the hook, and a
/// `HashMap` of lists would allocate for each value. Links count from 1, and 0 ends a list.
#[derive(Default)]
struct Chains {
    first: Vec<u16>,
    next: Vec<u16>,
}

impl Chains {
    /// Indexes must be added in rising order.
    fn add(&mut self, key: u32, index: usize) {
        self.first.resize(BUCKETS, 0);
        self.next.resize(index, 0);
        self.next.push(std::mem::replace(&mut self.first[key as usize % BUCKETS], index as u16 + 1));
    }

    fn get(&self, key: u32) -> impl Iterator<Item = usize> {
        let follow = |link: Option<&u16>| usize::from(*link?).checked_sub(1);
        std::iter::successors(follow(self.first.get(key as usize % BUCKETS)), move |&index| {
            follow(self.next.get(index))
        })
    }
}
