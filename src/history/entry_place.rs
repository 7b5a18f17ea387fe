//! This file records where a change added or removed whole entries, and finds that place again.
//!
//! Added entries are found by their paths. Removed entries go back under the same parent, next to
//! one of their old siblings. The place is not accepted if the undo would give any other heading a
//! new parent.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::later_edits::LaterEdits;
use super::node_path::{NodePath, title_hash, with_same_title};
use super::pairing::RangePair;
use super::sections::{self, parent_after};
use crate::document::Document;
use crate::text::NodeIndex;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EntryPlace {
    /// The first and the last heading that was added.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    added: Option<(NodePath, NodePath)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    removed: Option<Removed>,
    /// The greatest level that the following heading may have. A deeper heading would get a
    /// different parent from the undo.
    deepest_next: usize,
}

/// The first heading that was removed, and the headings that were around the gap that it left.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Removed {
    level: usize,
    title: u32,
    /// How many of the parent's remaining children had that title. If there are more now, the
    /// heading has already been put back.
    #[serde(rename = "namesakes")]
    title_count: usize,
    parent: NodePath,
    /// The sibling before the gap and the heading after it, if the parent had any there.
    previous: Option<NodePath>,
    next: Option<NodePath>,
    /// The next heading was a descendant of a removed one, so it must directly follow them again.
    next_was_child: bool,
}

/// Returns the level of the heading at `index`, or 0 if that is past the last heading.
fn level_at(document: &Document, index: NodeIndex) -> usize {
    document.outline.get(index).map_or(0, |heading| heading.level)
}

impl Removed {
    /// Returns the heading in front of which the removed entries go back.
    fn next_heading(
        &self,
        document: &Document,
        parent: NodeIndex,
        later: &LaterEdits,
    ) -> Option<NodeIndex> {
        let children = document.outline.descendants(parent);
        // A neighbour that has been moved no longer marks the place.
        let find = |path: &NodePath| {
            let index = path.find(document, later)?;
            if later.titles.replaced(title_hash(document, index)) { None } else { Some(index) }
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
            // Another undo has restored a sibling, and the order of the two is unknown.
            _ if document.outline.children(parent).any(restored) => None,
            (Some(above), Some(below)) if above > below => None,
            _ => above.or(below),
        }
    }
}

impl EntryPlace {
    /// Records that the headings `old` of `before` were replaced by the headings `new` of `after`.
    pub fn new(before: &Document, after: &Document, (old, new): RangePair) -> Option<Self> {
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
            let parent = parent_after(after, new.start - 1, level);
            let previous =
                after.outline.lineage(new.start - 1).take_while(|&node| node != parent).last();
            let siblings = after.outline.children(parent);
            let has_next = next_level > after.heading(parent).level;
            place.removed = Some(Removed {
                level,
                title: title_hash(before, old.start),
                title_count: with_same_title(after, siblings, (before, old.start)).len(),
                parent: path(parent)?,
                previous: if let Some(index) = previous { Some(path(index)?) } else { None },
                next: if has_next { Some(path(new.end)?) } else { None },
                next_was_child: next_level > shallowest,
            });
        }
        Some(place)
    }

    /// Returns the span of the added entries. If the change only removed entries, returns the empty
    /// span at which they go back.
    pub fn find(&self, document: &Document, later: &LaterEdits) -> Option<Range<usize>> {
        let removed = match &self.removed {
            Some(removed) => Some((removed, removed.parent.find(document, later)?)),
            None => None,
        };
        let (start, end) = if let Some((first, last)) = &self.added {
            (first.find(document, later)?, last.find(document, later)? + 1)
        } else {
            let (removed, parent) = removed?;
            let mut next = removed.next_heading(document, parent, later)?;
            while level_at(document, next) > self.deepest_next {
                next = next + 1;
            }
            (next, next)
        };
        if let Some((removed, parent)) = removed {
            let has_title = |&index: &NodeIndex| title_hash(document, index) == removed.title;
            if parent_after(document, start - 1, removed.level) != parent
                || document.outline.children(parent).filter(has_title).count() > removed.title_count
            {
                return None;
            }
        }
        (start <= end && level_at(document, end) <= self.deepest_next)
            .then(|| sections::span(document, start.until(end)))
    }

    /// Returns whether an added entry is in `document`, or may have been removed by a later change.
    pub fn may_have_been_added(&self, document: &Document, later: &LaterEdits) -> bool {
        let mut paths = self.added.iter().flat_map(|(first, last)| [first, last]);
        paths.any(|path| path.find(document, later).is_some() || path.may_have_left(later))
    }
}
