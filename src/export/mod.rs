//! Sending the log elsewhere, and comparing it with what was sent. None of this runs inside the hook.
//!
//! The log is the spool. A new kind of destination implements [`Sink`], and gets batches, cursors and `--follow`.

mod against;
mod cursor;
mod entry;
mod follow;
mod identifier;
mod item;
mod local;
mod push;
mod query;
mod sink;
mod witness;

pub use against::{Coverage, Testimony};
pub use cursor::{Cursors, Progress};
pub use follow::follow;
pub use item::{Item, Minimal};
pub use local::{PathFilter, Touching, answer as answer_locally};
pub use push::{Pushed, Round};
pub use query::{Answer, Query, Question, Table};
pub use sink::Sink;

use crate::log::Folder;
use crate::model::SessionId;
use crate::rules::Rules;

/// The name of this machine's agent, for records whose hook was not given one.
pub fn agent_id() -> Option<String> {
    std::env::var("AGENT_ID").ok().filter(|id| !id.is_empty())
}

/// The sinks that the rules and the environment set up.
pub fn sinks(folder: &Folder, rules: &Rules) -> anyhow::Result<Vec<Box<dyn Sink>>> {
    Ok(witness::configured(folder, &rules.sink)?.into_iter().collect())
}

/// How far the witness has got, which can be told without its settings.
pub fn witness_cursors(folder: &Folder) -> Cursors<'_> {
    Cursors::new(folder, witness::CURSOR_SUFFIX)
}

/// Whether a sink still lacks records of this session. In doubt, such as with a mistake in its settings, it does.
pub fn has_unsent(folder: &Folder, rules: &Rules, id: &SessionId) -> bool {
    let Ok(sinks) = sinks(folder, rules) else { return true };
    sinks.iter().any(|sink| {
        let progress = Cursors::new(folder, sink.cursor_suffix()).progress(id);
        !progress.is_ok_and(|progress| progress.pending() == 0)
    })
}
