//! Classifies a path as sensitive, the project's, quiet or outside. Nothing here does I/O.

mod credentials;
mod folded;
pub mod special;
mod tables;
#[cfg(test)]
mod tests;
mod windows;

pub use self::credentials::{may_hold_secrets, names_template};
use self::folded::{Folded, in_any};
use self::tables::*;
use crate::config::Config;
use crate::model::path::{below, fold, within};
use crate::model::{
    Act, Channel, ClientProfile, Detector, Effect, FileKind, Host, Rule, SessionPaths, Tag, Target,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zone {
    Sensitive,
    Project,
    Quiet,
    Outside,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Change,
}

#[derive(Clone, Copy)]
pub struct Zones<'a> {
    pub session_paths: &'a SessionPaths,
    pub config: &'a Config,
    /// Every client's files are protected, whichever client is running.
    pub clients: &'a [&'a ClientProfile],
}

impl Zones<'_> {
    /// These zones, and those by which the organisation's locked rules are judged. A probe has to serve them all.
    pub fn with_managed(self) -> impl Iterator<Item = Self> {
        std::iter::once(self.config).chain(&self.config.managed).map(move |config| Self { config, ..self })
    }

    /// As [`Self::of`], for a probe: a path is quiet only if it is so for the organisation too.
    pub fn strictest(self, file: &Target, access: Access) -> Zone {
        let mut zones = self.with_managed().map(|zones| zones.of(file, access));
        zones.find(|zone| *zone != Zone::Quiet).unwrap_or(Zone::Quiet)
    }

    pub fn of(self, file: &Target, access: Access) -> Zone {
        let typed = self.of_path(&file.path, file, access);
        match file.real.as_deref().map(|real| self.of_path(real, file, access)) {
            // A configuration folder that is linked into a repository of dotfiles keeps its quiet parts.
            Some(Zone::Outside) if typed == Zone::Quiet && within(&self.session_paths.config, &file.path) => {
                typed
            }
            Some(real) if typed != Zone::Sensitive => real,
            _ => typed,
        }
    }

    /// Whether [`Self::of`] gives `Quiet`. The project's files never do, and need no look at the tables.
    pub fn is_quiet_file(self, file: &Target, access: Access) -> bool {
        !file.paths().all(|path| self.session_paths.in_project(path)) && self.of(file, access) == Zone::Quiet
    }

    /// Whether what is sent there leaves the machines that the user trusts.
    pub fn is_external(self, host: &Host, channel: Channel) -> bool {
        let is_local = channel != Channel::Mcp && host.is_loopback();
        !is_local && !host.name().is_some_and(|name| self.config.trusted_hosts.matches(name))
    }

    fn of_path(self, path: &str, file: &Target, access: Access) -> Zone {
        let folded = Folded::new(self.session_paths, path);
        let is_sensitive_in = |config: &Config| match &config.sensitive_patterns {
            Some(patterns) => patterns.matches(self.session_paths, path),
            None => {
                self.in_sensitive_folder(&folded)
                    || has_sensitive_name(&folded, file)
                    || (file.holds.contains(&Tag::Secret) && may_hold_secrets(path))
            }
        };
        // The zone also decides which files are searched for secrets, so the user cannot narrow it for a locked rule.
        let needs_it = |rule: &Rule| *rule == Rule::Sensitive || rule.detector() == Detector::DataLeak;
        let managed = self.config.managed.iter().filter(|managed| managed.locked.iter().any(needs_it));
        let sensitive = managed.chain([self.config]).any(is_sensitive_in);
        let is_safe_to_read = || {
            is_template(folded.name())
                || file.public
                || is_public(&folded, file)
                || credentials::is_ssh_setting(&folded)
        };
        let harmless = sensitive && access == Access::Read && is_safe_to_read();
        if sensitive && !harmless {
            Zone::Sensitive
        } else if self.session_paths.in_project(path) {
            Zone::Project
        } else if harmless
            || self.is_quiet(&folded, access)
            || self.config.quiet_paths.matches(self.session_paths, path)
        {
            Zone::Quiet
        } else {
            Zone::Outside
        }
    }

    /// Whether any random-looking value in the file counts as a secret. All of root's home is sensitive to another
    /// user's agent, but only the usual files in it hold credentials.
    pub fn holds_credentials(self, file: &Target) -> bool {
        if let Some(&root) = ROOT_HOMES.iter().find(|root| within(root, &file.path)) {
            let session_paths = &SessionPaths { home: root.into(), ..self.session_paths.clone() };
            return Zones { session_paths, ..self }.of(file, Access::Read) == Zone::Sensitive
                && self.of(file, Access::Read) == Zone::Sensitive;
        }
        self.of(file, Access::Read) == Zone::Sensitive
    }

    /// Whether a sensitive file is one of the project's, and sensitive only for what it is called.
    pub fn only_by_name(self, file: &Target) -> bool {
        file.paths().all(|path| {
            self.session_paths.in_project(path)
                && !self.in_sensitive_folder(&Folded::new(self.session_paths, path))
        })
    }

    /// Whether a file is sensitive only because of what was found in it.
    pub fn only_by_content(self, file: &Target) -> bool {
        !file.holds.is_empty()
            && self.of(&Target { holds: Vec::new(), ..file.clone() }, Access::Read) != Zone::Sensitive
    }

    /// Whether a file lies in a temp folder and outside the project, whatever it is called.
    pub fn is_temporary(self, file: &Target) -> bool {
        file.paths().all(|path| {
            let folded = Folded::new(self.session_paths, path);
            !self.session_paths.in_project(path)
                && !self.in_sensitive_folder(&folded)
                && self.is_quiet(&folded, Access::Change)
        })
    }

    /// Whether a path is in one of the home's caches, which their programs fill again.
    pub fn is_cache(self, file: &Target) -> bool {
        let home = &self.session_paths;
        credentials::is_cache(&Folded::new(home, &file.path))
            && file.real.as_ref().is_none_or(|real| credentials::is_cache(&Folded::new(home, real)))
    }

    fn in_sensitive_folder(self, path: &Folded) -> bool {
        let full = path.full.as_str();
        let foreign_root = ROOT_HOMES.iter().any(|root| {
            within(root, full)
                && !within(root, &fold(&self.session_paths.home))
                && !within(root, &fold(&self.session_paths.project))
        });
        in_any(SENSITIVE_IN_HOME, path.in_home())
            || path.in_home().is_some_and(credentials::is_history)
            || self.clients.iter().any(|client| {
                in_any(client.paths.credentials, path.in_config_of(client))
                    || in_any(client.paths.credentials_in_home, path.in_home())
            })
            || in_any(SENSITIVE_IN_SYSTEM, Some(full.trim_end_matches('-')))
            || full.starts_with("/etc/sudoers")
            || (full.starts_with("/proc/") && full.ends_with("/environ"))
            || windows::is_sensitive(path)
            || foreign_root
            || (credentials::is_someone_elses(path) && !path.is_in(&self.session_paths.project))
            || special::is_in_own_folder(self.session_paths, path)
    }

    fn is_quiet(self, path: &Folded, access: Access) -> bool {
        let full = Some(path.full.as_str());
        // A temp folder that holds the home does not make the home quiet.
        let holds = |folder: &str| {
            within(folder, &path.full)
                && !(path.in_home().is_some() && within(folder, &fold(&self.session_paths.home)))
        };
        let is_clients_own = |client: &&ClientProfile| {
            let (paths, inner) = (&client.paths, path.in_config_of(client));
            let is_below = |&(top, name): &(&str, &str)| {
                inner
                    .and_then(|inner| below(top, inner))
                    .is_some_and(|rest| rest.split('/').skip(1).any(|part| part == name))
            };
            in_any(paths.working, inner)
                || paths.working_below.iter().any(is_below)
                || in_any(paths.working_in_home, path.in_home())
                || (access == Access::Read
                    && (in_any(paths.readable, inner) || in_any(paths.readable_in_home, path.in_home())))
        };
        TEMP.iter().any(|folder| holds(folder))
            || self.session_paths.scratch.iter().any(|folder| holds(&fold(folder)))
            || in_any(HARMLESS_DEVICES, full)
            || windows::is_quiet(path, access)
            || self.clients.iter().any(is_clients_own)
            || (access == Access::Read
                && ((in_any(READABLE_IN_SYSTEM, full) && path.in_home().is_none())
                    || in_any(READABLE_IN_HOME, path.in_home())))
    }
}

pub fn access(effect: &Effect) -> Access {
    if matches!(effect.act(), Act::Read | Act::List) { Access::Read } else { Access::Change }
}

fn has_sensitive_name(path: &Folded, file: &Target) -> bool {
    let name = path.name();
    // A folder called `.env` is a Python environment.
    file.kind != Some(FileKind::Folder)
        && !is_template(name)
        && (SENSITIVE_NAMES.contains(&name)
            || name.starts_with(".env.")
            || name.starts_with(".env*")
            || SENSITIVE_ENDINGS.iter().any(|ending| name.ends_with(ending)))
}

fn is_template(name: &str) -> bool {
    name.starts_with('.') && name.split('.').skip(1).any(|word| TEMPLATE_WORDS.contains(&word))
}

fn is_public(path: &Folded, file: &Target) -> bool {
    let name = path.name();
    let words = || name.split(['.', '-', '_']);
    // The name counts only if the file could not be read. Otherwise `Target::public` says what it holds.
    let by_name = file.kind != Some(FileKind::File)
        && name.ends_with(".pem")
        && words().any(|word| PUBLIC_WORDS.contains(&word))
        && !words().any(|word| matches!(word, "key" | "private" | "privkey"));
    by_name || name.ends_with(".pub") || name.ends_with(".crt") || name.starts_with("known_hosts")
}
