//! Finding the extent of a section's paragraphs, tables, lists and blocks, and their `#+name:`s.
//!
//! This works line by line, because a long list or paragraph can stall or crash orgize.

use std::ops::Range;

use super::{Blocks, SectionBlocks, is_drawer_end, scan};
use crate::org::keywords::{self, is_affiliated, split_keyword};
use crate::text::{
    BLANKS, Outline, end_of_run, is_blank, is_numbered_bullet, line_above, line_end, line_start,
    lines, range_in,
};

use ElementKind::{Delimited, FixedWidth, Line, List, Paragraph, Table};

/// The `\end{…}` of a LaTeX environment is looked for in this many lines.
const LATEX_LINES: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ElementKind {
    Paragraph,
    Table,
    List,
    FixedWidth,
    /// A block or drawer, between its first and last line.
    Delimited,
    /// A keyword, comment or rule.
    Line,
}

#[derive(Clone, Debug)]
pub struct Element {
    pub kind: ElementKind,
    /// Where its `#+name:` and other affiliated keywords begin.
    pub start: usize,
    pub name: Option<Range<usize>>,
    /// Its whole lines below those keywords.
    pub content: Range<usize>,
    /// Past a table's `#+tblfm:` lines.
    pub end: usize,
}

fn indentation(line: &str) -> usize {
    let blanks = line.chars().take_while(|c| BLANKS.contains(c));
    blanks.fold(0, |width, c| if c == '\t' { width / 8 * 8 + 8 } else { width + 1 })
}

/// The kind of element that `line` would begin.
pub fn kind_of(line: &str) -> ElementKind {
    let text = line.trim_ascii();
    let word = text.split(BLANKS).next().unwrap_or_default();
    let line = line.trim_ascii_end();
    match word {
        "-" | "+" => List,
        "*" if line.starts_with(BLANKS) => List,
        ":" => FixedWidth,
        _ if is_numbered_bullet(word) => List,
        _ if text.starts_with('|') || text.starts_with("+-") && text.ends_with('+') => Table,
        _ if super::delimiter(line).is_some() || text.starts_with("\\begin{") => Delimited,
        _ if word == "#" || split_keyword(line).is_some() => Line,
        _ if text.len() >= 5 && text.bytes().all(|byte| byte == b'-') => Line,
        _ => Paragraph,
    }
}

/// The value of `line` if it is the keyword `key`.
pub fn keyword<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    split_keyword(line).filter(|(found, _)| found.eq_ignore_ascii_case(key)).map(|(_, value)| value)
}

fn is_affiliated_line(line: &str) -> bool {
    split_keyword(line).is_some_and(|(key, _)| is_affiliated(key))
        && keyword(line, "call").is_none()
}

/// The end of the block or drawer that opens at `start`.
fn closed_end(blocks: &Blocks, start: usize) -> Option<usize> {
    let found = blocks.closed.binary_search_by_key(&start, |block| block.start);
    found.ok().map(|at| blocks.closed[at].end)
}

fn list_end(text: &str, start: usize, blocks: &Blocks) -> usize {
    let (depth, mut end, mut blanks) = (indentation(&text[start..]), start, 0);
    for (span, line) in lines(text, start..text.len()) {
        if span.start < end {
            continue;
        }
        blanks = if is_blank(line) { blanks + 1 } else { 0 };
        let inside = indentation(line) > depth || kind_of(line) == List;
        match blanks {
            0 if inside && indentation(line) >= depth => {
                end = closed_end(blocks, span.start).unwrap_or(span.end);
            }
            1 => {}
            _ => break,
        }
    }
    end
}

/// Reads the element at `start`. `text` must end where the element's section does. If there are
/// only affiliated keywords at `start`, the content is empty.
fn read(text: &str, start: usize, blocks: &Blocks) -> Element {
    let from = end_of_run(text, start, is_affiliated_line);
    let name = lines(text, start..from).filter_map(|(_, line)| keyword(line, "name")).last();
    let second = line_end(text, from);
    let first = &text[from..second];
    let latex_end = || {
        let closing = first.trim_ascii().split_inclusive('}').next()?.strip_prefix("\\begin")?;
        let mut below = lines(text, from..text.len()).take(LATEX_LINES);
        let closing = format!("\\end{closing}");
        below.find(|(_, line)| line.trim_ascii().ends_with(&closing)).map(|(span, _)| span.end)
    };
    let is_prose = |line: &str| !is_blank(line) && kind_of(line) == Paragraph;
    let (kind, end) = match kind_of(first) {
        kind if is_blank(first) || is_drawer_end(first.trim_ascii()) => (kind, from),
        List => (List, list_end(text, from, blocks)),
        Line => (Line, second),
        kind @ (Table | FixedWidth) => (kind, end_of_run(text, from, |line| kind_of(line) == kind)),
        _ => match closed_end(blocks, from).or_else(latex_end) {
            Some(end) => (Delimited, end),
            None => (Paragraph, end_of_run(text, second, is_prose)),
        },
    };
    let formulas = end_of_run(text, end, |line| kind == Table && keyword(line, "tblfm").is_some());
    let name = name.filter(|name| !name.is_empty()).map(|name| range_in(text, name));
    Element { kind, start, name, content: from..end, end: formulas }
}

/// The elements that have a name, except those in the drawers directly below a headline.
pub fn named(text: &str, outline: &Outline) -> Vec<Element> {
    let (mut found, mut done) = (Vec::new(), 0);
    let mut blocks = SectionBlocks::new(text, outline);
    for name in keywords::find(text, outline, |key| key.eq_ignore_ascii_case("name")) {
        let (mut start, heading) = (name.line.start, outline.heading_at(name.line.start));
        if start < done.max(heading.meta_end) {
            continue;
        }
        while is_affiliated_line(line_above(text, start)) {
            start = line_start(text, start - 1);
        }
        let element = read(&text[..heading.own_end], start, blocks.at(name.line.start));
        done = element.content.start;
        found.extend((element.name.is_some() && !element.content.is_empty()).then_some(element));
    }
    found
}

/// The outermost element of a node's body that holds `offset`.
pub fn at(text: &str, outline: &Outline, offset: usize) -> Option<Element> {
    let heading = outline.heading_at(offset);
    let (text, blocks) = (&text[..heading.own_end], scan(text, heading.section()));
    let mut start = heading.body;
    while start <= offset && start < text.len() {
        let element = read(text, start, &blocks);
        if offset < element.end {
            return Some(element).filter(|element| !element.content.is_empty());
        }
        start = element.end.max(line_end(text, start));
    }
    None
}
