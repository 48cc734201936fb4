//! pd's entries in a file of hooks, which is usually a file of pd's own.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::{MANAGED_FOLDER, config_folder};
use crate::clients::hook_entries::TIMEOUT_SECONDS;
use crate::clients::settings_file::{Json, Object, SettingsFile};
use crate::clients::setup::{HookCommand, SettingsEdit, SettingsTarget, current_project};
use crate::model::path;
use crate::sys::disk;

/// Each event that pd needs, and the other name under which the client takes it.
pub const EVENTS: &[(&str, &str)] = &[
    ("sessionStart", "SessionStart"),
    ("userPromptSubmitted", "UserPromptSubmit"),
    ("preToolUse", "PreToolUse"),
    ("postToolUse", "PostToolUse"),
    ("postToolUseFailure", "PostToolUseFailure"),
    ("subagentStart", "SubagentStart"),
    ("subagentStop", "SubagentStop"),
    ("agentStop", "Stop"),
    ("sessionEnd", "SessionEnd"),
];

/// The user's configuration folder, and the project.
pub struct Places {
    pub config: PathBuf,
    pub project: PathBuf,
}

impl Places {
    pub fn here() -> Self {
        Self { config: config_folder(&disk::home()).into(), project: current_project(".github").into() }
    }

    /// The user's, and the project's.
    pub fn hook_folders(&self) -> [PathBuf; 2] {
        [self.config.join("hooks"), self.project.join(".github/hooks")]
    }
}

/// The pd hook that a handler runs, if it runs one.
pub fn hook_of(handler: &Value) -> Option<HookCommand> {
    let hook = match handler["exec"].as_str() {
        Some(program) => HookCommand {
            program: program.into(),
            args: serde_json::from_value(handler["args"].clone()).ok()?,
        },
        None => HookCommand::of_line(handler["bash"].as_str().or(handler["command"].as_str())?)?,
    };
    ((path::name(&hook.program) == "pd" || hook.is_this_binary()) && hook.has("hook")).then_some(hook)
}

/// Each pd hook in a table of handlers by event, with the events for which no matcher narrows it.
pub fn registrations(table: &Value) -> Vec<(HookCommand, Vec<String>)> {
    let mut found: IndexMap<String, (HookCommand, Vec<String>)> = IndexMap::new();
    for (event, handlers) in table.as_object().into_iter().flatten() {
        for handler in handlers.as_array().into_iter().flatten() {
            let Some(hook) = hook_of(handler) else { continue };
            let is_for_all = matches!(handler["matcher"].as_str(), None | Some("" | "*" | ".*"));
            found
                .entry(hook.shell_line())
                .or_insert((hook, Vec::new()))
                .1
                .extend(is_for_all.then(|| event.clone()));
        }
    }
    found.into_values().collect()
}

fn hooks_in(file: &SettingsFile) -> Vec<HookCommand> {
    registrations(&file.get("hooks").unwrap_or_default()).into_iter().map(|(hook, _)| hook).collect()
}

pub fn edit(
    places: &Places,
    target: SettingsTarget,
    hook: Option<&HookCommand>,
) -> anyhow::Result<SettingsEdit> {
    let [user, project] = places.hook_folders().map(|folder| folder.join("pd.json"));
    let path = match target {
        SettingsTarget::User => user.clone(),
        SettingsTarget::Project => project.clone(),
        SettingsTarget::Managed => Path::new(MANAGED_FOLDER).join("policy.d/pd.json"),
        SettingsTarget::File(file) => file.into(),
    };
    let mut file = SettingsFile::open(&path)?;
    let (former_hooks, before) = (hooks_in(&file), file.get::<Value>("hooks"));
    let mut table: IndexMap<String, Vec<Json>> = file.get("hooks").unwrap_or_default();
    table.retain(|_, handlers| {
        let was_empty = handlers.is_empty();
        handlers.retain(|handler| handler.read().as_ref().and_then(hook_of).is_none());
        was_empty || !handlers.is_empty()
    });
    let is_own = table.is_empty()
        && file.root.keys().all(|key| key == "version" || key == "hooks")
        && (!file.exists() || file.root.contains_key("version"));
    if let Some(hook) = hook {
        // The client denies a call whose hook fails, as it does once pd has been moved.
        let line = hook.shell_line() + " || true";
        let handler = Json::New(json!({"type": "command", "bash": line, "timeoutSec": TIMEOUT_SECONDS}));
        EVENTS.iter().for_each(|(event, _)| table.entry((*event).into()).or_default().push(handler.clone()));
    }
    if !file.exists() {
        file.root.insert("version".into(), Json::New(json!(1)));
    }
    if table.is_empty() {
        file.root.shift_remove("hooks");
    } else {
        let table: Object =
            table.into_iter().map(|(event, handlers)| (event, Json::List(handlers))).collect();
        file.root.insert("hooks".into(), Json::Object(table));
    }
    Ok(SettingsEdit {
        is_changed: (hook.is_some() || !former_hooks.is_empty()) && file.get("hooks") != before,
        text: if is_own && hook.is_none() { String::new() } else { file.text()? },
        // A file that holds only pd's entries needs no backup.
        exists: file.exists() && !is_own,
        former_hooks,
        event_count: EVENTS.len(),
        client_note: Some(note(&path, &user, &project)),
        path,
        ..SettingsEdit::default()
    }
    .for_all_users(MANAGED_FOLDER))
}

fn note(path: &Path, user: &Path, project: &Path) -> String {
    let mut note = String::from("Copilot CLI reads its hooks when it starts, so restart it.");
    if path == project {
        note += " It runs a project's hooks only once you trust the folder. The file names this machine's pd, \
                 so keep it out of git.";
    }
    for (other, flag) in [(user, ""), (project, " --project")] {
        if other != path && SettingsFile::open(other).is_ok_and(|file| !hooks_in(&file).is_empty()) {
            note += &format!(
                " {} runs a pd hook too; remove it with `pd uninstall-hook --client copilot{flag}`.",
                other.display()
            );
        }
    }
    note
}
