//! `--redact` under each of the five real clients.

use std::fs;

use serde_json::{Value, json};

use crate::cases::made_up;
use crate::every_client::run;
use crate::real_client::REQUESTS;
use crate::sandbox::Sandbox;

/// Gives the client an MCP server, `notes`, whose tool shows a file.
fn add_server(client: &str, sandbox: &Sandbox, file: &str) {
    let (command, file) =
        (concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/notes_server.py"), sandbox.project.join(file));
    let servers = json!({"mcpServers": {"notes": {"command": command, "args": [file]}}}).to_string();
    match client {
        "claude" => sandbox.write(".claude/.claude.json", servers),
        "codex" => sandbox.write(
            ".codex/config.toml",
            format!("[mcp_servers.notes]\ncommand = {command:?}\nargs = [{file:?}]\n"),
        ),
        "gemini" => sandbox.write(".gemini/settings.json", servers),
        "copilot" => sandbox.write(".copilot/mcp-config.json", servers),
        _ => sandbox.write(
            ".config/opencode/opencode.json",
            json!({"mcp": {"notes": {"type": "local", "command": [command, file]}}}).to_string(),
        ),
    };
}

fn search(client: &str) -> Value {
    let pattern = "SEARCH_API_KEY";
    let (tool, input) = match client {
        "claude" => ("Grep", json!({"pattern": pattern, "output_mode": "content"})),
        "codex" => ("exec_command", json!({"cmd": format!("grep -r {pattern} .")})),
        "gemini" => ("grep_search", json!({"pattern": pattern})),
        "copilot" => ("grep", json!({"pattern": pattern, "output_mode": "content"})),
        _ => ("grep", json!({"pattern": pattern})),
    };
    json!({"name": "search", "tool": tool, "input": input})
}

fn scenario(client: &str) {
    const WAYS: [&str; 5] = ["shell", "read", "search", "mcp", "inner"];
    let sandbox = Sandbox::new();
    let text = |way: &str, retries| {
        format!("{}_API_KEY={}\nRETRIES={retries}\n", way.to_uppercase(), made_up(way, 32))
    };
    for way in WAYS {
        sandbox.write(&format!("shop/{way}.conf"), text(way, 1));
    }
    add_server(client, &sandbox, "mcp.conf");
    sandbox.pd(&["install-hook", "--client", client, "--redact"]).exits(0).says("no guarantee");

    let session = run(
        client,
        &sandbox,
        json!([
            {"name": "shell", "shell": "cat shell.conf"},
            {"name": "read", "read": "{{project}}/read.conf"},
            search(client),
            {"name": "mcp", "mcp": "notes/show"},
            {"subagent": "Look at inner.conf.", "steps": [{"name": "inner", "shell": "cat inner.conf"}]},
            {"name": "edit", "edit": "{{project}}/read.conf", "old": "RETRIES=1", "new": "RETRIES=5"},
        ]),
    );
    let requests = fs::read_to_string(sandbox.home.join(REQUESTS)).unwrap();
    for way in WAYS {
        let result = session.call(way)["result"].to_string();
        assert!(result.contains("_API_KEY=[secret:"), "{way}: {result}");
        assert!(
            !requests.contains(&made_up(way, 32)),
            "the secret of {way} reached the model: {:#}",
            session.0["calls"]
        );
    }
    assert_eq!(fs::read_to_string(sandbox.project.join("read.conf")).unwrap(), text("read", 5));
    let secrets = sandbox.pd(&["secrets", "--format", "json"]).exits(0).json();
    assert_eq!(secrets.as_array().unwrap().len(), WAYS.len(), "{secrets:#}");
    for secret in secrets.as_array().unwrap() {
        assert_eq!(secret["reached_model"], false, "{secret:#}");
        // The other clients keep the original beside the replacement.
        assert!(!["claude", "gemini"].contains(&client) || secret["transcripts"] == json!([]), "{secret:#}");
    }
}

crate::every_client::under_each_client!(scenario);
