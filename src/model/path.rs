//! Paths as text. They come from JSON and may describe another machine, so nothing here asks the disk.

use unicode_normalization::UnicodeNormalization;

/// `path` made absolute against `base`, without `.`, `..`, doubled or trailing slashes.
pub fn resolve(base: &str, path: &str) -> String {
    let base = if path.starts_with('/') { "" } else { base };
    let mut out = String::with_capacity(base.len() + path.len() + 1);
    for part in base.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => out.truncate(out.rfind('/').unwrap_or(0)),
            _ => out.extend(["/", part]),
        }
    }
    if out.is_empty() { "/".into() } else { out }
}

/// Like [`resolve`], with a leading `~` standing for `home`.
pub fn resolve_home(base: &str, home: &str, path: &str) -> String {
    match path.strip_prefix('~') {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => resolve(home, rest.trim_start_matches('/')),
        _ => resolve(base, path),
    }
}

/// The part of `path` below `folder`: empty for the folder itself, `None` for a path elsewhere.
pub fn below<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    if folder.is_empty() {
        return None;
    }
    let rest = path.strip_prefix(folder.trim_end_matches('/'))?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// Whether `path` is `folder` or lies in it.
pub fn within(folder: &str, path: &str) -> bool {
    below(folder, path).is_some()
}

pub fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn parent(path: &str) -> Option<&str> {
    match path.rfind('/')? {
        0 => (path.len() > 1).then_some("/"),
        slash => Some(&path[..slash]),
    }
}

/// `path`, then each folder above it.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| parent(path))
}

/// One spelling for all those that macOS takes for the same path: lower case, accents composed, and without the
/// folders in which the data volume and `/tmp`, `/var` and `/etc` really lie.
pub fn fold(path: &str) -> String {
    const DATA: &str = "/system/volumes/data";
    let mut folded = if path.is_ascii() { path.to_ascii_lowercase() } else { fold_letters(path) };
    if within(DATA, &folded) {
        folded = resolve("/", &folded[DATA.len()..]);
    }
    if ["/private/tmp", "/private/var", "/private/etc"].iter().any(|folder| within(folder, &folded)) {
        folded.drain(.."/private".len());
    }
    folded
}

/// By way of upper case, which joins `ς` to `σ` and `ſ` to `s`.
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
    fn a_shared_prefix_is_not_a_folder() {
        assert_eq!(below("/a/shop", "/a/shop/src/x"), Some("src/x"));
        assert_eq!(below("/a/shop", "/a/shop-old"), None);
        assert_eq!(below("/", "/etc"), Some("etc"));
        assert_eq!(below("", "/etc"), None);
        assert_eq!(ancestors("/a/b").collect::<Vec<_>>(), ["/a/b", "/a", "/"]);
    }
}
