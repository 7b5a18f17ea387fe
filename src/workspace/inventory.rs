//! What the allowed directories hold, and which parts of that may have changed.
//!
//! A change is known only by a path. All that is at or below that path is then listed again. What
//! cannot be watched counts as changed every time.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::allowed::Allowed;
use super::listing::{self, Entry, Kind};
use crate::disk::Watcher;
use crate::editor::Settings;

/// So many watches may be left over from files that have moved away, before all are made anew.
const SPARE_WATCHES: usize = 4_000;

#[derive(Default)]
pub struct Inventory {
    /// Sorted by path.
    pub entries: Vec<Entry>,
    watcher: Option<Watcher>,
    /// The files and folders that have no watch, each with the reason.
    unwatched: BTreeMap<PathBuf, String>,
    /// What could not be listed. The cause may pass without any event.
    unreadable: Vec<PathBuf>,
    /// The device and inode of each allowed directory. No event says that a folder above it has moved.
    tops: Vec<Option<(u64, u64)>>,
}

/// What listing some paths again has shown.
#[derive(Default)]
pub struct Relisted {
    /// The notes that are there now, in order.
    pub notes: Vec<Arc<Path>>,
    /// The notes that are no longer there.
    pub gone: Vec<Arc<Path>>,
    pub has_other_entries: bool,
}

impl Inventory {
    /// The paths that the system has reported since the last call. There is no list if anything may
    /// have changed, and [`Self::restart`] must then be called.
    pub fn reported(&mut self, allowed: &Allowed) -> Option<Vec<PathBuf>> {
        let identity = |top: &PathBuf| top.metadata().ok().map(|it| (it.dev(), it.ino()));
        let tops = Vec::from_iter(allowed.directories.iter().map(identity));
        let is_same = std::mem::replace(&mut self.tops, tops) == self.tops;
        match &mut self.watcher {
            _ if !is_same => None,
            Some(watcher) if watcher.count() > self.entries.len() + SPARE_WATCHES => None,
            Some(watcher) => watcher.changes(),
            None => Some(Vec::new()),
        }
    }

    /// Drops all watches, and takes everything for changed.
    pub fn restart(&mut self, allowed: &Allowed, watches: bool) {
        let off = || Err(io::Error::other("org-mcp-watch-files is nil"));
        let watcher = if watches { Watcher::new() } else { off() };
        self.mark_all_unwatched(allowed, watcher.as_ref().err());
        self.watcher = watcher.ok();
    }

    /// Without a `reason`, that lasts until the next listing has added the watches.
    fn mark_all_unwatched(&mut self, allowed: &Allowed, reason: Option<&io::Error>) {
        let reason = reason.map(io::Error::to_string).unwrap_or_default();
        self.unwatched =
            allowed.directories.iter().map(|it| (it.clone(), reason.clone())).collect();
    }

    /// Whether the system reports every change in the allowed directories.
    pub fn is_watched(&self) -> bool {
        self.watcher.is_some() && self.unwatched.is_empty()
    }

    pub fn watches_note(&self, allowed: &Allowed, path: &Path) -> bool {
        let is_note = self.entries[self.at(path)].iter().any(|entry| entry.kind == Kind::Note);
        self.is_watched() && is_note && !allowed.files.contains(path)
    }

    /// Whether `path` was a folder when it was last listed.
    pub fn has_folder(&self, path: &Path) -> bool {
        self.entries[self.at(path)].iter().any(|entry| entry.kind == Kind::Folder)
    }

    /// Lists all that is at or below the `changed` paths again, and all that is not watched.
    pub fn relist(&mut self, allowed: &Allowed, mut changed: Vec<PathBuf>) -> Relisted {
        changed
            .extend(self.unwatched.keys().chain(&self.unreadable).chain(&allowed.files).cloned());
        // In the order of their parts, the paths below a folder follow it at once.
        changed.sort_unstable();
        changed.dedup_by(|next, kept| next.starts_with(kept));
        let is_listed = |path: &&PathBuf| path.parent().is_some_and(|it| self.has_folder(it));
        let inner = Vec::from_iter(changed.iter().filter(is_listed));
        let mut found = Vec::new();
        let (watcher, mut unwatched) = (&mut self.watcher, Vec::<(PathBuf, String)>::new());
        let mut shortage = None;
        let mut watch = |entry: &Entry| {
            let is_covered = || unwatched.last().is_some_and(|(it, _)| entry.path.starts_with(it));
            let Some(watcher) = watcher.as_mut().filter(|_| !is_covered()) else { return };
            let added = match entry.kind {
                Kind::Folder => watcher.add_folder(&entry.path),
                _ => watcher.add_file(&entry.path),
            };
            // The folder above reports what has just been removed, or has become readable.
            match added.map_err(|error| (error.kind(), error)) {
                Ok(()) | Err((ErrorKind::NotFound | ErrorKind::PermissionDenied, _)) => {}
                Err((ErrorKind::QuotaExceeded, error)) => shortage = Some(error),
                Err((_, error)) => unwatched.push((entry.path.to_path_buf(), error.to_string())),
            }
        };
        let is_changed = |path: &Path| {
            let above = changed.partition_point(|other| other.as_path() <= path);
            above > 0 && path.starts_with(&changed[above - 1])
        };
        inner.into_iter().for_each(|path| listing::add(allowed, path, &mut watch, &mut found));
        listing::add_tops(allowed, is_changed, &mut watch, &mut found);
        if let Some(error) = shortage {
            self.watcher = None;
            self.mark_all_unwatched(allowed, Some(&error));
        } else if self.watcher.is_some() {
            self.unwatched = unwatched.into_iter().collect();
        }
        let unreadable = found.iter().filter(|entry| matches!(entry.kind, Kind::Unreadable(_)));
        self.unreadable = unreadable.map(|entry| entry.path.to_path_buf()).collect();
        self.replace(&changed, listing::sorted(found))
    }

    /// Puts the `found` entries in place of those at and below the `changed` paths.
    fn replace(&mut self, changed: &[PathBuf], found: Vec<Entry>) -> Relisted {
        let ranges = changed.iter().flat_map(|path| [self.at(path), self.below(path)]);
        let mut ranges = Vec::from_iter(ranges.filter(|range| !range.is_empty()));
        ranges.sort_unstable_by_key(|range| range.start);
        let old = || ranges.iter().flat_map(|range| &self.entries[range.clone()]);
        let is_note = |entry: &&Entry| entry.kind == Kind::Note;
        let notes = found.iter().filter(is_note).map(|entry| entry.path.clone()).collect();
        if old().eq(&found) {
            return Relisted { notes, ..Relisted::default() };
        }
        let is_gone = |old: &&Entry| {
            found
                .binary_search_by(|new| new.key().cmp(old.key()))
                .map_or(true, |at| found[at] != **old)
        };
        let gone = old().filter(is_note).filter(is_gone).map(|it| it.path.clone()).collect();
        let has_other_entries =
            old().filter(|it| !is_note(it)).ne(found.iter().filter(|it| !is_note(it)));

        let mut is_kept = vec![true; self.entries.len()];
        ranges.into_iter().for_each(|range| is_kept[range].fill(false));
        let mut is_kept = is_kept.into_iter();
        self.entries.retain(|_| is_kept.next() == Some(true));
        let mut merged = Vec::with_capacity(self.entries.len() + found.len());
        let mut rest = std::mem::take(&mut self.entries).into_iter();
        for entry in found {
            let before = rest.as_slice().partition_point(|old| old.key() < entry.key());
            merged.extend(rest.by_ref().take(before).chain([entry]));
        }
        merged.extend(rest);
        self.entries = merged;
        Relisted { notes, gone, has_other_entries }
    }

    fn start_of(&self, key: &OsStr) -> usize {
        self.entries.partition_point(|entry| entry.key() < key)
    }

    /// Where the entry of `path` is, if it has one.
    fn at(&self, path: &Path) -> Range<usize> {
        let start = self.start_of(path.as_os_str());
        start..start + usize::from(self.entries.get(start).is_some_and(|it| *it.path == *path))
    }

    /// Where the entries below `path` are.
    fn below(&self, path: &Path) -> Range<usize> {
        let folder = path.join("");
        let start = self.start_of(folder.as_os_str()).max(self.at(path).end);
        start..start + self.entries[start..].partition_point(|it| it.path.starts_with(path))
    }
}

/// Tries to watch the allowed directories. Says which of them each search must check, and why, if any.
pub fn describe_unwatched(settings: &Settings) -> Option<String> {
    let (allowed, mut inventory) = (Allowed::new(settings), Inventory::default());
    inventory.restart(&allowed, settings.watch_files);
    inventory.relist(&allowed, Vec::new());
    let (path, reason) = inventory.unwatched.first_key_value()?;
    let others = match inventory.unwatched.len() - 1 {
        0 => String::new(),
        count => format!(" and {count} more"),
    };
    Some(format!("each search checks {}{others} for changes, because {reason}", path.display()))
}
