//! The files and subfolders that go along when a folder moves. The user's rules cover these too,
//! though only the notes among them have drafts.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::{MOST_FILES, Transaction};
use crate::error::{Code, Result};
use crate::workspace::moves::{self, Move};

/// `folder` and all that is in it on disk, except Emacs's locks. A folder that has more than this
/// lists is too large to be moved.
fn contents(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkDir::new(folder).into_iter().flatten().take(MOST_FILES + 1);
    let is_lock = |entry: &DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".#");
    entries.filter(move |entry| !is_lock(entry)).map(DirEntry::into_path)
}

impl Transaction<'_> {
    /// Each file and folder that moves without a draft, from its name on disk to its last name.
    pub(super) fn carried(&self) -> Vec<Move> {
        let steps = self.moves();
        let origin = |(nth, step): (usize, &Move)| moves::old_name(&steps[..nth], &step.from);
        let folders =
            steps.iter().enumerate().filter(|(_, step)| self.draft_index(&step.to).is_none());
        let paths = BTreeSet::from_iter(folders.filter_map(origin).flat_map(|it| contents(&it)));
        let all = paths.into_iter().map(|from| Move { to: self.new_name(&from), from });
        all.filter(|Move { from, to }| from != to && self.draft_index(to).is_none()).collect()
    }

    /// Fails if anything in the folder that `step` moves is hidden, or would be under its new name.
    /// This comes before the other checks of a folder, whose errors name files.
    pub(super) fn ensure_nothing_hidden_moves(&self, step: &Move) -> Result<()> {
        let is_hidden = |old: PathBuf| {
            step.apply(&old).is_some_and(|new| self.allowed.hides(&old) || self.allowed.hides(&new))
        };
        let folder =
            self.on_disk(&step.from).filter(|it| !self.allowed.hidden.is_empty() && it.is_dir());
        if !folder.iter().flat_map(|it| contents(it)).any(|path| is_hidden(self.new_name(&path))) {
            return Ok(());
        }
        Err(Code::FileNotAllowed
            .error(format!(
                "{} cannot be moved, because something in it is hidden, or would then be",
                step.from.display()
            ))
            .suggest(["Move its notes one by one, or ask the user to move the folder"]))
    }
}
