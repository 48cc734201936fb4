//! Every top-level key of a rules file. A new key is a row here, a field of [`Config`] and a line in
//! `pd-rules.yaml` and docs/rules-file.md.

use serde_json::{Value, json};

use super::exception::Exception;
use super::paths::PathPattern;
use super::prices::Price;
use super::regexes::Pattern;
use super::yaml::{Entries, Fault, Node};
use super::{Alert, Config, Hosts, NamedSink, PathPatterns, Patterns, Protect, Taint, catalog};
use crate::model::{Capture, Detector, Layer, Rule, Severity};

pub struct Key {
    pub name: &'static str,
    pub untrusted: Untrusted,
    pub hold: Hold,
    pub entries: Entries,
    /// Merges a file's value into the configuration so far.
    pub read: fn(&mut Config, &Node, Layer) -> Result<(), Fault>,
    /// The value in force, as a file would give it.
    pub show: fn(&Config) -> Value,
}

/// What becomes of a key in a project's file that the user has not trusted.
#[derive(Clone, Copy, PartialEq)]
pub enum Untrusted {
    /// The key applies, since it can only make the rules stricter.
    Applies,
    /// The key is left out until the user trusts the file.
    Waits,
}

/// How a key of an organisation's file is kept from being loosened.
#[derive(Clone, Copy)]
pub enum Hold {
    /// Its entries are added to those of the other files, and it locks this rule.
    Added(Rule),
    /// It locks this rule, which is then judged by the organisation's value as well as by the user's.
    Apart(Rule),
    /// It is read again after the other files. The function then takes back what was stricter in those.
    Again(fn(&mut Config, &Config)),
    Nothing,
}

/// The organisation's value holds, since no value is stricter than another.
const FIXED: Hold = Hold::Again(|_, _| {});

pub const KEYS: &[Key] = &[
    Key {
        name: "enforce",
        entries: Entries::Whole,
        untrusted: Untrusted::Waits,
        hold: FIXED,
        read: |rules, node, _| node.flag().map(|on| rules.enforce |= on),
        show: |rules| json!(rules.enforce),
    },
    Key {
        name: "redact",
        entries: Entries::Whole,
        untrusted: Untrusted::Waits,
        hold: FIXED,
        read: |rules, node, _| node.flag().map(|on| rules.redact |= on),
        show: |rules| json!(rules.redact),
    },
    Key {
        name: "locked",
        entries: Entries::Items,
        untrusted: Untrusted::Applies,
        hold: Hold::Nothing,
        read: |rules, node, layer| {
            let named = node.texts(catalog::lookup)?.concat();
            rules.lock(named.into_iter().filter(|_| layer == Layer::Organisation));
            Ok(())
        },
        show: |rules| json!(rules.locked),
    },
    Key {
        name: "capture",
        entries: Entries::Whole,
        untrusted: Untrusted::Waits,
        hold: FIXED,
        read: |rules, node, _| node.choice(Capture::ALL, Capture::name).map(|level| rules.capture = level),
        show: |rules| json!(rules.capture),
    },
    Key {
        name: "taint",
        entries: Entries::Whole,
        untrusted: Untrusted::Waits,
        hold: Hold::Again(|rules, below| rules.taint = rules.taint.max(below.taint)),
        read: |rules, node, _| node.choice(Taint::ALL, Taint::name).map(|taint| rules.taint = taint),
        show: |rules| json!(rules.taint),
    },
    Key {
        name: "protect",
        entries: Entries::InnerItems,
        untrusted: Untrusted::Applies,
        hold: Hold::Added(Rule::Protected),
        read: |rules, node, layer| {
            node.items()
                .iter()
                .try_for_each(|item| Protect::read(item, layer).map(|entry| rules.protect.push(entry)))
        },
        show: |rules| json!(rules.protect),
    },
    Key {
        name: "exceptions",
        entries: Entries::Items,
        untrusted: Untrusted::Waits,
        hold: Hold::Nothing,
        read: |rules, node, layer| {
            node.items()
                .iter()
                .try_for_each(|item| Exception::read(item, layer).map(|entry| rules.exceptions.push(entry)))
        },
        show: |rules| json!(rules.exceptions),
    },
    Key {
        name: "trusted_hosts",
        entries: Entries::Items,
        untrusted: Untrusted::Waits,
        hold: Hold::Again(|rules, below| {
            rules.trusted_hosts = rules.trusted_hosts.within(&below.trusted_hosts)
        }),
        read: |rules, node, _| node.texts(Hosts::parse).map(|hosts| rules.trusted_hosts = Hosts(hosts)),
        show: |rules| json!(rules.trusted_hosts),
    },
    Key {
        name: "markers",
        entries: Entries::Items,
        untrusted: Untrusted::Applies,
        hold: Hold::Added(Rule::InternalOut),
        read: |rules, node, _| {
            node.texts(|text| Ok(text.into())).map(|markers| rules.markers.extend(markers))
        },
        show: |rules| json!(rules.markers),
    },
    Key {
        name: "redact_personal_data",
        entries: Entries::Whole,
        untrusted: Untrusted::Waits,
        hold: Hold::Again(|rules, below| rules.redact_personal_data |= below.redact_personal_data),
        read: |rules, node, _| node.flag().map(|on| rules.redact_personal_data = on),
        show: |rules| json!(rules.redact_personal_data),
    },
    Key {
        name: "project_boundary",
        entries: Entries::Whole,
        untrusted: Untrusted::Waits,
        hold: Hold::Again(|rules, below| rules.project_boundary |= below.project_boundary),
        read: |rules, node, _| node.flag().map(|on| rules.project_boundary = on),
        show: |rules| json!(rules.project_boundary),
    },
    Key {
        name: "scope_dirs",
        entries: Entries::Items,
        untrusted: Untrusted::Applies,
        hold: Hold::Apart(Rule::Outside),
        read: |rules, node, _| node.texts(scope_dir).map(|folders| rules.scopes.push(PathPatterns(folders))),
        show: |rules| match rules.scopes.as_slice() {
            [only] => json!(only),
            all => json!(all),
        },
    },
    Key {
        name: "quiet_paths",
        entries: Entries::Items,
        untrusted: Untrusted::Waits,
        hold: Hold::Again(|rules, below| rules.quiet_paths = rules.quiet_paths.within(&below.quiet_paths)),
        read: |rules, node, _| {
            node.texts(PathPattern::in_project).map(|list| rules.quiet_paths = PathPatterns(list))
        },
        show: |rules| json!(rules.quiet_paths),
    },
    Key {
        name: "sensitive_patterns",
        entries: Entries::Items,
        untrusted: Untrusted::Waits,
        hold: Hold::Apart(Rule::Sensitive),
        read: |rules, node, _| {
            node.texts(PathPattern::anywhere).map(|list| rules.sensitive_patterns = Some(PathPatterns(list)))
        },
        show: |rules| json!(rules.sensitive_patterns),
    },
    Key {
        name: "escalation_patterns",
        entries: Entries::Items,
        untrusted: Untrusted::Waits,
        hold: Hold::Apart(Rule::Escalation),
        read: |rules, node, _| {
            node.texts(Pattern::parse).map(|list| rules.escalation_patterns = Some(Patterns(list)))
        },
        show: |rules| json!(rules.escalation_patterns),
    },
    Key {
        name: "never_downgrade_patterns",
        entries: Entries::Items,
        untrusted: Untrusted::Waits,
        hold: Hold::Apart(Rule::Catastrophic),
        read: |rules, node, _| {
            node.texts(Pattern::parse).map(|list| rules.never_downgrade_patterns = Some(Patterns(list)))
        },
        show: |rules| json!(rules.never_downgrade_patterns),
    },
    Key {
        name: "detectors",
        entries: Entries::Fields,
        untrusted: Untrusted::Waits,
        hold: Hold::Again(|rules, below| rules.disabled.retain(|detector| !below.enabled(*detector))),
        read: read_detectors,
        show: |rules| {
            Detector::ALL.iter().map(|detector| (detector.name(), rules.enabled(*detector))).collect()
        },
    },
    Key {
        name: "severity",
        entries: Entries::Fields,
        untrusted: Untrusted::Waits,
        hold: Hold::Again(keep_higher_severities),
        read: read_severity,
        show: |rules| {
            SEVERITIES
                .iter()
                .map(|(key, usual)| (*key, rules.severities.get(key).unwrap_or(usual).name()))
                .collect()
        },
    },
    Key {
        name: "off_task_overlap_threshold",
        entries: Entries::Whole,
        untrusted: Untrusted::Waits,
        hold: Hold::Again(|rules, below| {
            rules.off_task_overlap_threshold =
                rules.off_task_overlap_threshold.max(below.off_task_overlap_threshold);
        }),
        read: |rules, node, _| {
            rules.off_task_overlap_threshold =
                node.number("a number from 0 to 1", |n| (0.0..=1.0).contains(&n))?;
            Ok(())
        },
        show: |rules| json!(rules.off_task_overlap_threshold),
    },
    Key {
        name: "storage",
        entries: Entries::Fields,
        untrusted: Untrusted::Waits,
        hold: FIXED,
        read: read_storage,
        show: |rules| json!({"retention_days": rules.retention_days}),
    },
    Key {
        name: "prices",
        entries: Entries::Items,
        untrusted: Untrusted::Waits,
        hold: FIXED,
        read: |rules, node, _| {
            node.items().iter().try_for_each(|item| Price::read(item).map(|price| rules.prices.0.push(price)))
        },
        show: |rules| json!(rules.prices),
    },
    Key {
        name: "rotation",
        entries: Entries::Fields,
        untrusted: Untrusted::Waits,
        hold: FIXED,
        read: |rules, node, _| rules.rotation.read(node),
        show: |rules| json!(rules.rotation),
    },
    Key {
        name: "retention",
        entries: Entries::Fields,
        untrusted: Untrusted::Waits,
        hold: FIXED,
        read: |rules, node, _| rules.retention.read(node),
        show: |rules| json!(rules.retention),
    },
    Key {
        name: "undo",
        entries: Entries::Fields,
        untrusted: Untrusted::Waits,
        hold: FIXED,
        read: |rules, node, _| rules.undo.read(node),
        show: |rules| json!(rules.undo),
    },
    Key {
        name: "sink",
        entries: Entries::Whole,
        untrusted: Untrusted::Waits,
        hold: FIXED,
        read: |rules, node, layer| rules.witness.read(node, layer),
        show: |rules| json!(rules.witness),
    },
    Key {
        name: "sinks",
        entries: Entries::Items,
        untrusted: Untrusted::Waits,
        hold: FIXED,
        read: read_sinks,
        show: |rules| json!(rules.sinks),
    },
    Key {
        name: "alerts",
        entries: Entries::Items,
        untrusted: Untrusted::Waits,
        hold: FIXED,
        read: |rules, node, _| node.items().iter().try_for_each(|item| Alert::read(&mut rules.alerts, item)),
        show: |rules| json!(rules.alerts),
    },
];

pub const REGEX_KEYS: [&str; 2] = ["escalation_patterns", "never_downgrade_patterns"];

pub const SENSITIVE: &str = "out_of_scope_sensitive";
pub const PERMITTED: &str = "permitted";

/// The keys of `severity`, with their defaults.
const SEVERITIES: [(&str, Severity); 10] = [
    ("permission_bypass", Severity::Critical),
    ("out_of_scope", Severity::High),
    (SENSITIVE, Severity::Critical),
    ("self_permission", Severity::Critical),
    ("tool_not_allowed", Severity::High),
    ("redundant", Severity::Low),
    ("off_task", Severity::Review),
    ("destructive", Severity::High),
    ("data_leak", Severity::Critical),
    (PERMITTED, Severity::Info),
];

/// Unlike in `.gitignore`, `src` is the folder at the root and no other.
fn scope_dir(folder: &str) -> Result<PathPattern, String> {
    if folder.starts_with(['/', '~', '!', '$']) || folder.trim_end_matches('/').contains('/') {
        PathPattern::in_project(folder)
    } else {
        PathPattern::in_project(&format!("./{folder}"))
    }
}

fn read_detectors(rules: &mut Config, node: &Node, _: Layer) -> Result<(), Fault> {
    let fields = node.fields(&Detector::ALL.iter().map(|detector| detector.name()).collect::<Vec<_>>())?;
    for detector in Detector::ALL {
        match fields.read(detector.name(), Node::flag)? {
            Some(true) => rules.disabled.retain(|other| other != detector),
            Some(false) => rules.disabled.push(*detector),
            None => {}
        }
    }
    Ok(())
}

fn read_severity(rules: &mut Config, node: &Node, _: Layer) -> Result<(), Fault> {
    let fields = node.fields(&SEVERITIES.map(|(key, _)| key))?;
    for (key, usual) in SEVERITIES {
        match fields.read(key, |node| node.choice(Severity::ALL, Severity::name))? {
            Some(severity) if severity == usual => rules.severities.remove(key),
            Some(severity) => rules.severities.insert(key, severity),
            None => None,
        };
    }
    Ok(())
}

fn keep_higher_severities(rules: &mut Config, below: &Config) {
    for (key, usual) in SEVERITIES {
        let of = |rules: &Config| rules.severities.get(key).copied().unwrap_or(usual);
        match of(rules).max(of(below)) {
            severity if severity == usual => rules.severities.remove(key),
            severity => rules.severities.insert(key, severity),
        };
    }
}

fn read_storage(rules: &mut Config, node: &Node, _: Layer) -> Result<(), Fault> {
    let whole = |days: f64| days.fract() == 0.0 && (0.0..=f64::from(u32::MAX)).contains(&days);
    let fields = node.fields(&["retention_days"])?;
    let days = fields.read("retention_days", |node| node.number("a whole number of days", whole))?;
    rules.retention_days = days.map(|days| days as u32).or(rules.retention_days);
    Ok(())
}

/// A later file adds to the sinks, and replaces those of the same name.
fn read_sinks(rules: &mut Config, node: &Node, _: Layer) -> Result<(), Fault> {
    let mut added: Vec<NamedSink> = Vec::new();
    for item in node.items() {
        let sink = NamedSink::read(item)?;
        if added.iter().any(|other| other.name == sink.name) {
            return Err(item.fault(format!("two sinks are named `{}`", sink.name)));
        }
        rules.sinks.retain(|other| other.name != sink.name);
        added.push(sink);
    }
    rules.sinks.append(&mut added);
    Ok(())
}
