//! PostgreSQL as a source of answers, and as the database of `AUDIT_BACKEND=postgres`.

use std::collections::VecDeque;

use anyhow::{Context, bail};

use crate::config::{NamedSink, StoreKind, Template};
use crate::query::item::Item;
use crate::query::{Query, Table, answer::Answer};
use crate::sinks::postgres::Postgres;
use crate::sinks::{Batch, Remedy, Settings, Store};
use crate::sys::process::variable;

/// The answer, and how many rows could not be read as an entry.
pub fn ask_store(store: &mut Postgres, query: &Query) -> anyhow::Result<(Table, u64)> {
    let mut answer = Answer::new(query);
    let unreadable = store.each_entry(query.filter.window.since, |entry| answer.take(entry, None, None))?;
    Ok((answer.table(), unreadable))
}

/// A database that is sent each entry immediately. It uses no cursor, because a push by cursor would also send the
/// calls of an unfinished turn, without their tokens.
pub struct Backend {
    pub store: Postgres,
    unsent: VecDeque<Item>,
}

impl Backend {
    pub fn from_env() -> anyhow::Result<Option<Self>> {
        match variable("AUDIT_BACKEND").map(|name| name.to_ascii_lowercase()).as_deref() {
            None | Some("file") => return Ok(None),
            Some("postgres" | "postgresql") => {}
            Some(_) => bail!(
                "AUDIT_BACKEND must be postgres or file; other stores are set up as `sinks` in the rules"
            ),
        }
        let url = Some(Template("${AUDIT_DATABASE_URL}".into()));
        let settings = Settings::of(&NamedSink { url, ..NamedSink::new("backend", StoreKind::Postgres) });
        let store =
            settings.and_then(|settings| Postgres::new(&settings)).context("AUDIT_BACKEND=postgres")?;
        Ok(Some(Self { store, unsent: VecDeque::new() }))
    }

    /// Sends the item after any that an outage kept back.
    pub fn send(&mut self, item: Item) -> anyhow::Result<()> {
        self.unsent.push_back(item);
        let mut result = Ok(());
        while let Some(item) = self.unsent.front() {
            match self.store.send(Batch { items: std::slice::from_ref(item), outline: None }) {
                Err(failure) if failure.remedy != Remedy::Split => return Err(failure.into()),
                last => result = last.map(drop),
            }
            self.unsent.pop_front();
        }
        Ok(result?)
    }
}
