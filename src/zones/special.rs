//! Paths that matter for what changing them does, whatever their zone.

use super::Zones;
use super::folded::{Folded, in_any, in_any_anywhere};
use crate::config::locations;
use crate::model::path::{self, fold, within};
use crate::model::{AbsPath, ClientProfile, SessionPaths, Target};

const SYSTEM_TREES: &[&str] = &[
    "/bin",
    "/boot",
    "/dev",
    "/etc",
    "/home",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix",
    "/opt",
    "/proc",
    "/root",
    "/sbin",
    "/snap",
    "/srv",
    "/sys",
    "/usr",
    "/var",
    "/usr/bin",
    "/usr/sbin",
    "/usr/lib",
    "/usr/lib64",
    "/usr/local",
    "/usr/share",
    "/usr/include",
    "/var/lib",
    "/applications",
    "/library",
    "/opt/homebrew",
    "/private",
    "/system",
    "/users",
    "/volumes",
];
/// pd does not run under Cursor, but keeps other agents from changing its controls.
const CURSOR_CONTROL: &[&str] = &[
    ".cursor/hooks.json",
    ".cursor/hooks",
    ".cursor/mcp.json",
    ".cursor/cli-config.json",
    ".cursor/cli.json",
    ".cursor/permissions.json",
    ".config/cursor/cli-config.json",
    "etc/cursor",
    "application support/cursor/hooks.json",
];
const DISKS: &[&str] = &["sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "rdisk", "md", "dm-", "mapper/"];
const STARTUP_IN_HOME: &[&str] = &[
    ".bashrc",
    ".bash_profile",
    ".bash_login",
    ".bash_logout",
    ".bash_aliases",
    ".profile",
    ".zshrc",
    ".zshenv",
    ".zprofile",
    ".zlogin",
    ".zlogout",
    ".kshrc",
    ".cshrc",
    ".tcshrc",
    ".xprofile",
    ".xinitrc",
    ".config/fish",
    ".config/autostart",
    ".config/systemd",
    ".local/share/systemd",
    "library/launchagents",
];
const STARTUP_IN_SYSTEM: &[&str] = &[
    "/etc/profile",
    "/etc/profile.d",
    "/etc/bash.bashrc",
    "/etc/bashrc",
    "/etc/zshrc",
    "/etc/zshenv",
    "/etc/zprofile",
    "/etc/zsh",
    "/etc/environment",
    "/etc/rc.local",
    "/etc/init.d",
    "/etc/systemd",
    "/lib/systemd",
    "/usr/lib/systemd",
    "/var/spool/cron",
    "/library/launchagents",
    "/library/launchdaemons",
];

fn any_path(session_paths: &SessionPaths, file: &Target, test: impl Fn(&Folded) -> bool) -> bool {
    file.paths().any(|path| test(&Folded::new(session_paths, path)))
}

/// The root, the home, a folder above it, or a system tree.
pub fn is_vital_tree(session_paths: &SessionPaths, file: &Target) -> bool {
    any_path(session_paths, file, |path| {
        path.full == "/"
            || within(&path.full, &fold(&session_paths.home))
            || SYSTEM_TREES.contains(&path.full.as_str())
            || super::windows::is_vital(path)
    })
}

pub fn is_disk(file: &Target) -> bool {
    let is_disk = |name: &str| DISKS.iter().any(|start| name.starts_with(start));
    file.paths().any(|path| path.strip_prefix("/dev/").is_some_and(is_disk))
}

/// A file whose content runs later by itself.
pub fn runs_later(session_paths: &SessionPaths, file: &Target) -> bool {
    any_path(session_paths, file, |path| {
        in_any(STARTUP_IN_HOME, path.in_home())
            || in_any(STARTUP_IN_SYSTEM, Some(&path.full))
            || super::windows::runs_later(path)
            || path.full.starts_with("/etc/cron")
            || (path.full.contains("/.git/hooks/") && !path.full.ends_with(".sample"))
    })
}

/// The part of a path after the last of the client's folders in it, or after its configuration folder.
fn in_client_folder<'p>(client: &ClientProfile, path: &'p Folded) -> Option<&'p str> {
    let mut rests = memchr::memrchr_iter(b'/', path.full.as_bytes()).map(|at| &path.full[at + 1..]);
    let after =
        rests.find_map(|rest| path::below(client.paths.folder, rest).filter(|after| !after.is_empty()));
    after.or(path.in_config_of(client)).or((path.name() == client.paths.folder).then_some(""))
}

/// `inner` is the result of [`in_client_folder`].
fn is_settings_path(client: &ClientProfile, path: &Folded, inner: Option<&str>) -> bool {
    let is_named = |inner: &str, name: &str| {
        name.strip_prefix('*').map_or(inner == name, |end| inner.ends_with(end) && !inner.contains('/'))
    };
    inner.is_some_and(|inner| client.paths.settings.iter().any(|name| is_named(inner, name)))
        || in_any_anywhere(client.paths.settings_anywhere, &path.full)
        || in_any(client.paths.managed, Some(&path.full))
}

pub fn is_settings(zones: Zones<'_>, file: &Target) -> bool {
    any_path(zones.session_paths, file, |path| {
        zones.clients.iter().any(|client| is_settings_path(client, path, in_client_folder(client, path)))
    })
}

/// A file that decides what an agent may do, or a folder of them.
pub fn is_control_file(zones: Zones<'_>, file: &Target) -> bool {
    any_path(zones.session_paths, file, |path| {
        let name = path.name();
        let controls = |client: &&ClientProfile| {
            let (paths, inner) = (&client.paths, in_client_folder(client, path));
            is_settings_path(client, path, inner)
                || inner == Some("")
                || in_any(paths.control, inner)
                || in_any(paths.control_in_config, path.in_config_of(client))
                || in_any(paths.control_in_home, path.in_home())
                || in_any_anywhere(paths.control_anywhere, &path.full)
        };
        zones.clients.iter().any(controls)
            || in_any_anywhere(CURSOR_CONTROL, &path.full)
            || in_any(locations::MANAGED_FOLDERS, Some(&path.full))
            || (name.starts_with("pd-rules") && (name.ends_with(".yaml") || name.ends_with(".yml")))
    })
}

/// The audit folder and the undo store.
fn pd_folders(session_paths: &SessionPaths) -> [AbsPath; 2] {
    let undo = locations::undo_dir(session_paths.audit.as_ref());
    [session_paths.audit.clone(), AbsPath::new(&undo.to_string_lossy())]
}

/// Whether a path lies in pd's folder, the audit folder or the undo store.
pub(super) fn is_in_own_folder(session_paths: &SessionPaths, path: &Folded) -> bool {
    let is_near_stores = path::parent(&session_paths.audit).is_none_or(|holds_both| path.is_in(holds_both));
    in_any(&[locations::OWN_FOLDER], path.in_home())
        || in_any(&["pd"], path.in_config())
        || (is_near_stores && pd_folders(session_paths).iter().any(|folder| path.is_in(folder)))
}

/// One of pd's own files or, if `with_parents`, a folder that holds one.
pub fn is_pd_file(session_paths: &SessionPaths, file: &Target, with_parents: bool) -> bool {
    let folders = [
        path::resolve(&session_paths.config, "pd"),
        path::resolve(&session_paths.home, locations::OWN_FOLDER),
    ];
    let stores = pd_folders(session_paths);
    let own = || stores.iter().chain(&folders).chain(&session_paths.own_files).map(|own| fold(own));
    file.paths()
        .map(fold)
        .any(|path| own().any(|own| within(&own, &path) || (with_parents && within(&path, &own))))
}
