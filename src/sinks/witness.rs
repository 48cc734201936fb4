//! The witness: a file or an HTTP collector that is sent whole chained records, with agent-pd's settings.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;

use super::endpoint::Endpoint;
use super::file::LineFile;
use super::store::{Failure, Remedy, Witness};
use crate::audit::AuditDir;
use crate::config::{self, WitnessKind};
use crate::sys::disk;
use crate::sys::process::variable;

pub fn is_configured(keys: &config::Witness) -> bool {
    keys.kind.is_some() || variable("PD_SINK_TYPE").is_some()
}

pub enum Address {
    File(PathBuf),
    Http(String),
}

/// Each `PD_SINK_*` variable overrides its key, unless the witness is the organisation's.
pub fn address(keys: &config::Witness) -> anyhow::Result<Address> {
    let variable = |name| variable(name).filter(|_| !keys.is_managed);
    let kind = variable("PD_SINK_TYPE").map(|name| {
        WitnessKind::named(&name).with_context(|| format!("PD_SINK_TYPE must be file or http, not {name:?}"))
    });
    match kind.transpose()?.or(keys.kind).context("no witness is configured")? {
        WitnessKind::File => {
            let path = variable("PD_SINK_PATH").or(keys.path.clone());
            let path = path.context("a file sink needs PD_SINK_PATH, or sink.path in the rules")?;
            Ok(Address::File(disk::absolute(Path::new(&path)).into()))
        }
        WitnessKind::Http => {
            let url =
                variable("PD_SINK_URL").map(Ok).or_else(|| keys.url.as_ref().map(config::Template::expand));
            let url = url
                .context("an http sink needs PD_SINK_URL, or sink.url in the rules")?
                .map_err(anyhow::Error::msg)?;
            Ok(Address::Http(url))
        }
    }
}

pub fn open(folder: &AuditDir, keys: &config::Witness) -> anyhow::Result<Box<dyn Witness>> {
    match address(keys)? {
        Address::File(path) => Ok(Box::new(LineFile::new(folder, path)?)),
        Address::Http(url) => {
            let token =
                variable("PD_SINK_TOKEN").map(|token| ("Authorization".into(), format!("Bearer {token}")));
            let timeout = variable("PD_SINK_TIMEOUT").map_or(Ok(keys.timeout), |text| timeout(&text))?;
            Ok(Box::new(Endpoint {
                url,
                has_credentials: token.is_some(),
                headers: token.into_iter().collect(),
                timeout,
                ca_file: None,
            }))
        }
    }
}

fn timeout(text: &str) -> anyhow::Result<Duration> {
    let seconds = text.parse().ok().filter(|&seconds| seconds > 0.0 && seconds <= 86400.0);
    seconds
        .map(Duration::from_secs_f64)
        .with_context(|| format!("PD_SINK_TIMEOUT must be seconds, above 0 and at most 86400, not {text:?}"))
}

impl Witness for Endpoint {
    fn send(&mut self, lines: &[u8]) -> Result<(), Failure> {
        let refused = |status| if status == 413 { Remedy::Split } else { Remedy::Fix };
        self.post("application/x-ndjson", lines, refused).map(drop)
    }
}
