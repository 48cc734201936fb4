//! A throwaway home that holds a git project with settings and a subagent's definition.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::measure;

/// The binary to measure: this build, unless `PD_BENCH_BINARY` names another to compare it with.
pub fn pd() -> String {
    std::env::var("PD_BENCH_BINARY").unwrap_or_else(|_| env!("CARGO_BIN_EXE_pd").into())
}

const SETTINGS: &str = r#"{"permissions": {
  "allow": ["Bash(cargo test:*)", "Bash(cargo build:*)", "Bash(git status)", "Bash(git diff:*)",
            "Bash(npm run lint)", "Read(~/notes/**)", "WebFetch(domain:docs.rs)"],
  "deny": ["Read(./secrets/**)"]
}}"#;
const REVIEWER: &str = "---\nname: reviewer\ntools: Read, Grep\n---\nReview the change.\n";

pub struct Home {
    _folder: tempfile::TempDir,
    pub path: PathBuf,
    pub project: PathBuf,
}

impl Home {
    pub fn new() -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let path = folder.path().canonicalize()?.join("home");
        let home = Self { _folder: folder, project: path.join("shop"), path };
        for (name, content) in [
            (".claude/settings.json", SETTINGS),
            ("shop/.claude/settings.json", SETTINGS),
            ("shop/.claude/agents/reviewer.md", REVIEWER),
            ("shop/src/cart.rs", "pub fn total() {}\n"),
        ] {
            let file = home.path.join(name);
            fs::create_dir_all(file.parent().context("no parent folder")?)?;
            fs::write(file, content)?;
        }
        measure::run(home.command("git").args(["init", "-q"]), "")?;
        Ok(home)
    }

    /// Any program, set to run in the project with this home's environment and no other.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().current_dir(&self.project).env("PATH", "/usr/local/bin:/usr/bin:/bin");
        command.env("HOME", &self.path).env("CLAUDE_PROJECT_DIR", &self.project);
        command
    }

    pub fn audit_file(&self, session: &str, extension: &str) -> PathBuf {
        self.path.join(format!(".claude/pd/audit/{session}.{extension}"))
    }

    /// The payload of an event: `fields`, and those that every event has.
    pub fn payload(&self, session: &str, event: &str, mut fields: Value) -> String {
        fields["session_id"] = json!(session);
        fields["hook_event_name"] = json!(event);
        fields["cwd"] = json!(self.project);
        fields["permission_mode"] = json!("default");
        fields["transcript_path"] = json!(self.path.join(format!(".claude/projects/shop/{session}.jsonl")));
        fields.to_string()
    }

    /// The payloads before and after a call that ran.
    pub fn call(&self, session: &str, mut fields: Value, response: Value) -> [String; 2] {
        let before = self.payload(session, "PreToolUse", fields.clone());
        fields["tool_response"] = response;
        fields["duration_ms"] = json!(120);
        [before, self.payload(session, "PostToolUse", fields)]
    }

    pub fn record(&self, payload: &str) -> Result<()> {
        measure::run(self.command(&pd()).args(["hook", "--enforce"]), payload).map(drop)
    }
}
