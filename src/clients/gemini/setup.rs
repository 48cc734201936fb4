//! Installs pd in Gemini CLI's settings.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::bail;
use serde_json::json;

use super::decode::EVENTS;
use super::settings::{self, Places, SYSTEM_FOLDER};
use super::{Gemini, doctor, transcript};
use crate::clients::hook_entries::{self, TIMEOUT_SECONDS};
use crate::clients::settings_file::Json;
use crate::clients::setup::{
    Counted, EventSink, HookCommand, Installation, Seen, SettingsEdit, SettingsTarget, Setup, Skipped,
    Transcript,
};
use crate::sys::disk;

impl Setup for Gemini {
    fn edit_hooks(&self, target: SettingsTarget, hook: Option<&HookCommand>) -> anyhow::Result<SettingsEdit> {
        edit(&Places::here(), target, hook)
    }

    fn installation(&self, extra_file: Option<&str>) -> Box<dyn Installation> {
        Box::new(doctor::installation(Places::here(), extra_file))
    }

    fn transcripts_folder(&self) -> PathBuf {
        Path::new(&settings::config_folder(&disk::home())).join("tmp")
    }

    fn find_transcripts(&self, paths: &[PathBuf], skipped: &mut Skipped) -> Vec<Vec<Transcript>> {
        transcript::find(paths, skipped)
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

pub fn edit(
    places: &Places,
    target: SettingsTarget,
    hook: Option<&HookCommand>,
) -> anyhow::Result<SettingsEdit> {
    let path = match target {
        SettingsTarget::User => places.user.clone(),
        SettingsTarget::Project => places.project_file(),
        SettingsTarget::Managed => Path::new(SYSTEM_FOLDER).join("settings.json"),
        SettingsTarget::File(file) => file.into(),
    };
    let (mut file, has_comments) = settings::open(&path)?;
    let former_hooks = hook_entries::registrations(&file).into_iter().map(|found| found.hook).collect();
    let groups: Vec<_> =
        hook.iter().flat_map(|hook| EVENTS.iter().map(|(event, _)| (*event, group_of(hook)))).collect();
    let is_changed = hook_entries::register(&mut file, &groups);
    if is_changed && has_comments {
        let change = match file.root.get("hooks") {
            Some(hooks) => {
                format!("give it this key:\n\"hooks\": {}\n", serde_json::to_string_pretty(hooks)?)
            }
            None => "remove its key \"hooks\". ".into(),
        };
        bail!(
            "{} has comments, which pd would lose. Take them out, or {change}pd did not write the file",
            path.display()
        );
    }
    // The client runs a command once, even if two files register it.
    let runs_another = |other: &PathBuf| {
        let found = settings::open(other).map(|(file, _)| hook_entries::registrations(&file));
        *other != path && found.is_ok_and(|found| found.iter().any(|found| Some(&found.hook) != hook))
    };
    Ok(SettingsEdit {
        exists: file.exists(),
        text: file.text()?,
        is_changed,
        former_hooks,
        event_count: EVENTS.len(),
        client_note: hook.map(|hook| note(hook, path != places.user && path == places.project_file())),
        other_files: places.files().into_iter().filter(runs_another).collect(),
        path,
        ..SettingsEdit::default()
    }
    .for_all_users(SYSTEM_FOLDER))
}

/// The client denies a call whose hook exits with a code above 1, as a shell does once pd has been moved.
fn group_of(hook: &HookCommand) -> Json {
    hook_entries::group([
        ("command", json!(hook.shell_line() + " || true")),
        ("timeout", json!(TIMEOUT_SECONDS * 1000)),
    ])
}

fn note(hook: &HookCommand, is_in_project: bool) -> String {
    let sentences = [
        Some("Gemini CLI runs hooks only in folders that you have trusted.".into()),
        hook.has("--enforce")
            .then(|| "It cannot ask, so pd denies the calls that it would ask about.".into()),
        is_in_project
            .then(|| "This file is usually committed, and the path of pd holds only on this machine.".into()),
        doctor::ignored_variables(Some(hook)),
    ];
    sentences.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
