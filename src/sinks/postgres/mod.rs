//! `type: postgres`: the one store that can also be read.

mod address;
mod connection;
mod encryption;
mod fleet;
mod keys;
mod row;

use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use chrono::{DateTime, Utc};
use tokio_postgres::types::{ToSql, Type};

use self::address::Address;
pub use self::address::location;
use self::connection::Connection;
use self::row::TableSchema;
pub use self::row::is_minimal;
use super::settings::Settings;
use super::store::{Batch, Delivery, Failure, Remedy, Store};
use crate::config::{Config, Detail, StoreKind};
use crate::query::entry::Entry;
use crate::query::identifier::Id;

pub const SCHEMA: &str = include_str!("schema.sql");
/// Moving the rows of a month, or reading the whole table, can take far longer than a push may.
const LONG_TIMEOUT: Duration = Duration::from_secs(3600);

pub struct Postgres {
    address: Address,
    detail: Detail,
    /// Kept from one batch to the next.
    open: Option<(Connection, TableSchema)>,
}

/// The postgres sink of this name, in any letter case.
pub fn named(rules: &Config, name: &str) -> anyhow::Result<Postgres> {
    let keys = rules.sinks.iter().find(|keys| keys.name.eq_ignore_ascii_case(name));
    let keys = keys.with_context(|| format!("no sink is named {name:?}; `pd rules show` lists them"))?;
    ensure!(
        keys.kind == StoreKind::Postgres,
        "the sink {} is of type {}, not postgres",
        keys.name,
        keys.kind
    );
    Settings::of(keys)
        .and_then(|settings| Postgres::new(&settings))
        .with_context(|| format!("the sink {}", keys.name))
}

impl Postgres {
    /// Checks the settings. It connects to nothing.
    pub fn new(settings: &Settings) -> anyhow::Result<Self> {
        Ok(Self { address: Address::of(settings)?, detail: settings.detail, open: None })
    }

    /// Applies [`SCHEMA`]. Returns how many partitions the table then has.
    pub fn migrate(&self) -> anyhow::Result<u64> {
        let mut connection = Connection::open(&self.address)?;
        connection.set_timeout(LONG_TIMEOUT)?;
        connection.execute(SCHEMA)?;
        let partitions = "SELECT FROM pg_inherits WHERE inhparent = 'agent_audit_log'::regclass";
        Ok(connection.query(partitions, &[])?.len() as u64)
    }

    /// Gives `take` the stored entries, in no order. Returns how many rows could not be read as one.
    pub fn each_entry(
        &mut self,
        since: Option<DateTime<Utc>>,
        take: impl FnMut(Entry),
    ) -> anyhow::Result<u64> {
        // A connection left from an earlier question may have been closed since.
        self.open = None;
        // The server has no time before 4713 BC.
        let since = since.filter(|since| *since > DateTime::UNIX_EPOCH);
        self.select("\"timestamp\" >= coalesce($1::timestamptz, '-infinity')", &[&since], take)
    }

    pub fn each_of_session(&mut self, id: &Id, mut take: impl FnMut(Entry)) -> anyhow::Result<u64> {
        // A literal works whether the column's type is uuid or text.
        self.select(&format!("session_id = '{}'", row::as_uuid(id.as_str())), &[], |entry| {
            if entry.agent.session_id == *id {
                take(entry);
            }
        })
    }

    fn select(
        &mut self,
        condition: &str,
        values: &[&(dyn ToSql + Sync)],
        mut take: impl FnMut(Entry),
    ) -> anyhow::Result<u64> {
        let statement =
            format!("SELECT row_to_json(stored)::text FROM agent_audit_log stored WHERE {condition}");
        let mut unreadable = 0;
        self.connected(|connection, _| {
            connection.each_row(&statement, values, |stored| {
                match stored.try_get(0).ok().and_then(row::entry) {
                    Some(entry) => take(entry),
                    None => unreadable += 1,
                }
            })
        })?;
        Ok(unreadable)
    }

    /// Connects if need be, and hangs up after any failure but a refused row.
    fn connected<T>(
        &mut self,
        work: impl FnOnce(&mut Connection, &TableSchema) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let (mut connection, schema) = match self.open.take() {
            Some(open) => open,
            None => {
                let connection = Connection::open(&self.address)?;
                let schema = TableSchema::of(&connection)?;
                (connection, schema)
            }
        };
        let result = work(&mut connection, &schema);
        if result.as_ref().err().is_none_or(|failure| failure.remedy == Remedy::Split) {
            self.open = Some((connection, schema));
        }
        result
    }
}

impl Store for Postgres {
    fn send(&mut self, batch: Batch) -> Result<Delivery, Failure> {
        let detail = self.detail;
        self.connected(|connection, schema| {
            let columns = schema.columns(batch.items, detail);
            let arrays: Vec<_> =
                columns.iter().map(|cells| (cells as &(dyn ToSql + Sync), Type::TEXT_ARRAY)).collect();
            connection.query(&row::insert(), &arrays)?;
            let warning = "agent_audit_log has no unique key, so a batch that is sent again is stored twice";
            Ok(Delivery { dropped: 0, warning: (!schema.has_key).then(|| warning.into()) })
        })
    }

    fn batch_size(&self) -> usize {
        2000
    }
}

impl From<Failure> for anyhow::Error {
    fn from(failure: Failure) -> Self {
        anyhow!(failure.message)
    }
}
