//! The rules in force, and what each rule means.

use std::io::{self, Write};
use std::path::Path;

use owo_colors::OwoColorize;
use serde_json::{Value, json};

use super::safe;
use crate::config::{Config, Setting, Withheld, catalog};
use crate::model::Rule;

const WIDTH: usize = 80;
const LABEL: usize = 12;

/// The layers, the organisation's own lists, and then every key.
pub fn in_force(out: &mut impl Write, rules: &Config) -> io::Result<()> {
    let layers = rules.files().map(|(layer, file)| format!("{layer}: {}", file.display()));
    let policy = rules.policy.hash.iter().map(|hash| format!("policy: {hash}"));
    let lists = rules.managed.iter().flat_map(Config::settings).filter(|setting| setting.is_held_apart());
    let lists = lists
        .map(|setting| format!("also in force, from the organisation: {}: {}", setting.key, setting.value));
    for line in layers.chain(policy).chain(lists) {
        writeln!(out, "{}", format!("# {}", safe::line(&line)).dimmed())?;
    }
    settings(out, rules.settings())
}

/// Each key as YAML, with the files that set it in a comment.
pub fn settings<'a>(out: &mut impl Write, settings: impl Iterator<Item = Setting<'a>>) -> io::Result<()> {
    for Setting { key, mut value, from } in settings {
        let origin = match from.as_slice() {
            [] if value.is_null() => "built in".into(),
            [] => "default".into(),
            files => files.iter().map(|(_, file)| file.to_string_lossy()).collect::<Vec<_>>().join(", then "),
        };
        for entry in value.as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
            entry.retain(|_, value| !value.is_null() && *value != json!([]));
        }
        let yaml = serde_yaml::to_string(&json!({key: value})).map_err(io::Error::other)?;
        let mut lines = yaml.lines().map(safe::line);
        let comment = format!("# {}", safe::line(&origin));
        writeln!(out, "{:<34} {}", lines.next().unwrap_or_default(), comment.dimmed())?;
        lines.try_for_each(|line| writeln!(out, "{line}"))?;
    }
    Ok(())
}

pub fn json(rules: &Config, withheld: Option<&Withheld>) -> Value {
    let name = |file: &Path| Value::from(file.to_string_lossy());
    let from = |setting: Setting| {
        (setting.key, setting.from.into_iter().map(|(_, file)| name(file)).collect::<Value>())
    };
    json!({
        "rules": rules.settings().map(|setting| (setting.key, setting.value)).collect::<Value>(),
        "from": rules.settings().map(from).collect::<Value>(),
        "files": rules.files().map(|(_, file)| name(file)).collect::<Value>(),
        "layers": rules.files().map(|(layer, file)| json!({"layer": layer, "file": name(file)})).collect::<Value>(),
        "policy": rules.policy.hash,
        "withheld": withheld.map(|withheld| json!({"file": name(&withheld.file), "keys": withheld.keys})),
    })
}

/// Every rule, a line each.
pub fn index(out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "{}", format!("{:<31} {:<9} {:<5} WHAT", "RULE", "SEVERITY", "GATE").dimmed())?;
    for &rule in Rule::ALL {
        let entry = catalog::entry(rule);
        writeln!(out, "{rule:<31} {:<9} {:<5} {}", entry.severity, entry.verdict, entry.title)?;
    }
    writeln!(out, "\nFor one rule's meaning and examples: pd rules explain RULE")
}

pub fn explain(out: &mut impl Write, rule: Rule) -> io::Result<()> {
    let entry = catalog::entry(rule);
    writeln!(out, "{}: {}\n", rule.bold(), entry.title)?;
    for line in safe::wrap(&format!("{} {}", entry.meaning, entry.varies), WIDTH) {
        writeln!(out, "{}", line.trim_end())?;
    }
    writeln!(out)?;
    for (label, texts) in [
        ("Severity", &[entry.severity.name()][..]),
        ("Gate", &[entry.verdict.name()]),
        ("Fires on", entry.fires),
        ("Not on", entry.quiet),
        ("What to do", &[entry.advice]),
        ("Agent hears", &[entry.instead]),
    ] {
        let lines = texts.iter().flat_map(|text| safe::wrap(text, WIDTH - LABEL - 1));
        for (label, line) in std::iter::once(label).chain(std::iter::repeat("")).zip(lines) {
            writeln!(out, "{} {line}", format!("{label:<LABEL$}").dimmed())?;
        }
    }
    writeln!(out, "\nTo accept a case, add it to {}:\n", crate::config::locations::USER_RULES)?;
    writeln!(out, "exceptions:\n  - {}", catalog::sample_exception(rule))
}
