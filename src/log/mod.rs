//! The audit log: its files, its hash chain, appending, reading and verifying. It knows no detector.

mod canonical;
mod chain;
mod chained;
mod entry;
mod folder;
mod follow;
mod head;
mod layout;
mod lines;
mod lock;
mod reader;
mod tail;
#[cfg(test)]
mod tests;
mod verification;
mod verify;
mod writer;

pub use chain::ChainKey;
pub use chained::{ChainedLines, Stamp, at_rest, last_seq, session_of};
pub use folder::{Folder, open_private};
pub use follow::{Bookmark, Changes, Follower};
pub use reader::{Damage, Reader};
pub use verification::{Note, Verification};
pub use verify::{Options, verify};
pub use writer::Writer;
