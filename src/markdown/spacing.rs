//! Whether two runs of Markdown lines need a blank line between them to stay what they are.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::text::{BLANKS, is_blank, line_above, line_end};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Prose,
    /// Prose in which each line looks like a row of a table.
    Rows,
    Table,
    List,
    Quote,
    Heading,
    Other,
}

/// The outermost blocks of `text`, without the blanks around them.
fn blocks(text: &str) -> Vec<(Kind, Range<usize>)> {
    let (mut found, mut done) = (Vec::new(), 0);
    let options = Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES;
    for (event, range) in Parser::new_ext(text, options).into_offset_iter() {
        let source = &text[range.clone()];
        let is_row = |line: &str| line.trim_start().starts_with('|') || line.contains(" | ");
        let kind = match event {
            _ if range.start < done => continue,
            Event::Start(Tag::Paragraph) if source.lines().all(is_row) => Kind::Rows,
            Event::Start(Tag::Paragraph) => Kind::Prose,
            Event::Start(Tag::Table(_)) => Kind::Table,
            Event::Start(Tag::List(_)) => Kind::List,
            Event::Start(Tag::BlockQuote(_)) => Kind::Quote,
            Event::Start(Tag::Heading { .. }) => Kind::Heading,
            _ => Kind::Other,
        };
        done = range.end;
        found.push((kind, crate::text::range_in(text, source.trim_ascii())));
    }
    found
}

/// Whether the first line of `lines` begins a heading.
pub fn begins_with_heading(lines: &str) -> bool {
    let start = &lines[..line_end(lines, line_end(lines, 0))];
    matches!(blocks(start).first(), Some((Kind::Heading, range)) if range.start < line_end(lines, 0))
}

/// Whether `lower` needs a blank line above it if it follows `upper`. Prose continues prose, an
/// item continues a list, and a row continues a table. A quote continues a quote only if
/// `in_quote` says that this is meant.
pub fn needs_gap(upper: &str, lower: &str, in_quote: bool) -> bool {
    if is_blank(line_above(upper, upper.len())) || is_blank(&lower[..line_end(lower, 0)]) {
        return false;
    }
    let (above, below) = (blocks(upper), blocks(lower));
    // A link definition is no block, so the blocks may not reach the place where the two meet.
    let last = above.last().filter(|(_, range)| is_blank(&upper[range.end..]));
    let first = below.first().filter(|(_, range)| is_blank(&lower[..range.start]));
    let parsed = |gap: &str| {
        let without_gap = |at: usize| if at > upper.len() { at - gap.len() } else { at };
        let all = blocks(&[upper, gap, lower].concat()).into_iter();
        Vec::from_iter(
            all.map(|(kind, range)| (kind, without_gap(range.start)..without_gap(range.end))),
        )
    };
    let (joined, apart) = (parsed(""), parsed("\n"));
    let headings = |all: &[(Kind, Range<usize>)]| {
        Vec::from_iter(all.iter().filter(|(kind, _)| *kind == Kind::Heading).cloned())
    };
    match (last.map(|block| block.0), first.map(|block| block.0)) {
        _ if headings(&joined) != headings(&apart) => true,
        (Some(Kind::List), _) if lower.starts_with(BLANKS) => false,
        (Some(Kind::Prose | Kind::Rows), Some(Kind::Prose | Kind::Rows)) => false,
        (Some(Kind::List), Some(Kind::List)) | (Some(Kind::Table), Some(Kind::Rows)) => false,
        (Some(Kind::Quote), Some(Kind::Quote)) => !in_quote,
        // Obsidian shows a table only if a blank line or a heading is above it.
        (above, Some(Kind::Table)) => above != Some(Kind::Heading),
        _ => joined != apart,
    }
}
