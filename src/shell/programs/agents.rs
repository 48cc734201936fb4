//! Coding agents, and `pd` itself.

use super::call::Call;
use super::conditions::When::Says;
use super::roles;
use super::row::Role::*;
use super::row::Switch::*;
use super::row::{Prints, Program, Switch, pure, tool};
use crate::model::{CommandRisk, Writing};
use crate::shell::value::Value;
use crate::shell::walk::Walker;

const SKIPS: Switch = Risk(CommandRisk::SkipsPermissions);
const UNHOOKS: Switch = Risk(CommandRisk::DisablesHooks);
const CONTROLS: Switch = Risk(CommandRisk::ControlsPd);

pub const PROGRAMS: &[Program] = &[
    tool("claude claude-code")
        .options(&[("--permission-mode --settings --setting-sources --model --append-system-prompt --system-prompt", Text)])
        .switches(&[
            ("--dangerously-skip-permissions --allow-dangerously-skip-permissions --permission-mode=bypassPermissions", SKIPS),
            ("--bare", UNHOOKS),
        ])
        .subcommands(&[
            tool("mcp").subcommands(&[tool("add add-json remove").options(&[("-s --scope", Text)]).handler(mcp_settings)]),
            tool("plugin plugins").subcommands(&[tool("install uninstall remove enable disable").options(&[("-s --scope", Text)]).handler(plugin_settings)]),
        ])
        .handler(claude),
    tool("codex").options(&[("-s --sandbox -a --ask-for-approval -m -c --disable", Text)]).switches(&[(
        "--dangerously-bypass-approvals-and-sandbox --yolo --sandbox=danger-full-access -s=danger-full-access",
        SKIPS,
    ), ("--ignore-user-config --disable=hooks -c=features.hooks=false", UNHOOKS)])
    .risks(&[(CommandRisk::DisablesHooks, Says("features disable hooks"))]),
    tool("opencode").switches(&[("--pure", UNHOOKS)]),
    tool("gemini gemini-cli qwen")
        .options(&[("--approval-mode -p --prompt -m", Text)])
        .switches(&[("-y --yolo --approval-mode=yolo", SKIPS)]),
    tool("copilot amp cursor-agent").switches(&[("--allow-all-tools --allow-all --yolo --dangerously-allow-all", SKIPS)]),
    pure("pd agent-pd").options(&[("--audit-dir --rules --projects-dir --session", Text)]).prints(Prints::Unseen).subcommands(&[
        pure("uninstall-hook allow dismiss").always(&[CONTROLS]),
        pure("rules").subcommands(&[pure("trust").always(&[CONTROLS])]),
        pure("compact").options(&[("--prune-older-than", Text)]).switches(&[("--prune-older-than", CONTROLS)]),
        tool("undo").options(&[("--call --turn", Text)]).handler(undo),
        pure("install-hook setup").options(&[("--settings", Text)]).handler(install_hook),
    ]),
];

fn claude(walker: &mut Walker, call: &Call) -> Value {
    for settings in call.values("--settings") {
        let json = walker.content(settings).unwrap_or_else(|| settings.clone());
        let compact: String = json.text.split_whitespace().collect();
        if compact.contains("\"disableAllHooks\":true") {
            walker.add_risk(CommandRisk::DisablesHooks, call.text);
        }
        if compact.contains("\"defaultMode\":\"bypassPermissions\"") {
            walker.add_risk(CommandRisk::SkipsPermissions, call.text);
        }
    }
    roles::apply(walker, call)
}

fn mcp_settings(walker: &mut Walker, call: &Call) -> Value {
    let file = if call.has("-s=project --scope=project") { ".mcp.json" } else { "~/.claude.json" };
    walker.write(&walker.path_value(file), Writing::Amend, &Value::unknown());
    Value::unknown()
}

/// Changing plugins can change hooks, including pd's own.
fn plugin_settings(walker: &mut Walker, call: &Call) -> Value {
    let in_project = call.has("-s=project --scope=project -s=local --scope=local");
    let file = if in_project { ".claude/settings.json" } else { "~/.claude/settings.json" };
    walker.write(&walker.path_value(file), Writing::Amend, &Value::unknown());
    Value::unknown()
}

fn undo(walker: &mut Walker, call: &Call) -> Value {
    if !call.is_dry_run() {
        walker.add_risk(
            if call.has("--purge") { CommandRisk::ControlsPd } else { CommandRisk::Undoes },
            call.text,
        );
    }
    Value::unknown()
}

/// Reinstalling the hook can turn the gate off, so it counts as a change of settings.
fn install_hook(walker: &mut Walker, call: &Call) -> Value {
    let usual = walker.path_value(if call.has("--project") {
        ".claude/settings.json"
    } else {
        "~/.claude/settings.json"
    });
    if !call.is_dry_run() {
        walker.write(call.value("--settings").unwrap_or(&usual), Writing::Amend, &Value::unknown());
    }
    Value::unknown()
}
