//! Looks at the machine on behalf of a call. Every look is bounded, since the agent waits for it.

mod git;
mod glob;
pub mod project;

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use crate::detect::{Access, Zone, Zones};
use crate::disk;
use crate::model::{Act, Effect, FileKind, Source, Target, Writing, path};

/// Whether the disk can say anything about a call.
#[derive(Clone, Copy, PartialEq)]
pub enum Disk {
    Present,
    /// The call is from the past, and today's files are not the ones that it met.
    Gone,
}

/// Expands the globs in `effects`, and adds to each file what the detectors need to know of it.
pub fn examine(effects: Vec<Effect>, zones: Zones<'_>, disk: Disk) -> Vec<Effect> {
    let mut effects = glob::expand(effects, zones, disk);
    if disk == Disk::Gone {
        return effects;
    }
    let git = git::Git::new();
    // The links that the call itself makes are not on the disk yet.
    let mut new_links: HashMap<String, String> = HashMap::new();
    for effect in &mut effects {
        enter_folder(effect);
        // Deleting a link, or making one, leaves what it points to alone.
        let follows = !matches!(effect, Effect::Delete { .. } | Effect::Write { how: Writing::Create, .. });
        let access =
            if matches!(effect.act(), Act::Read | Act::List) { Access::Read } else { Access::Change };
        let has_file = effect.file().is_some();
        for (index, file) in effect.targets_mut().enumerate() {
            let follows = follows || index > 0;
            let leads_to = path::ancestors(&file.path)
                .filter(|_| follows)
                .find_map(|link| Some(path::resolve(new_links.get(link)?, path::below(link, &file.path)?)));
            look_at(file, leads_to, follows);
            if !has_file || index > 0 {
                continue;
            }
            match zones.of(file, access) {
                Zone::Sensitive
                    if !file.public && file.kind == Some(FileKind::File) && zones.only_by_name(file) =>
                {
                    file.git = git.tracks(&file.path);
                }
                Zone::Outside => {
                    let root = disk::git_root(file.real.as_ref().unwrap_or(&file.path));
                    // A repository of dotfiles in the home does not make all of it one subject.
                    file.repo = root.filter(|root| !path::within(root, &zones.place.home)).map(str::to_owned);
                }
                _ => {}
            }
        }
        if let Effect::Write { file, how: Writing::Create, from } = effect
            && let [Source::File(original)] = from.as_slice()
        {
            new_links.insert(file.path.clone(), original.path.clone());
        }
    }
    effects
}

/// `cp a b` writes `b/a` if `b` is a folder.
fn enter_folder(effect: &mut Effect) {
    if let Effect::Write { file, from, how: Writing::Replace | Writing::Create } = effect
        && let [Source::File(source)] = from.as_slice()
        && path::name(&file.path) != path::name(&source.path)
        && !source.glob
        && Path::new(&file.path).is_dir()
    {
        file.path = path::resolve(&file.path, path::name(&source.path));
    }
}

fn look_at(file: &mut Target, leads_to: Option<String>, follows: bool) {
    let real = match path::parent(&file.path) {
        Some(folder) if !follows => path::resolve(&real_path(folder), path::name(&file.path)),
        _ => real_path(leads_to.as_ref().unwrap_or(&file.path)),
    };
    file.kind = Some(match fs::symlink_metadata(&real) {
        Ok(found) if found.is_dir() => FileKind::Folder,
        Ok(found) if found.is_file() || found.is_symlink() => FileKind::File,
        Ok(_) => FileKind::Special,
        Err(_) => FileKind::Missing,
    });
    if file.kind == Some(FileKind::File) {
        file.recursive = false;
        file.public = (real.ends_with(".pem") || real.ends_with(".key")) && holds_only_public_keys(&real);
    }
    file.real = (real != file.path).then_some(real);
}

/// Where a path leads, also when its end does not exist yet or is a link to something that does not.
pub fn real_path(typed: &str) -> String {
    const MAX_LINKS: usize = 8;
    // These lead to the hook's own process, not the agent's.
    if typed.starts_with("/proc/") || typed.starts_with("/dev/") || typed.len() > libc::PATH_MAX as usize {
        return typed.into();
    }
    let mut current = typed.to_owned();
    for _ in 0..MAX_LINKS {
        let Some(start) = path::ancestors(&current).find(|start| fs::symlink_metadata(start).is_ok()) else {
            break;
        };
        let rest = path::below(start, &current).unwrap_or("");
        if let Ok(real) = fs::canonicalize(start) {
            return path::resolve(&real.to_string_lossy(), rest);
        }
        let Ok(dangling) = fs::read_link(start) else { break };
        let next = path::resolve(path::parent(start).unwrap_or("/"), &dangling.to_string_lossy());
        current = path::resolve(&next, rest);
    }
    current
}

fn holds_only_public_keys(file: &str) -> bool {
    const LIMIT: u64 = 1 << 20;
    disk::read_text(Path::new(file), LIMIT).ok().flatten().is_some_and(|text| {
        !text.contains("PRIVATE") && (text.contains("BEGIN CERTIFICATE") || text.contains("PUBLIC KEY-"))
    })
}
