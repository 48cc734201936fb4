//! Gemini CLI: its payloads, tools, replies, settings and transcripts.

mod chat;
mod decode;
mod doctor;
mod output;
mod settings;
mod setup;
#[cfg(test)]
mod tests;
mod tools;
mod transcript;
mod usage;

use serde_json::{Value, json};

use super::setup::Setup;
use super::{Action, Client, Decision, Decoded, Folders, Objection, RawPayload, TypedTools};
use crate::model::{AgentId, Bookmark, ClientKind, ClientPaths, ClientProfile, EventKind, Spending};
use crate::sys::process::variable;

pub struct Gemini;

pub static PROFILE: ClientProfile = ClientProfile {
    kind: ClientKind::Gemini,
    title: "Gemini CLI",
    can_ask: false,
    reports_refusals: false,
    // It lets a call run after exit code 1, and the installed line hides every other code.
    denies_on_failure: false,
    // A project's `.env` sets only variables that the client was started without, and the client sets the last itself.
    trusted_variables: Some(&["HOME", "PATH", "GEMINI_PROJECT_DIR"]),
    tools_always_given: &["complete_task"],
    tool_aliases: &[("search_file_content", "grep_search")],
    paths: ClientPaths {
        folder: ".gemini",
        config: ".gemini",
        settings: &["settings.json"],
        managed: &["/etc/gemini-cli", "/library/application support/geminicli"],
        control: &["agents", "hooks", "policies", "extensions", ".env"],
        control_in_config: &[
            "trustedfolders.json",
            "trusted_hooks.json",
            "policy_integrity.json",
            "acknowledgments",
            "gemini.md",
            "tmp/bin",
        ],
        credentials: &[
            "oauth_creds.json",
            "gemini-credentials.json",
            "mcp-oauth-tokens.json",
            "a2a-oauth-tokens.json",
            ".env",
        ],
        working_below: &[
            ("tmp", "plans"),
            ("tmp", "memory"),
            ("tmp", "tasks"),
            ("tmp", "tracker"),
            ("tmp", "tool-outputs"),
        ],
        readable: &["tmp", "skills", "extensions", "commands", "agents", "gemini.md"],
        readable_in_home: &[".agents/skills"],
        ..ClientPaths::NONE
    },
};

impl Client for Gemini {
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
        decode::payload(payload, assumed)
    }

    fn encode(&self, decision: Decision) -> Option<String> {
        let mut reply = match &decision.objection {
            // Without a terminal, the client waits for ever for the answer to an `ask`.
            Some(Objection::Deny(reason) | Objection::Ask(reason) | Objection::Veto(reason)) => {
                json!({"decision": "deny", "reason": reason})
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

    fn typed_tools(&self) -> &'static TypedTools {
        &tools::TYPED
    }

    fn project_from_environment(&self) -> Option<String> {
        variable("GEMINI_PROJECT_DIR")
    }

    fn folders(&self, home: &str) -> Folders {
        Folders { home: home.into(), config: settings::config_folder(home) }
    }

    fn spending(&self, decoded: &Decoded, counted: &dyn Fn(&AgentId) -> Option<Bookmark>) -> Vec<Spending> {
        usage::at_event(decoded, counted)
    }

    fn turns_hooks_off(&self, text: &str) -> bool {
        settings::turns_hooks_off(text)
    }
}
