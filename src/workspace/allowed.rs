//! Which files a client may read and write. Names are compared once all symbolic links are
//! resolved, and a refusal does not tell whether the file exists.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::file_names::{self, Spellings};
use super::leftovers;
use super::rules::Rules;
pub use super::true_name::true_name;
use crate::editor::Settings;
use crate::error::{Code, Error, Result, invalid};
use crate::text::is_one_of;

pub(super) const NOTE_EXTENSIONS: [&str; 3] = ["org", "org_archive", "md"];
const ENCRYPTED_EXTENSIONS: [&str; 4] = ["gpg", "pgp", "asc", "age"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Allowed {
    pub(super) home: PathBuf,
    /// The true names of the configured entries, in the user's order.
    pub entries: Vec<PathBuf>,
    pub directories: Vec<PathBuf>,
    /// The files among the entries, and their archives.
    pub(super) files: HashSet<PathBuf>,
    /// The true name of the folder of org-journal.
    journal: Option<PathBuf>,
    /// `org-mcp-hidden`.
    pub hidden: Rules,
    /// The notes that a tag hides as a whole.
    pub(super) hidden_notes: HashSet<PathBuf>,
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().and_then(OsStr::to_str).is_some_and(|found| is_one_of(found, extensions))
}

/// Whether `path` names a file that is encrypted as a whole.
pub fn is_encrypted(path: &Path) -> bool {
    has_extension(path, &ENCRYPTED_EXTENSIONS)
}

/// Whether `path` has the name of a note that a directory would admit.
pub fn is_note(path: &Path) -> bool {
    let is_lock = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".#"));
    has_extension(path, &NOTE_EXTENSIONS) && !is_lock
}

/// Where Org keeps the archive of the note `path` by default.
pub fn archive_of(path: &Path) -> PathBuf {
    let mut archive = path.as_os_str().to_owned();
    archive.push("_archive");
    archive.into()
}

pub(super) fn is_dotted(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

pub(super) fn is_skipped(folder: &Path) -> bool {
    folder.file_name().is_some_and(is_dotted) || leftovers::is_skipped_folder(folder)
}

impl Allowed {
    pub fn new(settings: &Settings) -> Self {
        let journal = settings.journal_directory.as_deref().and_then(true_name);
        let mut allowed = Self { home: settings.home.clone(), journal, ..Self::default() };
        for entry in settings.allowed_files.iter().filter_map(|entry| true_name(entry)) {
            if entry.is_dir() {
                allowed.directories.push(entry.clone());
            } else {
                allowed.files.extend([entry.clone(), archive_of(&entry)]);
            }
            allowed.entries.push(entry);
        }
        allowed
    }

    /// The rules that the `items` of an option spell.
    pub fn rules(&self, items: &[String]) -> Rules {
        let folders = self.files.iter().filter_map(|file| file.parent());
        let tops = self.directories.iter().map(PathBuf::as_path).chain(folders);
        Rules::new(items, &self.home, &BTreeSet::from_iter(tops))
    }

    /// These files, less what the items of `org-mcp-hidden` name and the `notes` that its tags hide.
    pub fn hiding(&self, rules: Rules, notes: HashSet<PathBuf>) -> Self {
        let mut allowed = Self { hidden: rules, hidden_notes: notes, ..self.clone() };
        allowed.entries =
            self.entries.iter().filter(|path| !allowed.hides(path)).cloned().collect();
        allowed
    }

    /// Whether the user has hidden the whole file or folder with this true name.
    pub fn hides(&self, path: &Path) -> bool {
        self.hidden_notes.contains(path)
            || self.hidden.names(path)
            || self.is_leftover_of_hidden(path)
    }

    /// Whether `path` is an archive, a conflict copy or a backup of a note that a tag hides.
    pub(super) fn is_leftover_of_hidden(&self, path: &Path) -> bool {
        let original = || leftovers::original(&path.to_string_lossy());
        !self.hidden_notes.is_empty()
            && original().is_some_and(|name| self.hidden_notes.contains(Path::new(&name)))
    }

    /// Whether `path` has the name of a note. Those of org-journal are dates, with no extension.
    pub fn is_note(&self, path: &Path) -> bool {
        let is_date = |name: &OsStr| {
            let name = name.as_encoded_bytes();
            name.first().is_some_and(u8::is_ascii_digit)
                && name.iter().all(|byte| byte.is_ascii_digit() || b"-_W".contains(byte))
        };
        let is_in_journal = self.journal.as_ref().is_some_and(|folder| path.starts_with(folder));
        is_note(path) || (is_in_journal && path.file_name().is_some_and(is_date))
    }

    /// Whether `path` is in an allowed directory, is in no dot-folder there, and is not hidden.
    pub fn covers(&self, path: &Path) -> bool {
        let below = |directory: &PathBuf| {
            let folders = path.parent().and_then(|parent| parent.strip_prefix(directory).ok());
            folders.is_some_and(|folders| !folders.iter().any(is_dotted))
        };
        self.directories.iter().any(below) && !self.hides(path)
    }

    /// Whether the file with this true name may be read and written.
    pub fn admits(&self, path: &Path) -> bool {
        self.is_named(path) || (self.is_note(path) && self.covers(path))
    }

    /// Whether `path` is allowed by its own name, or is the archive of such a file.
    pub(super) fn is_named(&self, path: &Path) -> bool {
        self.files.contains(path) && !is_encrypted(path) && !self.hides(path)
    }

    /// Whether searches see the file with this true name. A leftover can only be read by name.
    pub fn is_searched(&self, path: &Path) -> bool {
        let is_walked = |directory: &PathBuf| {
            let mut folders = path.ancestors().skip(1).take_while(|folder| folder != directory);
            path.starts_with(directory) && !folders.any(is_skipped)
        };
        let is_listed = self.is_note(path)
            && !self.is_conflict_copy(path)
            && self.directories.iter().any(is_walked);
        (is_listed && !self.hides(path)) || self.is_named(path)
    }

    /// Whether `path` is a conflict copy, or is in one, and the user has not allowed that folder by name.
    pub(super) fn is_conflict_copy(&self, path: &Path) -> bool {
        let mut below =
            self.directories.iter().filter_map(|directory| path.strip_prefix(directory).ok());
        leftovers::has_conflict_mark(path) && below.all(leftovers::has_conflict_mark)
    }

    /// The true name of the allowed file that a caller means by `file`. It may not exist.
    pub fn resolve(&self, file: &str) -> Result<PathBuf> {
        if file.is_empty() || file.contains('\0') || file.len() > libc::PATH_MAX as usize {
            return Err(invalid("That is no file name")
                .suggest(["List the files with org-get-allowed-files"]));
        }
        let candidates: Vec<PathBuf> = match (file.strip_prefix("~/"), Path::new(file)) {
            (Some(rest), _) => vec![self.home.join(rest)],
            (None, path) if path.is_absolute() => vec![path.into()],
            (None, path) => {
                let ends_alike = |listed: &&PathBuf| {
                    let mut parts = listed.iter().rev();
                    path.iter().rev().all(|part| {
                        parts.next().is_some_and(|own| file_names::are_alike(own, part))
                    })
                };
                let listed = self.files.iter().filter(ends_alike).cloned();
                let below = self.directories.iter().map(|directory| directory.join(path));
                below.chain(listed).collect()
            }
        };
        let mut names: Vec<PathBuf> = candidates
            .iter()
            .filter_map(|path| true_name(&Spellings::default().as_on_disk(path)))
            .collect();
        let encrypted = names
            .iter()
            .any(|name| is_encrypted(name) && (self.files.contains(name) || self.covers(name)));
        if names.iter().any(|name| name.is_dir() && self.covers(&name.join("_")))
            && !names.iter().any(|name| name.is_file())
        {
            return Err(Code::FileNotAllowed
                .error(format!("{file} is a folder, and this needs a file"))
                .suggest(["List the files with org-get-allowed-files"]));
        }
        let mut seen = HashSet::new();
        names.retain(|name| self.admits(name) && seen.insert(name.clone()));
        // Of several places, the one that has the file is meant, or else the one that has its folder.
        let tests: [fn(&PathBuf) -> bool; 2] =
            [|name| name.exists(), |name| name.parent().is_some_and(Path::is_dir)];
        for test in tests {
            if names.len() > 1 && names.iter().any(test) {
                names.retain(test);
            }
        }
        match names.as_slice() {
            [name] => Ok(name.clone()),
            [] if encrypted => {
                Err(Code::Encrypted
                    .error(format!("{file} is encrypted, and is never read or changed")))
            }
            [] => Err(self.refusal(file)),
            _ => Err(invalid(format!(
                "{file} could be in more than one allowed place; give its full name"
            ))
            .suggest(names.iter().map(|name| name.to_string_lossy()))),
        }
    }

    /// The error for when the user has allowed no file at all.
    pub fn nothing_allowed(&self) -> Error {
        Code::FileNotAllowed
                .error("No file is allowed yet")
                .suggest(["Ask the user to set org-mcp-allowed-files in Emacs, or to pass --allow with --headless"])
    }

    pub(super) fn refusal(&self, file: &str) -> Error {
        if self.entries.is_empty() && self.hidden.is_empty() {
            return self.nothing_allowed();
        }
        let message = format!(
            "{file} is not an allowed file, or an .org, .org_archive or .md file in an allowed directory"
        );
        Code::FileNotAllowed
            .error(message)
            .suggest(self.entries.iter().map(|entry| entry.to_string_lossy()))
    }
}
