//! One event in, its records and a decision out. Nothing here prints.
//!
//! An event goes through `probing`, which needs no lock, and then under the session's lock through `drafting`,
//! `matching` and `recorder`. `live` does that for the hook, and `import` for transcripts.

mod author;
pub mod background;
mod drafting;
mod gate;
pub mod import;
mod incoming;
mod keys;
pub mod live;
mod machine;
mod masking;
mod matching;
mod only_copies;
pub mod permits;
mod probing;
#[cfg(any(test, feature = "fuzzing"))]
pub mod properties;
mod recorder;
mod session;
mod state;
mod test_edits;
mod undo;
mod warnings;

pub use keys::fingerprint_key;
pub use machine::{Disk, Machine};
pub use masking::stripped;
pub use recorder::Recorder;
