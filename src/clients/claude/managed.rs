//! The settings that an administrator gives to every user of a machine.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::clients::settings_file::SettingsFile;
use crate::model::{AbsPath, path};

pub const FOLDER: &str =
    if cfg!(target_os = "macos") { "/Library/Application Support/ClaudeCode" } else { "/etc/claude-code" };
const MAIN_FILE: &str = "managed-settings.json";
const DROP_INS: &str = "managed-settings.d";

/// The drop-in that `pd install-hook --managed` writes.
pub fn own_file() -> AbsPath {
    path::resolve(FOLDER, &format!("{DROP_INS}/pd.json"))
}

/// The files in order of precedence: the drop-ins from the last name to the first, and then the main file.
pub fn files(folder: &str) -> Vec<AbsPath> {
    let drop_ins = path::resolve(folder, DROP_INS);
    let mut files = match Path::new(&drop_ins).read_dir() {
        Ok(entries) => entries
            .flatten()
            .filter_map(|entry| entry.file_name().into_string().ok())
            .filter(|name| name.ends_with(".json") && !name.starts_with('.'))
            .map(|name| path::resolve(&drop_ins, &name))
            .collect(),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Vec::new(),
        // The caller's attempt to read the folder as a file reports the cause.
        Err(_) => vec![drop_ins],
    };
    files.sort_by(|a, b| b.as_str().cmp(a.as_str()));
    files.push(path::resolve(folder, MAIN_FILE));
    files
}

/// If `file` is named like a managed file: itself, the client's own folders above it, and those yet to be created.
/// The name decides, because such a file is often prepared elsewhere, as for an image.
pub fn paths_to_share(file: &Path) -> Vec<PathBuf> {
    if !file.ends_with(MAIN_FILE) && !file.parent().is_some_and(|folder| folder.ends_with(DROP_INS)) {
        return Vec::new();
    }
    let is_own = |folder: &Path| folder.ends_with(DROP_INS) || folder.ends_with(path::name(FOLDER));
    let folders = file.ancestors().skip(1).take_while(|folder| is_own(folder) || !folder.exists());
    std::iter::once(file).chain(folders).map(Path::to_owned).collect()
}

/// A managed setting that limits where hooks may come from.
#[derive(Clone, Copy, PartialEq)]
pub enum Restriction {
    ManagedOnly,
    /// Only plugins and managed files.
    PluginsOnly,
}

impl Restriction {
    pub const ALL: [Self; 2] = [Self::ManagedOnly, Self::PluginsOnly];

    pub fn key(self) -> &'static str {
        match self {
            Self::ManagedOnly => "allowManagedHooksOnly",
            Self::PluginsOnly => "strictPluginOnlyCustomization",
        }
    }

    /// The file that puts it in force. `files` are the managed ones, in order of precedence.
    pub fn source<'a>(self, files: impl Iterator<Item = &'a SettingsFile>) -> Option<&'a SettingsFile> {
        // The lists of several files are joined, while a boolean replaces what the files below it say.
        for file in files {
            match file.get(self.key()) {
                Some(Value::Bool(on)) => return on.then_some(file),
                Some(Value::Array(kinds)) if kinds.iter().any(|kind| kind == "hooks") => return Some(file),
                _ => {}
            }
        }
        None
    }
}
