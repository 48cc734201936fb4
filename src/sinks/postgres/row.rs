//! An entry as a row of `agent_audit_log`, and back.
//!
//! Each column takes one part out of the entry's JSON, and `action_details` gets all that is left. So a new field of
//! the entry needs no change here, and none to the table.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::connection::Connection;
use crate::config::Detail;
use crate::query::entry::Entry;
use crate::query::identifier::uuid;
use crate::query::item::Item;
use crate::sinks::Failure;

/// A column's name and type, and where its value is in the entry.
const COLUMNS: [(&str, &str, &[&str]); 17] = [
    ("id", "uuid", &["id"]),
    ("timestamp", "timestamptz", &["timestamp"]),
    ("agent_id", "text", &["agent", "id"]),
    ("session_id", "uuid", &["agent", "session_id"]),
    ("conversation_id", "uuid", &["agent", "conversation_id"]),
    ("action_type", "text", &["action", "type"]),
    ("action_name", "text", &["action", "name"]),
    ("outcome_status", "text", &["outcome", "status"]),
    ("outcome_result", "jsonb", &["outcome", "result"]),
    ("outcome_error", "jsonb", &["outcome", "error"]),
    ("tokens_input", "bigint", &["resources", "tokens_input"]),
    ("tokens_output", "bigint", &["resources", "tokens_output"]),
    ("duration_ms", "bigint", &["resources", "duration_ms"]),
    ("cost_usd", "numeric", &["resources", "cost_usd"]),
    ("permission_level", "text", &["security", "permission_level"]),
    ("resources_accessed", "jsonb", &["security", "resources_accessed"]),
    ("sensitive_data_accessed", "boolean", &["security", "sensitive_data_accessed"]),
];
const DETAILS: &str = "action_details";
/// The key in `action_details` of the values that their columns could not hold as they are.
const EXACT: &str = "exact";
const UNKNOWN: &str = "unknown";
/// What DECIMAL(10,6) cannot reach.
const COST_LIMIT: f64 = 1e4;

/// Takes [`TableSchema::columns`]. It names no conflict target, as that would need the right to SELECT.
pub fn insert() -> String {
    let columns = || COLUMNS.iter().map(|&(name, kind, _)| (name, kind)).chain([(DETAILS, "jsonb")]);
    let names: Vec<_> = columns().map(|(name, _)| format!("\"{name}\"")).collect();
    let arrays: Vec<_> =
        columns().zip(1..).map(|((_, kind), number)| format!("unnest(${number})::{kind}")).collect();
    format!(
        "INSERT INTO agent_audit_log ({}) SELECT {} ON CONFLICT DO NOTHING",
        names.join(", "),
        arrays.join(", ")
    )
}

/// The column limits and key of the actual table, which may not have been created by pd.
pub struct TableSchema {
    /// For each of [`COLUMNS`], the longest text or the largest number that it takes.
    limits: [u64; COLUMNS.len()],
    pub has_key: bool,
}

impl TableSchema {
    /// Every role may read the catalogue.
    pub fn of(connection: &Connection) -> Result<Self, Failure> {
        const NARROW: &str = "SELECT attname::text,
                CASE WHEN atttypid = 'int4'::regtype THEN 2147483647 ELSE atttypmod - 4 END
            FROM pg_attribute WHERE attrelid = 'agent_audit_log'::regclass
            AND (atttypid = 'int4'::regtype OR atttypid = 'varchar'::regtype AND atttypmod > 4)";
        const KEYS: &str =
            "SELECT FROM pg_index WHERE indrelid = 'agent_audit_log'::regclass AND indisunique";
        let narrow = connection.query(NARROW, &[])?;
        let limits = COLUMNS.map(|(name, ..)| {
            let row = narrow.iter().find(|row| row.try_get(0).is_ok_and(|found: &str| found == name));
            row.and_then(|row| row.try_get::<_, i32>(1).ok()).map_or(i64::MAX, i64::from).unsigned_abs()
        });
        Ok(Self { limits, has_key: !connection.query(KEYS, &[])?.is_empty() })
    }

    /// The cells of a batch as text, a column at a time.
    pub fn columns(&self, items: &[Item], detail: Detail) -> Vec<Vec<Option<String>>> {
        let mut columns = vec![Vec::new(); COLUMNS.len() + 1];
        for item in items {
            let (mut rest, mut exact) = (json_of(item, detail), Map::new());
            for ((&(name, kind, path), limit), cells) in COLUMNS.iter().zip(self.limits).zip(&mut columns) {
                let value = take(&mut rest, path);
                let cell = match substitute(&value, kind, limit) {
                    Some(substitute) => {
                        exact.insert(name.into(), value);
                        substitute
                    }
                    None => value,
                };
                cells.push(match cell {
                    Value::Null => None,
                    Value::String(text) => Some(text),
                    other => Some(other.to_string()),
                });
            }
            columns[COLUMNS.len()].push(Some(details(rest, exact)));
        }
        columns
    }
}

fn json_of(item: &Item, detail: Detail) -> Value {
    let mut json = item.json(detail);
    if detail == Detail::Minimal {
        // The eight fields go where a whole entry has them, and the table needs a key and an agent.
        json["resources"]["duration_ms"] = take(&mut json, &["outcome", "duration_ms"]);
        json["action"]["tool"]["tool_use_id"] = take(&mut json, &["action", "tool_use_id"]);
        json["action"]["tool"]["name"] = json!(item.entry.action.name);
        json["id"] = json!(item.entry.id);
        json["agent"]["id"] = UNKNOWN.into();
    }
    // JSONB has no way to hold a NUL.
    if let Some(Value::String(target)) = json.get_mut("target") {
        *target = target.replace('\0', "\u{fffd}");
    }
    json
}

/// What a column gets in place of a value that it would refuse or change.
fn substitute(value: &Value, kind: &str, limit: u64) -> Option<Value> {
    match (kind, value) {
        ("uuid", Value::String(id)) => Some(as_uuid(id)).filter(|stored| stored != id).map(Value::from),
        ("text", Value::String(name)) if name.len() as u64 > limit => Some(json!(name.get(..limit as usize))),
        ("bigint", _) if value.as_u64() > Some(limit) => Some(Value::Null),
        ("numeric", _) if value.as_f64() >= Some(COST_LIMIT) => Some(Value::Null),
        _ => None,
    }
}

/// As a UUID column shows it. An id of another shape is hashed to one.
pub fn as_uuid(id: &str) -> String {
    id.parse::<uuid::fmt::Hyphenated>().map_or_else(|_| uuid(&[id]).to_string(), |parsed| parsed.to_string())
}

/// Whether an entry that was read back had been pushed at `detail: minimal`.
pub fn is_minimal(entry: &Entry) -> bool {
    entry.agent.id.as_str() == UNKNOWN && entry.witness.seq == 0 && entry.action.call_id().is_some()
}

/// What is left of an entry, with the action's identifiers at the top.
fn details(mut rest: Value, exact: Map<String, Value>) -> String {
    let action = into_object(take(&mut rest, &["action"]));
    let mut details = into_object(rest);
    details.extend(action);
    details.insert(EXACT.into(), exact.into());
    details.retain(|_, part| !part.as_object().is_some_and(Map::is_empty));
    Value::from(details).to_string()
}

/// Reads the JSON of a row. Of another tool's row, or a later release's, it keeps the parts that an entry can hold.
pub fn entry(row: &str) -> Option<Entry> {
    let mut row: Value = serde_json::from_str(row).ok()?;
    let mut details = take(&mut row, &[DETAILS]);
    let mut exact = take(&mut details, &[EXACT]);
    for word in ["action_type", "outcome_status", "permission_level"] {
        if let Some(Value::String(word)) = row.get_mut(word) {
            word.make_ascii_lowercase();
        }
    }
    let skeleton = json!({
        "id": UNKNOWN,
        "timestamp": row["timestamp"],
        "agent": {"id": UNKNOWN, "session_id": UNKNOWN},
        "action": {"type": "tool", "name": UNKNOWN},
        "outcome": {"status": row["outcome_status"]},
        "security": {},
        "witness": {"seq": 0},
    });

    let mut parts: Vec<(Vec<&str>, Value)> = Vec::new();
    for (key, part) in details.as_object_mut().into_iter().flatten() {
        match part {
            _ if row["action_type"] == **key => parts.push((vec!["action", key], part.take())),
            Value::Object(fields) => {
                parts.extend(fields.iter_mut().map(|(name, field)| (vec![key.as_str(), name], field.take())));
            }
            _ => parts.push((vec![key], part.take())),
        }
    }
    for source in [&mut row, &mut exact] {
        parts.extend(COLUMNS.iter().map(|(name, _, path)| (path.to_vec(), take(source, &[name]))));
    }
    parts.retain(|(_, part)| !part.is_null());

    let read = |json: &Value| Entry::deserialize(json).ok();
    read(&parts.iter().fold(skeleton.clone(), with)).or_else(|| {
        let with_if_it_fits = |json: Value, part| {
            Some(with(json.clone(), part)).filter(|more| read(more).is_some()).unwrap_or(json)
        };
        read(&parts.iter().fold(skeleton, with_if_it_fits))
    })
}

fn with(mut json: Value, (path, part): &(Vec<&str>, Value)) -> Value {
    let place = path.iter().fold(&mut json, |parent, key| {
        if !parent.is_object() {
            *parent = Value::Null;
        }
        &mut parent[key]
    });
    *place = part.clone();
    json
}

/// Removes a part, which is null if it is absent.
fn take(json: &mut Value, path: &[&str]) -> Value {
    let part = match path {
        [] => None,
        [key] => json.as_object_mut().and_then(|object| object.remove(*key)),
        [key, rest @ ..] => json.get_mut(key).map(|inner| take(inner, rest)),
    };
    part.unwrap_or_default()
}

fn into_object(json: Value) -> Map<String, Value> {
    if let Value::Object(object) = json { object } else { Map::new() }
}
