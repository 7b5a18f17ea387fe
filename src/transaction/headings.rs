//! Which heading is which, while a transaction's edits rename, reorder and move them.
//!
//! Each heading has an ID that it keeps for as long as it stays in its place. A heading
//! that is removed in one place and added in another by the same call has moved, and its new
//! ID is linked to the old one. So no tool has to say what it moves, and neither does a hook.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ops::Range;

use crate::document::{Document, verify};
use crate::text::{self, Edit, NodeIndex};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct HeadingId(usize);

/// A stretch of the old text, and the stretch of the new text that took its place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Replacement {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

impl Replacement {
    pub fn of_edits(edits: &[Edit]) -> Vec<Self> {
        let replacement = |(edit, new): (&Edit, _)| Self { old: edit.range.clone(), new };
        edits.iter().zip(verify::placed(edits)).map(replacement).collect()
    }

    /// The net effect of a buffer's changes, each given as `after-change-functions` get it.
    /// The result is in the buffer's positions.
    pub fn of_log(log: &[(usize, usize, usize)]) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        for &(start, end, old_length) in log {
            let stop = start + old_length;
            let first = all.partition_point(|other| other.new.end < start);
            let last = all.partition_point(|other| other.new.start <= stop);
            // Takes a position that lies after the first `count` replacements back to the old text.
            let original = |position: usize, count: usize| match all[..count].last() {
                Some(before) => before.old.end + position.saturating_sub(before.new.end),
                None => position,
            };
            let touched = &all[first..last];
            let from = touched.first().map_or(start, |other| other.new.start.min(start));
            let to = touched.last().map_or(stop, |other| other.new.end.max(stop));
            let old = original(from, first)..original(to, last);
            for later in &mut all[last..] {
                later.new = later.new.start + end - stop..later.new.end + end - stop;
            }
            all.splice(first..last, [Self { old, new: from..to + end - stop }]);
        }
        all
    }
}

/// Hashes by which a moved heading is recognised: of its line without the level, and of its title.
type Labels = [u64; 2];

fn labels(document: &Document, index: NodeIndex) -> Labels {
    let line = document.heading_line(index).trim_start_matches(['*', '#']);
    [&line.split_whitespace().collect::<String>(), &*document.title(index)].map(text::hash)
}

#[derive(Default)]
pub struct HeadingTracker {
    count: usize,
    /// The headings that have left their place.
    gone: HashSet<HeadingId>,
    moved_to: HashMap<HeadingId, HeadingId>,
    /// What the current call has removed and added so far.
    removed: Vec<(HeadingId, Labels)>,
    added: Vec<(HeadingId, Labels)>,
}

impl HeadingTracker {
    fn new_id(&mut self) -> HeadingId {
        self.count += 1;
        HeadingId(self.count)
    }

    /// Gives IDs to the nodes of a file that has just been opened.
    pub fn assign_ids(&mut self, document: &Document) -> Vec<HeadingId> {
        document.outline.nodes().map(|_| self.new_id()).collect()
    }

    /// Carries the `ids` of `before` over to `after`, which `replacements` made of it. With
    /// `may_retitle`, a single heading that is replaced by another keeps its ID.
    pub fn follow(
        &mut self,
        (before, ids): (&Document, &[HeadingId]),
        after: &Document,
        replacements: &[Replacement],
        may_retitle: bool,
    ) -> Vec<HeadingId> {
        let (old, new) = (&before.outline, &after.outline);
        // For each new node, the old one that it continues.
        let mut origins: Vec<Option<NodeIndex>> = vec![None; new.nodes().len()];
        origins[NodeIndex::FILE] = Some(NodeIndex::FILE);
        let (mut passed, mut next) = (0, NodeIndex::FIRST_HEADING);
        for index in old.headings() {
            let heading = &old[index];
            while replacements.get(passed).is_some_and(|each| each.old.end <= heading.start) {
                passed += 1;
            }
            if replacements.get(passed).is_some_and(|each| each.old.contains(&heading.start)) {
                continue;
            }
            let last = replacements[..passed].last();
            let start =
                last.map_or(heading.start, |last| heading.start - last.old.end + last.new.end);
            while new.get(next).is_some_and(|other| other.line_end <= start) {
                next = next + 1;
            }
            if new.get(next).is_some_and(|other| other.start <= start) {
                origins[next] = Some(index);
                next = next + 1;
            }
        }
        // A line may have been rewritten from its first character, and still be the same heading.
        for replacement in replacements {
            let lost = old.starting_in(replacement.old.clone());
            let gained = new.starting_in(replacement.new.clone());
            let gained: Vec<NodeIndex> = gained.filter(|&at| origins[at].is_none()).collect();
            let retitled = may_retitle && lost.len() == 1 && gained.len() == 1;
            for (from, to) in lost.zip(gained) {
                if retitled || before.title(from) == after.title(to) {
                    origins[to] = Some(from);
                }
            }
        }

        let mut continued = vec![false; old.nodes().len()];
        origins.iter().flatten().for_each(|&index| continued[index] = true);
        for index in old.headings().filter(|&index| !continued[index]) {
            self.gone.insert(ids[index.0]);
            self.removed.push((ids[index.0], labels(before, index)));
        }
        let id = |(index, origin): (NodeIndex, Option<NodeIndex>)| match origin {
            Some(origin) => ids[origin.0],
            None => {
                let id = self.new_id();
                self.added.push((id, labels(after, index)));
                id
            }
        };
        new.nodes().zip(origins).map(id).collect()
    }

    /// Pairs each heading that the call removed with one that it added: by the whole line, or else by title.
    pub fn end_call(&mut self) {
        let (mut removed, mut added) =
            (std::mem::take(&mut self.removed), std::mem::take(&mut self.added));
        let arrived: HashSet<HeadingId> = self.moved_to.values().copied().collect();
        added.retain(|(id, _)| !self.gone.contains(id) && !arrived.contains(id));
        removed.retain(|(id, _)| !self.moved_to.contains_key(id));
        for label in 0..2 {
            let mut waiting: HashMap<u64, VecDeque<HeadingId>> = HashMap::new();
            for (id, labels) in &removed {
                waiting.entry(labels[label]).or_default().push_back(*id);
            }
            added.retain(|(id, labels)| {
                let origin = waiting.get_mut(&labels[label]).and_then(VecDeque::pop_front);
                self.moved_to.extend(origin.map(|origin| (origin, *id)));
                origin.is_none()
            });
            removed.retain(|(id, _)| !self.moved_to.contains_key(id));
        }
    }

    /// Records a move that the labels would not show, or would not show for certain.
    pub fn mark_moved(&mut self, from: HeadingId, to: HeadingId) {
        self.moved_to.insert(from, to);
    }

    pub fn has_left(&self, id: HeadingId) -> bool {
        self.gone.contains(&id)
    }

    /// The ID that the heading `id` has now, after any moves.
    pub fn current(&self, id: HeadingId) -> HeadingId {
        std::iter::successors(Some(id), |id| self.moved_to.get(id).copied()).last().unwrap_or(id)
    }

    /// For each heading that has stayed in its place, its index in an earlier state of a file and its index now.
    pub fn unmoved(&self, earlier: &[HeadingId], now: &[HeadingId]) -> Vec<(NodeIndex, NodeIndex)> {
        let mut rest = now.iter().enumerate();
        let stayed = earlier.iter().enumerate().skip(1).filter(|(_, id)| !self.gone.contains(id));
        stayed
            .filter_map(|(old, id)| {
                Some((NodeIndex(old), NodeIndex(rest.find(|(_, other)| *other == id)?.0)))
            })
            .collect()
    }
}
