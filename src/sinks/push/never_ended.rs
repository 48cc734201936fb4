//! Sends the calls that never ended. The cursor passes such a call's first record before its session is over, so a
//! second pass over the log finds them, and `Cursor::never_ended_seq` tracks that pass.

use std::io;

use super::cursor::Cursor;
use super::sender::BatchSender;
use super::{Parked, Pass, Pushed};
use crate::config::Detail;
use crate::model::{Outcome, SessionId};
use crate::query::{Exporter, Item};
use crate::replay::{Call, Ledger, Sources};
use crate::sinks::{Batch, Failure};

/// Gives `take` each call that has no outcome in the log, closed as never ended. It reads the log from the start,
/// because an entry's id comes from the call's first record.
pub fn each(sources: Sources, id: &SessionId, mut take: impl FnMut(Call)) -> io::Result<()> {
    let overview = Ledger::session(sources, id, |call| {
        if call.outcome == Outcome::NeverEnded {
            take(call.into_never_ended());
        }
    })?;
    overview.damage.unreadable.map_or(Ok(()), |cause| Err(io::Error::other(cause)))
}

impl Pass<'_> {
    pub(super) fn send_never_ended(
        &self,
        sender: &mut BatchSender,
        exporter: &Exporter,
        detail: Detail,
        size: usize,
        id: &SessionId,
        pushed: &mut Pushed,
    ) -> Result<(), Failure> {
        let mut cursor = self.cursors.read(id).unwrap_or_default();
        let due = self.cursors.never_ended_due(id, &cursor);
        let mut retried = cursor.parked_never_ended.clone();
        retried.retain(|_| self.options.parked == Parked::Retry);
        if due.is_none() && retried.is_empty() {
            return Ok(());
        }
        let mut items = Vec::new();
        each(self.sources, id, |call| {
            if retried.contains(&call.seq) || due.as_ref().is_some_and(|seqs| seqs.contains(&call.seq)) {
                items.extend(Item::with_detail(id, &call, exporter, detail));
            }
        })?;
        items.sort_by_key(Item::seq);

        for items in items.chunks(size) {
            if !self.should_continue() {
                return Ok(());
            }
            let guard = self.cursors.lock()?;
            // Another push may have sent some of them while this one did not hold the lock.
            cursor = self.cursors.read(id).unwrap_or(cursor);
            let is_unsent = |seq| {
                seq > cursor.never_ended_seq
                    || retried.contains(&seq) && cursor.parked_never_ended.contains(&seq)
            };
            let items: Vec<_> = items.iter().filter(|item| is_unsent(item.seq())).cloned().collect();
            if !items.is_empty() {
                let result = sender.deliver(Batch { items: &items, outline: None }, &mut cursor, pushed);
                self.cursors.write(&guard, id, &cursor)?;
                result?;
            }
        }
        // A parked call that has ended since has an ordinary entry, so nothing is left to retry.
        retried.retain(|seq| items.binary_search_by_key(seq, Item::seq).is_err());
        Ok(self.change(id, |cursor: &mut Cursor| {
            retried.iter().for_each(|&seq| cursor.unpark(seq));
            cursor.never_ended_seq = cursor.never_ended_seq.max(due.map_or(0, |seqs| *seqs.end()));
        })?)
    }
}
