//! The text that no client may see, parsed so that org-mcp itself can tell what it links to.
//!
//! Nothing from here may go into a reply, except a count.

use std::ops::Range;
use std::sync::Arc;

use super::{Note, Workspace};
use crate::document::Document;
use crate::error::Result;
use crate::text::link::Link;
use crate::text::{NodeIndex, range_at};

/// A note's real text, and where its hidden and encrypted parts are.
pub struct ClosedText {
    pub document: Document,
    ranges: Vec<Range<usize>>,
}

impl ClosedText {
    pub fn links(&self) -> impl Iterator<Item = &Link> {
        self.document
            .links()
            .iter()
            .filter(|link| range_at(&self.ranges, link.span.start).is_some())
    }

    pub fn nodes(&self) -> impl Iterator<Item = NodeIndex> {
        let outline = &self.document.outline;
        let is_whole = self.ranges.first() == Some(&(0..self.document.text.len()));
        let headings = self.ranges.iter().flat_map(|range| outline.starting_in(range.clone()));
        is_whole.then_some(NodeIndex::FILE).into_iter().chain(headings)
    }
}

impl Workspace<'_> {
    /// The notes that are hidden, or that have a hidden or encrypted entry.
    pub fn notes_with_closed_text(&self) -> Result<Vec<Arc<Note>>> {
        let mut notes = self.all_notes_even_hidden()?;
        notes.retain(|note| note.document.placeholders().next().is_some());
        Ok(notes)
    }

    pub fn closed_text<'n>(&self, note: &'n Note) -> &'n ClosedText {
        note.search_index(|| {
            let (text, format) = (note.document.real_text().into_owned(), note.document.format());
            let document = Document::parse(text, format, &self.settings.org, &mut ());
            ClosedText { document, ranges: note.document.real_secret_ranges() }
        })
    }
}
