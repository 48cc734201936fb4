//! The traits that a destination implements for the push loop, and their types.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use crate::model::ClientKind;
use crate::query::identifier::Id;
use crate::query::item::Item;

/// Takes whole chained records.
pub trait Witness: Send {
    /// Delivers log lines unchanged. `Ok` means that all of them are durably stored.
    fn send(&mut self, lines: &[u8]) -> Result<(), Failure>;
}

/// Takes metadata entries. It connects when it is first sent some, and again after a failure.
pub trait Store: Send {
    /// `Ok` moves the cursor past the batch. After a failure or a crash the same items come again.
    fn send(&mut self, batch: Batch) -> Result<Delivery, Failure>;

    /// The most items in a batch, unless the user sets `batch`.
    fn batch_size(&self) -> usize {
        500
    }

    /// Whether it is given an [`Outline`]. Only then can a batch have no items.
    fn wants_outline(&self) -> bool {
        false
    }
}

/// Some calls of one session, in the order in which they ended.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    pub items: &'a [Item],
    pub outline: Option<&'a Outline>,
}

impl Batch<'_> {
    /// A warning for a store that takes old records and then drops them.
    pub fn warn_if_older(&self, days: i64, store: &str) -> Option<String> {
        let limit = Utc::now() - TimeDelta::days(days);
        let warning =
            || format!("some calls are over {days} days old, which {store} does not keep by default");
        self.items.iter().any(|item| item.entry.timestamp < limit).then(warning)
    }
}

/// The session and subagents that become the parent spans of calls. Each is sent once.
pub struct Outline {
    pub session_id: Id,
    pub client: ClientKind,
    /// With the session's first batch: the times of its first record, and of its last so far.
    pub session: Option<(DateTime<Utc>, DateTime<Utc>)>,
    /// The subagents that have ended.
    pub subagents: Vec<Subagent>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Subagent {
    pub id: Id,
    /// Its type.
    pub name: Id,
    pub start: DateTime<Utc>,
    /// While the subagent runs, this is the time of its latest record.
    pub end: DateTime<Utc>,
    pub has_ended: bool,
}

#[derive(Default)]
pub struct Delivery {
    /// Items that the store dropped without saying which, so that they cannot be sent again.
    pub dropped: u64,
    pub warning: Option<String>,
}

#[derive(Debug)]
pub struct Failure {
    /// Must hold no token or password, so it never quotes the server's response.
    pub message: String,
    pub remedy: Remedy,
    pub retry_after: Option<Duration>,
    /// Whether the network or the server is at fault, so that the failure may end without the user.
    pub is_outage: bool,
}

/// What to do with a batch that failed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Remedy {
    /// The user has to fix the set-up or the server. The next push tries the batch again.
    Fix,
    /// The server is down or busy: wait, and try again.
    Wait,
    /// Some item is refused: find it by halving the batch, and park it.
    Split,
    /// The protocol forbids a retry: park the whole batch.
    Park,
    /// The batch was not sent, because an earlier one found the sink down or busy.
    Skipped,
}

impl Failure {
    pub fn new(remedy: Remedy, message: impl ToString) -> Self {
        Self { message: message.to_string(), remedy, retry_after: None, is_outage: remedy == Remedy::Wait }
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self::new(Remedy::Fix, error)
    }
}
