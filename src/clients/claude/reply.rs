//! The JSON that Claude Code reads from a hook's standard output.

use serde_json::json;

use crate::clients::{Decision, MASK_NOTE, Objection};

/// `None` when there is nothing to say, which leaves the client's own permission flow alone.
pub fn encode(decision: Decision) -> Option<String> {
    let decide = |decision: &str, reason: &str| {
        json!({"hookSpecificOutput": {
            "hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason,
        }})
    };
    let mut reply = match &decision.objection {
        Some(Objection::Deny(reason)) => decide("deny", reason),
        Some(Objection::Ask(reason)) => decide("ask", reason),
        Some(Objection::Veto(reason)) => json!({"decision": "block", "reason": reason}),
        None if decision.replacement.is_some() => {
            json!({"hookSpecificOutput": {"hookEventName": "PostToolUse", "additionalContext": MASK_NOTE}})
        }
        None if decision.messages.is_empty() => return None,
        None => json!({}),
    };
    // The output may be large, so it is moved into the reply. `json!` would copy it.
    if let (None, Some(output)) = (decision.objection, decision.replacement) {
        reply["hookSpecificOutput"]["updatedToolOutput"] = output;
    }
    if !decision.messages.is_empty() {
        reply["systemMessage"] = decision.messages.join("\n").into();
    }
    serde_json::to_string(&reply).ok()
}
