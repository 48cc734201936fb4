//! Follows sensitive content: where it entered the session, and the files that came to hold it.

use std::collections::HashMap;

use super::CallContext;
use super::state::{Certainty, Key, OpenCall, SessionState, StateKind, StateValue, TrackedContent};
use crate::content::is_secret_name;
use crate::model::{
    AbsPath, Effect, FileKind, Fingerprint, Origin, Reading, Record, Source, Tag, Target, Writing, path,
};
use crate::zones::{Access, Zone};

fn origin_key(fingerprint: &Fingerprint) -> Key {
    Key::new(StateKind::Origin, &[&format!("{:x}", fingerprint.mac)])
}

fn origin_at(record: &Record, file: Option<AbsPath>) -> Origin {
    Origin {
        file,
        tool: Some(record.tool_name.clone()).filter(|tool| !tool.is_empty()),
        agent: record.agent_name().into(),
        time: record.time(),
        seq: record.seq,
    }
}

/// Where a sensitive value first entered the session.
pub fn origin_of(state: &SessionState, fingerprint: &Fingerprint) -> Option<Origin> {
    match state.get(origin_key(fingerprint))? {
        StateValue::Origin(origin) => Some(*origin),
        _ => None,
    }
}

/// What the session knows a file, or something in a folder, to hold.
pub fn known_contents(state: &SessionState, path: &str) -> Vec<TrackedContent> {
    match state.session.tracks_files.then(|| state.get(Key::new(StateKind::Holds, &[path]))).flatten() {
        Some(StateValue::Holds(content)) => content,
        _ => Vec::new(),
    }
}

/// The file that a call's output comes from: the sensitive one that it shows, or else the only one.
pub fn shown_file(context: CallContext<'_>) -> Option<AbsPath> {
    let shown =
        context.files().filter(|(effect, _)| matches!(effect, Effect::Read { how: Reading::Shown, .. }));
    let shown: Vec<_> = shown.map(|(_, file)| file).collect();
    let sensitive = || shown.iter().find(|file| context.zones().of(file, Access::Read) == Zone::Sensitive);
    let only = shown.first().filter(|file| shown.len() == 1 && !file.recursive && !context.facts.opaque);
    only.or_else(sensitive).map(|file| file.path.clone())
}

/// Notes where the sensitive content in a call's output, or in a prompt, came from.
pub fn record_origins(state: &mut SessionState, record: &Record, call: Option<&OpenCall>) {
    let Some(output) = record.output.as_ref().filter(|output| !output.tags.is_empty()) else { return };
    let shown = call.and_then(|call| call.shows.clone());
    let origin = Origin { seq: call.map_or(record.seq, |call| call.seq), ..origin_at(record, shown) };
    for fingerprint in &output.prints {
        if state.get(origin_key(fingerprint)).is_none() {
            state.set(origin_key(fingerprint), StateValue::Origin(Box::new(origin.clone())));
        }
    }
    for &tag in &output.tags {
        if !state.session.seen.iter().any(|(seen, _)| *seen == tag) {
            state.session.seen.push((tag, origin.clone()));
        }
    }
    if let Some(file) = origin.file.as_ref().filter(|file| known_contents(state, file).is_empty()) {
        let content =
            |&tag| TrackedContent { tag, origin: Some(origin.clone()), certainty: Certainty::UnlessGone };
        state.set(
            Key::new(StateKind::Holds, &[file]),
            StateValue::Holds(output.tags.iter().map(content).collect()),
        );
    }
}

/// What files hold at each point of one call.
pub struct Flow<'a> {
    context: CallContext<'a>,
    written: HashMap<&'a str, Vec<TrackedContent>>,
}

impl<'a> Flow<'a> {
    pub fn new(context: CallContext<'a>) -> Self {
        Self { context, written: HashMap::new() }
    }

    /// The origin of content that enters the session with this call.
    fn here(&self, file: Option<&Target>) -> Option<Origin> {
        Some(origin_at(self.context.record, file.map(|file| file.path.clone())))
    }

    pub fn of_source(&self, source: &Source) -> Vec<TrackedContent> {
        let placed = |tag, origin| vec![TrackedContent { tag, origin, certainty: Certainty::Placed }];
        match source {
            Source::File(file) => self.of_file(file),
            Source::Value(fingerprint) => origin_of(self.context.state, fingerprint)
                .map_or_else(Vec::new, |origin| placed(fingerprint.tag, Some(origin))),
            Source::Declared(tag) => placed(*tag, None),
            Source::Printed { as_credential: false, .. } => placed(Tag::Secret, None),
            Source::Environment => placed(Tag::Secret, self.here(None)),
            Source::Variable { name, as_credential: false } if is_secret_name(name) => {
                placed(Tag::Secret, self.here(None))
            }
            _ => Vec::new(),
        }
    }

    pub fn of_file(&self, file: &Target) -> Vec<TrackedContent> {
        if let Some(content) = self.written.get(file.path.as_str()).filter(|content| !content.is_empty()) {
            return content.clone();
        }
        let was_read = file.kind == Some(FileKind::File) && !file.opaque;
        let mut content: Vec<TrackedContent> =
            file.paths().flat_map(|path| known_contents(self.context.state, path)).collect();
        content.retain(|content| {
            content.certainty == Certainty::Placed || !was_read || file.holds.contains(&content.tag)
        });
        // A folder holds what this call has put anywhere below it.
        let below = self.written.iter().filter(|(path, _)| file.recursive && path::within(&file.path, path));
        let mut placed: Vec<_> = below.collect();
        placed.sort_by_key(|(path, _)| **path);
        for inner in placed.into_iter().flat_map(|(_, content)| content) {
            if !content.iter().any(|content| content.tag == inner.tag) {
                content.push(inner.clone());
            }
        }
        // A credentials file that could not be read is assumed to hold a secret.
        let is_credentials = self.context.zones().of(file, Access::Read) == Zone::Sensitive;
        let assumed = (is_credentials && !was_read).then_some(&Tag::Secret);
        for &tag in file.holds.iter().chain(assumed) {
            if !content.iter().any(|content| content.tag == tag) {
                let origin = self.here(Some(file)).filter(|_| is_credentials);
                content.push(TrackedContent { tag, origin, certainty: Certainty::UnlessGone });
            }
        }
        content
    }

    pub fn write(&mut self, file: &'a Target, how: Writing, added: &[TrackedContent]) {
        let path = file.path.as_str();
        let before =
            self.written.get(path).cloned().unwrap_or_else(|| known_contents(self.context.state, path));
        if how == Writing::Attributes || (before.is_empty() && added.is_empty()) {
            return;
        }
        let mut after: Vec<TrackedContent> = added
            .iter()
            .map(|content| TrackedContent { certainty: Certainty::Placed, ..content.clone() })
            .collect();
        if how != Writing::Replace {
            after.extend(
                before
                    .into_iter()
                    .map(|content| TrackedContent { certainty: Certainty::UnlessGone, ..content }),
            );
        }
        after.sort_by_key(|content| content.tag);
        after.dedup_by_key(|content| content.tag);
        // The folder around the file now holds the content too, in case that folder is packed.
        if let Some(folder) = path::parent(path)
            .filter(|folder| !added.is_empty() && !self.context.session_paths.in_project(folder))
        {
            self.written.insert(folder, after.clone());
        }
        self.written.insert(path, after);
    }

    pub fn delete(&mut self, file: &'a Target) {
        if !self.of_file(file).is_empty() {
            self.written.insert(&file.path, Vec::new());
        }
    }

    /// The files that this call fills or empties, with what they then hold.
    pub fn written(&self) -> impl Iterator<Item = (&'a str, &[TrackedContent])> {
        self.written.iter().map(|(path, content)| (*path, content.as_slice()))
    }
}
