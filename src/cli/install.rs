use super::{Global, Status};

#[derive(clap::Args)]
pub struct InstallArgs {}
#[derive(clap::Args)]
pub struct UninstallArgs {}

pub fn install(_args: &InstallArgs, _global: &Global) -> anyhow::Result<Status> {
    anyhow::bail!("not built yet")
}
pub fn uninstall(_args: &UninstallArgs, _global: &Global) -> anyhow::Result<Status> {
    anyhow::bail!("not built yet")
}
