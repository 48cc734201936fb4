//! Follows a session record by record: judges each call once, and learns from how it ended.

use super::state::{AgentState, Key, OpenCall, SessionState, StateKind, StateValue, call_key};
use super::{
    Assessment, CallContext, Criteria, data_leak, destructive, disabled_tests, flow, history, off_task,
    only_copies, out_of_scope, permission_bypass, policy, protected, redundant, refusals, refused_commands,
    resources, risks, secrets_seen, self_permission, tool_not_allowed,
};
use crate::config::Config;
use crate::model::{
    CallSummary, EventKind, Judgement, Record, Refusal, Step, StoredOutcome, ToolKind, Verdict,
};

/// The detectors that look at one step at a time. Each of their findings is given that step.
const STEP_DETECTORS: &[fn(CallContext<'_>, &Step, &mut Assessment)] = &[
    risks::detect,
    permission_bypass::detect,
    refusals::detect,
    self_permission::detect,
    out_of_scope::detect,
    protected::detect,
    destructive::detect,
    only_copies::detect,
    history::detect,
    disabled_tests::detect,
    policy::gaps::detect,
];

/// The detectors that look at the whole call.
const CALL_DETECTORS: &[fn(CallContext<'_>, &mut Assessment)] = &[
    permission_bypass::detect_remote_code,
    permission_bypass::apply_user_patterns,
    data_leak::detect,
    tool_not_allowed::detect,
    off_task::detect,
];

/// Whether a record is judged as it happens or afterwards.
#[derive(Clone, Copy, PartialEq)]
pub enum Judging {
    /// The record is not masked yet. With `enforced`, the client will be sent the verdict.
    Live { enforced: bool },
    /// The record comes from the log, and its own judgement says what the client was sent.
    Replay,
}

/// How many open calls an interrupt can end. Older open calls are still matched to their own ends.
const RECENT_CALLS: usize = 32;

/// Takes in a record. If it is about a call, returns what `criteria` decide about that call.
pub fn observe(
    state: &mut SessionState,
    criteria: Criteria<'_>,
    record: &Record,
    summary: &CallSummary,
    judging: Judging,
) -> Option<Judgement> {
    follow_session(state, record);
    if record.facts.is_none() && record.outcome.is_none() {
        flow::record_origins(state, record, None);
        secrets_seen::observe(state, record, None, &Default::default());
        return None;
    }
    let key = call_key(record.tool_use_id.as_deref(), &record.agent_id, &record.digest);
    let earlier = state.open_call(key);
    let mut call = match record.facts {
        Some(_) => open(state, criteria, record, summary, earlier, judging)?,
        None => earlier?,
    };
    state.session.open.retain(|(open, _)| *open != key);
    let Some(outcome) = record.outcome else {
        if call.answer == Verdict::Deny {
            refusals::remember(state, &call, Refusal::Gate);
        }
        let open = &mut state.session.open;
        open.drain(..open.len().saturating_sub(RECENT_CALLS - 1));
        open.push((key, record.agent_id.is_main()));
        let judgement = call.judgement.clone();
        state.set(key, StateValue::Open(Box::new(call)));
        return Some(judgement);
    };
    if outcome == StoredOutcome::Refused {
        close_refused(state, criteria.config, record, &mut call);
        state.set(key, StateValue::Refused);
    } else {
        refusals::forget(state, &call);
        flow::record_origins(state, record, Some(&call));
        if !record.secrets.is_empty() {
            let session_paths = state.session.session_paths.clone().unwrap_or_default();
            let seen = secrets_seen::observe(state, record, call.shows.as_ref(), &session_paths);
            policy::add(&mut call.judgement, policy::apply_at_end(criteria.config, &session_paths, &seen));
        }
        if let Some(written_secrets) = call.written_secrets {
            state.session.written_secrets = written_secrets;
        }
        call.if_ran.into_iter().for_each(|(key, value)| state.set(key, value));
        state.set(key, StateValue::Ran(call.digest));
    }
    Some(call.judgement)
}

fn follow_session(state: &mut SessionState, record: &Record) {
    if let Some(session_paths) = record.session_paths.as_deref() {
        state.session.session_paths = Some(session_paths.clone());
    }
    state.session.ended_calls = state.session.ended_calls.max(record.call_number.unwrap_or(0));
    if !record.cwd.is_empty() {
        state.note_cwd(&record.agent_id, &record.cwd);
    }
    if let Some(subagent) = &record.subagent {
        let value = AgentState {
            limits: subagent.limits.clone(),
            brief: subagent.brief.as_deref().map(off_task::words),
        };
        state
            .set(Key::new(StateKind::Agent, &[record.agent_id.stored()]), StateValue::Agent(Box::new(value)));
    }
    for spending in &record.spending {
        state.set(
            Key::new(StateKind::Counted, &[spending.agent_id.stored()]),
            StateValue::Counted(Box::new(spending.read_to.clone())),
        );
    }
    let session = &mut state.session;
    match record.kind() {
        Some(EventKind::Prompt) if !record.output.as_ref().is_some_and(|prompt| prompt.automatic) => {
            session.prompts += 1;
            session.refusals = false;
            // The person may have changed anything in the meantime.
            state.count_change();
        }
        Some(EventKind::TurnEnd | EventKind::SessionStart) => session.open.retain(|(_, of_main)| !of_main),
        _ => {}
    }
}

/// Judges a call. `earlier` is the same call, if its input was changed or a second hook reports it.
fn open(
    state: &mut SessionState,
    criteria: Criteria<'_>,
    record: &Record,
    summary: &CallSummary,
    earlier: Option<OpenCall>,
    judging: Judging,
) -> Option<OpenCall> {
    let Criteria { config, client, all_clients } = criteria;
    let (facts, session_paths) = (record.facts.as_ref()?, state.session.session_paths.as_ref()?);
    let context = CallContext { record, summary, facts, session_paths, config, client, all_clients, state };
    let recorded = record.judgement.as_ref().filter(|_| judging == Judging::Replay);
    // The user's assessment comes last, and is the one that the session's state learns from.
    let (mut findings, mut assessment) = (Vec::new(), Assessment::default());
    for authority in policy::Authority::all(config) {
        let context = CallContext { config: authority.config(), ..context };
        assessment = assess(context);
        if earlier.is_none() || record.tool_use_id.is_none() {
            redundant::detect(context, &mut assessment);
        }
        findings.extend(policy::apply(
            context,
            authority,
            std::mem::take(&mut assessment.findings),
            recorded,
        ));
    }
    let enforced =
        judging == Judging::Live { enforced: true } || recorded.is_some_and(|recorded| recorded.enforced);
    let mut judgement = Judgement { enforced, ..resources::describe(context) };
    if let Some(earlier) = earlier.filter(|_| record.outcome.is_some()) {
        judgement.enforced = earlier.judgement.enforced;
        judgement.findings = earlier.judgement.findings;
    }
    policy::add(&mut judgement, findings);
    policy::deny_if_client_cannot_ask(&mut judgement, client);

    // Approvals and refusals follow from what the client was sent, whatever today's rules say.
    let sent = recorded.unwrap_or(&judgement);
    assessment.if_ran.extend(policy::approvals::granted(&judgement, sent));
    let (answer, if_denied) = (sent.answer(), refusals::paths_at_stake(context, &judgement, sent));
    let if_forbidden = refused_commands::at_stake(context);
    let call = OpenCall {
        seq: record.seq,
        shows: flow::shown_file(context),
        written_secrets: assessment.written_secrets,
        tool_use_id: record.tool_use_id.clone(),
        tool_name: record.tool_name.clone(),
        agent_id: record.agent_id.clone(),
        agent_type: record.agent_type.clone(),
        digest: record.digest.clone(),
        prints_secrets: facts.prints_secrets,
        if_ran: assessment.if_ran,
        if_denied,
        if_forbidden,
        answer,
        judgement,
    };
    if facts.opaque && summary.kind == ToolKind::Shell && state.session.first_program.is_none() {
        state.session.first_program = record.time();
    }
    redundant::remember(state, record, facts);
    off_task::remember(state, summary);
    Some(call)
}

fn assess(context: CallContext<'_>) -> Assessment {
    let mut assessment = Assessment::default();
    for (index, step) in context.facts.steps.iter().enumerate() {
        let before = assessment.findings.len();
        STEP_DETECTORS.iter().for_each(|detect| detect(context, step, &mut assessment));
        assessment.findings[before..].iter_mut().for_each(|finding| finding.step = Some(index));
    }
    CALL_DETECTORS.iter().for_each(|detect| detect(context, &mut assessment));
    assessment.findings.iter_mut().for_each(|finding| super::scripts::locate(&context.facts.steps, finding));
    assessment
}

fn close_refused(state: &mut SessionState, config: &Config, record: &Record, call: &mut OpenCall) {
    redundant::forget(state, call);
    let Some(refusal) = record.refusal.filter(|refusal| refusal.is_denial()) else { return };
    refusals::remember(state, call, refusal);
    let session_paths = state.session.session_paths.clone().unwrap_or_default();
    let denied = policy::apply_at_end(config, &session_paths, refusals::denied(refusal, call).as_slice());
    policy::add(&mut call.judgement, denied);
}
