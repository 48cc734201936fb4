//! The destinations: the witness, and a file for each kind of named sink.

mod endpoint;
mod file;
mod http;
mod otlp;
pub mod postgres;
mod settings;
mod store;
mod syslog;
mod victorialogs;
mod witness;

use anyhow::Context;

pub use endpoint::Endpoint;
pub use settings::{Settings, expand};
pub use store::{Batch, Delivery, Failure, Outline, Remedy, Store, Subagent, Witness};

use crate::log::Folder;
use crate::rules::{Detail, NamedSink, Rules, StoreKind};

/// A sink as it is configured, whether or not it can work.
#[derive(Clone, Copy)]
pub enum Sink<'a> {
    Witness(&'a crate::rules::Witness),
    Named(&'a NamedSink),
}

/// A sink that is ready to be sent something.
pub enum Destination {
    Witness(Box<dyn Witness>),
    Store { store: Box<dyn Store>, detail: Detail, batch_size: usize },
}

impl<'a> Sink<'a> {
    /// Those that the rules and the environment set up.
    pub fn all(rules: &'a Rules) -> Vec<Self> {
        let witness = witness::is_configured(&rules.witness).then_some(Self::Witness(&rules.witness));
        witness.into_iter().chain(rules.sinks.iter().map(Self::Named)).collect()
    }

    pub fn name(self) -> Option<&'a str> {
        match self {
            Self::Witness(_) => None,
            Self::Named(keys) => Some(&keys.name),
        }
    }

    /// The ending of its cursor files. The witness's is agent-pd's.
    pub fn cursor_suffix(self) -> String {
        self.name().map_or(".sink".into(), |name| format!(".sink-{name}"))
    }

    /// Checks the settings. It connects to nothing.
    pub fn open(self, folder: &Folder) -> anyhow::Result<Destination> {
        let keys = match self {
            Self::Witness(keys) => return witness::open(folder, keys).map(Destination::Witness),
            Self::Named(keys) => keys,
        };
        let store = store(folder, keys).with_context(|| format!("the sink {}", keys.name))?;
        Ok(Destination::Store {
            detail: keys.detail,
            batch_size: keys.batch.unwrap_or(store.batch_size()),
            store,
        })
    }
}

fn store(folder: &Folder, keys: &NamedSink) -> anyhow::Result<Box<dyn Store>> {
    let settings = Settings::of(keys)?;
    Ok(match keys.kind {
        StoreKind::Otlp => Box::new(otlp::Otlp::new(&settings)?),
        StoreKind::Postgres => Box::new(postgres::Postgres::new(&settings)?),
        StoreKind::VictoriaLogs => Box::new(victorialogs::VictoriaLogs::new(&settings)?),
        StoreKind::Syslog => Box::new(syslog::Syslog::new(&settings)?),
        StoreKind::Http => Box::new(http::Http::new(&settings, keys.batch)?),
        StoreKind::File => Box::new(file::Entries::new(folder, &settings)?),
    })
}
