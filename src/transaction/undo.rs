//! Undoing a recorded change as a new change.
//!
//! `reverse_patch` finds the edits and `undo_checks` judges their result. This file only
//! takes the notes through those two inside the transaction.

use std::sync::Arc;

use super::{OpenOptions, Transaction, unsafe_content};
use crate::document::verify;
use crate::editor::commands;
use crate::error::{Code, Error, Result, invalid};
use crate::history::journal::{FileChange, Journal, Record};
use crate::history::later::{self, Later};
use crate::history::listing::{is_allowed, is_visible};
use crate::history::reverse_patch::Reversal;
use crate::history::undo_checks;
use crate::text::NodeIndex;
use crate::workspace::{Node, Note};

/// Undoes the change `id`. Gives the first Org node that it changes, and how many headings go.
pub fn undo(transaction: &mut Transaction, id: &str) -> Result<(Option<Node>, usize)> {
    let found = Journal::new(&transaction.settings.home).find(id);
    let (Record { change, finished, undone_by }, since) =
        found.filter(|(entry, _)| is_visible(transaction, entry)).ok_or_else(|| {
            invalid(format!("No change {id} to the allowed files is in the journal"))
                .suggest(["Call org-undo without `change` to list the recent ones"])
        })?;
    if let Some(other) = undone_by {
        return Err(Code::Conflict
            .error(format!("Change {id} has been undone already"))
            .suggest([format!("To make it again, undo {other}")]));
    }
    transaction.restorable.extend(change.removed_code.iter().flatten());
    let (mut notes, mut exact, mut first) = (Vec::new(), true, None);
    for file in &change.files {
        let before =
            transaction.open(&file.path, OpenOptions { create: true, unlisted: file.unlisted })?;
        let later = Later::new(file, &since, &before.document);
        let is_gone = !file.existed && !before.path.exists() && before.document.text.is_empty();
        // After a crash or a failed rollback, only some of the files may hold the change.
        if is_gone
            || file.edits.is_original(&before.document)
            || (!finished && file.edits.was_never_made(&before.document, &later))
        {
            transaction.keep_if_empty(&file.path, file.path.exists());
            continue;
        }
        exact &= file.hooks.as_ref().unwrap_or(&file.edits).is_result(&before.document);
        let (after, at) = revert(transaction, file, before.clone(), &later).map_err(|error| {
            match error.code {
                Code::Encrypted => conflict("The undo would reach an encrypted entry".into()),
                _ => error,
            }
        })?;
        let has_nodes = after.document.org().is_some() && !after.document.text.is_empty();
        if has_nodes && is_allowed(transaction, file) && first.is_none() {
            let node = Node::new(&after, after.document.outline.node_at(at));
            first =
                Some(if node.is_encrypted() { Node::new(&after, NodeIndex::FILE) } else { node });
        }
        notes.push((before, after));
    }
    if notes.is_empty() {
        return Err(Code::Conflict.error(format!(
            "Change {id} is not in the files: it was taken back in Emacs, or never saved"
        )));
    }
    let documents = || notes.iter().map(|(before, after)| (&before.document, &after.document));
    for restored in undo_checks::restored_ids(documents()) {
        // An ID may have been in two files all along, which must not bar a plain undo.
        if (!exact || later::wrote_id(&since, &restored))
            && transaction.files_with_id(&restored)?.len() > 1
        {
            return Err(conflict(
                "The undo would bring back an ID that another entry has now".into(),
            ));
        }
    }
    let old: usize = documents().map(|(before, _)| before.outline.headings().len()).sum();
    let new: usize = documents().map(|(_, after)| after.outline.headings().len()).sum();
    // Version 1 does not say what code a change removed, but an exact undo restores only that.
    if change.removed_code.is_none() && exact {
        let restored =
            notes.iter().flat_map(|(_, after)| unsafe_content::own_code(transaction, after));
        transaction.restorable.extend(restored.collect::<Vec<_>>());
    }
    transaction.undoes.push(id.into());
    Ok((first, old.saturating_sub(new)))
}

fn conflict(message: String) -> Error {
    Code::Conflict
        .error(message)
        .suggest(["Undo the later changes first", "Or read the note, and edit it back"])
}

/// Undoes what was done to `file`. Gives the note then, and the offset of the first edit.
fn revert(
    transaction: &mut Transaction,
    file: &FileChange,
    mut note: Arc<Note>,
    later: &Later,
) -> Result<(Arc<Note>, usize)> {
    let allowed = is_allowed(transaction, file);
    let place = |line: usize| match allowed {
        true => format!("line {line} of {}", file.path.display()),
        false => "the archive".into(),
    };
    // A hook's line, such as a time stamp, changes at every save. Those that are lost are passed over.
    if let Some(hooks) = file.hooks.as_ref().filter(|hooks| !hooks.is_original(&note.document)) {
        let edits = hooks.reverse(&note.document, later).edits;
        let after = transaction.splice(&note, &edits)?;
        if let Some(fault) = undo_checks::fault(hooks, &note.document, &after.document, &edits) {
            return Err(conflict(format!("Undoing what the save hooks did would {fault}")));
        }
        note = after;
    }
    let Reversal { edits, lost } = file.edits.reverse(&note.document, later);
    if let Some(hunk) = file.edits.obstacle(&note.document, &lost) {
        let place = place(hunk.line);
        return Err(conflict(format!(
            "The text or the place of this change, then at {place}, has changed since"
        )));
    }
    let mut after = transaction.splice(&note, &edits)?;
    let at = edits.first().map_or(0, |edit| edit.range.start);
    if let Some(fault) = undo_checks::fault(&file.edits, &note.document, &after.document, &edits) {
        return Err(conflict(format!(
            "The undo at {} would {fault}",
            place(note.document.line(at))
        )));
    }
    if !lost.is_empty() {
        let counters = undo_checks::counters_over(&after.document, &verify::placed(&edits));
        transaction.command(commands::update_cookies(&file.path, &counters))?;
        after = transaction.note(&file.path)?;
    }
    if !file.existed {
        transaction.keep_if_empty(&file.path, false);
    }
    Ok((after, at))
}
