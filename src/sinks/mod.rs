//! Delivers the log to other places, and compares it with what they received. None of this runs inside the hook.
//!
//! A new kind of destination implements [`Store`], and gets batches, cursors, retries and `--follow`.

mod against;
mod backend;
mod comparison;
mod endpoint;
mod file;
mod http;
mod identity;
mod otlp;
pub mod postgres;
mod push;
mod settings;
mod store;
mod stored;
mod syslog;
mod victorialogs;
mod witness;

use anyhow::Context;

pub use against::WitnessIndex;
pub use backend::{Backend, ask_store};
pub use comparison::Coverage;
pub use endpoint::Endpoint;
pub use push::{
    Cursors, Parked, Progress, PushOptions, Pushed, Round, Trouble, Turn, follow, report_failure,
};
pub use settings::{Settings, expand};
pub use store::{Batch, Delivery, Failure, Outline, Remedy, Store, Subagent, Witness};
pub use stored::Stored;

use crate::audit::AuditDir;
use crate::config::{Config, Detail, Identifier, NamedSink, StoreKind};
use crate::model::SessionId;
use crate::query::Id;

/// A sink as it is configured, whether or not it can work.
#[derive(Clone, Copy)]
pub enum Sink<'a> {
    Witness(&'a crate::config::Witness),
    Named(&'a NamedSink),
}

/// A sink that is ready to be sent something.
pub enum Destination {
    Witness(Box<dyn Witness>),
    Store { store: Box<dyn Store>, detail: Detail, identify: Vec<Identifier>, batch_size: usize },
}

impl<'a> Sink<'a> {
    /// Every sink that the rules or the environment configure.
    pub fn all(rules: &'a Config) -> Vec<Self> {
        let witness = witness::is_configured(&rules.witness).then_some(Self::Witness(&rules.witness));
        witness.into_iter().chain(rules.sinks.iter().map(Self::Named)).collect()
    }

    pub fn name(self) -> Option<&'a str> {
        match self {
            Self::Witness(_) => None,
            Self::Named(keys) => Some(&keys.name),
        }
    }

    /// The suffix of its cursor files. The witness uses the same one as agent-pd.
    pub fn cursor_suffix(self) -> String {
        self.name().map_or(".sink".into(), |name| format!(".sink-{name}"))
    }

    /// Checks the settings. It connects to nothing.
    pub fn open(self, folder: &AuditDir) -> anyhow::Result<Destination> {
        let keys = match self {
            Self::Witness(keys) => return witness::open(folder, keys).map(Destination::Witness),
            Self::Named(keys) => keys,
        };
        let store = store(folder, keys).with_context(|| format!("the sink {}", keys.name))?;
        Ok(Destination::Store {
            detail: keys.detail,
            identify: keys.identify.clone(),
            batch_size: keys.batch.unwrap_or(store.batch_size()),
            store,
        })
    }
}

fn store(folder: &AuditDir, keys: &NamedSink) -> anyhow::Result<Box<dyn Store>> {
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

/// This machine's name, if it is an identifier.
fn host_name() -> Option<String> {
    gethostname::gethostname().into_string().ok().filter(|name| Id::new(name).is_valid())
}

/// Whether any sink still lacks part of this session, parked entries included. Also true when that cannot be
/// established, as when a cursor is ahead of a log that was cut.
pub fn has_unsent(folder: &AuditDir, rules: &Config, id: &SessionId) -> bool {
    Sink::all(rules).into_iter().any(|sink| {
        let cursors = Cursors::new(folder, sink);
        let has_all = |progress: Progress| {
            progress.pending() + progress.missing() == 0 && progress.cursor.parked.is_empty()
        };
        sink.name().is_some() && cursors.read(id).is_none() || !cursors.progress(id).is_ok_and(has_all)
    })
}
