//! The steps of a commit that reach the disk: the renames, then the saves, and taking both back.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Transaction;
use super::draft::Draft;
use crate::disk::atomic_write::{SizeLimitIsAnError, Staged};
use crate::disk::{FileStat, atomic_write, background, locks, rename};
use crate::editor::writing::ChangedFile;
use crate::error::Result;
use crate::history::journal::Recording;
use crate::text;
use crate::workspace::Note;
use crate::workspace::moves::Move;

/// After this many saves, the old files are kept in memory rather than open.
const MOST_OPEN: usize = 64;

/// A changed draft, and its text once `before-save-hook` has run.
pub(super) struct ReadyFile<'a> {
    pub draft: &'a Draft,
    pub note: Arc<Note>,
    /// It is not only renamed.
    pub edited: bool,
    pub save: bool,
    /// The bytes to save, unless they are the text as UTF-8.
    encoded: Option<Vec<u8>>,
}

impl ReadyFile<'_> {
    /// What Lisp is told of it once it is saved.
    pub fn describe(&self) -> ChangedFile<'_> {
        let (before, after) = (&*self.draft.before.note, &*self.note);
        ChangedFile {
            file: self.draft.path(),
            edited: self.edited,
            saved: self.save,
            hash: after.document.real_hash(),
            org: after.document.org().is_some(),
            utf_8: self.encoded.is_none(),
            gained_ids: ids_of(after, (!self.draft.is_renamed()).then_some(before)),
            lost_ids: ids_of(before, Some(after)),
        }
    }
}

/// The IDs in `note`, except those that `other` has too.
fn ids_of(note: &Note, other: Option<&Note>) -> Vec<String> {
    let hashes = |note: &'_ Note| Vec::from_iter(note.ids.iter().map(|(hash, _)| *hash));
    let known = other.map(hashes).unwrap_or_default();
    if known == hashes(note) {
        return Vec::new();
    }
    let known = HashSet::<u64>::from_iter(known);
    let new = note.ids.iter().filter(|(hash, _)| !known.contains(hash));
    let visible = new.filter_map(|&(_, node)| Some(note.document.id(node)?.into_owned()));
    let encrypted = note.document.encrypted_ids().map(|(id, _)| id.to_owned());
    visible.chain(encrypted.filter(|id| !known.contains(&text::hash(id)))).collect()
}

/// What a commit has done so far, and so what a rollback must reverse.
pub(super) struct Progress {
    pub recorded: Option<String>,
    /// The folders that it may have made.
    pub folders: Vec<PathBuf>,
    moved: Vec<Move>,
    saved: Vec<(PathBuf, atomic_write::Replaced)>,
    locks: locks::Locks,
}

impl Progress {
    pub fn new(locks: locks::Locks) -> Self {
        let (recorded, folders, moved, saved) = Default::default();
        Self { recorded, folders, moved, saved, locks }
    }

    /// Lets go of the old files, once the change is final.
    pub fn finish(&mut self) {
        background::close(std::mem::take(&mut self.saved));
    }

    /// Puts the files back, and adds the names of those that had been saved to `restored`.
    pub fn take_back(&mut self, restored: &mut Vec<PathBuf>) -> Result<()> {
        // Sources come first. If one cannot be put back, its destination keeps the text that moved.
        while let Some((path, old)) = self.saved.pop() {
            old.restore()?;
            restored.push(path);
        }
        self.moved.iter().rev().try_for_each(|step| rename::rename(&step.to, &step.from))?;
        rename::remove_empty(&self.folders);
        Ok(())
    }
}

impl Transaction<'_> {
    /// Encodes `note`, the final text of `draft`, if that has changed and `may_save`.
    pub(super) fn ready_file<'d>(
        &self,
        draft: &'d Draft,
        note: Arc<Note>,
        utf_8: bool,
        may_save: bool,
    ) -> Result<ReadyFile<'d>> {
        let (edited, text) = (draft.is_edited(), note.document.real_text());
        let save = edited && may_save;
        // Encoding is most of what a save costs Emacs, and for plain UTF-8 the bytes are at hand.
        let needs_emacs = save && (!utf_8 || text::has_stand_ins(&text));
        let encoded = needs_emacs.then(|| self.editor.encode(draft.path(), &text)).transpose()?;
        drop(text);
        Ok(ReadyFile { draft, note, edited, save, encoded })
    }

    /// The one file, if the change does nothing but save it.
    fn only_save<'f, 'd>(&self, files: &'f [ReadyFile<'d>]) -> Option<&'f ReadyFile<'d>> {
        files.first().filter(|file| files.len() == 1 && file.save && self.moves().is_empty())
    }

    /// Does `work`. If the change only saves one file, another thread stages that meanwhile, since
    /// the flush is most of what a save costs.
    pub(super) fn while_staging<T>(
        &self,
        files: &[ReadyFile],
        progress: &mut Progress,
        work: impl FnOnce(&mut Progress) -> Result<T>,
    ) -> Result<(T, Option<Staged>)> {
        let is_kept =
            |file: &&ReadyFile| file.draft.exists_as(&file.note) && file.draft.stat.is_some();
        let Some(ReadyFile { draft, note, encoded, .. }) = self.only_save(files).filter(is_kept)
        else {
            return Ok((work(progress)?, None));
        };
        let (path, text) = (draft.path(), note.document.real_text());
        progress.locks.take(path)?;
        let _guard = SizeLimitIsAnError::begin();
        std::thread::scope(|scope| {
            let bytes = encoded.as_deref().unwrap_or(text.as_bytes());
            let staging = scope.spawn(move || atomic_write::stage(path, bytes));
            Ok((work(progress)?, staging.join().ok().flatten()))
        })
    }

    /// Makes the moves, and then saves the `files` in their order. None of them changes until
    /// the journal's `recording` is on the disk.
    pub(super) fn save(
        &self,
        files: &[ReadyFile],
        recording: Option<Recording>,
        mut staged: Option<Staged>,
        progress: &mut Progress,
    ) -> Result<()> {
        let wait = || recording.as_ref().map_or(Ok(()), Recording::wait);
        if self.only_save(files).is_none() {
            wait()?;
        }
        for draft in files.iter().map(|file| file.draft).filter(|draft| draft.is_renamed()) {
            atomic_write::ensure_unchanged(draft.origin(), draft.stat)?;
        }
        for step in self.moves() {
            rename::rename(&step.from, &step.to)?;
            progress.moved.push(step.clone());
        }
        // A rename changes a file's stat.
        let expected = |file: &ReadyFile| match file.draft.is_renamed() {
            true => FileStat::of(file.draft.path()),
            false => file.draft.stat,
        };
        let saves = Vec::from_iter(files.iter().filter(|it| it.save).map(|it| (it, expected(it))));
        let mut unflushed: BTreeSet<&Path> = BTreeSet::new();
        let total = saves.len();
        for (ReadyFile { draft, note, encoded, .. }, stat) in saves {
            // Once the saving has begun, nothing interrupts it.
            _ = self.editor.progress("Saving", progress.saved.len(), total);
            let (path, text) = (draft.path(), note.document.real_text());
            let bytes =
                draft.exists_as(note).then(|| encoded.as_deref().unwrap_or(text.as_bytes()));
            progress.locks.take(path)?;
            let mut replaced = atomic_write::replace(
                path,
                stat,
                bytes,
                draft.restored_mode,
                staged.take(),
                &wait,
            )?;
            if progress.saved.len() >= MOST_OPEN {
                replaced.close();
            }
            progress.saved.push((path.into(), replaced));
            match path.parent() {
                // A destination must be safe on disk before its source is saved.
                Some(folder) if !draft.alone => atomic_write::sync_folder(folder),
                folder => unflushed.extend(folder),
            }
        }
        unflushed.into_iter().for_each(atomic_write::sync_folder);
        Ok(())
    }
}
