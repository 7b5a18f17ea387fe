//! The notes that have been read, and which of them hold which IDs.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::rules::Rules;
use super::{Note, local_variables};
use crate::disk::FileStat;
use crate::editor::{Settings, Version};
use crate::error::{Code, Result};
use crate::text;

/// A note, with the file's stat and the buffer's version at which each was known to hold its text.
#[derive(Clone, Debug)]
pub struct Cached {
    pub note: Arc<Note>,
    pub stat: Option<FileStat>,
    pub version: Option<Version>,
}

#[derive(Debug, Default)]
pub struct Cache {
    entries: HashMap<OsString, Cached>,
    /// For the hash of each ID, the file of each node that has it.
    ids: HashMap<u64, Vec<Arc<Path>>>,
    /// The files that Emacs had to decode when they were last read.
    pub decoded: HashSet<PathBuf>,
}

/// The result of reading a file without Emacs's help.
pub enum DiskRead {
    Unchanged(Arc<Note>),
    /// The stat is absent if it is so recent that another write could leave it the same.
    Read(Arc<Note>, Option<FileStat>),
    NeedsEmacs(Option<FileStat>),
}

impl Cache {
    pub fn get(&self, path: &Path) -> Option<&Cached> {
        self.entries.get(path.as_os_str()).filter(|entry| entry.note.setup_is_current())
    }

    /// Records that `note` equals the file at `stat` or the buffer at `version`.
    pub fn put(&mut self, note: &Arc<Note>, stat: Option<FileStat>, version: Option<Version>) {
        let mut entry = Cached { note: note.clone(), stat, version };
        let old = self.entries.remove(note.path.as_os_str());
        match &old {
            Some(old) if Arc::ptr_eq(&old.note, note) => {
                (entry.stat, entry.version) = (stat.or(old.stat), version.or(old.version));
            }
            Some(old) if old.note.ids.iter().map(|id| id.0).eq(note.ids.iter().map(|id| id.0)) => {}
            _ => {
                old.iter().for_each(|old| self.forget_ids(&old.note));
                let path: Arc<Path> = note.path.as_path().into();
                for (hash, _) in &note.ids {
                    let files = self.ids.entry(*hash).or_insert_with(|| Vec::with_capacity(1));
                    files.push(path.clone());
                }
            }
        }
        self.entries.insert(note.path.clone().into(), entry);
    }

    pub fn forget(&mut self, path: &Path) {
        if let Some(entry) = self.entries.remove(path.as_os_str()) {
            self.forget_ids(&entry.note);
        }
    }

    fn forget_ids(&mut self, note: &Note) {
        for (hash, _) in &note.ids {
            let Some(files) = self.ids.get_mut(hash) else { continue };
            files.retain(|file| file.as_os_str() != note.path.as_os_str());
            if files.is_empty() {
                self.ids.remove(hash);
            }
        }
    }

    /// The file of each node that had `id` when last read.
    pub fn files_with_id(&self, id: &str) -> Vec<PathBuf> {
        self.ids.get(&text::hash(id)).into_iter().flatten().map(|path| path.to_path_buf()).collect()
    }

    /// The cached note, if `text` is its real text.
    pub fn with_text(&self, path: &Path, text: &[u8]) -> Option<Arc<Note>> {
        let entry =
            self.get(path).filter(|entry| entry.note.document.real_text().as_bytes() == text)?;
        Some(entry.note.clone())
    }

    /// Reads `path` if it has changed. The cache stays as it is, so many threads may call this at once.
    pub fn read(&self, path: &Path, settings: &Settings, hidden: &Rules) -> Result<DiskRead> {
        let unreadable = |reason: String| {
            Code::FileNotFound.error(format!("Cannot read {}: {reason}", path.display()))
        };
        let metadata = path.metadata().map_err(|error| unreadable(error.to_string()))?;
        let stat = FileStat::new(&metadata);
        if let Some(entry) = self.get(path).filter(|entry| entry.stat == Some(stat)) {
            return Ok(DiskRead::Unchanged(entry.note.clone()));
        }
        if !metadata.is_file() {
            return Err(unreadable("it is not a regular file".into()));
        }
        text::ensure_size(stat.len as usize)
            .map_err(|error| error.code.error(format!("{}: {error}", path.display())))?;
        let stat = stat.detects_next_write().then_some(stat);
        let is_same = |entry: &&Cached| file_holds(path, &entry.note.document.real_text());
        if let Some(entry) = self.get(path).filter(is_same) {
            return Ok(DiskRead::Read(entry.note.clone(), stat));
        }
        let bytes = std::fs::read(path).map_err(|error| unreadable(error.to_string()))?;
        Ok(match String::from_utf8(bytes) {
            Ok(text) if reads_as_is(&text) && settings.crypt_tag().is_some() => DiskRead::Read(
                Arc::new(Note::parse(path, text, &[], (settings, hidden), None)?),
                stat,
            ),
            _ => DiskRead::NeedsEmacs(stat),
        })
    }
}

/// Whether `path` holds just `text`. Small pieces stay in the processor's cache, which halves the time.
fn file_holds(path: &Path, text: &str) -> bool {
    let Ok(mut file) = std::fs::File::open(path) else { return false };
    let mut buffer = vec![0; text.len().clamp(1, 64 << 10)];
    let is_next = |piece: &[u8]| {
        let read = &mut buffer[..piece.len()];
        file.read_exact(read).is_ok() && read == piece
    };
    text.as_bytes().chunks(64 << 10).all(is_next) && matches!(file.read(&mut buffer), Ok(0))
}

/// Whether Emacs would show this valid UTF-8 unchanged.
pub fn reads_as_is(text: &str) -> bool {
    !text.starts_with('\u{feff}')
        && memchr::memchr(b'\r', text.as_bytes()).is_none()
        && !local_variables::names_an_encoding(text)
}
