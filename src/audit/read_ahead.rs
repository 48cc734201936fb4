//! Parses a long log on a second thread, while the caller works on the records that are ready.

use std::sync::mpsc;
use std::thread;

use super::Reader;
use crate::model::Record;

/// How much of the log is handed over at a time. A log that is shorter starts no thread.
const BATCH_BYTES: u64 = 128 << 10;
/// How far the parser may be ahead.
const WAITING_BATCHES: usize = 4;

impl Reader {
    /// Shows each remaining record to `take`, in order.
    ///
    /// The records are only lent, and go back to the thread that parsed them. Freeing them on the caller's thread
    /// costs more than the second thread saves.
    pub fn show_each(&mut self, take: &mut dyn FnMut(&Record)) {
        let mut first = Vec::new();
        let has_more = self.refill(&mut first);
        thread::scope(|scope| {
            let ((to_caller, parsed), (to_parser, used)) =
                (mpsc::sync_channel(WAITING_BATCHES), mpsc::channel());
            let reader = &mut *self;
            let parse = move || {
                loop {
                    let mut batch = used.try_recv().unwrap_or_default();
                    let has_more = reader.refill(&mut batch);
                    if to_caller.send(batch).is_err() || !has_more {
                        break;
                    }
                }
            };
            let _parser =
                has_more.then_some(parse).map(|parse| thread::Builder::new().spawn_scoped(scope, parse));
            first.iter().for_each(&mut *take);
            for batch in parsed {
                batch.iter().for_each(&mut *take);
                let _ = to_parser.send(batch);
            }
        });
        // Records are left only if no thread could be started.
        self.for_each(|record| take(&record));
    }

    /// Replaces the batch's records by the next ones. Returns false if no more can follow.
    fn refill(&mut self, batch: &mut Vec<Record>) -> bool {
        let (end, mut count) = (self.bytes_read() + BATCH_BYTES, 0);
        while self.bytes_read() < end
            && let Some(record) = self.next()
        {
            // Freeing one record at a time lets the next reuse its memory, which clearing the batch first would not.
            match batch.get_mut(count) {
                Some(used) => *used = record,
                None => batch.push(record),
            }
            count += 1;
        }
        batch.truncate(count);
        self.bytes_read() >= end
    }
}
