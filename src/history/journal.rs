//! The journal: one JSON object a line, in two files that every org-mcp process of the user shares.
//!
//! This is the only format that org-mcp stores. `docs/safety.org` describes
//! it; a change to it needs a new [`VERSION`] and must go on reading the earlier ones.

use std::collections::{HashMap, HashSet};
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::reverse_patch::ReversePatch;
use crate::disk::{atomic_write, locks};
use crate::error::{Code, Result};

const VERSION: u32 = 2;
/// The size of each of the two files, and so of the largest record.
const FILE_BYTES: usize = 32 << 20;
const NEWER: &str = "journal.jsonl";
const OLDER: &str = "journal.old.jsonl";

/// One change, recorded before any of its files is saved.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub id: String,
    /// RFC 3339, in UTC.
    pub time: String,
    pub tool: String,
    /// The changes that this one took back.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub undoes: Vec<String>,
    pub files: Vec<FileChange>,
    /// Hashes of the live Lisp that it removed, which its undo may bring back. Version 1 does not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub removed_code: Option<Vec<u64>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileChange {
    pub path: PathBuf,
    pub existed: bool,
    /// It was not allowed, but named by the user's global archive setting.
    pub unlisted: bool,
    pub edits: ReversePatch,
    /// What the user's save hooks did after that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hooks: Option<ReversePatch>,
}

impl FileChange {
    /// The tool's patch, and then that of the hooks.
    pub fn patches(&self) -> impl Iterator<Item = &ReversePatch> {
        std::iter::once(&self.edits).chain(&self.hooks)
    }

    /// Returns the patch whose result was saved.
    pub fn last_patch(&self) -> &ReversePatch {
        self.hooks.as_ref().unwrap_or(&self.edits)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Event {
    Change(Change),
    /// The change with this ID was made in full.
    Kept(String),
    /// It failed, and was rolled back. A change with neither mark met a crash, or its rollback failed.
    Dropped(String),
}

#[derive(Serialize, Deserialize)]
struct Line {
    version: u32,
    #[serde(flatten)]
    event: Event,
}

/// A change with what later records say of it.
#[derive(Debug)]
pub struct Record {
    pub change: Change,
    pub finished: bool,
    pub undone_by: Option<String>,
}

pub struct Journal {
    folder: PathBuf,
}

impl Journal {
    pub fn new(home: &Path) -> Self {
        Self { folder: home.join(".local/state/org-mcp") }
    }

    /// Records `change` durably.
    pub fn record(&self, change: &Change) -> Result<()> {
        let line = line(Event::Change(change.clone()));
        if line.len() > FILE_BYTES {
            let message = format!(
                "One change may remove and add up to {} MB, so that it can be undone",
                FILE_BYTES >> 20
            );
            return Err(Code::LimitExceeded
                .error(message)
                .suggest(["Make it in several smaller calls"]));
        }
        self.append(&line).and_then(|file| atomic_write::sync(&file)).map_err(|error| {
            Code::WriteFailed.error(format!(
                "Cannot write org-mcp's undo journal, so nothing was changed: {error}"
            ))
        })
    }

    /// Marks how the change `id` ended. Undo copes without the mark, so a failure is let pass.
    pub fn settle(&self, id: String, kept: bool) {
        let _ = self.append(&line(if kept { Event::Kept(id) } else { Event::Dropped(id) }));
    }

    fn append(&self, line: &[u8]) -> io::Result<File> {
        let _guard = atomic_write::SizeLimitIsAnError::begin();
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        let open = |name: &str| {
            OpenOptions::new()
                .read(true)
                .append(true)
                .create(true)
                .mode(0o600)
                .open(self.folder.join(name))
        };
        // A file of its own, since the journal's is renamed when full.
        let lock = open("lock")?;
        if !locks::lock(&lock) {
            return Err(io::Error::other("another process keeps it locked"));
        }
        let mut file = open(NEWER)?;
        let mut len = file.metadata()?.len();
        if len > 0 && len as usize + line.len() > FILE_BYTES {
            fs::rename(self.folder.join(NEWER), self.folder.join(OLDER))?;
            (file, len) = (open(NEWER)?, 0);
        }
        let mut last = [b'\n'];
        match len {
            0 => drop(atomic_write::sync(&File::open(&self.folder)?)),
            _ => file.read_exact_at(&mut last, len - 1)?,
        }
        if last != [b'\n'] {
            // A torn record ends here, and takes no other with it.
            file.write_all(b"\n")?;
        }
        file.write_all(line)?;
        Ok(file)
    }

    /// The change `id`, and those that came after it, newest first.
    pub fn find(&self, id: &str) -> Option<(Record, Vec<Record>)> {
        let mut entries = Vec::new();
        self.visit(|entry| {
            let is_later = entry.change.id != id;
            entries.push(entry);
            is_later
        });
        Some((entries.pop_if(|entry| entry.change.id == id)?, entries))
    }

    /// Shows `visit` each change that was not dropped, newest first, until it returns false.
    /// Lines that are torn or of a later version are passed over.
    pub fn visit(&self, mut visit: impl FnMut(Record) -> bool) {
        let (mut marks, mut undone, mut seen) = (HashMap::new(), HashMap::new(), HashSet::new());
        for name in [NEWER, OLDER] {
            let bytes = fs::read(self.folder.join(name)).unwrap_or_default();
            let lines = bytes
                .rsplit(|&byte| byte == b'\n')
                .filter_map(|line| serde_json::from_slice::<Line>(line).ok());
            for line in lines.filter(|line| (1..=VERSION).contains(&line.version)) {
                let change = match line.event {
                    Event::Kept(id) => {
                        marks.insert(id, true);
                        continue;
                    }
                    Event::Dropped(id) => {
                        marks.insert(id, false);
                        continue;
                    }
                    Event::Change(change) => change,
                };
                let mark = marks.remove(&change.id);
                // The files can be switched between the two reads.
                if mark == Some(false) || !seen.insert(change.id.clone()) {
                    continue;
                }
                let undone_by = undone.remove(&change.id);
                if undone_by.is_none() && mark.is_some() {
                    undone.extend(change.undoes.iter().map(|id| (id.clone(), change.id.clone())));
                }
                if !visit(Record { change, finished: mark.is_some(), undone_by }) {
                    return;
                }
            }
        }
    }
}

fn line(event: Event) -> Vec<u8> {
    let mut line = serde_json::to_vec(&Line { version: VERSION, event })
        .expect("paths come from Lisp strings");
    line.push(b'\n');
    line
}
