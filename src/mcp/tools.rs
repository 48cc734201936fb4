//! The implementation of each MCP tool.

use anyhow::{Context, anyhow};
use chrono::Utc;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::arguments;
use crate::audit::{AuditDir, ChainKey, Writer};
use crate::clients;
use crate::config::Config;
use crate::model::{ClientKind, Record, Reported, SessionId, timestamp};
use crate::query::{self, EffectFilter, Item, Moment, Query, Question};
use crate::replay::{Call, Filter, Sources, Window};
use crate::sinks::Backend;

const USUAL_LIMIT: u64 = 50;

pub struct Tools {
    folder: AuditDir,
    rules: Config,
    session: SessionId,
    /// With `AUDIT_BACKEND=postgres`: it is sent each entry at once, and answers the queries.
    backend: Option<Backend>,
}

impl Tools {
    pub fn new(folder: AuditDir, rules: Config) -> anyhow::Result<Self> {
        let session = ClientKind::ALL.iter().find_map(|kind| clients::get(*kind).session_from_environment());
        let session =
            session.unwrap_or_else(|| format!("mcp-{}-{}", Utc::now().timestamp(), std::process::id()));
        Ok(Self { folder, rules, session: SessionId::new(&session), backend: Backend::from_env()? })
    }

    pub fn call(&mut self, tool: &str, given: Map<String, Value>) -> anyhow::Result<Value> {
        let mut given = arguments::checked(tool, given)?;
        match tool.strip_prefix("log_") {
            Some(action) => {
                given.insert("action".into(), action.into());
                self.log(Reported::deserialize(Value::Object(given))?)
            }
            None => self.query(&Value::Object(given)),
        }
    }

    fn log(&mut self, reported: Reported) -> anyhow::Result<Value> {
        let append = || {
            let mut log = Writer::open(&self.folder, &self.session, ChainKey::from_env()?)?;
            let mut record = Record {
                ts: timestamp(Utc::now()),
                event: Reported::EVENT.into(),
                session_id: self.session.to_string(),
                agent_label: query::agent_id(),
                tool_input: json!({}),
                reported: Some(Box::new(reported)),
                ..Record::default()
            };
            log.append(&mut record).map(|()| record)
        };
        // Report only the kind of error, because its text names a path.
        let record =
            append().map_err(|error: std::io::Error| anyhow!("could not record it ({})", error.kind()))?;
        let item = Call::reported(&record)
            .and_then(|call| {
                Item::new(&self.session, &call, &query::Exporter::new(&self.folder, &self.session, &[]))
            })
            .context("internal error")?;
        let mut reply = json!({"id": item.entry.id, "seq": record.seq});
        if let Some(Err(error)) = self.backend.as_mut().map(|backend| backend.send(item)) {
            reply["warning"] = format!("logged on this machine, but not in the database: {error}").into();
        }
        Ok(reply)
    }

    fn query(&mut self, given: &Value) -> anyhow::Result<Value> {
        let text = |name: &str| given[name].as_str().map(String::from);
        let question = Question::deserialize(&given["name"])?;
        let since = text("since")
            .map(|text| text.parse::<Moment>())
            .transpose()
            .map_err(anyhow::Error::msg)
            .context("since")?;
        let since = since.map_or(Some(Utc::now() - question.default_window()), |since| since.start);
        let filter = Filter { window: Window { since, until: None }, ..Filter::default() };
        let query = Query {
            question,
            filter,
            by: None,
            agent: text("agent"),
            tool: text("tool"),
            whose: Default::default(),
        };
        let sources = Sources::new(&self.folder, &self.rules);
        let (table, is_whole) = match &mut self.backend {
            Some(backend) => crate::sinks::ask_store(&mut backend.store, &query)
                .map(|(table, unreadable)| (table, unreadable == 0))?,
            None => query::ask_logs(sources, &query, None, &EffectFilter::default(), false)
                .map(|(table, gaps)| (table, gaps.is_empty()))
                .map_err(|error| anyhow!("could not read the logs ({})", error.kind()))?,
        };
        let rows = table.objects();
        let limit = given["limit"].as_u64().unwrap_or(USUAL_LIMIT) as usize;
        Ok(json!({"complete": is_whole, "total": rows.len(), "rows": rows[..limit.min(rows.len())]}))
    }
}
