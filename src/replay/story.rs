//! A session in the order in which it happened: each prompt, and the calls that followed it.

use chrono::{DateTime, Utc};

use super::{Call, Report};
use crate::model::{EventKind, Record};

/// What a person typed. The text is empty if the log holds none.
pub struct Prompt {
    pub seq: u64,
    pub time: Option<DateTime<Utc>>,
    pub text: String,
}

impl Prompt {
    pub(super) fn of(record: &Record) -> Option<Self> {
        let is_automatic = record.output.as_ref().is_some_and(|prompt| prompt.automatic);
        (record.kind() == Some(EventKind::Prompt) && !is_automatic).then(|| Self {
            seq: record.seq,
            time: record.time(),
            text: record.prompt.clone().unwrap_or_default(),
        })
    }
}

pub struct Turn<'a> {
    /// As `pd undo --turn` counts: the first prompt starts turn 1, and what comes before it is turn 0.
    pub number: usize,
    pub prompt: Option<&'a Prompt>,
    pub calls: Vec<&'a Call>,
}

impl Report {
    /// The turns in the report's window, with the calls that the report has kept.
    pub fn turns(&self) -> Vec<Turn<'_>> {
        let prompts = [None].into_iter().chain(self.prompts.iter().map(Some));
        let mut turns: Vec<_> =
            prompts.enumerate().map(|(number, prompt)| Turn { number, prompt, calls: Vec::new() }).collect();
        let mut calls: Vec<_> = self.agents.iter().flat_map(|agent| &agent.actions).collect();
        calls.sort_by_key(|call| call.seq);
        for call in calls {
            turns[self.prompts.partition_point(|prompt| prompt.seq < call.seq)].calls.push(call);
        }
        turns.retain(|turn| {
            turn.prompt.is_some_and(|prompt| self.window.contains(prompt.time)) || !turn.calls.is_empty()
        });
        turns
    }
}
