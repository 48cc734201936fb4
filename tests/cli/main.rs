//! Tests of the real binary, each in a throwaway home with a cleared environment.

mod agent_pd;
mod install;
mod log;
mod real_client;
mod rules;
mod sandbox;
