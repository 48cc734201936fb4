//! Paths as text. They come from JSON and may describe another machine, so nothing here asks the disk.

use std::fmt;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

/// The folders, in lower case, under which macOS shows other folders again.
const DATA_VOLUME: &str = "/system/volumes/data";
const PRIVATE: &str = "/private";

/// An absolute path with `/` between its names, and no `.`, `..`, doubled or trailing slash.
///
/// A Windows path starts with its drive, as in a file URL: `/C:/Users/dev`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "String")]
pub struct AbsPath(String);

/// How the machine that a session ran on spells and compares paths.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PathStyle {
    Posix,
    MacOs,
    Windows,
}

impl PathStyle {
    /// The style is read from the session's home and not from this build, so that any log replays on any machine.
    pub fn of_home(home: &str) -> Self {
        if has_drive(home) {
            Self::Windows
        } else if within("/Users", home) {
            Self::MacOs
        } else {
            Self::Posix
        }
    }
}

impl AbsPath {
    /// A relative `path` is taken from the root.
    pub fn new(path: &str) -> Self {
        resolve("/", path)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Default for AbsPath {
    fn default() -> Self {
        Self("/".into())
    }
}

impl Deref for AbsPath {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl AsRef<Path> for AbsPath {
    fn as_ref(&self) -> &Path {
        self.0.as_ref()
    }
}

impl AsRef<std::ffi::OsStr> for AbsPath {
    fn as_ref(&self) -> &std::ffi::OsStr {
        self.0.as_ref()
    }
}

impl From<String> for AbsPath {
    fn from(path: String) -> Self {
        // Nearly every path in a log is normalised already, and a replay reads many.
        let is_normal = path.strip_prefix('/').is_some_and(|rest| {
            rest.as_bytes().split(|byte| *byte == b'/').all(|name| !matches!(name, b"" | b"." | b".."))
        });
        if is_normal { Self(path) } else { Self::new(&path) }
    }
}

impl From<&str> for AbsPath {
    fn from(path: &str) -> Self {
        Self::new(path)
    }
}

impl From<AbsPath> for String {
    fn from(path: AbsPath) -> Self {
        path.0
    }
}

impl From<AbsPath> for PathBuf {
    fn from(path: AbsPath) -> Self {
        path.0.into()
    }
}

impl PartialEq<str> for AbsPath {
    fn eq(&self, other: &str) -> bool {
        self.0 == other
    }
}

impl PartialEq<&str> for AbsPath {
    fn eq(&self, other: &&str) -> bool {
        self.0 == *other
    }
}

impl fmt::Display for AbsPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl fmt::Debug for AbsPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A path without the slash that [`AbsPath`] puts before a drive.
pub fn shown(path: &str) -> &str {
    if has_drive(path) { &path[1..] } else { path }
}

/// Whether a path starts with `/C:`.
fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [b'/', b'A'..=b'Z', b':'] | [b'/', b'A'..=b'Z', b':', b'/', ..])
}

/// The Windows drive that holds a path, in any letter case: `/C:`, or WSL's `/mnt/c`.
pub fn drive_root(path: &str) -> Option<&str> {
    let length = match path.as_bytes() {
        [b'/', drive, b':', ..] if drive.is_ascii_alphabetic() => "/C:".len(),
        [b'/', b'm', b'n', b't', b'/', drive, ..] if drive.is_ascii_alphabetic() => "/mnt/c".len(),
        _ => return None,
    };
    Some(&path[..length]).filter(|root| within(root, path))
}

/// `/c/x` for `/mnt/c/x` and `/cygdrive/c/x`, and `C:\x` for `\\?\C:\x`.
fn without_drive_prefix(path: &str) -> &str {
    let unprefixed = ["/mnt", "/cygdrive", r"\\?\"].iter().find_map(|prefix| {
        path.split_at_checked(prefix.len()).filter(|(start, _)| start.eq_ignore_ascii_case(prefix))
    });
    let names_drive =
        |rest: &&str| matches!(rest.as_bytes(), [b'/', _] | [b'/', _, b'/', ..] | [_, b':', ..]);
    unprefixed.map(|(_, rest)| rest).filter(names_drive).unwrap_or(path)
}

/// `path` made absolute against `base`. On a Windows `base`, `C:\x`, `C:/x`, Git Bash's `/c/x` and WSL's `/mnt/c/x` are
/// the same path.
pub fn resolve(base: &str, path: &str) -> AbsPath {
    let on_windows = has_drive(base);
    let path = if on_windows { without_drive_prefix(path) } else { path };
    let with_drive =
        |drive: u8| format!("/{}:{}", drive.to_ascii_uppercase() as char, path[2..].replace('\\', "/"));
    match *path.as_bytes() {
        [drive, b':', b'/' | b'\\', ..] if drive.is_ascii_alphabetic() && (on_windows || base == "/") => {
            join("", &with_drive(drive))
        }
        [b'/', drive] | [b'/', drive, b'/', ..] if drive.is_ascii_alphabetic() && on_windows => {
            join("", &with_drive(drive))
        }
        _ if on_windows => join(base, &path.replace('\\', "/")),
        _ => join(base, path),
    }
}

fn join(base: &str, path: &str) -> AbsPath {
    let base = if path.starts_with('/') { "" } else { base };
    let mut out = String::with_capacity(base.len() + path.len() + 1);
    for part in base.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => out.truncate(out.rfind('/').unwrap_or(0)),
            _ => out.extend(["/", part]),
        }
    }
    if out.is_empty() { AbsPath::default() } else { AbsPath(out) }
}

/// Like [`resolve`], with a leading `~` standing for `home`.
pub fn resolve_home(base: &str, home: &str, path: &str) -> AbsPath {
    match path.strip_prefix('~') {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => resolve(home, rest.trim_start_matches('/')),
        Some(rest) if rest.starts_with('\\') && has_drive(home) => {
            resolve(home, rest.trim_start_matches('\\'))
        }
        _ => resolve(base, path),
    }
}

/// The part of `path` below `folder`: empty for the folder itself, `None` for a path elsewhere.
pub fn below<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    if folder.is_empty() {
        return None;
    }
    let folder = folder.trim_end_matches('/');
    let (start, rest) = split_at_name_end(path, folder.len())?;
    (start == folder).then_some(rest)
}

/// The first `length` bytes of a path and the part below them, if a name ends there.
pub fn split_at_name_end(path: &str, length: usize) -> Option<(&str, &str)> {
    match path.as_bytes().get(length) {
        Some(b'/') => Some((&path[..length], &path[length + 1..])),
        None if path.len() == length => Some((path, "")),
        _ => None,
    }
}

/// As [`below`], for a `folder` that is not yet in the form of [`fold`] and a `path` that is.
pub fn below_folded<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    let has_prefix =
        |prefix: &&str| folder.get(..prefix.len()).is_some_and(|own| own.eq_ignore_ascii_case(prefix));
    if folder.len() <= 1 || !folder.is_ascii() || [DATA_VOLUME, PRIVATE].iter().any(has_prefix) {
        return below(&fold(folder), path);
    }
    // Folding such a folder would only change its case.
    let folder = folder.trim_end_matches('/');
    let (start, rest) = split_at_name_end(path, folder.len())?;
    start.eq_ignore_ascii_case(folder).then_some(rest)
}

/// Whether `path` is `folder` or lies in it.
pub fn within(folder: &str, path: &str) -> bool {
    below(folder, path).is_some()
}

pub fn name(path: &str) -> &str {
    last_slash(path).map_or(path, |slash| &path[slash + 1..])
}

/// `str::rfind` takes several times as long on text as short as a name.
fn last_slash(path: &str) -> Option<usize> {
    path.bytes().rposition(|byte| byte == b'/')
}

pub fn parent(path: &str) -> Option<&str> {
    match last_slash(path)? {
        0 => (path.len() > 1).then_some("/"),
        slash => Some(&path[..slash]),
    }
}

/// Whether a relative path lies in a tool's cache, which is no loss even if git does not ignore it.
pub fn is_cache(path: &str) -> bool {
    const CACHES: &[&str] = &[
        "node_modules",
        "__pycache__",
        ".pytest_cache",
        ".mypy_cache",
        ".ruff_cache",
        ".venv",
        ".tox",
        ".gradle",
        ".next",
        ".turbo",
        ".terraform",
        ".DS_Store",
        ".cache",
        ".parcel-cache",
        ".nuxt",
        ".svelte-kit",
        ".angular",
        ".dart_tool",
        ".nyc_output",
        ".eslintcache",
        ".hypothesis",
        ".nox",
        "bower_components",
    ];
    path.split('/').any(|name| CACHES.contains(&name)) || path.ends_with(".pyc")
}

/// Whether a relative path is a cache or has the usual name of a build's output.
pub fn is_regenerated(path: &str) -> bool {
    is_cache(path)
        || path.split('/').any(|name| matches!(name, "build" | "dist" | "target" | "out" | "coverage"))
}

/// Whether a relative path is a cache, a log, a temporary file or a part of `.git`.
pub fn is_disposable(path: &str) -> bool {
    const NAMES: &str = "logs log tmp temp .tmp .git nohup.out .coverage";
    const ENDINGS: &str = "log tmp pid lock swp orig rej o class tsbuildinfo egg-info";
    // A rotated log has a number or `.gz` after its ending.
    let ending = name(path)
        .trim_end_matches(".gz")
        .trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
        .rsplit_once('.');
    is_cache(path)
        || path.split('/').any(|part| NAMES.split(' ').any(|name| name == part))
        || ending.is_some_and(|(_, ending)| ENDINGS.split(' ').any(|each| each.eq_ignore_ascii_case(ending)))
}

/// `path`, then each folder above it.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| parent(path))
}

/// A path in the form in which macOS would compare it: in lower case, with accents composed, and without the prefixes
/// `/System/Volumes/Data` and `/private`.
pub fn fold(path: &str) -> String {
    let mut folded = if path.is_ascii() { path.to_ascii_lowercase() } else { fold_letters(path) };
    if within(DATA_VOLUME, &folded) {
        folded = join("/", &folded[DATA_VOLUME.len()..]).into();
    }
    if ["/private/tmp", "/private/var", "/private/etc"].iter().any(|folder| within(folder, &folded)) {
        folded.drain(..PRIVATE.len());
    }
    folded
}

/// Goes through upper case, so that `ς` equals `σ` and `ſ` equals `s`.
fn fold_letters(text: &str) -> String {
    text.chars().flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfc().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resolves_without_the_disk() {
        assert_eq!(resolve("/a/b", "../c//./d/"), "/a/c/d");
        assert_eq!(resolve("/a", "/../.."), "/");
        assert_eq!(resolve_home("/a", "/home/x", "~/.ssh"), "/home/x/.ssh");
        assert_eq!(resolve_home("/a", "/home/x", "~backup"), "/a/~backup");
    }

    #[test]
    fn the_spellings_of_a_windows_path_are_one_path() {
        let project = AbsPath::new(r"c:\Users\dev\shop");
        for typed in [
            r"C:\Users\dev\.ssh",
            "c:/Users/dev/.ssh/",
            "/c/Users/dev/.ssh",
            "/mnt/C/Users/dev/.ssh",
            r"\\?\C:\Users\dev\.ssh",
            r"..\.ssh",
        ] {
            assert_eq!(shown(&resolve(&project, typed)), "C:/Users/dev/.ssh");
        }
        assert_eq!(PathStyle::of_home(&project), PathStyle::Windows);
        assert_eq!(resolve("/a", r"C:\x"), r"/a/C:\x");
        assert_eq!(resolve("/a", "/c/x"), "/c/x");
    }

    #[test]
    fn a_folder_need_not_be_folded_first() {
        let paths = [
            "",
            "/",
            "/Users/Dev",
            "/users/dev/A",
            "/users/devs",
            "/Private/tmp/a",
            "/tmp/a/b",
            "/private/x",
            "/É/x",
            "/é",
        ];
        let paths = paths.into_iter().chain(["/System/Volumes/Data/Users/dev", "/system"]);
        for (folder, path) in
            paths.clone().flat_map(|folder| paths.clone().map(move |path| (folder, fold(path))))
        {
            assert_eq!(below_folded(folder, &path), below(&fold(folder), &path), "{folder} and {path}");
        }
    }

    #[test]
    fn a_shared_prefix_is_not_a_folder() {
        assert_eq!(below("/a/shop", "/a/shop/src/x"), Some("src/x"));
        assert_eq!(below("/a/shop", "/a/shop-old"), None);
        assert_eq!(below("/", "/etc"), Some("etc"));
        assert_eq!(below("", "/etc"), None);
        assert_eq!(ancestors("/a/b").collect::<Vec<_>>(), ["/a/b", "/a", "/"]);
    }
}
