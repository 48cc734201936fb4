//! `pd serve`

use std::collections::HashSet;
use std::io::{self, Write};
use std::net::SocketAddr;
use std::sync::Mutex;

use anyhow::Context;

use super::{Global, Status};
use crate::hook::live::Hook;
use crate::serve::{self, Guard, Server};
use crate::sys::disk;

#[derive(clap::Args)]
#[command(after_help = "With PD_SERVE_TOKEN set, every request needs `Authorization: Bearer TOKEN`.")]
pub struct Args {
    #[command(flatten)]
    pub client: super::ClientFlag,
    /// Where to listen; port 0 picks a free one. Any address but loopback needs PD_SERVE_TOKEN
    #[arg(long, value_name = "ADDRESS:PORT", default_value = "127.0.0.1:8080", value_parser = address)]
    listen: SocketAddr,
    #[command(flatten)]
    modes: super::Modes,
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let numeric = text.trim().to_ascii_lowercase().replace("localhost:", "127.0.0.1:");
    numeric.parse().map_err(|_| "give an IP address and a port, as in 127.0.0.1:8080 or [::1]:8080")
}

pub fn run(args: &Args, global: &Global) -> anyhow::Result<Status> {
    let token = std::env::var_os("PD_SERVE_TOKEN").unwrap_or_default();
    let guard = Guard::new(args.listen.ip(), token.as_encoded_bytes())?;
    let listeners = serve::bind(args.listen).with_context(|| format!("cannot listen on {}", args.listen))?;

    let mode = if args.modes.enforce { "enforcing" } else { "recording only" };
    writeln!(io::stdout(), "Listening on http://{} ({mode})", listeners[0].local_addr()?)?;

    // Do not print a panic's message, which could quote the event.
    std::panic::set_hook(Box::new(|_| {}));
    // Print each warning once, so that a flood of requests cannot fill a terminal or a pipe that nobody reads.
    let told = Mutex::new(HashSet::new());
    let warn = |message: &str| {
        if told.lock().is_ok_and(|mut told| told.insert(message.to_owned())) {
            super::warn(message);
        }
    };
    let hook = Hook {
        client: global.client(),
        folder: &global.folder(),
        home: &disk::home(),
        rules_file: global.rules.as_deref(),
        projects_dir: global.projects_dir.as_deref(),
        // The server's own CLAUDE_PROJECT_DIR says nothing about the sessions that it serves.
        project: None,
        enforce: args.modes.enforce,
        undo: args.modes.undo,
        redact: args.modes.redact,
    };
    Server { hook, guard: &guard, warn: &warn }.run(&listeners);
    Ok(Status::Success)
}
