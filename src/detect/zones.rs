//! Which zone a path lies in. Names are compared in lower case, since macOS does not tell `.ENV` from `.env`.

use crate::model::path::{self, below, within};
use crate::model::{FileKind, Place, Target};
use crate::rules::Rules;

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

const SENSITIVE_IN_HOME: &[&str] = &[
    ".ssh",
    ".aws",
    ".gnupg",
    ".kube",
    ".azure",
    ".oci",
    ".password-store",
    ".docker/config.json",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".gem/credentials",
    ".m2/settings.xml",
    ".vault-token",
    ".gradle/gradle.properties",
    ".terraform.d/credentials.tfrc.json",
    ".terraformrc",
    ".pulumi/credentials.json",
    ".my.cnf",
    ".s3cfg",
    ".boto",
    ".databrickscfg",
    ".fly/config.yml",
    ".composer/auth.json",
    ".codex/auth.json",
    ".gemini/oauth_creds.json",
    ".claude/.credentials.json",
    ".claude/pd",
    ".huggingface/token",
    ".cache/huggingface/token",
    ".cache/huggingface/stored_tokens",
    ".config/gh",
    ".config/gcloud",
    ".config/hub",
    ".config/glab-cli",
    ".config/doctl",
    ".config/op",
    ".config/rclone",
    ".config/stripe",
    ".config/heroku",
    ".config/netlify",
    ".config/sops",
    ".config/github-copilot",
    ".config/git/credentials",
    ".config/containers/auth.json",
    ".config/composer/auth.json",
    ".config/pypoetry/auth.toml",
    ".local/share/keyrings",
    ".local/share/fish/fish_history",
    "library/keychains",
    ".history",
    ".zhistory",
];
const SENSITIVE_IN_SYSTEM: &[&str] =
    &["/etc/shadow", "/etc/gshadow", "/etc/passwd", "/etc/master.passwd", "/etc/ssh", "/etc/ssl/private"];
const SENSITIVE_NAMES: &[&str] = &[
    ".env",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".git-credentials",
];
const SENSITIVE_ENDINGS: &[&str] = &[".pem", ".key", ".p12", ".pfx", ".keychain", ".keychain-db"];
const TEMPLATE_WORDS: &[&str] =
    &["example", "sample", "template", "dist", "defaults", "tpl", "tmpl", "schema"];
const PUBLIC_WORDS: &[&str] =
    &["cert", "cacert", "certificate", "crt", "ca", "chain", "fullchain", "pub", "public", "pubkey"];

const TEMP: &[&str] = &["/tmp", "/var/tmp", "/var/folders", "/dev/shm"];
const HARMLESS_DEVICES: &[&str] = &[
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/stdin",
    "/dev/stdout",
    "/dev/stderr",
    "/dev/tty",
    "/dev/fd",
    "/dev/pts",
    "/proc/self/fd",
];
const READABLE_IN_SYSTEM: &[&str] = &[
    "/usr",
    "/opt",
    "/proc",
    "/sys",
    "/nix",
    "/bin",
    "/sbin",
    "/lib",
    "/lib64",
    "/snap",
    "/system",
    "/applications",
    "/library/developer",
    "/library/frameworks",
    "/library/java",
    "/home/linuxbrew",
    "/var/cache",
    "/var/lib/dpkg",
    "/etc/os-release",
    "/etc/lsb-release",
    "/etc/debian_version",
    "/etc/gitconfig",
    "/etc/ssl/certs",
    "/etc/alternatives",
];
const READABLE_IN_HOME: &[&str] = &[
    ".cargo",
    ".rustup",
    ".npm",
    ".npm-global",
    ".nvm",
    ".yarn",
    ".pnpm-store",
    ".bun",
    ".deno",
    ".volta",
    ".fnm",
    ".pyenv",
    ".virtualenvs",
    ".conda",
    "miniconda3",
    "anaconda3",
    "miniforge3",
    ".rbenv",
    ".rvm",
    ".gem",
    ".m2",
    ".gradle",
    ".ivy2",
    ".sdkman",
    ".nuget",
    ".dotnet",
    ".pub-cache",
    ".asdf",
    ".ghcup",
    ".cabal",
    ".stack",
    ".opam",
    ".hex",
    ".mix",
    "go/pkg",
    "go/bin",
    ".cache",
    "library/caches",
    "library/pnpm",
    "library/python",
    ".local/bin",
    ".local/lib",
    ".local/pipx",
    ".local/share/uv",
    ".local/share/pnpm",
    ".local/share/mise",
    ".local/share/pipx",
    ".local/share/virtualenvs",
    ".gitconfig",
    ".gitignore",
    ".gitignore_global",
    ".config/git",
];
const WORKING_IN_CONFIG: &[&str] = &["plans", "agent-memory", "todos", "tasks"];
const READABLE_IN_CONFIG: &[&str] =
    &["projects", "skills", "plugins", "commands", "agents", "rules", "shell-snapshots", "claude.md"];

#[derive(Clone, Copy)]
pub struct Zones<'a> {
    pub place: &'a Place,
    pub rules: &'a Rules,
}

/// A path as the built-in tables spell it.
pub(super) struct Folded {
    pub full: String,
    home: Option<usize>,
    config: Option<usize>,
}

impl Folded {
    pub fn new(place: &Place, path: &str) -> Self {
        let full = fold(path);
        let start = |folder: &str| below(&fold(folder), &full).map(|rest| full.len() - rest.len());
        Self { home: start(&place.home), config: start(&place.config), full }
    }

    pub fn in_home(&self) -> Option<&str> {
        self.home.map(|start| &self.full[start..])
    }

    pub fn in_config(&self) -> Option<&str> {
        self.config.map(|start| &self.full[start..])
    }

    pub fn name(&self) -> &str {
        path::name(&self.full)
    }
}

/// Lower case, and without the `/private` that macOS puts before `/tmp`, `/var` and `/etc`.
pub(super) fn fold(path: &str) -> String {
    path.strip_prefix("/private").filter(|rest| rest.starts_with('/')).unwrap_or(path).to_ascii_lowercase()
}

pub(super) fn in_any(folders: &[&str], path: Option<&str>) -> bool {
    path.is_some_and(|path| folders.iter().any(|folder| within(folder, path)))
}

impl Zones<'_> {
    pub fn of(self, file: &Target, access: Access) -> Zone {
        let typed = self.of_path(&file.path, file, access);
        match file.real.as_deref().map(|real| self.of_path(real, file, access)) {
            // A configuration folder that is linked into a repository of dotfiles keeps its quiet parts.
            Some(Zone::Outside) if typed == Zone::Quiet && within(&self.place.config, &file.path) => typed,
            Some(real) if typed != Zone::Sensitive => real,
            _ => typed,
        }
    }

    fn of_path(self, path: &str, file: &Target, access: Access) -> Zone {
        let folded = Folded::new(self.place, path);
        let sensitive = match &self.rules.sensitive_patterns {
            Some(patterns) => patterns.matches(self.place, path),
            None => self.in_sensitive_folder(&folded) || has_sensitive_name(&folded, file),
        };
        let public = is_template(folded.name()) || file.public || is_public(&folded, file);
        let harmless = access == Access::Read && public;
        if sensitive && !harmless {
            Zone::Sensitive
        } else if self.in_project(path) {
            Zone::Project
        } else if (sensitive && harmless)
            || self.is_quiet(&folded, access)
            || self.rules.quiet_paths.matches(self.place, path)
        {
            Zone::Quiet
        } else {
            Zone::Outside
        }
    }

    pub fn in_project(self, path: &str) -> bool {
        self.place.roots().any(|root| within(root, path))
    }

    /// Whether any random value in the file is a secret. All of root's home is closed to other users' agents, but no
    /// more of it is credentials than of any home.
    pub fn holds_credentials(self, file: &Target) -> bool {
        if within("/root", &file.path) {
            let place = &Place { home: "/root".into(), ..self.place.clone() };
            return Zones { place, ..self }.of(file, Access::Read) == Zone::Sensitive
                && self.of(file, Access::Read) == Zone::Sensitive;
        }
        self.of(file, Access::Read) == Zone::Sensitive
    }

    /// Whether a sensitive file is one of the project's, and sensitive only for what it is called.
    pub fn only_by_name(self, file: &Target) -> bool {
        file.paths()
            .all(|path| self.in_project(path) && !self.in_sensitive_folder(&Folded::new(self.place, path)))
    }

    fn in_sensitive_folder(self, path: &Folded) -> bool {
        let full = path.full.as_str();
        let is_history =
            |rest: &str| rest.starts_with('.') && rest.ends_with("_history") && !rest.contains('/');
        let foreign_root = within("/root", full)
            && !within("/root", &self.place.home)
            && !within("/root", &self.place.project);
        in_any(SENSITIVE_IN_HOME, path.in_home())
            || path.in_home().is_some_and(is_history)
            || in_any(&[".credentials.json", "pd"], path.in_config())
            || in_any(SENSITIVE_IN_SYSTEM, Some(full.trim_end_matches('-')))
            || full.starts_with("/etc/sudoers")
            || (full.starts_with("/proc/") && full.ends_with("/environ"))
            || foreign_root
            || within(&fold(&self.place.audit), full)
    }

    fn is_quiet(self, path: &Folded, access: Access) -> bool {
        let full = Some(path.full.as_str());
        // A temp folder that holds the home does not make the home quiet.
        let holds = |folder: &str| {
            within(folder, &path.full) && !(path.home.is_some() && within(folder, &fold(&self.place.home)))
        };
        let per_project = path.in_config().and_then(|rest| below("projects", rest));
        TEMP.iter().any(|folder| holds(folder))
            || self.place.scratch.iter().any(|folder| holds(&fold(folder)))
            || in_any(HARMLESS_DEVICES, full)
            || in_any(WORKING_IN_CONFIG, path.in_config())
            || per_project.is_some_and(|rest| {
                rest.split('/').skip(1).any(|part| part == "memory" || part == "tool-results")
            })
            || (access == Access::Read
                && ((in_any(READABLE_IN_SYSTEM, full) && path.home.is_none())
                    || in_any(READABLE_IN_HOME, path.in_home())
                    || in_any(READABLE_IN_CONFIG, path.in_config())))
    }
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
    name.split('.').skip(1).any(|word| TEMPLATE_WORDS.contains(&word)) && name.starts_with('.')
}

fn is_public(path: &Folded, file: &Target) -> bool {
    let name = path.name();
    let words = || name.split(['.', '-', '_']);
    // Where the file could be read, its content has decided.
    let by_name = file.kind != Some(FileKind::File)
        && name.ends_with(".pem")
        && words().any(|word| PUBLIC_WORDS.contains(&word))
        && !words().any(|word| matches!(word, "key" | "private" | "privkey"));
    by_name || name.ends_with(".pub") || name.ends_with(".crt") || name.starts_with("known_hosts")
}
