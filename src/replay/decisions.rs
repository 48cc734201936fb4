//! The log of what the user has dismissed and allowed.

use std::collections::HashMap;
use std::io;

use chrono::Utc;
use serde::{Deserialize, Serialize};

use crate::audit::{self, AuditDir, ChainKey, Options, Reader, Writer};
use crate::model::{FORMAT_VERSION, FindingId, Record, Rule, named_enum, timestamp};
use crate::sys::process;

named_enum! {
    /// The `event` of a record in the log of decisions.
    DecisionKind {
        Dismiss = "Dismiss",
        Restore = "Restore",
        Allow = "Allow",
        Pause = "Pause",
    }
}

/// The `tool_input` of such a record. It names no command or path.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Decision {
    pub by: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finding: Option<Subject>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// For how long something is allowed: `once`, `always`, or until a time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lasts: Option<String>,
}

/// The finding that a decision is about.
#[derive(Clone, Serialize, Deserialize)]
pub struct Subject {
    pub id: FindingId,
    pub session_id: String,
    pub rule: Rule,
    /// The finding's latest call. A dismissal does not cover later ones.
    pub last_seq: u64,
}

impl Decision {
    /// Appends decisions, in the name of the user who runs this process.
    pub fn record(folder: &AuditDir, kind: DecisionKind, decisions: Vec<Self>) -> io::Result<()> {
        let (log, id) = folder.decisions();
        let mut writer = Writer::open(&log, &id, ChainKey::from_env()?)?;
        for decision in decisions {
            writer.append(&mut Record {
                v: FORMAT_VERSION,
                ts: timestamp(Utc::now()),
                event: kind.name().into(),
                session_id: id.to_string(),
                tool_input: serde_json::to_value(Self { by: process::user_name(), ..decision })?,
                ..Record::default()
            })?;
        }
        // If this fails, the line is out of date for a few seconds.
        let _ = std::fs::remove_dir_all(folder.line_cache());
        Ok(())
    }
}

#[derive(Clone, Serialize)]
pub struct Dismissal {
    pub by: String,
    pub ts: String,
    pub reason: Option<String>,
}

/// The dismissals in force, by session.
#[derive(Default)]
pub struct Dismissals(HashMap<String, Vec<(Subject, Dismissal)>>);

impl Dismissals {
    /// Fails if the log does not verify, since it could then hide any finding.
    pub fn read(folder: &AuditDir) -> io::Result<Self> {
        let ((log, id), mut all) = (folder.decisions(), Self::default());
        if log.modified(&id).is_none() {
            return Ok(all);
        }
        for record in Reader::open(&log, &id)? {
            let kind = DecisionKind::named(&record.event).filter(|kind| *kind <= DecisionKind::Restore);
            let decision = Decision::deserialize(&record.tool_input).ok().filter(|_| kind.is_some());
            let Some(Decision { by, finding: Some(subject), reason, .. }) = decision else { continue };
            let of_session = all.0.entry(subject.session_id.clone()).or_default();
            of_session.retain(|(earlier, _)| earlier.id != subject.id);
            of_session.extend(
                (kind == Some(DecisionKind::Dismiss))
                    .then_some((subject, Dismissal { by, ts: record.ts, reason })),
            );
        }
        let verification = audit::verify(&log, &id, &ChainKey::from_env()?, Options::default());
        verification
            .problems
            .into_iter()
            .next()
            .map_or(Ok(all), |problem| Err(io::Error::other(problem.message)))
    }

    /// The dismissal of a finding whose latest call is `last_seq`.
    pub fn of(&self, session: &str, id: &FindingId, last_seq: u64) -> Option<&Dismissal> {
        let covers = |subject: &Subject| subject.id == *id && subject.last_seq >= last_seq;
        self.0.get(session)?.iter().find(|(subject, _)| covers(subject)).map(|(_, dismissal)| dismissal)
    }
}
