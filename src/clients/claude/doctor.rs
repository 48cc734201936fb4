//! The checks of `pd doctor` for Claude Code. Each finds one reason why an installed hook might record nothing.

mod client;
mod sessions;
mod settings;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::Path;

use super::install::{self, Registration};
use super::plugin;
use super::settings::{Places, Scope};
use super::version::Found;
use crate::clients::installation::Trial;
use crate::clients::settings_file::SettingsFile;
use crate::clients::setup::{Check, HookCommand, Installation};

const REINSTALL: &str = "Run `pd install-hook`.";

/// The settings that apply in a project.
pub struct Installed {
    project: String,
    client: Found,
    is_plugin_redundant: bool,
    /// In order of precedence. A file named on the command line has no scope.
    files: Vec<(Option<Scope>, SettingsFile)>,
    unreadable: Vec<(Option<Scope>, anyhow::Error)>,
    /// Each registration, with the index of the file that holds it or enables its plugin. A plugin's come last.
    registered: Vec<(usize, Registration)>,
}

impl Installed {
    pub fn read(places: Places<'_>, named: Option<&str>, client: Found) -> Self {
        let mut paths: Vec<_> = places.files().map(|(scope, file)| (Some(scope), file)).collect();
        // In the home folder, the project's settings file is the same file as the user's.
        paths.retain(|(scope, path)| *scope != Some(Scope::Project) || *path != places.user_file());
        if let Some(named) = named.filter(|named| paths.iter().all(|(_, path)| path != named)) {
            paths.insert(
                paths.partition_point(|(scope, _)| *scope == Some(Scope::Managed)),
                (None, named.into()),
            );
        }
        let mut setup = Self {
            project: places.project.into(),
            client,
            is_plugin_redundant: plugin::is_redundant(places),
            files: vec![],
            unreadable: vec![],
            registered: vec![],
        };
        for (scope, path) in paths {
            match SettingsFile::open(Path::new(&path)) {
                Ok(file) => {
                    let index = setup.files.len();
                    setup
                        .registered
                        .extend(install::registrations(&file).into_iter().map(|found| (index, found)));
                    setup.files.push((scope, file));
                }
                Err(error) => setup.unreadable.push((scope, error)),
            }
        }
        let files: Vec<_> = setup.files.iter().map(|(_, file)| file).collect();
        setup.registered.extend(plugin::registrations(places.config_dir, &files));
        setup.drop_silenced();
        setup
    }

    /// The registration that the checks are about, with its scope and file.
    fn main_registration(&self) -> Option<(Option<Scope>, &SettingsFile, &HookCommand)> {
        let (index, found) = self.registered.iter().find(|(_, found)| !found.hook.is_agent_pd())?;
        let (scope, file) = &self.files[*index];
        Some((*scope, file, &found.hook))
    }

    /// `recorded` is the latest session, if a hook of pd's recorded it.
    fn check_registration(&self, recorded: Option<&str>) -> Vec<Check> {
        let Some((_, file, hook)) = self.main_registration() else {
            if let ([], Some(id)) = (self.registered.as_slice(), recorded) {
                let text = format!(
                    "not in the settings, yet the latest session here, {id}, was recorded, as by `claude \
                     --plugin-dir` or `pd serve`. Only sessions that are started like it are watched."
                );
                return vec![Check::note("Hook", text)];
            }
            let text = match self.registered.as_slice() {
                [] => "not registered in any settings file that applies here",
                _ => "only the Python agent-pd's hook is registered",
            };
            return vec![Check::fault("Hook", text, REINSTALL)];
        };
        let ours = || self.registered.iter().filter(|(_, found)| !found.hook.is_agent_pd());
        let mut missing: Vec<&str> = self.client.version().events().collect();
        missing.retain(|event| !ours().any(|(_, found)| found.events.iter().any(|name| name == event)));
        let mut checks = vec![if missing.is_empty() {
            let mode = if hook.has("--enforce") { "enforcing" } else { "recording" };
            let how = if hook.is_plugin() { "as a plugin enabled" } else { "registered" };
            Check::good("Hook", format!("{mode}, {how} in {}", file.path.display()))
        } else {
            Check::fault("Hook", format!("not registered for {}", missing.join(", ")), REINSTALL)
        }];
        let is_main =
            |found: &Registration| ours().next().is_some_and(|(_, main)| main.is_same_command(found));
        let overlaps = |found: &Registration| {
            found
                .events
                .iter()
                .any(|event| ours().any(|(_, other)| is_main(other) && other.events.contains(event)))
        };
        for (index, other) in self.registered.iter().filter(|(_, other)| !is_main(other) && overlaps(other)) {
            let file = self.files[*index].1.path.display();
            checks.push(if other.hook.is_plugin() && self.is_plugin_redundant {
                Check::good("Hook", "the plugin is enabled too, and leaves the recording to that hook")
            } else {
                Check::note(
                    "Hook",
                    format!("{file} also runs `{}`, so events are recorded twice", other.hook),
                )
            });
        }
        checks
    }

    /// Feeds an event to the registered command, with a temp folder for its log.
    fn check_command(&self) -> Option<Check> {
        let (scope, _, hook) = self.main_registration()?;
        let event = serde_json::json!({"session_id": "doctor", "hook_event_name": "PostToolUse",
            "cwd": self.project, "tool_name": "Bash", "tool_input": {"command": "true"}});
        let mut variables = self.variables();
        variables.insert("CLAUDE_PROJECT_DIR".into(), self.project.clone());
        let install = "pd install-hook";
        Some(
            Trial {
                hook,
                is_in_project: scope.is_some_and(install::is_project_scope),
                event,
                variables,
                install,
            }
            .run(),
        )
    }
}

impl Installation for Installed {
    fn project(&self) -> &str {
        &self.project
    }

    fn hook(&self) -> Option<&HookCommand> {
        self.main_registration().map(|(_, _, hook)| hook)
    }

    fn variables(&self) -> BTreeMap<String, String> {
        let tables =
            self.files.iter().rev().filter_map(|(_, file)| file.get::<BTreeMap<_, serde_json::Value>>("env"));
        let variables =
            tables.flatten().filter_map(|(name, value): (String, _)| Some((name, value.as_str()?.into())));
        variables.filter(|(name, _)| name.starts_with("PD_")).collect()
    }

    fn check_hook(&self, transcripts: &Path, was_recorded: &dyn Fn(&str) -> bool) -> Vec<Check> {
        let recorded = self.latest_session(transcripts).filter(|id| was_recorded(id));
        let mut checks = self.check_settings();
        checks.extend(self.check_registration(recorded.as_deref()));
        checks.extend(self.check_command());
        checks
    }

    fn check_sessions(&self, transcripts: &Path, was_watched: &dyn Fn(&str) -> bool) -> Option<Check> {
        self.find_missed_sessions(transcripts, was_watched)
    }

    fn check_client(&self) -> Vec<Check> {
        let mut checks = self.check_version();
        checks.extend(self.ask_client());
        checks
    }
}
