//! The flags that narrow any command which reads sessions.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{bail, ensure};

use super::global::client_named;
use crate::clients::setup::for_shell;
use crate::model::{ClientKind, Rule, Severity, path};
use crate::query::Moment;
use crate::replay::{Filter, SessionRow, Window};
use crate::sys::disk;

const MAX_CANDIDATES: usize = 12;

#[derive(clap::Args, Clone, Default)]
pub struct Filters {
    /// From then on: today, yesterday, 3d, a date in local time, or `all`
    #[arg(long, value_name = "WHEN", help_heading = "Filters")]
    pub since: Option<Moment>,
    /// Up to then; a day is included whole
    #[arg(long, value_name = "WHEN", help_heading = "Filters")]
    pub until: Option<Moment>,
    /// Only this project: its name, or a folder such as `.`
    #[arg(long, value_name = "NAME|DIR", help_heading = "Filters")]
    pub project: Option<String>,
    /// Only claude, codex, gemini, copilot or opencode
    #[arg(long, value_name = "NAME", value_parser = client_named, help_heading = "Filters")]
    pub client: Option<ClientKind>,
    /// Only findings of this severity or worse: critical, high, low, review or info
    #[arg(long, value_parser = severity, help_heading = "Filters")]
    pub severity: Option<Severity>,
    /// Only findings of this rule or detector; it can be repeated
    #[arg(long, value_parser = rule, value_delimiter = ',', help_heading = "Filters")]
    pub rule: Vec<String>,
}

pub fn severity(name: &str) -> Result<Severity, &'static str> {
    Severity::named(name.trim()).ok_or("expected critical, high, low, review or info")
}

/// A rule is named by its id, its detector, or the part of its id after the dot.
fn is_named(rule: Rule, name: &str) -> bool {
    std::iter::once(rule.name()).chain(rule.name().split('.')).any(|each| each.eq_ignore_ascii_case(name))
}

fn rule(name: &str) -> Result<String, String> {
    let name = name.trim().to_lowercase();
    if Rule::ALL.iter().any(|rule| is_named(*rule, &name)) {
        return Ok(name);
    }
    let is_near = |rule: &&Rule| rule.name().contains(&name) || strsim::jaro(rule.name(), &name) > 0.85;
    let near: Vec<_> = Rule::ALL.iter().filter(is_near).map(|rule| rule.name().to_owned()).collect();
    Err(match near.is_empty() {
        true => "no such rule; `pd rules explain` lists them".into(),
        false => format!("no such rule; did you mean {}?", candidates(near)),
    })
}

/// A list for a message, cut if it is long.
pub fn candidates(names: impl IntoIterator<Item = String>) -> String {
    let names: Vec<_> = names.into_iter().collect();
    let more = names.len().checked_sub(MAX_CANDIDATES + 1).map(|more| format!("and {} more", more + 1));
    Vec::from_iter(names.into_iter().take(MAX_CANDIDATES).chain(more)).join(", ")
}

impl Filters {
    /// The flags as they were typed, in groups: time, project, client, findings.
    fn typed(&self) -> [String; 4] {
        let flag = |name: &str, value: Option<&str>| {
            value.map(|value| format!(" --{name} {}", for_shell(value))).unwrap_or_default()
        };
        let time =
            |name, moment: &Option<Moment>| flag(name, moment.as_ref().map(|moment| moment.typed.as_str()));
        let rules: String = self.rule.iter().map(|rule| flag("rule", Some(rule))).collect();
        [
            time("since", &self.since) + &time("until", &self.until),
            flag("project", self.project.as_deref()),
            flag("client", self.client.map(ClientKind::name)),
            flag("severity", self.severity.map(Severity::name)) + &rules,
        ]
    }

    /// All the flags, each after a space.
    pub fn flags(&self) -> String {
        self.typed().concat()
    }

    pub fn is_set(&self) -> bool {
        !self.flags().is_empty()
    }

    /// Whether sessions have to be chosen by more than the time of their calls.
    pub fn chooses_sessions(&self) -> bool {
        self.project.is_some() || self.client.is_some()
    }

    /// `projects` gives the folders of all recorded projects.
    pub fn resolve(
        &self,
        projects: impl FnOnce() -> anyhow::Result<BTreeSet<String>>,
    ) -> anyhow::Result<Filter> {
        let window = Window {
            since: self.since.as_ref().and_then(|since| since.start),
            until: self.until.as_ref().and_then(|until| until.end),
        };
        ensure!(
            window.until.is_none() || window.since < window.until,
            "no time lies within{}",
            self.typed()[0]
        );
        let is_wanted = |rule: &Rule| self.rule.iter().any(|name| is_named(*rule, name));
        Ok(Filter {
            window,
            project: self.project.as_deref().map(|typed| project(typed.trim(), &projects()?)).transpose()?,
            client: self.client,
            severity: self.severity,
            rules: Rule::ALL.iter().copied().filter(is_wanted).collect(),
        })
    }

    /// Keeps the rows and findings that pass. `rows` are those of the window. If none is left, says which filter is why.
    pub fn narrow(&self, filter: &Filter, rows: &mut Vec<SessionRow>) -> Option<String> {
        let tests: [&dyn Fn(&mut SessionRow) -> bool; 4] = [
            &|_| true,
            &|row| filter.takes_project(row.project.as_deref()),
            &|row| filter.client.is_none_or(|client| client == row.client),
            &|row| {
                row.findings.retain(|finding| filter.takes(finding.rule, finding.severity));
                !row.findings.is_empty() || !filter.is_about_findings()
            },
        ];
        let mut earlier = String::new();
        for (flags, test) in self.typed().iter().zip(tests).filter(|(flags, _)| !flags.is_empty()) {
            rows.retain_mut(test);
            if rows.is_empty() {
                let among = if earlier.is_empty() { earlier } else { format!(", among those of{earlier}") };
                return Some(format!("No session matches{flags}{among}."));
            }
            earlier += flags;
        }
        None
    }
}

/// The folder of the project that the user means.
fn project(typed: &str, known: &BTreeSet<String>) -> anyhow::Result<String> {
    let lower = typed.to_lowercase();
    let named = |is_it: &dyn Fn(String) -> bool| {
        Vec::from_iter(known.iter().filter(|known| is_it(path::name(known).to_lowercase())))
    };
    let (folder, is_path) =
        (disk::absolute(Path::new(typed)), typed.contains(['/', '\\']) || [".", "..", "~"].contains(&typed));
    let mut found = if is_path { Vec::new() } else { named(&|name| name == lower) };
    if found.is_empty() && !is_path && !Path::new(&folder).is_dir() {
        found = named(&|name| name.starts_with(&lower));
    }
    match found[..] {
        [only] => return Ok(only.clone()),
        [] => {}
        _ => bail!("{typed:?} could be {}; give the folder", candidates(found.into_iter().cloned())),
    }
    let real = Path::new(&folder).canonicalize().map(|real| disk::absolute(&real));
    let holds_one = |folder: &&str| known.iter().any(|known| path::within(folder, known));
    let spellings = || std::iter::once(folder.as_str()).chain(real.as_deref().ok());
    // A folder inside a project stands for that project.
    let around = || {
        spellings()
            .flat_map(path::ancestors)
            .take_while(|above| *above != disk::home().as_str())
            .find(|above| known.contains(*above))
    };
    match spellings().find(holds_one).or_else(|| around().filter(|_| real.is_ok())).or(real.as_deref().ok()) {
        Some(folder) => Ok(folder.into()),
        None if known.is_empty() => bail!("no project {typed:?}: no session is recorded yet"),
        None => bail!("no project {typed:?}; those recorded are {}", candidates(known.iter().cloned())),
    }
}
