//! A document cut into sections, which is how changes are recorded and undone.
//!
//! Each node has one section: its heading and its own text.
//! Empty lines belong to the section that follows them, because they come and go with its
//! heading. One last section holds the empty lines at the end of the file.
//!
//! Offsets are those of the text with one more newline, so that every line has one.

use std::borrow::Cow;
use std::ops::Range;

use crate::document::Document;
use crate::text::{self, Edit, NodeIndex, NodeRange};

/// A hash that is never 0, which records use for "none".
pub fn small_hash(text: &str) -> u32 {
    (text::hash(text) as u32).max(1)
}

/// One hash for a sequence of hashes.
pub fn combined(hashes: impl IntoIterator<Item = u32>) -> u32 {
    let bytes: Vec<u8> = hashes.into_iter().flat_map(u32::to_le_bytes).collect();
    xxhash_rust::xxh3::xxh3_64(&bytes) as u32
}

/// Where `section` begins. Past the last one, that is the end of the text.
pub fn start(document: &Document, section: NodeIndex) -> usize {
    let bytes = document.text.as_bytes();
    if section == NodeIndex::FILE {
        return 0;
    } else if section > document.outline.end() {
        return bytes.len() + 1;
    }
    let is_newline = |at: usize| bytes.get(at).is_none_or(|&byte| byte == b'\n');
    let heading = document.outline.get(section);
    let mut start = heading.map_or(bytes.len() + 1, |heading| heading.start);
    while start > 0 && is_newline(start - 1) && (start == 1 || is_newline(start - 2)) {
        start -= 1;
    }
    start
}

pub fn span(document: &Document, sections: NodeRange) -> Range<usize> {
    start(document, sections.start)..start(document, sections.end)
}

pub fn text(document: &Document, section: NodeIndex) -> Cow<'_, str> {
    slice(document, span(document, section.until(section + 1))).unwrap_or_default()
}

/// The text at `span`, if that is a part of the text.
pub fn slice(document: &Document, span: Range<usize>) -> Option<Cow<'_, str>> {
    if span.end != document.text.len() + 1 {
        document.text.get(span).map(Cow::from)
    } else if span.is_empty() {
        Some("".into())
    } else {
        Some([document.text.get(span.start..)?, "\n"].concat().into())
    }
}

/// `edits`, which may reach into the extra newline, as edits of the document's own text.
pub fn without_extra_newline(document: &Document, mut edits: Vec<Edit>) -> Vec<Edit> {
    let len = document.text.len();
    let Some(mut last) = edits.pop_if(|edit| edit.range.end > len) else { return edits };
    while let Some(edit) = edits.pop_if(|edit| edit.range.end == last.range.start) {
        last = Edit::replace(edit.range.start..last.range.end, edit.text + &last.text);
    }
    let start = last.range.start;
    edits.push(match last.text.strip_suffix('\n') {
        Some(lines) if start > len => Edit::insert(len, format!("\n{lines}")),
        Some(lines) => Edit::replace(start..len, lines),
        None => Edit::replace(start.saturating_sub(1)..len, ""),
    });
    edits
}
