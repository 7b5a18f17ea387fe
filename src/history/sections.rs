//! This file divides a document into sections, the units in which changes are recorded and undone.
//!
//! Each node has one section, which is its heading and its own text. Empty lines belong to the
//! section that follows them, because they are added and removed with its heading. One last section
//! holds the empty lines at the end of the file.
//!
//! Offsets refer to the text with an extra newline at its end, so that every line ends in one.

use std::borrow::Cow;
use std::ops::Range;

use crate::document::Document;
use crate::text::{self, Edit, NodeIndex, NodeRange};

/// Returns a hash that is never 0, because records use 0 to mean "none".
pub fn small_hash(text: &str) -> u32 {
    (text::hash(text) as u32).max(1)
}

/// Returns one hash for a sequence of hashes.
pub fn combined(hashes: impl IntoIterator<Item = u32>) -> u32 {
    let bytes: Vec<u8> = hashes.into_iter().flat_map(u32::to_le_bytes).collect();
    xxhash_rust::xxh3::xxh3_64(&bytes) as u32
}

/// Returns the offset of `section`, or the end of the text if it is past the last section.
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
    joined_text(document, section.until(section + 1))
}

pub fn joined_text(document: &Document, sections: NodeRange) -> Cow<'_, str> {
    slice(document, span(document, sections)).unwrap_or_default()
}

/// Returns the parent that a heading of `level` would have if it directly followed `previous`.
pub fn parent_after(document: &Document, previous: NodeIndex, level: usize) -> NodeIndex {
    let mut lineage = document.outline.lineage(previous);
    lineage.find(|&node| document.outline[node].level < level).unwrap_or_default()
}

/// Returns the node that holds the character before `offset`, or the file if there is none.
pub fn node_before(document: &Document, offset: usize) -> NodeIndex {
    if offset == 0 { NodeIndex::FILE } else { document.outline.node_at(offset - 1) }
}

/// Returns the text at `span`, which may include the extra newline, unless it is out of range.
pub fn slice(document: &Document, span: Range<usize>) -> Option<Cow<'_, str>> {
    if span.end != document.text.len() + 1 {
        document.text.get(span).map(Cow::from)
    } else if span.is_empty() {
        Some("".into())
    } else {
        Some([document.text.get(span.start..)?, "\n"].concat().into())
    }
}

/// Converts `edits`, which may touch the extra newline, to edits of the document's real text.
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
