//! Listing recorded changes, for a client and for the user's log buffer.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Value, json};

use super::journal::{FileChange, Journal, Record};
use crate::text::clip;
use crate::workspace::{Workspace, allowed};

const MOST_FILES_NAMED: usize = 10;
const LOG_DIFF_BYTES: usize = 20_000;

pub fn is_allowed(workspace: &Workspace, file: &FileChange) -> bool {
    workspace.allowed.admits(&file.path)
        && allowed::true_name(&file.path).as_ref() == Some(&file.path)
}

/// Whether a client may know of `entry`, given the files that are allowed now.
pub fn is_visible(workspace: &Workspace, entry: &Record) -> bool {
    let files = &entry.change.files;
    files.iter().any(|file| is_allowed(workspace, file))
        && files.iter().all(|file| file.unlisted || is_allowed(workspace, file))
}

/// The latest `most` changes.
pub fn recent(workspace: &Workspace, most: usize) -> Vec<Record> {
    let mut entries = Vec::new();
    Journal::new(&workspace.settings.home).visit(|entry| {
        if is_visible(workspace, &entry) {
            entries.push(entry);
        }
        entries.len() < most
    });
    entries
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
    /// An added line, if it is still in the note. Any other may have been encrypted since.
    preview: Option<String>,
    undone: bool,
}

pub fn summary(workspace: &Workspace, entry: &Record) -> Summary {
    let files: Vec<&FileChange> =
        entry.change.files.iter().filter(|file| is_allowed(workspace, file)).collect();
    let hunks = || files.iter().flat_map(|file| &file.edits.hunks);
    let still_there = files.iter().find_map(|file| {
        let line = file
            .edits
            .hunks
            .iter()
            .flat_map(|hunk| hunk.new.lines())
            .find(|line| !line.trim().is_empty() && !line.trim_start().starts_with(':'))?;
        workspace
            .note(&file.path)
            .ok()?
            .document
            .text
            .contains(line)
            .then(|| clip(line, 120).into())
    });
    Summary {
        change: entry.change.id.clone(),
        time: entry.change.time.clone(),
        tool: entry.change.tool.clone(),
        files: files.iter().take(MOST_FILES_NAMED).map(|file| file.path.clone()).collect(),
        lines_added: hunks().map(|hunk| hunk.new.lines().count()).sum(),
        lines_removed: hunks().map(|hunk| hunk.old.lines().count()).sum(),
        preview: still_there,
        undone: entry.undone_by.is_some(),
    }
}

/// The latest `most` changes with their text, for the user's own log buffer.
pub fn log(workspace: &Workspace, most: usize) -> Value {
    let file = |file: &FileChange| {
        let mut room = LOG_DIFF_BYTES;
        let mut hunks = Vec::new();
        for hunk in file.patches().flat_map(|patch| &patch.hunks) {
            let mut diff = String::new();
            for (mark, lines) in [('-', &hunk.old), ('+', &hunk.new)] {
                diff.extend(lines.lines().map(|line| format!("{mark}{line}\n")));
            }
            hunks.push(json!({"line": hunk.line, "diff": clip(&diff, room)}));
            room = room.saturating_sub(diff.len());
            if room == 0 {
                break;
            }
        }
        json!({"file": file.path, "hunks": hunks})
    };
    let entry = |entry: Record| {
        let files: Vec<Value> = entry.change.files.iter().map(file).collect();
        json!({"change": entry.change.id, "time": entry.change.time, "tool": entry.change.tool, "undone": entry.undone_by.is_some(), "files": files})
    };
    recent(workspace, most).into_iter().map(entry).collect()
}
