//! Sends one batch to a store: retries after a brief outage, and isolates the entries that the store refuses.

use std::time::{Duration, Instant};

use super::Pushed;
use super::cursor::Cursor;
use crate::sinks::{Batch, Delivery, Failure, Remedy, Store};
use crate::sys::random;

const ATTEMPTS: u32 = 3;
const FIRST_WAIT: Duration = Duration::from_millis(200);
/// A longer wait is left to a later push.
const MAX_WAIT: Duration = Duration::from_secs(30);
/// A server that took this long to fail is not tried again at once, unless it asked for that.
const SLOW: Duration = Duration::from_secs(2);
/// After this many refusals in a row the push stops, as the set-up is then more likely at fault than the entries.
pub const MAX_REFUSED_IN_A_ROW: u32 = 100;

pub struct BatchSender<'a> {
    pub store: &'a mut dyn Store,
    pub refused_in_a_row: u32,
}

impl BatchSender<'_> {
    /// Records each item's result in `cursor`, even if a later item fails. Returns whether the outline was accepted.
    pub fn deliver(
        &mut self,
        batch: Batch,
        cursor: &mut Cursor,
        pushed: &mut Pushed,
    ) -> Result<bool, Failure> {
        let mut failure = match self.send_with_retries(batch) {
            Ok(delivery) => {
                self.refused_in_a_row = 0;
                for item in batch.items {
                    cursor.unpark(item.seq());
                    cursor.advance(item);
                    cursor.invalid_ids += u64::from(item.has_invalid_id());
                }
                cursor.dropped += delivery.dropped;
                pushed.sent += (batch.items.len() as u64).saturating_sub(delivery.dropped);
                pushed.dropped += delivery.dropped;
                pushed.warnings.extend(delivery.warning);
                return Ok(true);
            }
            Err(failure) => failure,
        };
        match failure.remedy {
            Remedy::Split if batch.items.len() > 1 => {
                let (first, second) = batch.items.split_at(batch.items.len() / 2);
                let outlined = self.deliver(Batch { items: first, ..batch }, cursor, pushed)?;
                return Ok(self.deliver(Batch { items: second, outline: None }, cursor, pushed)? && outlined);
            }
            Remedy::Split if self.refused_in_a_row >= MAX_REFUSED_IN_A_ROW => {
                failure.message += &format!(", as it did for the {MAX_REFUSED_IN_A_ROW} entries before");
                return Err(failure);
            }
            Remedy::Split | Remedy::Park => {}
            Remedy::Fix | Remedy::Wait | Remedy::Skipped => return Err(failure),
        }
        self.refused_in_a_row += batch.items.len() as u32;
        for item in batch.items {
            cursor.park(item);
            cursor.advance(item);
        }
        pushed.parked += batch.items.len() as u64;
        if self.refused_in_a_row > MAX_REFUSED_IN_A_ROW {
            return Err(failure);
        }
        pushed.warnings.insert(failure.message);
        Ok(false)
    }

    fn send_with_retries(&mut self, batch: Batch) -> Result<Delivery, Failure> {
        let mut backoff = FIRST_WAIT;
        for _ in 1..ATTEMPTS {
            let start = Instant::now();
            let failure = match self.store.send(batch) {
                Err(failure) if failure.remedy == Remedy::Wait => failure,
                other => return other,
            };
            match failure.retry_after {
                Some(wait) if wait <= MAX_WAIT => std::thread::sleep(wait),
                None if start.elapsed() < SLOW => std::thread::sleep(jittered(backoff)),
                _ => return Err(failure),
            }
            backoff *= 2;
        }
        self.store.send(batch)
    }
}

/// A random time between half of `wait` and all of it, so that many machines do not retry at the same moment.
pub fn jittered(wait: Duration) -> Duration {
    wait.mul_f64(0.5 + f64::from(random::number()) / f64::from(u32::MAX) / 2.0)
}
