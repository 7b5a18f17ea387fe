//! All allowed notes, kept up to date by reading only those that may have changed.
//!
//! Nothing here calls Emacs, so a catalog can be brought up to date on another thread. The caller
//! supplies the notes that come from a buffer or a draft, and those that Emacs must decode.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::Note;
use super::allowed::Allowed;
use super::background::Meter;
use super::cache::{Cache, DiskRead};
use super::collection::{Collection, Files, Notes};
use super::inventory::Inventory;
use super::listing::{self, Kind};
use crate::disk::FileStat;
use crate::editor::{Settings, Version};
use crate::error::{Code, Result};

/// More changes than this, or any to a folder, are worth reading on other threads.
const FEW_CHANGES: usize = 200;

/// What is now at a path: a note, a file that cannot be read, or nothing.
pub type Update = (Arc<Path>, Option<Result<Arc<Note>>>);

#[derive(Default)]
pub struct Catalog {
    /// The allowed files, less those that are hidden by name.
    listed: Arc<Allowed>,
    settings: Arc<Settings>,
    pub cache: Cache,
    pub inventory: Inventory,
    /// It is false until the first reading, and after events have been lost.
    is_started: bool,
    /// These include the notes that a tag hides.
    notes: Notes,
    /// The warning of each note that has one, or that cannot be read.
    warnings: BTreeMap<Arc<Path>, String>,
    /// The paths whose notes, in the cache or in the list, may not be what is on disk.
    unsettled: BTreeSet<PathBuf>,
    /// The files that are waiting for Emacs to decode them.
    pub undecoded: BTreeSet<Arc<Path>>,
    /// Those files and the ones on which Emacs has failed, which it gets again only once they change.
    offered: BTreeMap<Arc<Path>, Option<FileStat>>,
    /// Each setup file of any note, as it was when that note was parsed.
    setup_files: HashSet<(PathBuf, Option<FileStat>)>,
    shown: Shown,
}

/// What tools get, and what it was made from.
#[derive(Default)]
struct Shown {
    all: Collection,
    allowed: Arc<Allowed>,
    source: Notes,
    has_new_names: bool,
    has_other_entries: bool,
}

impl Catalog {
    pub fn new(listed: Arc<Allowed>, settings: Arc<Settings>) -> Self {
        let shown = Shown { allowed: listed.clone(), ..Shown::default() };
        Self { listed, settings, shown, ..Self::default() }
    }

    /// Puts a note into the cache that was read by itself, or that is a buffer's or a draft's.
    pub fn remember(&mut self, note: &Arc<Note>, stat: Option<FileStat>, version: Option<Version>) {
        if self.cache.get(&note.path).is_none_or(|old| !Arc::ptr_eq(&old.note, note)) {
            self.unsettled.insert(note.path.clone());
        }
        self.cache.put(note, stat, version);
    }

    /// Takes note of the changes that the system has reported, and of those to setup files.
    fn poll(&mut self) {
        let reported = self.inventory.reported(&self.listed);
        self.is_started &= reported.is_some();
        self.unsettled.extend(reported.into_iter().flatten());
        let count = self.setup_files.len();
        self.setup_files.retain(|(file, stat)| FileStat::of(file) == *stat);
        if self.setup_files.len() < count {
            let outdated = self.notes.iter().filter(|note| !note.setup_is_current());
            self.unsettled.extend(outdated.map(|note| note.path.clone()));
        }
    }

    /// Whether many files, or a whole folder, may have changed.
    pub fn has_much_to_read(&mut self) -> bool {
        self.poll();
        let is_folder = |path: &PathBuf| self.inventory.has_folder(path) || path.is_dir();
        !self.is_started
            || self.unsettled.len() > FEW_CHANGES
            || self.unsettled.iter().any(is_folder)
    }

    /// The cached note of `path`, if its file is watched and nothing has happened to it. That spares
    /// reading a file again whose stat is too recent to be trusted.
    pub fn unchanged(&mut self, path: &Path) -> Option<Arc<Note>> {
        let is_watched = self.is_started && self.inventory.watches_note(&self.listed, path);
        let note = self.cache.get(path).filter(|it| is_watched && it.stat.is_none())?.note.clone();
        self.poll();
        let has_news = path.ancestors().any(|above| self.unsettled.contains(above));
        (self.is_started && !has_news && !self.undecoded.contains(path)).then_some(note)
    }

    /// Reads all that may have changed. The files `in_memory` are left to the caller.
    pub fn read(&mut self, in_memory: &HashSet<&Path>, meter: &Meter) {
        self.poll();
        if !std::mem::replace(&mut self.is_started, true) {
            self.inventory.restart(&self.listed, self.settings.watch_files);
        }
        let unsettled = std::mem::take(&mut self.unsettled);
        let relisted = self.inventory.relist(&self.listed, unsettled.iter().cloned().collect());
        self.shown.has_other_entries |= relisted.has_other_entries;

        let is_on_disk = |path: &Arc<Path>| in_memory.is_empty() || !in_memory.contains(&**path);
        let paths = Vec::from_iter(relisted.notes.into_iter().filter(is_on_disk));
        meter.expect(paths.len());
        let read = |path: &Arc<Path>| {
            meter.step();
            self.cache.read(path, &self.settings, &self.listed.hidden)
        };
        let reads: Vec<_> = paths.par_iter().with_min_len(32).map(read).collect();

        let is_there = |path: &Arc<Path>| {
            paths.binary_search_by(|it| it.as_os_str().cmp(path.as_os_str())).is_ok()
        };
        let gone = unsettled.into_iter().map(Arc::from).chain(relisted.gone);
        let gone = Vec::from_iter(gone.filter(|path| is_on_disk(path) && !is_there(path)));
        let mut updates = Vec::with_capacity(paths.len());
        for (path, read) in paths.into_iter().zip(reads) {
            match read {
                Ok(DiskRead::Unchanged(note)) => updates.push((path, Some(Ok(note)))),
                Ok(DiskRead::Read(note, stat)) => {
                    self.cache.put(&note, stat, None);
                    self.cache.decoded.remove(&*path);
                    updates.push((path, Some(Ok(note))));
                }
                Ok(DiskRead::NeedsEmacs(stat)) => {
                    if self.offered.insert(path.clone(), stat) != Some(stat) || stat.is_none() {
                        self.undecoded.insert(path);
                    }
                }
                Err(error) => updates.push((path, Some(Err(error)))),
            }
        }
        updates.extend(gone.into_iter().map(|path| (path, None)));
        self.apply(updates);
        self.unsettled.extend(in_memory.iter().map(PathBuf::from));
    }

    /// Takes the notes that only the caller could read, and the files that it shows no note at.
    pub fn supply(&mut self, updates: Vec<Update>, in_memory: &HashSet<&Path>) {
        for (path, outcome) in &updates {
            if let Some(Ok(note)) = outcome {
                self.cache.put(note, None, None);
            }
            if !in_memory.contains(&**path) {
                self.unsettled.remove(&**path);
            }
        }
        self.apply(updates);
    }

    /// Changes the list of notes. If every note is the one that it has, the list stays the same one.
    fn apply(&mut self, mut updates: Vec<Update>) {
        updates.sort_by(|a, b| a.0.as_os_str().cmp(b.0.as_os_str()));
        updates.dedup_by(|a, b| a.0.as_os_str() == b.0.as_os_str());
        let (old, mut edits, mut from) = (self.notes.clone(), Vec::new(), 0);
        for (path, outcome) in updates {
            let note = self.record(&path, outcome);
            let is_at =
                |at: usize| old.get(at).zip(note.as_ref()).is_some_and(|(a, b)| Arc::ptr_eq(a, b));
            if !is_at(from) {
                from += old[from..].partition_point(|it| it.path.as_os_str() < path.as_os_str());
            }
            let (at, is_same) = (from, is_at(from));
            let had = is_same || old.get(at).is_some_and(|it| it.path == *path);
            from += usize::from(had);
            if !is_same && (had || note.is_some()) {
                self.shown.has_new_names |= had != note.is_some();
                self.setup_files.extend(note.iter().flat_map(|note| &note.setup_files).cloned());
                edits.push((at..from, note));
            }
        }
        if !edits.is_empty() {
            let (mut notes, mut done) = (Vec::with_capacity(old.len() + edits.len()), 0);
            for (range, note) in edits {
                notes.extend(old[done..range.start].iter().cloned().chain(note));
                done = range.end;
            }
            notes.extend_from_slice(&old[done..]);
            self.notes = Notes::from_iter(notes);
        }
    }

    /// Keeps the warning about `path`, or forgets the file if it has no note. Gives that note.
    fn record(
        &mut self,
        path: &Arc<Path>,
        outcome: Option<Result<Arc<Note>>>,
    ) -> Option<Arc<Note>> {
        if !self.undecoded.remove(path) || !matches!(outcome, Some(Err(_))) {
            self.offered.remove(path);
        }
        let (warning, note) = match outcome {
            Some(Ok(note)) => (note.warning.clone(), Some(note)),
            Some(Err(error)) => {
                // The system's refusal may pass without any change to the file.
                if error.code == Code::FileNotFound {
                    self.unsettled.insert(path.to_path_buf());
                }
                let is_named = error.message.contains(&*path.to_string_lossy());
                (
                    Some(if is_named {
                        error.message
                    } else {
                        format!("{}: {error}", path.display())
                    }),
                    None,
                )
            }
            None => (None, None),
        };
        match warning {
            Some(warning) => self.warnings.insert(path.clone(), warning),
            None => self.warnings.remove(path),
        };
        if note.is_none() {
            self.cache.forget(path);
        }
        note
    }

    /// Every note, even those that a tag hides.
    pub fn notes(&self) -> &Notes {
        &self.notes
    }

    /// The notes that tools may see, and the allowed files less the notes that a tag hides.
    pub fn shown(&mut self) -> (Collection, Arc<Allowed>) {
        if !self.shown.source.is_same(&self.notes) {
            self.show_notes();
        }
        let Shown { all, allowed, has_new_names, has_other_entries, .. } = &mut self.shown;
        if std::mem::take(has_other_entries) {
            let others = self
                .inventory
                .entries
                .iter()
                .filter(|it| !matches!(it.kind, Kind::Note | Kind::Folder));
            let has_hidden = !allowed.hidden_notes.is_empty();
            let others =
                Vec::from_iter(others.filter(|it| !has_hidden || !allowed.hides(&it.path)));
            let symlinks =
                listing::paths(&others, Kind::Symlink).map(|path| path.to_path_buf()).collect();
            *has_new_names |= std::mem::replace(&mut all.symlinks, symlinks) != all.symlinks;
            all.attachments =
                Files::new(listing::paths(&others, Kind::Attachment).cloned().collect());
            all.warnings = listing::warnings(&others);
        }
        if std::mem::take(has_new_names) {
            all.names = Arc::default();
        }
        let mut all = all.clone();
        let warnings = self.warnings.iter().filter(|(path, _)| !allowed.hides(path));
        all.warnings.extend(warnings.map(|(_, warning)| warning.clone()));
        (all, allowed.clone())
    }

    fn show_notes(&mut self) {
        let shown = &mut self.shown;
        (shown.source, shown.all.notes) = (self.notes.clone(), self.notes.clone());
        if !self.listed.hidden.has_tags() {
            return;
        }
        let tagged = self.notes.iter().filter(|note| note.is_hidden).map(|note| note.path.clone());
        let allowed = self.listed.hiding(self.listed.hidden.clone(), tagged.collect());
        let is_hidden = |note: &Note| note.is_hidden || allowed.is_leftover_of_hidden(&note.path);
        shown.all.notes = self.notes.filtered(|note| !is_hidden(note));
        if allowed.hidden_notes != shown.allowed.hidden_notes {
            (shown.allowed, shown.has_new_names, shown.has_other_entries) =
                (allowed.into(), true, true);
        }
    }
}
