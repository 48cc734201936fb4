//! Records to calls, outcomes and findings, as a stream. Every command that reads logs goes through here.

mod briefs;
mod call;
mod decisions;
mod each;
mod filter;
mod ledger;
mod listing;
mod live;
mod opinions;
mod overview;
mod pairing;
mod report;
mod secrets;
mod status;
mod story;
mod summary;
mod transcripts;
mod turns;
mod upgrade;

pub use call::Call;
pub use decisions::{Decision, DecisionKind, Dismissal, Dismissals, Subject};
pub use each::{Unreadable, each};
pub use filter::{Filter, Window};
pub use ledger::{Ledger, Spend, is_long_idle};
pub use listing::{FindingRow, SessionRow, list};
pub use live::{CallUpdate, Live};
pub use opinions::{Opinion, OpinionFile};
pub use overview::Overview;
pub use pairing::Replay;
pub use report::{Agent, DroppedCommit, Group, Report};
pub use secrets::{Secret, Secrets};
pub use status::{Concern, Key, Standing};
pub use story::{Prompt, Turn};
pub use summary::{Counts, Summary};
pub use transcripts::keep_holding;
pub use turns::Turns;
pub use upgrade::{upgrade, upgrader};

use std::path::Path;

use crate::audit::AuditDir;
use crate::config::Config;

/// What a replay is given besides the records.
#[derive(Clone, Copy)]
pub struct Sources<'a> {
    pub folder: &'a AuditDir,
    pub rules: &'a Config,
    /// Where to look for the briefs that agent-pd's records lack.
    pub projects_dir: Option<&'a Path>,
    /// The calls, findings and tokens that [`Replay::session`] gives.
    pub filter: &'a Filter,
}

impl<'a> Sources<'a> {
    pub fn new(folder: &'a AuditDir, rules: &'a Config) -> Self {
        Self { folder, rules, projects_dir: None, filter: Filter::NONE }
    }
}
