//! Putting bytes in a file so that it is always wholly old or wholly new.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::error::{Code, Error, Result};
use crate::index::Stamp;
use crate::text;

const LOCK_PATIENCE: Duration = Duration::from_secs(3);

fn failure(path: &Path, reason: impl std::fmt::Display) -> Error {
    Code::WriteFailed.error(format!("Cannot write {}: {reason}", path.display()))
}

/// Fails unless `path` is absent, or a regular file of a size to edit that is not read-only.
pub fn ensure_writable(path: &Path) -> Result<()> {
    let Ok(metadata) = path.metadata() else { return Ok(()) };
    if !metadata.is_file() {
        return Err(failure(path, "it is not a regular file"));
    }
    // A rename would succeed regardless, so the file's own permission is checked here.
    if metadata.permissions().readonly() {
        return Err(failure(path, "it is read-only"));
    }
    text::ensure_size(metadata.len() as usize)
}

/// Locks that keep org-mcp's processes out of each other's way from the first look at a file
/// to its save. They are on folders: a save replaces the file, and this leaves nothing behind.
#[derive(Default)]
pub struct Locks(Vec<(PathBuf, File)>);

impl Locks {
    pub fn take(&mut self, path: &Path) -> Result<()> {
        let Some(folder) = path.ancestors().skip(1).find(|folder| folder.is_dir()) else {
            return Ok(());
        };
        if self.0.iter().any(|(held, _)| held == folder) {
            return Ok(());
        }
        let handle = File::open(folder).map_err(|error| failure(path, error))?;
        if !lock(&handle) {
            return Err(Code::FileLocked
                .error(format!("Another org-mcp is writing next to {}", path.display()))
                .suggest(["Try again in a moment"]));
        }
        self.0.push((folder.into(), handle));
        Ok(())
    }
}

/// Locks `handle`; false if another process keeps it locked. On a file system
/// that has no locks, the check just before each save is what remains.
pub fn lock(handle: &File) -> bool {
    let deadline = Instant::now() + LOCK_PATIENCE;
    while let Err(TryLockError::WouldBlock) = handle.try_lock() {
        if Instant::now() > deadline {
            return false;
        }
        std::thread::sleep(Duration::from_micros(200));
    }
    true
}

/// While it lives, writing past the process's file size limit is an error like a full disk.
/// Otherwise it is a signal, which Emacs takes as fatal.
pub struct SizeLimitIsAnError(libc::sigaction);

impl SizeLimitIsAnError {
    pub fn begin() -> Self {
        // SAFETY: both structures are valid when zeroed, and outlive the call.
        unsafe {
            let [mut ignore, mut previous]: [libc::sigaction; 2] = std::mem::zeroed();
            ignore.sa_sigaction = libc::SIG_IGN;
            libc::sigaction(libc::SIGXFSZ, &ignore, &mut previous);
            Self(previous)
        }
    }
}

impl Drop for SizeLimitIsAnError {
    fn drop(&mut self) {
        // SAFETY: it puts back the action that `begin` found.
        unsafe { libc::sigaction(libc::SIGXFSZ, &self.0, std::ptr::null_mut()) };
    }
}

/// What a file held before [`replace`].
pub struct Replaced {
    path: PathBuf,
    previous: Option<Previous>,
}

enum Previous {
    /// The old file, which lives on unnamed while it is open.
    Unlinked(File),
    Overwritten(Vec<u8>),
}

impl Replaced {
    pub fn restore(self) -> Result<()> {
        let bytes = match self.previous {
            Some(Previous::Unlinked(mut file)) => {
                let mut bytes = Vec::new();
                file.read_to_end(&mut bytes).map_err(|error| failure(&self.path, error))?;
                Some(bytes)
            }
            Some(Previous::Overwritten(bytes)) => Some(bytes),
            None => None,
        };
        replace(&self.path, Stamp::of(&self.path), bytes.as_deref()).map(drop)
    }
}

/// Makes `bytes` the contents of the true name `path`, or removes it, provided that it is still at `expected`.
pub fn replace(path: &Path, expected: Option<Stamp>, bytes: Option<&[u8]>) -> Result<Replaced> {
    let unchanged = || {
        if Stamp::of(path) == expected {
            return Ok(());
        }
        Err(Code::Conflict
            .error(format!("{} changed on disk during the edit", path.display()))
            .suggest(["Read it again, then retry"]))
    };
    let failed = |error: io::Error| failure(path, error);
    unchanged()?;
    let _guard = SizeLimitIsAnError::begin();
    let folder = path.parent().unwrap_or(path);
    // Opened for writing, so that the system checks the permission.
    let old = expected
        .map(|_| OpenOptions::new().read(true).write(true).open(path))
        .transpose()
        .map_err(failed)?;
    let metadata = old.as_ref().map(File::metadata).transpose().map_err(failed)?;
    match bytes {
        None => fs::remove_file(path).map_err(failed)?,
        Some(bytes) if metadata.as_ref().is_some_and(|metadata| metadata.nlink() > 1) => {
            let previous = overwrite(path, bytes).map_err(failed)?;
            return Ok(Replaced {
                path: path.into(),
                previous: Some(Previous::Overwritten(previous)),
            });
        }
        Some(bytes) => {
            // One name for the folder, which is locked: what a crash leaves, the next save clears.
            let draft = folder.join(".org-mcp-save");
            let installed = fs::create_dir_all(folder)
                .and_then(|()| write_draft(&draft, bytes, metadata.as_ref()))
                .map_err(failed)
                .and_then(|()| unchanged())
                .and_then(|()| fs::rename(&draft, path).map_err(failed));
            if installed.is_err() {
                let _ = fs::remove_file(&draft);
            }
            installed?;
        }
    }
    // The file is in place; some file systems cannot sync a folder.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(Replaced { path: path.into(), previous: old.map(Previous::Unlinked) })
}

fn write_draft(draft: &Path, bytes: &[u8], like: Option<&fs::Metadata>) -> io::Result<()> {
    let _ = fs::remove_file(draft);
    let mode = if like.is_some() { 0o600 } else { 0o666 };
    let mut file = OpenOptions::new().write(true).create_new(true).mode(mode).open(draft)?;
    file.write_all(bytes)?;
    if let Some(like) = like {
        // Only root can give a file away; the group alone is the next best.
        let _ = fchown(&file, Some(like.uid()), Some(like.gid()))
            .or_else(|_| fchown(&file, None, Some(like.gid())));
        file.set_permissions(like.permissions())?;
    }
    file.sync_all()
}

/// Writes in place, since a rename would split a hard link. Gives the old bytes.
fn overwrite(path: &Path, bytes: &[u8]) -> io::Result<Vec<u8>> {
    let previous = fs::read(path)?;
    let write = |bytes: &[u8]| {
        let mut file = OpenOptions::new().write(true).open(path)?;
        file.write_all(bytes)?;
        file.set_len(bytes.len() as u64)?;
        file.sync_all()
    };
    write(bytes).inspect_err(|_| drop(write(&previous)))?;
    Ok(previous)
}
