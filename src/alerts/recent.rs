//! The entries within the alerts' windows, updated by reading only the new part of each log.

use std::collections::BTreeMap;
use std::io;

use chrono::{DateTime, Utc};

use super::Evaluation;
use crate::audit::{Damage, Reader};
use crate::model::SessionId;
use crate::query::entry::Entry;
use crate::query::item::Item;
use crate::replay::{Call, Ledger, Sources};

#[derive(Default)]
pub struct Recent {
    sessions: BTreeMap<SessionId, Tail>,
}

#[derive(Default)]
struct Tail {
    entries: Vec<Entry>,
    /// The seq up to which entries are final. Later ones may still get their tokens, and are read again.
    final_seq: u64,
}

impl Recent {
    /// The sessions that may have entries since then.
    pub fn candidates(sources: Sources, since: DateTime<Utc>) -> io::Result<Vec<SessionId>> {
        let sessions = sources.folder.sessions()?.into_iter();
        Ok(sessions
            .filter(|session| DateTime::<Utc>::from(session.modified) >= since)
            .map(|session| session.id)
            .collect())
    }

    pub fn read(&mut self, sources: Sources, id: &SessionId, since: DateTime<Utc>) -> io::Result<Damage> {
        let Tail { entries, final_seq } = self.sessions.entry(id.clone()).or_default();
        let (after, exporter) = (*final_seq, crate::query::Exporter::local());
        let is_new = |seq: u64| seq > after || after == 0;
        let mut reader = Reader::near(sources.folder, id, after)?;
        entries.retain(|entry| !is_new(entry.witness.seq));
        let mut keep = |call: Call| {
            let item = Item::new(id, &call, &exporter).filter(|item| is_new(item.seq()))?;
            let seq = item.seq();
            entries.extend(Some(item.entry).filter(|entry| entry.timestamp >= since));
            Some(seq)
        };
        let mut ledger = Ledger::new(sources);
        reader.by_ref().for_each(|record| {
            ledger.take(&record, &mut |call| *final_seq = keep(call).unwrap_or(*final_seq))
        });
        ledger.finish(&mut |call| _ = keep(call));
        Ok(reader.damage())
    }

    /// Passes the entries to `evaluation`, and drops those older than its longest window.
    pub fn feed(&mut self, evaluation: &mut Evaluation) {
        let since = evaluation.since();
        self.sessions.retain(|_, tail| {
            tail.entries.retain(|entry| entry.timestamp >= since);
            tail.entries.iter().for_each(|entry| evaluation.take(entry));
            !tail.entries.is_empty()
        });
    }
}
