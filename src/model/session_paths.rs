//! The folders around a session.

use serde::{Deserialize, Serialize};

use super::path::{self, PathStyle};
use super::{AbsPath, ClientKind, is_default};

/// The folders that give paths their meaning. They are logged with each prompt, and when they change.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SessionPaths {
    pub home: AbsPath,
    /// The project's root, widened to its git root.
    pub project: AbsPath,
    /// Other folders that count as the project: worktrees, added directories, the root with links resolved.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub also_project: Vec<AbsPath>,
    /// Temp folders beyond the usual ones, and working folders that the client's settings moved.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scratch: Vec<AbsPath>,
    /// The client's configuration folder.
    pub config: AbsPath,
    #[serde(skip_serializing_if = "is_default")]
    pub client: ClientKind,
    pub audit: AbsPath,
    /// pd's binary, and its key file if there is one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub own_files: Vec<AbsPath>,
}

impl SessionPaths {
    pub fn roots(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.project).chain(&self.also_project).map(AbsPath::as_str)
    }

    /// The last name of the project's folder. That of the home would name the user, so it is given as `home`.
    pub fn project_name(&self) -> Option<&str> {
        self.known_project().map(|project| if *project == self.home { "home" } else { path::name(project) })
    }

    /// `None` for the default value, which stands in where a log holds no paths.
    pub fn known_project(&self) -> Option<&AbsPath> {
        (self.audit != "/").then_some(&self.project)
    }

    pub fn in_project(&self, full: &str) -> bool {
        self.roots().any(|root| self.within(root, full))
    }

    /// Whether `full` is `folder` or lies in it. macOS and Windows ignore letter case.
    pub fn within(&self, folder: &str, full: &str) -> bool {
        path::within(folder, full)
            || (PathStyle::of_home(&self.home) != PathStyle::Posix
                && path::within(&path::fold(folder), &path::fold(full)))
    }

    /// A path as a person would write it: from the project's root, from `~`, or whole.
    pub fn short(&self, full: &str) -> String {
        match (path::below(&self.project, full), path::below(&self.home, full)) {
            (Some(rest), _) if !rest.is_empty() && self.project != "/" => rest.into(),
            (_, Some("")) if self.home != "/" => "~".into(),
            (_, Some(rest)) if self.home != "/" => format!("~/{rest}"),
            _ => path::shown(full).into(),
        }
    }
}
