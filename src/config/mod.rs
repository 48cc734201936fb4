//! `pd-rules.yaml`: defaults, discovery, merging and trust; and the catalogue of what each rule means.

mod alerts;
pub mod catalog;
mod editing;
mod exception;
mod file;
mod keys;
mod load;
pub mod locations;
mod managed;
#[cfg(test)]
mod manual;
mod paths;
mod patterns;
mod period;
mod prices;
mod protect;
mod regexes;
mod retention;
mod sinks;
#[cfg(test)]
mod tests;
pub mod trust;
mod undo;
mod wildcard;
mod yaml;

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

pub use alerts::{Alert, Measure, Per, When};
pub use editing::add_exceptions;
pub use exception::{Exception, exception_for};
pub use file::{Dropped, File, Problem};
pub use load::{Loaded, Search, Withheld, load};
pub use paths::PathPatterns;
pub use patterns::{CommandPatterns, Hosts};
pub use period::Period;
pub use prices::Prices;
pub use protect::{Access, Protect};
pub use regexes::Patterns;
pub use retention::{Retention, Rotation};
pub use sinks::{Detail, Identifier, NamedSink, StoreKind, Template, Witness, WitnessKind};
pub use undo::Undo;
pub use wildcard::{command_matches, wildcard_path};

use crate::model::{Capture, Detector, Layer, Policy, Rule, SessionPaths, Severity, named_enum};

/// The rules in force. A list of patterns that is `None` leaves pd's built-in knowledge in place.
#[derive(Clone, Debug)]
pub struct Config {
    /// These two hold whatever flags the hook was given.
    pub enforce: bool,
    pub redact: bool,
    /// The rules that the organisation has put out of the user's reach.
    pub locked: Vec<Rule>,
    /// For each organisation's file that locks a rule, the configuration without the user's and the project's files.
    pub managed: Vec<Config>,
    pub policy: Policy,
    pub capture: Capture,
    pub taint: Taint,
    pub project_boundary: bool,
    pub redact_personal_data: bool,
    pub markers: Vec<String>,
    pub off_task_overlap_threshold: f64,
    pub sensitive_patterns: Option<PathPatterns>,
    pub quiet_paths: PathPatterns,
    pub escalation_patterns: Option<Patterns>,
    pub never_downgrade_patterns: Option<Patterns>,
    pub trusted_hosts: Hosts,
    pub protect: Vec<Protect>,
    pub exceptions: Vec<Exception>,
    pub retention_days: Option<u32>,
    pub rotation: Rotation,
    pub retention: Retention,
    pub undo: Undo,
    pub witness: Witness,
    pub sinks: Vec<NamedSink>,
    pub alerts: Vec<Alert>,
    pub prices: Prices,
    /// Lists of `scope_dirs`. A path must be in each, so that an untrusted project can only narrow the user's.
    scopes: Vec<PathPatterns>,
    disabled: Vec<Detector>,
    /// The keys of `severity` that differ from their defaults.
    severities: BTreeMap<&'static str, Severity>,
    sources: Vec<Source>,
}

named_enum! {
    /// Which calls count as tainted once a sensitive value is read: those that carry it, or all later ones.
    Taint {
        Flow = "flow",
        Session = "session",
    }
}

/// A file that was applied, and which of its keys.
#[derive(Clone, Debug, Hash)]
struct Source {
    layer: Layer,
    file: PathBuf,
    keys: Vec<&'static str>,
    hash: String,
}

/// A top-level key as it is in force.
pub struct Setting<'a> {
    pub key: &'static str,
    pub value: serde_json::Value,
    /// The files that set it; none for a default.
    pub from: Vec<(Layer, &'a Path)>,
}

impl Setting<'_> {
    /// Whether a file set it, and it is one of the lists that an organisation keeps apart from the user's.
    pub fn is_held_apart(&self) -> bool {
        let is_apart = |key: &keys::Key| key.name == self.key && matches!(key.hold, keys::Hold::Apart(_));
        !self.from.is_empty() && keys::KEYS.iter().any(is_apart)
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            enforce: false,
            redact: false,
            locked: Vec::new(),
            managed: Vec::new(),
            policy: Policy::default(),
            capture: Capture::default(),
            taint: Taint::Flow,
            project_boundary: true,
            redact_personal_data: false,
            markers: Vec::new(),
            off_task_overlap_threshold: 0.15,
            sensitive_patterns: None,
            quiet_paths: PathPatterns::default(),
            escalation_patterns: None,
            never_downgrade_patterns: None,
            trusted_hosts: Hosts::default(),
            protect: Vec::new(),
            retention_days: None,
            rotation: Rotation::default(),
            retention: Retention::default(),
            undo: Undo::default(),
            witness: Witness::default(),
            sinks: Vec::new(),
            alerts: Alert::built_in(),
            prices: Prices::default(),
            scopes: Vec::new(),
            disabled: Vec::new(),
            severities: BTreeMap::new(),
            exceptions: Vec::new(),
            sources: Vec::new(),
        }
    }
}

impl Config {
    fn lock(&mut self, rules: impl IntoIterator<Item = Rule>) {
        self.locked.extend(rules);
        self.locked.sort_unstable();
        self.locked.dedup();
    }

    pub fn enabled(&self, detector: Detector) -> bool {
        !self.disabled.contains(&detector)
    }

    /// The user's severity for a rule. Setting the default value is not an override, so the rule's milder cases keep
    /// their lower severity.
    pub fn severity(&self, rule: Rule) -> Option<Severity> {
        let key = if rule == Rule::Sensitive { keys::SENSITIVE } else { rule.detector().name() };
        self.severities.get(key).copied()
    }

    /// The severity of a finding that one of the user's allow rules lowers.
    pub fn permitted_severity(&self) -> Severity {
        self.severities.get(keys::PERMITTED).copied().unwrap_or(Severity::Info)
    }

    /// False only for a path of the project that `scope_dirs` leaves out.
    pub fn in_scope(&self, session_paths: &SessionPaths, path: &str) -> bool {
        self.scopes.iter().all(|folders| folders.matches(session_paths, path))
            || !session_paths.in_project(path)
    }

    /// Changes with the text of any file that applies, and with its trust.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (&self.sources, &self.policy.hash).hash(&mut hasher);
        hasher.finish()
    }

    /// The files that apply, in the order in which they were read.
    pub fn files(&self) -> impl Iterator<Item = (Layer, &Path)> {
        self.sources.iter().map(|source| (source.layer, source.file.as_path()))
    }

    pub fn settings(&self) -> impl Iterator<Item = Setting<'_>> {
        keys::KEYS.iter().map(|key| {
            let sources = self.sources.iter().filter(|source| source.keys.contains(&key.name));
            Setting {
                key: key.name,
                value: (key.show)(self),
                from: sources.map(|source| (source.layer, &*source.file)).collect(),
            }
        })
    }
}
