//! Tests of the real binary, each in a throwaway home with a cleared environment.

mod agent_pd;
mod capture;
mod cases;
mod check;
mod classify;
mod collector;
mod compact;
mod examples;
mod export;
mod faults;
mod gate;
mod hook;
mod install;
mod judge;
mod log;
mod marker;
mod real_client;
mod real_gate;
mod report;
mod rules;
mod sandbox;
mod sarif;
mod serve;
mod sink;
mod summary;
mod watch;
