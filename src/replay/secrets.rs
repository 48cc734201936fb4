//! The distinct secrets in sessions' logs, and what became of each.

use std::collections::{BTreeSet, HashMap};
use std::io;

use chrono::{DateTime, Utc};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Call, Replay, Sources};
use crate::audit::{Damage, Reader};
use crate::content::describe;
use crate::model::{
    AbsPath, Capture, ClientKind, Effect, Fingerprint, Record, SeenSecret, SessionId, Source, Tag, Target,
    path,
};

#[derive(Clone, Serialize, Deserialize)]
pub struct Secret {
    /// As it was first described. It is an example only if it never turned up as anything else.
    pub seen: SeenSecret,
    /// The further lines of a private key.
    pub parts: Vec<Fingerprint>,
    /// The file that it came from, or else the call or the prompt.
    pub source: String,
    /// Every file that has shown it.
    files: BTreeSet<String>,
    pub first_seen: Option<DateTime<Utc>>,
    pub last_seen: Option<DateTime<Utc>>,
    pub sessions: BTreeSet<String>,
    pub clients: BTreeSet<ClientKind>,
    pub reached_model: bool,
    pub sent_to: BTreeSet<String>,
    pub written_to: BTreeSet<String>,
    /// The transcripts of its sessions. [`super::transcripts::keep_holding`] narrows them to the files that hold it.
    pub transcripts: BTreeSet<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Secrets {
    /// By the keyed hash of the value, which is the same in every session of an audit folder.
    pub found: IndexMap<u64, Secret>,
    uploads: Vec<Upload>,
    #[serde(skip)]
    pub damage: Damage,
    /// Some of the log is agent-pd's or holds only metadata, and so names no secret.
    pub is_partial: bool,
}

/// A file that a call sent away. Another session may have shown that it holds a secret.
#[derive(Clone, Serialize, Deserialize)]
struct Upload {
    file: String,
    host: String,
    time: Option<DateTime<Utc>>,
}

impl Secret {
    pub fn needs_rotation(&self) -> bool {
        self.reached_model || !self.sent_to.is_empty()
    }

    fn is_in(&self, file: &str) -> bool {
        self.files.contains(file) || self.written_to.contains(file)
    }

    fn merge(&mut self, mut other: Self) {
        let is_example = self.seen.is_example && (other.seen.is_example || other.seen.kind.is_empty());
        if other.first_seen < self.first_seen && !other.seen.kind.is_empty() {
            std::mem::swap(&mut self.source, &mut other.source);
        }
        if self.seen.kind.is_empty() {
            self.seen.kind = other.seen.kind;
        }
        self.seen.name = self.seen.name.take().or(other.seen.name);
        self.seen.is_example = is_example;
        self.first_seen = self.first_seen.into_iter().chain(other.first_seen).min();
        self.last_seen = self.last_seen.max(other.last_seen);
        self.reached_model |= other.reached_model;
        self.parts.extend(other.parts);
        self.files.append(&mut other.files);
        self.sessions.append(&mut other.sessions);
        self.clients.append(&mut other.clients);
        self.sent_to.append(&mut other.sent_to);
        self.written_to.append(&mut other.written_to);
        self.transcripts.append(&mut other.transcripts);
    }
}

impl Secrets {
    pub fn of_session(sources: Sources<'_>, id: &SessionId) -> io::Result<Self> {
        let (mut reader, mut replay) = (Reader::open(sources.folder, id)?, Replay::as_recorded(sources));
        let (mut secrets, mut owners, mut transcripts) = (Self::default(), HashMap::new(), BTreeSet::new());
        for record in reader.by_ref() {
            if record.is_agent_pds() || record.capture == Capture::Metadata {
                secrets.is_partial = true;
                continue;
            }
            if !record.transcript_path.is_empty() && !transcripts.contains(&record.transcript_path) {
                transcripts.insert(record.transcript_path.clone());
            }
            let (seen, time, client) = (secrets_in(&record), record.time(), record.client);
            let mut source = if record.tool_name.is_empty() {
                "a prompt".into()
            } else {
                format!("the input of {}", record.tool_name)
            };
            let (has_output, mut ended) = (record.output.is_some(), Vec::new());
            replay.take(&record, &mut |call| ended.push(call));
            let call = ended.last().filter(|_| has_output);
            let file = call.and_then(shown_file).map(|file| file.path.clone());
            if let Some(call) = call {
                source =
                    file.as_ref().map_or_else(|| format!("{} {}", call.tool, call.text), AbsPath::to_string);
            }
            let project = &replay.overview.session_paths.project;
            let is_fixture = file
                .as_ref()
                .and_then(|file| path::below(project, file))
                .is_some_and(describe::holds_examples);
            let mut previous = None;
            for mut seen in seen {
                let value = seen.fingerprint;
                let owner = *owners
                    .entry(value.mac)
                    .or_insert(previous.filter(|_| seen.continues).unwrap_or(value.mac));
                previous = Some(owner);
                seen.is_example |= is_fixture;
                secrets.add(
                    owner,
                    Secret {
                        parts: Vec::from_iter((owner != value.mac).then_some(value)),
                        source: source.clone(),
                        files: file.iter().map(AbsPath::to_string).collect(),
                        first_seen: time,
                        last_seen: time,
                        sessions: [id.to_string()].into(),
                        clients: [client].into(),
                        reached_model: !seen.redacted,
                        sent_to: BTreeSet::new(),
                        written_to: BTreeSet::new(),
                        transcripts: BTreeSet::new(),
                        seen,
                    },
                );
            }
            ended
                .iter()
                .filter(|call| !call.outcome.did_not_run())
                .for_each(|call| secrets.follow(call, &owners));
        }
        secrets.found.values_mut().for_each(|secret| secret.transcripts.clone_from(&transcripts));
        Ok(Self { damage: reader.damage(), ..secrets })
    }

    /// The distinct secrets of several sessions.
    pub fn join(sessions: impl IntoIterator<Item = Self>) -> Vec<Secret> {
        let mut all = Self::default();
        for mut session in sessions {
            session.found.into_iter().for_each(|(mac, secret)| all.add(mac, secret));
            all.uploads.append(&mut session.uploads);
        }
        for secret in all.found.values_mut() {
            for Upload { file, host, time } in &all.uploads {
                if secret.is_in(file) && secret.first_seen <= *time {
                    secret.sent_to.insert(host.clone());
                    secret.last_seen = secret.last_seen.max(*time);
                }
            }
        }
        all.found.into_values().collect()
    }

    fn add(&mut self, mac: u64, secret: Secret) {
        match self.found.get_mut(&mac) {
            Some(known) => known.merge(secret),
            None => drop(self.found.insert(mac, secret)),
        }
    }

    /// Notes where a call sent or wrote a secret: as a value, or in a file that holds it.
    fn follow(&mut self, call: &Call, owners: &HashMap<u64, u64>) {
        for effect in &call.effects {
            if let Effect::Send { host, .. } = effect
                && !host.is_loopback()
            {
                let files = effect.sources().iter().filter_map(|source| match source {
                    Source::File(file) => Some(file.paths()),
                    _ => None,
                });
                let host = host.name().unwrap_or(&call.tool);
                self.uploads.extend(files.flatten().map(|file| Upload {
                    file: file.into(),
                    host: host.into(),
                    time: call.time,
                }));
            }
            for (mac, secret) in &mut self.found {
                let carries = |source: &Source| match source {
                    Source::Value(value) => owners.get(&value.mac) == Some(mac),
                    Source::File(file) => file.paths().any(|path| secret.is_in(path)),
                    Source::Variable { name, .. } => secret.seen.name.as_ref() == Some(name),
                    _ => false,
                };
                match effect {
                    _ if !effect.sources().iter().any(carries) => continue,
                    Effect::Send { host, .. } if host.is_loopback() => continue,
                    Effect::Send { host, .. } => {
                        secret.sent_to.insert(host.name().unwrap_or(&call.tool).into())
                    }
                    Effect::Write { file, .. } if !secret.files.contains(file.path.as_str()) => {
                        secret.written_to.insert(file.path.to_string())
                    }
                    _ => continue,
                };
                secret.last_seen = secret.last_seen.max(call.time);
            }
        }
    }
}

/// Format 1 has only the fingerprints of the secrets in an output.
fn secrets_in(record: &Record) -> Vec<SeenSecret> {
    let fingerprints =
        record.output.iter().flat_map(|output| &output.prints).filter(|_| record.secrets.is_empty());
    let all = record.secrets.iter().cloned().chain(fingerprints.copied().map(SeenSecret::unnamed));
    all.filter(|secret| secret.fingerprint.tag == Tag::Secret).collect()
}

/// The one file that a call shows.
fn shown_file(call: &Call) -> Option<&Target> {
    let mut files = call.effects.iter().filter_map(Effect::shown_file);
    files.next().filter(|file| !file.recursive && files.next().is_none())
}
