//! Follows which secrets have reached the model, and which it knows only by their masks.

use super::finding;
use super::state::{Key, SessionState, StateKind, StateValue};
use crate::model::{AbsPath, Act, Finding, Fingerprint, Record, Rule, SessionPaths};

/// A call that shows more secrets than this gets no more findings. `pd secrets` lists them all.
const MAX_FINDINGS: usize = 20;
/// The states of a secret that has reached the model. One in a prompt has no call to carry its finding.
const REPORTED: StateValue = StateValue::At(0);
const UNREPORTED: StateValue = StateValue::At(1);

fn mask_key(digits: &str) -> Key {
    Key::new(StateKind::Mask, &[digits])
}

fn reached_key(value: &Fingerprint) -> Key {
    Key::new(StateKind::Reached, &[&format!("{:x}", value.mac)])
}

/// Whether the session has given the model the mask with these digits.
pub fn has_handed_out(state: &SessionState, digits: &str) -> bool {
    state.session.has_redacted && state.get(mask_key(digits)).is_some()
}

pub fn was_redacted(state: &SessionState, value: &Fingerprint) -> bool {
    has_handed_out(state, &value.digits())
}

/// Whether the model has been given a value's mask, and never the value.
pub fn is_withheld(state: &SessionState, value: &Fingerprint) -> bool {
    was_redacted(state, value) && state.get(reached_key(value)).is_none()
}

/// Takes in a record's secrets. Returns a finding for each real one that reaches the model, at the first call that shows it.
pub fn observe(
    state: &mut SessionState,
    record: &Record,
    file: Option<&AbsPath>,
    session_paths: &SessionPaths,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for secret in &record.secrets {
        let (value, digits) = (&secret.fingerprint, secret.fingerprint.digits());
        if secret.redacted {
            state.session.has_redacted = true;
            state.set(mask_key(&digits), StateValue::At(0));
        } else if !secret.is_example && state.get(reached_key(value)) != Some(REPORTED) {
            state.set(reached_key(value), if record.outcome.is_some() { REPORTED } else { UNREPORTED });
            if !secret.continues && value.tag == crate::model::Tag::Secret && findings.len() < MAX_FINDINGS {
                let subject = format!("{} ({digits})", secret.label());
                let from = file.map_or(String::new(), |file| format!(", from {}", session_paths.short(file)));
                let found = finding(
                    Rule::SecretSeen,
                    Act::Read,
                    &subject,
                    format!("shows the model {subject}{from}"),
                );
                findings.push(Finding { path: file.cloned(), ..found });
            }
        }
    }
    findings
}
