//! Codex: its payloads, tools, replies, settings and transcripts.

mod decode;
mod doctor;
mod rollout;
mod setup;
mod switches;
#[cfg(test)]
mod tests;
mod tools;
mod transcript;
mod usage;

use std::path::Path;

use serde_json::{Value, json};

use super::setup::{Setup, folder_from};
use super::{Action, Call, Client, Decision, Decoded, Folders, Objection, RawPayload, TypedTools};
use crate::model::{
    AgentId, Bookmark, ClientKind, ClientPaths, ClientProfile, EventKind, Spending, Subagent, path,
};
use crate::sys::process::variable;

pub struct Codex;

pub static PROFILE: ClientProfile = ClientProfile {
    kind: ClientKind::Codex,
    title: "Codex",
    can_ask: false,
    reports_refusals: false,
    denies_on_failure: false,
    trusted_variables: None,
    tools_always_given: &[],
    tool_aliases: &[],
    paths: ClientPaths {
        folder: ".codex",
        config: ".codex",
        settings: &["config.toml", "*.config.toml", "hooks.json"],
        managed: &["/etc/codex"],
        control: &["agents", "hooks", "rules"],
        control_in_config: &[".env", "plugins", "agents.md", "agents.override.md"],
        credentials: &["auth.json", ".credentials.json", ".env"],
        working: &["memories", "generated_images"],
        readable: &[
            "sessions",
            "archived_sessions",
            "skills",
            "plugins",
            "prompts",
            "agents",
            "rules",
            "agents.md",
            "agents.override.md",
        ],
        readable_in_home: &[".agents/skills", ".agents/plugins"],
        ..ClientPaths::NONE
    },
};

impl Client for Codex {
    fn profile(&self) -> &'static ClientProfile {
        &PROFILE
    }

    fn setup(&self) -> &dyn Setup {
        self
    }

    fn has_sent(&self, payload: &RawPayload) -> bool {
        // A session that is not saved has null for its transcript.
        let is_unsaved = || {
            payload.fields.iter().any(|(name, value)| name == "transcript_path" && value.is_null())
                && ["turn_id", "model", "hook_event_name"].iter().all(|name| payload.get(name).is_string())
        };
        path::name(payload.text("transcript_path")).starts_with("rollout-") || is_unsaved()
    }

    fn decode_raw(&self, payload: RawPayload, assumed: Option<EventKind>) -> Decoded {
        decode::decode(payload, assumed)
    }

    /// Codex runs the call if the reply asks, or has a key that it does not know.
    fn encode(&self, decision: Decision) -> Option<String> {
        let mut reply = match &decision.objection {
            Some(Objection::Deny(reason) | Objection::Ask(reason) | Objection::Veto(reason)) => {
                json!({"hookSpecificOutput": {
                    "hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason,
                }})
            }
            None if decision.replacement.is_some() => {
                json!({"decision": "block", "reason": decision.replacement_text()})
            }
            None if decision.messages.is_empty() => return None,
            None => json!({}),
        };
        if !decision.messages.is_empty() {
            reply["systemMessage"] = decision.messages.join("\n").into();
        }
        Some(reply.to_string())
    }

    fn action(&self, tool: &str, input: &Value) -> Action {
        tools::action(tool, input)
    }

    fn typed_call(&self, tool: Option<&str>, target: &str) -> Result<Call, String> {
        super::typed::call(&tools::TYPED, tool, target).map(|(tool, input)| tools::typed_call(&tool, input))
    }

    fn typed_tools(&self) -> &'static TypedTools {
        &tools::TYPED
    }

    fn session_from_environment(&self) -> Option<String> {
        variable("CODEX_THREAD_ID")
    }

    fn folders(&self, home: &str) -> Folders {
        Folders { home: home.into(), config: folder_from("CODEX_HOME", home, PROFILE.paths.config) }
    }

    fn subagent(&self, decoded: &Decoded, _: &Folders, _: &[&str], _: Option<&Path>) -> Subagent {
        Subagent { limits: None, brief: rollout::find_brief(Path::new(&decoded.transcript_path)) }
    }

    fn spending(&self, decoded: &Decoded, counted: &dyn Fn(&AgentId) -> Option<Bookmark>) -> Vec<Spending> {
        Vec::from_iter(usage::at_event(decoded, counted))
    }

    fn turns_hooks_off(&self, text: &str) -> bool {
        switches::turns_hooks_off(text)
    }
}
