//! Where pd keeps its own files. The user's are in agent-pd's locations, and are the same for every client.

use std::path::{Path, PathBuf};

use crate::sys::{disk, process};

/// pd's folder, from the home.
pub const OWN_FOLDER: &str = ".claude/pd";
/// The user's rules file, as messages name it.
pub const USER_RULES: &str = "~/.claude/pd-rules.yaml";

/// The organisation's rules file.
pub const MANAGED_RULES: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/pd/rules.yaml"
} else {
    "/etc/pd/rules.yaml"
};
/// That file's folder on each system, in lower case.
pub const MANAGED_FOLDERS: &[&str] = &["/etc/pd", "/library/application support/pd"];

pub fn further_managed_rules() -> Option<PathBuf> {
    process::variable("PD_MANAGED_RULES").map(|file| disk::absolute(Path::new(&file)).into())
}

pub fn user_rules(home: &str) -> PathBuf {
    Path::new(home).join(&USER_RULES["~/".len()..])
}

pub fn usual_audit_dir(home: &str) -> PathBuf {
    Path::new(home).join(OWN_FOLDER).join("audit")
}

/// `flag`, else `PD_AUDIT_DIR`, else the usual folder. The result is absolute, since the hook's own folder changes.
pub fn audit_dir(flag: Option<&Path>) -> PathBuf {
    let variable = std::env::var_os("PD_AUDIT_DIR").map(PathBuf::from);
    match flag.into_iter().chain(variable.as_deref()).find(|path| !path.as_os_str().is_empty()) {
        Some(path) => disk::absolute(path).into(),
        None => usual_audit_dir(&disk::home()),
    }
}

/// The undo store lies beside the audit folder and not in it, since people copy their logs to other machines.
pub fn undo_dir(audit: &Path) -> PathBuf {
    let name = audit.file_name().unwrap_or_default().to_string_lossy();
    audit.with_file_name(if name == "audit" { "undo".into() } else { format!("{name}-undo") })
}
