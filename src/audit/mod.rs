//! The audit log: its files, its hash chain, appending, reading, verifying, compacting and stripping. It knows no detector.

mod canonical;
mod chain;
mod chained;
mod compact;
mod dir;
mod ending;
mod entry;
mod follow;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod head;
pub mod health;
mod layout;
mod lines;
mod lock;
mod lost;
mod prune;
mod read_ahead;
mod reader;
mod strip;
mod tail;
#[cfg(test)]
mod tests;
mod time_limit;
mod verification;
mod verify;
mod writer;

pub use chain::ChainKey;
pub use chained::{ChainedLines, Stamp, compacted_state, head_seq, last_seq, plain_len, session_of};
pub use compact::{Compactor, Sizes};
pub use dir::{AuditDir, Session, TOTALS, open_private};
pub use follow::{Bookmark, Changes, Follower};
pub use layout::write_ascii;
pub use lines::MAX_LINE;
pub use lost::count_lost;
pub use prune::{Pruned, Pruner, pruned};
pub use reader::{Damage, Reader, parse_record, plain_since};
pub use strip::{check_intact, is_stripped};
pub use verification::{Note, Verification};
pub use verify::{Options, verify, verify_for_reader};
pub use writer::Writer;
