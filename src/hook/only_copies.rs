//! Marks the deletes and overwrites that would destroy the only copy of something which the session has not seen.
//!
//! Git is asked only about files that the session neither made nor read, so an ordinary Write does not wait for it.

use std::time::SystemTime;

use super::Recorder;
use super::probing::{Need, Probed};
use crate::detect;
use crate::model::{Discarding, Effect, Facts, FileKind, Loss, NotSaved, Target, Writing, path};
use crate::probe::OnlyCopy;
use crate::zones::{Access, Zone, special};

impl Recorder<'_> {
    pub(super) fn match_only_copies(&self, facts: &mut Facts, probed: &Probed) -> Result<(), Need> {
        let mut missing = Vec::new();
        // A project's own scripts remove what they have built, under any name.
        for effect in facts.steps.iter_mut().filter(|step| !step.in_script).flat_map(|step| &mut step.effects)
        {
            let only_ignored = matches!(effect, Effect::Discard { .. });
            let count = self.targets_at_risk(effect);
            for file in effect.targets_mut().take(count).filter(|file| self.may_hold_only_copy(file)) {
                let Some(checked) = probed.only_copies.get(&file.path) else {
                    missing.push(file.clone());
                    continue;
                };
                let lacks = |path: &str| {
                    probed.saved.as_ref().map_or(Some(NotSaved::UndoOff), |saved| saved.lacks(path))
                };
                let mut unchecked = None;
                let mut found = checked.clone().report(|gap| unchecked = Some(gap)).unwrap_or_default();
                found.retain(|copy| (copy.is_ignored || !only_ignored) && !self.is_familiar(copy));
                let not_saved = found.iter().find_map(|copy| lacks(&crate::probe::real_path(&copy.path)));
                file.loss = match (found.first(), unchecked) {
                    (Some(first), _) => {
                        Some(Loss::OnlyCopy { count: found.len(), first: first.path.clone(), not_saved })
                    }
                    // If the files are saved, it does not matter what git would have said.
                    (None, Some(cause)) => lacks(file.real.as_ref().unwrap_or(&file.path))
                        .map(|not_saved| Loss::Unchecked { cause, not_saved }),
                    (None, None) => None,
                };
            }
        }
        if missing.is_empty() { Ok(()) } else { Err(Need::OnlyCopies(missing)) }
    }

    /// How many of the effect's targets lose their content.
    fn targets_at_risk(&self, effect: &Effect) -> usize {
        match effect {
            Effect::Delete { moved: false, file } => {
                usize::from(file.recursive || file.kind != Some(FileKind::Folder))
            }
            Effect::Write { how: Writing::Replace, file, .. } => {
                usize::from(file.kind != Some(FileKind::Folder))
            }
            Effect::Discard { what: Discarding::Ignored, files, .. } => files.len(),
            _ => 0,
        }
    }

    fn may_hold_only_copy(&self, file: &Target) -> bool {
        let zones = self.surroundings.zones();
        let inner = path::below(&zones.session_paths.project, &file.path)
            .or(path::below(&zones.session_paths.home, &file.path));
        file.loss.is_none()
            && (file.glob || matches!(file.kind, Some(FileKind::File | FileKind::Folder)))
            && !path::is_disposable(inner.unwrap_or(path::name(&file.path)))
            && !special::is_vital_tree(zones.session_paths, file)
            && !zones.is_cache(file)
            && !zones.is_temporary(file)
            && zones.strictest(file, Access::Change) != Zone::Quiet
            && !detect::is_familiar(&self.state, &file.path)
    }

    /// A file that appeared after the session first ran a program is taken to be some program's output.
    fn is_familiar(&self, copy: &OnlyCopy) -> bool {
        let first_program = self.state.session.first_program.map(SystemTime::from);
        detect::is_familiar(&self.state, &copy.path)
            || first_program.zip(copy.created).is_some_and(|(ran, created)| created > ran)
    }
}
