//! One rules file: reading it, and merging it into the configuration so far.

use std::fmt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::keys::{Hold, KEYS, REGEX_KEYS, Untrusted};
use super::regexes::Pattern;
use super::yaml::{self, Entries, Fault, Node};
use super::{Config, Source};
use crate::model::Layer;
use crate::sys::disk;

pub(super) const SIZE_LIMIT: u64 = 1 << 20;

/// Each bad entry costs another pass over the file.
const MAX_BAD_ENTRIES: usize = 50;

/// An error in a rules file.
#[derive(Debug, thiserror::Error)]
pub struct Problem {
    pub file: PathBuf,
    pub line: Option<usize>,
    pub cause: String,
    pub dropped: Dropped,
    /// Whether the file is the organisation's, which the user cannot correct.
    pub is_organisations: bool,
}

/// What the hook leaves out because of an error.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dropped {
    Entry,
    File,
}

impl Problem {
    pub(super) fn new(file: &Path, cause: impl ToString) -> Self {
        Self {
            file: file.into(),
            line: None,
            cause: cause.to_string(),
            dropped: Dropped::File,
            is_organisations: false,
        }
    }

    /// What the user is told of an error in the organisation's file.
    pub fn for_user(&self) -> String {
        let effect = match self.dropped {
            Dropped::Entry => {
                "the gate is on, and the file's other entries apply, as does its last valid text"
            }
            Dropped::File => "the gate and redaction are on, and every rule is locked",
        };
        format!(
            "Your organisation's rules have an error; tell your administrator. Until it is corrected, {effect}. {self}"
        )
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!(", line {line}")).unwrap_or_default();
        write!(f, "{}{line}: {}", self.file.display(), self.cause)
    }
}

pub struct File {
    pub path: PathBuf,
    text: String,
}

/// The configuration with one more file in it.
pub(super) struct Merged {
    pub rules: Config,
    /// The keys that wait for trust.
    pub withheld: Vec<&'static str>,
    /// The file without its bad entries.
    pub document: Node,
    /// Whether a bad entry was under `locked`, or under an unknown key, which may be a mistyped `locked`.
    pub may_lack_locks: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Merging {
    pub layer: Layer,
    pub trusted: bool,
    /// Whether each regular expression is compiled, which finds more errors and is too slow for every call.
    pub compiles: bool,
}

impl File {
    /// `None` if there is no such file.
    pub fn find(path: &Path) -> Result<Option<Self>, Problem> {
        let text = disk::read_text(path, SIZE_LIMIT).map_err(|error| Problem::new(path, error))?;
        Ok(text.map(|text| Self::with_text(path, &text)))
    }

    pub(super) fn with_text(path: &Path, text: &str) -> Self {
        Self { path: path.into(), text: text.replace("\r\n", "\n") }
    }

    pub fn open(path: &Path) -> Result<Self, Problem> {
        Self::find(path)?.ok_or_else(|| Problem::new(path, "no such file"))
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }

    /// The file with only those top-level keys whose lines are valid YAML by themselves.
    pub(super) fn without_broken_blocks(&self) -> Self {
        let lines: Vec<&str> = self.text.split_inclusive('\n').collect();
        let blocks = lines.chunk_by(|_, next| !next.starts_with(char::is_alphabetic)).map(<[_]>::concat);
        Self { path: self.path.clone(), text: blocks.filter(|block| yaml::parse(block).is_ok()).collect() }
    }

    pub(super) fn hash(&self) -> String {
        hex::encode(Sha256::digest(&self.text))
    }

    /// `base` with all of this file merged in, or the file's first error.
    pub fn validate_and_merge(&self, base: &Config) -> Result<Config, Problem> {
        let how = Merging { layer: Layer::User, trusted: true, compiles: true };
        let read = |document: Node| Ok(self.merge_document(&document, base, how)?.0);
        yaml::parse(&self.text).and_then(read).map_err(|fault| self.problem(fault, Dropped::File))
    }

    /// `base` with this file merged in. Each bad entry is dropped and added to `problems`. The file is left out only if
    /// it is not YAML, or has too many errors.
    pub(super) fn merge(
        &self,
        base: &Config,
        how: Merging,
        problems: &mut Vec<Problem>,
    ) -> Result<Merged, Problem> {
        let mut document = yaml::parse(&self.text).map_err(|fault| self.problem(fault, Dropped::File))?;
        let key_named = |name: &str| KEYS.iter().find(|key| key.name.eq_ignore_ascii_case(name));
        let entries_of = |name: &str| match key_named(name).map_or(Entries::Whole, |key| key.entries) {
            // A mistyped field must not cost an organisation the whole `protect` entry.
            Entries::InnerItems if how.layer == Layer::Organisation => Entries::InnerFields,
            entries => entries,
        };
        let mut may_lack_locks = false;
        for _ in 0..=MAX_BAD_ENTRIES {
            let fault = match self.merge_document(&document, base, how) {
                Ok((rules, withheld)) => return Ok(Merged { rules, withheld, document, may_lack_locks }),
                Err(fault) => fault,
            };
            let Some(key) = document.remove_entry(&fault, entries_of) else {
                return Err(self.problem(fault, Dropped::File));
            };
            may_lack_locks |= key_named(&key).is_none_or(|key| key.name == "locked");
            problems.push(self.problem(fault, Dropped::Entry));
        }
        Err(Problem::new(&self.path, format!("more than {MAX_BAD_ENTRIES} entries have errors")))
    }

    fn problem(&self, fault: Fault, dropped: Dropped) -> Problem {
        let (line, mut cause) = (fault.line(&self.text), fault.cause);
        // A no-break space is invisible, and YAML may report the error only on the line after it.
        let mut near = (1..).zip(self.text.lines()).skip(line.unwrap_or(0).saturating_sub(2)).take(2);
        if let Some((number, _)) = near.find(|(_, text)| text.contains('\u{a0}')) {
            cause += &format!("; line {number} has a no-break space, as text copied from a web page does");
        }
        Problem { file: self.path.clone(), line, cause, dropped, is_organisations: false }
    }

    fn merge_document(
        &self,
        document: &Node,
        base: &Config,
        Merging { layer, trusted, compiles }: Merging,
    ) -> Result<(Config, Vec<&'static str>), Fault> {
        let fields = document.fields(&key_names())?;
        for key in REGEX_KEYS.iter().filter(|_| compiles) {
            fields.read(key, |node| node.texts(Pattern::compile))?;
        }
        let mut rules = base.clone();
        let mut if_trusted = None;
        let (mut applied, mut withheld) = (Vec::new(), Vec::new());
        if trusted && fields.get("scope_dirs").is_some() {
            rules.scopes.clear();
        }
        for key in KEYS.iter().filter(|key| fields.get(key.name).is_some()) {
            let read = |rules: &mut Config| fields.read(key.name, |node| (key.read)(rules, node, layer));
            match if trusted { Untrusted::Applies } else { key.untrusted } {
                Untrusted::Applies => {
                    read(&mut rules)?;
                    applied.push(key.name);
                    if let (Layer::Organisation, Hold::Added(rule) | Hold::Apart(rule)) = (layer, key.hold) {
                        rules.lock([rule]);
                    }
                }
                Untrusted::Waits => {
                    let if_trusted = if_trusted.get_or_insert_with(|| base.clone());
                    read(if_trusted)?;
                    withheld.extend(((key.show)(if_trusted) != (key.show)(base)).then_some(key.name));
                }
            }
        }
        rules.scopes.retain(|folders| !folders.0.is_empty());
        rules.sources.push(Source { layer, file: self.path.clone(), keys: applied, hash: self.hash() });
        Ok((rules, withheld))
    }
}

pub(super) fn key_names() -> Vec<&'static str> {
    KEYS.iter().map(|key| key.name).collect()
}
