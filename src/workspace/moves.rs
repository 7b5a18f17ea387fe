//! The renaming of a file or folder, and what it does to the names of the files in it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// Both names are true names. In a list, each move is made after the one before it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Move {
    pub from: PathBuf,
    pub to: PathBuf,
}

impl Move {
    /// The new name of `path`, if this move takes it along.
    pub fn apply(&self, path: &Path) -> Option<PathBuf> {
        rebased(path, &self.from, &self.to)
    }

    /// The old name of `path`, if this move brought it there.
    pub fn unapply(&self, path: &Path) -> Option<PathBuf> {
        rebased(path, &self.to, &self.from)
    }
}

fn rebased(path: &Path, from: &Path, to: &Path) -> Option<PathBuf> {
    let rest = path.strip_prefix(from).ok()?;
    Some(to.components().chain(rest.components()).collect())
}

/// The name that `path` has after `moves`.
pub fn new_name(moves: &[Move], path: &Path) -> PathBuf {
    moves.iter().fold(path.into(), |path, step| step.apply(&path).unwrap_or(path))
}

/// The name that `path` had before `moves`. There is none if they have vacated `path`.
pub fn old_name(moves: &[Move], path: &Path) -> Option<PathBuf> {
    moves.iter().rev().try_fold(path.to_owned(), |path, step| {
        step.unapply(&path).or_else(|| (!path.starts_with(&step.from)).then_some(path))
    })
}
