//! One live event: probe for it, and then under the session's lock judge it, append it and remember it.

use std::io;
use std::path::Path;
use std::time::Duration;

use chrono::{DateTime, Utc};

use super::background::BackgroundJobs;
use super::keys::{self, ChainKeyStatus, FingerprintKey, KeyOrigin};
use super::session::{Session, SessionFiles};
use super::state::Summary;
use super::{Machine, Recorder, gate, permits, undo, warnings};
use crate::audit::{self, AuditDir, ChainKey};
use crate::clients::{Client, Decision, Decoded, Event};
use crate::config::{self, Identifier, Search};
use crate::model::{Capture, Notice, Provenance, Record, SessionId, printable, timestamp};
use crate::sys::panics;
use crate::undo::{Recording, Store};

/// How long one event may spend reading the log. The client gives up on the hook after 30 seconds.
const MAX_READING: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
pub struct Hook<'a> {
    pub client: &'static dyn Client,
    pub folder: &'a AuditDir,
    pub home: &'a str,
    pub rules_file: Option<&'a Path>,
    pub projects_dir: Option<&'a Path>,
    /// The session's project, if the client names it.
    pub project: Option<&'a str>,
    pub enforce: bool,
    /// Whether files are saved before they change.
    pub undo: bool,
    /// Whether secrets are taken out of tools' output.
    pub redact: bool,
}

pub struct Handled {
    /// There is a decision even when the event could not be stored.
    pub decision: Decision,
    pub stored: io::Result<()>,
}

/// An event that has been judged and masked, with the session's lock still held.
struct Judged<'a> {
    session: Session<'a>,
    records: Vec<Record>,
}

impl Hook<'_> {
    /// `now` is asked under the lock, so that times never run backwards in a log.
    pub fn handle(&self, decoded: &Decoded, now: impl Fn() -> DateTime<Utc>) -> Handled {
        let id = SessionId::new(&decoded.session_id);
        let handled = panics::catch(|| self.judge_and_store(decoded, &id, now));
        let mut handled = handled.and_then(|result| result).unwrap_or_else(|error| {
            audit::count_lost(self.folder, &id);
            // The call is asked about, so that it does not run unchecked.
            let gates = decoded.event.is_gate() && self.enforces_after_fault();
            let decision =
                if gates { Decision::after_fault(self.client.profile()) } else { Decision::default() };
            Handled { decision, stored: Err(error) }
        });
        if handled.stored.is_err() && handled.decision.objection.is_some() {
            handled.decision.messages.push("pd could not record this call; run `pd doctor`.".into());
        }
        handled
    }

    /// Whether the flag, or a rules file outside the project, turns the gate on. It is true if that cannot be found out.
    pub fn enforces_after_fault(&self) -> bool {
        let search =
            Search { only: self.rules_file, home: self.home, project: "", audit: self.folder.path() };
        self.enforce || panics::catch(|| config::load(search).rules.enforce).unwrap_or(true)
    }

    /// An error means that the event was not judged.
    fn judge_and_store(
        &self,
        decoded: &Decoded,
        id: &SessionId,
        now: impl Fn() -> DateTime<Utc>,
    ) -> io::Result<Handled> {
        let (chain_key, chain_key_status) = match ChainKey::from_env() {
            Ok(key) if key.is_set() => (key, ChainKeyStatus::Set),
            Ok(none) => (none, ChainKeyStatus::Unset),
            Err(_) => (ChainKey::default(), ChainKeyStatus::Unreadable),
        };
        let key = FingerprintKey::of(self.folder).or_else(|_| FingerprintKey::temporary())?;
        let files = SessionFiles { folder: self.folder.with_reading_limit(MAX_READING), id, chain_key, key };

        let (remembered, failure) = match self.project {
            Some(project) => (Some(project.to_owned()), None),
            None => {
                let session = files.open(None);
                (session.start(), session.release(None))
            }
        };
        let start = remembered.unwrap_or_else(|| decoded.cwd.clone());
        let machine = Machine::new(self.client, self.home, &start, self.folder.path(), self.projects_dir);
        let (home, project) = (machine.folders.home.clone(), machine.start.clone());
        let search =
            Search { only: self.rules_file, home: &home, project: &project, audit: self.folder.path() };
        let loaded = config::load(search);
        let enforce = self.enforce || loaded.rules.enforce;
        let mut recorder = Recorder {
            enforce,
            redacts: self.redact || loaded.rules.redact,
            ..Recorder::new(machine, &loaded.rules, key.bytes)
        };
        let keeps_files = self.undo && loaded.rules.capture != Capture::Metadata;
        recorder.surroundings.undo =
            keeps_files.then(|| Recording::new(Store::beside(self.folder.path(), &loaded.rules.undo), id));

        if let Some(call) = decoded.event.call(0).filter(|_| enforce && decoded.event.is_gate()) {
            let digest = recorder.surroundings.digest(call);
            recorder.permit = permits::take(self.folder, &digest, id.as_str(), &decoded.cwd);
        }

        let Judged { mut session, mut records } = judge(&files, failure, &mut recorder, decoded, now);
        let mut decision =
            gate::decide(decoded, &records, enforce, recorder.state.session.session_paths.as_ref());
        decision.replacement = recorder.replacement.take();

        let label = std::env::var("AGENT_ID").ok().filter(|label| !label.is_empty());
        for record in &mut records {
            record.agent_label.clone_from(&label);
            record.provenance = record.judgement.as_ref().map(|_| provenance(&recorder));
        }
        if let Some(first) = records.first_mut() {
            if session.is_new() || matches!(decoded.event, Event::SessionStart | Event::Prompt { .. }) {
                // A failure is safe to ignore: an unreadable file locks every built-in rule even if it has no copy.
                let _ = loaded.keep_managed_copies(self.folder.path());
            }
            first.notices.extend((!loaded.problems.is_empty()).then_some(Notice::RulesBroken));
            first
                .notices
                .extend((key.origin == KeyOrigin::Temporary).then_some(Notice::FingerprintKeyUnusable));
            let names_key =
                first.session_paths.is_some() || first.notices.contains(&Notice::FingerprintKeyChanged);
            first.key_id = (names_key && key.origin != KeyOrigin::Temporary).then(|| key.id());

            let mut unsaved = Summary::default();
            let summary = session.state.as_mut().map_or(&mut unsaved, |state| &mut state.summary);
            let mut warnings = Vec::from_iter(self.check_chain_key(chain_key_status, &start, summary, first));
            warnings.extend(warnings::of(&decoded.event, first, search, &loaded, self.folder));
            for message in warnings {
                let hash = recorder.surroundings.fingerprinter.digest(message.as_bytes());
                if !summary.told.contains(&hash) {
                    summary.told.push(hash);
                    decision.messages.push(printable::line(&message));
                }
            }
            summary.start = Some(start).filter(|start| !start.is_empty());
        }
        let stored = session.store(&mut records, &recorder);
        decision.messages.extend(undo::follow(&decoded.event, &records, &recorder));
        // The lock has been released, so a job that starts now does not wait for it.
        if stored.is_ok() && matches!(decoded.event, Event::TurnEnd | Event::SessionEnd) {
            BackgroundJobs {
                folder: self.folder,
                rules: &loaded.rules,
                rules_file: self.rules_file,
                project: &project,
            }
            .start(id);
        }
        Ok(Handled { decision, stored })
    }

    /// If the chain's key has just gone missing, notes that in `record`, and returns a warning.
    fn check_chain_key(
        &self,
        status: ChainKeyStatus,
        project: &str,
        summary: &mut Summary,
        record: &mut Record,
    ) -> Option<String> {
        let has_key = status == ChainKeyStatus::Set;
        let had_key = summary.had_chain_key.replace(has_key);
        if had_key == Some(has_key) && status != ChainKeyStatus::Unreadable {
            return None;
        }
        let (notice, fault) = keys::track_chain_key(self.folder, project, status, had_key == Some(true))?;
        record.notices.push(notice);
        Some(format!("pd: {fault}"))
    }
}

fn provenance(recorder: &Recorder<'_>) -> Provenance {
    let (config, machine) = (recorder.surroundings.config, &recorder.surroundings.machine);
    let names_project = config.capture == Capture::Metadata
        && config.sinks.iter().any(|sink| sink.identify.contains(&Identifier::Project));
    Provenance {
        version: env!("CARGO_PKG_VERSION").into(),
        enforce: recorder.enforce,
        policy: config.policy.clone(),
        project: names_project.then(|| machine.session_paths().project_name()).flatten().map(String::from),
    }
}

/// Probes without the lock and judges with it, as often as the event needs.
fn judge<'a>(
    files: &'a SessionFiles<'a>,
    failure: Option<io::Error>,
    recorder: &mut Recorder<'_>,
    decoded: &Decoded,
    now: impl Fn() -> DateTime<Utc>,
) -> Judged<'a> {
    panics::inject("judge");
    let mut probed = recorder.surroundings.probe_ahead(decoded);
    let (mut session, mut loss) = (files.open(failure), None);
    loop {
        loss = session.resume(recorder).or(loss);
        let drafted = recorder.draft(decoded, &probed, &timestamp(now()));
        let judged = drafted.map(|drafts| recorder.finish(decoded, drafts));
        if session.restart_if_damaged() {
            log::debug!("the state file is damaged: rebuilding it from the log");
            continue;
        }
        match judged {
            Ok(mut records) => {
                records.iter_mut().take(1).for_each(|first| first.notices.extend(loss));
                return Judged { session, records };
            }
            Err(need) => {
                log::debug!("releasing the lock for a further probe");
                let failure = session.release(Some(recorder));
                recorder.surroundings.probe(decoded, need, &mut probed);
                session = files.open(failure);
            }
        }
    }
}
