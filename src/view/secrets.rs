//! The list of secrets, for a terminal or as JSON.

use std::collections::BTreeSet;
use std::io::{self, Write};

use owo_colors::OwoColorize;
use serde_json::{Value, json};

use super::{json, safe, style};
use crate::content::describe::{self, Provider};
use crate::model::{SessionPaths, Severity};
use crate::replay::Secret;

/// How many hosts or files one line names.
const MAX_NAMED: usize = 3;

pub fn provider(secret: &Secret) -> Option<Provider> {
    describe::provider(&secret.seen.kind, secret.seen.name.as_deref())
}

/// "GITHUB_TOKEN (GitHub)"
pub fn title(secret: &Secret) -> String {
    let provider = provider(secret)
        .filter(|_| secret.seen.name.is_some())
        .map(|provider| format!(" ({})", provider.name));
    secret.seen.label() + &provider.unwrap_or_default()
}

pub fn text(
    out: &mut impl Write,
    secrets: &[Secret],
    examples: usize,
    paths: &SessionPaths,
    width: usize,
) -> io::Result<()> {
    let exposed = secrets.iter().filter(|secret| secret.needs_rotation()).count();
    match (exposed, secrets.len() - exposed) {
        (0, 0) => writeln!(out, "{}", "No secret was seen.".green())?,
        (_, 0) => writeln!(out, "{}", format!("{} to rotate", style::count(exposed, "secret")).bold())?,
        (_, kept) => writeln!(
            out,
            "{} · {kept} kept from the model",
            format!("{} to rotate", style::count(exposed, "secret")).bold()
        )?,
    }
    for secret in secrets {
        let (state, severity) = match (secret.sent_to.is_empty(), secret.reached_model) {
            (false, _) => ("SENT", Severity::Critical),
            (true, true) => ("SEEN", Severity::High),
            (true, false) => ("MASKED", Severity::Info),
        };
        let (state, digits) = (format!("{state:<8}"), secret.seen.fingerprint.digits());
        writeln!(
            out,
            "\n{}{}  {}",
            state.style(style::severity(severity)),
            safe::fit(&title(secret), width - 18).bold(),
            digits.dimmed()
        )?;
        let list = |names: &BTreeSet<String>| {
            let more = names.len().checked_sub(MAX_NAMED + 1).map(|more| format!("and {} more", more + 1));
            names.iter().take(MAX_NAMED).map(|name| paths.short(name)).chain(more).collect::<Vec<_>>()
        };
        let model = if secret.reached_model { "reached the model" } else { "never reached the model" };
        let when = format!(
            "{} · {} · {model}",
            style::span(secret.first_seen, secret.last_seen),
            style::count(secret.sessions.len(), "session")
        );
        let rows = [
            ("from", vec![safe::fit(&paths.short(&secret.source), width - 20)]),
            ("when", safe::wrap(&when, width - 20)),
            ("sent to", list(&secret.sent_to)),
            ("written to", list(&secret.written_to)),
            ("in clear in", list(&secret.transcripts)),
            (
                "revoke at",
                provider(secret)
                    .and_then(|provider| provider.revoke_at)
                    .map(String::from)
                    .into_iter()
                    .collect(),
            ),
        ];
        for (label, values) in rows {
            for (index, value) in values.iter().enumerate() {
                writeln!(
                    out,
                    "{:8}{:<12}{}",
                    "",
                    if index == 0 { label } else { "" }.dimmed(),
                    safe::line(value)
                )?;
            }
        }
    }
    if examples > 0 {
        let folded = format!(
            "Left out: {} from tests, documentation or placeholders; -v lists them.",
            style::count(examples, "value")
        );
        writeln!(out, "\n{}", folded.dimmed())?;
    }
    Ok(())
}

pub fn as_json(secret: &Secret) -> Value {
    let provider = provider(secret);
    json!({
        "fingerprint": secret.seen.fingerprint.digits(),
        "name": secret.seen.name,
        "kind": Some(&secret.seen.kind).filter(|kind| !kind.is_empty()),
        "provider": provider.as_ref().map(|provider| &provider.name),
        "revoke_at": provider.as_ref().and_then(|provider| provider.revoke_at),
        "example": secret.seen.is_example,
        "source": secret.source,
        "first_seen": secret.first_seen.map(json::timestamp),
        "last_seen": secret.last_seen.map(json::timestamp),
        "sessions": secret.sessions,
        "clients": secret.clients,
        "reached_model": secret.reached_model,
        "sent_to": secret.sent_to,
        "written_to": secret.written_to,
        "transcripts": secret.transcripts,
    })
}
