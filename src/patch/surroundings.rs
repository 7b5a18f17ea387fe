//! Fitting new Markdown lines between the lines above and below them.
//!
//! A line can fuse with its neighbour: prose below a table is a row, and text above `---` is a
//! heading. A blank line is added where that would happen, and above a heading. Where no blank line
//! can keep a neighbour as it was, the caller gets a warning.

use std::ops::Range;

use crate::document::Document;
use crate::markdown::{blocks, front_matter, neighbours, spacing};
use crate::text::{BLANKS, clip, is_blank, line_above, line_end, lines};

/// At most so many lines on each side of the content are looked at.
const NEIGHBOURS: usize = 1_000;

/// The place for new lines in a Markdown note, and the blocks next to it.
pub(super) struct Surroundings<'a> {
    document: &'a Document,
    /// The whole lines that are replaced.
    range: Range<usize>,
    /// The lines above `range`, from the start of an outermost block.
    upper: String,
    /// The lines below `range`, down to the first line of the next outermost block.
    lower: &'a str,
}

/// Whether `line`, which is below `above`, is outside every block that is above it.
fn begins_outermost_block(above: &str, line: &str) -> bool {
    is_blank(above) && !is_blank(line) && !line.starts_with(BLANKS)
}

fn first_lines(text: &str, count: usize) -> &str {
    &text[..(0..count).fold(0, |end, _| line_end(text, end))]
}

impl<'a> Surroundings<'a> {
    /// Gives `None` in Org, and inside code, a comment or a formula, where lines do not fuse.
    pub fn of(document: &'a Document, range: Range<usize>) -> Option<Self> {
        let (text, details) = (&document.text, document.markdown()?);
        let within =
            |offset: usize| details.opaque_at(offset).filter(|around| around.start < offset);
        if within(range.start).is_some() {
            return None;
        }
        let section = document.outline.heading_at(range.start.saturating_sub(1));
        let (mut start, mut line, mut near) = (range.start, "", None);
        for count in 1.. {
            let above = line_above(text, start);
            if start <= section.meta_end || begins_outermost_block(above, line) {
                break;
            }
            (start, line) = (start - above.len(), above);
            near = near.or((count == NEIGHBOURS).then_some(start));
        }
        let outside = |at: usize| {
            within(at).map_or(at, |around| line_end(text, around.end - 1)).min(range.start)
        };
        let near = outside(near.unwrap_or(start));
        // A longer table is still a table, so its header is kept.
        let top = first_lines(&text[start.min(near)..near], 2);
        let header = if spacing::ends_in_table(top) { top } else { "" };
        let upper = [header, &document.as_whole_lines(&text[near..range.start])].concat();

        let (mut end, mut above) = (range.end, None);
        for (span, line) in lines(text, range.end..text.len()).take(NEIGHBOURS) {
            end = span.end;
            if above.replace(line).is_some_and(|above| begins_outermost_block(above, line)) {
                break;
            }
        }
        Some(Self { document, upper, lower: &text[range.end..end], range })
    }

    /// `content` with the blank lines that it needs. `joins` says that it is meant to continue the
    /// block beside it.
    pub fn padded(&self, content: &str, joins: bool) -> String {
        let mut padded = String::from(content);
        if let Some(at) = spacing::gap_below_rows(&self.upper, content) {
            padded.insert(at, '\n');
        }
        if self.needs_gap_above(&padded, joins) {
            padded.insert(0, '\n');
        }
        if self.needs_gap_below(&padded, joins) {
            padded.push('\n');
        }
        padded
    }

    fn is_inside_quote(&self, at: usize) -> bool {
        let text = &self.document.text;
        let is_quoted = |line: &str| line.trim_start_matches(BLANKS).starts_with('>');
        is_quoted(line_above(text, at)) && is_quoted(&text[at..])
    }

    fn needs_gap_above(&self, content: &str, joins: bool) -> bool {
        let Self { document, range, upper, .. } = self;
        let section = document.outline.heading_at(range.start.saturating_sub(1));
        // A new heading gets a blank line if it goes below text, or into an empty section. One
        // that is prepended to a section's text goes directly under that section's heading.
        let ends_empty_section = section.level > 0
            && *range == (section.line_end..section.line_end)
            && is_blank(&document.text[section.section()]);
        let follows_text = ends_empty_section || !is_blank(line_above(upper, upper.len()));
        (range.is_empty() && follows_text && spacing::begins_with_heading(content))
            || spacing::needs_gap(upper, content, joins || self.is_inside_quote(range.start))
            || self.opens_front_matter(content)
    }

    fn needs_gap_below(&self, content: &str, joins: bool) -> bool {
        let Self { document, range, upper, lower } = self;
        let (replaced, with_content) = (&document.text[range.clone()], [upper, content].concat());
        // A line that was a row stays one, however it is written.
        let first = &lower[..line_end(lower, 0)];
        let has_table = |last: &str| spacing::ends_in_table(&[upper, replaced, last].concat());
        if spacing::ends_in_table(&with_content) && has_table("") && has_table(first) {
            return false;
        }
        if self.buries_new_id(content) && blocks::continues_text(lower) {
            return true;
        }
        let adds_callout = range.is_empty() && spacing::begins_with_callout(content.trim_start());
        let in_quote = !adds_callout && (joins || self.is_inside_quote(range.end));
        spacing::needs_gap(&with_content, lower, in_quote)
    }

    /// Whether `content` ends in an ID, and the line below would continue that ID's paragraph.
    fn buries_new_id(&self, content: &str) -> bool {
        let ends_in_id = |lines: &str| blocks::split_id(line_above(lines, lines.len())).is_some();
        ends_in_id(content)
            && !ends_in_id(&self.document.text[self.range.clone()])
            && spacing::continues_paragraph(&[&self.upper, content].concat(), self.lower)
    }

    /// Whether `content` is the note's first line, and with a `---` further down would turn the
    /// text between them into front matter.
    fn opens_front_matter(&self, content: &str) -> bool {
        let text = &self.document.text;
        matches!(&text[..self.range.start], "" | "\u{feff}")
            && front_matter::locate(&[content, &text[self.range.end..]].concat()).1 > content.len()
    }

    /// Whether the note begins with a `---` that nothing closes, and `content` would close it.
    fn closes_front_matter(&self, content: &str) -> bool {
        let above = self.document.text[..self.range.start].trim_start_matches('\u{feff}');
        let first = above.lines().next().unwrap_or_default();
        let has_front_matter = |text: &str| front_matter::locate(text).1 > 0;
        !has_front_matter(above) && has_front_matter(&[first, "\n", content].concat())
    }

    /// What the [`Self::padded`] `content` does to the text around it.
    pub fn warnings(&self, content: &str, joins: bool) -> Vec<String> {
        let Self { document, range, upper, lower } = self;
        let mut warnings = Vec::new();
        if let Some((_, id)) = blocks::split_id(line_above(upper, upper.len()))
            && spacing::continues_paragraph(upper, content)
        {
            warnings.push(format!(
                "The content continues the text that ends in ^{id}, so Obsidian will not find that \
                 block; content that begins with a blank line or a bullet leaves it alone"
            ));
        }
        if let Some((_, id)) = blocks::split_id(content).filter(|_| self.buries_new_id(content)) {
            warnings.push(format!(
                "The next line continues the content, which ends in ^{id}, so Obsidian will not \
                 find that block"
            ));
        }
        if self.closes_front_matter(content) {
            warnings.push("The content turns all the text above it into front matter".into());
        }
        let replaced = document.as_whole_lines(&document.text[range.clone()]);
        let old = [upper, &*replaced, lower].concat();
        let changed = neighbours::changed(&old, upper.len()..upper.len() + replaced.len(), content);
        if let Some(changed) = changed.filter(|changed| !(joins && changed.has_grown)) {
            let effect = if changed.has_grown { "becomes part of" } else { "changes" };
            warnings.push(format!(
                "The content {effect} the {} that holds `{}`; if that is not meant, undo the change \
                 and put the content elsewhere",
                changed.name,
                clip(changed.line, 80)
            ));
        }
        warnings
    }
}
