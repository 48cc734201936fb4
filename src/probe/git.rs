//! Questions to git, which must answer in time and run no program of the repository's.

use std::io::Read;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use crate::disk;
use crate::model::{GitState, Target, path};

const PATIENCE: Duration = Duration::from_secs(1);
const MAX_ANSWER: u64 = 4 << 20;

/// Git for one call: all its questions share one deadline.
pub struct Git {
    deadline: Instant,
}

pub enum Answer {
    Output(String),
    /// Git exited with an error, as it does outside a repository.
    Refused,
    Silent,
}

/// A line of `git status`.
pub struct Change {
    pub path: String,
    staged: u8,
    unstaged: u8,
}

impl Change {
    pub fn is_untracked(&self) -> bool {
        self.staged == b'?'
    }

    pub fn is_new(&self) -> bool {
        self.is_untracked() || self.staged == b'A'
    }

    pub fn is_staged(&self) -> bool {
        b"MAT".contains(&self.staged)
    }

    pub fn is_unstaged(&self) -> bool {
        b"MTUA".contains(&self.unstaged)
    }

    /// Whether there is content that no commit has, as opposed to a file that is gone.
    pub fn has_content(&self) -> bool {
        self.is_untracked() || self.is_staged() || self.is_unstaged()
    }
}

impl Git {
    pub fn new() -> Self {
        Self { deadline: Instant::now() + PATIENCE }
    }

    pub fn tracks(&self, file: &str) -> Option<GitState> {
        match self.ask(path::parent(file)?, &["ls-files", "--", &format!(":(literal){}", path::name(file))]) {
            Answer::Output(listed) if !listed.is_empty() => Some(GitState::Tracked),
            _ => None,
        }
    }

    /// `None` outside a repository. Git's silence counts as "yes", the careful answer.
    pub fn would_track(&self, file: &str) -> Option<GitState> {
        let root = disk::git_root(path::parent(file)?)?;
        let ignored = matches!(self.ask(root, &["check-ignore", "--quiet", "--", file]), Answer::Output(_));
        Some(if ignored { GitState::Ignored } else { GitState::Untracked })
    }

    /// The changes in `files`, or with none in the whole repository around `folder`. `None` if git does not answer.
    pub fn changes(&self, folder: &str, files: &[Target]) -> Option<Vec<Change>> {
        let Some(root) = disk::git_root(folder) else { return Some(Vec::new()) };
        let spec = |file: &Target| {
            let inside = path::below(root, &file.path)?;
            Some(if file.glob { format!("./{inside}") } else { format!(":(literal)./{inside}") })
        };
        let specs: Vec<String> = files.iter().filter_map(spec).collect();
        if specs.is_empty() && !files.is_empty() {
            return Some(Vec::new());
        }
        let status = [
            "status",
            "--porcelain",
            "-z",
            "--untracked-files=all",
            "--no-renames",
            "--ignore-submodules=all",
            "--",
        ];
        let arguments: Vec<&str> = status.into_iter().chain(specs.iter().map(String::as_str)).collect();
        let change = |line: &str| {
            let [staged, unstaged] = *line.as_bytes().first_chunk()?;
            Some(Change { path: path::resolve(root, line.get(3..)?), staged, unstaged })
        };
        match self.ask_with(root, &arguments, &self.filters_off(root)?) {
            Answer::Output(lines) => Some(lines.split('\0').filter_map(change).collect()),
            Answer::Refused => Some(Vec::new()),
            Answer::Silent => None,
        }
    }

    /// `git status` runs the configured filters on a file that may have changed. These settings empty them all.
    fn filters_off(&self, root: &str) -> Option<Vec<String>> {
        match self.ask(
            root,
            &["config", "-z", "--name-only", "--get-regexp", r"^filter\..*\.(clean|process|required)$"],
        ) {
            Answer::Output(names) => Some(names.split_terminator('\0').map(String::from).collect()),
            Answer::Refused => Some(Vec::new()),
            Answer::Silent => None,
        }
    }

    pub fn ask(&self, folder: &str, arguments: &[&str]) -> Answer {
        self.ask_with(folder, arguments, &[])
    }

    fn ask_with(&self, folder: &str, arguments: &[&str], emptied_settings: &[String]) -> Answer {
        let Some(time_left) = self.deadline.checked_duration_since(Instant::now()) else {
            return Answer::Silent;
        };
        let mut command = Command::new("git");
        command.args(["--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"]);
        command.args(["-c", "protocol.allow=never", "-C", folder]).args(arguments);
        command.env("GIT_CONFIG_COUNT", emptied_settings.len().to_string());
        for (index, name) in emptied_settings.iter().enumerate() {
            command.env(format!("GIT_CONFIG_KEY_{index}"), name).env(format!("GIT_CONFIG_VALUE_{index}"), "");
        }
        for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "PD_AUDIT_KEY"] {
            command.env_remove(variable);
        }
        let Ok(mut child) = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()
        else {
            return Answer::Silent;
        };
        let (sender, receiver) = mpsc::channel();
        let stdout = child.stdout.take();
        std::thread::spawn(move || {
            let mut bytes = Vec::new();
            let _ = stdout.map(|stdout| stdout.take(MAX_ANSWER).read_to_end(&mut bytes));
            sender.send(bytes)
        });
        let bytes = receiver.recv_timeout(time_left).ok();
        let cut = bytes.as_ref().is_none_or(|bytes| bytes.len() as u64 == MAX_ANSWER);
        if cut {
            let _ = child.kill();
        }
        match (bytes, child.wait().is_ok_and(|status| status.success())) {
            (Some(bytes), succeeded) if succeeded || cut => {
                Answer::Output(String::from_utf8_lossy(&bytes).into_owned())
            }
            (Some(_), _) => Answer::Refused,
            (None, _) => Answer::Silent,
        }
    }
}
