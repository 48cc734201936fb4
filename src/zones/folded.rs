//! A path in lower case, as the built-in tables have it, since macOS takes `.ENV` for `.env`.

use crate::model::path::{self, below, below_folded, fold};
use crate::model::{ClientKind, ClientProfile, SessionPaths};

pub struct Folded {
    pub full: String,
    /// Where the parts below the home and below the configuration folder start.
    home: Option<usize>,
    config: Option<usize>,
    /// Whose configuration folder that is.
    client: ClientKind,
}

impl Folded {
    pub fn new(session_paths: &SessionPaths, path: &str) -> Self {
        let full = fold(path);
        let start = |folder: &str| below_folded(folder, &full).map(|rest| full.len() - rest.len());
        let profile = || super::windows::in_profile(&full).map(|rest| full.len() - rest.len());
        Self {
            home: start(&session_paths.home).or_else(profile),
            config: start(&session_paths.config),
            client: session_paths.client,
            full,
        }
    }

    /// Whether the path is `folder` or lies in it. The caller need not fold `folder`.
    pub fn is_in(&self, folder: &str) -> bool {
        below_folded(folder, &self.full).is_some()
    }

    pub fn in_home(&self) -> Option<&str> {
        self.home.map(|start| &self.full[start..])
    }

    pub fn in_config(&self) -> Option<&str> {
        self.config.map(|start| &self.full[start..])
    }

    /// The part below the client's usual configuration folder or, if it runs the session, below the one in use.
    pub fn in_config_of(&self, client: &ClientProfile) -> Option<&str> {
        self.in_config()
            .filter(|_| self.client == client.kind)
            .or_else(|| below(client.paths.config, self.in_home()?))
    }

    pub fn name(&self) -> &str {
        path::name(&self.full)
    }
}

/// Whether a path is, or lies in, one of a table's folders. None of those ends in a slash.
pub fn in_any(folders: &[&str], path: Option<&str>) -> bool {
    let holds = |folder: &str, path| {
        path::split_at_name_end(path, folder.len()).is_some_and(|(start, _)| start == folder)
    };
    path.is_some_and(|path| folders.iter().any(|folder| holds(folder, path)))
}

/// Whether a path is, or lies in, one of these relative paths below any folder.
pub fn in_any_anywhere(names: &[&str], path: &str) -> bool {
    !names.is_empty()
        && memchr::memchr_iter(b'/', path.as_bytes()).any(|at| in_any(names, Some(&path[at + 1..])))
}
