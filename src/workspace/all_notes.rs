//! The whole collection as a request sees it: what is on disk, with unsaved buffers and drafts in
//! place of their files.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::background::{self, Meter};
use super::catalog::Update;
use super::state::STATE;
use super::{Collection, Note, Notes, Workspace, allowed};
use crate::editor::{Context, Editor, Progress};
use crate::error::{Code, Result};

/// More changes than this, or any to a folder, are read on other threads.
const FEW_CHANGES: usize = 200;
/// How long Emacs decodes files before the user gets a turn.
const DECODING_SLICE: Duration = Duration::from_millis(10);
const DECODING: &str = "Decoding the notes";

impl Workspace<'_> {
    /// Starts to read all notes on other threads, unless that has been done, and passes them to `then`.
    pub fn warm_up(context: Context, then: fn(Notes)) -> Result<()> {
        STATE.with_borrow_mut(|state| {
            state.enter(context)?;
            if !state.ever_read_all && state.reading.is_none() {
                let reported = state.catalog.reported();
                state.read_in_background(reported, then);
            }
            Ok(())
        })
    }

    /// Begins a request in `context`.
    pub fn begin(context: Context, editor: Editor) -> Result<()> {
        STATE.with_borrow_mut(|state| state.enter(context))?;
        let workspace = Workspace::new(editor);
        if !background::may_postpone() {
            STATE.with_borrow_mut(|state| state.finish_reading())?;
        }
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
        if !STATE.with_borrow(|state| state.ever_read_all) {
            self.all_notes()?;
        }
        background::allow_postponing(false);
        Ok(())
    }

    /// Whether the notes have been read, but some must be checked one by one.
    fn is_unwatched(&self) -> bool {
        STATE.with_borrow(|it| it.ever_read_all && it.catalog.inventory.unwatched().is_some())
    }

    /// Says what is checked file by file on each request, and why, if anything is.
    pub fn describe_unwatched(&self) -> Result<Option<String>> {
        self.all_notes()?;
        Ok(STATE.with_borrow(|state| {
            let (path, reason, count) = state.catalog.inventory.unwatched()?;
            let others = if count > 1 { format!(" and {} more", count - 1) } else { String::new() };
            Some(format!(
                "each search checks {}{others} for changes, because {reason}",
                path.display()
            ))
        }))
    }

    /// Brings every allowed note up to date.
    pub fn all_notes(&self) -> Result<Collection> {
        let (began, listed) = (Instant::now(), STATE.with_borrow(|state| state.listed.clone()));
        let in_memory = self.in_memory(&listed);
        let undecoded = STATE.with_borrow_mut(|state| -> Result<_> {
            let has_just_read = state.finish_reading()?;
            let mut reported = state.catalog.reported();
            let is_folder =
                |path: &PathBuf| state.catalog.inventory.has_folder(path) || path.is_dir();
            let is_little =
                |all: &Vec<PathBuf>| all.len() <= FEW_CHANGES && !all.iter().any(is_folder);
            if background::may_postpone()
                && !has_just_read
                && !reported.as_ref().is_some_and(is_little)
            {
                state.read_in_background(reported, drop);
                state.finish_reading()?;
                reported = state.catalog.reported();
            }
            state.catalog.read(reported, &in_memory, &Meter::default());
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
                let done = state.catalog.notes().len();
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
        if listed.hidden.has_paths() {
            let configured = self.configured();
            let mut files = BTreeSet::from_iter(configured.list().files);
            files.extend(self.in_memory(&configured).into_iter().map(PathBuf::from));
            for file in files.into_iter().filter(|file| listed.hides(file)) {
                notes.extend(self.read_for_catalog(file.into())?.1.and_then(Result::ok));
            }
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
        let files = self.is_unwatched().then(|| self.cached_files_with_id(id))?;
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
