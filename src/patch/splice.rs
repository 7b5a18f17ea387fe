//! Inserting or replacing whole lines, once the place for them has been chosen.
//!
//! In Markdown a line can fuse with its neighbour: prose below a table is a row, and text above
//! `---` is a heading. A blank line is added where that would happen, and above a heading.

use std::borrow::Cow;
use std::ops::Range;

use super::Plan;
use crate::document::{Document, Format};
use crate::error::{Code, Result};
use crate::markdown::{blocks, spacing};
use crate::text::{BLANKS, Edit, is_blank, line_above, line_end, lines};

/// At most so many lines on each side of the content are looked at.
const NEIGHBOURS: usize = 1_000;

/// Fails with `NO_CHANGE` if there is no `content` to add.
pub(super) fn ensure_content(content: &str) -> Result<()> {
    if content.is_empty() {
        return Err(Code::NoChange.error("`content` is empty, so there is nothing to add"));
    }
    Ok(())
}

/// A caller's `content` as lines that each end in a newline.
pub(super) fn whole_lines<'a>(document: &Document, content: &'a str) -> Cow<'a, str> {
    let mut content = document.with_own_line_ends(content);
    if !content.is_empty() && !content.ends_with('\n') {
        content.to_mut().push('\n');
    }
    content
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

/// Inserts `content`, which is [`whole_lines`], at the start of a line.
pub(super) fn insert_lines(document: &Document, at: usize, content: &str) -> Plan {
    replace_lines(document, at..at, content)
}

/// Like [`insert_lines`], for `content` that is meant to continue the block at `at`.
pub(super) fn join_lines(document: &Document, at: usize, content: &str) -> Plan {
    splice(document, at..at, content, true)
}

/// Replaces the whole lines in `range` with `content`, which is [`whole_lines`].
pub(super) fn replace_lines(document: &Document, range: Range<usize>, content: &str) -> Plan {
    splice(document, range, content, false)
}

fn splice(document: &Document, range: Range<usize>, content: &str, joins: bool) -> Plan {
    let text = &document.text;
    let unended = |text: &str| !matches!(text, "" | "\u{feff}") && !text.ends_with('\n');
    let mut new = String::from(if unended(&text[..range.start]) { "\n" } else { "" });
    let (above, below) = padding(document, range.clone(), content, joins);
    new.extend(above.then_some('\n'));
    let newlines_before = new.len() + content.len() - content.trim_start_matches('\n').len();
    new.push_str(content);
    new.extend(below.then_some('\n'));

    let mut edit = Edit::replace(range.clone(), new);
    // A file without a final newline stays without one.
    if range.end == text.len() && unended(text) && edit.text.pop().is_none() {
        edit.range.start -= usize::from(text[..range.start].ends_with('\n'));
    }
    let unchanged = text[edit.range.clone()] == edit.text;
    let edits = if unchanged { Vec::new() } else { vec![edit] };
    let mut plan =
        Plan { line: document.line(range.start) + newlines_before, ..Plan::new(document, edits) };
    if document.format() == Format::Markdown
        && let Some((_, id)) = blocks::split_id(line_above(text, range.start))
        && blocks::continues_text(content)
    {
        plan.warnings.push(format!(
            "The content continues the text that ends in ^{id}, so Obsidian will not find that \
             block; content that begins with a blank line or a bullet leaves it alone"
        ));
    }
    plan
}

/// Whether `content` needs a blank line above it, and below it.
fn padding(document: &Document, range: Range<usize>, content: &str, joins: bool) -> (bool, bool) {
    let (text, Some(details)) = (&document.text, document.markdown()) else {
        return (false, false);
    };
    let within =
        |offset: usize| details.opaque_at(offset).filter(|around| around.start < offset).cloned();
    if content.is_empty() || within(range.start).is_some() {
        return (false, false);
    }
    let section = document.outline.heading_at(range.start.saturating_sub(1));
    // Go up to a line that begins an outermost block.
    let mut start = range.start;
    for _ in 0..NEIGHBOURS {
        let line = line_above(text, start);
        let is_outermost = start == range.start
            || !text[start..].starts_with(BLANKS) && !text[start..].starts_with('\n');
        if start <= section.meta_end || (is_blank(line) && is_outermost) {
            break;
        }
        start -= line.len();
    }
    let start = within(start).map_or(start, |around| line_end(text, around.end - 1));
    let mut upper = whole_lines(document, &text[start.min(range.start)..range.start]).into_owned();
    let lower = lines(text, range.end..text.len()).take(NEIGHBOURS);
    let end = lower.take_while(|(_, line)| !is_blank(line)).last().map(|(span, _)| span.end);

    let in_quote = |at: usize| {
        let is_quoted = |line: &str| line.trim_start_matches(BLANKS).starts_with('>');
        joins || (is_quoted(line_above(text, at)) && is_quoted(&text[at..]))
    };
    // What is prepended to a section's text goes directly under its heading.
    let ends_empty_section = section.level > 0
        && range == (section.line_end..section.line_end)
        && is_blank(&text[section.section()]);
    let follows_text = ends_empty_section || !is_blank(line_above(&upper, upper.len()));
    let above = (range.is_empty() && follows_text && spacing::begins_with_heading(content))
        || spacing::needs_gap(&upper, content, in_quote(range.start));
    upper.extend(above.then_some('\n'));
    let lower = &text[range.end..end.unwrap_or(range.end)];
    (above, spacing::needs_gap(&(upper + content), lower, in_quote(range.end)))
}
