//! Finding again where a change added or removed whole entries.
//!
//! Added entries are found as nodes. Removed ones go back under the same parent, next to a sibling
//! that they had. Neither may give another heading a new parent.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::later::Later;
use super::node_path::{NodePath, namesakes, title_hash};
use super::pairing::Runs;
use super::sections;
use crate::document::Document;
use crate::text::{NodeIndex, NodeRange};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EntryPlace {
    /// The first and the last heading that was added.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    added: Option<(NodePath, NodePath)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    removed: Option<Removed>,
    /// The highest level that the next heading may have. A deeper one would change its parent.
    deepest_next: usize,
}

/// The first heading that was removed, and what stood around its place afterwards.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Removed {
    level: usize,
    title: u32,
    /// How many of the parent's children had that title. More mean that it has been put back.
    namesakes: usize,
    parent: NodePath,
    /// Absent if it was the first child, or the last.
    previous: Option<NodePath>,
    next: Option<NodePath>,
    /// The next heading was below one of the removed, and so must follow them again.
    next_was_child: bool,
}

/// The level of the heading at `index`; 0 past the last.
fn level_at(document: &Document, index: NodeIndex) -> usize {
    document.outline.get(index).map_or(0, |heading| heading.level)
}

/// The parent and the previous sibling of a heading of `level` that is put in front of heading `index`.
fn relatives(
    document: &Document,
    index: NodeIndex,
    level: usize,
) -> (NodeIndex, Option<NodeIndex>) {
    let lineage = || document.outline.lineage(index - 1);
    let is_above = |&index: &NodeIndex| level_at(document, index) < level;
    (
        lineage().find(is_above).unwrap_or_default(),
        lineage().take_while(|index| !is_above(index)).last(),
    )
}

impl Removed {
    /// The heading in front of which the entries go back.
    fn gap(&self, document: &Document, parent: NodeIndex, later: &Later) -> Option<NodeIndex> {
        let children = document.outline.descendants(parent);
        // A neighbour that has been moved no longer marks the place.
        let find = |path: &NodePath| {
            let unmoved = |&index: &NodeIndex| !later.titles.replaced(title_hash(document, index));
            path.find(document, later).filter(unmoved)
        };
        let below = self.next.as_ref().map_or(Some(children.end), find);
        if self.next_was_child {
            return below;
        }
        let above = match &self.previous {
            Some(path) => find(path).map(|index| document.heading(index).after),
            None => Some(children.start),
        };
        let restored = |index: NodeIndex| later.titles.may_be_restored(title_hash(document, index));
        match (above, below) {
            _ if above == below => above,
            // Another undo has put a sibling back, and nothing says on which side of these it belongs.
            _ if document.outline.children(parent).any(restored) => None,
            (Some(above), Some(below)) if above > below => None,
            _ => above.or(below),
        }
    }
}

impl EntryPlace {
    /// The place where the headings `old` of `before` gave way to the headings `new` of `after`.
    pub fn new(before: &Document, after: &Document, (old, new): Runs) -> Option<Self> {
        let levels = old.clone().map(|index| level_at(before, index));
        let shallowest = levels.chain(new.clone().map(|index| level_at(after, index))).min()?;
        let next_level = level_at(after, new.end);
        let path = |index: NodeIndex| NodePath::new(after, index);
        let mut place =
            Self { added: None, removed: None, deepest_next: shallowest.max(next_level) };
        if !new.is_empty() {
            place.added = Some((path(new.start)?, path(new.end - 1)?));
        }
        if !old.is_empty() {
            let level = level_at(before, old.start);
            let (parent, previous) = relatives(after, new.start, level);
            let has_next = next_level > after.heading(parent).level;
            place.removed = Some(Removed {
                level,
                title: title_hash(before, old.start),
                namesakes: namesakes(after, after.outline.children(parent), (before, old.start))
                    .len(),
                parent: NodePath::new(after, parent)?,
                previous: if let Some(index) = previous { Some(path(index)?) } else { None },
                next: if has_next { Some(path(new.end)?) } else { None },
                next_was_child: next_level > shallowest,
            });
        }
        Some(place)
    }

    /// Where the added entries are or, if there are none, where the removed ones go.
    pub fn find(&self, document: &Document, later: &Later) -> Option<Range<usize>> {
        let mut headings = match &self.added {
            Some((first, last)) => {
                Some(first.find(document, later)?.until(last.find(document, later)? + 1))
            }
            None => None,
        };
        if let Some(removed) = &self.removed {
            let parent = removed.parent.find(document, later)?;
            if headings.is_none() {
                let mut gap = removed.gap(document, parent, later)?;
                while level_at(document, gap) > self.deepest_next {
                    gap = gap + 1;
                }
                headings = Some(gap.until(gap));
            }
            let has_title = |&index: &NodeIndex| title_hash(document, index) == removed.title;
            if relatives(document, headings.as_ref()?.start, removed.level).0 != parent
                || document.outline.children(parent).filter(has_title).count() > removed.namesakes
            {
                return None;
            }
        }
        let NodeRange { start, end } = headings?;
        (start <= end && level_at(document, end) <= self.deepest_next)
            .then(|| sections::span(document, start.until(end)))
    }

    /// Whether any of the added entries may be in `document`, or may have been there.
    pub fn has_trace(&self, document: &Document, later: &Later) -> bool {
        let mut paths = self.added.iter().flat_map(|(first, last)| [first, last]);
        paths.any(|path| path.find(document, later).is_some() || path.may_have_left(later))
    }
}
