//! Follows readable secrets from the command that prints them to the call's output, which the agent sees.

use super::call::Call;
use super::row::is_listed;
use super::selections::{self, Selection, names_secret};
use super::{look_up, secret_output};
use crate::model::{CommandRisk, Effect, Source, Target, path};
use crate::shell::value::{Exposed, Layout, Value};
use crate::shell::walk::Walker;

const STARTUP_FILES: &str = ".bashrc .bash_profile .profile .zshrc .zshenv .zprofile";

impl Walker<'_> {
    /// Works out which secrets can be read in the output of the running command. `start` counts the effects before it.
    pub(super) fn expose(&mut self, argv: &[Value], text: &str, start: usize, mut output: Value) -> Value {
        // A walk that only collects secret arguments has no use for the answer.
        let Some((first, words)) = argv.split_first().filter(|_| self.secrets.is_none()) else {
            return output;
        };
        let name = path::name(&first.text).to_ascii_lowercase();
        let name = name.split('@').next().unwrap_or_default().trim_end_matches(".exe");
        let plain: Vec<String> = words.iter().map(Value::plain).collect();
        if let Some(layout) = secret_output::layout(name, &plain) {
            output.exposed = vec![Exposed { layout, step: None }];
            output.sources.push(Source::Printed { program: name.into(), as_credential: false });
        } else if is_listed("env printenv set export declare typeset jq awk gawk", name)
            && output.sources.contains(&Source::Environment)
            && !self.stdin.sources.contains(&Source::Environment)
            && !plain.iter().any(|word| word == "-i")
            && (is_listed("jq awk gawk", name) || plain.iter().all(|word| word.starts_with('-')))
        {
            output.exposed.push(Exposed { layout: Layout::Settings, step: None });
        }
        if name == "gh" && plain.iter().any(|word| word == "--help") {
            output.exposed.clear();
        } else if name == "git" && compares_commits(&plain) {
            let named: Vec<_> = files(&output).filter(|file| is_settings_file(file, '=')).collect();
            self.steps.mark_files_not_shown(start, &named);
        } else if (!output.exposed.is_empty() || files(&output).next().is_some())
            && let Some(row) = look_up(name)
            && let Some(selection) = selections::of(&Call::new(row, name, words, text))
        {
            self.select(selection, start, &mut output);
        }
        for secret in &mut output.exposed {
            secret.step = secret.step.or(self.steps.running);
        }
        output
    }

    /// Takes out of `output` what a selection does not let through.
    fn select(&mut self, selection: Selection, start: usize, output: &mut Value) {
        let is_hidden = |file: &Target| match selection {
            Selection::Glimpse => false,
            Selection::Shape => true,
            Selection::NamesBefore(sign) => is_settings_file(file, sign),
            Selection::OrdinarySettings => is_listed(STARTUP_FILES, path::name(&file.path)),
        };
        let hidden: Vec<_> = files(output).filter(|file| is_hidden(file)).collect();
        self.steps.mark_files_not_shown(start, &hidden);
        output.exposed.retain(|secret| match (selection, secret.layout) {
            (Selection::Glimpse | Selection::Shape, _) | (_, Layout::Settings) => false,
            (Selection::NamesBefore(sign), Layout::Alone) => !output
                .sources
                .iter()
                .any(|source| matches!(source, Source::Text(label) if label.contains(sign))),
            (Selection::OrdinarySettings, Layout::Alone) => true,
        });
        let is_gone = output.exposed.is_empty() && selection != Selection::Glimpse;
        output.sources.retain(|source| match source {
            Source::File(file) => !is_hidden(file),
            Source::Printed { .. } => !is_gone,
            Source::Environment => !is_gone || selection == Selection::OrdinarySettings,
            _ => true,
        });
    }

    /// Runs a later stage of a pipeline, whose effects began at `start`. A file that goes into the stage, and does
    /// not come out of it or go anywhere else, has not been shown.
    pub fn pipe(&mut self, input: Value, start: usize, stage: impl FnOnce(&mut Self) -> Value) -> Value {
        let given: Vec<Target> = files(&input).cloned().collect();
        let output = self.with_stdin(input, |walker| walker.subshell(stage));
        if !given.is_empty()
            && output.sources.iter().all(|source| matches!(source, Source::Text(_)))
            && self.steps.only_reads_since(start)
        {
            self.steps.mark_files_not_shown(start, &given.iter().collect::<Vec<_>>());
        }
        output
    }

    /// Gives the risk to each command whose secret is in the output of the whole call.
    pub fn report_exposed(&mut self, output: &Value) {
        let steps: std::collections::BTreeSet<_> =
            output.exposed.iter().filter_map(|secret| secret.step).collect();
        for index in steps {
            let Some(step) = self.steps.get_mut(index) else { continue };
            let what = step.argv.join(" ");
            step.effects.push(Effect::Risky { risk: CommandRisk::PrintsSecret, what });
        }
    }

    /// What can be seen here of the output of a command on another machine.
    pub fn remote_output(&self, output: &Value) -> Value {
        let mut exposed = output.exposed.clone();
        let holds_secrets = |file: &Target| {
            is_listed(".env .env.local .env.production .env.prod environ", path::name(&file.path))
                || path::within("/run/secrets", &file.path)
        };
        if files(output).any(holds_secrets) {
            exposed.push(Exposed { layout: Layout::Settings, step: self.steps.running });
        }
        Value { exposed, ..Value::from_sources([Source::Unseen]) }
    }
}

fn files(value: &Value) -> impl Iterator<Item = &Target> {
    value.sources.iter().filter_map(|source| if let Source::File(file) = source { Some(file) } else { None })
}

/// Whether each line of the file is a name, this sign and a value. Cutting a key file at `=` would show all of it.
fn is_settings_file(file: &Target, sign: char) -> bool {
    let name = path::name(&file.path).to_ascii_lowercase();
    let kinds = match sign {
        '=' => {
            "env env* envrc vars tfvars properties ini cfg cnf toml npmrc pypirc credentials environ environment"
        }
        _ => "yaml yml",
    };
    name.split('.').any(|word| is_listed(kinds, word)) || (sign == '=' && is_listed(STARTUP_FILES, &name))
}

/// Whether git's arguments ask for a diff within the repository, which shows nothing of a file that git does not track.
fn compares_commits(words: &[String]) -> bool {
    let Some(at) = words.iter().position(|word| word == "diff") else { return false };
    let is_elsewhere = |word: &String| {
        word == "--no-index" || word.starts_with('/') || word.starts_with("../") || word.find(':') > Some(0)
    };
    !words[at..].iter().any(is_elsewhere)
}

/// The secrets that inline code prints straight from the environment, as in `print(os.environ["API_KEY"])`.
pub fn printed_by_code(code: &str) -> Vec<Exposed> {
    const PRINTS: &[&str] = &["print(", "console.log(", "puts ", "print "];
    const ENVIRONMENTS: &[&str] =
        &["os.environ.get", "os.environ", "os.getenv", "process.env", "$ENV", "ENV"];
    let layout = |printed: &str| {
        let printed = printed.trim_start_matches("dict(").trim_start_matches("JSON.stringify(");
        let rest = ENVIRONMENTS.iter().find_map(|environment| printed.strip_prefix(environment))?;
        if rest.starts_with(')') {
            return Some(Layout::Settings);
        }
        let rest = rest.trim_start_matches(['(', '[', '{', '.', '"', '\'']);
        let (name, after) =
            rest.split_at(rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len()));
        let after = after.trim_start_matches([')', ']', '}', '"', '\'']);
        (names_secret(name) && (after.is_empty() || after.starts_with([';', '\n']))).then_some(Layout::Alone)
    };
    let printed = PRINTS.iter().flat_map(|print| code.split(print).skip(1));
    printed.filter_map(layout).take(1).map(|layout| Exposed { layout, step: None }).collect()
}
