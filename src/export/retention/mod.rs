//! Rotation and retention: which step a session is due for, and the two steps that need more than the log's files.

pub(super) mod strip;
pub(super) mod totals;

use std::time::SystemTime;

use chrono::Utc;

pub use strip::strip;
pub use totals::archive;

use crate::log::{self, Folder};
use crate::model::SessionId;
use crate::rules::{Period, Retention, Rotation};

/// Whether nothing was added to the session for longer than `age`. Never, if there is no such age.
pub fn is_idle(folder: &Folder, id: &SessionId, age: Option<Period>) -> bool {
    let idle = || SystemTime::now().duration_since(folder.modified(id)?).ok();
    age.is_some_and(|age| idle().is_some_and(|idle| idle > age.0))
}

/// Whether the rules ask for the log's plain part to be gzipped. Each later step works on a compacted log, so it
/// brings this one forward: ages need not be in order.
pub fn is_due_for_gzip(folder: &Folder, id: &SessionId, rotation: Rotation, retention: Retention) -> bool {
    let Retention { hot, warm, cold, pii_retention } = retention;
    let is_past = |age: Period| log::plain_since(folder, id).is_some_and(|first| first < Utc::now() - age.0);
    [hot, warm, cold, pii_retention].into_iter().any(|age| is_idle(folder, id, age))
        || rotation.max_size.is_some_and(|size| log::plain_len(folder, id) > size)
        || rotation.max_age.is_some_and(is_past)
}
