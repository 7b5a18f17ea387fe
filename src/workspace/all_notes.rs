//! The whole collection as a request sees it: what is on disk, with unsaved buffers and drafts in
//! place of their files.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::background;
use super::cache::DiskRead;
use super::catalog::Update;
use super::listing::{Entry, Listing};
use super::state::{STATE, State};
use super::{Collection, Note, Notes, Workspace, allowed};
use crate::editor::{Context, Editor, Progress};
use crate::error::{Code, Result};

/// How long Emacs decodes files before the user gets a turn.
const DECODING_SLICE: Duration = Duration::from_millis(10);
const DECODING: &str = "Decoding the notes";

impl Workspace<'_> {
    /// Starts to read all notes on other threads, unless that has been done, and passes them to `then`.
    pub fn warm_up(context: Context, then: fn(Notes)) -> Result<()> {
        STATE.with_borrow_mut(|state| {
            state.enter(context)?;
            if !state.ever_read_all && state.reading.is_none() {
                state.read_in_background(then);
            }
            Ok(())
        })
    }

    /// Begins a request in `context`.
    pub fn begin(context: Context, editor: Editor) -> Result<()> {
        STATE.with_borrow_mut(|state| state.enter(context))?;
        let workspace = Workspace::new(editor);
        // The notes that a tag hides as a whole must count as not allowed from the start.
        if workspace.allowed.hidden.has_tags() {
            STATE.with_borrow_mut(|state| state.allowed = Arc::default());
            workspace.all_notes()?;
            STATE.with_borrow_mut(|state| {
                (state.allowed, state.warnings) = (state.catalog.shown().1, Vec::new())
            });
        }
        Ok(())
    }

    /// Postpones the request until the notes have been read. A write that has begun cannot be.
    pub fn prepare_to_write(&self) -> Result<()> {
        STATE.with_borrow_mut(|state| state.read_large_changes())?;
        if !STATE.with_borrow(|state| state.ever_read_all) {
            self.all_notes()?;
        }
        background::allow_postponing(false);
        Ok(())
    }

    /// What the allowed directories and files hold on disk. They are walked only if they are not watched.
    pub fn listing(&self) -> Listing {
        let is_watched =
            || STATE.with_borrow(|it| it.ever_read_all && it.catalog.inventory.is_watched());
        if !is_watched() || self.all_notes().is_err() {
            return self.allowed.list();
        }
        STATE.with_borrow(|state| {
            let is_shown = |entry: &&Entry| {
                self.allowed.hidden_notes.is_empty() || !self.allowed.hides(&entry.path)
            };
            Listing::of(&Vec::from_iter(state.catalog.inventory.entries.iter().filter(is_shown)))
        })
    }

    /// Brings every allowed note up to date.
    pub fn all_notes(&self) -> Result<Collection> {
        let (began, listed) = (Instant::now(), STATE.with_borrow(|state| state.listed.clone()));
        let in_memory = self.in_memory(&listed);
        let undecoded = STATE.with_borrow_mut(|state| -> Result<_> {
            state.read_large_changes()?;
            state.read(&in_memory);
            Ok(state.catalog.undecoded.clone())
        })?;
        // Checking every file is repeated for each slice, so a slice must be longer than that takes.
        let deadline = Instant::now() + DECODING_SLICE.max(4 * began.elapsed());
        let paths = in_memory.iter().map(|&path| path.into()).chain(undecoded.iter().cloned());
        let (mut updates, total) = (Vec::new(), in_memory.len() + undecoded.len());
        for path in paths {
            if updates.len() > in_memory.len()
                && background::may_postpone()
                && Instant::now() > deadline
            {
                break;
            }
            updates.push(self.read_for_catalog(path)?);
        }
        let left = total - updates.len();
        STATE.with_borrow_mut(|state| {
            state.catalog.supply(updates, &in_memory);
            if left > 0 {
                let done = state.catalog.shown().0.notes.len();
                let progress = Progress { message: DECODING.into(), done, total: done + left };
                return Err(background::postpone(progress));
            }
            (state.ids_checked, state.ever_read_all) = (true, true);
            Ok(state.catalog.shown().0)
        })
    }

    /// The searched files for which this view does not show what is on disk.
    fn in_memory(&self, allowed: &allowed::Allowed) -> HashSet<&Path> {
        let buffers = self.context.unsaved_buffers.iter().map(|buffer| buffer.file.as_path());
        buffers.chain(self.changed_files()).filter(|file| allowed.is_searched(file)).collect()
    }

    fn read_for_catalog(&self, path: Arc<Path>) -> Result<Update> {
        match (!self.is_removed(&path)).then(|| self.read(&path)) {
            Some(Err(error)) if error.code == Code::EmacsUnavailable => Err(error),
            outcome => Ok((path, outcome)),
        }
    }

    /// Every note that would be allowed if nothing were hidden. Nothing of a hidden one may go into a reply.
    pub fn all_notes_even_hidden(&self) -> Result<Vec<Arc<Note>>> {
        self.all_notes()?;
        let (mut notes, listed) =
            STATE.with_borrow(|it| (it.catalog.notes().to_vec(), it.listed.clone()));
        if !listed.hidden.has_paths() {
            return Ok(notes);
        }
        let configured = self.configured();
        let in_memory = self.in_memory(&configured);
        let mut files = BTreeSet::from_iter(configured.list().files);
        files.extend(in_memory.iter().map(PathBuf::from));
        files.retain(|file| listed.hides(file));
        let reads: Vec<_> = STATE.with_borrow(|State { hidden_files, settings, .. }| {
            let read = |file: &PathBuf| {
                (!in_memory.contains(&**file))
                    .then(|| hidden_files.read(file, settings, &listed.hidden))
            };
            files.par_iter().map(read).collect()
        });
        for (file, read) in files.into_iter().zip(reads) {
            notes.extend(match read {
                Some(Ok(DiskRead::Unchanged(note))) => Some(note),
                Some(Ok(DiskRead::Read(note, stat))) => {
                    STATE.with_borrow_mut(|state| state.hidden_files.put(&note, stat, None));
                    Some(note)
                }
                _ => self.read_for_catalog(file.into())?.1.and_then(Result::ok),
            });
        }
        Ok(notes)
    }

    /// The file of each node with `id`. The first call of a request brings all notes up to date.
    pub fn files_with_id(&self, id: &str) -> Result<Vec<PathBuf>> {
        if !STATE.with_borrow(|state| state.ids_checked) {
            self.all_notes()?;
        }
        Ok(self.cached_files_with_id(id))
    }

    fn cached_files_with_id(&self, id: &str) -> Vec<PathBuf> {
        let mut files = STATE.with_borrow(|state| state.catalog.cache.files_with_id(id));
        // A leftover that was read by name is in the cache too.
        files.retain(|file| self.allowed.is_searched(file) && !self.is_removed(file));
        files
    }

    /// Where files are not watched, the one note that had `id` when all were last read, if it still
    /// has it. Only that file is checked, and the rest of the request then trusts the cached IDs.
    pub(super) fn remembered_note_with_id(&self, id: &str) -> Option<Arc<Note>> {
        let is_unwatched = |it: &State| it.ever_read_all && !it.catalog.inventory.is_watched();
        let files = STATE.with_borrow(is_unwatched).then(|| self.cached_files_with_id(id))?;
        let [file] = files.as_slice() else { return None };
        // The file may have been replaced by a symbolic link since it was read.
        let admitted = allowed::true_name(file)? == *file && self.allowed.admits(file);
        let note = admitted
            .then(|| self.note(file).ok())?
            .filter(|note| note.nodes_with_id(id).count() == 1)?;
        STATE.with_borrow_mut(|state| state.ids_checked = true);
        Some(note)
    }
}
