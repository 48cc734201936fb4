//! Copilot CLI: its payloads, tools, replies, settings and transcripts.

mod decode;
mod doctor;
mod install;
mod sessions;
#[cfg(test)]
mod tests;
mod tools;
mod transcript;
mod usage;

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::claude::Claude;
use super::setup::{
    Counted, EventSink, HookCommand, Installation, Seen, SettingsEdit, SettingsTarget, Setup, Skipped,
    Transcript, folder_from,
};
use super::{Action, Client, Decision, Decoded, Folders, Objection, RawPayload, TypedTools};
use crate::model::{AbsPath, AgentId, Bookmark, ClientKind, ClientPaths, ClientProfile, EventKind, Spending};
use crate::sys::disk;
use crate::sys::process::variable;

pub struct Copilot;

const MANAGED_FOLDER: &str = "/etc/github-copilot";

pub static PROFILE: ClientProfile = ClientProfile {
    kind: ClientKind::Copilot,
    title: "Copilot CLI",
    can_ask: true,
    reports_refusals: false,
    denies_on_failure: true,
    trusted_variables: None,
    tools_always_given: &[],
    tool_aliases: &[],
    paths: ClientPaths {
        folder: ".copilot",
        config: ".copilot",
        settings: &["settings.json", "config.json", "hooks/pd.json"],
        settings_anywhere: &[
            ".github/copilot/settings.json",
            ".github/copilot/settings.local.json",
            ".github/hooks/pd.json",
        ],
        managed: &[MANAGED_FOLDER],
        control_in_config: &[
            "hooks",
            "agents",
            "extensions",
            "installed-plugins",
            "mcp-config.json",
            "lsp-config.json",
            "permissions-config.json",
            "copilot-instructions.md",
        ],
        control_anywhere: &[
            ".github/hooks",
            ".github/copilot",
            ".github/agents",
            ".github/extensions",
            ".github/mcp.json",
            ".github/lsp.json",
        ],
        credentials: &["config.json", "mcp-oauth-config", "mcp-secrets"],
        working_below: &[
            ("session-state", "files"),
            ("session-state", "research"),
            ("session-state", "plan.md"),
        ],
        readable: &[
            "session-state",
            "skills",
            "installed-plugins",
            "agents",
            "instructions",
            "copilot-instructions.md",
        ],
        readable_in_home: &[".agents/skills", ".cache/copilot/pkg"],
        ..ClientPaths::NONE
    },
};

fn config_folder(home: &str) -> AbsPath {
    folder_from("COPILOT_HOME", home, PROFILE.paths.config)
}

impl Client for Copilot {
    fn profile(&self) -> &'static ClientProfile {
        &PROFILE
    }

    fn setup(&self) -> &dyn Setup {
        self
    }

    fn has_sent(&self, payload: &RawPayload) -> bool {
        decode::has_mark(payload)
    }

    fn decode_raw(&self, payload: RawPayload, assumed: Option<EventKind>) -> Decoded {
        decode::decode(payload, assumed)
    }

    /// Hooks of both styles obey this shape. Where nobody can be asked, the client takes a question for a denial. A
    /// decision has no field that only the user sees, so a denial leaves the messages out.
    fn encode(&self, decision: Decision) -> Option<String> {
        let decide = |answer: &str, reason: &str| json!({"permissionDecision": answer, "permissionDecisionReason": reason});
        let messages = decision.messages.join("\n");
        let reply = match &decision.objection {
            Some(Objection::Deny(reason) | Objection::Veto(reason)) => decide("deny", reason),
            Some(Objection::Ask(reason)) => decide("ask", format!("{reason}\n{messages}").trim_end()),
            None if decision.replacement.is_some() => {
                json!({"modifiedResult": {"resultType": "success", "textResultForLlm": decision.replacement_text()}})
            }
            None if messages.is_empty() => return None,
            None => json!({"type": "progress", "message": messages}),
        };
        Some(reply.to_string())
    }

    fn action(&self, tool: &str, input: &Value) -> Action {
        tools::action(tool, input)
    }

    fn typed_tools(&self) -> &'static TypedTools {
        &tools::TYPED
    }

    fn project_from_environment(&self) -> Option<String> {
        variable("COPILOT_PROJECT_DIR")
    }

    fn folders(&self, home: &str) -> Folders {
        Folders { home: home.into(), config: config_folder(home) }
    }

    fn spending(&self, decoded: &Decoded, counted: &dyn Fn(&AgentId) -> Option<Bookmark>) -> Vec<Spending> {
        usage::at_event(decoded, counted)
    }

    /// The client has Claude Code's switches.
    fn turns_hooks_off(&self, text: &str) -> bool {
        Claude.turns_hooks_off(text)
    }
}

impl Setup for Copilot {
    fn edit_hooks(&self, target: SettingsTarget, hook: Option<&HookCommand>) -> anyhow::Result<SettingsEdit> {
        install::edit(&install::Places::here(), target, hook)
    }

    fn installation(&self, extra_file: Option<&str>) -> Box<dyn Installation> {
        Box::new(doctor::installation(install::Places::here(), extra_file))
    }

    fn transcripts_folder(&self) -> PathBuf {
        PathBuf::from(config_folder(&disk::home())).join("session-state")
    }

    fn find_transcripts(&self, paths: &[PathBuf], skipped: &mut Skipped) -> Vec<Vec<Transcript>> {
        sessions::find(paths, skipped)
    }

    fn convert_transcript(
        &self,
        session: &Transcript,
        seen: &mut Seen,
        counted_until: HashMap<String, Counted>,
        sink: &mut EventSink<'_>,
    ) -> io::Result<Skipped> {
        transcript::convert(session, seen, &counted_until, sink)
    }
}
