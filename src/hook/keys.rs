//! The two keys that the hook uses, and what it does when one is lost: the fingerprints' key and the chain's.

use std::fs;
use std::io;

use sha2::{Digest, Sha256};

use crate::audit::AuditDir;
use crate::audit::health::{self, StandingFault};
use crate::model::Notice;
use crate::sys::{disk, file, random};

const FINGERPRINT_FILE: &str = "fingerprint.key";
/// A shorter file is what a crash or a full disk left of a key.
const MIN_KEY_BYTES: usize = 16;
/// Holds an empty file for each project whose latest session had the chain's key.
const KEYED_PROJECTS: &str = "keyed";
const CHAIN_KEY_FAULT: &str = "chain-key";

#[derive(Clone, Copy)]
pub struct FingerprintKey {
    pub bytes: [u8; 32],
    pub origin: KeyOrigin,
}

#[derive(Clone, Copy, PartialEq)]
pub enum KeyOrigin {
    Read,
    Created,
    /// The folder's key could be neither read nor created, so this one serves a single event.
    Temporary,
}

impl FingerprintKey {
    /// The folder's key. It is created if there is none, or if its file is empty.
    pub fn of(folder: &AuditDir) -> io::Result<Self> {
        let path = folder.path().join(FINGERPRINT_FILE);
        let read = |origin| -> io::Result<Option<Self>> {
            let content = disk::read_start(&path, 1024)?;
            let key = content.trim_ascii();
            let is_whole = key.iter().filter(|&&byte| byte != 0).count() >= MIN_KEY_BYTES;
            Ok(is_whole.then(|| Self { bytes: Sha256::digest(key).into(), origin }))
        };
        let replaces = match read(KeyOrigin::Read) {
            Ok(Some(key)) => return Ok(key),
            Ok(None) => true,
            Err(error) if error.kind() == io::ErrorKind::NotFound => false,
            Err(error) => return Err(error),
        };
        folder.create()?;
        folder.write_random::<32>(&path, replaces)?;
        read(KeyOrigin::Created)?.ok_or_else(|| io::Error::other(format!("{} is empty", path.display())))
    }

    pub fn temporary() -> io::Result<Self> {
        Ok(Self { bytes: random::bytes()?, origin: KeyOrigin::Temporary })
    }

    /// Tells this key from another, and reveals nothing of it.
    pub fn id(&self) -> String {
        hex::encode(&Sha256::new_with_prefix("id").chain_update(self.bytes).finalize()[..4])
    }
}

/// The bytes of the folder's fingerprint key.
pub fn fingerprint_key(folder: &AuditDir) -> io::Result<[u8; 32]> {
    FingerprintKey::of(folder).map(|key| key.bytes)
}

/// What the hook's environment says of the chain's key.
#[derive(Clone, Copy, PartialEq)]
pub enum ChainKeyStatus {
    Set,
    Unset,
    Unreadable,
}

/// Call this at a session's first event, and when the status changes. It returns a fault if the key is missing
/// although the session, or the project's previous one, had it. The fault stands until a hook has the key again.
pub fn track_chain_key(
    folder: &AuditDir,
    project: &str,
    status: ChainKeyStatus,
    session_had_it: bool,
) -> Option<(Notice, StandingFault)> {
    let stamps = folder.path().join(KEYED_PROJECTS);
    let stamp = stamps.join(hex::encode(&Sha256::digest(project)[..8]));
    // The event is recorded even if these notes cannot be kept, so their errors are ignored.
    let (notice, fix) = match status {
        ChainKeyStatus::Set => {
            let _ = file::create_private_folder(&stamps).and_then(|()| fs::File::create(stamp));
            let _ = health::clear(folder, CHAIN_KEY_FAULT);
            return None;
        }
        ChainKeyStatus::Unreadable => (Notice::KeyUnreadable, "Restore the file"),
        ChainKeyStatus::Unset if fs::remove_file(stamp).is_ok() || session_had_it => {
            (Notice::KeyMissing, "Set PD_AUDIT_KEY_FILE where the agent starts")
        }
        ChainKeyStatus::Unset => return None,
    };
    let note = health::path(folder, CHAIN_KEY_FAULT);
    let fix = format!("{fix}. If you no longer use a key, delete {}.", note.display());
    let fault = StandingFault { what: notice.describe().into(), fix };
    let _ = health::set(folder, CHAIN_KEY_FAULT, &fault);
    Some((notice, fault))
}
