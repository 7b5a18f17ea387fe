//! This file tells whether a file has changed from its metadata, without reading it.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// The parts of a file's metadata that a write changes. The change time is among them, because a
/// sync tool can set the modification time back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileStat {
    inode: u64,
    pub len: u64,
    modified: (i64, i64),
    changed: (i64, i64),
}

impl FileStat {
    pub fn new(metadata: &Metadata) -> Self {
        Self {
            inode: metadata.ino(),
            len: metadata.len(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    pub fn of(path: &Path) -> Option<Self> {
        path.metadata().ok().as_ref().map(Self::new)
    }

    /// Returns whether any further write is sure to change the stat. File times advance in ticks,
    /// so a second write within the same tick may not. A tick is up to 10 ms on Linux, and up to 2
    /// s on a file system that stores whole seconds.
    pub fn detects_next_write(&self) -> bool {
        let (seconds, nanos) = self.changed;
        let tick = Duration::from_millis(if nanos == 0 { 2_000 } else { 20 });
        let changed = UNIX_EPOCH + Duration::new(seconds.max(0) as u64, nanos as u32);
        // A time in the future comes from another machine's clock, so use the distance either way.
        SystemTime::now().duration_since(changed).unwrap_or_else(|ahead| ahead.duration()) > tick
    }
}
