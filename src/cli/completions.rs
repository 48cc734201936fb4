//! `pd completions`

use std::io::Write;

use clap::CommandFactory;

use super::{Cli, Status, stdout};

#[derive(clap::Args)]
pub struct Args {
    /// The shell that will read the script
    #[arg(ignore_case = true)]
    shell: clap_complete::Shell,
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    // The generator panics if it cannot write, as into a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "pd", &mut script);
    stdout().write_all(&script)?;
    Ok(Status::Success)
}
