//! The command by which a client runs the hook, and its form as a shell line.

use std::path::PathBuf;

use crate::model::path;
use crate::sys::disk;

/// A command that runs `pd hook`, or agent-pd's hook.
#[derive(Clone, PartialEq)]
pub struct HookCommand {
    pub program: String,
    pub args: Vec<String>,
}

impl HookCommand {
    /// The command in a shell line that runs nothing else, but for `|| true` or a test that keeps it from failing.
    pub fn of_line(line: &str) -> Option<Self> {
        let guarded =
            line.rsplit_once(" || ").filter(|(_, guard)| *guard == "true" || guard.starts_with("test -n "));
        let mut words = shell_words(guarded.map_or(line, |(command, _)| command))?.into_iter();
        Some(Self { program: words.next()?, args: words.collect() })
    }

    pub fn is_agent_pd(&self) -> bool {
        self.option("-m") == Some("agent_pd.hook")
    }

    pub fn is_plugin(&self) -> bool {
        self.has("--plugin")
    }

    /// The file that would run, if there is one.
    pub fn locate(&self) -> Option<PathBuf> {
        let folders = if self.program.contains('/') { ".".into() } else { std::env::var_os("PATH")? };
        let files = std::env::split_paths(&folders).map(|folder| folder.join(&self.program));
        files.filter(|file| file.is_file()).find_map(|file| file.canonicalize().ok())
    }

    pub fn is_this_binary(&self) -> bool {
        let this = std::env::current_exe().and_then(|this| this.canonicalize());
        this.is_ok_and(|this| self.locate() == Some(this))
    }

    /// The line that makes a shell run this command.
    pub fn shell_line(&self) -> String {
        let words = std::iter::once(&self.program).chain(&self.args);
        words.map(|word| for_shell(word)).collect::<Vec<_>>().join(" ")
    }

    /// Whether `word` is one of the arguments.
    pub fn has(&self, word: &str) -> bool {
        self.args.iter().any(|arg| arg == word)
    }

    /// The last value given to an option.
    pub fn option(&self, name: &str) -> Option<&str> {
        self.args.iter().enumerate().rev().find_map(|(at, arg)| match arg.strip_prefix(name)? {
            "" => self.args.get(at + 1).map(String::as_str),
            rest => rest.strip_prefix('='),
        })
    }
}

impl std::fmt::Display for HookCommand {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.program, self.args.join(" "))
    }
}

/// The words of a shell line, or `None` if the line is more than one simple command.
fn shell_words(line: &str) -> Option<Vec<String>> {
    let blank = |text: &str| text.replace([';', '&', '|', '<', '>', '(', '`', '\n'], " ");
    let words = shlex::split(line.trim())?;
    // Blanking an operator changes how the line splits, unless the operator is quoted.
    shlex::split(&blank(line.trim()))?.into_iter().eq(words.iter().map(|word| blank(word))).then_some(())?;
    let expand = |word: String| {
        let in_home = ["~/", "$HOME/", "${HOME}/"].iter().find_map(|home| word.strip_prefix(home));
        in_home.map(|rest| path::resolve(&disk::home(), rest).into()).unwrap_or(word)
    };
    Some(words.into_iter().map(expand).collect())
}

/// `word` as it must be typed in a shell.
pub fn for_shell(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
