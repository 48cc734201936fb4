//! Works out what a call does, and looks at the machine for it. This reads no session state and needs no lock.

use std::collections::HashMap;
use std::path::Path;

use super::Machine;
use super::machine::Disk;
use crate::clients::{self, Action, Call, Decoded, Ending, Event};
use crate::config::Config;
use crate::content::{Fingerprinter, Scanner};
use crate::model::{
    AbsPath, Checked, CommandRisk, Effect, Facts, GitState, NotSaved, Reading, Source, Step, Tag, Target,
    Writing, path,
};
use crate::probe::{self, Moment, Observation, OnlyCopy, Probe, scripts};
use crate::shell::{Analysis, Context, Reader};
use crate::sys::{disk, panics};
use crate::undo::{Recording, SavedCall};
use crate::zones::{Access, Zone, Zones, special};

/// Some detectors compare each effect of a call with every other.
const MAX_STEPS: usize = 5_000;
const MAX_SETTINGS_BYTES: u64 = 8 << 20;

/// What the probes have found for one event.
#[derive(Default)]
pub struct Probed {
    /// By the call's index in the event.
    pub calls: HashMap<usize, (Facts, Vec<Observation>)>,
    /// Whether git would track a file; `None` outside a repository.
    pub tracking: HashMap<AbsPath, Checked<Option<GitState>>>,
    /// The files at a path that git could not bring back.
    pub only_copies: HashMap<AbsPath, Checked<Vec<OnlyCopy>>>,
    /// What undo saved before the call; `None` if undo is off.
    pub saved: Option<SavedCall>,
}

/// A probe that an event turns out to need.
pub enum Need {
    /// The facts of the calls with these indexes. `earlier_cwd` is the main agent's folder before the event.
    Calls { indexes: Vec<usize>, earlier_cwd: Option<String> },
    /// Whether git would track these files, which may receive a secret.
    Tracking(Vec<AbsPath>),
    /// Which of the files in these targets exist nowhere else.
    OnlyCopies(Vec<Target>),
}

/// All that probing and judging are given besides the event and the session's state.
pub struct Surroundings<'a> {
    pub machine: Machine,
    pub config: &'a Config,
    pub fingerprinter: Fingerprinter,
    /// Tags that the caller says each call carries.
    pub declared: Vec<Tag>,
    /// `None` if undo is off.
    pub undo: Option<Recording<'a>>,
    /// Whether to judge as if undo had saved every file, without saving any.
    pub assumes_saved: bool,
}

impl Surroundings<'_> {
    pub fn zones(&self) -> Zones<'_> {
        Zones { session_paths: self.machine.session_paths(), config: self.config, clients: clients::PROFILES }
    }

    /// A scanner for this text. The user's own addresses are looked up only if the text may hold one.
    pub fn scanner(&self, text: &str, sensitive: bool) -> Scanner<'_> {
        let own_emails = if text.contains('@') { self.machine.own_emails() } else { &[] };
        Scanner { markers: &self.config.markers, own_emails, sensitive }
    }

    /// Runs the probes that an event needs whatever the session's state is.
    pub fn probe_ahead(&self, decoded: &Decoded) -> Probed {
        let mut probed = Probed::default();
        if decoded.event.is_gate() {
            self.probe(decoded, Need::Calls { indexes: vec![0], earlier_cwd: None }, &mut probed);
        }
        probed
    }

    pub fn probe(&self, decoded: &Decoded, need: Need, probed: &mut Probed) {
        let moment = match decoded.event {
            _ if self.machine.disk == Disk::Gone => Moment::Past,
            Event::AfterCall(_, Ending::Ran(_) | Ending::Failed(_)) => Moment::After,
            _ => Moment::Before,
        };
        let new_probe = || Probe::new(self.zones(), moment, &self.fingerprinter, self.scanner("", false));
        match need {
            Need::Calls { indexes, earlier_cwd } => {
                for index in indexes {
                    let facts = decoded.event.call(index).map(|call| {
                        self.facts(decoded, call, earlier_cwd.as_deref(), &new_probe(), &mut probed.saved)
                    });
                    probed.calls.insert(index, facts.unwrap_or_default());
                }
            }
            Need::OnlyCopies(targets) => {
                let found = new_probe().only_copies(&targets);
                probed.only_copies.extend(targets.into_iter().map(|target| target.path).zip(found));
            }
            Need::Tracking(files) => {
                let probe = new_probe();
                probed
                    .tracking
                    .extend(files.into_iter().map(|file| (file.clone(), probe.would_track(&file))));
            }
        }
    }

    fn facts(
        &self,
        decoded: &Decoded,
        call: &Call,
        earlier_cwd: Option<&str>,
        probe: &Probe<'_>,
        saved: &mut Option<SavedCall>,
    ) -> (Facts, Vec<Observation>) {
        let (mut analysis, cwd) = self.analyse(decoded, call, earlier_cwd);
        *saved = self
            .undo
            .as_ref()
            .filter(|_| decoded.event.is_gate())
            .map(|undo| self.save(undo, call, &analysis))
            .or(self.assumes_saved.then(SavedCall::default));
        scripts::drop_harmless(&mut analysis.steps, self.zones());
        let allowed = self.machine.settings().and_then(|settings| settings.allows(call, &analysis, &cwd));
        let Analysis { steps, opaque, polls, prints_secrets, .. } = analysis;
        let opaque = opaque || saved.as_ref().is_some_and(|saved| saved.has_more);
        let saving = saved.as_ref().and_then(SavedCall::saving);
        let mut facts = Facts { steps, allowed, opaque, polls, prints_secrets, saving };
        let too_long = truncate(&mut facts.steps).then_some("it has more than 5,000 commands or effects");
        for cause in too_long.into_iter().chain(decoded.fault.map(|fault| fault.kind.describe())) {
            facts.steps.push(Step::with_effects(vec![Effect::unanalysed(cause)]));
        }
        for sources in facts.effects_mut().filter_map(Effect::payload_mut) {
            sources.extend(self.declared.iter().copied().map(Source::Declared));
        }
        log::debug!("the call has {} steps and {} effects", facts.steps.len(), facts.effects().count());
        let observations = probe.examine(&mut facts.steps);
        facts.steps.iter_mut().for_each(|step| self.mark_hooks_off(step, call));
        let project = &self.machine.session_paths().project;
        facts.steps.iter_mut().for_each(|step| super::test_edits::mark(step, call, project, probe.moment));
        let shows_secrets = |effect: &Effect| matches!(effect, Effect::Read { file, how: Reading::Shown | Reading::Unknown } if self.zones().holds_credentials(file));
        facts.prints_secrets = prints_secrets || facts.effects().any(shows_secrets);
        (facts, observations)
    }

    /// A keyed hash that tells a call from another.
    pub fn digest(&self, call: &Call) -> String {
        format!("{:016x}", self.fingerprinter.digest(&call.digest_input()))
    }

    /// Saves the files that a call puts at risk. Its patterns are not expanded yet, so no match is left out.
    fn save(&self, undo: &Recording<'_>, call: &Call, analysis: &Analysis) -> SavedCall {
        let mut effects: Vec<_> =
            analysis.effects().filter(|effect| effect.changes_files()).take(MAX_STEPS).cloned().collect();
        if effects.is_empty() {
            return SavedCall::default();
        }
        probe::follow_links(effects.iter_mut());
        let id = call.id.clone().unwrap_or_else(|| self.digest(call));
        panics::catch(|| undo.before_call(&id, effects.iter(), self.machine.session_paths()))
            .unwrap_or_else(|_| SavedCall::failed(NotSaved::StoreFailed))
    }

    /// The call's analysis, and the folder in which it started.
    fn analyse(&self, decoded: &Decoded, call: &Call, earlier_cwd: Option<&str>) -> (Analysis, AbsPath) {
        let Machine { folders, start, .. } = &self.machine;
        let read = |file: &str| scripts::read(self.zones(), file);
        let reader = (self.machine.disk == Disk::Present).then_some::<Reader>(&read);
        let from = |cwd: AbsPath| (call.analyse(Context { cwd: &cwd, home: &folders.home, reader }), cwd);
        let (analysis, cwd) = from(path::resolve(start, &decoded.cwd));
        // After the main agent's call has run, the payload's folder has already followed the call's own `cd`.
        let changes_folder =
            |step: &Step| step.argv.first().is_some_and(|program| program == "cd" || program == "pushd");
        let has_moved = matches!(decoded.event, Event::AfterCall(_, Ending::Ran(_)))
            && decoded.agent_id.is_main()
            && analysis.steps.iter().filter(|step| !step.in_script).any(changes_folder);
        if has_moved { from(earlier_cwd.map_or(start.clone(), AbsPath::new)) } else { (analysis, cwd) }
    }

    /// Marks a step that writes the setting which turns all hooks off.
    fn mark_hooks_off(&self, step: &mut Step, call: &Call) {
        let turns_off = |text: &str| clients::turns_hooks_off(text);
        let in_source = |source: &Source| matches!(source, Source::Text(text) if turns_off(text));
        // An editor such as `jq` or `sed` is given the setting in its own language, which pd does not evaluate.
        let in_command = || matches!(&call.action, Action::Shell { text, .. } | Action::PowerShell { text, .. } if turns_off(text));
        let is_settings = |file| {
            special::is_settings(self.zones(), file)
                && self.zones().strictest(file, Access::Change) != Zone::Quiet
        };
        let written = step.effects.iter().find_map(|effect| match effect {
            Effect::Write { file, from, .. }
                if is_settings(file) && (from.iter().any(in_source) || in_command()) =>
            {
                Some(file.path.to_string())
            }
            _ => None,
        });
        step.effects.extend(written.map(|what| Effect::Risky { risk: CommandRisk::DisablesHooks, what }));
    }

    /// The facts of a settings file that has just been changed, if it now turns the hooks off.
    pub fn changed_settings(&self, file: &str) -> Option<Facts> {
        let bytes = disk::read_start(Path::new(file), MAX_SETTINGS_BYTES).ok()?;
        self.machine.client.turns_hooks_off(&String::from_utf8_lossy(&bytes)).then(|| {
            let file = Target::new(file);
            let risk = Effect::Risky { risk: CommandRisk::DisablesHooks, what: file.path.to_string() };
            let effects = vec![Effect::Write { file, how: Writing::Amend, from: Vec::new() }, risk];
            Facts { steps: vec![Step::with_effects(effects)], ..Facts::default() }
        })
    }
}

/// Cuts a call down to [`MAX_STEPS`] steps and as many effects. Returns whether anything was cut.
fn truncate(steps: &mut Vec<Step>) -> bool {
    let (mut was_cut, mut room) = (steps.len() > MAX_STEPS, MAX_STEPS);
    steps.truncate(MAX_STEPS);
    for step in steps {
        was_cut |= step.effects.len() > room;
        step.effects.truncate(room);
        step.parent.take_if(|parent| *parent >= MAX_STEPS);
        room -= step.effects.len();
    }
    was_cut
}
