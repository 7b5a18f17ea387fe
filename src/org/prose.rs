//! Telling ordinary text, where links and time stamps count, from code, comments and keywords.
//!
//! orgize is not used, because it needs whole sections, and hostile text can stall it.

use std::ops::Range;

use super::blocks::SectionBlocks;
use super::keywords::split_keyword;
use crate::text::{BLANKS, Outline, begins_with, line_end, line_start, range_at};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Context {
    #[default]
    Text,
    /// A `#+key:` line.
    Keyword,
    /// A comment line, or the inside of a source block.
    Hidden,
    /// Another verbatim block, a fixed-width line, or `=verbatim=` and `~code~`.
    Literal,
}

/// Gives the context of offsets that are asked about in rising order. It reads each section and
/// each line at most once.
pub struct Prose<'a> {
    text: &'a str,
    blocks: SectionBlocks<'a>,
    /// The verbatim block last asked about, with its kind.
    block: (Range<usize>, Context),
    line: (Range<usize>, Context),
    literals: Vec<Range<usize>>,
}

impl<'a> Prose<'a> {
    pub fn new(text: &'a str, outline: &'a Outline) -> Self {
        let (block, line, literals) = Default::default();
        Self { text, blocks: SectionBlocks::new(text, outline), block, line, literals }
    }

    /// The line of the offset last asked about.
    pub fn line(&self) -> Range<usize> {
        self.line.0.clone()
    }

    pub fn context_at(&mut self, offset: usize) -> Context {
        if offset >= self.line.0.end {
            let line = line_start(self.text, offset)..line_end(self.text, offset);
            self.literals = literals(self.text, line.clone());
            let context =
                self.block_context(offset).unwrap_or(line_context(&self.text[line.clone()]));
            self.line = (line, context);
        }
        match self.line.1 {
            Context::Text if range_at(&self.literals, offset).is_some() => Context::Literal,
            context => context,
        }
    }

    fn block_context(&mut self, offset: usize) -> Option<Context> {
        if offset >= self.block.0.end {
            let block = range_at(&self.blocks.at(offset).verbatim, offset)?;
            let context = match &self.text[block.clone()] {
                block if begins_with(block, "#+begin_src") => Context::Hidden,
                block if begins_with(block, "#+begin_verse") => Context::Text,
                _ => Context::Literal,
            };
            self.block = (block.clone(), context);
        }
        Some(self.block.1)
    }
}

fn line_context(line: &str) -> Context {
    match line.trim_start_matches(BLANKS).as_bytes() {
        [b'#', b' ', ..] => Context::Hidden,
        [b':', b' ', ..] => Context::Literal,
        [b'#', b'+', ..] if split_keyword(line).is_some() => Context::Keyword,
        _ => Context::Text,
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
