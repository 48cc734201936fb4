//! `pd mcp`

use super::sessions::Logs;
use super::{Global, Status};
use crate::mcp::{self, Tools};

pub fn run(global: &Global) -> anyhow::Result<Status> {
    let Logs { folder, rules, .. } = Logs::open(global)?;
    mcp::serve(Tools::new(folder, rules)?)?;
    Ok(Status::Success)
}
