//! What the commands other than the hook need of a client: installing, `pd doctor`, importing and the demo.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::ops::AddAssign;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::Context;
use chrono::{DateTime, Utc};

use super::Decoded;
pub use super::hook_command::{HookCommand, for_shell};
use crate::model::{AbsPath, Bookmark, SessionId, path};
use crate::sys::{disk, process, sharing};

/// The largest settings file that pd reads.
pub const MAX_SETTINGS_BYTES: u64 = 8 << 20;

/// Each method works for the current user, and for the project around the current folder.
pub trait Setup: Sync {
    /// Prepares the edit that makes `hook` the only pd hook in a settings file, or with `None` removes pd's hooks.
    /// It writes nothing.
    fn edit_hooks(&self, target: SettingsTarget, hook: Option<&HookCommand>) -> anyhow::Result<SettingsEdit>;

    /// Whether the settings already send every event to a pd hook, so that the plugin's hook should do nothing.
    fn is_plugin_redundant(&self) -> bool {
        false
    }

    /// Reads the settings that apply here, and `extra_file` too, for `pd doctor`.
    fn installation(&self, extra_file: Option<&str>) -> Box<dyn Installation>;

    /// Where the client keeps its transcripts by default.
    fn transcripts_folder(&self) -> PathBuf;

    /// The sessions at or below `paths`, grouped so that a session can repeat only calls from its own group.
    fn find_transcripts(&self, paths: &[PathBuf], skipped: &mut Skipped) -> Vec<Vec<Transcript>>;

    /// Gives `sink` the events that a hook would have received in this session, except those in `seen`.
    /// `counted_until` holds, by agent id, how far an earlier import has counted tokens.
    fn convert_transcript(
        &self,
        session: &Transcript,
        seen: &mut Seen,
        counted_until: HashMap<String, Counted>,
        sink: &mut EventSink<'_>,
    ) -> io::Result<Skipped>;

    /// Creates the files that the made-up sessions of `pd demo` need in `project`, and returns their events. Only the
    /// default client has a demo.
    fn demo_sessions(&self, _home: &str, _project: &str) -> io::Result<DemoSessions> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

/// The project of a command that the user typed: the repository around the current folder, else that folder.
pub fn current_project(client_folder: &str) -> String {
    let (cwd, home) = (disk::absolute(Path::new(".")), disk::home());
    let has_settings = cwd != home && Path::new(&cwd).join(client_folder).is_dir();
    disk::git_root(&cwd).filter(|root| !has_settings && home != *root).unwrap_or(&cwd).into()
}

/// The folder that a variable names, else `usual` in the home.
pub fn folder_from(variable: &str, home: &str, usual: &str) -> AbsPath {
    process::variable(variable)
        .map_or_else(|| path::resolve(home, usual), |folder| disk::absolute(Path::new(&folder)))
}

pub struct DemoSessions {
    /// A session with much to report.
    pub findings: Vec<Decoded>,
    /// The start of a call, in a session of its own, that pipes a download to a shell.
    pub dangerous: Decoded,
    /// A session whose only command is a subagent's `rm -r drafts`.
    pub loss: Vec<Decoded>,
}

/// The settings file that an install or uninstall changes.
pub enum SettingsTarget {
    User,
    /// The project's file that is not shared, because the binary's path is valid only on this machine.
    Project,
    /// The file in the client's managed configuration, which holds for every user and which they cannot turn off.
    Managed,
    File(AbsPath),
}

/// A change to a settings file that has not been written yet.
#[derive(Default)]
pub struct SettingsEdit {
    pub path: PathBuf,
    pub exists: bool,
    /// The whole file after the change. With no text, the file is pd's own and is removed.
    pub text: String,
    pub is_changed: bool,
    /// The pd hooks in the file before the change.
    pub former_hooks: Vec<HookCommand>,
    /// How many of the client's events the hook is registered for.
    pub event_count: usize,
    /// What the user has to know or do for the client to run the hook.
    pub client_note: Option<String>,
    /// For a file that applies to every user: that file, and the folders that they need to be able to enter.
    pub shared: Vec<PathBuf>,
    /// A second file that has to change with this one.
    pub companion: Option<Box<SettingsEdit>>,
    /// Other settings files that run a different pd hook.
    pub other_files: Vec<PathBuf>,
    /// If the file enables pd's plugin, the command that removes the plugin.
    pub plugin_removal: Option<&'static str>,
}

impl SettingsEdit {
    /// Writes the file. Returns the path of the backup, if there was a file to back up.
    pub fn save(&self) -> anyhow::Result<Option<PathBuf>> {
        let write = || -> io::Result<_> {
            if self.text.is_empty() {
                return fs::remove_file(&self.path).map(|()| None);
            }
            let backup = self.exists.then(|| {
                let mut name = self.path.clone().into_os_string();
                name.push(".pd-backup");
                PathBuf::from(name)
            });
            if let Some(backup) = &backup {
                disk::replace(backup, &disk::read_start(&self.path, MAX_SETTINGS_BYTES)?)?;
            }
            // Write through a symbolic link, even if its target does not exist yet.
            let target =
                self.path.read_link().map_or(self.path.clone(), |to| self.path.with_file_name("").join(to));
            target.parent().map_or(Ok(()), fs::create_dir_all)?;
            disk::replace(&target, self.text.as_bytes())?;
            Ok(backup)
        };
        let backup = write().with_context(|| format!("cannot write {}", self.path.display()))?;
        self.share()?;
        self.companion
            .iter()
            .filter(|other| other.is_changed)
            .try_for_each(|other| other.save().map(drop))?;
        Ok(backup)
    }

    /// Makes this the edit of a file for all users, which lies at or below the client's managed `folder`.
    pub fn for_all_users(self, folder: &str) -> Self {
        let shared = self.path.ancestors().take_while(|path| path.starts_with(folder)).map(Path::to_owned);
        Self { shared: shared.collect(), ..self }
    }

    /// Lets every user read a file that applies to them all. The client runs without a file that it cannot read.
    pub fn share(&self) -> anyhow::Result<()> {
        self.shared.iter().filter(|path| path.exists()).try_for_each(|path| {
            sharing::share(path).with_context(|| format!("cannot let other users read {}", path.display()))
        })
    }
}

/// How pd is installed in a client. `transcripts` is the folder of the client's transcripts.
pub trait Installation {
    fn project(&self) -> &str;

    /// The registered hook that the checks are about.
    fn hook(&self) -> Option<&HookCommand>;

    /// The `PD_` variables that the settings give to hooks.
    fn variables(&self) -> BTreeMap<String, String>;

    /// Checks that the settings run the hook and that its command works. `was_recorded` says whether a pd hook wrote
    /// the log of the session with a given id.
    fn check_hook(&self, transcripts: &Path, was_recorded: &dyn Fn(&str) -> bool) -> Vec<Check>;

    /// Looks for sessions that began after the hook was registered and that it missed.
    fn check_sessions(&self, transcripts: &Path, was_watched: &dyn Fn(&str) -> bool) -> Option<Check>;

    /// Has the client validate its own settings.
    fn check_client(&self) -> Vec<Check>;
}

pub enum Health {
    Good,
    /// The user should know about it, but recording works.
    Note,
    Fault {
        fix: String,
    },
}

/// One line of `pd doctor`.
pub struct Check {
    pub topic: &'static str,
    pub health: Health,
    pub text: String,
}

impl Check {
    pub fn good(topic: &'static str, text: impl Into<String>) -> Self {
        Self { topic, health: Health::Good, text: text.into() }
    }

    pub fn note(topic: &'static str, text: impl Into<String>) -> Self {
        Self { topic, health: Health::Note, text: text.into() }
    }

    pub fn fault(topic: &'static str, text: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { topic, health: Health::Fault { fix: fix.into() }, text: text.into() }
    }
}

/// The files of one past session.
pub struct Transcript {
    pub id: SessionId,
    /// The main file and the subagents' files, each with the time of its first message, earliest first.
    pub files: Vec<(String, PathBuf)>,
    /// The folder in which the session started.
    pub cwd: String,
    pub bytes: u64,
}

/// The point up to which an import has counted an agent's tokens.
pub struct Counted {
    pub read_to: Bookmark,
    /// The time of the record that holds those tokens.
    pub time: String,
}

/// Receives each event of a transcript with its time. An error stops the conversion.
pub type EventSink<'a> = dyn FnMut(DateTime<Utc>, Decoded) -> io::Result<()> + 'a;

/// The ids of the lines and calls read so far in a project. A resumed session's transcript repeats earlier ones.
#[derive(Default)]
pub struct Seen {
    hasher: RandomState,
    hashes: HashSet<u64>,
}

impl Seen {
    pub(super) fn is_new(&mut self, id: &str) -> bool {
        id.is_empty() || self.hashes.insert(self.hasher.hash_one(id))
    }
}

/// Counts of the files and lines that an import could not read.
#[derive(Clone, Copy, Default)]
pub struct Skipped {
    pub files: u64,
    /// Databases that only the client's own command can read, and that it did not.
    pub databases: u64,
    pub unknown_lines: u64,
    pub damaged_lines: u64,
}

impl AddAssign for Skipped {
    fn add_assign(&mut self, other: Self) {
        self.files += other.files;
        self.databases += other.databases;
        self.unknown_lines += other.unknown_lines;
        self.damaged_lines += other.damaged_lines;
    }
}
