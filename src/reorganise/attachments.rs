//! Taking along the folders in which org-attach keeps the files of an entry that moves.

use std::path::Path;

use crate::error::Result;
use crate::transaction::Transaction;
use crate::workspace::org_attach::attach_folders;
use crate::workspace::resolver::folder_of;
use crate::workspace::{Node, setup};

/// Moves the attachment folders of the subtree of `node`, as it was, to where Org looks for them
/// from `file`. A folder is named by an ID, and is usually relative to its note.
pub fn follow(transaction: &mut Transaction, node: &Node, file: &Path) -> Result<()> {
    let (document, by_id) = (node.document(), transaction.settings.attach_directory.clone());
    let folders = [folder_of(&node.note), file.parent().unwrap_or(file)];
    for id in document.outline.subtree(node.index).filter_map(|index| document.id(index)) {
        for name in attach_folders(&by_id, &id) {
            let home = &transaction.settings.home;
            let [from, to] = folders.map(|folder| setup::expand(home, folder, &name));
            let (Some(from), Some(to)) = (from, to) else { continue };
            // An ID is the note's own text, and must not lead out of the attachments.
            let is_own = !id.contains('/')
                && !name.ends_with('/')
                && !name.ends_with("/.")
                && !id.contains("..");
            if from != to && is_own && transaction.is_folder(&from) {
                transaction.rename(&from, &to).map_err(|mut error| {
                    error.message = format!("The attachments of {id} must move too. {error}");
                    error
                })?;
            }
        }
    }
    Ok(())
}
