//! Which files apply, and in what order.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};

use super::file::Merging;
use super::managed::{self, Organisation};
use super::{Config, File, Problem, locations, trust};
use crate::model::Layer;
use crate::sys::disk;

const FILE_NAME: &str = "pd-rules.yaml";

#[derive(Clone, Copy)]
pub struct Search<'a> {
    /// The file of `--rules`, which is trusted and replaces the user's and the project's.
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
    /// The configuration before the organisation's keys were read again, if it has a file.
    below: Option<Config>,
    valid_managed: Vec<File>,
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
        let files =
            files.into_iter().filter(|_| self.only.is_none()).chain([locations::MANAGED_RULES.into()]);
        let warning = |file: PathBuf| {
            let (misnamed, name) = (file.with_extension("yml"), file.file_name()?.display());
            misnamed.exists().then(|| format!("{} is not read; rename it to {name}.", misnamed.display()))
        };
        files.filter_map(warning).collect()
    }

    pub fn managed_files(&self) -> impl Iterator<Item = Result<File, Problem>> {
        managed::find().into_iter().flatten()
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

/// The defaults, then the user's layer, then the project's. A later layer wins, unless it would loosen the organisation's.
pub fn load(search: Search) -> Loaded {
    let mut loaded = Loaded::default();
    let organisation = Organisation::load(search.audit, &mut loaded.problems);
    loaded.rules = organisation.base.clone();
    for (layer, found) in [(Layer::User, search.own_file()), (Layer::Project, search.project_file())] {
        if let Err(problem) =
            found.and_then(|file| file.map_or(Ok(()), |file| loaded.add(file, layer, search)))
        {
            loaded.problems.push(problem);
        }
    }
    loaded.below = organisation.has_file().then(|| loaded.rules.clone());
    loaded.valid_managed = organisation.hold(&mut loaded.rules);
    loaded
}

impl Loaded {
    fn add(&mut self, file: File, layer: Layer, search: Search) -> Result<(), Problem> {
        let trusted = layer != Layer::Project || trust::is_pinned(search.audit, &file);
        let merged =
            file.merge(&self.rules, Merging { layer, trusted, compiles: false }, &mut self.problems)?;
        self.rules = merged.rules;
        self.withheld =
            (!merged.withheld.is_empty()).then_some(Withheld { file: file.path, keys: merged.withheld });
        Ok(())
    }

    /// A sentence for each part of the user's and the project's files that has no effect because of who wrote it.
    pub fn without_effect(&self) -> Vec<String> {
        let keys = self.below.as_ref().map_or(Vec::new(), |below| managed::overruled(below, &self.rules));
        let overruled = (!keys.is_empty())
            .then(|| format!("Your organisation's rules overrule your {}.", keys.join(", ")));
        let sources = self.rules.sources.iter();
        let locks =
            sources.filter(|source| source.layer != Layer::Organisation && source.keys.contains(&"locked"));
        let locks = locks.map(|source| {
            format!("{}: `locked` holds only in an organisation's file.", source.file.display())
        });
        overruled.into_iter().chain(locks).collect()
    }

    /// Keeps a copy of each of the organisation's valid files, which applies if the file later has an error.
    pub fn keep_managed_copies(&self, audit: &Path) -> std::io::Result<()> {
        self.valid_managed.iter().try_for_each(|file| managed::keep_copy(audit, file))
    }
}
