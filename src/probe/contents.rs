//! Reads the files that a call is about to send or copy, and scans them for sensitive values.

use std::io::{self, Read};
use std::path::Path;
use std::time::Instant;

use walkdir::WalkDir;

use super::{BYTE_LIMIT, Found, Probe, Report, glob};
use crate::content::{KnownValues, Masker, Scanner};
use crate::model::{
    AbsPath, Check, Checked, Effect, FileKind, Fingerprint, Gap, Source, Step, Tag, Target, Writing, path,
};
use crate::sys::disk;
use crate::zones::{Access, Zone, Zones};

/// Less is read of a copy that stays on this machine: copies are common, and a copy is read again if it is sent.
const LOCAL_FILE_LIMIT: u64 = 128 << 10;
const LOCAL_TOTAL_LIMIT: u64 = 4 << 20;
/// What opening a file counts for, so that a folder of many small files reaches a limit too.
const MIN_FILE_COST: u64 = 512;
/// The first bytes of gzip, zstd, xz, bzip2, 7z, PNG and JPEG files, in which no text can be found.
const COMPRESSED: &[&[u8]] = &[
    b"\x1f\x8b\x08",
    b"\x28\xb5\x2f\xfd",
    b"\xfd7zXZ\0",
    b"BZh91AY",
    b"7z\xbc\xaf",
    b"\x89PNG",
    b"\xff\xd8\xff",
];

/// A file's text, with the values that patterns find in it. The values that the session knows are searched for later.
pub struct ScannedText {
    pub path: AbsPath,
    pub text: String,
    pub values: Vec<Fingerprint>,
    /// The file is binary or compressed, so it may hold more than `text` shows.
    pub is_opaque: bool,
}

impl ScannedText {
    fn has_secret(&self) -> bool {
        self.values.iter().any(|value| value.tag == Tag::Secret)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Destination {
    Network,
    /// A copy in a temp folder, which is often an archive that will be sent.
    Temp,
    OtherFile,
}

/// The files and folders that the steps send off this machine. What is copied into one of them leaves too.
pub(super) fn uploaded_paths(steps: &[Step], zones: Zones<'_>) -> Vec<AbsPath> {
    let is_upload = |effect: &&Effect| matches!(effect, Effect::Send { host, channel, .. } if zones.with_managed().any(|zones| zones.is_external(host, *channel)));
    let mut paths: Vec<AbsPath> = Vec::new();
    // Going backwards finds a copy of a copy too.
    for effect in steps.iter().flat_map(|step| &step.effects).rev() {
        let fills_one = matches!(effect, Effect::Write { file, .. } if paths.iter().any(|sent| path::within(sent, &file.path)));
        if fills_one || is_upload(&effect) {
            paths.extend(effect.sources().iter().filter_map(|source| {
                if let Source::File(file) = source { Some(file.path.clone()) } else { None }
            }));
        }
    }
    paths
}

impl Probe<'_> {
    pub(super) fn read_contents(&self, effect: &mut Effect, uploaded: &[AbsPath], report: &mut Report) {
        let is_uploaded = |file: &AbsPath| uploaded.iter().any(|sent| path::within(sent, file));
        let (sources, destination) = match effect {
            Effect::Send { carries, host, channel } => {
                let is_external = self.zones.with_managed().any(|zones| zones.is_external(host, *channel));
                (carries, if is_external { Destination::Network } else { Destination::OtherFile })
            }
            Effect::Write { from, how: Writing::Replace | Writing::Amend, file } => {
                let is_temp = !from.is_empty() && self.zones.strictest(file, Access::Change) == Zone::Quiet;
                let destination = match (is_uploaded(&file.path), is_temp) {
                    (true, _) => Destination::Network,
                    (false, true) => Destination::Temp,
                    (false, false) => Destination::OtherFile,
                };
                (from, destination)
            }
            _ => return,
        };
        for (index, source) in sources.iter_mut().enumerate() {
            let Source::File(file) = source else { continue };
            let files = match file.kind {
                _ if file.glob && destination != Destination::OtherFile => {
                    self.read_matches(file, destination)
                }
                Some(FileKind::Folder) if destination != Destination::OtherFile => {
                    self.read_folder(file, destination)
                }
                Some(FileKind::File) | None => {
                    let limit =
                        if destination == Destination::Network { BYTE_LIMIT } else { LOCAL_FILE_LIMIT };
                    self.read_file(file, limit).map(|text| vec![text])
                }
                _ => continue,
            };
            let files = files.report(|gap| {
                file.opaque = true;
                report.gaps.extend(
                    (destination == Destination::Network).then(|| (Check::Upload, gap, file.path.clone())),
                );
            });
            let Some(files) = files else { continue };
            log::debug!(
                "read {} files, {} bytes",
                files.len(),
                files.iter().map(|file| file.text.len()).sum::<usize>()
            );
            report.found.push(Found::Contents { source: index, files });
        }
    }

    pub(super) fn scan(&self, file: &Target, text: String) -> ScannedText {
        let scanner = Scanner { sensitive: self.zones.holds_credentials(file), ..self.scanner };
        let values = Masker::new(self.fingerprinter, &KnownValues::default(), scanner).fingerprints(&text);
        ScannedText { path: file.path.clone(), is_opaque: text.contains('\0'), text, values }
    }

    /// Reads at most `limit` bytes, within the limits of the whole call.
    pub(super) fn read_file(&self, file: &Target, limit: u64) -> Checked<ScannedText> {
        let limit = limit.min(BYTE_LIMIT.saturating_sub(self.bytes_read.get()));
        if Instant::now() > *self.deadline {
            return Checked::Failed(Gap::TimedOut);
        }
        let Ok(bytes) = read_uncompressed(&file.path, limit + 1) else {
            return Checked::Failed(Gap::Unreadable);
        };
        let size = bytes.as_ref().map_or(0, |bytes| bytes.len() as u64);
        self.bytes_read.set(self.bytes_read.get() + size.max(MIN_FILE_COST));
        match bytes.map(|bytes| self.scan(file, String::from_utf8_lossy(&bytes).into_owned())) {
            None => Checked::Complete(ScannedText { is_opaque: true, ..self.scan(file, String::new()) }),
            Some(text) if size > limit => Checked::Partial(text, Gap::TooManyBytes),
            Some(text) => Checked::Complete(text),
        }
    }

    /// Reads a folder's files up to the first that holds a secret.
    fn read_folder(&self, folder: &Target, destination: Destination) -> Checked<Vec<ScannedText>> {
        let is_sent = |entry: &walkdir::DirEntry| {
            let path = entry.path().to_string_lossy();
            let is_skipped =
                entry.file_type().is_dir() && matches!(path::name(&path), ".git" | "node_modules");
            entry.depth() == 0 || !(is_skipped || glob::is_excluded(folder, &path))
        };
        let (mut files, mut gap) = (Vec::new(), None);
        // A folder's own files come before its subfolders, since that is where credentials usually are.
        let walk = WalkDir::new(&folder.path).sort_by_key(|entry| entry.file_type().is_dir());
        for entry in walk.into_iter().filter_entry(is_sent) {
            if destination != Destination::Network && self.bytes_read.get() > LOCAL_TOTAL_LIMIT {
                return Checked::Partial(files, Gap::TooManyBytes);
            }
            let read = match entry {
                _ if Instant::now() > *self.deadline => Checked::Failed(Gap::TimedOut),
                Ok(entry) if entry.file_type().is_file() => {
                    let file = Target {
                        kind: Some(FileKind::File),
                        ..Target::new(&*entry.path().to_string_lossy())
                    };
                    self.read_file(
                        &file,
                        if destination == Destination::Network { BYTE_LIMIT } else { LOCAL_FILE_LIMIT },
                    )
                }
                Ok(_) => continue,
                Err(_) => Checked::Failed(Gap::Unreadable),
            };
            files.extend(read.report(|found| gap = Some(found)));
            if files.last().is_some_and(ScannedText::has_secret) {
                let may_be_left_out = folder.filter.as_ref().is_some_and(|filter| filter.has_unknown);
                return if may_be_left_out {
                    Checked::Failed(Gap::UnknownFilter)
                } else {
                    Checked::Complete(files)
                };
            }
            if gap == Some(Gap::TimedOut) || self.bytes_read.get() > BYTE_LIMIT {
                return Checked::Partial(files, gap.unwrap_or(Gap::TooManyBytes));
            }
        }
        Checked::with_gap(files, gap)
    }

    /// Reads everything that a pattern matches.
    fn read_matches(&self, pattern: &mut Target, destination: Destination) -> Checked<Vec<ScannedText>> {
        let (mut files, mut gap) = (Vec::new(), None);
        for path in glob::matches(&pattern.path).report(|found| gap = Some(found)).into_iter().flatten() {
            // The pattern stands for these files as a folder would.
            pattern.kind = Some(FileKind::Folder);
            let matched = Target { filter: pattern.filter.clone(), ..Target::new(path) };
            if pattern.recursive || !Path::new(&matched.path).is_dir() {
                files.extend(
                    self.read_folder(&matched, destination)
                        .report(|found| gap = Some(found))
                        .into_iter()
                        .flatten(),
                );
            }
            if files.last().is_some_and(ScannedText::has_secret) {
                return Checked::Complete(files);
            }
        }
        Checked::with_gap(files, gap)
    }
}

/// Up to `limit` bytes of a file, or `None` if it is compressed.
fn read_uncompressed(path: &AbsPath, limit: u64) -> io::Result<Option<Vec<u8>>> {
    let (mut file, mut bytes) = (disk::open(Path::new(path))?.take(limit), Vec::new());
    file.by_ref().take(4096).read_to_end(&mut bytes)?;
    if COMPRESSED.iter().any(|start| bytes.starts_with(start)) {
        return Ok(None);
    }
    file.read_to_end(&mut bytes).map(|_| Some(bytes))
}
