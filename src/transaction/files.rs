//! Renaming and removing files, as steps of a transaction. Like edits, they reach the disk only at the commit.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::draft::Draft;
use super::{OpenOptions, Transaction, ensure_few_files};
use crate::disk::rename;
use crate::error::{Code, Result, invalid};
use crate::history::journal::RemovedFile;
use crate::text::Edit;
use crate::workspace::allowed;
use crate::workspace::moves::Move;

impl Transaction<'_> {
    /// Gives the note or folder `from` the name `to`. Both are true names. No link is mended.
    pub fn rename(&mut self, from: &Path, to: &Path) -> Result<()> {
        let step = Move { from: from.into(), to: to.into() };
        self.ensure_vacant(&step)?;
        self.ensure_nothing_hidden_moves(&step)?;
        let is_folder = self.is_folder(from);
        let notes = if is_folder { self.notes_in_folder(&step)? } else { vec![from.into()] };
        let symlinks = self.symlinks.get_or_init(|| self.listing().symlinks);
        let would_dangle = |link: &&PathBuf| {
            allowed::true_name(link).is_some_and(|target| target.starts_with(from))
        };
        if let Some(link) = symlinks.iter().find(would_dangle) {
            let (link, from) = (link.display(), from.display());
            return Err(Code::Conflict
                .error(format!("The symbolic link {link} would lead nowhere once {from} has moved"))
                .suggest(["Ask the user to remove that link first"]));
        }
        let mut renamed = Vec::new();
        let total = notes.len();
        for old in notes {
            self.editor.progress("Moving notes", renamed.len(), total)?;
            let new = step.apply(&old).unwrap_or_default();
            if !self.allowed.admits(&new) {
                return Err(Code::FileNotAllowed
                    .error(format!("{} would not be an allowed file", new.display())));
            }
            let before = self.open_alone(&old, OpenOptions::default())?;
            let after = self.parse(&new, before.document.real_text().into_owned())?;
            before.document.ensure_same_secrets(&after.document)?;
            let index = self.opened(&old)?;
            if self.drafts[index].stat.is_none() && self.drafts[index].is_unsaved() {
                return Err(Code::Conflict
                    .error(format!("{} has never been saved", old.display()))
                    .suggest(["Ask the user to save it"]));
            }
            self.workspace.forget_file(&old);
            self.indices.remove(old.as_os_str());
            self.indices.insert(new.clone().into(), index);
            self.revise(index, &after, &[], false);
            renamed.push(Move { from: old, to: new });
        }
        // A file that this transaction has made is simply saved under its last name.
        if self.on_disk(from).is_some_and(|path| path.exists()) {
            if !self.dry_run {
                self.locks.take(from)?;
                self.locks.take(to)?;
            }
            self.workspace.add_move(step);
        }
        for warning in self.editor.rename_files(&renamed)? {
            self.warn(warning);
        }
        Ok(())
    }

    /// Fails unless `step` leads to a name that is free, both on disk and in this transaction.
    fn ensure_vacant(&self, Move { from, to }: &Move) -> Result<()> {
        if from == to {
            return Err(Code::NoChange.error(format!("{} has that name already", from.display())));
        }
        if to.starts_with(from) {
            return Err(invalid(format!("{} cannot go into itself", from.display())));
        }
        let is_new = self.drafts.iter().any(|draft| draft.path().starts_with(to));
        let is_unsaved = self.context.unsaved_buffers.iter().any(|it| it.file.starts_with(to));
        match self.on_disk(to) {
            Some(path) if !is_new && !is_unsaved && !rename::is_taken(&path, from) => Ok(()),
            Some(_) => Err(rename::taken(to).suggest(["Choose another name"])),
            None => Err(Code::Conflict
                .error(format!("{} is free only once this change is made", to.display()))
                .suggest(["Use that name in a call of its own"])),
        }
    }

    /// The notes in the folder that `step` moves. Fails if something there cannot go along safely.
    fn notes_in_folder(&self, Move { from, to }: &Move) -> Result<Vec<PathBuf>> {
        let refusal = |code: Code, reason: &str| {
            code.error(format!("{} cannot be moved, because {reason}", from.display()))
                .suggest(["Move its notes one by one, or ask the user to move the folder"])
        };
        if self.allowed.entries.iter().any(|entry| entry.starts_with(from)) {
            return Err(refusal(
                Code::FileNotAllowed,
                "the allowed files name it, or a part of it",
            ));
        }
        if [from, to].iter().any(|folder| !self.allowed.is_searched(&folder.join("_.md"))) {
            return Err(refusal(
                Code::FileNotAllowed,
                "both its names must be in an allowed directory",
            ));
        }
        let drafts = self.drafts.iter().filter(|draft| draft.path().starts_with(from));
        let mut notes = BTreeSet::from_iter(drafts.map(|draft| draft.path().to_owned()));
        let buffers = self.context.unsaved_buffers.iter().map(|buffer| &buffer.file);
        notes.extend(buffers.filter(|it| it.starts_with(from) && self.allowed.admits(it)).cloned());
        let on_disk = self.on_disk(from).unwrap_or_default();
        for (count, entry) in WalkDir::new(&on_disk).min_depth(1).into_iter().enumerate() {
            ensure_few_files(count)?;
            let entry = entry.map_err(|error| refusal(Code::WriteFailed, &error.to_string()))?;
            let (path, name) = (self.new_name(entry.path()), entry.file_name().to_string_lossy());
            let problem = if name.starts_with(".#") || !path.starts_with(from) {
                continue;
            } else if allowed::is_encrypted(&path) {
                (Code::Encrypted, "an encrypted file, whose links cannot be mended".into())
            } else if entry.path_is_symlink() {
                (Code::Conflict, format!("the symbolic link {name}, which could then lead nowhere"))
            } else if entry.file_type().is_dir() && name.starts_with('.') {
                (Code::FileNotAllowed, format!("the folder {name}, which is not allowed"))
            } else if !entry.file_type().is_file() || !self.allowed.is_note(&path) {
                continue;
            } else if self.allowed.admits(&path) {
                notes.insert(path);
                continue;
            } else {
                (Code::FileNotAllowed, "a note that is not allowed".into())
            };
            return Err(refusal(problem.0, &format!("it holds {}", problem.1)));
        }
        if notes.iter().any(|path| self.is_removed(path)) {
            return Err(refusal(Code::Conflict, "this change also removes a note in it"));
        }
        Ok(notes.into_iter().collect())
    }

    /// Removes the opened note `path`. Its text goes into the journal, so none may be encrypted.
    pub fn remove(&mut self, path: &Path) -> Result<()> {
        let note = self.note(path)?;
        let whole = 0..note.document.text.len();
        note.document.ensure_clear(whole.clone())?;
        if note.document.text.contains("-----BEGIN PGP MESSAGE-----") {
            return Err(Code::Encrypted
                .error(format!("{} holds encrypted text, which no journal may keep", note.file()))
                .suggest(["Ask the user to do this in Emacs"]));
        }
        self.edit_draft(&note, &[Edit::replace(whole, "")], false)?;
        let index = self.opened(path)?;
        self.drafts[index].removed = true;
        self.workspace.forget_file(path);
        Ok(())
    }

    /// What it takes to bring back the file of `draft` as it is on disk, besides its text.
    pub(super) fn describe_removed(&self, draft: &Draft) -> Result<RemovedFile> {
        let mode = draft.origin().metadata().map_or(0o600, |it| it.permissions().mode() & 0o777);
        let text = draft.before.note.document.real_text();
        let coding = (!draft.utf_8).then(|| self.editor.restorable_coding(draft.path(), &text));
        Ok(RemovedFile { mode, coding: coding.transpose()? })
    }

    /// Has the opened `path`, which does not exist, saved as the `removed` file was.
    pub(super) fn restore(&mut self, path: &Path, removed: &RemovedFile) -> Result<()> {
        let index = self.opened(path)?;
        self.drafts[index].restored_mode = Some(removed.mode);
        let Some(coding) = &removed.coding else { return Ok(()) };
        self.drafts[index].utf_8 = false;
        self.editor.set_coding(path, coding)
    }

    /// Whether the user's buffer of the opened `path` has unsaved text.
    pub fn is_unsaved(&self, path: &Path) -> bool {
        self.draft_index(path).is_some_and(|index| self.drafts[index].is_unsaved())
    }

    /// Whether the opened `path` had a file when it was opened, under this name or another.
    pub(super) fn was_on_disk(&self, path: &Path) -> bool {
        self.draft_index(path).is_some_and(|index| self.drafts[index].stat.is_some())
    }

    /// The folders that the commit will make for `drafts` and for the moves, in order.
    pub(super) fn new_folders(&self, drafts: &[&Draft]) -> Vec<PathBuf> {
        let created = drafts.iter().filter(|draft| draft.stat.is_none()).map(|draft| draft.path());
        let paths = created.chain(self.moves().iter().map(|step| step.to.as_path()));
        let missing = |folder: &&Path| !self.is_folder(folder);
        let folders = paths.flat_map(|path| path.ancestors().skip(1).take_while(missing));
        BTreeSet::from_iter(folders.map(Path::to_owned)).into_iter().collect()
    }
}
