//! Where a section's paragraphs, tables, lists and blocks end, and which have a `#+name:`.
//!
//! This goes by lines, because orgize cannot be given a list or a paragraph of any size.

use std::ops::Range;

use super::{Blocks, is_drawer_end, scan};
use crate::org::keywords::{self, is_affiliated, split_keyword};
use crate::text::{BLANKS, Outline, line_end, line_start, lines, range_in};

/// How far below a `\begin{…}` its end is looked for.
const LATEX_LINES: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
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
    pub kind: Kind,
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
pub fn kind_of(line: &str) -> Kind {
    let text = line.trim_ascii();
    let word = text.split(BLANKS).next().unwrap_or_default();
    let numbered = word
        .strip_suffix(['.', ')'])
        .is_some_and(|number| !number.is_empty() && number.bytes().all(|b| b.is_ascii_digit()));
    let line = line.trim_ascii_end();
    match word {
        "-" | "+" => Kind::List,
        "*" if line.starts_with(BLANKS) => Kind::List,
        ":" => Kind::FixedWidth,
        _ if numbered => Kind::List,
        _ if text.starts_with('|') || text.starts_with("+-") && text.ends_with('+') => Kind::Table,
        _ if super::delimiter(line).is_some() || text.starts_with("\\begin{") => Kind::Delimited,
        _ if word == "#" || split_keyword(line).is_some() => Kind::Line,
        _ if text.len() >= 5 && text.bytes().all(|byte| byte == b'-') => Kind::Line,
        _ => Kind::Paragraph,
    }
}

/// The value of `line` if it is the keyword `key`.
pub fn keyword<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    split_keyword(line).filter(|(found, _)| found.eq_ignore_ascii_case(key)).map(|(_, value)| value)
}

fn is_attached(line: &str) -> bool {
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
        blanks = if line.trim_ascii().is_empty() { blanks + 1 } else { 0 };
        let inside = indentation(line) > depth || kind_of(line) == Kind::List;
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

/// The element at `start` of a `text` that ends with its section. Its content is empty if only keywords are there.
fn read(text: &str, start: usize, blocks: &Blocks) -> Element {
    let run = |from: usize, goes_on: &dyn Fn(&str) -> bool| {
        let run = lines(text, from..text.len()).take_while(|(_, line)| goes_on(line));
        run.last().map_or(from, |(span, _)| span.end)
    };
    let from = run(start, &is_attached);
    let name = lines(text, start..from).filter_map(|(_, line)| keyword(line, "name")).last();
    let second = line_end(text, from);
    let first = &text[from..second];
    let latex_end = || {
        let closing = first.trim_ascii().split_inclusive('}').next()?.strip_prefix("\\begin")?;
        let mut below = lines(text, from..text.len()).take(LATEX_LINES);
        let closing = format!("\\end{closing}");
        below.find(|(_, line)| line.trim_ascii().ends_with(&closing)).map(|(span, _)| span.end)
    };
    let is_prose = |line: &str| !line.trim_ascii().is_empty() && kind_of(line) == Kind::Paragraph;
    let (kind, end) = match kind_of(first) {
        kind if first.trim_ascii().is_empty() || is_drawer_end(first.trim_ascii()) => (kind, from),
        Kind::List => (Kind::List, list_end(text, from, blocks)),
        Kind::Line => (Kind::Line, second),
        kind @ (Kind::Table | Kind::FixedWidth) => (kind, run(from, &|line| kind_of(line) == kind)),
        _ => match closed_end(blocks, from).or_else(latex_end) {
            Some(end) => (Kind::Delimited, end),
            None => (Kind::Paragraph, run(second, &is_prose)),
        },
    };
    let formulas = run(end, &|line| kind == Kind::Table && keyword(line, "tblfm").is_some());
    let name = name.filter(|name| !name.is_empty()).map(|name| range_in(text, name));
    Element { kind, start, name, content: from..end, end: formulas }
}

/// The elements that have a name, outside the drawers of headlines.
pub fn named(text: &str, outline: &Outline) -> Vec<Element> {
    let (mut found, mut done) = (Vec::new(), 0);
    let mut scanned: (usize, Blocks) = Default::default();
    for name in keywords::find(text, outline, |key| key.eq_ignore_ascii_case("name")) {
        let (mut start, section) = (name.line.start, &outline[outline.node_at(name.line.start)]);
        if start < done.max(section.meta_end) {
            continue;
        }
        if start >= scanned.0 {
            scanned = (section.own_end, scan(text, section.line_end..section.own_end));
        }
        while start > 0 && is_attached(&text[line_start(text, start - 1)..start]) {
            start = line_start(text, start - 1);
        }
        let element = read(&text[..section.own_end], start, &scanned.1);
        done = element.content.start;
        found.extend((element.name.is_some() && !element.content.is_empty()).then_some(element));
    }
    found
}

/// The outermost element of a node's body that holds `offset`.
pub fn at(text: &str, outline: &Outline, offset: usize) -> Option<Element> {
    let section = &outline[outline.node_at(offset)];
    let (text, blocks) = (&text[..section.own_end], scan(text, section.line_end..section.own_end));
    let mut start = section.body;
    while start <= offset && start < text.len() {
        let element = read(text, start, &blocks);
        if offset < element.end {
            return Some(element).filter(|element| !element.content.is_empty());
        }
        start = element.end.max(line_end(text, start));
    }
    None
}
