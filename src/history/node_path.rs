//! Naming a node in a record, so that it is found again or not at all.
//!
//! A path starts at the nearest heading that has an ID, or else at the file, and goes down by
//! titles. It holds only hashes, because its entries may be encrypted later.

use serde::{Deserialize, Serialize};

use super::later::Later;
use super::sections::{combined, small_hash};
use crate::document::Document;
use crate::org::checkbox::COOKIE;
use crate::text::NodeIndex;

/// A node that is further than this below an ID or the file gets no path.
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
    /// It is number `nth`, from 0, of `count` siblings with that title.
    nth: usize,
    count: usize,
    /// The subtrees of the others of them.
    others: u32,
    /// By these three it is known under another title: its place among all siblings,
    /// their number with the titles on either side, and its own text.
    position: usize,
    neighbours: u32,
    body: u32,
}

/// The hash of a heading's title, less statistics cookies.
pub fn title_hash(document: &Document, index: NodeIndex) -> u32 {
    let title = COOKIE.replace_all(document.headline(index).title, " ");
    small_hash(&title.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// Those of `headings` that have the title of the heading at `index` in `source`.
pub fn namesakes(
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
    let heading = document.heading(index);
    small_hash(document.text[heading.line_end..heading.own_end].trim_end())
}

fn others_hash(document: &Document, namesakes: &[NodeIndex], index: NodeIndex) -> u32 {
    combined(namesakes.iter().filter(|&&other| other != index).map(|&other| {
        let heading = document.heading(other);
        small_hash(document.text[heading.start..heading.end].trim_end())
    }))
}

fn neighbours_hash(document: &Document, siblings: &[NodeIndex], position: usize) -> u32 {
    let title = |at: usize| siblings.get(at).map_or(0, |&index| title_hash(document, index));
    combined([siblings.len() as u32, position.checked_sub(1).map_or(0, title), title(position + 1)])
}

impl Segment {
    fn new(document: &Document, index: NodeIndex) -> Self {
        let siblings: Vec<NodeIndex> =
            document.outline.children(document.heading(index).parent).collect();
        let namesakes = namesakes(document, siblings.iter().copied(), (document, index));
        let position = siblings.partition_point(|&other| other < index);
        Self {
            title: title_hash(document, index),
            nth: namesakes.partition_point(|&other| other < index),
            count: namesakes.len(),
            others: others_hash(document, &namesakes, index),
            position,
            neighbours: neighbours_hash(document, &siblings, position),
            body: body_hash(document, index),
        }
    }

    fn find(&self, document: &Document, parent: NodeIndex, later: &Later) -> Option<NodeIndex> {
        if later.titles.replaced(self.title) {
            return None;
        }
        let siblings: Vec<NodeIndex> = document.outline.children(parent).collect();
        let has_title = |&index: &NodeIndex| title_hash(document, index) == self.title;
        let has_body = |&index: &NodeIndex| body_hash(document, index) == self.body;
        let namesakes: Vec<NodeIndex> = siblings.iter().copied().filter(has_title).collect();
        let in_its_place = siblings.get(self.position).copied().filter(has_body);
        if namesakes.is_empty() && self.count == 1 {
            let index = in_its_place.filter(|&index| !document.is_encrypted(index))?;
            let title = title_hash(document, index);
            let journal_agrees = !later.titles.removed.contains(&self.title)
                || (later.renames.contains(&(self.title, title)) && !later.titles.replaced(title));
            let same_neighbours =
                neighbours_hash(document, &siblings, self.position) == self.neighbours;
            return (journal_agrees && same_neighbours).then_some(index);
        }
        let index = *namesakes.get(self.nth).filter(|_| namesakes.len() == self.count)?;
        // Someone may have reordered the namesakes, or passed the title on to another heading.
        let in_doubt = others_hash(document, &namesakes, index) != self.others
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
        let id = document.id(node).filter(|_| node.is_heading());
        // An ID that two headings have names neither.
        if let Some(id) = &id {
            let mentions = memchr::memmem::find_iter(document.text.as_bytes(), id.as_bytes());
            let mut others = mentions.map(|at| document.outline.node_at(at));
            if others.any(|other| other != node && document.id(other).as_ref() == Some(id)) {
                return None;
            }
        }
        Some(Self { id: id.map(|id| small_hash(&id)), segments })
    }

    /// The node in `document`, if it is there beyond doubt.
    pub fn find(&self, document: &Document, later: &Later) -> Option<NodeIndex> {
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

    /// Whether a later change removed or renamed a heading with the node's title.
    pub fn may_have_left(&self, later: &Later) -> bool {
        self.segments.last().is_some_and(|segment| later.titles.removed.contains(&segment.title))
    }
}
