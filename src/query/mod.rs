//! The metadata entry of a call, and the questions that `pd query` answers from entries.

pub mod answer;
pub mod entry;
pub mod exporter;
pub mod fleet;
pub mod histories;
pub mod identifier;
pub mod item;
mod local;
mod moment;
pub mod questions;
mod reported;
mod spending;
mod table;
pub mod totals;

pub use exporter::Exporter;
pub use identifier::Id;
pub use item::{Item, Minimal};
pub use local::{EffectFilter, PathFilter, ask_logs};
pub use moment::Moment;
pub use questions::{By, FEW_CALLS, Query, Question, Whose};
pub use table::Table;

/// The name of this machine's agent, for records whose hook was not given one.
pub fn agent_id() -> Option<String> {
    crate::sys::process::variable("AGENT_ID")
}
