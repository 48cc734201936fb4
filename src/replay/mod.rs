//! Records to calls, outcomes and findings, as a stream. Every command that reads logs goes through here.

mod briefs;
mod calls;
mod each;
mod ledger;
mod listing;
mod live;
mod opinions;
mod report;
mod summary;
mod upgrade;

pub use calls::{Call, Overview, Replay};
pub use each::{Unreadable, each};
pub use ledger::{Ledger, Spend};
pub use listing::{Listed, list};
pub use live::{Live, News};
pub use opinions::{Opinion, OpinionFile};
pub use report::{Agent, Group, Report};
pub use summary::{Counts, Summary};
pub use upgrade::{upgrade, upgrader};

use std::path::Path;

use crate::log::Folder;
use crate::rules::Rules;

/// What a replay is given besides the records.
#[derive(Clone, Copy)]
pub struct Sources<'a> {
    pub folder: &'a Folder,
    pub rules: &'a Rules,
    /// Where to look for the briefs that agent-pd's records lack.
    pub projects_dir: Option<&'a Path>,
}
