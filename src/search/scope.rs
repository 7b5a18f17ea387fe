//! Narrowing a search to the notes in some folders, or to those that were changed on some days.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use crate::error::{Result, ensure_at_most};
use crate::org::timestamp::Day;
use crate::workspace::allowed::true_name;
use crate::workspace::{Collection, Workspace};

const MOST_EXCLUDED: usize = 64;
pub const NOTHING_SEARCHED: &str = "No note passes the filters, so nothing was searched";

#[derive(Debug, Default, Hash)]
pub struct Scope {
    /// If there are none, every folder counts.
    folders: Vec<PathBuf>,
    excluded: Vec<PathBuf>,
    modified: Option<RangeInclusive<Day>>,
    /// One for each excluded folder that was not found.
    pub warnings: Vec<String>,
}

impl Scope {
    /// The notes in and below a caller's `folder`, except those in and below the `excluded` ones.
    pub fn new(workspace: &Workspace, folder: Option<&str>, excluded: &[String]) -> Result<Self> {
        ensure_at_most(excluded.len(), "`exclude_folders` may name", MOST_EXCLUDED, "folders")?;
        let mut scope = Self::default();
        if let Some(folder) = folder.filter(|folder| !folder.is_empty()) {
            scope.folders = workspace.allowed.resolve_folder(folder)?;
        }
        for name in excluded {
            match workspace.allowed.resolve_folder(name) {
                Ok(folders) => scope.excluded.extend(folders),
                Err(error) => scope
                    .warnings
                    .push(format!("`exclude_folders` leaves out nothing here: {error}")),
            }
        }
        Ok(scope)
    }

    /// If `days` are given, keeps only the notes that were last changed on one of them.
    pub fn modified_within(self, days: Option<RangeInclusive<Day>>) -> Self {
        Self { modified: days, ..self }
    }

    /// Whether the file with the true name `path` is in the wanted folders.
    pub fn covers(&self, path: &Path) -> bool {
        (self.folders.is_empty() || is_in(path, &self.folders)) && !is_in(path, &self.excluded)
    }

    /// Those of `all` notes that are in this scope, with its warnings. A note is also in each folder
    /// that has a symbolic link to it.
    pub fn narrow(&self, workspace: &Workspace, mut all: Collection) -> Collection {
        all.warnings.splice(..0, self.warnings.iter().cloned());
        let links =
            all.symlinks.iter().filter(|link| is_in(link, &self.folders) && self.covers(link));
        let mut linked: HashSet<PathBuf> = links.filter_map(|link| true_name(link)).collect();
        linked.retain(|path| !is_in(path, &self.excluded));
        let mut notes = match self.folders.is_empty() && self.excluded.is_empty() {
            true => all.notes.clone(),
            false => {
                all.notes.filtered(|note| self.covers(&note.path) || linked.contains(&note.path))
            }
        };
        if let Some(days) = &self.modified {
            let mut times = workspace.modified(&notes).into_iter();
            notes = notes.filtered(|note| match times.next().flatten() {
                Some(time) => days.contains(&Day::of(time.date())),
                None => {
                    all.warnings.push(format!("It is not known when {} was modified", note.file()));
                    false
                }
            });
        }
        if !all.notes.is_empty() && notes.is_empty() {
            all.warnings.insert(0, NOTHING_SEARCHED.into());
        }
        all.with_notes(notes)
    }
}

fn is_in(path: &Path, folders: &[PathBuf]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}
