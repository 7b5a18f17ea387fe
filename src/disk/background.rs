//! This file lets a write go on while another thread waits for the disk.

use std::fs::File;
use std::io;
use std::sync::{Arc, OnceLock};
use std::thread::Builder;

use super::atomic_write::sync;

/// The flush of a file to the disk, which may still be under way.
pub struct Flush(Arc<(File, OnceLock<io::Result<()>>)>);

impl Flush {
    pub fn begin(file: File) -> Self {
        let flush = Self(Arc::new((file, OnceLock::new())));
        let shared = Self(flush.0.clone());
        // If the thread cannot start, or is late, the caller's own `wait` does the flush.
        let _ = Builder::new().spawn(move || _ = shared.wait());
        flush
    }

    /// Returns once the file is on the disk. It is flushed only once, by whichever thread comes first.
    pub fn wait(&self) -> Result<(), &io::Error> {
        let (file, outcome) = &*self.0;
        outcome.get_or_init(|| sync(file)).as_ref().copied()
    }
}

/// Closes `files` on another thread. Closing a replaced file frees its blocks, which can take as
/// long as writing them did.
pub fn close(files: impl Send + 'static) {
    let _ = Builder::new().spawn(move || drop(files));
}
