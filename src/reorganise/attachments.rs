//! Taking along the folders in which org-attach keeps the files of an entry that moves.

use std::path::{Path, PathBuf};

use crate::error::{Code, Result};
use crate::transaction::Transaction;
use crate::workspace::moves::Move;
use crate::workspace::org_attach::attach_folders;
use crate::workspace::{Node, Workspace, setup};

/// The folders in which org-attach may look for the files of the entry `id`, first from the note
/// `old` and then from the note `new`. They are usually relative to the note.
fn folders(workspace: &Workspace, id: &str, old: &Path, new: &Path) -> Vec<[PathBuf; 2]> {
    let settings = &workspace.settings;
    let mut names = attach_folders(&settings.attach_directory, id);
    // An ID is the note's own text, and must not lead out of the attachments.
    let is_plain = !id.contains('/') && !id.contains("..");
    names.retain(|name| is_plain && !name.ends_with('/') && !name.ends_with("/."));
    let from = |note: &Path, name: &str| setup::expand(&settings.home, note.parent()?, name);
    names.iter().filter_map(|name| Some([from(old, name)?, from(new, name)?])).collect()
}

/// Moves the attachment folders of the subtree of `node`, as it was, to where Org looks for them from `file`.
pub fn follow(transaction: &mut Transaction, node: &Node, file: &Path) -> Result<()> {
    let document = node.document();
    for id in document.outline.subtree(node.index).filter_map(|index| document.id(index)) {
        for [from, to] in folders(transaction, &id, &node.note.path, file) {
            if from != to && transaction.is_folder(&from) {
                transaction.rename(&from, &to).map_err(|mut error| {
                    error.message = format!("The attachments of {id} must move too. {error}");
                    error
                })?;
            }
        }
    }
    Ok(())
}

/// Fails if Org would no longer find an entry's attachments after `step`, the move of a folder.
pub fn ensure_reachable(workspace: &Workspace, step: &Move) -> Result<()> {
    let moved = |path: &Path| step.apply(path).unwrap_or_else(|| path.into());
    for note in &workspace.all_notes()?.notes {
        let (document, new) = (&note.document, moved(&note.path));
        let nodes = note.ids.iter().map(|&(_, node)| node);
        let by_id = nodes.filter(|&node| document.property(node, "DIR").is_none());
        for id in by_id.filter_map(|node| document.id(node)) {
            let is_lost =
                |[old, new]: &[PathBuf; 2]| moved(old) != *new && workspace.is_folder(old);
            if folders(workspace, &id, &note.path, &new).iter().any(is_lost) {
                let (folder, file) = (step.from.display(), note.file());
                return Err(Code::Conflict
                    .error(format!(
                        "{folder} cannot be moved, because Org would lose the attachments of {id} in {file}"
                    ))
                    .suggest(["Move the note itself, which takes its attachments along"]));
            }
        }
    }
    Ok(())
}
