//! Reading and writing small files where the path may be anything: a FIFO, a device, a huge file.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use bytesize::ByteSize;

use crate::model::{AbsPath, path};

/// Opens a regular file for reading, and fails without blocking if the path is anything else.
pub fn open(path: &Path) -> io::Result<File> {
    super::file::open_regular(OpenOptions::new().read(true), path)
}

/// Up to `limit` bytes from the start of a regular file.
pub fn read_start(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(4096);
    open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A regular file's bytes from `offset` on.
pub fn read_from(path: &Path, offset: u64) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (open(path)?, Vec::new());
    file.seek(SeekFrom::Start(offset))?;
    file.read_to_end(&mut bytes).map(|_| bytes)
}

/// The UTF-8 text of a regular file of at most `limit` bytes, without a byte-order mark. `None` if there is no such file.
pub fn read_text(path: &Path, limit: u64) -> io::Result<Option<String>> {
    let bytes = match read_start(path, limit + 1) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        other => other?,
    };
    if bytes.len() as u64 > limit {
        return Err(io::Error::other(format!("larger than the limit of {}", ByteSize(limit))));
    }
    let text = String::from_utf8(bytes).map_err(|_| io::Error::other("not UTF-8 text; save it as UTF-8"))?;
    Ok(Some(text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text)))
}

/// Replaces a file's content atomically, keeping its mode and any link to it. A new file is private.
pub fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
    draft.write_all(content)?;
    if let Ok(old) = fs::metadata(&path) {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.as_file().sync_all()?;
    draft.persist(&path).map(drop).map_err(|failure| failure.error)
}

/// The user's home folder.
pub fn home() -> AbsPath {
    path::resolve("/", &std::env::home_dir().unwrap_or_default().to_string_lossy())
}

/// `path` made absolute against the current folder, with a leading `~` expanded.
pub fn absolute(path: &Path) -> AbsPath {
    let cwd =
        if path.is_absolute() { Default::default() } else { std::env::current_dir().unwrap_or_default() };
    path::resolve_home(&cwd.to_string_lossy(), &home(), &path.to_string_lossy())
}

/// The root of the git repository or worktree that holds `folder`.
pub fn git_root(folder: &str) -> Option<&str> {
    path::ancestors(folder).find(|root| Path::new(root).join(".git").symlink_metadata().is_ok())
}

/// The `.git` folder that all the worktrees of the repository at `root` share.
pub fn git_folder(root: &str) -> AbsPath {
    let git = path::resolve(root, ".git");
    // In a worktree, `.git` is a small file that names a folder below the shared one.
    let pointer = Path::new(&git).is_file().then(|| read_text(Path::new(&git), 64 << 10).ok()?).flatten();
    match pointer.and_then(|text| Some(path::resolve(root, text.strip_prefix("gitdir:")?.trim()))) {
        Some(private) => {
            private.rsplit_once("/worktrees/").map_or(private.as_str(), |(shared, _)| shared).into()
        }
        None => git,
    }
}
