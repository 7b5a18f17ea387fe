//! Where org-attach keeps the files of an entry.

use crate::document::Document;
use crate::text::NodeIndex;

/// The folders that the `DIR` or the ID of `node` names, as seen from its note. `by_id` is `org-attach-id-dir`.
pub fn own_folders(document: &Document, node: NodeIndex, by_id: &str) -> Vec<String> {
    let named = ["DIR", "ATTACH_DIR"].iter().filter_map(|key| document.property(node, key));
    let id = document.id(node).unwrap_or_default();
    named.map(String::from).chain(attach_folders(by_id, &id)).collect()
}

/// The folders below `directory` in which org-attach may keep the files of the entry `id`.
/// It splits a UUID after two characters, and an ID that is a time after six.
pub fn attach_folders(directory: &str, id: &str) -> Vec<String> {
    let parts = [2, 6].into_iter().filter_map(|at| id.split_at_checked(at));
    parts.map(|(start, rest)| format!("{directory}/{start}/{rest}")).collect()
}

/// The folders in which an `attachment:` link at `offset` may find its file: those of its entry,
/// and then those of the entries above it.
pub fn folders_at(document: &Document, offset: usize, by_id: &str) -> Vec<String> {
    let nodes = document.outline.lineage(document.outline.node_at(offset)).chain([NodeIndex::FILE]);
    nodes.flat_map(|node| own_folders(document, node, by_id)).collect()
}
