//! Turns an event into unmasked records. Drafting changes no state, so it can start again after a further probe.

use serde_json::{Value, json};

use super::machine::Disk;
use super::probing::{Need, Probed};
use super::{Recorder, masking};
use crate::clients::{Call, Decoded, Ending, Event};
use crate::content::{EventValues, Masker};
use crate::detect::{OpenCall, StateKind, StateValue, call_key};
use crate::model::{
    AgentId, Capture, Effect, FORMAT_VERSION, Notice, Output, Record, Refusal, SessionId, StoredOutcome,
    ToolKind, Verdict,
};
use crate::zones::special;

pub struct Draft<'e> {
    pub record: Record,
    /// The sensitive values in the record's own text.
    pub values: EventValues,
    /// A tool's output or a prompt, which is scanned and not stored.
    pub incoming: Option<Incoming<'e>>,
}

pub struct Incoming<'e> {
    pub text: &'e str,
    /// It comes from a sensitive file or a secret-looking variable.
    pub is_sensitive: bool,
    /// The form of it that the client lets a hook replace.
    pub replaceable: Option<&'e Value>,
}

impl Recorder<'_> {
    /// The records of one event: as a rule one, or one for each call that the event ends.
    pub fn draft<'e>(&self, decoded: &'e Decoded, probed: &Probed, ts: &str) -> Result<Vec<Draft<'e>>, Need> {
        let blank = self.blank(decoded, ts);
        let mut needed = Vec::new();
        let mut with_facts = |index, mut record: Record| {
            match probed.calls.get(&index) {
                Some((facts, observations)) => {
                    self.match_observations(record.facts.insert(facts.clone()), observations)
                }
                None => needed.push(index),
            }
            record
        };
        let (records, incoming) = match &decoded.event {
            Event::BeforeCall(call) => (vec![with_facts(0, self.about(call, blank))], None),
            Event::BeforeSkillCommand(call) => (
                vec![with_facts(
                    0,
                    Record { outcome: Some(StoredOutcome::Unknown), ..self.about(call, blank) },
                )],
                None,
            ),
            Event::AfterCall(call, ending) => {
                let (record, incoming) = self.of_ending(self.about(call, blank), ending, with_facts);
                (
                    vec![record],
                    incoming
                        .map(|incoming| Incoming { replaceable: decoded.replaceable.as_ref(), ..incoming }),
                )
            }
            Event::CallsEnded(calls) => {
                let of_call = |(index, (call, refusal)): (usize, &(Call, Option<Refusal>))| {
                    let (record, was_seen) = self.of_call_that_did_not_run(call, *refusal, &blank)?;
                    Some(if was_seen { record } else { with_facts(index, record) })
                };
                let mut records: Vec<_> = calls.iter().enumerate().filter_map(of_call).collect();
                let delivered = decoded.delivered.iter().filter(|_| self.state.session.has_redacted);
                let secrets: Vec<_> = delivered.flat_map(|output| self.secrets_let_through(output)).collect();
                records.extend((!secrets.is_empty()).then(|| Record {
                    secrets,
                    notices: vec![Notice::NotRedacted],
                    ..blank.clone()
                }));
                (records, None)
            }
            Event::Interrupt { is_refusal } => (self.of_interrupt(*is_refusal, blank), None),
            Event::Prompt { text, is_automatic } => {
                // An automatic prompt quotes tool output, which is never stored.
                let prompt = (!is_automatic).then(|| text.clone());
                let output = Some(Output { automatic: *is_automatic, ..Output::measure(text) });
                (
                    vec![Record { prompt, output, ..blank }],
                    Some(Incoming { text, is_sensitive: false, replaceable: None }),
                )
            }
            Event::SettingsChange { file: Some(file) } => (vec![self.of_settings_change(file, blank)], None),
            Event::Ignored { call: Some(call), .. } => (vec![self.about(call, blank)], None),
            Event::Unknown { call: Some(call), .. } => {
                (vec![Record { notices: vec![Notice::UnknownEvent], ..self.about(call, blank) }], None)
            }
            _ => (vec![self.with_spending(decoded, blank)], None),
        };
        if !needed.is_empty() {
            return Err(Need::Calls {
                indexes: needed,
                earlier_cwd: self.state.text(StateKind::Cwd, AgentId::Main.stored()),
            });
        }
        let mut drafts = records
            .into_iter()
            .map(|record| self.complete(decoded, record, probed))
            .collect::<Result<Vec<_>, _>>()?;
        if let Some(first) = drafts.first_mut() {
            first.incoming = incoming;
        }
        Ok(drafts)
    }

    /// The record of a call that ran, failed or was denied. It has facts only if no earlier record has this call's.
    fn of_ending<'e>(
        &self,
        mut record: Record,
        ending: &'e Ending,
        with_facts: impl FnOnce(usize, Record) -> Record,
    ) -> (Record, Option<Incoming<'e>>) {
        let prints_secrets =
            match self.state.get(call_key(record.tool_use_id.as_deref(), &record.agent_id, &record.digest)) {
                Some(StateValue::Open(open)) if open.digest == record.digest => open.prints_secrets,
                // A second hook reports the same end.
                Some(StateValue::Ran(digest)) if digest == record.digest && record.tool_use_id.is_some() => {
                    false
                }
                _ => {
                    record = with_facts(0, record);
                    record.facts.as_ref().is_some_and(|facts| facts.prints_secrets)
                }
            };
        let (outcome, refusal, output) = match ending {
            Ending::Ran(output) => (StoredOutcome::Ran, None, Some(output)),
            Ending::Failed(output) => (StoredOutcome::Failed, None, Some(output)),
            Ending::Denied(refusal) => (StoredOutcome::Refused, Some(*refusal), None),
        };
        let record = Record {
            outcome: Some(outcome),
            refusal,
            output: output.map(|output| output.counts.clone()),
            ..record
        };
        (
            record,
            output.map(|output| Incoming {
                text: &output.text,
                is_sensitive: prints_secrets,
                replaceable: None,
            }),
        )
    }

    /// `None` if the call's end is already recorded. Else its record, and whether its start is.
    fn of_call_that_did_not_run(
        &self,
        call: &Call,
        told: Option<Refusal>,
        blank: &Record,
    ) -> Option<(Record, bool)> {
        let known = call.id.as_deref().and_then(|id| self.state.get(call_key(Some(id), &blank.agent_id, "")));
        if matches!(known, Some(StateValue::Ran(_) | StateValue::Refused)) {
            return None;
        }
        let mut record = self.about(call, blank.clone());
        let open = self.state.open_call(call_key(call.id.as_deref(), &record.agent_id, &record.digest));
        let is_denied_tool =
            || self.surroundings.machine.settings().is_some_and(|settings| settings.denies_tool(&call.tool));
        record.refusal = match (told, &open) {
            (Some(Refusal::OtherHook) | None, Some(open)) if open.judgement.answer() != Verdict::Pass => {
                Some(Refusal::Gate)
            }
            // When nobody can answer a hook's question, the client reports only the hook's reason.
            (None, Some(_)) => Some(Refusal::OtherHook),
            (Some(Refusal::NoSuchTool), _) if is_denied_tool() => Some(Refusal::DenyRule),
            (told, _) => told,
        };
        record.outcome =
            Some(if record.refusal.is_some() { StoredOutcome::Refused } else { StoredOutcome::Unknown });
        Some((record, open.is_some()))
    }

    /// An interrupt names no call. It ends the agent's open calls, and a refusal may be of a subagent's latest.
    fn of_interrupt(&self, is_refusal: bool, blank: Record) -> Vec<Record> {
        let open = self.state.session.open.iter().filter_map(|(key, _)| self.state.open_call(*key));
        let (mut ended, mut of_subagents): (Vec<_>, Vec<_>) =
            open.partition(|call| call.agent_id == blank.agent_id);
        let client = self.surroundings.machine.client;
        let is_work =
            |call: &OpenCall| client.action(&call.tool_name, &Value::Null).kind() != ToolKind::Agent;
        if is_refusal && !ended.iter().any(is_work) {
            ended.extend(of_subagents.pop());
        }
        if ended.is_empty() {
            return vec![blank];
        }
        let record = |call: OpenCall| {
            let refused = is_refusal && is_work(&call);
            Record {
                outcome: Some(if refused { StoredOutcome::Refused } else { StoredOutcome::Failed }),
                refusal: refused.then_some(Refusal::Person),
                output: (!refused).then(|| Output { interrupted: true, ..Output::default() }),
                agent_id: call.agent_id,
                agent_type: call.agent_type,
                tool_name: call.tool_name,
                tool_use_id: call.tool_use_id,
                digest: call.digest,
                ..blank.clone()
            }
        };
        ended.into_iter().map(record).collect()
    }

    /// A change that turns the hooks off is recorded like a call that ran, so that it is judged.
    fn of_settings_change(&self, file: &str, mut record: Record) -> Record {
        record.tool_input = json!({"file_path": file});
        record.facts = self.surroundings.changed_settings(file);
        if record.facts.is_some() {
            (record.tool_name, record.outcome) = (record.event.clone(), Some(StoredOutcome::Ran));
        }
        record
    }

    fn with_spending(&self, decoded: &Decoded, record: Record) -> Record {
        let machine = &self.surroundings.machine;
        let spending = match machine.disk {
            Disk::Present => machine.client.spending(decoded, &|agent_id| self.state.counted(agent_id)),
            Disk::Gone => decoded.spending.clone(),
        };
        Record { spending, ..record }
    }

    fn about(&self, call: &Call, mut record: Record) -> Record {
        record.digest = self.surroundings.digest(call);
        record.tool_name.clone_from(&call.tool);
        record.tool_use_id.clone_from(&call.id);
        if call.input.is_object() {
            record.tool_input.clone_from(&call.input);
        }
        record
    }

    /// Drops file bodies, finds the sensitive values in the record, and completes its facts.
    fn complete(
        &self,
        decoded: &Decoded,
        mut record: Record,
        probed: &Probed,
    ) -> Result<Draft<'static>, Need> {
        let surroundings = &self.surroundings;
        let mut written = record
            .facts
            .iter()
            .flat_map(|facts| facts.effects())
            .filter(|effect| matches!(effect, Effect::Write { .. }))
            .peekable();
        let writes_file = written.peek().is_some() || record.facts.is_none();
        let is_control =
            written.filter_map(Effect::file).any(|file| special::is_control_file(surroundings.zones(), file));
        if surroundings.config.capture != Capture::Full && !is_control {
            masking::drop_bodies(&mut record.tool_input, writes_file);
        }
        record.action = self.summarise(&record);
        if record.facts.is_some()
            && !record.agent_id.is_main()
            && self.state.agent(&record.agent_id).is_none()
        {
            record.subagent = Some(Box::new(surroundings.machine.subagent(decoded)));
        }
        let mut masker = Masker::new(&surroundings.fingerprinter, &self.known, self.scanner_for(&record));
        masking::learn(&mut masker, &record);
        if let Some(facts) = &mut record.facts {
            self.mark_masks(facts, record.action.as_ref());
            self.learn_written_credentials(facts, &mut masker.event);
            self.fingerprint_texts(facts, &masker);
            self.match_tracking(facts, probed)?;
            if decoded.event.is_gate() && surroundings.machine.disk == Disk::Present {
                self.match_only_copies(facts, probed)?;
            }
        }
        Ok(Draft { record, values: masker.event, incoming: None })
    }

    /// A record with the fields that every event has.
    fn blank(&self, decoded: &Decoded, ts: &str) -> Record {
        Record {
            v: FORMAT_VERSION,
            ts: ts.into(),
            event: decoded.event.name().into(),
            client: self.surroundings.machine.client.profile().kind,
            session_id: SessionId::new(&decoded.session_id).to_string(),
            agent_id: decoded.agent_id.clone(),
            agent_type: decoded.agent_type.clone(),
            tool_input: Value::Object(Default::default()),
            reason: decoded.reason.clone(),
            cwd: decoded.cwd.clone(),
            permission_mode: Some(decoded.permission_mode.clone()).filter(|mode| !mode.is_empty()),
            transcript_path: decoded.transcript_path.clone(),
            duration_ms: decoded.duration_ms,
            prompt_id: decoded.prompt_id.clone(),
            unknown_fields: decoded.unknown_fields.clone(),
            fault: decoded.fault,
            ..Record::default()
        }
    }
}
