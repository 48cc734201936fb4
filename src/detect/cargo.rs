//! Follows sensitive content: where it entered the session, and the files that came to hold it.

use std::collections::HashMap;

use super::memory::{Cargo, Key, Memory, Note, OpenCall, Topic, Trust};
use super::{Access, Case, Zone};
use crate::content::is_secret_name;
use crate::model::{Effect, FileKind, Origin, Print, Reading, Record, Source, Tag, Target, Writing, path};

fn origin_key(print: &Print) -> Key {
    Key::new(Topic::Origin, &[&format!("{:x}", print.mac)])
}

fn origin_at(record: &Record, file: Option<String>) -> Origin {
    Origin {
        file,
        tool: record.tool_name.clone(),
        agent: record.agent_name().into(),
        time: record.time(),
        seq: record.seq,
    }
}

pub fn origin(memory: &Memory, print: &Print) -> Option<Origin> {
    match memory.get(origin_key(print))? {
        Note::Origin(origin) => Some(*origin),
        _ => None,
    }
}

/// What the session knows a file, or something in a folder, to hold.
pub fn held(memory: &Memory, path: &str) -> Vec<Cargo> {
    match memory.session.has_cargo.then(|| memory.get(Key::new(Topic::Holds, &[path]))).flatten() {
        Some(Note::Holds(cargo)) => cargo,
        _ => Vec::new(),
    }
}

/// The file that a call's output comes from, if one stands out.
pub fn shown_file(case: Case<'_>) -> Option<String> {
    let shown = case.files().filter(|(effect, _)| matches!(effect, Effect::Read { how: Reading::Shown, .. }));
    let shown: Vec<_> = shown.map(|(_, file)| file).collect();
    let sensitive = shown.iter().find(|file| case.zones().of(file, Access::Read) == Zone::Sensitive);
    let only = shown.first().filter(|file| shown.len() == 1 && !file.recursive && !case.facts.opaque);
    sensitive.or(only).map(|file| file.path.clone())
}

/// Notes where the sensitive content in a call's output, or in a prompt, came from.
pub fn admit(memory: &mut Memory, record: &Record, call: Option<&OpenCall>) {
    let Some(output) = record.output.as_ref().filter(|output| !output.tags.is_empty()) else { return };
    let shown = call.and_then(|call| call.shows.clone());
    let origin = Origin { seq: call.map_or(record.seq, |call| call.seq), ..origin_at(record, shown) };
    for print in &output.prints {
        if memory.get(origin_key(print)).is_none() {
            memory.set(origin_key(print), Note::Origin(Box::new(origin.clone())));
        }
    }
    for &tag in &output.tags {
        if !memory.session.seen.iter().any(|(seen, _)| *seen == tag) {
            memory.session.seen.push((tag, origin.clone()));
        }
    }
    if let Some(file) = origin.file.as_ref().filter(|file| held(memory, file).is_empty()) {
        let cargo = |&tag| Cargo { tag, origin: Some(origin.clone()), trust: Trust::UnlessGone };
        memory.set(Key::new(Topic::Holds, &[file]), Note::Holds(output.tags.iter().map(cargo).collect()));
    }
}

/// What files hold at each point of one call.
pub struct Flow<'a> {
    case: Case<'a>,
    written: HashMap<&'a str, Vec<Cargo>>,
}

impl<'a> Flow<'a> {
    pub fn new(case: Case<'a>) -> Self {
        Self { case, written: HashMap::new() }
    }

    /// This call as the place where content enters.
    fn here(&self, file: Option<&Target>) -> Option<Origin> {
        Some(origin_at(self.case.record, file.map(|file| file.path.clone())))
    }

    pub fn of_source(&self, source: &Source) -> Vec<Cargo> {
        let placed = |tag, origin| vec![Cargo { tag, origin, trust: Trust::Placed }];
        match source {
            Source::File(file) => self.of_file(file),
            Source::Value(print) => origin(self.case.memory, print)
                .map_or_else(Vec::new, |origin| placed(print.tag, Some(origin))),
            Source::Declared(tag) => placed(*tag, None),
            Source::Environment => placed(Tag::Secret, self.here(None)),
            Source::Variable { name, as_credential: false } if is_secret_name(name) => {
                placed(Tag::Secret, self.here(None))
            }
            _ => Vec::new(),
        }
    }

    pub fn of_file(&self, file: &Target) -> Vec<Cargo> {
        if let Some(cargo) = self.written.get(file.path.as_str()).filter(|cargo| !cargo.is_empty()) {
            return cargo.clone();
        }
        let was_read = file.kind == Some(FileKind::File) && !file.opaque;
        let mut cargo: Vec<Cargo> = file.paths().flat_map(|path| held(self.case.memory, path)).collect();
        cargo.retain(|cargo| cargo.trust == Trust::Placed || !was_read || file.holds.contains(&cargo.tag));
        // A credentials file that could not be read is taken at its name.
        let is_credentials = self.case.zones().of(file, Access::Read) == Zone::Sensitive;
        let assumed = (is_credentials && !was_read).then_some(&Tag::Secret);
        for &tag in file.holds.iter().chain(assumed) {
            if !cargo.iter().any(|cargo| cargo.tag == tag) {
                let origin = self.here(Some(file)).filter(|_| is_credentials);
                cargo.push(Cargo { tag, origin, trust: Trust::UnlessGone });
            }
        }
        cargo
    }

    pub fn write(&mut self, file: &'a Target, how: Writing, added: &[Cargo]) {
        let path = file.path.as_str();
        let before = self.written.get(path).cloned().unwrap_or_else(|| held(self.case.memory, path));
        if how == Writing::Attributes || (before.is_empty() && added.is_empty()) {
            return;
        }
        let mut after: Vec<Cargo> =
            added.iter().map(|cargo| Cargo { trust: Trust::Placed, ..cargo.clone() }).collect();
        if how != Writing::Replace {
            after.extend(before.into_iter().map(|cargo| Cargo { trust: Trust::UnlessGone, ..cargo }));
        }
        after.sort_by_key(|cargo| cargo.tag);
        after.dedup_by_key(|cargo| cargo.tag);
        // Packing the folder around it takes the content along.
        if let Some(folder) =
            path::parent(path).filter(|folder| !added.is_empty() && !self.case.place.in_project(folder))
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
    pub fn written(&self) -> impl Iterator<Item = (&'a str, &[Cargo])> {
        self.written.iter().map(|(path, cargo)| (*path, cargo.as_slice()))
    }
}
