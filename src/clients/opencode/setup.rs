//! Installs the plugin, and checks it for `pd doctor`.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde_json::json;

use super::{OpenCode, PROFILE, exports, transcript};
use crate::clients::Client;
use crate::clients::installation::{Listed, Registered};
use crate::clients::settings_file::{Json, SettingsFile};
use crate::clients::setup::{
    Check, Counted, EventSink, HookCommand, Installation, MAX_SETTINGS_BYTES, Seen, SettingsEdit,
    SettingsTarget, Setup, Skipped, Transcript, current_project,
};
use crate::sys::{disk, process};

const SOURCE: &str = include_str!("pd.js");
const HEADING: &str = "// pd's plugin for OpenCode.";
const COMMAND: &str = "const COMMAND = ";
const MANAGED_FOLDER: &str =
    if cfg!(target_os = "macos") { "/Library/Application Support/opencode" } else { "/etc/opencode" };
const FILE: &str = "plugins/pd.js";
/// A session's start and end, a prompt, a turn's end, and a call's start, end and error.
const EVENT_COUNT: usize = 7;
const REINSTALL: &str = "Run `pd install-hook --client opencode` again, with the options that you gave it.";

/// A copy of the plugin on disk.
struct Plugin {
    hook: Option<HookCommand>,
    /// The file is just what this pd writes for that hook.
    is_intact: bool,
}

impl Plugin {
    fn open(file: &Path) -> anyhow::Result<Option<Self>> {
        let text = disk::read_text(file, MAX_SETTINGS_BYTES)
            .with_context(|| format!("cannot read {}", file.display()))?;
        let Some(text) = text else { return Ok(None) };
        let hook = text.lines().find_map(|line| {
            let words: Vec<String> =
                serde_json::from_str(line.strip_prefix(COMMAND)?.strip_suffix(';')?).ok()?;
            let (program, args) = words.split_first()?;
            Some(HookCommand { program: program.clone(), args: args.into() })
        });
        let is_ours = text.contains(HEADING)
            || text.trim().is_empty()
            || hook.as_ref().is_some_and(|hook| hook.has("hook"));
        ensure!(is_ours, "{} is not pd's plugin", file.display());
        let is_intact = hook.as_ref().is_some_and(|hook| text.lines().eq(source(hook).lines()));
        Ok(Some(Self { hook, is_intact }))
    }
}

fn source(hook: &HookCommand) -> String {
    let words = Vec::from_iter(std::iter::once(&hook.program).chain(&hook.args));
    SOURCE.replacen(&format!("{COMMAND}[]"), &format!("{COMMAND}{}", json!(words)), 1)
}

fn user_file() -> PathBuf {
    Path::new(&OpenCode.folders(&disk::home()).config).join(FILE)
}

fn managed_file() -> PathBuf {
    Path::new(MANAGED_FOLDER).join(FILE)
}

/// The edit that adds the plugin to the managed settings, or removes it. OpenCode loads no plugin from that folder otherwise.
fn list_managed_plugin(is_wanted: bool) -> anyhow::Result<SettingsEdit> {
    let mut file = SettingsFile::open(&Path::new(MANAGED_FOLDER).join("opencode.json"))?;
    let own = json!(format!("file://{}", managed_file().display()));
    let mut plugins: Vec<serde_json::Value> = file.get("plugin").unwrap_or_default();
    let is_changed = plugins.contains(&own) != is_wanted;
    plugins.retain(|plugin| *plugin != own);
    plugins.extend(is_wanted.then_some(own));
    file.root.insert("plugin".into(), Json::New(plugins.into()));
    let edit = SettingsEdit {
        exists: file.exists(),
        text: file.text()?,
        is_changed,
        path: file.path,
        ..SettingsEdit::default()
    };
    Ok(edit.for_all_users(MANAGED_FOLDER))
}

fn project_file() -> PathBuf {
    Path::new(&current_project(PROFILE.paths.folder)).join(PROFILE.paths.folder).join(FILE)
}

/// Where OpenCode would find the plugin, the project's place last.
fn places(extra_file: Option<&str>) -> Vec<PathBuf> {
    let added = process::variable("OPENCODE_CONFIG_DIR").map(|folder| Path::new(&folder).join(FILE));
    let in_home = Path::new(&disk::home()).join(PROFILE.paths.folder).join(FILE);
    let all = [
        Some(managed_file()),
        Some(user_file()),
        Some(in_home),
        added,
        extra_file.map(PathBuf::from),
        Some(project_file()),
    ];
    indexmap::IndexSet::<PathBuf>::from_iter(all.into_iter().flatten()).into_iter().collect()
}

fn hook_in(file: &Path) -> Option<HookCommand> {
    Plugin::open(file).ok()??.hook
}

fn check_file(file: &Path) -> Option<Check> {
    match Plugin::open(file) {
        Ok(plugin) if plugin.as_ref().is_none_or(|plugin| plugin.is_intact) => None,
        Ok(_) => {
            let text = format!(
                "{} was edited, or is another version's; OpenCode silently skips a plugin that does not parse",
                file.display()
            );
            Some(Check::fault("Plugin", text, REINSTALL))
        }
        Err(error) => {
            Some(Check::fault("Plugin", format!("{error:#}"), "Move the file away, and install again."))
        }
    }
}

fn check_variables(registered: Option<&Registered>) -> impl Iterator<Item = Check> {
    let is_on = |name: &&str| {
        process::variable(name).is_some_and(|value| value == "1" || value.eq_ignore_ascii_case("true"))
    };
    let for_project =
        registered.filter(|first| first.is_in_project).map(|_| "OPENCODE_DISABLE_PROJECT_CONFIG");
    ["OPENCODE_PURE"].into_iter().chain(for_project).filter(is_on).map(|name| {
        Check::fault(
            "Plugin",
            format!("{name} is set, so OpenCode does not load pd's plugin"),
            format!("Unset {name}."),
        )
    })
}

impl Setup for OpenCode {
    fn edit_hooks(&self, target: SettingsTarget, hook: Option<&HookCommand>) -> anyhow::Result<SettingsEdit> {
        let companion = matches!(target, SettingsTarget::Managed)
            .then(|| list_managed_plugin(hook.is_some()))
            .transpose()?;
        let (path, advice) = match target {
            SettingsTarget::Managed => (managed_file(), ""),
            SettingsTarget::User => (user_file(), ""),
            SettingsTarget::Project => {
                (project_file(), " Keep the file out of git, since it names a path on this machine.")
            }
            SettingsTarget::File(file) => (
                file.as_str().into(),
                " It loads this file only from a `plugins` folder, or if its settings list it under `plugin`.",
            ),
        };
        ensure!(
            path.extension().is_some_and(|extension| extension == "js"),
            "pd's hook for OpenCode is a plugin, and {} is not a .js file",
            path.display()
        );
        let old = Plugin::open(&path)?;
        let is_current = |old: &Plugin| old.is_intact && old.hook.as_ref() == hook;
        Ok(SettingsEdit {
            // Only a file that someone has edited is worth a backup.
            exists: old.as_ref().is_some_and(|old| !old.is_intact),
            text: hook.map(source).unwrap_or_default(),
            is_changed: old.as_ref().map_or(hook.is_some(), |old| !is_current(old))
                || companion.as_ref().is_some_and(|settings| settings.is_changed),
            companion: companion.map(Box::new),
            former_hooks: Vec::from_iter(old.and_then(|old| old.hook)),
            event_count: EVENT_COUNT,
            client_note: Some(format!("Restart OpenCode to load the plugin.{advice}")),
            other_files: places(None)
                .into_iter()
                .filter(|other| *other != path && hook_in(other).is_some())
                .collect(),
            path,
            ..SettingsEdit::default()
        }
        .for_all_users(MANAGED_FOLDER))
    }

    fn installation(&self, extra_file: Option<&str>) -> Box<dyn Installation> {
        let (project, places, project_file) =
            (current_project(PROFILE.paths.folder), places(extra_file), project_file());
        let registered = |file: &PathBuf| {
            let is_in_project = *file == project_file && disk::home() != *project;
            Some(Registered {
                hook: hook_in(file)?,
                file: file.clone(),
                is_in_project,
                missing_events: Vec::new(),
            })
        };
        Box::new(Listed {
            client: PROFILE.kind,
            registered: places.iter().filter_map(registered).collect(),
            event: json!({
                "hook": "tool.execute.before",
                "directory": project,
                "input": {"tool": "bash", "sessionID": "doctor", "callID": "doctor"},
                "output": {"args": {"command": "true"}},
            }),
            project,
            check_switches: Box::new(move |first| {
                places.iter().filter_map(|file| check_file(file)).chain(check_variables(first)).collect()
            }),
        })
    }

    fn transcripts_folder(&self) -> PathBuf {
        exports::database()
    }

    fn find_transcripts(&self, paths: &[PathBuf], skipped: &mut Skipped) -> Vec<Vec<Transcript>> {
        exports::find(paths, skipped)
    }

    fn convert_transcript(
        &self,
        session: &Transcript,
        _: &mut Seen,
        counted_until: HashMap<String, Counted>,
        sink: &mut EventSink<'_>,
    ) -> io::Result<Skipped> {
        transcript::convert(session, &counted_until, sink)
    }
}
