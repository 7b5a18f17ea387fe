//! Whether two runs of Markdown lines need a blank line between them to stay what they are.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::text::{BLANKS, end_of_run, is_blank, line_above, line_end};

pub(super) const OPTIONS: Options = Options::ENABLE_TABLES.union(Options::ENABLE_FOOTNOTES);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Prose,
    Table,
    List,
    Quote,
    Heading,
    Other,
}

/// The outermost blocks of `text`, without the blanks around them.
fn blocks(text: &str) -> Vec<(Kind, Range<usize>)> {
    let (mut found, mut done) = (Vec::new(), 0);
    for (event, range) in Parser::new_ext(text, OPTIONS).into_offset_iter() {
        let source = &text[range.clone()];
        let kind = match event {
            _ if range.start < done => continue,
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

/// Whether the first line of `lines` is the title of a callout.
pub fn begins_with_callout(lines: &str) -> bool {
    let quoted = lines.trim_start_matches(BLANKS).strip_prefix('>');
    quoted.is_some_and(|quoted| quoted.trim_start_matches(BLANKS).starts_with("[!"))
}

/// How many pipes stand between the cells of `line`. Those in code or a wikilink do not count.
fn inner_pipes(line: &str) -> usize {
    let line = line.trim_ascii().trim_matches('|');
    let (mut count, mut in_code, mut in_link, mut previous) = (0, false, false, ' ');
    for c in line.chars() {
        match (previous, c) {
            ('\\', _) => {}
            (_, '`') => in_code = !in_code,
            ('[', '[') => in_link = true,
            (']', ']') => in_link = false,
            (_, '|') if !in_code && !in_link => count += 1,
            _ => {}
        }
        previous = c;
    }
    count
}

/// Whether `line` is meant as a row of `table`. A line that begins with a pipe is. Any other line
/// must be written like the table's header: with no pipe in front, and with as many cells.
fn is_row(line: &str, table: &str) -> bool {
    let has_pipe_in_front = |line: &str| line.trim_start_matches(BLANKS).starts_with('|');
    let header = &table[..line_end(table, 0)];
    let pipes = inner_pipes(line);
    has_pipe_in_front(line)
        || !has_pipe_in_front(header) && pipes > 0 && pipes == inner_pipes(header)
}

/// The table that ends on the last line of `lines`.
fn final_table(lines: &str) -> Option<&str> {
    let last_line = lines.len() - line_above(lines, lines.len()).len();
    let (kind, range) = blocks(lines).pop()?;
    (kind == Kind::Table && range.end > last_line).then(|| &lines[range])
}

/// Whether the last line of `upper` is part of a table.
pub fn ends_in_table(upper: &str) -> bool {
    final_table(upper).is_some()
}

/// If `lower` begins with rows for the table that ends `upper`, and the text below those rows would
/// become a row too, gives the offset in `lower` at which a blank line prevents that.
pub fn gap_below_rows(upper: &str, lower: &str) -> Option<usize> {
    let table = final_table(upper)?;
    let (_, prose) = blocks(lower).into_iter().next().filter(|(kind, _)| *kind == Kind::Prose)?;
    let end = end_of_run(&lower[..line_end(lower, prose.end)], 0, |line| is_row(line, table));
    let (rows, rest) = lower.split_at(end);
    (end > 0 && needs_gap(&[upper, rows].concat(), rest, false)).then_some(end)
}

/// Whether `lower` continues a paragraph that `upper` ends in, perhaps inside a list or a quote.
pub fn continues_paragraph(upper: &str, lower: &str) -> bool {
    let text = [upper, &lower[..line_end(lower, line_end(lower, 0))]].concat();
    Parser::new_ext(&text, OPTIONS).into_offset_iter().any(|(event, range)| {
        matches!(event, Event::SoftBreak | Event::HardBreak)
            && range.start < upper.len()
            && upper.len() <= range.end
    })
}

/// Whether `lower` needs a blank line above it if it follows `upper`. Prose continues prose, an
/// item continues a list, and a row continues a table. A quote continues a quote only if
/// `in_quote` says that this is meant, and a callout never does.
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
    let begins_with_row = last.is_some_and(|(kind, range)| {
        *kind == Kind::Table && is_row(&lower[..line_end(lower, 0)], &upper[range.clone()])
    });
    match (last.map(|block| block.0), first.map(|block| block.0)) {
        _ if headings(&joined) != headings(&apart) => true,
        (Some(Kind::List), _) if lower.starts_with(BLANKS) => false,
        (Some(Kind::Prose), Some(Kind::Prose)) | (Some(Kind::List), Some(Kind::List)) => false,
        (Some(Kind::Table), Some(Kind::Prose)) if begins_with_row => false,
        (Some(Kind::Quote), Some(Kind::Quote)) => !in_quote || begins_with_callout(lower),
        // Obsidian shows a table only if a blank line or a heading is above it.
        (above, Some(Kind::Table)) => above != Some(Kind::Heading),
        _ => joined != apart,
    }
}
