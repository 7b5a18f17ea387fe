//! What the journal says has happened to a file since the change that is being undone.
//!
//! The text alone cannot show that a heading or a line was removed and a look-alike put in its
//! place. The records of later changes can.

use std::collections::HashSet;
use std::path::Path;

use super::journal::{FileChange, Record};
use super::sections::small_hash;
use crate::document::Document;
use crate::text;

/// Hashes of the titles, or of the lines, that came and went.
#[derive(Debug, Default)]
pub struct Turnover {
    pub removed: HashSet<u32>,
    added: HashSet<u32>,
    /// Those that the undo of an earlier change put back.
    restored: HashSet<u32>,
}

impl Turnover {
    /// Whether one with this hash went and one came, so that today's may be another.
    pub fn replaced(&self, hash: u32) -> bool {
        self.removed.contains(&hash) && self.added.contains(&hash)
    }

    /// Whether an undo may have put back the one with this hash. If
    /// something that was put back has been reworded since, that may be any.
    pub fn may_be_restored(&self, hash: u32) -> bool {
        self.restored.contains(&hash)
            || self.restored.iter().any(|&other| other != 0 && self.removed.contains(&other))
    }

    fn add(&mut self, hash: u32, by_undo: bool) {
        self.added.insert(hash);
        if by_undo {
            self.restored.insert(hash);
        }
    }
}

#[derive(Debug, Default)]
pub struct Later {
    pub titles: Turnover,
    pub lines: Turnover,
    /// Each title that was changed, with what it became.
    pub renames: HashSet<(u32, u32)>,
    /// Whether the records account for every difference, with no edit by anyone else between.
    pub is_complete: bool,
    /// Whether a later change that has not been undone touched the file at all.
    pub changed_file: bool,
}

/// Those of `entries` that have not been undone, less the undos of the others.
fn in_force(entries: &[Record]) -> impl Iterator<Item = &Record> {
    let ids: HashSet<&String> = entries.iter().map(|entry| &entry.change.id).collect();
    entries.iter().filter(move |Record { change, undone_by, .. }| {
        let cancels = change.tool == "org-undo" && change.undoes.iter().all(|id| ids.contains(id));
        undone_by.is_none() && !cancels
    })
}

fn file_in<'a>(entry: &'a Record, path: &Path) -> Option<&'a FileChange> {
    entry.change.files.iter().find(|file| file.path == path)
}

/// Whether one of `entries` that is still in force wrote `id` into a file.
pub fn wrote_id(entries: &[Record], id: &str) -> bool {
    let patches =
        in_force(entries).flat_map(|entry| &entry.change.files).flat_map(FileChange::patches);
    patches
        .flat_map(|patch| &patch.hunks)
        .any(|hunk| hunk.new.contains(id) && !hunk.old.contains(id))
}

impl Later {
    /// Sums up `entries`, the changes after the one to `file`, newest first. `now` is that file's text.
    pub fn new(file: &FileChange, entries: &[Record], now: &Document) -> Self {
        let mut later = Self::default();
        for entry in in_force(entries) {
            let by_undo = !entry.change.undoes.is_empty();
            for patch in file_in(entry, &file.path).into_iter().flat_map(FileChange::patches) {
                later.changed_file = true;
                for &(old, new) in &patch.titles {
                    later.titles.removed.insert(old);
                    later.titles.add(new, by_undo && old == 0);
                    later.renames.insert((old, new));
                }
                for hunk in patch.hunks.iter().filter(|hunk| !hunk.is_entries()) {
                    later.lines.removed.extend(hunk.old.split_terminator('\n').map(small_hash));
                    for line in hunk.new.split_terminator('\n') {
                        later.lines.add(small_hash(line), by_undo);
                    }
                }
            }
        }
        let files = entries.iter().rev().filter_map(|entry| file_in(entry, &file.path));
        let mut patches = std::iter::once(file).chain(files).flat_map(FileChange::patches);
        let last = patches.try_fold(&file.edits.before, |hash, patch| {
            (patch.before == *hash && patch.headings_added.is_some()).then_some(&patch.after)
        });
        later.is_complete = last == Some(&text::short_hash(&now.text));
        later
    }
}
