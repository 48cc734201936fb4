//! Judges drafted records, and then masks them. A recorder keeps a session's state in memory, and stores nothing.

use super::drafting::Draft;
use super::probing::Surroundings;
use super::{Machine, masking};
use crate::clients::{self, Decoded, Event};
use crate::config::Config;
use crate::content::{Documents, EventValues, Fingerprinter, KnownValues, Masker, Scanner};
use crate::detect::{self, Criteria, Judging, SessionState};
use crate::model::{
    CallSummary, Capture, CommandRisk, Effect, FindingId, Fingerprint, Judgement, Notice, Permit, Record,
    Refusal, StoredOutcome, Tag, Verdict,
};

pub struct Recorder<'a> {
    pub surroundings: Surroundings<'a>,
    pub known: KnownValues,
    pub documents: Documents,
    pub state: SessionState,
    /// Whether the agent is given the verdicts.
    pub enforce: bool,
    /// Whether secrets are taken out of tools' output.
    pub redacts: bool,
    /// What the user has allowed for the event's call.
    pub permit: Option<Permit>,
    /// The output of the event's call with masks in place of its secrets, if it has any.
    pub replacement: Option<serde_json::Value>,
}

impl<'a> Recorder<'a> {
    /// A recorder that knows nothing of the session yet. `key` keys its fingerprints.
    pub fn new(machine: Machine, config: &'a Config, key: [u8; 32]) -> Self {
        let (known, documents, state, declared) = Default::default();
        let surroundings = Surroundings {
            machine,
            config,
            fingerprinter: Fingerprinter::new(key),
            declared,
            undo: None,
            assumes_saved: false,
        };
        Self {
            surroundings,
            known,
            documents,
            state,
            enforce: false,
            redacts: false,
            permit: None,
            replacement: None,
        }
    }

    /// A recorder for a session that is not stored, whose fingerprints therefore need no secret key.
    pub fn scratch(machine: Machine, config: &'a Config) -> Self {
        Self::new(machine, config, [0; 32])
    }

    /// Takes in a record that is in the log already.
    pub fn recall(&mut self, record: &Record) {
        for fingerprint in record.masked.iter().chain(record.output.iter().flat_map(|output| &output.prints))
        {
            match &record.output {
                Some(output) if fingerprint.tag == Tag::Internal => {
                    self.documents.insert(*fingerprint, &output.runs)
                }
                _ => self.known.insert(*fingerprint),
            };
        }
        let criteria = self.criteria();
        detect::observe(&mut self.state, criteria, record, &clients::summary_of(record), Judging::Replay);
    }

    /// Probes, drafts and judges an event, for a caller that holds no lock which others wait for.
    pub fn take(&mut self, decoded: &Decoded, ts: &str) -> Vec<Record> {
        let drafts = self.draft_fully(decoded, ts);
        self.finish(decoded, drafts)
    }

    /// Drafts an event, with each probe that it turns out to need.
    pub(super) fn draft_fully<'e>(&self, decoded: &'e Decoded, ts: &str) -> Vec<Draft<'e>> {
        let mut probed = self.surroundings.probe_ahead(decoded);
        loop {
            match self.draft(decoded, &probed, ts) {
                Ok(drafts) => return drafts,
                Err(need) => self.surroundings.probe(decoded, need, &mut probed),
            }
        }
    }

    /// Judges each draft as it is, and only then masks it, so that masking cannot change a verdict.
    pub(super) fn finish(&mut self, decoded: &Decoded, drafts: Vec<Draft<'_>>) -> Vec<Record> {
        let finish = |draft| {
            let (mut record, values) = self.assess(decoded, draft);
            let mut masker =
                Masker::new(&self.surroundings.fingerprinter, &self.known, self.scanner_for(&record));
            masker.event = values;
            masking::mask(&masker, &mut record);
            record.action = self.summarise(&record);
            for finding in record.judgement.iter_mut().flat_map(|judgement| &mut judgement.findings) {
                if finding.group.is_empty() && !finding.subject.is_empty() {
                    finding.group = format!(
                        "{:016x}",
                        self.surroundings.fingerprinter.digest(finding.subject.as_bytes())
                    );
                }
                if finding.verdict != Verdict::Pass && !finding.subject.is_empty() {
                    finding.id = Some(FindingId::new(&record.session_id, &record.agent_id, finding));
                }
            }
            record.capture = self.surroundings.config.capture;
            if record.capture == Capture::Metadata { masking::metadata(record) } else { record }
        };
        drafts.into_iter().map(finish).collect()
    }

    /// Remembers a draft's values and judges it. The record is not masked yet.
    pub(super) fn assess(&mut self, decoded: &Decoded, draft: Draft<'_>) -> (Record, EventValues) {
        let Draft { mut record, values, incoming } = draft;
        if let Some(incoming) = incoming {
            self.scan_incoming(incoming, &mut record);
        }
        for &fingerprint in &values.to_remember {
            if self.remember(fingerprint, &mut record) {
                record.masked.push(fingerprint);
            }
        }
        self.note_typed_secrets(&mut record);
        record.permit.clone_from(&self.permit);
        self.judge(&decoded.event, &mut record);
        (record, values)
    }

    fn judge(&mut self, event: &Event, record: &mut Record) {
        // Each prompt repeats the session's paths, so that one damaged line does not spoil a whole report.
        let repeats_place = matches!(event, Event::SessionStart | Event::Prompt { .. });
        if repeats_place || record.facts.is_some() {
            let session_paths = self.surroundings.machine.session_paths();
            record.session_paths = (repeats_place
                || self.state.session.session_paths.as_ref() != Some(session_paths))
            .then(|| Box::new(session_paths.clone()));
        }
        if let Some(refusal) = record.refusal.filter(|refusal| refusal.is_denial()) {
            record.decision = Some("deny".into());
            record.reason.get_or_insert_with(|| refusal.describe().into());
        }
        // A mask that took the place of the real value would be pd's own doing, so that is always stopped.
        let carries_mask =
            |effect: &Effect| matches!(effect, Effect::Risky { risk: CommandRisk::CarriesMask, .. });
        let must_stop = record.facts.as_ref().is_some_and(|facts| facts.effects().any(carries_mask));
        let enforced =
            (self.enforce || must_stop) && (event.is_gate() || matches!(event, Event::SettingsChange { .. }));
        let (criteria, summary) = (self.criteria(), record.action.take().unwrap_or_default());
        record.judgement =
            detect::observe(&mut self.state, criteria, record, &summary, Judging::Live { enforced });
        record.action = Some(summary);
        if let Some(judgement) = &record.judgement {
            log_judgement(judgement);
            // No later event says that a change of settings, or a skill's command, was stopped.
            // Some clients say that of no call.
            let is_last = record.outcome.is_some() || !criteria.client.reports_refusals;
            if enforced && judgement.verdict == Verdict::Deny && is_last {
                (record.outcome, record.refusal) = (Some(StoredOutcome::Refused), Some(Refusal::Gate));
            }
            if record.outcome.is_some() {
                self.state.session.ended_calls += 1;
                record.call_number = Some(self.state.session.ended_calls);
            }
        }
    }

    pub(super) fn criteria(&self) -> Criteria<'a> {
        let Surroundings { config, ref machine, .. } = self.surroundings;
        Criteria { config, client: machine.client.profile(), all_clients: clients::PROFILES }
    }

    /// The summary of the record's call, from its input as it now stands.
    pub(super) fn summarise(&self, record: &Record) -> Option<CallSummary> {
        let action = || self.surroundings.machine.client.action(&record.tool_name, &record.tool_input);
        (!record.tool_name.is_empty()).then(|| action().summary(&record.tool_input))
    }

    pub(super) fn scanner_for(&self, record: &Record) -> Scanner<'_> {
        let text = record.prompt.as_ref().or(record.action.as_ref().map(|action| &action.text));
        self.surroundings.scanner(text.map_or("", String::as_str), false)
    }

    /// Returns whether the value is new to the session.
    pub(super) fn remember(&mut self, fingerprint: Fingerprint, record: &mut Record) -> bool {
        let before = self.known.unsaved().len();
        if !self.known.insert(fingerprint) && !record.notices.contains(&Notice::MemoryFull) {
            record.notices.push(Notice::MemoryFull);
        }
        self.known.unsaved().len() > before
    }
}

fn log_judgement(judgement: &Judgement) {
    for finding in &judgement.findings {
        let source = finding.step.map_or("the call".into(), |step| format!("step {step}"));
        log::debug!("{source} breaks {}: {}, {}", finding.rule, finding.severity, finding.verdict);
    }
    let (count, mode) =
        (judgement.findings.len(), if judgement.enforced { "enforced" } else { "recorded only" });
    log::debug!("the verdict is {}, the strictest of {count} findings ({mode})", judgement.verdict);
}
