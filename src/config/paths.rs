//! Lists of path patterns, as in `.gitignore`. Patterns and paths are case-folded, since `admin/` and `Admin/` are the
//! same folder on macOS.

use std::sync::OnceLock;

use globset::{Glob, GlobBuilder, GlobSet};
use serde::Serialize;

use super::wildcard_path;
use crate::model::{SessionPaths, path};

const SPECIAL: [char; 7] = ['*', '?', '[', ']', '{', '}', '\\'];

/// The last pattern that matches decides, and a folder covers what is in it.
#[derive(Clone, Debug, Default, Serialize)]
pub struct PathPatterns(pub(super) Vec<PathPattern>);

impl PathPatterns {
    pub fn matches(&self, session_paths: &SessionPaths, path: &str) -> bool {
        !self.0.is_empty() && {
            let (bases, path) = (Bases::of(session_paths), path::fold(path));
            self.0
                .iter()
                .rfind(|pattern| pattern.matches(&bases, &path))
                .is_some_and(|pattern| !pattern.negated)
        }
    }

    /// The patterns that are written in both lists, and then the negated ones of either.
    pub(super) fn within(&self, other: &Self) -> Self {
        let has =
            |list: &Self, wanted: &PathPattern| list.0.iter().any(|each| each.written == wanted.written);
        let common = self.0.iter().filter(|pattern| pattern.negated || has(other, pattern));
        let negated = other.0.iter().filter(|pattern| pattern.negated && !has(self, pattern));
        Self(common.chain(negated).cloned().collect())
    }

    /// Whether the part of some pattern before its first wildcard is `folder` or lies in it.
    pub fn has_pattern_under(&self, session_paths: &SessionPaths, folder: &str) -> bool {
        let (bases, folder) = (Bases::of(session_paths), &path::fold(folder));
        self.0.iter().filter(|pattern| !pattern.negated).any(|pattern| {
            let mut starts = pattern.starts(&bases, folder);
            starts.any(|start| path::within(folder, &path::resolve(start, &pattern.literal)))
        })
    }
}

/// The folders that patterns start from, folded.
struct Bases {
    home: String,
    roots: Vec<String>,
}

impl Bases {
    fn of(session_paths: &SessionPaths) -> Self {
        Self { home: path::fold(&session_paths.home), roots: session_paths.roots().map(path::fold).collect() }
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(into = "String")]
pub(super) struct PathPattern {
    written: String,
    negated: bool,
    base: Base,
    /// How many `../` lead the pattern.
    up: usize,
    /// The names before the first wildcard.
    literal: String,
    /// What the part of a path below the base must match.
    glob: String,
    /// For classes, braces and escapes, which `wildcard_path` does not read.
    compiled: Option<(Glob, OnceLock<GlobSet>)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Base {
    Project,
    Home,
    Disk,
    /// `/x`, which means the project's `x` in `.gitignore` and an absolute path elsewhere. It matches both.
    ProjectOrDisk,
}

impl From<PathPattern> for String {
    fn from(pattern: PathPattern) -> Self {
        pattern.written
    }
}

impl PathPattern {
    /// A pattern that starts from the project's root.
    pub fn in_project(written: &str) -> Result<Self, String> {
        Self::new(written, false)
    }

    /// As agent-pd reads `sensitive_patterns`: `/x` is absolute, and a bare name is a file's, anywhere.
    pub fn anywhere(written: &str) -> Result<Self, String> {
        Self::new(written, true)
    }

    fn new(written: &str, anywhere: bool) -> Result<Self, String> {
        let negated = written.starts_with('!');
        let text = &written[usize::from(negated)..];
        let (slash, rest) = text.split_at(usize::from(text.starts_with("//")));
        let text = format!("{slash}{}", path::fold(rest));
        if text.is_empty() {
            return Err("`!` needs a pattern after it".into());
        }
        let from_home = ["~", "$home", "${home}"]
            .iter()
            .find_map(|home| text.strip_prefix(home).filter(|rest| rest.is_empty() || rest.starts_with('/')));
        let mut names: Vec<_> =
            from_home.unwrap_or(&text).split('/').filter(|name| !matches!(*name, "" | ".")).collect();
        let up = names.iter().take_while(|name| **name == "..").count();
        names.drain(..up);
        if names.contains(&"..") {
            return Err(format!("`{written}` has `..` in the middle; write the path without it"));
        }
        let literal: Vec<_> = names.iter().copied().take_while(|name| !name.contains(SPECIAL)).collect();
        let floats = from_home.is_none() && names == [text.trim_end_matches('/')];
        let base = match text.starts_with('/') {
            _ if from_home.is_some() => Base::Home,
            true if anywhere || text.starts_with("//") => Base::Disk,
            true if !literal.is_empty() => Base::ProjectOrDisk,
            false if anywhere && (floats || text.starts_with("**/")) => Base::Disk,
            _ => Base::Project,
        };
        if floats {
            names.insert(0, "**");
        }
        let names_a_file = anywhere && floats && !text.ends_with('/');
        if !names_a_file && names.last() != Some(&"**") {
            names.push("**");
        }
        let glob = names.join("/");
        let compiled = if glob.contains(['[', '{', '\\']) {
            let parsed = GlobBuilder::new(&glob).literal_separator(true).backslash_escape(true).build();
            Some((parsed.map_err(|error| format!("`{written}`: {}", error.kind()))?, OnceLock::new()))
        } else {
            None
        };
        Ok(Self { written: written.into(), negated, base, up, literal: literal.join("/"), glob, compiled })
    }

    /// The folders that the pattern is relative to when it is matched against `path`.
    fn starts<'a>(&self, bases: &'a Bases, path: &str) -> impl Iterator<Item = &'a str> {
        let other = match self.base {
            Base::Project => None,
            Base::Home => Some(bases.home.as_str()),
            Base::Disk => Some("/"),
            // In a project at /app, the pattern `/app` means the subfolder `app` and not the whole project.
            Base::ProjectOrDisk => {
                let in_project = bases.roots.iter().any(|root| path::within(root, path));
                (self.literal.contains('/') || !in_project).then_some("/")
            }
        };
        let from_roots = matches!(self.base, Base::Project | Base::ProjectOrDisk);
        let up = self.up;
        bases
            .roots
            .iter()
            .map(String::as_str)
            .filter(move |_| from_roots)
            .chain(other)
            .filter_map(move |start| path::ancestors(start).nth(up))
    }

    fn matches(&self, bases: &Bases, path: &str) -> bool {
        let mut rests = self.starts(bases, path).filter_map(|start| path::below(start, path));
        rests.any(|rest| match &self.compiled {
            None => (!rest.is_empty() || self.glob == "**") && wildcard_path(&self.glob, rest),
            Some((glob, set)) => {
                let set = set.get_or_init(|| GlobSet::new([glob]).unwrap_or_default());
                // In globset, `x/**` matches `x/` but not `x`.
                set.is_match(rest) || set.is_match(format!("{rest}/"))
            }
        })
    }
}

/// The pattern that matches `path` and what is in it. It does not start from the project, since in the user's own file
/// that would stand for every project.
pub(super) fn exact_path(session_paths: &SessionPaths, path: &str) -> String {
    let (start, rest) = path::below(&session_paths.home, path).map_or(("", path), |rest| ("~/", rest));
    let escaped = rest.chars().flat_map(|c| SPECIAL.contains(&c).then_some('\\').into_iter().chain([c]));
    let written: String = start.chars().chain(escaped).collect();
    // In a project at /app, `/app` can mean the subfolder `app`. With `//`, a pattern starts from the disk's root.
    let matches = |pattern: PathPattern| pattern.matches(&Bases::of(session_paths), &path::fold(path));
    if start.is_empty() && !PathPattern::in_project(&written).is_ok_and(matches) {
        format!("/{written}")
    } else {
        written
    }
}
