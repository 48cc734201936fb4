//! The calls that the user has let through with `pd allow`. Each has a small file, named by the call's digest, so the
//! gate finds it with one look.

use std::path::PathBuf;
use std::{fs, io};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::audit::AuditDir;
use crate::model::{Permit, Rule};
use crate::sys::{disk, file};

const PAUSE: &str = "pause";
const MAX_BYTES: u64 = 64 << 10;

#[derive(Serialize, Deserialize)]
pub struct CallPermit {
    /// The rules under which the call was stopped.
    pub rules: Vec<Rule>,
    pub place: Place,
    pub until: DateTime<Utc>,
    pub is_once: bool,
}

/// Where the call has to be made. The same command does something else in another folder.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    Folder(String),
    /// For a log that names no folder.
    Session(String),
}

fn path(folder: &AuditDir, name: &str) -> PathBuf {
    folder.path().join("permits").join(name)
}

fn write(folder: &AuditDir, name: &str, value: &impl Serialize) -> io::Result<()> {
    file::create_private_folder(&path(folder, ""))?;
    disk::replace(&path(folder, name), &serde_json::to_vec(value)?)
}

/// A permit that cannot be read allows nothing.
fn read<T: serde::de::DeserializeOwned>(folder: &AuditDir, name: &str) -> Option<T> {
    serde_json::from_str(&disk::read_text(&path(folder, name), MAX_BYTES).ok()??).ok()
}

pub fn grant(folder: &AuditDir, digest: &str, permit: &CallPermit) -> io::Result<()> {
    if digest.is_empty() || !digest.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(io::Error::other("the log does not identify this call"));
    }
    write(folder, digest, permit)
}

pub fn pause(folder: &AuditDir, until: DateTime<Utc>) -> io::Result<()> {
    write(folder, PAUSE, &until)
}

/// When the gate's questions start again, if they are paused.
pub fn paused_until(folder: &AuditDir) -> Option<DateTime<Utc>> {
    read(folder, PAUSE).filter(|until| *until > Utc::now())
}

/// What the user has allowed for a call. A permit for one use is used up: of two hooks at once, only one can remove it.
pub fn take(folder: &AuditDir, digest: &str, session: &str, cwd: &str) -> Option<Permit> {
    let is_here = |permit: &CallPermit| match &permit.place {
        Place::Folder(folder) => folder == cwd,
        Place::Session(id) => id == session,
    };
    let of_call = read(folder, digest).filter(is_here).and_then(|permit: CallPermit| {
        let is_current = permit.until > Utc::now();
        let stays = is_current && !permit.is_once;
        (stays || (fs::remove_file(path(folder, digest)).is_ok() && is_current)).then_some(permit.rules)
    });
    of_call.map(Permit::Call).or_else(|| paused_until(folder).map(|_| Permit::Pause))
}
