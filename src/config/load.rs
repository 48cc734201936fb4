//! Which files apply, and in what order.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};

use super::{Config, File, Problem, locations, trust};
use crate::model::Layer;
use crate::sys::disk;

const FILE_NAME: &str = "pd-rules.yaml";

#[derive(Clone, Copy)]
pub struct Search<'a> {
    /// The file of `--rules`, which is trusted and replaces all others.
    pub only: Option<&'a Path>,
    pub home: &'a str,
    /// A folder whose file applies, else that of its git root.
    pub project: &'a str,
    pub audit: &'a Path,
}

#[derive(Default)]
pub struct Loaded {
    pub rules: Config,
    /// One for each entry or file that was left out.
    pub problems: Vec<Problem>,
    pub withheld: Option<Withheld>,
}

/// The keys of a project's file that wait for the user's trust.
#[derive(Debug)]
pub struct Withheld {
    pub file: PathBuf,
    pub keys: Vec<&'static str>,
}

impl fmt::Display for Withheld {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (file, keys) = (self.file.display(), self.keys.join(", "));
        write!(
            f,
            "{file} is not trusted, so pd left out its {keys}. Read it, then run `pd rules trust` in its folder."
        )
    }
}

impl Search<'_> {
    fn user_path(&self) -> PathBuf {
        locations::user_rules(self.home)
    }

    /// A warning for each rules file that is not read because its name ends in `.yml`.
    pub fn misnamed(&self) -> Vec<String> {
        let folders = [Some(self.project), disk::git_root(self.project)].into_iter().flatten();
        let files: BTreeSet<_> =
            folders.map(|folder| Path::new(folder).join(FILE_NAME)).chain([self.user_path()]).collect();
        let misnamed = files
            .iter()
            .map(|file| file.with_extension("yml"))
            .filter(|file| self.only.is_none() && file.exists());
        misnamed.map(|file| format!("{} is not read; rename it to {FILE_NAME}.", file.display())).collect()
    }

    /// The file that needs no trust: that of `--rules`, else the user's.
    pub fn own_file(&self) -> Result<Option<File>, Problem> {
        match self.only {
            Some(path) => match path.strip_prefix("~") {
                // The shell does not expand `~` in `--rules=~/x` or in a hook's arguments, so it is expanded here.
                Ok(rest) => File::open(&Path::new(self.home).join(rest)).map(Some),
                Err(_) => File::open(path).map(Some),
            },
            None => File::find(&self.user_path()),
        }
    }

    pub fn project_file(&self) -> Result<Option<File>, Problem> {
        if self.only.is_some() || self.project.is_empty() {
            return Ok(None);
        }
        let find = |folder: &str| {
            let path = Path::new(folder).join(FILE_NAME);
            if path == self.user_path() { Ok(None) } else { File::find(&path) }
        };
        match find(self.project)? {
            None => disk::git_root(self.project).filter(|root| *root != self.project).map_or(Ok(None), find),
            found => Ok(found),
        }
    }
}

/// The defaults, then the user's layer, then the project's. A later layer wins.
pub fn load(search: Search) -> Loaded {
    let mut loaded = Loaded::default();
    for (layer, found) in [(Layer::User, search.own_file()), (Layer::Project, search.project_file())] {
        if let Err(problem) =
            found.and_then(|file| file.map_or(Ok(()), |file| loaded.add(file, layer, search)))
        {
            loaded.problems.push(problem);
        }
    }
    loaded
}

impl Loaded {
    fn add(&mut self, file: File, layer: Layer, search: Search) -> Result<(), Problem> {
        let trusted = layer != Layer::Project || trust::is_pinned(search.audit, &file);
        let (rules, keys) = file.merge(&self.rules, layer, trusted, &mut self.problems)?;
        self.rules = rules;
        self.withheld = (!keys.is_empty()).then_some(Withheld { file: file.path, keys });
        Ok(())
    }
}
