//! This file lists the recorded changes, for a client and for the user's log buffer. It leaves out
//! changes to files that are no longer allowed.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Value, json};

use super::journal::{FileChange, Journal, Record};
use crate::text::clip;
use crate::workspace::{Workspace, allowed};

const MOST_FILES_NAMED: usize = 10;
/// The log shows this many lines of a change until the user asks for the rest.
const LOG_LINES: usize = 30;
const LOG_DIFF_BYTES: usize = 20_000;

/// Returns whether `file` is allowed now, and has not been replaced by a symbolic link.
pub fn is_allowed(workspace: &Workspace, file: &FileChange) -> bool {
    workspace.allowed.admits(&file.path)
        && allowed::true_name(&file.path).as_ref() == Some(&file.path)
}

/// Returns whether a client may see `record`, given the files that are allowed now.
pub fn is_visible(workspace: &Workspace, record: &Record) -> bool {
    is_visible_by(workspace, record, |file| is_allowed(workspace, file))
}

fn is_visible_by(
    workspace: &Workspace,
    record: &Record,
    mut is_allowed: impl FnMut(&FileChange) -> bool,
) -> bool {
    let (files, moves) = (&record.change.files, &record.change.moves);
    if files.is_empty() {
        // It moved only folders that hold no note.
        let mut folders = moves.iter().flat_map(|step| [&step.from, &step.to]);
        return !moves.is_empty() && folders.all(|it| workspace.allowed.covers(&it.join("_")));
    }
    files.iter().any(&mut is_allowed) && files.iter().all(|file| file.unlisted || is_allowed(file))
}

/// Returns the latest `most` changes that a client may see, newest first.
pub fn recent(workspace: &Workspace, most: usize) -> Vec<Record> {
    // The file system is asked about each file once, however many changes it is in.
    let (mut records, mut known) = (Vec::new(), HashMap::new());
    let mut is_allowed = |file: &FileChange| {
        let name = file.path.as_os_str().to_owned();
        *known.entry(name).or_insert_with(|| is_allowed(workspace, file))
    };
    Journal::new(&workspace.settings.home).visit(|record| {
        if is_visible_by(workspace, &record, &mut is_allowed) {
            records.push(record);
        }
        records.len() < most
    });
    records
}

/// What a client is told of a change.
#[derive(Serialize)]
pub struct Summary {
    change: String,
    time: String,
    tool: String,
    files: Vec<PathBuf>,
    lines_added: usize,
    lines_removed: usize,
    /// A line that the change added. It is given only if it is still visible in the note, because
    /// it may have been encrypted since.
    preview: Option<String>,
    undone: bool,
}

pub fn summary(workspace: &Workspace, record: &Record) -> Summary {
    let files: Vec<&FileChange> =
        record.change.files.iter().filter(|file| is_allowed(workspace, file)).collect();
    let hunks = || files.iter().flat_map(|file| &file.edits.hunks);
    let preview = |file: &&FileChange| {
        let mut added = file.edits.hunks.iter().flat_map(|hunk| hunk.new.lines());
        let line = added.find(|line| {
            line.contains(char::is_alphanumeric) && !line.trim_start().starts_with(':')
        })?;
        let note = workspace.note(&file.path).ok()?;
        note.document.text.contains(line).then(|| clip(line, 120).into())
    };
    let folders = record.change.moves.iter().map(|step| &step.to).filter(|_| files.is_empty());
    let named = files.iter().map(|file| &file.path).chain(folders);
    Summary {
        change: record.change.id.clone(),
        time: record.change.time.clone(),
        tool: record.change.tool.clone(),
        files: named.take(MOST_FILES_NAMED).cloned().collect(),
        lines_added: hunks().map(|hunk| hunk.new.lines().count()).sum(),
        lines_removed: hunks().map(|hunk| hunk.old.lines().count()).sum(),
        preview: files.iter().find_map(preview),
        undone: record.undone_by.is_some(),
    }
}

/// Returns the latest `most` changes with their diffs, for the user's own log buffer. A long diff
/// is cut short, and its change marked with `more`, unless the change's ID is among `whole`.
pub fn log(workspace: &Workspace, most: usize, whole: &[&str]) -> Value {
    let record = |Record { change, undone_by, .. }| {
        let is_whole = whole.contains(&change.id.as_str());
        let mut lines =
            LineBudget { left: if is_whole { usize::MAX } else { LOG_LINES }, more: false };
        let moves = Vec::from_iter(change.moves.iter().take_while(|_| lines.take()));
        let files = change.files.iter().map_while(|file| logged_file(file, &mut lines));
        let files = Vec::from_iter(files);
        json!({"change": change.id, "time": change.time, "tool": change.tool, "moves": moves,
               "undone": undone_by.is_some(), "files": files, "more": lines.more})
    };
    recent(workspace, most).into_iter().map(record).collect()
}

/// How many more lines of one change the log may show, and whether any has been left out.
struct LineBudget {
    left: usize,
    more: bool,
}

impl LineBudget {
    /// Counts one line, and returns whether it may be shown.
    fn take(&mut self) -> bool {
        self.more |= self.left == 0;
        self.left = self.left.saturating_sub(1);
        !self.more
    }
}

/// Returns the hunks of `file` that fit in `lines`, or nothing if not even its name fits.
fn logged_file(file: &FileChange, lines: &mut LineBudget) -> Option<Value> {
    if !lines.take() {
        return None;
    }
    let mut bytes_left = LOG_DIFF_BYTES;
    let mut hunks = Vec::new();
    for hunk in file.patches().flat_map(|patch| &patch.hunks) {
        // Each further hunk repeats the file's name.
        if bytes_left == 0 || (!hunks.is_empty() && !lines.take()) {
            break;
        }
        let mut diff = String::new();
        for (mark, text) in [('-', &hunk.old), ('+', &hunk.new)] {
            let shown = text.lines().take_while(|_| lines.take());
            diff.extend(shown.map(|line| format!("{mark}{line}\n")));
        }
        hunks.push(json!({"line": hunk.line, "diff": clip(&diff, bytes_left)}));
        bytes_left = bytes_left.saturating_sub(diff.len());
    }
    Some(json!({"file": file.path, "hunks": hunks}))
}
