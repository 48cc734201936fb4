//! Takes out of a record what the log must not hold.

use std::borrow::Cow;

use serde_json::Value;

use crate::clients::{self, Action, fields};
use crate::content::{self, Masker, has_mask};
use crate::model::{
    AbsPath, AgentId, Capture, Effect, Finding, GitRef, Host, Loss, MaskedText, Output, Record, Repair,
    Source, Spending, Step, Target, ToolKind,
};
use crate::shell;

/// Longer than any command that pd analyses.
const MAX_TEXT: usize = (1 << 20) + 1024;
/// For text that repeats a part of the input.
const MAX_EXCERPT: usize = 1024;
const MAX_PATH: usize = 4096;
const MAX_ID: usize = 256;
const PERMISSION_MODES: &[&str] = &["default", "plan", "acceptEdits", "auto", "dontAsk", "bypassPermissions"];

/// Shows the masker all of a record's own text, so that a value found in one field is masked in the others.
pub fn learn(masker: &mut Masker<'_>, record: &Record) {
    // Whole fields come first, so that a password with punctuation in it is one value.
    let mut secrets = content::secret_fields(&record.tool_name, &record.tool_input);
    let command = record.action.as_ref().filter(|action| action.kind == ToolKind::Shell);
    if let Some(command) = command {
        secrets.extend(shell::secrets_in_script(&command.text));
        if let Action::PowerShell { .. } =
            clients::get(record.client).action(&record.tool_name, &record.tool_input)
        {
            secrets.extend(shell::secrets_in_powershell(&command.text));
        }
    }
    secrets.iter().for_each(|secret| masker.learn_secret(secret));
    learn_value(masker, "", &record.tool_input, command.map_or("", |command| &command.text));
    let brief = record.subagent.as_ref().and_then(|subagent| subagent.brief.as_ref());
    [record.prompt.as_ref(), record.reason.as_ref(), brief]
        .into_iter()
        .flatten()
        .for_each(|text| learn_text(masker, "", text, ""));
    // Quotes and variables can hide a value in a command that shows once its words are expanded.
    let steps = record.facts.iter().flat_map(|facts| &facts.steps);
    // The commands of an opened script are in no other text of the record.
    for step in steps.clone().filter(|step| step.in_script) {
        let line: String =
            step.argv.iter().map(|word| format!("'{}' ", word.replace('\'', r"'\''"))).collect();
        shell::secrets_in_script(&line).iter().for_each(|secret| masker.learn_secret(secret));
    }
    steps.filter_map(Step::command).for_each(|command| masker.learn(&command));
}

fn learn_value(masker: &mut Masker<'_>, name: &str, value: &Value, command: &str) {
    match value {
        Value::String(text) => learn_text(masker, name, text, command),
        Value::Array(items) => items.iter().for_each(|item| learn_value(masker, name, item, command)),
        Value::Object(fields) => {
            fields.iter().for_each(|(name, item)| learn_value(masker, name, item, command))
        }
        _ => {}
    }
}

/// `name` is that of the field which holds the text. The call's own `command` is not parsed again.
fn learn_text(masker: &mut Masker<'_>, name: &str, text: &str, command: &str) {
    if content::is_secret_name(name)
        || ["cookie", "cookies", "key", "auth"].iter().any(|each| name.eq_ignore_ascii_case(each))
    {
        masker.learn(&format!("{name}={text}"));
    } else {
        masker.learn(text);
    }
    shell::secrets_in_text(text, command).iter().for_each(|secret| masker.learn_secret(secret));
}

/// Replaces file bodies by their size.
pub fn drop_bodies(input: &mut Value, writes: bool) {
    match input {
        Value::Array(items) => items.iter_mut().for_each(|item| drop_bodies(item, writes)),
        Value::Object(fields) => {
            for (name, value) in fields {
                match value {
                    Value::String(body) if fields::is_body(name, writes) => {
                        *body = format!("[{} bytes]", body.len())
                    }
                    _ => drop_bodies(value, writes),
                }
            }
        }
        _ => {}
    }
}

/// Masks every piece of text in a record.
pub fn mask(masker: &Masker<'_>, record: &mut Record) {
    let text = |text: &mut String| mask_text(masker, text, MAX_TEXT);
    mask_value(masker, &mut record.tool_input);
    let brief = record.subagent.as_mut().and_then(|subagent| subagent.brief.as_mut());
    let prose = [record.prompt.as_mut(), record.reason.as_mut(), brief];
    prose.into_iter().flatten().chain([&mut record.cwd, &mut record.transcript_path]).for_each(text);
    if let Some(session_paths) = &mut record.session_paths {
        let single = [
            &mut session_paths.home,
            &mut session_paths.project,
            &mut session_paths.config,
            &mut session_paths.audit,
        ];
        single
            .into_iter()
            .chain(&mut session_paths.also_project)
            .chain(&mut session_paths.scratch)
            .chain(&mut session_paths.own_files)
            .for_each(|path| mask_path(masker, path));
    }
    record.facts.iter_mut().flat_map(|facts| &mut facts.steps).for_each(|step| mask_step(masker, step));
    let findings = record.judgement.iter_mut().flat_map(|judgement| &mut judgement.findings);
    findings.for_each(|finding| mask_finding(masker, finding));
    record
        .secrets
        .iter_mut()
        .flat_map(|secret| &mut secret.name)
        .for_each(|name| mask_text(masker, name, MAX_ID));
    record.unknown_fields.truncate(64);
    record.unknown_fields.iter_mut().for_each(|name| mask_text(masker, name, MAX_ID));
    identifiers(record).for_each(|id| mask_text(masker, id, MAX_ID));
}

fn identifiers(record: &mut Record) -> impl Iterator<Item = &mut String> {
    let Record {
        event,
        agent_id,
        agent_type,
        tool_name,
        tool_use_id,
        prompt_id,
        permission_mode,
        output,
        spending,
        ..
    } = record;
    let spent = spending.iter_mut().flat_map(|Spending { agent_id, requests, read_to }| {
        let of_requests =
            requests.iter_mut().flat_map(|request| request.calls.iter_mut().chain([&mut request.model]));
        subagent_id(agent_id).into_iter().chain([&mut read_to.message]).chain(of_requests)
    });
    let started = output.as_mut().and_then(|output| output.started.as_mut());
    [event, agent_type, tool_name, prompt_id]
        .into_iter()
        .chain(subagent_id(agent_id))
        .chain(tool_use_id)
        .chain(permission_mode)
        .chain(started)
        .chain(spent)
}

fn subagent_id(agent: &mut AgentId) -> Option<&mut String> {
    if let AgentId::Subagent(id) = agent { Some(id) } else { None }
}

/// Masks a text, and then cuts it to `limit`. Cutting first could leave half a secret, which would not be recognised.
fn mask_text(masker: &Masker<'_>, text: &mut String, limit: usize) {
    if let Cow::Owned(masked) = masker.mask(text) {
        *text = masked;
    }
    if text.len() > limit {
        text.truncate((0..=limit).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0));
        text.push('…');
    }
}

fn mask_value(masker: &Masker<'_>, value: &mut Value) {
    match value {
        Value::String(text) => mask_text(masker, text, MAX_TEXT),
        Value::Number(number) => {
            if let Cow::Owned(masked) = masker.mask(&number.to_string()) {
                *value = masked.into();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| mask_value(masker, item)),
        Value::Object(fields) => {
            for (mut name, mut item) in std::mem::take(fields) {
                mask_text(masker, &mut name, MAX_TEXT);
                mask_value(masker, &mut item);
                fields.insert(name, item);
            }
        }
        Value::Null | Value::Bool(_) => {}
    }
}

fn mask_path(masker: &Masker<'_>, path: &mut AbsPath) {
    let mut text = path.to_string();
    mask_text(masker, &mut text, MAX_PATH);
    if *path != *text {
        *path = text.into();
    }
}

fn mask_step(masker: &Masker<'_>, step: &mut Step) {
    // The words are masked together, since a value may be recognised by the option before it.
    if let Some(command) = step.command() {
        let mut masked = command.clone();
        mask_text(masker, &mut masked, MAX_EXCERPT);
        if masked != command {
            step.argv = masked.split(' ').map(String::from).collect();
        }
    }
    step.canonical.iter_mut().for_each(|command| mask_text(masker, command, MAX_EXCERPT));
    step.cwd
        .iter_mut()
        .chain(step.gaps.iter_mut().flat_map(|gap| &mut gap.path))
        .for_each(|path| mask_path(masker, path));
    step.effects.iter_mut().for_each(|effect| mask_effect(masker, effect));
}

fn mask_effect(masker: &Masker<'_>, effect: &mut Effect) {
    for Target { path, real, repo, loss, .. } in effect.targets_mut() {
        let lost = match loss {
            Some(Loss::Work { first, .. }) => first.as_mut(),
            Some(Loss::OnlyCopy { first, .. }) => Some(first),
            _ => None,
        };
        [Some(path), real.as_mut(), repo.as_mut(), lost]
            .into_iter()
            .flatten()
            .for_each(|path| mask_path(masker, path));
    }
    let mask_source = |source: &mut Source| {
        if let Source::Network(Host::Named(name)) | Source::Variable { name, .. } = source {
            mask_text(masker, name, MAX_EXCERPT);
        }
    };
    match effect {
        Effect::Send { host: Host::Named(text), .. } | Effect::Risky { what: text, .. } => {
            mask_text(masker, text, MAX_EXCERPT)
        }
        Effect::Discard { repo, .. }
        | Effect::Stage { repo, .. }
        | Effect::Stash { repo, .. }
        | Effect::Unstash { repo, .. } => mask_path(masker, repo),
        Effect::DropRef { repo, name, .. } => {
            mask_path(masker, repo);
            if let GitRef::Branch(name) | GitRef::Stash(name) = name {
                mask_text(masker, name, MAX_ID);
            }
        }
        Effect::Execute { code } => mask_source(code),
        _ => {}
    }
    effect.payload_mut().into_iter().flatten().for_each(mask_source);
}

/// Masks the texts that the gate's reply quotes. If the subject changes, they are kept for a replay.
fn mask_finding(masker: &Masker<'_>, finding: &mut Finding) {
    let texts = [&mut finding.subject, &mut finding.summary].into_iter().chain(&mut finding.host);
    texts.for_each(|text| mask_text(masker, text, MAX_PATH));
    finding.path.iter_mut().for_each(|path| mask_path(masker, path));
    if finding.subjects().any(has_mask) {
        finding.masked =
            Some(MaskedText { subject: finding.subject.clone(), summary: finding.summary.clone() });
    }
}

/// A record built from the allowlist of `capture: metadata`: ids, times, outcome, classes, tags and verdict.
pub fn metadata(mut record: Record) -> Record {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_.:-/@[]".contains(&byte);
    identifiers(&mut record).filter(|id| !id.bytes().all(plain)).for_each(|id| *id = "invalid".into());
    for finding in record.judgement.iter_mut().flat_map(|judgement| &mut judgement.findings) {
        (finding.masked, finding.id) = (None, None);
    }
    let known = |mode: String| if PERMISSION_MODES.contains(&mode.as_str()) { mode } else { "other".into() };
    Record {
        v: record.v,
        ts: record.ts,
        event: record.event,
        client: record.client,
        session_id: record.session_id,
        agent_id: record.agent_id,
        agent_type: record.agent_type,
        tool_name: record.tool_name,
        tool_input: Value::Object(Default::default()),
        decision: record.decision,
        permission_mode: record.permission_mode.map(known),
        tool_use_id: record.tool_use_id,
        duration_ms: record.duration_ms,
        prompt_id: record.prompt_id,
        digest: record.digest,
        judgement: record.judgement,
        permit: record.permit,
        provenance: record.provenance,
        call_number: record.call_number,
        outcome: record.outcome,
        refusal: record.refusal,
        output: record.output.map(|output| Output {
            prints: Vec::new(),
            runs: String::new(),
            started: None,
            ..output
        }),
        spending: record.spending,
        reported: record.reported,
        fault: record.fault,
        notices: record.notices,
        capture: Capture::Metadata,
        ..Record::default()
    }
}

/// What retention leaves of a record in the log: its metadata, and the fields that were added when it was appended.
///
/// `verify --against` expects just this of records that earlier releases stripped, so a field that they dropped must
/// stay out, and one that they kept must stay in.
pub fn stripped(mut record: Record) -> Record {
    // agent-pd takes these from the payload as they come.
    if !record.ts.bytes().all(|byte| byte.is_ascii_digit() || b"TZ:.+- ".contains(&byte)) {
        record.ts.clear();
    }
    record.decision.take_if(|decision| decision != "deny");
    for repair in &mut record.repairs {
        if let Repair::Fragment { sha256, .. } = repair {
            sha256.clear();
        }
    }
    Record {
        seq: record.seq,
        agent_label: record.agent_label.take(),
        imported: record.imported,
        repairs: std::mem::take(&mut record.repairs),
        ..metadata(record)
    }
}
