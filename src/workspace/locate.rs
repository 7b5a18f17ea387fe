//! From an address to its node among all allowed notes, and back.

use std::path::PathBuf;
use std::sync::Arc;

use super::address::Address;
use super::checkbox::Checkbox;
use super::node::MOST_CANDIDATES;
use super::{Collection, Node, Note, Workspace, link_address};
use crate::error::{Code, Result, invalid};

/// A node with a longer ID is given its address by titles.
const ID_BYTES: usize = 200;

impl Workspace<'_> {
    /// The true name of the file that a caller means by `file`, which may be a path, an address or a link.
    /// If that names a heading, the reply warns that the whole file was taken.
    pub fn resolve_file(&self, file: &str) -> Result<PathBuf> {
        let (path, names_heading) = self.file_and_heading(file)?;
        if names_heading {
            self.warn(format!("{file} names a heading, and its whole file was taken"));
        }
        Ok(path)
    }

    /// As [`Self::resolve_file`], but it refuses a heading, outside which the write could land.
    pub fn file_to_write(&self, file: &str) -> Result<PathBuf> {
        match self.file_and_heading(file)? {
            (path, false) => Ok(path),
            (path, true) => Err(invalid(format!(
                "{file} names a heading, and this argument takes a whole file"
            ))
            .suggest([path.to_string_lossy()])),
        }
    }

    /// The file that `file` leads to, and whether it goes on to a heading there.
    fn file_and_heading(&self, file: &str) -> Result<(PathBuf, bool)> {
        // In a batch, the old name of a file that has moved still means that file.
        let resolve = |file: &str| self.allowed.resolve(file).map(|path| self.new_name(&path));
        match Address::is_spelled_out(file).then(|| Address::parse(file)).transpose()? {
            None => Ok((resolve(file)?, false)),
            Some(Address::Path { file, path, .. }) => Ok((resolve(&file)?, !path.is_empty())),
            Some(address) => {
                let node = self.locate_unique(&address)?;
                Ok((node.note.path.clone(), node.index.is_heading()))
            }
        }
    }

    /// The note that a caller means by `file`.
    pub fn note_named(&self, file: &str) -> Result<Arc<Note>> {
        self.note(&self.resolve_file(file)?)
    }

    /// The one note that `file` names, or else all.
    pub fn notes_in(&self, file: Option<&str>) -> Result<Collection> {
        match file {
            Some(file) => Ok(Collection::of_one(self.note_named(file)?)),
            None if self.allowed.entries.is_empty() => Err(self.allowed.nothing_allowed()),
            None => self.all_notes(),
        }
    }

    /// The node at `uri`, for reading.
    pub fn locate(&self, uri: &str) -> Result<Node> {
        self.locate_address(&Address::parse(uri)?)
    }

    /// The checkbox task at `uri`, which may be a link to its block ID. None if that leads to no task.
    pub fn locate_checkbox(&self, uri: &str) -> Result<Option<Checkbox>> {
        if let Address::Path { file, path, occurrence } = Address::parse(uri)? {
            return Checkbox::by_path(&self.note_named(&file)?, &path, occurrence);
        }
        let passage = self.locate_passage(uri)?;
        // A task's line begins after any byte order mark.
        let start = passage.range.start.max(passage.node.heading().meta_end);
        Ok(passage.block.and_then(|_| Checkbox::at(&passage.node.note, start)))
    }

    /// Of several nodes with one ID, a read gets the first. Of a checkbox task, it gets the section.
    pub fn locate_address(&self, address: &Address) -> Result<Node> {
        match address {
            Address::Path { file, path, occurrence } => {
                let note = self.note_named(file)?;
                match Checkbox::by_path(&note, path, *occurrence)? {
                    Some(checkbox) => Ok(checkbox.section()),
                    None => Node::by_path(&note, path, *occurrence),
                }
            }
            Address::Id { id } => match self.remembered_note_with_id(id) {
                Some(note) => Node::new(&note, note.nodes_with_id(id).next().unwrap_or_default()),
                None => {
                    let mut nodes = self.nodes_with_id(id)?;
                    if nodes.len() > 1 {
                        self.warn(
                            "Several nodes have this ID, and this is the first; use its `uri`"
                                .into(),
                        );
                    }
                    nodes.swap_remove(0)
                }
            }
            .visible(),
            Address::Link { link } => link_address::locate(self, link, false),
        }
    }

    /// The true name of the file that a write to `address` goes to.
    pub fn file_of(&self, address: &Address) -> Result<PathBuf> {
        match address {
            Address::Path { file, .. } => self.resolve_file(file),
            _ => Ok(self.locate_unique(address)?.note.path.clone()),
        }
    }

    /// The node that a write to `address` goes to. Unlike a read, it refuses an ID that several nodes have.
    pub fn locate_unique(&self, address: &Address) -> Result<Node> {
        match address {
            Address::Id { id } => self.unique_node_with_id(id),
            Address::Link { link } => link_address::locate(self, link, true),
            Address::Path { file, path, occurrence } => {
                let note = self.note_named(file)?;
                // A write that is meant for one task must not reach its whole section.
                match Checkbox::by_path(&note, path, *occurrence)? {
                    Some(checkbox) => Err(checkbox.is_no_heading()),
                    None => Node::by_path(&note, path, *occurrence),
                }
            }
        }
    }

    /// The only node with `id` in all allowed files.
    pub fn unique_node_with_id(&self, id: &str) -> Result<Node> {
        let mut nodes = self.nodes_with_id(id)?;
        if nodes.len() == 1 {
            return nodes.swap_remove(0).visible();
        }
        let visible = nodes.iter().filter(|node| !node.is_encrypted());
        let addresses = visible.take(2 * MOST_CANDIDATES).map(Node::path_uri);
        Err(Code::AmbiguousId
            .error(format!("{} nodes have the ID {id}; choose one by its path", nodes.len()))
            .suggest(addresses))
    }

    /// The nodes that have `id`. It fails if there is none.
    fn nodes_with_id(&self, id: &str) -> Result<Vec<Node>> {
        let mut files = self.files_with_id(id)?;
        files.sort();
        files.dedup();
        let mut nodes = Vec::new();
        for file in files.iter().filter(|file| self.allowed.admits(file)) {
            let note = self.note(file)?;
            nodes.extend(note.nodes_with_id(id).map(|index| Node::new(&note, index)));
        }
        if nodes.is_empty() {
            return Err(Code::IdNotFound
                .error(format!("No node in the allowed files has the ID {id}"))
                .suggest([
                    "Find the node with org-query or org-grep, and use the `uri` that it gives",
                ])
                .suggest(self.all_notes()?.warnings));
        }
        Ok(nodes)
    }

    fn is_unique(&self, id: &str) -> bool {
        // The cache may still list a file that no longer has this ID.
        let once_reread = || self.nodes_with_id(id).is_ok_and(|nodes| nodes.len() == 1);
        self.files_with_id(id)
            .is_ok_and(|files| files.len() == 1 || (files.len() == 2 && once_reread()))
    }

    /// An address that leads back to `node`: by ID if it has one that is unique.
    pub fn uri(&self, node: &Node) -> String {
        self.address(node).to_string()
    }

    pub(super) fn address(&self, node: &Node) -> Address {
        let unique = |id: &str| {
            id.len() <= ID_BYTES && self.allowed.is_searched(&node.note.path) && self.is_unique(id)
        };
        match node.document().id(node.index).filter(|id| unique(id)) {
            Some(id) => Address::Id { id: id.into() },
            None => node.path_address(),
        }
    }
}
