//! The surroundings of a session: folders, settings and agent files, each read only when a record needs it.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use super::author;
use crate::audit::ChainKey;
use crate::clients::setup::Transcript;
use crate::clients::{Client, Decoded, Folders, Settings};
use crate::config::locations;
use crate::model::{AbsPath, SessionPaths, Subagent, path};
use crate::probe::{self, project};
use crate::sys::disk;

/// Whether the disk can say anything about a session.
#[derive(Clone, Copy, PartialEq)]
pub enum Disk {
    Present,
    /// The session is from the past, and today's files are not the ones that it met.
    Gone,
}

pub struct Machine {
    pub client: &'static dyn Client,
    pub folders: Folders,
    /// The folder in which the session started.
    pub start: AbsPath,
    pub disk: Disk,
    audit: AbsPath,
    projects_dir: Option<PathBuf>,
    settings: OnceCell<Box<dyn Settings>>,
    session_paths: OnceCell<SessionPaths>,
    own_emails: OnceCell<Vec<String>>,
}

impl Machine {
    pub fn new(
        client: &'static dyn Client,
        home: &str,
        start: &str,
        audit: &Path,
        projects_dir: Option<&Path>,
    ) -> Self {
        Self {
            client,
            folders: client.folders(home),
            start: start.into(),
            disk: Disk::Present,
            audit: AbsPath::new(&audit.to_string_lossy()),
            projects_dir: projects_dir.map(Path::to_owned),
            settings: OnceCell::new(),
            session_paths: OnceCell::new(),
            own_emails: OnceCell::new(),
        }
    }

    /// Takes the home from a transcript's path, for a session that may be another user's or another machine's.
    pub fn with_home_of(self, transcript_path: &str) -> Self {
        Self { folders: self.client.folders_of_transcript(transcript_path).unwrap_or(self.folders), ..self }
    }

    /// Takes the home from what a transcript holds, since the file may have been copied from another machine.
    pub fn with_author_of(self, session: &Transcript) -> Self {
        let file = session.files.first().map(|(_, file)| file.to_string_lossy());
        let stored_in = file.and_then(|file| self.client.folders_of_transcript(&file));
        let (is_stored_there, client_folder) = (stored_in.is_some(), self.client.profile().paths.config);
        let assumed = stored_in.unwrap_or(self.folders);
        let folders = author::home(session, &assumed.home, is_stored_there, client_folder)
            .map_or(assumed, |home| Folders { config: path::resolve(&home, client_folder), home });
        Self { folders, ..self }
    }

    /// The client's settings; `None` for a session from the past.
    pub fn settings(&self) -> Option<&dyn Settings> {
        let load = || self.client.settings(&self.folders, &self.start);
        (self.disk == Disk::Present).then(|| &**self.settings.get_or_init(load))
    }

    pub fn own_emails(&self) -> &[String] {
        self.own_emails.get_or_init(|| project::own_emails(&self.session_paths().project, &self.folders.home))
    }

    pub fn subagent(&self, decoded: &Decoded) -> Subagent {
        if self.disk == Disk::Gone {
            return decoded.subagent.clone();
        }
        let mut projects = vec![self.start.as_str(), &self.session_paths().project];
        projects.dedup();
        self.client.subagent(decoded, &self.folders, &projects, self.projects_dir.as_deref())
    }

    pub fn session_paths(&self) -> &SessionPaths {
        self.session_paths.get_or_init(|| {
            let mut session_paths = SessionPaths {
                home: self.folders.home.clone(),
                project: project::root(&self.start, &self.folders.home),
                config: self.folders.config.clone(),
                client: self.client.profile().kind,
                audit: self.audit.clone(),
                ..SessionPaths::default()
            };
            if let Some(settings) = self.settings() {
                add_surroundings(&mut session_paths, settings);
            }
            session_paths
        })
    }
}

fn add_surroundings(session_paths: &mut SessionPaths, settings: &dyn Settings) {
    let with_real = |folder: AbsPath| [probe::real_path(&folder), folder];
    let named = settings.added_folders().into_iter().chain([session_paths.project.clone()]);
    session_paths.also_project =
        named.flat_map(with_real).chain(project::worktrees(&session_paths.project)).collect();
    session_paths.also_project.retain(|folder| *folder != session_paths.project);
    session_paths.also_project.dedup();

    let temp = std::env::var("TMPDIR").ok().filter(|folder| folder.starts_with('/')).map(AbsPath::from);
    session_paths.scratch =
        temp.into_iter().chain(settings.scratch_folders()).filter(|folder| *folder != "/").collect();
    session_paths.scratch.dedup();

    let own =
        std::env::current_exe().into_iter().chain(ChainKey::file()).chain(locations::further_managed_rules());
    session_paths.own_files = own.map(|file| disk::absolute(&file)).collect();
}
