//! This file finds the hunks of records that were written in version 1 of the journal.
//!
//! Such a hunk has a hash of the titles above its section, and hashes of six lines on either side.
//! That is too little to tell a renamed section from a similar one, so the hunk is looked for only
//! in the one section that still has the same titles.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::sections::{node_before, parent_after, small_hash};
use crate::document::{Document, loose_title};
use crate::text::{self, NodeIndex};

/// Version 1 scored a place with this many points for the right section, and with one point for
/// each matching line.
const SAME_SECTION: usize = 13;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Anchor {
    section: u32,
    /// Hashes of the lines above and below the hunk, nearest first. 0 marks the edge of the file.
    above: Vec<u32>,
    below: Vec<u32>,
    /// For a hunk of whole entries, the greatest level that the next heading may have.
    #[serde(rename = "follower")]
    deepest_next: Option<usize>,
    /// If the hunk removed entries, the level of the shallowest one and the key of its parent.
    #[serde(default)]
    parent: Option<(usize, u32)>,
    /// The best score that any other place had.
    #[serde(rename = "rival")]
    runner_up: usize,
    /// A copy of the removed lines was already next to the hunk when it was recorded.
    #[serde(rename = "twin")]
    had_copy: bool,
}

/// Returns the key of each section, which is a hash of the titles from it up to the nearest ID.
fn keys(document: &Document) -> Vec<u32> {
    let mut keys = vec![0];
    for index in document.outline.headings() {
        let parent = keys[document.outline[index].parent];
        let titled = || format!("{parent}/{}", loose_title(&document.title(index))).into();
        keys.push(small_hash(&document.id(index).unwrap_or_else(titled)));
    }
    keys
}

impl Anchor {
    /// Returns the span of the hunk that replaced `old` with `new`, if one place scores best.
    pub fn find(&self, document: &Document, old: &str, new: &str) -> Option<Range<usize>> {
        let (outline, keys) = (&document.outline, keys(document));
        let text = [&document.text, "\n"].concat();
        let has_key = |&node: &NodeIndex| keys[node] == self.section;
        let [node] = document.outline.nodes().filter(has_key).collect::<Vec<_>>()[..] else {
            return None;
        };
        let own = document.heading(node);
        let end = if own.own_end == document.text.len() { text.len() } else { own.own_end };
        let starts = text::lines(&text, own.start..end).map(|(line, _)| line.start);

        let shared = |lines: &mut dyn Iterator<Item = &str>, recorded: &[u32]| {
            lines.map(small_hash).chain([0]).zip(recorded).take_while(|(a, b)| a == *b).count()
        };
        let score = |start: usize| {
            let above = shared(&mut text[..start].rsplit_terminator('\n'), &self.above);
            above + shared(&mut text[start + new.len()..].split_terminator('\n'), &self.below)
        };
        let keeps_outline = |start: usize| {
            let rest = text[start + new.len()..].trim_start();
            let next = document.heading(outline.node_at(text.len() - rest.len()));
            let is_followed = |deepest: usize| {
                rest.is_empty()
                    || (next.start == text.len() - rest.len()
                        && (1..=deepest).contains(&next.level))
            };
            let has_parent = |(level, key): (usize, u32)| {
                keys[parent_after(document, node_before(document, start), level)] == key
            };
            self.deepest_next.is_none_or(is_followed) && self.parent.is_none_or(has_parent)
        };
        let mut scored: Vec<(usize, usize)> = starts
            .chain(new.is_empty().then_some(end))
            .filter(|&start| text[start..].starts_with(new) && keeps_outline(start))
            .map(|start| (score(start), start))
            .filter(|&(score, _)| score > 0 || !new.is_empty())
            .collect();
        scored.sort_unstable();
        let (best, start) = scored.pop()?;
        let alone = best + SAME_SECTION > self.runner_up
            && scored.last().is_none_or(|other| other.0 < best);
        let has_copy = text[start..].starts_with(old) || text[..start].ends_with(old);
        let put_back = new.is_empty() && has_copy && !self.had_copy;
        (alone && !put_back).then_some(start..start + new.len())
    }
}
