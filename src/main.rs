//! `pd`: a flight recorder and watchdog for Claude Code. ARCHITECTURE.md is the map of these modules.

mod claude;
mod cli;
mod content;
mod detect;
mod disk;
mod export;
mod http;
mod import;
mod judge;
mod log;
mod mcp;
mod model;
mod parallel;
mod probe;
mod process;
mod record;
mod replay;
mod rules;
mod serve;
mod shell;
mod signals;
mod tls;
mod view;

fn main() -> std::process::ExitCode {
    cli::main()
}
