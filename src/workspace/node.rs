//! One node of one note, and finding it by the titles that lead to it.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::{Value, json};

use super::Note;
use super::address::Address;
use crate::document::{Document, Nesting, loose_title};
use crate::editor::commands::Location;
use crate::error::{Code, Error, Result};
use crate::text::{Heading, NodeIndex, Position};

pub(super) const MOST_CANDIDATES: usize = 10;

/// A heading of a note, or the note as a whole.
#[derive(Clone, Debug)]
pub struct Node {
    pub note: Arc<Note>,
    pub index: NodeIndex,
}

impl Node {
    pub fn new(note: &Arc<Note>, index: NodeIndex) -> Self {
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

    /// Whether `other` is this node or is below it.
    pub fn holds(&self, other: &Self) -> bool {
        self.note.path.as_os_str() == other.note.path.as_os_str()
            && self.document().outline.subtree(self.index).contains(other.index)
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
        self.document().is_encrypted(self.index)
    }

    /// A heading's title; for a file, its `#+title:` or else its name.
    pub fn title(&self) -> String {
        if self.index.is_heading() {
            return self.document().title(self.index).into();
        }
        self.document().file_title().unwrap_or_else(|| self.note.stem()).into()
    }

    /// The titles from the top level down to it.
    pub fn titles(&self) -> Vec<String> {
        self.document().path(self.index).into_iter().map(Into::into).collect()
    }

    /// Its address by file and titles.
    pub fn path_uri(&self) -> String {
        self.path_address().to_string()
    }

    pub(super) fn path_address(&self) -> Address {
        let (nth, of) = self.document().occurrence(self.index);
        let occurrence = (of > 1).then_some(nth);
        Address::Path { file: self.note.file().into(), path: self.titles(), occurrence }
    }

    /// Whether it is a note's first heading, and only repeats the name of the note.
    pub fn repeats_note_name(&self) -> bool {
        let is_name = |name: &Cow<str>| loose_title(name) == loose_title(&self.title());
        self.index == NodeIndex(1)
            && self.document().names(NodeIndex::FILE, &self.note.stem()).iter().any(is_name)
    }

    /// Fails with `STALE` unless `if_rev` is absent, is this node's `rev`, or is the `subtree_rev`
    /// of this node or of one above it.
    pub fn ensure_rev(&self, if_rev: Option<&str>) -> Result<()> {
        let Some(expected) = if_rev else { return Ok(()) };
        let (document, rev) = (self.document(), self.document().rev(self.index));
        let mut holders = document.outline.lineage(self.index).chain([NodeIndex::FILE]);
        if rev == expected || holders.any(|holder| document.subtree_rev(holder) == expected) {
            return Ok(());
        }
        Err(Code::Stale
            .error(format!(
                "`{}` has changed since it was read: its rev is now {rev}",
                self.title()
            ))
            .suggest(["Read it again with org-read-headline"]))
    }

    /// This node, unless it is an encrypted entry.
    pub(super) fn visible(self) -> Result<Self> {
        self.document().ensure_clear(self.heading().start..self.heading().line_end)?;
        Ok(self)
    }

    /// The node of `note` at `path`, with `occurrence` choosing among several.
    pub fn by_path(note: &Arc<Note>, path: &[String], occurrence: Option<usize>) -> Result<Self> {
        if path.is_empty() {
            return Ok(Self::new(note, NodeIndex::FILE));
        }
        let found = note.document.find(path, Nesting::Child)?;
        Self::new(note, Self::choose(note, path, &found, occurrence)?).visible()
    }

    /// Picks the `occurrence` among the headings `found` for `path`. An error lists the candidates.
    pub fn choose(
        note: &Arc<Note>,
        path: &[String],
        found: &[NodeIndex],
        occurrence: Option<usize>,
    ) -> Result<NodeIndex> {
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
        let found: Vec<NodeIndex> =
            found.iter().copied().filter(|&index| !document.is_encrypted(index)).collect();
        let addresses =
            found.iter().take(2 * MOST_CANDIDATES).map(|&index| Self::new(note, index).path_uri());
        Err(with_candidates(error.suggest(addresses), note, &found))
    }
}

fn with_candidates(error: Error, note: &Arc<Note>, headings: &[NodeIndex]) -> Error {
    let document = &note.document;
    let candidate = |&index: &NodeIndex| {
        json!({
            "path": document.path(index),
            "occurrence": document.occurrence(index).0,
            "line": document.line(document.heading(index).start),
            "uri": Node::new(note, index).path_uri(),
        })
    };
    let candidates = headings.iter().take(MOST_CANDIDATES).map(candidate);
    error.detail("candidates", Value::from_iter(candidates))
}
