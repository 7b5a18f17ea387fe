//! This file renames a file or folder without replacing anything, and tidies up the folders made for it.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::atomic_write::sync_folder;
use crate::error::{Code, Error, Result};
use crate::text::names;

/// Returns whether something other than `source` has the name `path`. A file system that ignores
/// letter case finds `source` under its new name too, but does not list that name.
pub fn is_taken(path: &Path, source: &Path) -> bool {
    let is_listed = || {
        let mut entries = path.parent().into_iter().flat_map(Path::read_dir).flatten().flatten();
        entries.any(|entry| Some(&*entry.file_name()) == path.file_name())
    };
    path.symlink_metadata().is_ok()
        && (!names::same(&path.to_string_lossy(), &source.to_string_lossy()) || is_listed())
}

pub fn taken(path: &Path) -> Error {
    Code::Conflict.error(format!("{} exists already", path.display()))
}

/// Renames `from` in one step, so that a crash leaves it whole under one of its two names.
pub fn rename(from: &Path, to: &Path) -> Result<()> {
    if is_taken(to, from) {
        return Err(taken(to));
    }
    let failed = |error: io::Error| {
        let (from, to) = (from.display(), to.display());
        Code::WriteFailed.error(format!("Cannot move {from} to {to}: {error}"))
    };
    fs::create_dir_all(to.parent().unwrap_or(to)).map_err(failed)?;
    fs::rename(from, to).map_err(failed)?;
    [to, from].into_iter().filter_map(Path::parent).for_each(sync_folder);
    Ok(())
}

/// Removes those of the sorted `folders` that are empty, the innermost first.
pub fn remove_empty(folders: &[PathBuf]) {
    folders.iter().rev().for_each(|folder| drop(fs::remove_dir(folder)));
}
