//! Walking the allowed directories. Hidden files, and the folders that searches skip, are left out.

use std::ffi::OsStr;
use std::fs::FileType;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::allowed::{Allowed, is_encrypted, is_skipped};

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Folder,
    /// A note that searches see.
    Note,
    /// A symbolic link that is named like a note.
    Symlink,
    ConflictCopy,
    /// A file that is neither a note nor encrypted.
    Attachment,
    /// Something that is left out, with the warning that says why.
    Unreadable(Box<str>),
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub path: Arc<Path>,
    pub kind: Kind,
}

impl Entry {
    /// Lists are sorted by the bytes of their paths, which is quicker than by their parts.
    pub fn key(&self) -> &OsStr {
        self.path.as_os_str()
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key() && self.kind == other.kind
    }
}

/// Is called with each folder before it is read, and with each note in one.
type Watch<'a> = &'a mut dyn FnMut(&Entry);

/// Adds to `found` the allowed directories and files that are `wanted`, and all that is in them.
pub fn add_tops(
    allowed: &Allowed,
    wanted: impl Fn(&Path) -> bool,
    watch: Watch,
    found: &mut Vec<Entry>,
) {
    for top in allowed.directories.iter().filter(|top| wanted(top) && !allowed.hides(top)) {
        add_folder(allowed, top.as_path().into(), watch, found);
    }
    for file in allowed.files.iter().filter(|file| wanted(file) && allowed.is_named(file)) {
        if file.symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
            found.push(Entry { path: file.as_path().into(), kind: Kind::Note });
        }
    }
}

/// Adds to `found` what is at and below `path`, whose folder is one that searches see.
pub fn add(allowed: &Allowed, path: &Path, watch: Watch, found: &mut Vec<Entry>) {
    if let Ok(metadata) = path.symlink_metadata() {
        add_known(allowed, path.into(), metadata.file_type(), watch, found);
    }
}

fn add_known(
    allowed: &Allowed,
    path: Arc<Path>,
    file: FileType,
    watch: Watch,
    found: &mut Vec<Entry>,
) {
    let kind = match allowed.is_note(&path) {
        _ if allowed.hides(&path) || (file.is_dir() && is_skipped(&path)) => return,
        _ if file.is_dir() => return add_folder(allowed, path, watch, found),
        _ if file.is_file() && allowed.files.contains(&*path) => return,
        false if is_encrypted(&path) => return,
        false => Kind::Attachment,
        true if file.is_symlink() => Kind::Symlink,
        true if !file.is_file() => return,
        true if path.to_str().is_none() => {
            Kind::Unreadable(format!("The name of {} is not UTF-8", path.display()).into())
        }
        true if allowed.is_conflict_copy(&path) => Kind::ConflictCopy,
        true => Kind::Note,
    };
    let entry = Entry { path, kind };
    if entry.kind == Kind::Note {
        watch(&entry);
    }
    found.push(entry);
}

fn add_folder(allowed: &Allowed, path: Arc<Path>, watch: Watch, found: &mut Vec<Entry>) {
    let mut folder = Entry { path, kind: Kind::Folder };
    watch(&folder);
    let child = |entry: std::io::Result<std::fs::DirEntry>| {
        let entry = entry?;
        Ok((Arc::from(entry.path()), entry.file_type()?))
    };
    // The folder is closed before its subfolders are opened, however deep they go.
    match folder.path.read_dir().and_then(|all| all.map(child).collect::<std::io::Result<Vec<_>>>())
    {
        Ok(all) => {
            all.into_iter().for_each(|(path, file)| add_known(allowed, path, file, watch, found))
        }
        Err(error) => {
            let warning = format!("Cannot read {}: {error}", folder.path.display());
            folder.kind = Kind::Unreadable(warning.into());
        }
    }
    found.push(folder);
}

/// The `entries` in order, each once. One allowed directory may be inside another.
pub fn sorted(mut entries: Vec<Entry>) -> Vec<Entry> {
    entries.sort_unstable_by(|a, b| a.key().cmp(b.key()));
    entries.dedup_by(|a, b| a.key() == b.key());
    entries
}

/// The paths of those `entries` that are of one `kind`.
pub fn paths<'a>(entries: &[&'a Entry], kind: Kind) -> impl Iterator<Item = &'a Arc<Path>> {
    entries.iter().filter(move |entry| entry.kind == kind).map(|entry| &entry.path)
}

/// Warns of the conflict copies among `entries`, and of all that cannot be read.
pub fn warnings(entries: &[&Entry]) -> Vec<String> {
    let unreadable = entries.iter().filter_map(|entry| match &entry.kind {
        Kind::Unreadable(warning) => Some(warning.to_string()),
        _ => None,
    });
    let mut copies = paths(entries, Kind::ConflictCopy);
    let conflicts = copies.next().map(|first| match 1 + copies.count() {
        1 => format!(
            "The sync conflict copy {} is left out, but can be read by name",
            first.display()
        ),
        count => format!(
            "{count} sync conflict copies, such as {}, are left out, but can be read by name",
            first.display()
        ),
    });
    unreadable.chain(conflicts).collect()
}

/// What the allowed directories and files hold, by their names alone.
pub struct Listing {
    /// The notes that searches see, sorted.
    pub files: Vec<PathBuf>,
    /// The symbolic links that are named like notes. A target is either among `files` or not searched.
    pub symlinks: Vec<PathBuf>,
    /// The files in the allowed directories that are neither notes nor encrypted.
    pub attachments: Vec<PathBuf>,
    pub warnings: Vec<String>,
}

impl Listing {
    pub(super) fn of(entries: &[&Entry]) -> Self {
        let [files, symlinks, attachments] = [Kind::Note, Kind::Symlink, Kind::Attachment]
            .map(|kind| paths(entries, kind).map(|path| path.to_path_buf()).collect());
        Self { files, symlinks, attachments, warnings: warnings(entries) }
    }
}

impl Allowed {
    /// Walks all allowed directories, and reads no file.
    pub fn list(&self) -> Listing {
        let mut found = Vec::new();
        add_tops(self, |_| true, &mut |_| (), &mut found);
        Listing::of(&Vec::from_iter(&sorted(found)))
    }
}
