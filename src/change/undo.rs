//! Listing recorded changes, and taking one back as a new change.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use serde_json::{Value, json};

use super::journal::{Entry, FileChange, Journal};
use super::step::{Hunk, Standing, Step};
use crate::document::{Document, verify};
use crate::editor::commands;
use crate::error::{Code, Result, invalid};
use crate::index::{Node, Note, Workspace, allowed};
use crate::org::checkbox::COOKIE;
use crate::text::{Edit, Position, clip};
use crate::transaction::{Terms, Transaction};

const MOST_FILES_NAMED: usize = 10;
const LOG_DIFF_BYTES: usize = 20_000;

fn is_allowed(workspace: &Workspace, file: &FileChange) -> bool {
    workspace.allowed.admits(&file.path)
        && allowed::true_name(&file.path).as_ref() == Some(&file.path)
}

/// Shows `visit` the changes to files that are allowed now, newest first, until it returns false.
fn visit_visible(workspace: &Workspace, mut visit: impl FnMut(Entry) -> bool) {
    Journal::new(&workspace.settings.home).visit(|entry| {
        let files = &entry.change.files;
        let visible = files.iter().any(|file| is_allowed(workspace, file))
            && files.iter().all(|file| file.unlisted || is_allowed(workspace, file));
        !visible || visit(entry)
    });
}

/// The latest `most` changes.
pub fn recent(workspace: &Workspace, most: usize) -> Vec<Entry> {
    let mut entries = Vec::new();
    visit_visible(workspace, |entry| {
        entries.push(entry);
        entries.len() < most
    });
    entries
}

/// What a client is told of a change. It quotes no text from the journal: that may since have been put under org-crypt.
pub fn summary(workspace: &Workspace, entry: &Entry) -> Value {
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
        workspace.note(&file.path).ok()?.document.text.contains(line).then(|| clip(line, 120))
    });
    json!({
        "change": entry.change.id,
        "time": entry.change.time,
        "tool": entry.change.tool,
        "files": files.iter().take(MOST_FILES_NAMED).map(|file| &file.path).collect::<Vec<_>>(),
        "lines_added": hunks().map(|hunk| hunk.new.lines().count()).sum::<usize>(),
        "lines_removed": hunks().map(|hunk| hunk.old.lines().count()).sum::<usize>(),
        "preview": still_there,
        "undone": entry.undone_by.is_some(),
    })
}

/// The latest `most` changes with their text, for the user's own log buffer.
pub fn log(workspace: &Workspace, most: usize) -> Value {
    let file = |file: &FileChange| {
        let mut room = LOG_DIFF_BYTES;
        let mut hunks = Vec::new();
        for hunk in std::iter::once(&file.edits).chain(&file.hooks).flat_map(|step| &step.hunks) {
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
    let entry = |entry: Entry| {
        let files: Vec<Value> = entry.change.files.iter().map(file).collect();
        json!({"change": entry.change.id, "time": entry.change.time, "tool": entry.change.tool, "undone": entry.undone_by.is_some(), "files": files})
    };
    recent(workspace, most).into_iter().map(entry).collect()
}

/// Takes back the change `id`, inside the open transaction.
pub fn undo(workspace: &mut Transaction, id: &str) -> Result<Value> {
    let mut found = None;
    visit_visible(workspace, |entry| {
        found = (entry.change.id == id).then_some(entry);
        found.is_none()
    });
    let Entry { change, finished, undone_by } = found.ok_or_else(|| {
        invalid(format!("No change {id} to the allowed files is in the journal"))
            .suggest(["Call org-undo without `change` to list the recent ones"])
    })?;
    if let Some(other) = undone_by {
        return Err(Code::Conflict
            .error(format!("Change {id} has been undone already"))
            .suggest([format!("To make it again, undo {other}")]));
    }
    let mut result = json!({"undone": id});
    let (mut reverted, mut removed) = (false, 0);
    for file in &change.files {
        let before = workspace.open(&file.path, Terms { create: true, unlisted: file.unlisted })?;
        let after = match revert(workspace, file, before.clone()) {
            Ok(Some((after, at))) => {
                if is_allowed(workspace, file)
                    && after.document.org().is_some()
                    && !after.document.text.is_empty()
                    && result.get("uri").is_none()
                {
                    let node = Node::new(&after, after.document.outline.node_at(at));
                    result["uri"] = workspace
                        .uri(&if node.is_encrypted() { Node::new(&after, None) } else { node })
                        .into();
                }
                after
            }
            Ok(None) => {
                workspace.keep_if_empty(&file.path, file.path.exists());
                continue;
            }
            // A crash may have come before this file's save.
            Err(error)
                if error.code == Code::Conflict
                    && !finished
                    && is_untouched(&file.edits, &before) =>
            {
                workspace.keep_if_empty(&file.path, file.path.exists());
                continue;
            }
            Err(error) => return Err(error),
        };
        reverted = true;
        removed += before.document.outline.headings.len() as isize
            - after.document.outline.headings.len() as isize;
    }
    if !reverted {
        return Err(Code::Conflict.error(format!(
            "Change {id} is not in the files: it was taken back in Emacs, or never saved"
        )));
    }
    if removed > 0 {
        result["headings_removed"] = removed.into();
    }
    workspace.undoes.push(id.into());
    Ok(result)
}

/// Whether all the text that `step` removed is in `note`, and none of its hunks can be found there.
fn is_untouched(step: &Step, note: &Note) -> bool {
    let has_old =
        step.hunks.iter().all(|hunk| note.document.text.contains(hunk.old.trim_end_matches('\n')));
    has_old
        && !matches!(step.standing(&note.document), Standing::Made(edits) if edits.iter().any(Option::is_some))
}

/// Takes back what was done to `file`. Gives the note then and the offset of the first
/// edit, or nothing if the file is as it was before the change.
fn revert(
    workspace: &mut Transaction,
    file: &FileChange,
    mut note: Arc<Note>,
) -> Result<Option<(Arc<Note>, usize)>> {
    if matches!(file.edits.standing(&note.document), Standing::Absent)
        || (!file.existed && !note.path.exists() && note.document.text.is_empty())
    {
        return Ok(None);
    }
    // A hook's line, such as a time stamp, changes at every save; it must not stand in the way.
    if let Some(Standing::Made(edits)) =
        file.hooks.as_ref().map(|hooks| hooks.standing(&note.document))
    {
        note = workspace.splice(&note, &edits.into_iter().flatten().collect::<Vec<_>>())?;
    }
    let Standing::Made(edits) = file.edits.standing(&note.document) else { return Ok(None) };
    let hunks = &file.edits.hunks;
    let allowed = is_allowed(workspace, file);
    let conflict = |hunk: &Hunk, what: &str| {
        let place = match allowed {
            true => format!("line {} of {}", hunk.line, file.path.display()),
            false => "the archive".into(),
        };
        Code::Conflict
            .error(format!("{what} this change, then at {place}, has changed since"))
            .suggest(["Undo the later changes first", "Or read the note, and edit it back"])
    };
    // A cookie that has moved on is counted again instead.
    let has_cookies = note.document.org().is_some() && !hunks.iter().all(Hunk::is_cookie);
    let lost: Vec<&Hunk> =
        hunks.iter().zip(&edits).filter(|(_, edit)| edit.is_none()).map(|(hunk, _)| hunk).collect();
    if let Some(hunk) = lost.iter().find(|hunk| !(has_cookies && hunk.is_cookie())) {
        return Err(conflict(hunk, "The text or the place of"));
    }
    let edits: Vec<Edit> = edits.into_iter().flatten().collect();
    let (before, placed) = (note, verify::placed(&edits));
    let mut note = workspace.splice(&before, &edits)?;
    if !file.edits.left(&before.document) && strays(&note.document) > strays(&before.document) {
        return Err(conflict(&hunks[0], "The planning line or property drawer around"));
    }
    if !lost.is_empty() {
        workspace.command(commands::update_cookies(
            &file.path,
            &counters_over(&note.document, &placed),
        ))?;
        note = workspace.note(&file.path)?;
    }
    if !file.existed {
        workspace.keep_if_empty(&file.path, false);
    }
    Ok(Some((note, edits.first().map_or(0, |edit| edit.range.start))))
}

/// How many planning and property lines of `document` stand where Org ignores them.
fn strays(document: &Document) -> usize {
    let Some(org) = document.org() else { return 0 };
    let count = |node| {
        org.meta(node)
            .strays(&document.text, document.heading(node).line_end..document.heading(node).own_end)
    };
    document.nodes().map(count).sum()
}

/// Where the headlines with a cookie begin that hold, or come just before, any of `spans`; last first.
fn counters_over(document: &Document, spans: &[Range<usize>]) -> Vec<Position> {
    let nodes = spans
        .iter()
        .flat_map(|span| [span.start.saturating_sub(1), span.start])
        .filter_map(|at| document.outline.node_at(at));
    let counters: BTreeSet<usize> = nodes
        .flat_map(|index| document.outline.lineage(index))
        .filter(|&index| COOKIE.is_match(document.heading_line(index)))
        .collect();
    counters
        .into_iter()
        .rev()
        .map(|index| document.position(document.outline.headings[index].start))
        .collect()
}
