//! The table of programs, a file per family. Teaching `pd` a program is one row there and one example in
//! `shell/examples/`; [`row`] says what a row can hold.

mod abbreviations;
mod agents;
mod archives;
mod builtins;
mod call;
mod cloud;
mod conditions;
mod consoles;
mod containers;
mod copies;
mod databases;
mod disks;
mod exposure;
mod files;
mod find;
mod forges;
mod formatters;
mod git;
mod git_history;
mod hosting;
mod interpreters;
mod network;
mod packages;
mod patches;
mod processes;
mod publishers;
mod requests;
mod roles;
mod row;
mod runners;
mod secret_output;
mod secrets;
mod selections;
mod statements;
mod system;
mod targets;
mod text;
mod windows;
mod wrappers;

pub use exposure::printed_by_code;
pub use patches::{change_files, files_in as files_in_patch};
pub use secrets::{may_hold_secret_argument, may_take_secret};
pub use selections::names_secret;
pub use statements::destroys as destroys_data;
pub use windows::reads_windows_paths;

use super::budget::WORD_COST;
use super::value::{self, UNKNOWN, Value};
use super::walk::Walker;
use super::windows::without_extension;
use crate::model::{CommandRisk, Step, path};
use call::Call;
use row::{Program, Role, Switch, row, tool};

/// The families are searched in order, so the most used come first.
const FAMILIES: &[&[Program]] = &[
    builtins::PROGRAMS,
    text::PROGRAMS,
    files::PROGRAMS,
    git::PROGRAMS,
    find::PROGRAMS,
    copies::PROGRAMS,
    interpreters::PROGRAMS,
    wrappers::PROGRAMS,
    packages::PROGRAMS,
    runners::PROGRAMS,
    network::PROGRAMS,
    archives::PROGRAMS,
    forges::PROGRAMS,
    formatters::PROGRAMS,
    system::PROGRAMS,
    processes::PROGRAMS,
    containers::PROGRAMS,
    cloud::PROGRAMS,
    databases::PROGRAMS,
    agents::PROGRAMS,
    git_history::PROGRAMS,
    consoles::PROGRAMS,
    hosting::PROGRAMS,
    publishers::PROGRAMS,
    disks::PROGRAMS,
    windows::PROGRAMS,
];

/// Every name in the table, for tests to call.
#[cfg(test)]
pub fn names() -> Vec<&'static str> {
    FAMILIES.iter().copied().flatten().flat_map(|program| program.names.split_ascii_whitespace()).collect()
}

static UNLISTED: Program = tool("").handler(wrappers::unlisted);

/// The row for a program, which may be named with a version (`python3.12`, `prisma@6`) or a kind (`mkfs.ext4`).
fn look_up(name: &str) -> Option<&'static Program> {
    let find = |name: &str| FAMILIES.iter().find_map(|family| row(family, name));
    find(name).or_else(|| {
        let bare = name.split('@').next()?.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let bare = if bare.starts_with("mkfs.") || bare.starts_with("newfs_") { "mkfs" } else { bare };
        if bare == name { None } else { find(bare) }
    })
}

impl Walker<'_> {
    /// Runs a program with its arguments, and returns what it prints.
    pub fn run(&mut self, argv: &[Value]) -> Value {
        let Some((first, words)) = argv.split_first() else { return Value::default() };
        let shown: Vec<String> = argv.iter().map(Value::shown).collect();
        let text = shown.join(" ");
        if !self.try_spend(text.len() + WORD_COST * words.len()) {
            return Value::unknown();
        }
        self.note_secrets(argv);
        let outer = self.steps.running;
        if !self.remote {
            let has_moved = self.scope.cwd.as_deref() != Some(self.start);
            let cwd = if has_moved { self.cwd().map(|cwd| value::target(&cwd).path) } else { None };
            self.steps.running = Some(self.steps.start(Step { argv: shown, cwd, ..Step::default() }));
        }
        let start = self.steps.effect_count();
        let output = self.run_program(first, words, &text);
        let output = self.expose(argv, &text, start, output);
        self.steps.running = outer;
        output
    }

    fn run_program(&mut self, first: &Value, words: &[Value], text: &str) -> Value {
        // The name is lowered, since a file system that ignores letter case runs `RM` too.
        let name = without_extension(&path::name(&first.plain()).to_ascii_lowercase()).to_owned();
        if name.starts_with(UNKNOWN) {
            return self.execute(first);
        }
        let name = abbreviations::without_gnu_prefix(&name).to_owned();
        let program = look_up(&name);
        self.set_canonical(words);
        let installed = ["/bin/", "/sbin/", "/usr/", "/opt/homebrew/"]
            .iter()
            .any(|folder| first.text.starts_with(folder));
        if (first.text.contains('/') && !installed) || (program.is_none() && name.ends_with(".py")) {
            let output = self.with_arguments(words, |walker| walker.script_file(None, first));
            if program.is_none() {
                self.deeper(|walker| walker.invoke(&Call::new(&UNLISTED, &name, words, text)));
                return output;
            }
        }
        let call = Call::new(program.unwrap_or(&UNLISTED), &name, words, text);
        // An unknown option may or may not take a value, so the call gets the effects of each reading.
        let readings = call.other_readings(&name, |word| {
            look_up(&path::name(word).to_ascii_lowercase()).is_some() || git::has_command(word)
        });
        let mut output = Value::default();
        for (index, reading) in std::iter::once(&call).chain(&readings).enumerate() {
            if index > 0 && !(self.try_spend(text.len()) && self.may_repeat()) {
                break;
            }
            if reading.has_subcommand() {
                self.set_canonical(reading.subcommand_words());
            }
            let printed = self.deeper(|walker| walker.invoke(reading));
            if index == 0 { output = printed } else { output.sources.extend(printed.sources) }
        }
        output
    }

    /// Notes the running command as `protect` matches it: the program's bare name, then these words.
    fn set_canonical<'w>(&mut self, words: impl IntoIterator<Item = &'w Value>) {
        let Some(step) = self.steps.running_command().filter(|_| !self.remote) else { return };
        let name = step.argv.first().map(|program| path::name(program).to_ascii_lowercase());
        let canonical: Vec<String> = name.into_iter().chain(words.into_iter().map(Value::shown)).collect();
        step.canonical = (canonical != step.argv).then(|| canonical.join(" "));
    }

    /// Takes `step` in a new shell that has these arguments.
    pub fn with_arguments(&mut self, arguments: &[Value], step: impl FnOnce(&mut Self) -> Value) -> Value {
        self.subshell(|walker| {
            walker.scope.arguments = Some(arguments.to_vec().into());
            step(walker)
        })
    }

    fn invoke(&mut self, call: &Call) -> Value {
        self.found.opaque |= call.program.opaque;
        self.found.polls |= call.program.polls;
        for switch in call.switches() {
            if let Switch::Risk(risk) = switch
                && (risk == CommandRisk::RunsAsRoot || !call.is_dry_run())
            {
                self.add_risk(risk, call.text);
            }
        }
        for risk in conditions::risks(self, call) {
            self.add_risk(risk, call.text);
        }
        if targets::is_named_production_deploy(self, call) {
            self.add_risk(CommandRisk::Releases, call.text);
        }
        let handler = call.program.handler.unwrap_or(roles::apply);
        let outer_filter = std::mem::replace(&mut self.filter, call.filter());
        let mut output = if call.with_role(Role::Folder).next().is_none() {
            handler(self, call)
        } else {
            self.subshell(|walker| {
                call.with_role(Role::Folder).for_each(|folder| walker.change_folder(folder));
                handler(walker, call)
            })
        };
        self.filter = outer_filter;
        output.lists_processes = output.lists_processes && !processes::narrows(call);
        output
    }
}
