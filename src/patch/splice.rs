//! Inserting or replacing whole lines, once the place for them has been chosen.

use std::borrow::Cow;
use std::ops::Range;

use super::Plan;
use super::surroundings::Surroundings;
use crate::document::{Document, Format};
use crate::error::{Code, Result};
use crate::text::{Edit, line_end};

/// Fails with `NO_CHANGE` if there is no `content` to add.
pub(super) fn ensure_content(content: &str) -> Result<()> {
    if content.is_empty() {
        return Err(Code::NoChange.error("`content` is empty, so there is nothing to add"));
    }
    Ok(())
}

/// Parses `content` as a document of its own. An empty line is put first, so that a leading `---`
/// is not read as front matter. Offsets in the result are therefore one more than in `content`.
pub(super) fn fragment(content: &str, format: Format) -> Document {
    Document::new(format!("\n{content}"), format)
}

/// The end of the last line in `range` that is not blank, or else its start.
pub(super) fn filled_end(text: &str, range: Range<usize>) -> usize {
    match text[range.clone()].trim_ascii_end().len() {
        0 => range.start,
        length => line_end(text, range.start + length),
    }
}

/// The first place for text in a note: below its front matter, or else below a `-*-` line.
pub(super) fn top(document: &Document) -> usize {
    let (text, root) = (&document.text, document.outline.root());
    let first = &text[..line_end(text, 0).min(root.own_end)];
    let sets_mode = first.starts_with(['#', '<']) && first.matches("-*-").count() == 2;
    root.meta_end.max(if sets_mode { first.len() } else { 0 })
}

/// Inserts `content`, which is [`Document::as_whole_lines`], at the start of a line.
pub(super) fn insert_lines(document: &Document, at: usize, content: &str) -> Plan {
    replace_lines(document, at..at, content)
}

/// Like [`insert_lines`], for `content` that is meant to continue the block at `at`.
pub(super) fn join_lines(document: &Document, at: usize, content: &str) -> Plan {
    splice(document, at..at, content, true)
}

/// Replaces the whole lines in `range` with `content`, which is [`Document::as_whole_lines`].
pub(super) fn replace_lines(document: &Document, range: Range<usize>, content: &str) -> Plan {
    splice(document, range, content, false)
}

fn splice(document: &Document, range: Range<usize>, content: &str, joins: bool) -> Plan {
    let text = &document.text;
    let unended = |text: &str| !matches!(text, "" | "\u{feff}") && !text.ends_with('\n');
    let mut new = String::from(if unended(&text[..range.start]) { "\n" } else { "" });
    let (content, warnings) = match Surroundings::of(document, range.clone()) {
        Some(around) if !content.is_empty() => {
            let content = around.padded(content, joins);
            let warnings = around.warnings(&content, joins);
            (Cow::from(content), warnings)
        }
        _ => (content.into(), Vec::new()),
    };
    let newlines_before = new.len() + content.len() - content.trim_start_matches('\n').len();
    new.push_str(&content);

    let mut edit = Edit::replace(range.clone(), new);
    // A file without a final newline stays without one.
    if range.end == text.len() && unended(text) && edit.text.pop().is_none() {
        edit.range.start -= usize::from(text[..range.start].ends_with('\n'));
    }
    let unchanged = text[edit.range.clone()] == edit.text;
    let edits = if unchanged { Vec::new() } else { vec![edit] };
    let line = document.line(range.start) + newlines_before;
    Plan { line, warnings, ..Plan::new(document, edits) }
}
