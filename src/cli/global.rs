//! The flags that every command takes, and the folders and rules that they lead to.

use std::path::{Path, PathBuf};

use anyhow::bail;

use super::warn;
use crate::audit::AuditDir;
use crate::clients::{self, Client};
use crate::config::locations;
use crate::config::{self, Config, File, Loaded, Search};
use crate::hook::Machine;
use crate::model::{ClientKind, Layer};
use crate::sys::disk;

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Everywhere")]
pub struct Global {
    /// The folder of the logs [default: $PD_AUDIT_DIR, else ~/.claude/pd/audit]
    #[arg(long, global = true, value_name = "DIR")]
    pub audit_dir: Option<PathBuf>,
    /// The only rules file to use [default: ~/.claude/pd-rules.yaml and the project's]
    #[arg(long, global = true, value_name = "FILE")]
    pub rules: Option<PathBuf>,
    /// The client's transcripts [default: its own folder, such as ~/.claude/projects]
    #[arg(long, global = true, value_name = "DIR")]
    pub projects_dir: Option<PathBuf>,
    /// From the `--client` of a command that has that flag.
    #[arg(skip)]
    pub client: Option<ClientKind>,
}

#[derive(clap::Args, Default)]
pub struct ClientFlag {
    /// The coding agent: claude, codex, gemini, copilot or opencode [default: claude]
    #[arg(long, value_name = "NAME", value_parser = client_named)]
    pub client: Option<ClientKind>,
}

// What the hook does beyond recording.
#[derive(clap::Args, Clone, Copy, Default)]
pub struct Modes {
    /// Also stop, or ask about, dangerous calls before they run
    #[arg(long)]
    pub enforce: bool,
    /// Also save files before the agent changes them, for `pd diff` and `pd undo`
    #[arg(long)]
    pub undo: bool,
    /// Replace the secrets in tools' output by masks before the model sees them
    #[arg(long)]
    pub redact: bool,
}

pub fn client_named(name: &str) -> Result<ClientKind, String> {
    let names: Vec<_> = ClientKind::ALL.iter().map(|kind| kind.name()).collect();
    ClientKind::named(name.trim()).ok_or_else(|| format!("expected {}", names.join(", ")))
}

impl Global {
    pub fn client(&self) -> &'static dyn Client {
        clients::get(self.client.unwrap_or_default())
    }

    pub fn folder(&self) -> AuditDir {
        AuditDir::new(locations::audit_dir(self.audit_dir.as_deref()))
    }

    /// The same flags, for another client.
    pub fn for_client(&self, client: ClientKind) -> Self {
        Self { client: Some(client), ..self.clone() }
    }

    pub fn transcripts(&self) -> PathBuf {
        self.projects_dir.clone().unwrap_or_else(|| self.client().setup().transcripts_folder())
    }

    /// The machine as a session that starts in the current folder would find it.
    pub fn machine(&self) -> Machine {
        let here = disk::absolute(Path::new("."));
        Machine::new(self.client(), &disk::home(), &here, self.folder().path(), self.projects_dir.as_deref())
    }

    /// The rules for the current folder.
    pub fn load_rules(&self) -> anyhow::Result<Config> {
        self.search_rules(|search| Ok(load_strictly(search)?.rules))
    }

    /// The rules as the hook would apply them: without the entries that have errors, which are named on standard error.
    pub fn load_valid_rules(&self) -> Config {
        let loaded = self.search_rules(config::load);
        loaded.problems.iter().for_each(|problem| warn(&format!("left out: {problem}")));
        warn_of_withheld(&loaded);
        loaded.rules
    }

    /// Gives `work` the places in which the current folder's rules are looked for.
    pub fn search_rules<T>(&self, work: impl FnOnce(Search) -> T) -> T {
        let (home, project) = (disk::home(), disk::absolute(Path::new(".")));
        work(Search {
            only: self.rules.as_deref(),
            home: &home,
            project: &project,
            audit: self.folder().path(),
        })
    }
}

/// Fails on a bad rules file, because a report that ignored the file would mislead. An error in the organisation's file
/// is only a warning, since the user cannot correct it.
pub fn load_strictly(search: Search) -> anyhow::Result<Loaded> {
    let loaded = config::load(search);
    let (managed, own): (Vec<_>, Vec<_>) =
        loaded.problems.iter().partition(|problem| problem.is_organisations);
    if !own.is_empty() {
        bail!(own.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "));
    }
    managed.iter().for_each(|problem| warn(&problem.for_user()));
    // `config::load` compiles regular expressions lazily for the hook's sake, so validate them here.
    for (_, file) in loaded.rules.files().filter(|(layer, _)| *layer != Layer::Organisation) {
        File::open(file)?.validate_and_merge(&Config::default())?;
    }
    warn_of_withheld(&loaded);
    search.misnamed().iter().for_each(|warning| warn(warning));
    Ok(loaded)
}

pub fn warn_of_withheld(loaded: &Loaded) {
    if let Some(withheld) = &loaded.withheld {
        warn(&withheld.to_string());
    }
}
