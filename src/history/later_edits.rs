//! This file summarises what later changes did to a file since the change that is being undone.
//!
//! The text alone cannot show that a heading or a line was removed and an identical one was put in
//! its place. The journal can, and `FileChange::later_edits` makes this summary from it.

use std::collections::HashSet;

/// The hashes of the titles, or of the lines, that later changes removed and added.
#[derive(Debug, Default)]
pub struct ChangedHashes {
    pub removed: HashSet<u32>,
    added: HashSet<u32>,
    /// The hashes that were added by the undo of an earlier change.
    restored: HashSet<u32>,
}

impl ChangedHashes {
    /// Returns whether text with this hash was both removed and added. If so, the text that is
    /// there now may be a different copy.
    pub fn replaced(&self, hash: u32) -> bool {
        self.removed.contains(&hash) && self.added.contains(&hash)
    }

    /// Returns whether an undo may have restored the text with this hash. If some restored text has
    /// since been reworded, its new hash is unknown, so any hash may be that one.
    pub fn may_be_restored(&self, hash: u32) -> bool {
        self.restored.contains(&hash)
            || self.restored.iter().any(|&other| other != 0 && self.removed.contains(&other))
    }

    pub fn add(&mut self, hash: u32, by_undo: bool) {
        self.added.insert(hash);
        if by_undo {
            self.restored.insert(hash);
        }
    }
}

#[derive(Debug, Default)]
pub struct LaterEdits {
    pub titles: ChangedHashes,
    pub lines: ChangedHashes,
    /// The old and the new hash of each title that was changed.
    pub renames: HashSet<(u32, u32)>,
    /// Whether the journal explains every difference, so that nobody else has edited the file.
    pub is_complete: bool,
    /// Whether a later change that has not been undone touched the file at all.
    pub changed_file: bool,
}
