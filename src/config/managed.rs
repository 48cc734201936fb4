//! The organisation's rules files, which no other file can loosen.
//!
//! Two mechanisms hold them. Each file is also kept as a [`Config`] of its own, by which the engine judges the locked
//! rules, so no setting of the user's can reach those. And its keys are read again after the other files, as their
//! [`Hold`] says.

use std::io;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::file::{Merged, Merging, key_names};
use super::keys::{Hold, KEYS};
use super::yaml::Node;
use super::{Config, File, Problem, Source, locations};
use crate::model::{Layer, Policy, Rule};
use crate::sys::{disk, file};

/// The folder, in the audit folder, of each file's last valid text.
const COPIES: &str = "managed";

/// The fixed file, and that of `PD_MANAGED_RULES`. Each is `None` if there is no such file.
pub(super) fn find() -> [Option<Result<File, Problem>>; 2] {
    let fixed = Path::new(locations::MANAGED_RULES);
    let further = locations::further_managed_rules().filter(|further| further != fixed);
    // A link that leads nowhere is an error, where an absent file is not.
    let is_absent = fixed.symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound);
    [(!is_absent).then(|| File::open(fixed)), further.map(|path| File::open(&path))]
}

/// The organisation's part of the configuration.
#[derive(Default)]
pub(super) struct Organisation {
    /// The defaults and the fixed file. The user's file is merged into this.
    pub base: Config,
    /// The fixed file, which is in `base`, and then those that can only tighten.
    fixed: Option<Part>,
    further: Vec<Part>,
    policy: Policy,
    /// Whether a file could not be read as a whole.
    is_unreadable: bool,
    /// The files that have no error.
    valid: Vec<File>,
}

struct Part {
    /// The defaults, the fixed file and this file.
    rules: Config,
    document: Node,
    may_lack_locks: bool,
}

impl Organisation {
    pub fn load(audit: &Path, problems: &mut Vec<Problem>) -> Self {
        let (mut organisation, mut hashes) = (Self::default(), String::new());
        let before = problems.len();
        for (found, is_fixed) in find().into_iter().zip([true, false]) {
            let Some(found) = found else { continue };
            hashes += &found.as_ref().map_or("unreadable".into(), File::hash);
            organisation.add(found, is_fixed, audit, problems);
        }
        problems[before..].iter_mut().for_each(|problem| problem.is_organisations = true);
        organisation.policy = Policy {
            hash: (!hashes.is_empty()).then(|| hex::encode(&Sha256::digest(hashes)[..6])),
            is_broken: problems.len() > before,
        };
        organisation
    }

    fn add(
        &mut self,
        found: Result<File, Problem>,
        is_fixed: bool,
        audit: &Path,
        problems: &mut Vec<Problem>,
    ) {
        let path = found.as_ref().map_or_else(|problem| &problem.file, |file| &file.path).clone();
        // The user can write to the copy, so it can only tighten, and its own errors are not reported.
        let copy = || File::find(&copy_of(audit, &path)).ok().flatten();
        let (before, mut readable) = (problems.len(), None);
        let read = found.and_then(|file| {
            let has_regexes = |part: &Part| {
                part.rules.escalation_patterns.is_some() || part.rules.never_downgrade_patterns.is_some()
            };
            let mut part = self
                .read(&file, false, problems)
                .inspect_err(|_| readable = Some(file.without_broken_blocks()))?;
            if has_regexes(&part) && copy().is_none_or(|copy| copy.text() != file.text()) {
                problems.truncate(before);
                part = self.read(&file, true, problems)?;
            }
            if part.is_empty() && problems.len() == before {
                // A file that had rules and now has none was cut off while it was written.
                return copy().map_or(Ok(part), |_| {
                    Err(Problem::new(&path, "the file is empty; to end the policy, remove it"))
                });
            }
            self.valid.extend((problems.len() == before).then_some(file));
            Ok(part)
        });
        match read {
            Ok(part) if is_fixed => (self.base, self.fixed) = (part.rules.clone(), Some(part)),
            Ok(part) => self.further.push(part),
            Err(problem) => {
                self.is_unreadable = true;
                problems.push(problem);
            }
        }
        if problems.len() > before {
            // The file's own entries are read last, so that they replace the copy's sinks of the same name.
            self.further.splice(
                ..0,
                Vec::from_iter(copy().and_then(|copy| self.read(&copy, false, &mut Vec::new()).ok())),
            );
            self.further.extend(readable.and_then(|file| self.read(&file, true, &mut Vec::new()).ok()));
        }
    }

    fn read(&self, file: &File, compiles: bool, problems: &mut Vec<Problem>) -> Result<Part, Problem> {
        let how = Merging { layer: Layer::Organisation, trusted: true, compiles };
        let Merged { rules, document, may_lack_locks, .. } = file.merge(&self.base, how, problems)?;
        Ok(Part { rules, document, may_lack_locks })
    }

    pub fn has_file(&self) -> bool {
        self.policy.hash.is_some()
    }

    /// Puts the organisation's rules above `rules`, which hold `base` and the other files. Returns the valid files.
    pub fn hold(self, rules: &mut Config) -> Vec<File> {
        let locks_all =
            self.is_unreadable || self.fixed.iter().chain(&self.further).any(|part| part.may_lack_locks);
        for part in &self.further {
            part.hold(rules, false);
            rules.sources.extend(part.rules.sources.last().cloned());
            rules.lock(part.rules.locked.iter().copied());
        }
        self.fixed.iter().for_each(|part| part.hold(rules, true));
        rules.managed = self.fixed.into_iter().chain(self.further).map(|part| part.rules).collect();
        if locks_all {
            rules.lock(Rule::ALL.iter().copied());
            rules.managed.push(Config { locked: Rule::ALL.into(), ..self.base });
        }
        rules.managed.retain(|managed| !managed.locked.is_empty());
        // The entry with the error may be the one that turns the gate on.
        rules.enforce |= self.policy.is_broken;
        rules.redact |= self.is_unreadable;
        rules.policy = self.policy;
        self.valid
    }
}

impl Part {
    fn is_empty(&self) -> bool {
        self.rules.sources.last().is_none_or(|source| source.keys.is_empty())
    }

    /// With `is_merged`, the file's entries are in `rules` already.
    fn hold(&self, rules: &mut Config, is_merged: bool) {
        // Every entry of the document has been read once without a fault, so none can occur here.
        let Ok(fields) = self.document.fields(&key_names()) else { return };
        for (key, node) in KEYS.iter().filter_map(|key| Some((key, fields.get(key.name)?))) {
            match key.hold {
                Hold::Added(_) if !is_merged => drop((key.read)(rules, node, Layer::Organisation)),
                Hold::Again(keep_stricter) => {
                    let below = rules.clone();
                    drop((key.read)(rules, node, Layer::Organisation));
                    keep_stricter(rules, &below);
                }
                Hold::Added(_) | Hold::Apart(_) | Hold::Nothing => {}
            }
        }
    }
}

fn copy_of(audit: &Path, file: &Path) -> PathBuf {
    let name = hex::encode(&Sha256::digest(file.as_os_str().as_encoded_bytes())[..6]);
    audit.join(COPIES).join(name + ".yaml")
}

/// Saves a valid file's text, so that its `protect` entries and sinks outlast an error in the file.
pub(super) fn keep_copy(audit: &Path, valid: &File) -> io::Result<()> {
    let copy = copy_of(audit, &valid.path);
    if File::find(&copy).is_ok_and(|old| old.is_some_and(|old| old.text() == valid.text())) {
        return Ok(());
    }
    file::create_private_folder(&audit.join(COPIES))?;
    disk::replace(&copy, valid.text().as_bytes())
}

/// The keys that the other files set, and that have another value in `held` than they have in `below`.
pub(super) fn overruled(below: &Config, held: &Config) -> Vec<&'static str> {
    let is_set_below = |name| {
        below
            .sources
            .iter()
            .any(|Source { layer, keys, .. }| *layer != Layer::Organisation && keys.contains(name))
    };
    let keys = KEYS.iter().filter(|key| matches!(key.hold, Hold::Again(_)) && is_set_below(&key.name));
    // A list that has only gained the organisation's entries is not overruled.
    let differs = |key: &&super::keys::Key| match ((key.show)(below), (key.show)(held)) {
        (serde_json::Value::Array(before), serde_json::Value::Array(after)) => {
            before.iter().any(|item| !after.contains(item))
        }
        (before, after) => before != after,
    };
    keys.filter(differs).map(|key| key.name).collect()
}
