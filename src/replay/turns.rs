//! What a session's log adds to its changes: the prompt of each turn, and the secrets that the session saw.

use std::collections::BTreeMap;
use std::io;

use crate::audit::{AuditDir, Reader};
use crate::content::KnownValues;
use crate::model::{EventKind, SessionId, SessionPaths, Tag};

#[derive(Default)]
pub struct Turns {
    /// By the turn's number. The first prompt starts turn 1.
    pub prompts: BTreeMap<u64, String>,
    pub session_paths: SessionPaths,
    pub known: KnownValues,
}

impl Turns {
    pub fn read(folder: &AuditDir, id: &SessionId) -> io::Result<Self> {
        let (mut turns, mut number) = (Self::default(), 0);
        for record in Reader::open(folder, id)? {
            let values = record.masked.iter().chain(record.output.iter().flat_map(|output| &output.prints));
            values
                .filter(|value| value.tag != Tag::Internal)
                .for_each(|value| _ = turns.known.insert(*value));
            if record.kind() == Some(EventKind::Prompt)
                && !record.output.is_some_and(|prompt| prompt.automatic)
            {
                number += 1;
                turns.prompts.extend(record.prompt.map(|prompt| (number, prompt)));
            }
            turns.session_paths = record.session_paths.map_or(turns.session_paths, |paths| *paths);
        }
        Ok(turns)
    }
}
