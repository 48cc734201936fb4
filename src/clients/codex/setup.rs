//! Codex's implementation of [`Setup`].

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::ensure;

use super::doctor::{self, HOW_TO_TRUST};
use super::{Codex, PROFILE, transcript};
use crate::clients::settings_file::SettingsFile;
use crate::clients::setup::{
    Counted, EventSink, HookCommand, Installation, Seen, SettingsEdit, SettingsTarget, Setup, Skipped,
    Transcript, current_project,
};
use crate::clients::{Client, hook_entries};
use crate::sys::disk;

pub const EVENTS: &[&str] = &[
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "SubagentStart",
    "SubagentStop",
    "Stop",
    "Interrupt",
    "SessionEnd",
];

/// For these events Codex waits only so many seconds, and warns of a longer timeout.
pub const HURRIED_EVENTS: [&str; 2] = ["Interrupt", "SessionEnd"];
pub const HURRIED_SECONDS: u32 = 3;

/// The folders whose settings apply here.
pub struct Places {
    pub config: PathBuf,
    pub project: String,
}

impl Places {
    fn here() -> Self {
        let config = Codex.folders(&disk::home()).config.into();
        Self { config, project: current_project(PROFILE.paths.folder) }
    }

    pub fn in_project(&self) -> PathBuf {
        Path::new(&self.project).join(PROFILE.paths.folder)
    }

    pub fn edit(&self, target: SettingsTarget, hook: Option<&HookCommand>) -> anyhow::Result<SettingsEdit> {
        let usual = [self.config.join("hooks.json"), self.in_project().join("hooks.json")];
        let (managed, is_managed) = (PROFILE.paths.managed[0], matches!(target, SettingsTarget::Managed));
        let path = match target {
            SettingsTarget::Managed => Path::new(managed).join("hooks.json"),
            SettingsTarget::User => usual[0].clone(),
            SettingsTarget::Project => usual[1].clone(),
            SettingsTarget::File(file) => file.into(),
        };
        let is_toml = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"));
        ensure!(!is_toml, "cannot use {}: pd registers its hook in a hooks.json", path.display());
        let mut file = SettingsFile::open(&path)?;
        let former_hooks = hook_entries::registrations(&file).into_iter().map(|found| found.hook).collect();
        let group = |hook: &HookCommand, event| {
            let seconds =
                if HURRIED_EVENTS.contains(&event) { HURRIED_SECONDS } else { hook_entries::TIMEOUT_SECONDS };
            // Codex ignores `args`.
            hook_entries::group([("command", hook.shell_line().into()), ("timeout", seconds.into())])
        };
        let ours: Vec<_> = EVENTS.iter().filter_map(|&event| Some((event, group(hook?, event)))).collect();
        let is_changed = hook_entries::register(&mut file, &ours);

        let mut note = match is_managed {
            true => String::new(),
            false => format!(
                "Codex skips this hook until you trust it, and again after it changes. {HOW_TO_TRUST}"
            ),
        };
        if path != usual[0] && path == usual[1] {
            note += " Codex must trust the project too. The file names a path on this machine, so do not commit it.";
        }
        if let Some(key) = doctor::unknown_key(file.root.keys()) {
            note += &format!(" Codex ignores the whole file until you remove its key `{key}`.");
        }
        let has_hook = |other: &PathBuf| {
            SettingsFile::open(other).is_ok_and(|other| !hook_entries::registrations(&other).is_empty())
        };
        Ok(SettingsEdit {
            exists: file.exists(),
            text: if file.root.is_empty() && !path.is_symlink() { String::new() } else { file.text()? },
            is_changed,
            former_hooks,
            event_count: ours.len(),
            client_note: hook.filter(|_| !note.is_empty()).map(|_| note.trim().into()),
            other_files: usual.into_iter().filter(|other| *other != path && has_hook(other)).collect(),
            path,
            ..SettingsEdit::default()
        }
        .for_all_users(managed))
    }
}

impl Setup for Codex {
    fn edit_hooks(&self, target: SettingsTarget, hook: Option<&HookCommand>) -> anyhow::Result<SettingsEdit> {
        Places::here().edit(target, hook)
    }

    fn installation(&self, extra_file: Option<&str>) -> Box<dyn Installation> {
        Box::new(doctor::read(Places::here(), Path::new(PROFILE.paths.managed[0]), extra_file))
    }

    fn transcripts_folder(&self) -> PathBuf {
        Path::new(&self.folders(&disk::home()).config).join("sessions")
    }

    fn find_transcripts(&self, paths: &[PathBuf], skipped: &mut Skipped) -> Vec<Vec<Transcript>> {
        let usual = self.transcripts_folder();
        let archive = Some(usual.with_file_name("archived_sessions"))
            .filter(|archive| paths.contains(&usual) && archive.is_dir());
        transcript::find(paths.iter().chain(&archive), skipped)
    }

    fn convert_transcript(
        &self,
        session: &Transcript,
        seen: &mut Seen,
        counted_until: HashMap<String, Counted>,
        sink: &mut EventSink<'_>,
    ) -> io::Result<Skipped> {
        transcript::convert(session, seen, counted_until, sink)
    }
}
