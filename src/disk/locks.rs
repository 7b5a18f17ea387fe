//! This file takes the advisory locks that keep two org-mcp processes from writing the same files
//! at once.

use std::fs::{File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::error::{Code, Result};

const LOCK_TIMEOUT: Duration = Duration::from_secs(3);
/// Each lock is an open file, and Emacs may have only about a thousand of those.
const MOST_HELD: usize = 128;

/// The locks that a write holds from when it opens a file until it has saved it. Folders are
/// locked, because a save replaces the file itself, and lock files would clutter the notes.
#[derive(Default)]
pub struct Locks(Vec<(PathBuf, File)>);

impl Locks {
    /// Locks the nearest existing folder above `path`, unless it is held already.
    /// With too many held, the oldest is released. So take the lock again just before a save.
    pub fn take(&mut self, path: &Path) -> Result<()> {
        let Some(folder) = path.ancestors().skip(1).find(|folder| folder.is_dir()) else {
            return Ok(());
        };
        if self.0.iter().any(|(held, _)| held == folder) {
            return Ok(());
        }
        // A folder that may not be listed cannot be locked, though its files may be writable.
        // The save still checks that the file has not changed.
        let Ok(handle) = File::open(folder) else { return Ok(()) };
        // A folder that has been renamed is still held under its old name.
        let identity = |file: &File| file.metadata().ok().map(|it| (it.dev(), it.ino()));
        if self.0.iter().any(|(_, held)| identity(held) == identity(&handle)) {
            return Ok(());
        }
        if !lock(&handle) {
            return Err(Code::FileLocked
                .error(format!("Another org-mcp is writing next to {}", path.display()))
                .suggest(["Try again in a moment"]));
        }
        if self.0.len() == MOST_HELD {
            self.0.remove(0);
        }
        self.0.push((folder.into(), handle));
        Ok(())
    }
}

/// Locks `handle`, waiting a few seconds if necessary. Returns false if another process still holds
/// the lock. On a file system that has no locks it returns true.
pub fn lock(handle: &File) -> bool {
    let deadline = Instant::now() + LOCK_TIMEOUT;
    while let Err(TryLockError::WouldBlock) = handle.try_lock() {
        if Instant::now() > deadline {
            return false;
        }
        std::thread::sleep(Duration::from_micros(200));
    }
    true
}
