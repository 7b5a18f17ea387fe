//! This file undoes a recorded change, which it does by making a new change.
//!
//! It decides which of the change's files still hold the change, and reverts their drafts.
//! `history::reverse_patch` finds the edits, and `history::undo_checks` checks their result.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use super::{OpenOptions, Transaction, unsafe_content};
use crate::disk::rename;
use crate::document::{Document, verify};
use crate::editor::commands;
use crate::error::{Code, Error, Result, invalid};
use crate::history::journal::{self, Change, FileChange, Journal, Record};
use crate::history::later_edits::LaterEdits;
use crate::history::listing::{is_allowed, is_visible};
use crate::history::moved_text::MovedText;
use crate::history::reverse_patch::{Relevance, UndoEdits, changed_node};
use crate::history::undo_checks;
use crate::text::NodeIndex;
use crate::workspace::moves::{self, Move};
use crate::workspace::{Node, Note, allowed};

/// Undoes the change `id`. Returns the Org node that the undo is mainly about, and the number of
/// headings that it removes.
pub fn undo_change(transaction: &mut Transaction, id: &str) -> Result<(Option<Node>, usize)> {
    let found = Journal::new(&transaction.settings.home).find(id);
    let Some((mut record, since)) = found.filter(|(record, _)| is_visible(transaction, record))
    else {
        return Err(invalid(format!("No change {id} to the allowed files is in the journal"))
            .suggest(["Call org-undo without `change` to list the recent ones"]));
    };
    if let Some(other) = &record.undone_by {
        return Err(Code::Conflict
            .error(format!("Change {id} has been undone already"))
            .suggest([format!("To make it again, undo {other}")]));
    }
    if !record.finished {
        drop_unmade_moves(&mut record.change);
    }
    let change = &record.change;
    ensure_in_place(transaction, change)?;
    transaction.restorable.extend(change.removed_code.iter().flatten());
    transaction.spare_folders.extend(change.folders.iter().cloned());
    let files = files_to_revert(transaction, &record, &since)?;
    let is_partial = files.len() < change.files.len();

    let (mut notes, mut nodes, mut exact) = (Vec::new(), Vec::new(), true);
    for (file, later) in files {
        let before = transaction.note(&file.path)?;
        exact &= file.last_patch().is_result(&before.document);
        let (after, (relevance, node)) = match revert(transaction, file, before.clone(), &later) {
            Err(error) if error.code == Code::Encrypted => {
                return Err(conflict("The undo would reach an encrypted entry"));
            }
            reverted => reverted?,
        };
        let has_nodes = after.document.org().is_some() && !after.document.text.is_empty();
        if has_nodes && is_allowed(transaction, file) {
            nodes.push((relevance, Node::new(&after, node)));
        }
        notes.push((before, after));
    }
    let documents = || notes.iter().map(|(before, after)| (&before.document, &after.document));
    for restored in undo_checks::restored_ids(documents()) {
        // An ID may have been in two files all along. That must not prevent an undo after which
        // every file is exactly as it was before the change.
        if (!exact || is_partial || journal::wrote_id(&since, &restored))
            && transaction.files_with_id(&restored)?.len() > 1
        {
            return Err(conflict("The undo would bring back an ID that another entry has now"));
        }
    }
    // A version 1 record does not list the code that its change removed. An exact undo can
    // restore no other code, so all the code in its result is permitted.
    if change.removed_code.is_none() && exact {
        for (_, after) in &notes {
            let code = unsafe_content::own_code(transaction, after);
            transaction.restorable.extend(code);
        }
    }
    for step in change.moves.iter().rev() {
        transaction.rename(&step.to, &step.from)?;
    }
    transaction.undoes.push(id.into());

    let old: usize = documents().map(|(before, _)| before.outline.headings().len()).sum();
    let new: usize = documents().map(|(_, after)| after.outline.headings().len()).sum();
    let node = nodes.into_iter().min_by_key(|(relevance, _)| *relevance).map(|(_, node)| {
        let note = transaction.note(&transaction.new_name(&node.note.path));
        let index = if node.is_encrypted() { NodeIndex::FILE } else { node.index };
        Node::new(&note.unwrap_or(node.note), index)
    });
    Ok((node, old.saturating_sub(new)))
}

/// Leaves out the moves that a crash kept `change` from making, and names its files as they are now.
fn drop_unmade_moves(change: &mut Change) {
    // The moves were made in order, so the last that shows on disk is the last that was made.
    let is_made = |step: &Move| rename::is_taken(&step.to, &step.from);
    let made = change.moves.iter().rposition(is_made).map_or(0, |last| last + 1);
    let unmade = change.moves.split_off(made);
    for file in &mut change.files {
        file.path = moves::old_name(&unmade, &file.path).unwrap_or_default();
    }
}

/// Fails unless each file and folder that `change` moved is still where the change left it.
fn ensure_in_place(transaction: &Transaction, change: &Change) -> Result<()> {
    for (nth, step) in change.moves.iter().enumerate() {
        let path = moves::new_name(&change.moves[nth + 1..], &step.to);
        let was_removed = change.files.iter().any(|it| it.path == path && it.removed.is_some());
        if !was_removed && !transaction.exists(&path) {
            return Err(conflict(format!("{} has been moved or removed since", path.display())));
        }
        // A folder on the way may have become a symbolic link.
        if [&step.from, &path].iter().any(|path| !is_true_name(path)) {
            return Err(conflict(format!("{} now leads somewhere else", step.from.display())));
        }
    }
    Ok(())
}

fn is_true_name(path: &Path) -> bool {
    path.parent().is_some_and(|folder| allowed::true_name(folder).as_deref() == Some(folder))
}

fn conflict(message: impl Into<String>) -> Error {
    Code::Conflict
        .error(message)
        .suggest(["Undo the later changes first", "Or read the note, and edit it back"])
}

/// Returns what a message may call `file`. Only an archive can be outside the allowed files.
fn name(transaction: &Transaction, file: &FileChange) -> String {
    let path = is_allowed(transaction, file).then(|| file.path.display().to_string());
    path.unwrap_or("the archive".into())
}

/// Opens the files of `record`, and returns those that still hold its change. The others were
/// never saved, or the user has taken the change back in them. `since` has the later records.
fn files_to_revert<'a>(
    transaction: &mut Transaction,
    Record { change, finished, .. }: &'a Record,
    since: &[Record],
) -> Result<Vec<(&'a FileChange, LaterEdits)>> {
    let (mut changed, mut unchanged, mut overwritten) = (Vec::new(), Vec::new(), None);
    for file in &change.files {
        let options = OpenOptions { create: true, unlisted: file.unlisted };
        let note = match file.alone {
            true => transaction.open_alone(&file.path, options)?,
            false => transaction.open(&file.path, options)?,
        };
        let (document, exists) = (&note.document, transaction.was_on_disk(&note.path));
        let is_missing = !exists && document.text.is_empty();
        if is_missing && file.existed && !removed_file(transaction, change, file, document) {
            return Err(Code::Conflict
                .error(format!("The note {} no longer exists", name(transaction, file)))
                .suggest(["If it was renamed or moved, put it back and undo again"]));
        }
        let later = file.later_edits(since, document);
        if file.removed.is_some() && !is_missing && !file.edits.is_original(document) {
            if *finished {
                let name = name(transaction, file);
                return Err(conflict(format!("Another note has the name {name} now")));
            }
        } else if (is_missing && !file.existed) || file.edits.is_original(document) {
            // An earlier call of this batch is a later change too, but is not in the journal yet.
            let draft = &transaction.drafts[transaction.opened(&note.path)?];
            if later.changed_file || draft.is_changed_by(&note) {
                overwritten = Some(file);
            }
        } else if !has_old_lines(file, document, &later)
            && (*finished || !file.edits.was_never_made(document, &later))
        {
            changed.push((file, later));
            continue;
        }
        transaction.keep_if_empty(&file.path, exists);
        unchanged.push(file);
    }
    if changed.is_empty() && change.moves.is_empty() {
        return Err(Code::Conflict.error(format!(
            "Change {} is not in the files: it was taken back in Emacs, or never saved",
            change.id
        )));
    }
    if let Some(file) = overwritten {
        let name = name(transaction, file);
        return Err(conflict(format!("A later change has replaced what this one did to {name}")));
    }
    for file in unchanged.into_iter().filter(|file| !file.alone) {
        if let Some(moved) = MovedText::new(changed.iter().map(|(source, _)| *source), file) {
            ensure_not_moved_on(transaction, change, file, &moved)?;
        }
    }
    Ok(changed)
}

/// Returns whether `document` has every line that the change replaced in `file`, and none of the new
/// ones. That is so once the user discards the unsaved buffer in which a link was mended.
fn has_old_lines(file: &FileChange, document: &Document, later: &LaterEdits) -> bool {
    let hunks = &file.edits.hunks;
    if !file.alone || later.changed_file || hunks.is_empty() || file.edits.is_result(document) {
        return false;
    }
    let lines: HashSet<&str> = document.text.lines().collect();
    let has = |text: &str| text.lines().all(|line| lines.contains(line));
    hunks.iter().all(|hunk| !hunk.old.is_empty() && has(&hunk.old) && !has(&hunk.new))
}

/// Returns whether `change` removed `file`, whose text is now `empty`. A record before version 3
/// does not say so itself, but then only the undo of a file's creation could remove it.
fn removed_file(
    transaction: &Transaction,
    change: &Change,
    file: &FileChange,
    empty: &Document,
) -> bool {
    if file.removed.is_some() {
        return true;
    }
    let journal = Journal::new(&transaction.settings.home);
    let undone = change.undoes.iter().filter_map(|id| journal.find(id));
    let mut files = undone.flat_map(|(record, _)| record.change.files);
    file.last_patch().is_result(empty)
        && files.any(|other| other.path == file.path && !other.existed)
}

/// Fails if the text that `change` moved to `destination`, which no longer has it, is now in
/// another note. If no note has it, the undo restores it so that nothing is lost, and warns.
fn ensure_not_moved_on(
    transaction: &mut Transaction,
    change: &Change,
    destination: &FileChange,
    moved: &MovedText,
) -> Result<()> {
    let name = name(transaction, destination);
    for note in &transaction.all_notes()?.notes {
        // A copy in one of the change's own files does not count if it was there all along.
        let is_as_recorded = change.files.iter().any(|file| {
            file.path == note.path
                && (file.last_patch().is_result(&note.document)
                    || file.edits.is_original(&note.document))
        });
        if !is_as_recorded && moved.is_in(&note.document) {
            let message = format!("The text that this change moved to {name} is now in ");
            return Err(conflict(message + &note.file()));
        }
    }
    transaction.warnings.push(format!(
        "The text that this change moved to {name} was no longer there, and is now back in its \
         old place. If the user has deleted it, or moved and reworded it, remove that copy"
    ));
    Ok(())
}

/// Reverts the change in one `file`. Returns the resulting note, and the node that changed most.
fn revert(
    transaction: &mut Transaction,
    file: &FileChange,
    mut note: Arc<Note>,
    later: &LaterEdits,
) -> Result<(Arc<Note>, (Relevance, NodeIndex))> {
    let (allowed, name) = (is_allowed(transaction, file), name(transaction, file));
    let place = |line: usize| if allowed { format!("line {line} of {name}") } else { name.clone() };
    // A line that a save hook writes, such as a modification time, changes at every save. So a
    // hunk of the hooks that cannot be found is skipped.
    if let Some(hooks) = &file.hooks
        && !hooks.is_original(&note.document)
    {
        let edits = hooks.reverse(&note.document, later).edits;
        let after = transaction.splice(&note, &edits)?;
        if let Some(problem) = undo_checks::problem(hooks, &note.document, &after.document, &edits)
        {
            return Err(conflict(format!("Undoing what the save hooks did would {problem}")));
        }
        note = after;
    }
    let UndoEdits { edits, missing } = file.edits.reverse(&note.document, later);
    if let Some(hunk) = file.edits.first_conflict(&note.document, &missing) {
        let place = place(hunk.line);
        return Err(conflict(format!(
            "The text or the place of this change, then at {place}, has changed since"
        )));
    }
    let mut after = transaction.splice(&note, &edits)?;
    let problem = undo_checks::problem(&file.edits, &note.document, &after.document, &edits);
    if let Some(problem) = problem {
        let start = edits.first().map_or(0, |edit| edit.range.start);
        let place = place(note.document.line(start));
        return Err(conflict(format!("The undo at {place} would {problem}")));
    }
    let node = changed_node(&note.document, &after.document, &edits);
    // The only hunks that can still be missing are statistics cookies, which Org counts again.
    if !missing.is_empty() {
        let headlines = undo_checks::cookie_headlines(&after.document, &verify::placed(&edits));
        transaction.open(&file.path, OpenOptions::default())?;
        transaction.command(commands::update_cookies(&file.path, &headlines))?;
        after = transaction.note(&file.path)?;
    }
    if !file.existed {
        transaction.keep_if_empty(&file.path, false);
    }
    if let Some(removed) = &file.removed {
        transaction.restore(&file.path, removed)?;
    }
    Ok((after, node))
}
