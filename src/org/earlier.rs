//! Reusing the parse of an earlier version of a text, for the sections that an edit has left alone.

use std::ops::Range;

use super::meta::Meta;
use crate::text::{Heading, NodeIndex, Outline, shared_ends};

/// An earlier text's parse, and how much of that text the new one still has at each end.
pub struct Earlier<'a> {
    outline: &'a Outline,
    metas: &'a [Meta],
    /// The part of the new text that differs.
    changed: Range<usize>,
    growth: isize,
    /// No heading before this one can match a section that is still to come.
    next: NodeIndex,
}

impl<'a> Earlier<'a> {
    /// `outline` and `metas` are those of the text `old`.
    pub(super) fn new(old: &str, outline: &'a Outline, metas: &'a [Meta], new: &str) -> Self {
        let (head, tail) = shared_ends(old, new);
        let growth = new.len() as isize - old.len() as isize;
        let next = NodeIndex::FIRST_HEADING;
        Self { outline, metas, changed: head..new.len() - tail, growth, next }
    }

    /// The offsets at which a headline of the `new` text may begin. Only the changed part is searched.
    pub(super) fn headline_candidates(&self, new: &str) -> Vec<usize> {
        let old = || self.outline.headings().map(|node| self.outline[node].start);
        let mut starts = Vec::from_iter(old().take_while(|&start| start < self.changed.start));
        starts.extend(starts.is_empty().then_some(0));
        let changed = starts[starts.len() - 1]..new.len().min(self.changed.end + 1);
        let stars = memchr::memmem::find_iter(&new.as_bytes()[changed.clone()], b"\n*");
        starts.extend(stars.map(|at| changed.start + at + 1));
        let moved = old().filter_map(|start| start.checked_add_signed(self.growth));
        starts.extend(moved.filter(|&start| start > self.changed.end));
        starts
    }

    /// The heading and metadata of the new text's `section`, if the earlier text had the same
    /// section. Sections must be asked for in order.
    pub(super) fn entry(&mut self, section: Range<usize>) -> Option<(Heading, Meta)> {
        let shift = match section {
            Range { end, .. } if end <= self.changed.start => 0,
            Range { start, .. } if start >= self.changed.end => self.growth,
            _ => return None,
        };
        let old_start = section.start.checked_add_signed(-shift)?;
        while self.outline.get(self.next)?.start < old_start {
            self.next = self.next + 1;
        }
        let (old, meta) = (&self.outline[self.next], &self.metas[self.next.0]);
        let moved = |offset: usize| offset.wrapping_add_signed(shift);
        let moved_range = |range: &Range<usize>| moved(range.start)..moved(range.end);
        if moved_range(&(old.start..old.own_end)) != section {
            return None;
        }
        let [start, line_end, meta_end, body] =
            [old.start, old.line_end, old.meta_end, old.body].map(moved);
        let [planning, drawer] = [&meta.planning, &meta.drawer].map(moved_range);
        Some((
            Heading { level: old.level, start, line_end, meta_end, body, ..Heading::default() },
            Meta { planning, drawer, id_hash: meta.id_hash },
        ))
    }
}
