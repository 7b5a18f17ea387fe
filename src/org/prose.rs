//! Whether a place in a file is one where links and time stamps count.
//!
//! orgize would tell, but only by parsing whole sections, which hostile text can stall.

use std::ops::Range;

use super::blocks::{self, Blocks};
use super::keywords::split_keyword;
use crate::text::{BLANKS, Outline, line_end, line_start, strip_prefix_ignore_case};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Place {
    #[default]
    Text,
    /// A `#+key:` line.
    Keyword,
    /// A comment line, or the inside of a source block.
    Hidden,
    /// Another verbatim block, a fixed-width line, or `=verbatim=` and `~code~`.
    Literal,
}

/// Answers for offsets in rising order, reading each section and line at most once.
pub struct Prose<'a> {
    text: &'a str,
    outline: &'a Outline,
    section_end: usize,
    blocks: Blocks,
    /// The verbatim block last asked about, with its kind.
    block: (Range<usize>, Place),
    line: (Range<usize>, Place),
    literals: Vec<Range<usize>>,
}

impl<'a> Prose<'a> {
    pub fn new(text: &'a str, outline: &'a Outline) -> Self {
        let (blocks, block, line) = Default::default();
        Self { text, outline, section_end: 0, blocks, block, line, literals: Vec::new() }
    }

    /// The line of the offset last asked about.
    pub fn line(&self) -> Range<usize> {
        self.line.0.clone()
    }

    pub fn place(&mut self, offset: usize) -> Place {
        if offset >= self.line.0.end {
            let line = line_start(self.text, offset)..line_end(self.text, offset);
            self.literals = literals(self.text, line.clone());
            let place = self.block_place(offset).unwrap_or(line_place(&self.text[line.clone()]));
            self.line = (line, place);
        }
        let next = self.literals.partition_point(|span| span.end <= offset);
        match (self.line.1, self.literals.get(next)) {
            (Place::Text, Some(span)) if span.contains(&offset) => Place::Literal,
            (place, _) => place,
        }
    }

    fn block_place(&mut self, offset: usize) -> Option<Place> {
        if offset >= self.section_end {
            let heading = &self.outline[self.outline.node_at(offset)];
            let section = heading.line_end..heading.own_end;
            self.section_end = section.end;
            self.blocks = match self.text[section.clone()].contains("#+") {
                true => blocks::scan(self.text, section),
                false => Blocks::default(),
            };
        }
        if offset >= self.block.0.end {
            let next = self.blocks.verbatim.partition_point(|block| block.end <= offset);
            let block = self.blocks.verbatim.get(next).filter(|block| block.contains(&offset))?;
            let first = self.text[block.clone()].trim_start_matches(BLANKS);
            let is = |kind| strip_prefix_ignore_case(first, kind).is_some();
            let place = match (is("#+begin_src"), is("#+begin_verse")) {
                (true, _) => Place::Hidden,
                (_, true) => Place::Text,
                _ => Place::Literal,
            };
            self.block = (block.clone(), place);
        }
        Some(self.block.1)
    }
}

fn line_place(line: &str) -> Place {
    match line.trim_start_matches(BLANKS).as_bytes() {
        [b'#', b' ', ..] => Place::Hidden,
        [b':', b' ', ..] => Place::Literal,
        [b'#', b'+', ..] if split_keyword(line).is_some() => Place::Keyword,
        _ => Place::Text,
    }
}

/// The `=verbatim=` and `~code~` spans of a `line` of `text`.
fn literals(text: &str, line: Range<usize>) -> Vec<Range<usize>> {
    let bytes = &text.as_bytes()[line.clone()];
    let borders = |at: Option<usize>, marks: &[u8]| {
        let byte = at.and_then(|at| bytes.get(at));
        byte.is_none_or(|byte| byte.is_ascii_whitespace() || marks.contains(byte))
    };
    let (mut spans, mut done, mut unclosed) = (Vec::new(), 0, Vec::new());
    for start in memchr::memchr2_iter(b'=', b'~', bytes) {
        let mark = bytes[start];
        let opens = borders(start.checked_sub(1), b"-({'\"") && !borders(Some(start + 1), b"");
        if start < done || !opens || unclosed.contains(&mark) {
            continue;
        }
        let mut ends = memchr::memchr_iter(mark, &bytes[start + 2..]).map(|at| start + 2 + at);
        let closes = |&end: &usize| {
            !borders(Some(end - 1), b"") && borders(Some(end + 1), b"-.,;:!?'\")}[\\")
        };
        match ends.find(closes) {
            Some(end) => {
                done = end + 1;
                spans.push(line.start + start..line.start + done);
            }
            None => unclosed.push(mark),
        }
    }
    spans
}
