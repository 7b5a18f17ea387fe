//! This file takes the advisory locks that keep two org-mcp processes from writing the same files
//! at once.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::error::{Code, Result};

const LOCK_TIMEOUT: Duration = Duration::from_secs(3);

/// The locks that a write holds from when it opens a file until it has saved it. Folders are
/// locked, because a save replaces the file itself, and lock files would clutter the notes.
#[derive(Default)]
pub struct Locks(Vec<(PathBuf, File)>);

impl Locks {
    /// Locks the nearest existing folder above `path`, unless it is held already.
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
        if !lock(&handle) {
            return Err(Code::FileLocked
                .error(format!("Another org-mcp is writing next to {}", path.display()))
                .suggest(["Try again in a moment"]));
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
