//! Finding the hunks of records in version 1 of the journal.
//!
//! Such a record has a hash of the section's titles, and hashes of six lines on either side. That
//! cannot tell a renamed section from a look-alike, so a hunk is looked for only in the one section
//! that has the same titles now.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::sections::small_hash;
use crate::document::{Document, loose_title};
use crate::text;
use crate::text::NodeIndex;

/// What being in the right section added to a score. Each matching line added one.
const SAME_SECTION: usize = 13;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Anchor {
    section: u32,
    /// Nearest first; 0 is the edge of the file.
    above: Vec<u32>,
    below: Vec<u32>,
    /// For a hunk that adds or removes whole entries: the highest level that the next heading may have.
    #[serde(rename = "follower")]
    deepest_next: Option<usize>,
    /// For a hunk that removed entries: the level of the shallowest, and the key of its parent.
    #[serde(default)]
    parent: Option<(usize, u32)>,
    /// The best score that any other place had.
    #[serde(rename = "rival")]
    runner_up: usize,
    /// A copy of the removed lines stood next to the hunk even then.
    #[serde(rename = "twin")]
    had_copy: bool,
}

/// The key of each section: a hash of its titles, up to the nearest ID.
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
    /// Where the hunk that turned `old` into `new` is, if one place is better than all others.
    pub fn find(&self, document: &Document, old: &str, new: &str) -> Option<Range<usize>> {
        let (outline, keys) = (&document.outline, keys(document));
        let text = [&document.text, "\n"].concat();
        let is_home = |&node: &NodeIndex| keys[node] == self.section;
        let [node] = document.outline.nodes().filter(is_home).collect::<Vec<_>>()[..] else {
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
                let previous = start.checked_sub(1).map(|at| outline.node_at(at));
                let mut lineage = outline.lineage(previous.unwrap_or_default());
                keys[lineage.find(|&index| outline[index].level < level).unwrap_or_default()] == key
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
