//! Checks a session by its stored entries alone, with no log to compare them with.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::Id;
use super::entry::{Source, Witness};

/// What a check by entries alone cannot show, whatever its result.
pub const LIMITS: [&str; 4] = [
    "that the end of a session, or a whole session, was sent",
    "that an entry is true: a machine can change a log before it sends it, or send made-up entries",
    "that nobody with the right to write to the table changed a row, or renumbered the rest",
    "anything of entries with no call number: calls that never ended, an agent's own reports, and rows of `detail: minimal`, earlier releases and other tools",
];

/// The entries of one session.
#[derive(Default)]
pub struct History {
    pub session: String,
    /// From one of its entries.
    pub source: Option<Source>,
    pub entries: u64,
    /// How many of them have no call number.
    pub unnumbered: u64,
    /// How many of them were imported from a transcript.
    pub imported: u64,
    chains_by_seq: BTreeMap<u64, BTreeSet<Id>>,
    chains_by_call: BTreeMap<u64, BTreeSet<Id>>,
}

impl History {
    pub fn of(session: &str) -> Self {
        Self { session: session.into(), ..Self::default() }
    }

    pub fn add(&mut self, Witness { seq, chain, call }: Witness) {
        self.entries += 1;
        self.unnumbered += u64::from(call.is_none());
        let Some(chain) = chain else { return };
        if let Some(call) = call {
            self.chains_by_call.entry(call).or_default().insert(chain.clone());
        }
        self.chains_by_seq.entry(seq).or_default().insert(chain);
    }

    /// The numbers of the calls that are absent between two that are there.
    pub fn gaps(&self) -> Vec<RangeInclusive<u64>> {
        let numbers = self.chains_by_call.keys();
        let between = numbers.clone().zip(numbers.skip(1)).map(|(before, after)| before + 1..=after - 1);
        between.filter(|gap| !gap.is_empty()).collect()
    }

    /// How many calls are absent before the first. A dropped partition has the same effect as tampering.
    pub fn absent_at_start(&self) -> u64 {
        self.chains_by_call.keys().next().map_or(0, |first| first.saturating_sub(1))
    }

    /// The lowest seq of the records of which the store has two versions.
    pub fn fork(&self) -> Option<u64> {
        let doubled = self.chains_by_call.values().filter(|chains| chains.len() > 1);
        let doubled: BTreeSet<&Id> = doubled.flatten().collect();
        let is_forked =
            |chains: &BTreeSet<Id>| chains.len() > 1 || chains.iter().any(|chain| doubled.contains(chain));
        self.chains_by_seq.iter().find(|(_, chains)| is_forked(chains)).map(|(seq, _)| *seq)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn history(entries: &[(u64, &str, Option<u64>)]) -> History {
        let mut history = History::of("s");
        entries
            .iter()
            .for_each(|&(seq, chain, call)| history.add(Witness { seq, chain: Id::optional(chain), call }));
        history
    }

    #[test]
    fn a_repeated_or_unnumbered_entry_is_no_fault() {
        let whole = history(&[
            (2, "a", Some(1)),
            (2, "a", Some(1)),
            (3, "b", None),
            (0, "", None),
            (6, "c", Some(2)),
        ]);
        assert_eq!((whole.gaps(), whole.fork(), whole.unnumbered), (Vec::new(), None, 2));
    }

    #[test]
    fn gaps_and_forks_are_placed() {
        let with_gaps = history(&[(4, "a", Some(2)), (8, "b", Some(4)), (16, "c", Some(8))]);
        assert_eq!(
            (with_gaps.gaps(), with_gaps.absent_at_start(), with_gaps.fork()),
            (vec![3..=3, 5..=7], 1, None)
        );
        assert_eq!(history(&[(2, "a", None), (4, "b", None), (4, "c", None)]).fork(), Some(4));
        assert_eq!(history(&[(2, "a", Some(1)), (4, "b", Some(2)), (5, "c", Some(2))]).fork(), Some(4));
    }
}
