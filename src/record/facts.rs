//! Works out a call's facts, before anything in it is masked.

use super::Machine;
use crate::claude::payload::{Payload, ToolCall};
use crate::claude::settings::Request;
use crate::claude::tools;
use crate::detect::{Access, Memory, Topic, Zone, Zones, special};
use crate::model::{Effect, Event, Facts, Reading, ToolKind, path};
use crate::probe;
use crate::rules::Rules;
use crate::shell::{Analysis, Context};

pub fn gather(
    payload: &Payload,
    call: &ToolCall,
    machine: &Machine,
    rules: &Rules,
    memory: &Memory,
) -> Facts {
    let place = machine.place();
    let zones = Zones { place, rules };
    let (mut analysis, cwd) = analyse(payload, call, machine, memory);
    let gist = tools::gist(&call.name, &call.input);
    let first = analysis.effects.first();
    let request = Request {
        tool: &call.name,
        analysis: (gist.kind == ToolKind::Shell).then_some(&analysis),
        path: first.and_then(Effect::file).map(|file| file.path.as_str()),
        host: first.and_then(
            |effect| if let Effect::Send { host, .. } = effect { Some(host.as_str()) } else { None },
        ),
        cwd: &cwd,
    };
    let allowed = machine.settings().allows(&request);

    if let Some(fault) = payload.fault {
        analysis.effects =
            vec![tools::unanalysed(fault.kind.describe())].into_iter().chain(analysis.effects).collect();
    }
    let mut effects = probe::examine(analysis.effects, zones, machine.disk);
    let is_settings =
        |file: &_| special::is_settings(place, file) && zones.of(file, Access::Change) != Zone::Quiet;
    effects.extend(tools::disables_hooks(&effects, &gist.text, is_settings));
    let shows_secrets = |effect: &Effect| matches!(effect, Effect::Read { file, how: Reading::Shown } if zones.of(file, Access::Read) == Zone::Sensitive);
    Facts {
        prints_secrets: analysis.prints_secrets || effects.iter().any(shows_secrets),
        effects,
        commands: analysis.commands,
        allowed,
        opaque: analysis.opaque,
        polls: analysis.polls,
    }
}

/// The call's analysis, and the folder in which it started.
fn analyse(payload: &Payload, call: &ToolCall, machine: &Machine, memory: &Memory) -> (Analysis, String) {
    let from = |cwd: String| {
        (tools::analyse(&call.name, &call.input, Context { cwd: &cwd, home: &machine.home }), cwd)
    };
    let (analysis, cwd) = from(path::resolve(&machine.start, &payload.cwd));
    // After the main agent's call, `cwd` has already followed the call's own `cd`.
    let moved = payload.kind() == Some(Event::PostToolUse)
        && payload.agent_id.is_empty()
        && analysis.commands.iter().any(|command| matches!(command.split(' ').next(), Some("cd" | "pushd")));
    if moved {
        from(memory.text(Topic::Cwd, "").unwrap_or_else(|| machine.start.clone()))
    } else {
        (analysis, cwd)
    }
}
