//! What a move or a deletion cannot keep in step, and so reports: archives, canvases, and the paths
//! to a deleted note.

use std::path::Path;

use super::link_syntax::references;
use crate::search::link_changes::Target;
use crate::search::links::Backlink;
use crate::transaction::Transaction;
use crate::workspace::allowed::archive_of;
use crate::workspace::resolver::Resolver;
use crate::workspace::{Collection, Node, Workspace, setup, vault};

/// Warns of the archive of the note `path`, which is being removed, and of the canvases that show it.
pub fn warn_of_removal(transaction: &mut Transaction, path: &Path) {
    let archive = archive_of(path);
    if transaction.allowed.admits(&archive) && transaction.exists(&archive) {
        transaction.warn(format!("The archive {} stays where it is", archive.display()));
    }
    warn_of_canvases(transaction, path);
}

/// Warns of each of Obsidian's canvases that names the note or folder `path`, which loses that name.
pub(super) fn warn_of_canvases(transaction: &mut Transaction, path: &Path) {
    let mut canvases = transaction.listing().attachments;
    canvases.retain(|file| file.extension().is_some_and(|extension| extension == "canvas"));
    for canvas in canvases {
        // A canvas is JSON, and names each file from the top of its vault.
        let top = vault::top(&transaction.allowed, canvas.parent().unwrap_or(&canvas));
        let Ok(name) = path.strip_prefix(top).map(Path::display) else { continue };
        let text = setup::read(&canvas).unwrap_or_default();
        if text.contains(&format!("\"{name}\"")) || text.contains(&format!("\"{name}/")) {
            let canvas = transaction.new_name(&canvas);
            transaction.warn(format!(
                "{} still names {name}, because a canvas is not mended",
                canvas.display()
            ));
        }
    }
}

/// The places in `all` other notes that name the note `node` by a path that is no link, such as `#+setupfile:`.
pub fn paths_to(workspace: &Workspace, all: &Collection, node: &Node) -> Vec<Backlink> {
    let (resolver, mut found) = (Resolver::new(workspace, all), Vec::new());
    for note in all.notes.iter().filter(|note| note.path != node.note.path) {
        let links = note.document.links();
        for path in references(note).iter() {
            let offset = path.span.start;
            if links.binary_search_by_key(&offset, |link| link.span.start).is_err()
                && Target::of(&resolver, note, path).is_some_and(|it| it.path == node.note.path)
            {
                let source = Node::new(note, note.document.outline.node_at(offset));
                found.push(Backlink { source, target: node.clone(), offset });
            }
        }
    }
    found
}
