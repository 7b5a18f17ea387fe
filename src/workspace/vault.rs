//! Obsidian's rules for finding a file by its name, or by the end of its path.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::allowed::Allowed;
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

/// The shortest path by which a link in any note of its vault reaches `file`.
pub fn shortest_path(allowed: &Allowed, file: &Path) -> PathBuf {
    let (listing, folder) = (allowed.list(), file.parent().unwrap_or(file));
    let stem = |path: &Path| folded(path.file_stem().unwrap_or_default().as_ref());
    let own = stem(file);
    let has_namesake = listing
        .files
        .iter()
        .chain(&listing.symlinks)
        .any(|other| other != file && stem(other) == own);
    let start = if has_namesake { top(allowed, folder) } else { folder.into() };
    file.strip_prefix(start).unwrap_or(file).into()
}

/// Files by their names, in any case and Unicode form.
pub struct FileIndex<P> {
    by_name: HashMap<PathBuf, Vec<P>>,
    /// The name of the file that has each of Denote's identifiers.
    by_identifier: OnceCell<HashMap<String, PathBuf>>,
}

/// A file that a link may mean. The least is the one that Obsidian opens.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Candidate<'a> {
    /// The link has only the end of the file's path from the top of the vault.
    pub is_partial: bool,
    in_other_vault: bool,
    outside_folder: bool,
    length: usize,
    pub path: &'a Path,
}

impl<P: AsRef<Path>> FileIndex<P> {
    pub fn new(files: impl IntoIterator<Item = P>) -> Self {
        let mut index: HashMap<_, Vec<P>> = HashMap::new();
        for file in files {
            let name = folded(file.as_ref().file_name().unwrap_or_default().as_ref());
            index.entry(name).or_default().push(file);
        }
        Self { by_name: index, by_identifier: OnceCell::new() }
    }

    /// The files that `link` may mean in a note in `folder`, whose vault begins at `top`.
    pub fn candidates(&self, link: &str, folder: &Path, top: &Path) -> Vec<Candidate<'_>> {
        let is_relative = link.starts_with("./") || link.starts_with("../");
        let start = if is_relative { folder } else { top };
        let whole = folded(&normalized(&start.join(link.trim_start_matches('/'))));
        let end = (!is_relative && !link.starts_with('/')).then(|| folded(link.as_ref()));
        let named = whole.file_name().and_then(|name| self.by_name.get(Path::new(name)));
        let candidates = named.into_iter().flatten().map(P::as_ref).filter_map(|path| {
            let own = folded(path);
            (own == whole || end.as_ref().is_some_and(|end| own.ends_with(end))).then(|| {
                Candidate {
                    is_partial: own != whole,
                    in_other_vault: !path.starts_with(top),
                    outside_folder: !path.starts_with(folder),
                    length: path.as_os_str().len(),
                    path,
                }
            })
        });
        candidates.collect()
    }

    /// The file whose name has Denote's identifier `id`.
    pub fn with_identifier(&self, id: &str) -> Option<&Path> {
        let by_identifier = self.by_identifier.get_or_init(|| {
            let names = self.by_name.keys().filter_map(|name| name.to_str());
            let mut names: Vec<_> =
                names.filter_map(|name| Some((identifier(name)?.into(), name.into()))).collect();
            names.sort_unstable();
            names.into_iter().rev().collect()
        });
        let files = self.by_name.get(by_identifier.get(&names::folded(id))?)?;
        files.iter().map(P::as_ref).min()
    }
}

/// The identifier in a Denote file's `name`. It comes after `@@`, or else it is a time at the start.
pub fn identifier(name: &str) -> Option<&str> {
    static IDENTIFIER: LazyRegex = lazy_regex!(r"@@(.+?)(?:--|__|==|\.|$)|^([0-9]{8}[Tt][0-9]{6})");
    IDENTIFIER.captures(name).map(|found| found.extract::<1>().1[0])
}
