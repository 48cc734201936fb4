//! Sending the log elsewhere, asking it questions, and comparing it with what was sent. None of this runs inside the
//! hook.
//!
//! The log is the spool. A new kind of destination implements `sinks::Store`, and gets batches, cursors, retries and
//! `--follow`.

mod against;
pub mod alerts;
mod backend;
mod comparison;
mod entry;
mod identifier;
mod item;
mod local;
mod push;
mod query;
mod reported;
pub mod retention;
mod since;
mod sinks;
mod stored;

pub use against::Testimony;
pub use backend::{Backend, ask_store};
pub use comparison::Coverage;
pub use identifier::Id;
pub use item::{Item, Minimal};
pub use local::{PathFilter, Touching, ask_logs};
pub use push::{Cursors, Manner, Parked, Progress, Pushed, Round, Trouble, follow};
pub use query::{FEW_CALLS, Query, Question, Table};
pub use since::Since;
pub use sinks::{Destination, Sink, postgres};
pub use stored::Stored;

use crate::log::Folder;
use crate::model::SessionId;
use crate::rules::Rules;

/// The name of this machine's agent, for records whose hook was not given one.
pub fn agent_id() -> Option<String> {
    crate::process::variable("AGENT_ID")
}

/// This machine's name, if it is an identifier.
fn host_name() -> Option<String> {
    gethostname::gethostname().into_string().ok().filter(|name| identifier::Id::new(name).is_valid())
}

/// Whether a sink still lacks some of this session, parked entries included. In doubt it does, as when it is ahead
/// of a log that was cut and went on.
pub fn has_unsent(folder: &Folder, rules: &Rules, id: &SessionId) -> bool {
    Sink::all(rules).into_iter().any(|sink| {
        let cursors = Cursors::new(folder, sink);
        let has_all = |Progress { cursor, last }| cursor.forwarded_seq == last && cursor.parked.is_empty();
        sink.name().is_some() && cursors.read(id).is_none() || !cursors.progress(id).is_ok_and(has_all)
    })
}
