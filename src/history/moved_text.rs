//! This file recognises the text that a change moved from one file to another.
//!
//! If the destination no longer has that text, the user has either taken the change back there or
//! moved the text on. Only a search of the other notes can tell which.

use std::collections::HashSet;

use super::journal::FileChange;
use crate::document::{Document, Format};
use crate::text::{self, NodeIndex};

/// The lines of each subtree that was moved, and of each moved passage that has no heading.
pub struct MovedText(Vec<HashSet<String>>);

impl MovedText {
    /// Finds the text that a change added to `destination` and removed from any of `sources`.
    pub fn new<'a>(
        sources: impl Iterator<Item = &'a FileChange>,
        destination: &FileChange,
    ) -> Option<Self> {
        let hunks = sources.flat_map(|source| &source.edits.hunks);
        let removed: HashSet<String> = hunks.flat_map(|hunk| plain_lines(&hunk.old)).collect();
        let mut parts: Vec<HashSet<String>> = Vec::new();
        for hunk in &destination.edits.hunks {
            let added = Document::new(&hunk.new, Format::of(&destination.path));
            let subtrees = added.outline.children(NodeIndex::FILE).map(|node| added.heading(node));
            let texts = subtrees.map(|heading| &added.text[heading.start..heading.end]);
            for text in texts.chain([added.own_text(NodeIndex::FILE)]) {
                parts.push(&plain_lines(text) & &removed);
            }
        }
        parts.retain(|lines| !lines.is_empty());
        (!parts.is_empty()).then_some(Self(parts))
    }

    /// Returns whether `document` has every line of one of the moved subtrees or passages.
    pub fn is_in(&self, document: &Document) -> bool {
        let lines = plain_lines(&document.text);
        self.0.iter().any(|part| part.is_subset(&lines))
    }
}

/// Returns the lines of `text` without heading levels and spacing, which a move may change.
fn plain_lines(text: &str) -> HashSet<String> {
    let lines = text.lines().map(|line| text::single_spaced(line.trim_start_matches(['*', '#'])));
    lines.filter(|line| !line.is_empty()).collect()
}
