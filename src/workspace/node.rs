//! From an address to its node, and from a node to its address and its summary.

use std::sync::Arc;

use serde_json::{Value, json};

use super::address::Address;
use super::{Note, Workspace};
use crate::document::{Document, Nesting};
use crate::editor::commands::Location;
use crate::error::{Code, Error, Result};
use crate::text::{Heading, Position, clip};

const MOST_CANDIDATES: usize = 10;
const STAMP_BYTES: usize = 200;
const MOST_TAGS: usize = 100;

/// A heading of a note or, without an index, the note as a whole.
#[derive(Clone, Debug)]
pub struct Node {
    pub note: Arc<Note>,
    pub index: Option<usize>,
}

impl Node {
    pub fn new(note: &Arc<Note>, index: Option<usize>) -> Self {
        Self { note: note.clone(), index }
    }

    /// The node whose own text holds a buffer's `position`.
    pub fn at(note: &Arc<Note>, position: Position) -> Self {
        Self::new(note, note.document.outline.node_at(note.document.offset(position)))
    }

    pub fn document(&self) -> &Document {
        &self.note.document
    }

    pub fn heading(&self) -> &Heading {
        self.document().heading(self.index)
    }

    /// Where it begins in its buffer.
    pub fn position(&self) -> Position {
        self.document().position(self.heading().start)
    }

    /// Where it begins, as Org's commands take it.
    pub fn location(&self) -> Location {
        Location { file: self.note.path.clone(), position: self.position() }
    }

    pub fn is_encrypted(&self) -> bool {
        self.index.is_some_and(|index| self.document().is_encrypted(index))
    }

    /// A heading's title; for a file, its `#+title:` or else its name.
    pub fn title(&self) -> String {
        let name = || self.note.path.file_stem().unwrap_or_default().to_string_lossy();
        match self.index {
            Some(index) => self.document().title(index),
            None => self.document().file_title().unwrap_or_else(name),
        }
        .into_owned()
    }

    /// Its address by file and titles.
    pub fn path_uri(&self) -> String {
        let document = self.document();
        let path = self.index.map(|index| document.path(index)).unwrap_or_default();
        let occurrence = self
            .index
            .map(|index| document.occurrence(index))
            .filter(|(_, of)| *of > 1)
            .map(|(nth, _)| nth);
        let path = path.into_iter().map(Into::into).collect();
        Address::Path { file: self.note.file().into(), path, occurrence }.to_string()
    }

    /// Fails with `STALE` unless `if_rev` is absent, or is this node's `rev` or `subtree_rev`.
    pub fn ensure_rev(&self, if_rev: Option<&str>) -> Result<()> {
        let Some(expected) = if_rev else { return Ok(()) };
        let rev = self.document().rev(self.index);
        if rev == expected || self.document().subtree_rev(self.index) == expected {
            return Ok(());
        }
        Err(Code::Stale
            .error(format!(
                "`{}` has changed since it was read: its rev is now {rev}",
                self.title()
            ))
            .suggest(["Read it again with org-read-headline"]))
    }

    fn visible(self) -> Result<Self> {
        self.document().ensure_clear(self.heading().start..self.heading().line_end)?;
        Ok(self)
    }

    /// The node of `note` at `path`, with `occurrence` choosing among several.
    pub fn by_path(note: &Arc<Note>, path: &[String], occurrence: Option<usize>) -> Result<Self> {
        if path.is_empty() {
            return Ok(Self::new(note, None));
        }
        let found = note.document.find(path, Nesting::Child)?;
        Self::new(note, Some(Self::choose(note, path, &found, occurrence)?)).visible()
    }

    /// The one meant among the headings `found` for `path`, or an error that lists the candidates.
    pub fn choose(
        note: &Arc<Note>,
        path: &[String],
        found: &[usize],
        occurrence: Option<usize>,
    ) -> Result<usize> {
        let (document, shown) = (&note.document, path.join(" / "));
        let error = match (found, occurrence) {
            ([only], None) => return Ok(*only),
            (_, Some(nth)) if (1..=found.len()).contains(&nth) => return Ok(found[nth - 1]),
            ([], _) => {
                let nearest = document.nearest_headings(path);
                let error = Code::HeadingNotFound
                    .error(format!("No heading `{shown}` in {}", note.file()))
                    .suggest(nearest.iter().map(|&index| document.path(index).join(" / ")));
                return Err(with_candidates(error, note, &nearest));
            }
            (_, Some(nth)) => Code::HeadingNotFound.error(format!(
                "There is no occurrence {nth} of `{shown}`, only 1 to {}",
                found.len()
            )),
            (_, None) => Code::AmbiguousHeadingPath
                .error(format!("{} headings match `{shown}`; choose one", found.len())),
        };
        let found: Vec<usize> =
            found.iter().copied().filter(|&index| !document.is_encrypted(index)).collect();
        let addresses = found
            .iter()
            .take(2 * MOST_CANDIDATES)
            .map(|&index| Self::new(note, Some(index)).path_uri());
        Err(with_candidates(error.suggest(addresses), note, &found))
    }
}

fn with_candidates(error: Error, note: &Arc<Note>, headings: &[usize]) -> Error {
    let candidate = |&index: &usize| {
        let mut candidate = note.document.candidate(index);
        candidate["uri"] = Node::new(note, Some(index)).path_uri().into();
        candidate
    };
    error.detail(
        "candidates",
        crate::text::page::items(headings.iter().take(MOST_CANDIDATES).map(candidate), 8_000),
    )
}

impl Workspace<'_> {
    /// The node at `uri`, for reading.
    pub fn locate(&self, uri: &str) -> Result<Node> {
        self.locate_address(&Address::parse(uri)?)
    }

    /// Of several nodes with one ID, a read gets the first.
    pub fn locate_address(&self, address: &Address) -> Result<Node> {
        match address {
            Address::Path { file, path, occurrence } => {
                Node::by_path(&self.open_named(file)?, path, *occurrence)
            }
            Address::Id { id } => match self.remembered_note_with_id(id) {
                Some(note) => Node::new(&note, note.nodes_with_id(id).next().flatten()),
                None => self.nodes_with_id(id)?.swap_remove(0),
            }
            .visible(),
        }
    }

    /// The true name of the file that a write to `address` goes to.
    pub fn file_of(&self, address: &Address) -> Result<std::path::PathBuf> {
        match address {
            Address::Id { id } => Ok(self.unique_node_with_id(id)?.note.path.clone()),
            Address::Path { file, .. } => self.allowed.resolve(file),
        }
    }

    /// The node that a write to `address` goes to. Unlike a read, it refuses an ID that several nodes have.
    pub fn locate_unique(&self, address: &Address) -> Result<Node> {
        match address {
            Address::Id { id } => self.unique_node_with_id(id),
            Address::Path { .. } => self.locate_address(address),
        }
    }

    /// The only node with `id` in all allowed files.
    pub fn unique_node_with_id(&self, id: &str) -> Result<Node> {
        let mut nodes = self.nodes_with_id(id)?;
        if nodes.len() == 1 {
            return nodes.swap_remove(0).visible();
        }
        let addresses = nodes
            .iter()
            .filter(|node| !node.is_encrypted())
            .take(2 * MOST_CANDIDATES)
            .map(Node::path_uri);
        Err(Code::AmbiguousId
            .error(format!("{} nodes have the ID {id}; choose one by its path", nodes.len()))
            .suggest(addresses))
    }

    /// At least one node.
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
                .suggest(self.survey()?.warnings));
        }
        Ok(nodes)
    }

    fn is_unique(&self, id: &str) -> bool {
        // A file that the node has just left is still counted until it is looked at again.
        let once_looked_at = || self.nodes_with_id(id).is_ok_and(|nodes| nodes.len() == 1);
        self.files_with_id(id)
            .is_ok_and(|files| files.len() == 1 || (files.len() == 2 && once_looked_at()))
    }

    /// An address that leads back to `node`: by ID if it has one that is unique.
    pub fn uri(&self, node: &Node) -> String {
        let unique = |id: &str| id.len() <= STAMP_BYTES && self.is_unique(id);
        match node.document().id(node.index).filter(|id| unique(id)) {
            Some(id) => Address::Id { id: id.into() }.to_string(),
            None => node.path_uri(),
        }
    }

    /// What replies tell of a node. An encrypted entry shows that it is there, and has no address.
    pub fn describe(&self, node: &Node) -> Value {
        let document = node.document();
        let headline = node.index.map(|index| document.headline(index)).unwrap_or_default();
        let planning = document.planning(node.index);
        let tags: Vec<&str> = match (node.index, document.org()) {
            (None, Some(org)) => org.settings.file_tags().take(MOST_TAGS).collect(),
            _ => headline.tags().take(MOST_TAGS).collect(),
        };
        let mut summary = json!({
            "title": node.title(),
            "todo": headline.keyword,
            "priority": headline.priority,
            "tags": tags.into_iter().map(|tag| clip(tag, STAMP_BYTES)).collect::<Vec<_>>(),
            "scheduled": planning.scheduled.map(|stamp| clip(stamp, STAMP_BYTES)),
            "deadline": planning.deadline.map(|stamp| clip(stamp, STAMP_BYTES)),
            "uri": (!node.is_encrypted()).then(|| self.uri(node)),
            "rev": document.rev(node.index),
        });
        if node.is_encrypted() {
            summary["encrypted"] = true.into();
        }
        summary
    }
}
