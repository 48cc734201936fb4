//! Reads the scripts that a call runs, and leaves out the steps in them that no rule could be about.

use std::io::{self, ErrorKind, Read};
use std::path::Path;

use crate::model::{Effect, Gap, Step, Target, path};
use crate::sys::disk;
use crate::zones::{self, Access, Zone, Zones, special};

const MAX_BYTES: u64 = 256 << 10;
/// A file with a NUL among this many bytes at its start is a compiled program.
const HEAD_BYTES: u64 = 512;

/// Installed programs count as programs, even those that are scripts.
const INSTALLED_FOLDERS: [&str; 5] = ["node_modules", "site-packages", ".venv", "venv", "vendor"];
const SYSTEM_FOLDERS: [&str; 7] = ["/usr", "/bin", "/sbin", "/etc", "/nix", "/dev", "/opt/homebrew"];

/// A script's text. `None` if the path is missing, no text file, an installed program or a file of credentials.
pub fn read(zones: Zones<'_>, file: &str) -> Result<Option<String>, Gap> {
    let own_part = path::below(&zones.session_paths.project, file);
    let is_installed = own_part.unwrap_or(file).split('/').any(|name| INSTALLED_FOLDERS.contains(&name))
        || (own_part.is_none() && SYSTEM_FOLDERS.iter().any(|folder| path::within(folder, file)));
    if is_installed {
        return Ok(None);
    }
    let opened = match disk::open(Path::new(file)) {
        Ok(opened) => opened,
        Err(error) if error.kind() == ErrorKind::PermissionDenied => return Err(Gap::ScriptNotRead),
        Err(_) => return Ok(None),
    };
    let real = Path::new(file).is_symlink().then(|| super::real_path(file));
    let target = Target { real, ..Target::new(file) };
    // A user cannot hide a script from the organisation's rules by calling it sensitive.
    if zones.with_managed().all(|zones| zones.of(&target, Access::Read) == Zone::Sensitive) {
        return Ok(None);
    }
    text_of(opened).map_err(|_| Gap::ScriptNotRead)
}

fn text_of(file: std::fs::File) -> io::Result<Option<String>> {
    let mut bytes = Vec::with_capacity(8192);
    (&file).take(HEAD_BYTES).read_to_end(&mut bytes)?;
    if bytes.contains(&0) {
        return Ok(None);
    }
    file.take(MAX_BYTES).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(ErrorKind::FileTooLarge.into());
    }
    Ok(Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into()))
}

/// Removes the steps of scripts that have no effect worth judging and run no step that has one.
pub fn drop_harmless(steps: &mut Vec<Step>, zones: Zones<'_>) {
    if !steps.iter().any(|step| step.in_script) {
        return;
    }
    let mut is_kept = vec![false; steps.len()];
    for index in 0..steps.len() {
        let step = &mut steps[index];
        if step.in_script {
            step.effects.retain(|effect| matters(effect, zones));
            if step.effects.is_empty() && step.gaps.is_empty() && !is_protected_command(step, zones) {
                continue;
            }
        }
        let mut next = Some(index);
        while let Some(at) = next.filter(|at| !is_kept[*at]) {
            is_kept[at] = true;
            next = steps[at].parent;
        }
    }
    let new_indexes: Vec<usize> = is_kept
        .iter()
        .scan(0, |count, is_kept| Some(std::mem::replace(count, *count + usize::from(*is_kept))))
        .collect();
    let mut is_kept = is_kept.into_iter();
    steps.retain_mut(|step| {
        step.parent = step.parent.map(|parent| new_indexes[parent]);
        is_kept.next() == Some(true)
    });
}

fn is_protected_command(step: &Step, zones: Zones<'_>) -> bool {
    zones.config.protect.iter().any(|protect| {
        step.command().iter().chain(&step.canonical).any(|form| protect.commands.matches(form))
    })
}

fn matters(effect: &Effect, zones: Zones<'_>) -> bool {
    let (Some(file), paths) = (effect.file(), zones.session_paths) else { return true };
    let zone = zones.strictest(file, zones::access(effect));
    let is_protected = zones.config.protect.iter().any(|protect| {
        protect.paths.matches(paths, &file.path)
            || (file.recursive && protect.paths.has_pattern_under(paths, &file.path))
    });
    let is_special = || {
        special::is_pd_file(paths, file, file.recursive)
            || special::is_control_file(zones, file)
            || special::is_disk(file)
            || (file.recursive && special::is_vital_tree(paths, file))
    };
    is_protected
        || zone == Zone::Sensitive
        || match effect {
            Effect::Delete { moved, .. } => {
                let is_output = path::below(&paths.project, &file.path).is_some_and(path::is_regenerated);
                let may_lose_work = file.recursive && !moved && !is_output && zone == Zone::Project;
                may_lose_work || zone == Zone::Outside || is_special()
            }
            Effect::Write { .. } => {
                is_special() || (zone == Zone::Outside && special::runs_later(paths, file))
            }
            _ => false,
        }
}
