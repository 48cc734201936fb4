//! `type: postgres`: the one store that can also be read.

mod address;
mod connection;
mod encryption;
mod row;

use anyhow::{Context, anyhow, ensure};
use chrono::{DateTime, Utc};
use tokio_postgres::types::{ToSql, Type};

use self::address::Address;
use self::connection::Connection;
use self::row::Shape;
use super::settings::Settings;
use super::store::{Batch, Delivery, Failure, Remedy, Store};
use crate::export::entry::Entry;
use crate::rules::{Detail, Rules, StoreKind};

pub struct Postgres {
    address: Address,
    detail: Detail,
    /// Kept from one batch to the next.
    open: Option<(Connection, Shape)>,
}

/// The postgres sink of this name, in any letter case.
pub fn named(rules: &Rules, name: &str) -> anyhow::Result<Postgres> {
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

    /// Gives `take` the stored entries, in no order. Returns how many rows could not be read as one.
    pub fn each_entry(
        &mut self,
        since: Option<DateTime<Utc>>,
        mut take: impl FnMut(Entry),
    ) -> anyhow::Result<u64> {
        const SELECT: &str = "SELECT row_to_json(stored)::text FROM agent_audit_log stored
            WHERE \"timestamp\" >= coalesce($1::timestamptz, '-infinity')";
        // The server has no time before 4713 BC.
        let since = since.filter(|since| *since > DateTime::UNIX_EPOCH);
        let mut unreadable = 0;
        Connection::open(&self.address)?.each_row(SELECT, &[&since], |stored| {
            match stored.try_get(0).ok().and_then(row::entry) {
                Some(entry) => take(entry),
                None => unreadable += 1,
            }
        })?;
        Ok(unreadable)
    }
}

impl Store for Postgres {
    fn send(&mut self, batch: Batch) -> Result<Delivery, Failure> {
        let (connection, shape) = match self.open.take() {
            Some(open) => open,
            None => {
                let connection = Connection::open(&self.address)?;
                let shape = Shape::of(&connection)?;
                (connection, shape)
            }
        };
        let columns = shape.columns(batch.items, self.detail);
        let arrays: Vec<_> =
            columns.iter().map(|cells| (cells as &(dyn ToSql + Sync), Type::TEXT_ARRAY)).collect();
        let result = connection.query(&row::insert(), &arrays);
        if result.as_ref().err().is_none_or(|failure| failure.remedy == Remedy::Split) {
            self.open = Some((connection, shape));
        }
        result.map(|_| Delivery::default())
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
