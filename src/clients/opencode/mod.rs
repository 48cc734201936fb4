//! OpenCode: its payloads, tools, replies, plugin and exported sessions.
//!
//! OpenCode has no command hooks, so `pd.js` runs the hook. A payload is `{hook, input, output}`, a handler's name and
//! arguments. The plugin adds `directory`, `subagent: {root, type, brief}` and, when a turn ends, its `messages`.

mod decode;
mod exports;
mod setup;
#[cfg(test)]
mod tests;
mod tools;
mod transcript;
mod usage;

use serde_json::{Value, json};

use super::setup::{Setup, folder_from};
use super::{Action, Call, Client, Decision, Decoded, Folders, MASK_NOTE, Objection, RawPayload, TypedTools};
use crate::model::{AgentId, Bookmark, ClientKind, ClientPaths, ClientProfile, EventKind, Spending, path};

pub struct OpenCode;

pub static PROFILE: ClientProfile = ClientProfile {
    kind: ClientKind::OpenCode,
    title: "OpenCode",
    can_ask: false,
    reports_refusals: true,
    denies_on_failure: false,
    trusted_variables: None,
    tools_always_given: &[],
    tool_aliases: &[],
    paths: ClientPaths {
        folder: ".opencode",
        config: ".config/opencode",
        settings: &["opencode.json", "opencode.jsonc", "config.json"],
        managed: &["/etc/opencode", "/library/application support/opencode"],
        control: &[
            "plugin",
            "plugins",
            "agent",
            "agents",
            "mode",
            "modes",
            "tool",
            "tools",
            "package.json",
            "node_modules",
        ],
        control_in_config: &["agents.md"],
        control_in_home: &[".cache/opencode/packages", ".cache/opencode/node_modules"],
        control_anywhere: &["opencode.json", "opencode.jsonc"],
        credentials_in_home: &[
            ".local/share/opencode/auth.json",
            ".local/share/opencode/mcp-auth.json",
            ".local/share/opencode/opencode.db",
            ".local/share/opencode/opencode.db-wal",
        ],
        working_in_home: &[".local/share/opencode/plans", ".local/share/opencode/tool-output"],
        readable_in_home: &[
            ".agents/skills",
            ".cache/opencode/skills",
            ".cache/opencode/packages",
            ".local/share/opencode/repos",
        ],
        readable: &[
            "skill",
            "skills",
            "plugin",
            "plugins",
            "command",
            "commands",
            "agent",
            "agents",
            "agents.md",
        ],
        ..ClientPaths::NONE
    },
};

impl Client for OpenCode {
    fn profile(&self) -> &'static ClientProfile {
        &PROFILE
    }

    fn setup(&self) -> &dyn Setup {
        self
    }

    fn has_sent(&self, payload: &RawPayload) -> bool {
        let input = payload.get("input");
        payload.get("hook").is_string() && (input["sessionID"].is_string() || input["properties"].is_object())
    }

    fn decode_raw(&self, payload: RawPayload, assumed: Option<EventKind>) -> Decoded {
        decode::payload(payload, assumed)
    }

    fn encode(&self, decision: Decision) -> Option<String> {
        let messages = &decision.messages;
        let reply = match &decision.objection {
            Some(Objection::Deny(reason) | Objection::Ask(reason) | Objection::Veto(reason)) => {
                json!({"deny": reason, "messages": messages})
            }
            None if decision.replacement.is_some() => {
                json!({"result": decision.replacement, "note": MASK_NOTE})
            }
            None if messages.is_empty() => return None,
            None => json!({"messages": messages}),
        };
        Some(reply.to_string())
    }

    fn action(&self, tool: &str, input: &Value) -> Action {
        tools::action(tool, input)
    }

    fn typed_tools(&self) -> &'static TypedTools {
        &tools::TYPED
    }

    fn call(&self, id: Option<String>, tool: String, input: Value) -> Call {
        let input = tools::stored_input(&tool, input);
        Call { id: id.filter(|id| !id.is_empty()), action: tools::action(&tool, &input), tool, input }
    }

    fn folders(&self, home: &str) -> Folders {
        let config = path::resolve(&folder_from("XDG_CONFIG_HOME", home, ".config"), "opencode");
        Folders { home: home.into(), config }
    }

    fn spending(&self, decoded: &Decoded, counted: &dyn Fn(&AgentId) -> Option<Bookmark>) -> Vec<Spending> {
        usage::uncounted(&decoded.spending, counted)
    }

    /// No setting turns a plugin file off.
    fn turns_hooks_off(&self, _: &str) -> bool {
        false
    }
}

/// A value's text, which is empty if it holds something else.
fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
