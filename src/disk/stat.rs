//! Telling, without reading a file, whether it has changed.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// The parts of a file's metadata that a write changes. The change time is among them, because a
/// sync tool can set the modification time back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

    /// The stat of `path`, if there is such a file.
    pub fn of(path: &Path) -> Option<Self> {
        path.metadata().ok().as_ref().map(Self::new)
    }

    /// Whether a write from now on must give another stat. File times advance
    /// in ticks: of up to 10 ms on Linux, and of up to 2 s where they are whole seconds.
    pub fn is_settled(&self) -> bool {
        let (seconds, nanos) = self.changed;
        let tick = Duration::from_millis(if nanos == 0 { 2_000 } else { 20 });
        let changed = UNIX_EPOCH + Duration::new(seconds.max(0) as u64, nanos as u32);
        // A time in the future is another machine's clock.
        SystemTime::now().duration_since(changed).unwrap_or_else(|ahead| ahead.duration()) > tick
    }
}
