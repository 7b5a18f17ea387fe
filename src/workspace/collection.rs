//! Many notes as they were at one moment. Requests share them, and their indexes, until one changes.

use std::any::Any;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::Note;
use super::derived::Derived;
use super::vault::FileIndex;

/// A list of notes, in order of name. A clone costs nothing.
#[derive(Clone, Default)]
pub struct Notes(Arc<(Vec<Arc<Note>>, Derived)>);

impl Notes {
    /// What `build` makes of this list. It is built once, and dropped with the list.
    pub fn derived<T: Any + Send + Sync>(&self, build: impl FnOnce() -> T) -> &T {
        self.0.1.get(build)
    }

    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Those that are `wanted`. If all are, that is this very list, with what was derived from it.
    pub fn filtered(&self, mut wanted: impl FnMut(&Note) -> bool) -> Self {
        let kept = Vec::from_iter(self.iter().filter(|note| wanted(note)));
        if kept.len() == self.len() { self.clone() } else { kept.into_iter().cloned().collect() }
    }

    pub fn without_archives(&self) -> Self {
        // It holds nothing if there is no archive, since a list that held itself would never be freed.
        struct Rest(Option<Notes>);
        let rest = || Some(self.filtered(|note| !note.is_archive())).filter(|it| !it.is_same(self));
        self.derived(|| Rest(rest())).0.as_ref().unwrap_or(self).clone()
    }

    /// Whether any is in Org, and whether any is in Markdown.
    pub fn formats(&self) -> Formats {
        *self.derived(|| Formats {
            has_org: self.iter().any(|note| note.document.org().is_some()),
            has_markdown: self.iter().any(|note| note.document.markdown().is_some()),
        })
    }
}

#[derive(Clone, Copy)]
pub struct Formats {
    pub has_org: bool,
    pub has_markdown: bool,
}

impl Deref for Notes {
    type Target = [Arc<Note>];

    fn deref(&self) -> &[Arc<Note>] {
        &self.0.0
    }
}

impl FromIterator<Arc<Note>> for Notes {
    fn from_iter<I: IntoIterator<Item = Arc<Note>>>(notes: I) -> Self {
        Self(Arc::new((notes.into_iter().collect(), Derived::default())))
    }
}

impl<'a> IntoIterator for &'a Notes {
    type Item = &'a Arc<Note>;
    type IntoIter = std::slice::Iter<'a, Arc<Note>>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

/// Some files, and an index of their names that is made when a link first needs it.
#[derive(Default)]
pub struct Files {
    pub paths: Vec<Arc<Path>>,
    index: OnceLock<FileIndex<Arc<Path>>>,
}

impl Files {
    pub fn new(paths: Vec<Arc<Path>>) -> Arc<Self> {
        Arc::new(Self { paths, index: OnceLock::new() })
    }

    pub fn by_name(&self) -> &FileIndex<Arc<Path>> {
        self.index.get_or_init(|| FileIndex::new(self.paths.iter().cloned()))
    }
}

/// The allowed notes, what lies beside them, and why any could not be read.
#[derive(Clone, Default)]
pub struct Collection {
    pub notes: Notes,
    /// The symbolic links by whose names a link may reach a note.
    pub symlinks: Arc<[PathBuf]>,
    /// The files in the allowed directories that are neither notes nor encrypted, as they are on disk.
    pub attachments: Arc<Files>,
    pub warnings: Vec<String>,
    /// The names of the notes and the symbolic links. It outlasts a change to a note's text.
    pub(super) names: Arc<OnceLock<FileIndex<PathBuf>>>,
}

impl Collection {
    pub fn of_one(note: Arc<Note>) -> Self {
        Self { notes: Notes::from_iter([note]), ..Self::default() }
    }

    /// The same, but with other `notes`.
    pub fn with_notes(self, notes: Notes) -> Self {
        if notes.is_same(&self.notes) {
            self
        } else {
            Self { notes, names: Arc::default(), ..self }
        }
    }

    /// The note with the true name `path`.
    pub fn get(&self, path: &Path) -> Option<&Arc<Note>> {
        let at = self.notes.binary_search_by(|note| note.path.as_os_str().cmp(path.as_os_str()));
        at.ok().map(|at| &self.notes[at])
    }

    /// The notes and the symbolic links, by name.
    pub fn by_name(&self) -> &FileIndex<PathBuf> {
        let paths = self.notes.iter().map(|note| &note.path).chain(&*self.symlinks);
        self.names.get_or_init(|| FileIndex::new(paths.cloned()))
    }
}
