//! `pd`: a flight recorder and watchdog for coding agents. ARCHITECTURE.md is the map of these modules.
//!
//! The library exists for the binary and the fuzzer. It has no stable API.

mod alerts;
mod audit;
pub mod cli;
mod clients;
mod config;
mod content;
mod detect;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod hook;
mod judge;
mod mcp;
mod model;
mod net;
mod probe;
mod query;
mod replay;
mod retention;
mod serve;
mod shell;
mod sinks;
mod sys;
mod undo;
mod view;
mod zones;

pub use sys::name_services::use_built_in_name_services;
