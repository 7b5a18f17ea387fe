//! This file lists the recorded changes, for a client and for the user's log buffer. It leaves out
//! changes to files that are no longer allowed.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Value, json};

use super::journal::{FileChange, Journal, Record};
use crate::text::clip;
use crate::workspace::{Workspace, allowed};

const MOST_FILES_NAMED: usize = 10;
const LOG_DIFF_BYTES: usize = 20_000;

/// Returns whether `file` is allowed now, and has not been replaced by a symbolic link.
pub fn is_allowed(workspace: &Workspace, file: &FileChange) -> bool {
    workspace.allowed.admits(&file.path)
        && allowed::true_name(&file.path).as_ref() == Some(&file.path)
}

/// Returns whether a client may see `record`, given the files that are allowed now.
pub fn is_visible(workspace: &Workspace, record: &Record) -> bool {
    let (files, moves) = (&record.change.files, &record.change.moves);
    if files.is_empty() {
        // It moved only folders that hold no note.
        let mut folders = moves.iter().flat_map(|step| [&step.from, &step.to]);
        return !moves.is_empty() && folders.all(|it| workspace.allowed.covers(&it.join("_")));
    }
    files.iter().any(|file| is_allowed(workspace, file))
        && files.iter().all(|file| file.unlisted || is_allowed(workspace, file))
}

/// Returns the latest `most` changes that a client may see, newest first.
pub fn recent(workspace: &Workspace, most: usize) -> Vec<Record> {
    let mut records = Vec::new();
    Journal::new(&workspace.settings.home).visit(|record| {
        if is_visible(workspace, &record) {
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

/// Returns the latest `most` changes with their diffs, for the user's own log buffer.
pub fn log(workspace: &Workspace, most: usize) -> Value {
    let file = |file: &FileChange| {
        let mut bytes_left = LOG_DIFF_BYTES;
        let mut hunks = Vec::new();
        for hunk in file.patches().flat_map(|patch| &patch.hunks) {
            let mut diff = String::new();
            for (mark, lines) in [('-', &hunk.old), ('+', &hunk.new)] {
                diff.extend(lines.lines().map(|line| format!("{mark}{line}\n")));
            }
            hunks.push(json!({"line": hunk.line, "diff": clip(&diff, bytes_left)}));
            bytes_left = bytes_left.saturating_sub(diff.len());
            if bytes_left == 0 {
                break;
            }
        }
        json!({"file": file.path, "hunks": hunks})
    };
    let record = |Record { change, undone_by, .. }| {
        let files: Vec<Value> = change.files.iter().map(file).collect();
        json!({"change": change.id, "time": change.time, "tool": change.tool, "moves": change.moves,
               "undone": undone_by.is_some(), "files": files})
    };
    recent(workspace, most).into_iter().map(record).collect()
}
