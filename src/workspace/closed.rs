//! The text that no client may see, parsed so that org-mcp itself can tell what it links to.
//!
//! Nothing from here may go into a reply, except a count.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::{Note, Workspace, allowed, org_attach};
use crate::document::Document;
use crate::error::Result;
use crate::text::link::{Destination, Link};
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

impl Note {
    /// Whether it is hidden, or has a hidden or encrypted entry.
    pub fn has_closed_text(&self) -> bool {
        self.document.placeholders().next().is_some()
    }
}

impl Workspace<'_> {
    pub fn notes_with_closed_text(&self) -> Result<Vec<Arc<Note>>> {
        let mut notes = self.all_notes_even_hidden()?;
        notes.retain(|note| note.has_closed_text());
        Ok(notes)
    }

    pub fn closed_text<'n>(&self, note: &'n Note) -> &'n ClosedText {
        note.search_index(|| {
            let (text, format) = (note.document.real_text().into_owned(), note.document.format());
            let document = Document::parse(text, format, &self.settings.org, &mut ());
            ClosedText { document, ranges: note.document.real_secret_ranges() }
        })
    }

    /// What each link in the closed text of `note` names, with the org-attach folders of its entry.
    pub fn closed_link_targets<'n>(&self, note: &'n Note) -> Vec<(&'n Destination, Vec<String>)> {
        let (text, by_id) = (self.closed_text(note), &self.settings.attach_directory);
        let folders = |link: &Link| org_attach::folders_at(&text.document, link.span.start, by_id);
        text.links().map(|link| (&link.destination, folders(link))).collect()
    }

    /// Whether the file with the true name `path` has text that no client may see. It need not be
    /// an allowed file, and both its saved and its unsaved text count.
    pub fn holds_closed_text(&self, path: &Path) -> bool {
        if self.allowed.hides(path) || allowed::is_encrypted(path) {
            return true;
        }
        let Some(bytes) = path.is_file().then(|| std::fs::read(path).ok()).flatten() else {
            return false;
        };
        let text =
            String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let rules = (&*self.settings, &self.allowed.hidden);
        let saved = Note::parse(path, text, &[], rules, Some(self.editor));
        let is_unsaved = self.context.unsaved_buffers.iter().any(|buffer| buffer.file == path);
        // A note that cannot be parsed may have such text.
        saved.map_or(true, |note| note.has_closed_text())
            || (is_unsaved && self.note(path).map_or(true, |note| note.has_closed_text()))
    }
}
