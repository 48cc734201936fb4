//! Saves the files that an agent is about to change, and puts them back.
//!
//! The hook [records](Recording) versions of files in the [`Store`], and which call or turn changed them in the
//! session's journal. `pd diff` and `pd undo` read the journal as a [`History`], and make a [`Plan`] from it.

mod at_risk;
mod diff;
mod eviction;
mod git;
mod history;
mod journal;
mod listing;
mod plan;
mod project;
mod recording;
mod restore;
mod sealed;
mod snapshot;
mod store;
mod version;

pub use diff::{FileDiff, FileStatus, diffs};
pub use history::{History, Selection, TimedChange};
pub use journal::Journal;
pub use plan::{Action, Obstacle, Plan, PlannedFile};
pub use recording::{LostInTurn, Recording, SavedCall};
pub use store::Store;
