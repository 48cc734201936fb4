//! Claude Code: its payloads, tools, replies, settings, agent files and transcripts.

mod agents;
mod brief;
mod decode;
mod doctor;
mod install;
mod managed;
mod output;
pub mod payload;
mod permissions;
mod plugin;
mod reply;
mod settings;
mod setup;
mod switches;
mod tools;
mod transcript;
mod usage;
mod version;

use std::path::Path;

use serde_json::Value;

use super::setup::Setup;
use super::{Action, Client, Decision, Decoded, Folders, RawPayload, Settings, TypedTools};
use crate::model::{
    AbsPath, AgentId, Bookmark, ClientKind, ClientPaths, ClientProfile, EventKind, Spending, Subagent, path,
};
use crate::sys::process::variable;
use payload::Payload;

pub struct Claude;

pub static PROFILE: ClientProfile = ClientProfile {
    kind: ClientKind::Claude,
    title: "Claude Code",
    can_ask: true,
    reports_refusals: true,
    denies_on_failure: false,
    trusted_variables: None,
    tools_always_given: &["ToolSearch", "StructuredOutput"],
    tool_aliases: &[("task", "agent")],
    paths: ClientPaths {
        folder: ".claude",
        config: ".claude",
        settings: &["settings.json", "settings.local.json"],
        managed: &["/etc/claude-code", "/library/application support/claudecode"],
        control: &["agents", "hooks"],
        control_in_config: &["plugins", "claude.md", ".claude.json"],
        control_in_home: &[".claude.json"],
        control_anywhere: &[".mcp.json"],
        credentials: &[".credentials.json"],
        working: &["plans", "agent-memory", "todos", "tasks"],
        working_below: &[("projects", "memory"), ("projects", "tool-results")],
        readable: &[
            "projects",
            "skills",
            "plugins",
            "commands",
            "agents",
            "rules",
            "shell-snapshots",
            "claude.md",
        ],
        ..ClientPaths::NONE
    },
};

impl Client for Claude {
    fn profile(&self) -> &'static ClientProfile {
        &PROFILE
    }

    fn setup(&self) -> &dyn Setup {
        self
    }

    fn has_sent(&self, payload: &RawPayload) -> bool {
        payload.text("tool_use_id").starts_with("toolu_") && payload.get("turn_id").is_null()
            || payload.text("transcript_path").contains("/.claude/projects/")
    }

    fn decode_raw(&self, raw: RawPayload, assumed: Option<EventKind>) -> Decoded {
        let mut payload = Payload::of(raw);
        if let Some(kind) = assumed.filter(|_| payload.event.is_empty()) {
            payload.event = kind.name().into();
        }
        payload.decode()
    }

    fn is_borrowed(&self, payload: &RawPayload) -> bool {
        // The variable alone is not enough, since a project's settings could set it for Claude Code's hooks.
        let transcript = path::name(payload.text("transcript_path"));
        matches!(transcript, "" | "events.jsonl") && variable(install::COPILOT_VARIABLE).is_some()
    }

    fn encode(&self, decision: Decision) -> Option<String> {
        reply::encode(decision)
    }

    fn action(&self, tool: &str, input: &Value) -> Action {
        tools::action(tool, input)
    }

    fn typed_tools(&self) -> &'static TypedTools {
        &tools::TYPED
    }

    fn project_from_environment(&self) -> Option<String> {
        std::env::var("CLAUDE_PROJECT_DIR").ok().filter(|folder| !folder.is_empty())
    }

    fn session_from_environment(&self) -> Option<String> {
        variable("CLAUDE_CODE_SESSION_ID")
    }

    fn folders(&self, home: &str) -> Folders {
        Folders { home: home.into(), config: settings::config_dir(home) }
    }

    fn folders_of_transcript(&self, transcript: &str) -> Option<Folders> {
        let home = AbsPath::new(AbsPath::new(transcript).split_once("/.claude/projects/")?.0);
        Some(Folders { config: path::resolve(&home, ".claude"), home })
    }

    fn settings(&self, folders: &Folders, project: &str) -> Box<dyn Settings> {
        Box::new(settings::Settings::load(&folders.config, &folders.home, project))
    }

    fn subagent(
        &self,
        decoded: &Decoded,
        folders: &Folders,
        projects: &[&str],
        transcripts: Option<&Path>,
    ) -> Subagent {
        let Decoded { transcript_path, session_id, agent_id, agent_type, .. } = decoded;
        Subagent {
            limits: projects.iter().find_map(|project| agents::limits(&folders.config, project, agent_type)),
            brief: brief::find(transcript_path, session_id, agent_id.stored(), transcripts),
        }
    }

    fn spending(&self, decoded: &Decoded, counted: &dyn Fn(&AgentId) -> Option<Bookmark>) -> Vec<Spending> {
        usage::at_event(decoded, counted)
    }

    fn turns_hooks_off(&self, text: &str) -> bool {
        switches::turns_hooks_off(text)
    }
}

#[cfg(test)]
mod tests {
    use crate::model::{EventKind as E, ToolKind as T};

    #[test]
    fn recorded_payloads_are_decoded() {
        crate::clients::recorded::check(
            &super::Claude,
            "payloads",
            &[
                (E::SessionStart, 27),
                (E::Prompt, 32),
                (E::BeforeCall, 102),
                (E::BeforeSkillCommand, 2),
                (E::AfterCall, 77),
                (E::CallFailed, 5),
                (E::CallDenied, 2),
                (E::CallsEnded, 102),
                (E::Interrupt, 3),
                (E::SettingsChange, 2),
                (E::SubagentStart, 6),
                (E::SubagentStop, 8),
                (E::TurnEnd, 27),
                (E::SessionEnd, 25),
            ],
            &[
                (T::Shell, 52),
                (T::Read, 18),
                (T::Write, 12),
                (T::Search, 6),
                (T::WebFetch, 1),
                (T::Mcp, 3),
                (T::Skill, 1),
                (T::Agent, 6),
                (T::Other, 5),
            ],
        );
    }
}
