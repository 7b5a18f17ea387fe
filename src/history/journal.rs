//! This file writes and reads the journal, which has one JSON object on each line. All of a user's
//! org-mcp processes share it. When its file is full, that file replaces the older of the two.
//!
//! It is all that org-mcp stores and cannot make again. `docs/journal.org` describes it. A change to
//! the format needs a new [`VERSION`], and the earlier versions must still be read.

use std::collections::{HashMap, HashSet};
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::later_edits::LaterEdits;
use super::reverse_patch::ReversePatch;
use crate::disk::background::Flush;
use crate::disk::{atomic_write, locks};
use crate::document::Document;
use crate::error::{Code, Error, Result, ensure_at_most};
use crate::text;
use crate::workspace::moves::Move;

const VERSION: u32 = 3;
/// The size limit of each of the two files, which also limits a single record.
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
    /// The IDs of the changes that this one undid.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub undoes: Vec<String>,
    /// The files and folders that it renamed, which it did before it saved any file.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub moves: Vec<Move>,
    /// The folders that it made.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub folders: Vec<PathBuf>,
    pub files: Vec<FileChange>,
    /// Hashes of the executable Lisp that the change removed, which its undo may restore. Version 1
    /// records lack this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub removed_code: Option<Vec<u64>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileChange {
    /// The file's name after the change's moves.
    pub path: PathBuf,
    pub existed: bool,
    /// The file was not an allowed one, but the user's global archive setting named it.
    pub unlisted: bool,
    pub edits: ReversePatch,
    /// What the user's save hooks changed after the tool's `edits`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hooks: Option<ReversePatch>,
    /// No text moved between this file and another, so it can be saved without the others.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub alone: bool,
    /// Present if the change removed the file. Records before version 3 lack this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub removed: Option<RemovedFile>,
}

/// What it takes to bring a removed file back, besides its text.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RemovedFile {
    /// Its permissions.
    pub mode: u32,
    /// Emacs's name for its encoding and line ends, unless those were UTF-8 and LF.
    pub coding: Option<String>,
}

impl Change {
    /// Gives its files the names that they have after the later move `step`.
    fn follow(&mut self, step: &Move) {
        // A name that the change left vacant, or that it moved to, follows only its folder.
        let follow = |path: &mut PathBuf, is_own: bool| {
            if let Some(new) = step.apply(path).filter(|_| is_own || *path != step.from) {
                *path = new;
            }
        };
        for file in &mut self.files {
            let is_own = file.removed.is_none() && self.moves.iter().all(|own| own.to != step.from);
            follow(&mut file.path, is_own);
        }
        for own in &mut self.moves {
            follow(&mut own.from, false);
            follow(&mut own.to, false);
        }
    }
}

impl FileChange {
    /// Returns the tool's patch, and then that of the save hooks.
    pub fn patches(&self) -> impl Iterator<Item = &ReversePatch> {
        std::iter::once(&self.edits).chain(&self.hooks)
    }

    /// Returns the patch whose result was saved.
    pub fn last_patch(&self) -> &ReversePatch {
        self.hooks.as_ref().unwrap_or(&self.edits)
    }

    /// Sums up what the later `records`, newest first, did to this file. `now` is its present text.
    pub fn later_edits(&self, records: &[Record], now: &Document) -> LaterEdits {
        let mut later = LaterEdits::default();
        for record in in_effect(records) {
            for patch in record.patches_of(&self.path) {
                patch.add_to(&mut later, !record.change.undoes.is_empty());
            }
        }
        // Nobody else has edited the file if each patch began with the text that the last one left.
        let patches = records.iter().rev().flat_map(|record| record.patches_of(&self.path));
        let last = self.patches().chain(patches).try_fold(&self.edits.before, |hash, patch| {
            (patch.before == *hash && patch.headings_added.is_some()).then_some(&patch.after)
        });
        later.is_complete = last == Some(&text::short_hash(&now.text));
        later
    }
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Event<C = Change> {
    Change(C),
    /// The change with this ID was made in full.
    Kept(String),
    /// The change with this ID failed, and was rolled back.
    Dropped(String),
}

#[derive(Serialize)]
struct JournalLine<'a> {
    version: u32,
    #[serde(flatten)]
    event: Event<&'a Change>,
}

/// A line as it is read. serde reads a flattened field several times more slowly.
#[derive(Deserialize)]
struct ReadLine {
    version: u32,
    change: Option<Change>,
    kept: Option<String>,
    dropped: Option<String>,
}

/// The event on `line`, unless the line is incomplete or of a later version.
fn read_event(line: &[u8]) -> Option<Event> {
    let ReadLine { version, change, kept, dropped } = serde_json::from_slice(line).ok()?;
    let event = change.map(Event::Change).or(kept.map(Event::Kept)).or(dropped.map(Event::Dropped));
    event.filter(|_| (1..=VERSION).contains(&version))
}

/// A change, with what later lines of the journal say about it.
#[derive(Debug)]
pub struct Record {
    pub change: Change,
    /// This is false if a crash interrupted the change, or if its rollback failed.
    pub finished: bool,
    pub undone_by: Option<String>,
}

impl Record {
    fn patches_of(&self, path: &Path) -> impl Iterator<Item = &ReversePatch> {
        self.change.files.iter().filter(move |file| file.path == path).flat_map(FileChange::patches)
    }
}

/// Drops the undone `records`, and the undo records whose targets are all in this list.
fn in_effect(records: &[Record]) -> impl Iterator<Item = &Record> {
    let ids: HashSet<&String> = records.iter().map(|record| &record.change.id).collect();
    records.iter().filter(move |Record { change, undone_by, .. }| {
        let cancels = change.tool == "org-undo" && change.undoes.iter().all(|id| ids.contains(id));
        undone_by.is_none() && !cancels
    })
}

/// Returns whether one of `records` that is still in effect wrote the Org ID `id` into a file.
pub fn wrote_id(records: &[Record], id: &str) -> bool {
    let files = in_effect(records).flat_map(|record| &record.change.files);
    let mut hunks = files.flat_map(FileChange::patches).flat_map(|patch| &patch.hunks);
    hunks.any(|hunk| hunk.new.contains(id) && !hunk.old.contains(id))
}

/// A record that is on its way to the disk.
#[must_use]
pub struct Recording(Flush);

impl Recording {
    /// Waits until the record is safe on the disk. No note may change before that.
    pub fn wait(&self) -> Result<()> {
        self.0.wait().map_err(unwritable)
    }
}

fn unwritable(error: impl std::fmt::Display) -> Error {
    Code::WriteFailed
        .error(format!("Cannot write org-mcp's undo journal, so nothing was changed: {error}"))
}

pub struct Journal {
    folder: PathBuf,
}

impl Journal {
    pub fn new(home: &Path) -> Self {
        Self { folder: home.join(".local/state/org-mcp") }
    }

    /// Appends `change` to the journal, and begins to flush it to the disk.
    pub fn record(&self, change: &Change) -> Result<Recording> {
        let line = line(Event::Change(change));
        let (what, unit) = ("One change may remove and add", "MB, so that it can be undone");
        ensure_at_most(line.len().div_ceil(1 << 20), what, FILE_BYTES >> 20, unit)
            .map_err(|error| error.suggest(["Make it in several smaller calls"]))?;
        let file = self.append(&line).map_err(unwritable)?;
        Ok(Recording(Flush::begin(file)))
    }

    /// Marks the change `id` as complete. Undo works without the mark, so errors are ignored.
    pub fn mark_kept(&self, id: String) {
        let _ = self.append(&line(Event::Kept(id)));
    }

    /// Marks the change `id` as rolled back. Errors are ignored here too.
    pub fn mark_dropped(&self, id: String) {
        let _ = self.append(&line(Event::Dropped(id)));
    }

    fn append(&self, line: &[u8]) -> io::Result<File> {
        let _guard = atomic_write::SizeLimitIsAnError::begin();
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        let mut options = OpenOptions::new();
        options.read(true).append(true).create(true).mode(0o600);
        let open = |name: &str| options.open(self.folder.join(name));
        // The lock is on a separate file, because the journal is renamed when it is full.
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
            // A crash has left half a line. End it, so that it does not spoil this one.
            file.write_all(b"\n")?;
        }
        file.write_all(line)?;
        Ok(file)
    }

    /// Returns the record of the change `id`, and all later records, newest first.
    pub fn find(&self, id: &str) -> Option<(Record, Vec<Record>)> {
        // Searching the bytes is far quicker than parsing every record to find that none has the ID.
        let quoted = serde_json::to_vec(id).ok()?;
        let mentions = |name| memchr::memmem::find(&self.read(name), &quoted).is_some();
        if !mentions(NEWER) && !mentions(OLDER) {
            return None;
        }
        let mut records = Vec::new();
        self.visit(|record| {
            let is_later = record.change.id != id;
            records.push(record);
            is_later
        });
        Some((records.pop_if(|record| record.change.id == id)?, records))
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.folder.join(name)).unwrap_or_default()
    }

    /// Calls `visit` with each change that was not rolled back, newest first, until it returns
    /// false. Its files have the names to which later changes have moved them. Lines that are
    /// incomplete or of a later version are skipped.
    pub fn visit(&self, mut visit: impl FnMut(Record) -> bool) {
        let (mut kept, mut skipped, mut undone) = (HashSet::new(), HashSet::new(), HashMap::new());
        let mut later_moves: Vec<Move> = Vec::new();
        for name in [NEWER, OLDER] {
            let bytes = self.read(name);
            for event in bytes.rsplit(|&byte| byte == b'\n').filter_map(read_event) {
                match event {
                    Event::Kept(id) => _ = kept.insert(id),
                    Event::Dropped(id) => _ = skipped.insert(id),
                    // A change is read twice if a save hook renamed its file, or if another
                    // process rotates the journal between our two reads. The newest line counts.
                    Event::Change(mut change) if skipped.insert(change.id.clone()) => {
                        let (finished, undone_by) =
                            (kept.contains(&change.id), undone.remove(&change.id));
                        if finished && undone_by.is_none() {
                            let ids = change.undoes.iter().cloned();
                            undone.extend(ids.map(|id| (id, change.id.clone())));
                        }
                        let own_moves = if finished { change.moves.clone() } else { Vec::new() };
                        later_moves.iter().rev().for_each(|step| change.follow(step));
                        later_moves.extend(own_moves.into_iter().rev());
                        if !visit(Record { change, finished, undone_by }) {
                            return;
                        }
                    }
                    Event::Change(_) => {}
                }
            }
        }
    }
}

fn line(event: Event<&Change>) -> Vec<u8> {
    let mut line = serde_json::to_vec(&JournalLine { version: VERSION, event })
        .expect("paths come from Lisp strings");
    line.push(b'\n');
    line
}
