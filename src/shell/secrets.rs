//! Finds the secrets that commands are given, in a script or in any text that quotes a command.

use super::Context;
use super::programs::{may_hold_secret_argument, may_take_secret};
use super::value::Value;
use super::walk::Walker;

/// Each line is walked with a budget of its own, so their number is limited.
const MAX_LINES: usize = 64;

/// The secret arguments and input of the commands in a script.
pub fn secrets_in_script(script: &str) -> Vec<String> {
    let words = script.split(|c: char| c.is_ascii_whitespace() || "|;&()`'\"".contains(c));
    if may_hold_secret_argument(script, words) { walk(script) } else { Vec::new() }
}

/// The same for commands that start anywhere in a line, as in a prompt or in a script that is being written.
/// `done` is a script that has been searched already.
pub fn secrets_in_text(text: &str, done: &str) -> Vec<String> {
    let command = |line: &'_ str| {
        let words = || line.split(' ');
        may_hold_secret_argument(line, words()).then_some(())?;
        let before = words().take_while(|word| !may_take_secret(word) && !matches!(*word, "echo" | "printf"));
        let script = &line[before.map(|word| word.len() + 1).sum::<usize>()..];
        (script != done).then(|| walk(script))
    };
    text.split(['\n', '`']).filter_map(command).take(MAX_LINES).flatten().collect()
}

/// The secret arguments, input and variables in PowerShell code.
pub fn secrets_in_powershell(script: &str) -> Vec<String> {
    walk_with(script, |walker| walker.powershell(script))
}

fn walk(script: &str) -> Vec<String> {
    walk_with(script, |walker| walker.text(script))
}

fn walk_with(script: &str, run: impl FnOnce(&mut Walker) -> Value) -> Vec<String> {
    let mut walker = Walker::new(script, Context { cwd: "/", home: "", reader: None });
    walker.secrets = Some(Vec::new());
    run(&mut walker);
    walker.run_traps(0);
    walker.secrets.unwrap_or_default()
}
