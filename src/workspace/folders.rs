//! Finding the folders that a caller names. As for files, a refusal does not tell whether a folder exists.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::allowed::{Allowed, true_name};
use super::file_names::Spellings;
use crate::error::{Code, Error, Result, invalid};
use crate::text::{clip, near};

impl Allowed {
    /// The true names of the folders that a caller means by `name`. A relative name means that
    /// folder in each allowed directory that has one. If none has, it may begin with such a
    /// directory's own name.
    pub fn resolve_folder(&self, name: &str) -> Result<Vec<PathBuf>> {
        if name.is_empty() || name.contains('\0') || name.len() > libc::PATH_MAX as usize {
            return Err(invalid(format!("`{}` is no folder's name", clip(name, 80))));
        }
        let candidates = match (Path::new(name).strip_prefix("~"), Path::new(name)) {
            (Ok(rest), _) => vec![self.home.join(rest)],
            (_, path) if path.is_absolute() => vec![path.into()],
            (_, path) => self.relative_folders(path),
        };
        let on_disk = |path: &PathBuf| true_name(&Spellings::default().as_on_disk(path));
        let mut folders = BTreeSet::from_iter(candidates.iter().filter_map(on_disk));
        let holds_entry =
            |folder: &Path| self.entries.iter().any(|entry| entry.starts_with(folder));
        folders.retain(|folder| holds_entry(folder) || self.covers(&folder.join("_")));
        if folders.is_empty() {
            return Err(Code::FileNotAllowed
                .error(format!("{name} is hidden, or is not in an allowed directory"))
                .suggest(self.entries.iter().map(|entry| entry.to_string_lossy())));
        }
        folders.retain(|folder| folder.is_dir());
        if folders.is_empty() {
            return Err(self.no_such_folder(name));
        }
        folders.retain(|folder| holds_entry(folder) || self.is_searched(&folder.join("_.md")));
        if folders.is_empty() {
            return Err(invalid(format!("The folder {name} is never searched"))
                .suggest(["Give one of its notes as `file`"]));
        }
        Ok(folders.into_iter().collect())
    }

    fn relative_folders(&self, path: &Path) -> Vec<PathBuf> {
        let mut inside = Vec::from_iter(self.directories.iter().map(|top| top.join(path)));
        if !inside.iter().any(|folder| folder.is_dir()) {
            let named = |top: &PathBuf| Some(top.join(path.strip_prefix(top.file_name()?).ok()?));
            inside.extend(self.directories.iter().filter_map(named));
        }
        inside
    }

    /// Each folder that holds any of `files`, with how many are in it and below it. The list goes
    /// up as far as the allowed directories.
    pub fn folders_of<'a>(&self, files: &'a [PathBuf]) -> BTreeMap<&'a Path, usize> {
        let is_inside = |folder: &Path| self.directories.iter().any(|top| folder.starts_with(top));
        let mut counts = BTreeMap::new();
        for file in files {
            // A file that is allowed by its own name has a folder too.
            let above = file.ancestors().skip(2).take_while(|folder| is_inside(folder));
            for folder in file.parent().into_iter().chain(above) {
                *counts.entry(folder).or_default() += 1;
            }
        }
        counts
    }

    fn no_such_folder(&self, name: &str) -> Error {
        let files = self.list().files;
        let relative = |folder: &Path| {
            let rest = self.directories.iter().find_map(|top| folder.strip_prefix(top).ok())?;
            Some(rest.to_str()?.to_owned()).filter(|rest| !rest.is_empty())
        };
        let known = BTreeSet::from_iter(self.folders_of(&files).into_keys().filter_map(relative));
        Code::FileNotFound.error(format!("There is no folder {name}")).suggest(near::names(
            name,
            known.iter().map(String::as_str),
            5,
        ))
    }
}
