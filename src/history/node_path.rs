//! This file identifies a node in a record, so that an undo finds either the same node or none.
//!
//! A path starts at the nearest heading that has an ID, or else at the file, and goes down by
//! titles. It holds only hashes, because the user may encrypt those entries later.

use serde::{Deserialize, Serialize};

use super::later_edits::LaterEdits;
use super::sections::{combined, small_hash};
use crate::document::Document;
use crate::org::checkbox::COOKIE;
use crate::text::{self, NodeIndex};

/// A node gets no path if it is more than this many levels below an ID or the file.
const MOST_SEGMENTS: usize = 32;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NodePath {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    id: Option<u32>,
    segments: Vec<Segment>,
}

/// One heading among its siblings.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Segment {
    title: u32,
    /// The heading is number `nth`, from 0, of the `count` siblings that have its title.
    nth: usize,
    count: usize,
    /// A hash of the subtrees of the other siblings that have its title.
    others: u32,
    /// The last three fields recognise the heading after it has been renamed. They are its index
    /// among all siblings, its [`neighbours_hash`], and a hash of its own text.
    position: usize,
    neighbours: u32,
    body: u32,
}

/// Returns the hash of a heading's title without its statistics cookies.
pub fn title_hash(document: &Document, index: NodeIndex) -> u32 {
    small_hash(&text::single_spaced(&COOKIE.replace_all(document.headline(index).title, " ")))
}

/// Returns those of `headings` that have the same title as the heading at `index` in `source`.
pub fn with_same_title(
    document: &Document,
    headings: impl Iterator<Item = NodeIndex>,
    (source, index): (&Document, NodeIndex),
) -> Vec<NodeIndex> {
    let title = COOKIE.replace_all(source.headline(index).title, " ");
    let words: Vec<&str> = title.split_whitespace().rev().collect();
    let hash = title_hash(source, index);
    // Looking for the words first saves parsing every headline.
    let has_words =
        |&other: &NodeIndex| words.iter().all(|word| document.heading_line(other).contains(word));
    headings.filter(has_words).filter(|&other| title_hash(document, other) == hash).collect()
}

fn body_hash(document: &Document, index: NodeIndex) -> u32 {
    small_hash(document.text[document.heading(index).section()].trim_end())
}

fn others_hash(document: &Document, same_title: &[NodeIndex], index: NodeIndex) -> u32 {
    combined(same_title.iter().filter(|&&other| other != index).map(|&other| {
        let heading = document.heading(other);
        small_hash(document.text[heading.start..heading.end].trim_end())
    }))
}

/// Hashes the number of `siblings`, and the titles on either side of the one at `position`.
fn neighbours_hash(document: &Document, siblings: &[NodeIndex], position: usize) -> u32 {
    let title = |at: usize| siblings.get(at).map_or(0, |&index| title_hash(document, index));
    combined([siblings.len() as u32, position.checked_sub(1).map_or(0, title), title(position + 1)])
}

impl Segment {
    fn new(document: &Document, index: NodeIndex) -> Self {
        let siblings: Vec<NodeIndex> =
            document.outline.children(document.heading(index).parent).collect();
        let same_title = with_same_title(document, siblings.iter().copied(), (document, index));
        let position = siblings.partition_point(|&other| other < index);
        Self {
            title: title_hash(document, index),
            nth: same_title.partition_point(|&other| other < index),
            count: same_title.len(),
            others: others_hash(document, &same_title, index),
            position,
            neighbours: neighbours_hash(document, &siblings, position),
            body: body_hash(document, index),
        }
    }

    fn find(
        &self,
        document: &Document,
        parent: NodeIndex,
        later: &LaterEdits,
    ) -> Option<NodeIndex> {
        if later.titles.replaced(self.title) {
            return None;
        }
        let siblings: Vec<NodeIndex> = document.outline.children(parent).collect();
        let has_title = |&index: &NodeIndex| title_hash(document, index) == self.title;
        let has_body = |&index: &NodeIndex| body_hash(document, index) == self.body;
        let same_title: Vec<NodeIndex> = siblings.iter().copied().filter(has_title).collect();
        let in_its_place = siblings.get(self.position).copied().filter(has_body);
        // No sibling has the title any more, so see whether the heading was renamed.
        if same_title.is_empty() && self.count == 1 {
            let index = in_its_place.filter(|&index| !document.is_encrypted(index))?;
            let title = title_hash(document, index);
            let journal_agrees = !later.titles.removed.contains(&self.title)
                || (later.renames.contains(&(self.title, title)) && !later.titles.replaced(title));
            let same_neighbours =
                neighbours_hash(document, &siblings, self.position) == self.neighbours;
            return (journal_agrees && same_neighbours).then_some(index);
        }
        if same_title.len() != self.count {
            return None;
        }
        let index = *same_title.get(self.nth)?;
        // The user may have reordered the siblings that share the title, or given the title to
        // another heading. The journal shows neither.
        let in_doubt = others_hash(document, &same_title, index) != self.others
            || (in_its_place.is_some() && !has_body(&index));
        (later.is_complete || !in_doubt).then_some(index)
    }
}

impl NodePath {
    pub fn new(document: &Document, mut node: NodeIndex) -> Option<Self> {
        let mut segments = Vec::new();
        while node.is_heading() && document.id(node).is_none() {
            if segments.len() == MOST_SEGMENTS {
                return None;
            }
            segments.insert(0, Segment::new(document, node));
            node = document.heading(node).parent;
        }
        let id = if node.is_heading() { document.id(node) } else { None };
        // An ID that two headings share cannot identify either of them.
        if let Some(id) = &id {
            let mentions = memchr::memmem::find_iter(document.text.as_bytes(), id.as_bytes());
            let mut others = mentions.map(|at| document.outline.node_at(at));
            if others.any(|other| other != node && document.id(other).as_ref() == Some(id)) {
                return None;
            }
        }
        Some(Self { id: id.map(|id| small_hash(&id)), segments })
    }

    /// Returns the node in `document`, unless it is gone or might be confused with another.
    pub fn find(&self, document: &Document, later: &LaterEdits) -> Option<NodeIndex> {
        let mut node = NodeIndex::FILE;
        if let Some(hash) = self.id {
            let has_id =
                |&node: &NodeIndex| document.id(node).is_some_and(|id| small_hash(&id) == hash);
            let [only] = document.outline.nodes().filter(has_id).collect::<Vec<_>>()[..] else {
                return None;
            };
            node = only;
        }
        for segment in &self.segments {
            node = segment.find(document, node, later)?;
        }
        Some(node)
    }

    /// Returns whether a later change removed or renamed a heading with the node's title.
    pub fn may_have_left(&self, later: &LaterEdits) -> bool {
        self.segments.last().is_some_and(|segment| later.titles.removed.contains(&segment.title))
    }
}
