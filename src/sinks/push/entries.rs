//! Sending a session's entries to a store.

use std::collections::BTreeSet;

use super::cursor::Cursor;
use super::outline::Outliner;
use super::sender::BatchSender;
use super::spool::{Chunk, Spool, SubagentEvent};
use super::{Parked, Pass, Pushed};
use crate::config::Detail;
use crate::model::SessionId;
use crate::query::{Exporter, Item, Minimal};
use crate::sinks::{Batch, Failure};

struct EntrySender<'a, 'store> {
    sender: BatchSender<'store>,
    outliner: Outliner<'a>,
    detail: Detail,
    /// The parked seqs that are to be tried again, and that no chunk has reached yet.
    seqs_to_retry: BTreeSet<u64>,
}

impl Pass<'_> {
    pub(super) fn send_entries(
        &self,
        sender: BatchSender,
        exporter: &Exporter,
        detail: Detail,
        size: usize,
        id: &SessionId,
        pushed: &mut Pushed,
    ) -> Result<(), Failure> {
        let stored = self.cursors.read(id);
        let is_first = stored.is_none();
        let mut cursor = stored.unwrap_or_default();
        let mut retried = &cursor.parked - &cursor.parked_never_ended;
        retried.retain(|_| self.options.parked == Parked::Retry);
        let after = retried.first().map_or(cursor.forwarded_seq, |first| first.saturating_sub(1));
        let waits_for_tokens = self.options.stop.is_some() && detail != Detail::Minimal;
        let mut spool = Spool::open(self.sources, id, after, exporter, detail, waits_for_tokens)?;
        let outliner = Outliner::new(self.sources.folder, id);
        let mut sender = EntrySender { sender, outliner, detail, seqs_to_retry: retried.clone() };
        while self.should_continue() {
            let mut chunk = spool.next(size)?;
            let guard = self.cursors.lock()?;
            // Another push may have moved the cursor while this one did not hold the lock.
            cursor = self.cursors.read(id).unwrap_or(cursor);
            chunk.subagent_events.retain(|event| match event.seq {
                0 => is_first,
                seq => seq > cursor.forwarded_seq,
            });
            chunk.items.retain(|item| match item.seq() {
                0 => is_first || retried.contains(&0),
                seq => seq > cursor.forwarded_seq || retried.contains(&seq) && cursor.parked.contains(&seq),
            });
            cursor.closed_seq = cursor.closed_seq.max(spool.closed_seq);
            let (is_last, marks) = (chunk.is_last, std::mem::take(&mut chunk.marks));
            let result = sender.send(chunk, &mut cursor, pushed);
            if let Some(mark) = marks.into_iter().rfind(|mark| mark.0 <= cursor.forwarded_seq) {
                cursor.marks.add(mark);
            }
            // A stored cursor at 0 means that all of agent-pd's unchained lines were sent, so it is not written
            // earlier.
            if cursor.forwarded_seq > 0 || !is_first || is_last && result.is_ok() {
                self.cursors.write(&guard, id, &cursor)?;
            }
            result?;
            if is_last {
                break;
            }
        }
        spool.finish()?;
        self.send_never_ended(&mut sender.sender, exporter, detail, size, id, pushed)
    }
}

impl EntrySender<'_, '_> {
    fn send(&mut self, mut chunk: Chunk, cursor: &mut Cursor, pushed: &mut Pushed) -> Result<(), Failure> {
        let (items, through) = (&mut chunk.items, chunk.through);
        let mut invalid = 0;
        if self.detail == Detail::Minimal {
            invalid = items.iter().filter(|item| matches!(item.minimal(), Minimal::Refused)).count() as u64;
            items.retain(|item: &Item| matches!(item.minimal(), Minimal::Fields(_)));
        }
        if self.sender.store.wants_outline() {
            self.send_outlined(chunk, cursor, pushed)?;
        } else if !items.is_empty() {
            self.sender.deliver(Batch { items, outline: None }, cursor, pushed)?;
        }
        (cursor.dropped, pushed.dropped) = (cursor.dropped + invalid, pushed.dropped + invalid);
        cursor.forwarded_seq = cursor.forwarded_seq.max(through);
        Ok(())
    }

    /// A refused outline is sent again with the next items. If it was sent without items, a seq that belongs to no item
    /// is parked for it, so that the refusal is counted and can be retried.
    fn send_outlined(
        &mut self,
        chunk: Chunk,
        cursor: &mut Cursor,
        pushed: &mut Pushed,
    ) -> Result<(), Failure> {
        let Chunk { items, subagent_events, through, .. } = chunk;
        let later = self.seqs_to_retry.split_off(&through.saturating_add(1));
        let mut outline_seqs = std::mem::replace(&mut self.seqs_to_retry, later);
        outline_seqs.retain(|seq| *seq > 0 && items.iter().all(|item| item.seq() != *seq));

        let outline = if self.detail == Detail::Minimal {
            self.outliner.unsent_for(&items, cursor)
        } else {
            let has_begun = cursor.forwarded_seq == 0 && through > 0;
            let is_due =
                has_begun || !outline_seqs.is_empty() || subagent_events.iter().any(SubagentEvent::is_end);
            subagent_events.into_iter().for_each(|event| event.apply(&mut cursor.subagents));
            if is_due || !items.is_empty() { self.outliner.unsent(cursor)? } else { None }
        };
        let is_accepted = items.is_empty() && outline.is_none()
            || self.sender.deliver(Batch { items: &items, outline: outline.as_ref() }, cursor, pushed)?;
        if is_accepted {
            outline_seqs.iter().for_each(|seq| _ = cursor.parked.remove(seq));
            if outline.is_some() {
                cursor.outlined = true;
                cursor.subagents.retain(|subagent| !subagent.has_ended);
            }
        } else {
            if items.is_empty() && outline_seqs.is_empty() && through > cursor.forwarded_seq {
                cursor.parked.insert(through);
                pushed.parked += 1;
            }
            pushed.parked += outline_seqs.len() as u64;
        }
        Ok(())
    }
}
