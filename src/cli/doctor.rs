use super::{Global, Status};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: &Args, _global: &Global) -> anyhow::Result<Status> {
    anyhow::bail!("not built yet")
}
