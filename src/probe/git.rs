//! Questions to git, which must answer in time and run no program of the repository's.

use std::io::Read;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use crate::model::{GitState, path};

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

    pub fn ask(&self, folder: &str, arguments: &[&str]) -> Answer {
        let Some(time_left) = self.deadline.checked_duration_since(Instant::now()) else {
            return Answer::Silent;
        };
        let mut command = Command::new("git");
        command.args(["--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"]);
        command.args(["-c", "protocol.allow=never", "-C", folder]).args(arguments);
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
