//! What verifying a log found.

use super::lines::Position;
use crate::model::SessionId;

#[derive(Debug)]
pub struct Verification {
    pub session: SessionId,
    /// Records whose hash is right.
    pub verified: u64,
    /// agent-pd's unchained lines at the start.
    pub legacy: u64,
    /// Events that are known not to be in the log, although its chain is whole.
    pub lost: u64,
    /// Whether a key was used to check.
    pub keyed: bool,
    pub stripped: Option<Stripping>,
    /// Signs of tampering, in the log's order: the first [`Self::MAX_NOTES`] of them.
    pub problems: Vec<Note>,
    /// Irregularities that are not signs of tampering, with the same limit.
    pub warnings: Vec<Note>,
}

/// How much of a log was stripped to metadata.
#[derive(Debug, Default, serde::Serialize)]
pub struct Stripping {
    pub records: u64,
    /// When the log was last stripped.
    pub ts: String,
}

#[derive(Debug)]
pub struct Note {
    /// A stable name for programs.
    pub kind: &'static str,
    pub position: Option<Position>,
    /// The seq that belongs at this place.
    pub seq: Option<u64>,
    /// How many records are gone.
    pub missing: Option<u64>,
    pub message: String,
}

impl Verification {
    pub(super) const MAX_NOTES: usize = 20;

    pub fn is_intact(&self) -> bool {
        self.problems.is_empty()
    }

    /// The first sign that the log's records were changed or moved, which reading them does not show. A missing or wrong
    /// key is not such a sign.
    pub fn tampering(&self) -> Option<String> {
        let signs = ["altered", "out_of_order", "unchained", "duplicate_key", "head_mismatch"];
        let note = self.problems.iter().find(|note| signs.contains(&note.kind))?;
        Some(
            note.position.map_or(note.message.clone(), |position| format!("at {position}, {}", note.message)),
        )
    }

    pub(super) fn add(&mut self, issue: Issue, position: Option<Position>, seq: Option<u64>) {
        if let Issue::Lost(events) = issue {
            self.lost = self.lost.saturating_add(events);
        }
        let notes = if issue.is_warning() { &mut self.warnings } else { &mut self.problems };
        if notes.len() < Self::MAX_NOTES {
            let missing = match issue {
                Issue::Gap(count)
                | Issue::Truncated(count)
                | Issue::LogDeleted(count)
                | Issue::Lost(count) => Some(count),
                _ => None,
            };
            let (kind, message) = issue.describe();
            notes.push(Note { kind, position, seq, missing, message });
        }
    }
}

pub(super) enum Issue {
    Altered,
    Gap(u64),
    OutOfOrder(u64),
    Garbage,
    DuplicateKey,
    Unchained,
    LegacyChanged,
    FragmentRemoved,
    Truncated(u64),
    LogDeleted(u64),
    HeadMismatch,
    HeadMissing,
    KeyMissing,
    KeyWrong,
    WrittenWithoutKey,
    NewerFormat(u64),
    Unreadable(String),
    // The rest are warnings.
    Lost(u64),
    Fragment,
    HeadLost,
    NoHead,
    Pruned(u64),
    NoChain,
}

impl Issue {
    fn is_warning(&self) -> bool {
        matches!(
            self,
            Self::Lost(_) | Self::Fragment | Self::HeadLost | Self::NoHead | Self::Pruned(_) | Self::NoChain
        )
    }

    fn describe(self) -> (&'static str, String) {
        let records = |number: u64| crate::model::count(number, "record");
        match self {
            Self::Altered => ("altered", "the record was changed, or written with another key".into()),
            Self::Gap(count) => ("gap", format!("{} missing before this line", records(count))),
            Self::OutOfOrder(seq) => {
                ("out_of_order", format!("found seq {seq}: a line was moved or repeated"))
            }
            Self::Garbage => ("garbage", "the line is not a record".into()),
            Self::DuplicateKey => ("duplicate_key", "the record has a duplicate key".into()),
            Self::Unchained => ("unchained", "an unchained line was inserted".into()),
            Self::LegacyChanged => ("altered", "the unchained lines before this record were changed".into()),
            Self::FragmentRemoved => {
                ("altered", "a fragment before this record was changed or removed".into())
            }
            Self::Truncated(count) => ("truncated", format!("{} missing from the end", records(count))),
            Self::LogDeleted(count) => {
                ("log_deleted", format!("the log was deleted: {} missing", records(count)))
            }
            Self::HeadMismatch => {
                ("head_mismatch", "the head names another record: one was rewritten".into())
            }
            Self::HeadMissing => (
                "head_missing",
                "the head file is missing or unreadable, so the tail may have been cut off \
                 (for a copied log, use --allow-missing-head)"
                    .into(),
            ),
            Self::KeyMissing => (
                "key",
                "no record matches its hash; the likely cause is a missing key \
                 (set PD_AUDIT_KEY_FILE or PD_AUDIT_KEY)"
                    .into(),
            ),
            Self::KeyWrong => ("key", "no record matches its hash; the likely cause is a wrong key".into()),
            Self::WrittenWithoutKey => {
                ("key", "written without a key; the likely cause is that the hook did not have it".into())
            }
            Self::NewerFormat(v) => {
                ("newer_format", format!("the record has format version {v}: upgrade pd"))
            }
            Self::Unreadable(cause) => ("unreadable", cause),
            Self::Lost(events) => (
                "lost",
                format!(
                    "{} lost here: the hook could not write the log, or an older copy replaced it",
                    crate::model::count(events, "event")
                ),
            ),
            Self::Fragment => ("fragment", "a write was cut short and left a fragment".into()),
            Self::HeadLost => (
                "head_lost",
                "the head file was lost before this record, so a cut there would not show".into(),
            ),
            Self::NoHead => {
                ("head_missing", "there is no head file, so a tail cut off would not show".into())
            }
            Self::Pruned(count) => {
                ("pruned", format!("only agent-pd's head is left of {}, as after its prune", records(count)))
            }
            Self::NoChain => ("no_chain", "the log has no chain, so a change would not show".into()),
        }
    }
}
