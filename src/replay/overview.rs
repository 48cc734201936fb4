//! What a replay learns of a session beyond its calls.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use indexmap::IndexMap;

use super::briefs::Briefs;
use crate::audit::Damage;
use crate::model::{AgentId, ClientKind, Notice, SessionPaths, Tokens};

/// What is known of a session as a whole.
#[derive(Clone, Debug, Default)]
pub struct Overview {
    pub client: ClientKind,
    pub session_paths: SessionPaths,
    pub started: Option<DateTime<Utc>>,
    pub ended: Option<DateTime<Utc>>,
    pub first_prompt: Option<String>,
    pub briefs: Briefs,
    pub notices: BTreeSet<Notice>,
    pub damage: Damage,
    /// Payloads that could not be read whole.
    pub faults: u64,
    pub has_secrets: bool,
    pub agent_pd_records: u64,
    pub metadata_records: u64,
    pub imported_records: u64,
    /// Each agent's tokens, and the cost in dollars of those whose price is known.
    pub tokens: IndexMap<AgentId, (Tokens, Option<f64>)>,
}

impl Overview {
    /// What to say, before anything else, of a log that is broken or incomplete.
    pub fn damage_warning(&self) -> Option<String> {
        let damage = &self.damage;
        (!damage.is_empty()).then(|| format!("This log is not whole: {damage}; run `pd verify`."))
    }

    /// Further remarks about the log that limit how far its findings can be trusted.
    pub fn caveats(&self) -> Vec<String> {
        let with_count = |(what, records): (&str, Option<u64>)| {
            records
                .map_or(what.into(), |records| format!("{what} ({})", crate::model::count(records, "record")))
        };
        self.kinds_of_caveats().map(with_count).collect()
    }

    /// Each remark, with the number of records that it holds for if those are counted.
    pub fn kinds_of_caveats(&self) -> impl Iterator<Item = (&'static str, Option<u64>)> {
        let counted = [
            ("some events could not be read whole", self.faults),
            ("recorded by agent-pd, so judged against today's disk and settings", self.agent_pd_records),
            ("imported, so judged without the files of the time", self.imported_records),
            ("metadata only, so the findings are as decided at the time", self.metadata_records),
        ];
        let counted =
            counted.into_iter().filter(|(_, count)| *count > 0).map(|(what, count)| (what, Some(count)));
        self.notices.iter().map(|notice| (notice.describe(), None)).chain(counted)
    }

    pub fn cost_usd(&self) -> Option<f64> {
        super::summary::sum(self.tokens.values().map(|(_, cost)| *cost))
    }
}
