//! Obsidian's rules for finding a file by its name, or by the end of its path.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::allowed::{Allowed, NOTE_EXTENSIONS};
use super::file_names;
use super::setup::normalized;
use crate::text::{LazyRegex, lazy_regex, names};

fn folded(path: &Path) -> PathBuf {
    names::folded(&path.to_string_lossy()).into()
}

/// The top of the vault that `folder` is in: the nearest folder that has Obsidian's settings, or
/// else the allowed directory.
pub fn top(allowed: &Allowed, folder: &Path) -> PathBuf {
    let directories = allowed.directories.iter().filter(|directory| folder.starts_with(directory));
    let directory = directories.min().map_or(folder, PathBuf::as_path);
    let vault = folder.ancestors().find(|above| above.join(".obsidian").is_dir());
    vault.unwrap_or(directory).into()
}

/// The shortest path by which a link in any note of its vault reaches `file`, given all `notes`.
pub fn shortest_path(allowed: &Allowed, file: &Path, notes: &FileIndex<PathBuf>) -> PathBuf {
    let folder = file.parent().unwrap_or(file);
    let names = NOTE_EXTENSIONS.map(|extension| file.with_extension(extension));
    let has_namesake = names.iter().flat_map(|name| notes.named(name)).any(|other| other != file);
    let start = if has_namesake { top(allowed, folder) } else { folder.into() };
    file.strip_prefix(start).unwrap_or(file).into()
}

/// Files by their names, in any case and Unicode form.
pub struct FileIndex<P> {
    /// Each file comes with its folded path, which is worked out when a link first needs it.
    by_name: HashMap<PathBuf, Vec<(P, OnceLock<PathBuf>)>>,
    /// The names of the files that have each of Denote's identifiers.
    by_identifier: OnceLock<HashMap<String, Vec<PathBuf>>>,
}

/// A file that a link may mean. The least is the one that Obsidian opens.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Candidate<'a> {
    /// The link has only the end of the file's path from the top of the vault.
    pub is_partial: bool,
    /// The link spells the file's name in another case.
    pub in_other_case: bool,
    in_other_vault: bool,
    outside_folder: bool,
    length: usize,
    pub path: &'a Path,
}

impl<P: AsRef<Path>> FileIndex<P> {
    pub fn new(files: impl IntoIterator<Item = P>) -> Self {
        let mut index: HashMap<_, Vec<_>> = HashMap::new();
        for file in files {
            let name = folded(file.as_ref().file_name().unwrap_or_default().as_ref());
            index
                .entry(name)
                .or_insert_with(|| Vec::with_capacity(1))
                .push((file, OnceLock::new()));
        }
        Self { by_name: index, by_identifier: OnceLock::new() }
    }

    /// The files, in any folder, that have the name with which `path` ends.
    fn named(&self, path: &Path) -> impl Iterator<Item = &Path> + use<'_, P> {
        let named = path.file_name().and_then(|name| self.by_name.get(&folded(name.as_ref())));
        named.into_iter().flatten().map(|(path, _)| path.as_ref())
    }

    /// The files that `link` may mean in a note in `folder`, whose vault begins at `top`.
    pub fn candidates(&self, link: &str, folder: &Path, top: &Path) -> Vec<Candidate<'_>> {
        let is_relative = link.starts_with("./") || link.starts_with("../");
        let start = if is_relative { folder } else { top };
        let whole = folded(&normalized(&start.join(link.trim_start_matches('/'))));
        let end = (!is_relative && !link.starts_with('/')).then(|| folded(link.as_ref()));
        let named = whole.file_name().and_then(|name| self.by_name.get(Path::new(name)));
        let candidates = named.into_iter().flatten().filter_map(|(path, own)| {
            let (path, own) = (path.as_ref(), own.get_or_init(|| folded(path.as_ref())));
            (*own == whole || end.as_ref().is_some_and(|end| own.ends_with(end))).then(|| {
                Candidate {
                    is_partial: *own != whole,
                    in_other_case: !path
                        .file_name()
                        .zip(Path::new(link).file_name())
                        .is_some_and(|(own, named)| file_names::are_alike(own, named)),
                    in_other_vault: !path.starts_with(top),
                    outside_folder: !path.starts_with(folder),
                    length: path.as_os_str().len(),
                    path,
                }
            })
        });
        candidates.collect()
    }

    /// The files whose names have Denote's identifier `id`, in order.
    pub fn with_identifier(&self, id: &str) -> Vec<&Path> {
        let by_identifier = self.by_identifier.get_or_init(|| {
            let mut index: HashMap<_, Vec<_>> = HashMap::new();
            for name in self.by_name.keys() {
                if let Some(id) = name.to_str().and_then(identifier) {
                    index.entry(id.to_owned()).or_default().push(name.clone());
                }
            }
            index
        });
        let names = by_identifier.get(&names::folded(id)).into_iter().flatten();
        let mut files = Vec::from_iter(
            names.flat_map(|name| &self.by_name[name]).map(|(file, _)| file.as_ref()),
        );
        files.sort_unstable();
        files
    }
}

/// The identifier in a Denote file's `name`. It comes after `@@`, or else it is a time at the start.
pub fn identifier(name: &str) -> Option<&str> {
    static IDENTIFIER: LazyRegex = lazy_regex!(r"@@(.+?)(?:--|__|==|\.|$)|^([0-9]{8}[Tt][0-9]{6})");
    IDENTIFIER.captures(name).map(|found| found.extract::<1>().1[0])
}
