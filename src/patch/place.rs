//! Giving content whole lines of its own, at a place that has been chosen.
//!
//! In Markdown a line can change the meaning of its neighbour: text above
//! `---` is a heading, and a heading below `</div>` is text. A blank line is
//! added where that would happen, and nowhere else.

use std::borrow::Cow;
use std::ops::Range;

use super::Plan;
use crate::document::{Document, Format};
use crate::error::{Code, Result};
use crate::markdown::{self, blocks};
use crate::text::{Edit, line_end, line_start, lines};

/// How many lines on each side of the content are looked at.
const NEIGHBOURS: usize = 100;

pub(super) fn is_blank(line: &str) -> bool {
    line.trim_ascii().is_empty()
}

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

/// `content` as a document of its own, after one empty line that keeps it from having front matter.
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

/// The line that ends at `offset`, which is empty at the start of the text.
pub(super) fn line_above(text: &str, offset: usize) -> &str {
    &text[line_start(text, offset.saturating_sub(1))..offset]
}

/// The first place for text in a note: below its front matter, or else below a `-*-` line.
pub(super) fn top(document: &Document) -> usize {
    let (text, root) = (&document.text, document.outline.root());
    let first = &text[..line_end(text, 0).min(root.own_end)];
    let sets_mode = first.starts_with(['#', '<']) && first.matches("-*-").count() == 2;
    root.meta_end.max(if sets_mode { first.len() } else { 0 })
}

/// Puts the [`whole_lines`] of `content` in place of the whole lines in `range`.
pub(super) fn put(document: &Document, range: Range<usize>, content: &str) -> Plan {
    let text = &document.text;
    let unended = |text: &str| !matches!(text, "" | "\u{feff}") && !text.ends_with('\n');
    let mut new = String::from(if unended(&text[..range.start]) { "\n" } else { "" });
    let (above, below) = padding(document, range.clone(), content);
    new.extend(above.then_some('\n'));
    let lead = new.len() + content.len() - content.trim_start_matches('\n').len();
    new.push_str(content);
    new.extend(below.then_some('\n'));

    let mut edit = Edit::replace(range.clone(), new);
    // A missing final newline stays missing.
    if range.end == text.len() && unended(text) && edit.text.pop().is_none() {
        edit.range.start -= usize::from(text[..range.start].ends_with('\n'));
    }
    let unchanged = text[edit.range.clone()] == edit.text;
    let edits = if unchanged { Vec::new() } else { vec![edit] };
    let mut plan = Plan { line: document.line(range.start) + lead, ..Plan::new(document, edits) };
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
fn padding(document: &Document, range: Range<usize>, content: &str) -> (bool, bool) {
    let (text, Some(details)) = (&document.text, document.markdown()) else {
        return (false, false);
    };
    let within =
        |offset: usize| details.opaque_at(offset).filter(|around| around.start < offset).cloned();
    if content.is_empty() || within(range.start).is_some() {
        return (false, false);
    }
    let section = document.heading(document.outline.node_at(range.start.saturating_sub(1)));
    let mut start = range.start;
    for _ in 0..NEIGHBOURS {
        let line = line_above(text, start);
        if start <= section.meta_end || is_blank(line) {
            break;
        }
        start -= line.len();
    }
    let start = within(start).map_or(start, |around| line_end(text, around.end - 1));
    let mut upper = whole_lines(document, &text[start.min(range.start)..range.start]).into_owned();
    let lower = lines(text, range.end..text.len()).take(NEIGHBOURS);
    let end = lower.take_while(|(_, line)| !is_blank(line)).last().map(|(span, _)| span.end);

    let above = disturb(&upper, content);
    upper.extend(above.then_some('\n'));
    (above, disturb(&(upper + content), &text[range.end..end.unwrap_or(range.end)]))
}

/// Whether `upper` and `lower` have other headings with no blank line between them than with one.
fn disturb(upper: &str, lower: &str) -> bool {
    let headings = |gap: &str| -> Vec<usize> {
        let (outline, _) = markdown::parse(&format!("\n{upper}{gap}{lower}"));
        let without_gap = |at: usize| if at > upper.len() { at - gap.len() } else { at };
        outline.headings().map(|node| without_gap(outline[node].start)).collect()
    };
    !upper.is_empty() && !lower.is_empty() && headings("") != headings("\n")
}
