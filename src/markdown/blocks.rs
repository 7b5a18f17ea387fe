//! Finding the paragraphs, list items, tables and other blocks of a note, and their `^id`s.
//!
//! Few requests need them, so they are found by a separate parse.

use std::ops::Range;

use pulldown_cmark::{Event, Tag, TagEnd};

use super::commonmark::{blanked, events};
use super::{Details, front_matter};
use crate::text::{BLANKS, line_end, line_start, lines, range_in};
use BlockKind::{Heading, Structured, Text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockKind {
    /// A paragraph, or the text of a list item. Its ID ends its last line.
    Text,
    Heading,
    /// A table, code, or a whole list or quote. Its ID has a line of its own below it.
    Structured,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub kind: BlockKind,
    /// Its text, without any bullet or quote marks before it, its ID, or its last newline.
    pub text: Range<usize>,
    /// If it begins a list item, that item from its bullet on, with everything nested in it.
    pub item: Option<Range<usize>>,
    /// Its ID, without the `^`.
    pub id: Option<Range<usize>>,
    /// The outermost block that holds it.
    pub outer: Range<usize>,
}

pub fn is_id_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '-'
}

/// If `line` ends with a `^id`, gives the text before it and the ID.
pub fn split_id(line: &str) -> Option<(&str, &str)> {
    let line = line.trim_ascii_end();
    let marked = line.trim_end_matches(is_id_char);
    let (before, id) = (marked.strip_suffix('^')?, &line[marked.len()..]);
    let apart = before.is_empty() || before.ends_with([' ', '\t', '\n']) || before.ends_with("]]");
    (apart && !id.is_empty()).then(|| (before.trim_ascii_end(), id))
}

fn is_inline(tag: TagEnd) -> bool {
    matches!(tag, TagEnd::Emphasis | TagEnd::Strong | TagEnd::Link | TagEnd::Image)
}

struct Finder<'a> {
    text: &'a str,
    details: &'a Details,
    blocks: Vec<Block>,
    /// The outermost block being read, and the one before it, both without their trailing blanks.
    outer: Range<usize>,
    previous: Range<usize>,
}

impl Finder<'_> {
    fn trimmed(&self, range: Range<usize>) -> Range<usize> {
        range.start..range.start + self.text[range].trim_ascii_end().len()
    }

    fn push(&mut self, kind: BlockKind, text: Range<usize>, item: Option<Range<usize>>) {
        let (text, outer) = (self.trimmed(text), self.outer.clone());
        let item = item.map(|item| {
            let bullet = self.text[item.clone()].trim_start_matches([' ', '\t', '>', '\n']);
            self.trimmed(range_in(self.text, bullet))
        });
        let mut block = Block { kind, text, item, id: None, outer };
        if let Some((before, id)) = self.id_ending(block.text.clone()) {
            (block.text.end, block.id) = (before.end, Some(id));
        }
        if block.text.is_empty() && block.item.is_none() && block.id.is_some() {
            self.name_block_above(&mut block);
        }
        self.blocks.push(block);
    }

    fn id_ending(&self, range: Range<usize>) -> Option<(Range<usize>, Range<usize>)> {
        let (before, id) = split_id(&self.text[range])?;
        let id = range_in(self.text, id);
        self.details.opaque_at(id.start).is_none().then(|| (range_in(self.text, before), id))
    }

    /// Makes `block`, which is only an ID on a line of its own, stand for the block above it.
    fn name_block_above(&mut self, block: &mut Block) {
        let at = block.text.start;
        let before = self.trimmed(0..line_start(self.text, at)).end;
        let formula = before.checked_sub(1).and_then(|last| self.details.opaque_at(last));
        let named = match formula.filter(|formula| formula.start >= self.previous.end) {
            _ if self.outer.start < line_start(self.text, at) => self.outer.start..before,
            Some(formula) => formula.clone(),
            None => self.previous.clone(),
        };
        if named.is_empty() {
            return;
        }
        let is_heading = |last: &Block| last.kind == Heading && last.text == named;
        block.kind = if self.blocks.last().is_some_and(is_heading) { Heading } else { Structured };
        block.text = named;
    }

    /// Adds a paragraph, split after each line that ends in an ID. That way an ID can still be
    /// found after text has been added below it.
    fn push_text(&mut self, run: Range<usize>, mut item: Option<Range<usize>>) {
        // pulldown-cmark's text begins after the backslash of an escape.
        let mut start = run.start - usize::from(self.text[..run.start].ends_with('\\'));
        for (span, _) in lines(self.text, start..run.end) {
            if span.end == run.end || self.id_ending(span.clone()).is_some() {
                self.push(Text, start..span.end, item.take());
                let rest = self.text[span.end..run.end].trim_start_matches([' ', '\t', '>']);
                start = run.end - rest.len();
            }
        }
    }
}

/// The blocks of the parsed `text`, in the order in which they end.
pub fn all(text: &str, details: &Details) -> Vec<Block> {
    let mut finder = Finder { text, details, blocks: Vec::new(), outer: 0..0, previous: 0..0 };
    let source = blanked(text, &details.hidden);
    let (mut depth, mut done) = (0, 0);
    let (mut run, mut item): (Option<Range<usize>>, _) = (None, None);
    for (event, range) in events(&source, front_matter::locate(text).1) {
        let outermost = depth == 0;
        let structural = match &event {
            Event::Start(tag) => {
                depth += 1;
                !is_inline(tag.to_end())
            }
            Event::End(tag) => {
                depth -= 1;
                !is_inline(*tag)
            }
            other => *other == Event::Rule,
        };
        if range.start < done && range.end <= done {
            continue;
        }
        if !structural {
            run = Some(run.map_or(range.clone(), |run| run.start..run.end.max(range.end)));
            continue;
        }
        if let Some(run) = run.take() {
            finder.push_text(run, item.take());
        }
        if outermost {
            let outer = finder.trimmed(range.clone());
            finder.previous = std::mem::replace(&mut finder.outer, outer);
        }
        let kind = match event {
            Event::Start(Tag::Paragraph) => continue,
            Event::Start(Tag::Heading { .. }) => Heading,
            Event::Start(Tag::Table(_) | Tag::CodeBlock(_) | Tag::HtmlBlock) => Structured,
            _ => {
                item = matches!(event, Event::Start(Tag::Item)).then_some(range);
                continue;
            }
        };
        (done, item) = (range.end, None);
        finder.push(kind, range, None);
    }
    finder.blocks
}

/// The blocks of the parsed `text` that have an ID.
pub fn with_ids(text: &str, details: &Details) -> Vec<Block> {
    let mut blocks = if text.contains('^') { all(text, details) } else { Vec::new() };
    blocks.retain(|block| block.id.is_some());
    blocks
}

/// Whether `lines` would continue a paragraph if they were put directly below it.
pub fn continues_text(lines: &str) -> bool {
    let text = format!("x\n{}", &lines[..line_end(lines, line_end(lines, 0))]);
    let first = events(&text, 0).next();
    matches!(first, Some((Event::Start(Tag::Paragraph), range)) if range.end > 2)
}

impl Block {
    /// Its whole lines, with its ID and what is nested in its item.
    pub fn lines(&self, text: &str) -> Range<usize> {
        let ends = [self.id.as_ref(), self.item.as_ref()].into_iter().flatten();
        let end = ends.fold(self.text.end, |end, range| end.max(range.end));
        line_start(text, self.text.start)..line_end(text, end)
    }

    /// Whether its ID has a line to itself.
    pub fn id_stands_alone(&self, text: &str) -> bool {
        self.id.as_ref().is_some_and(|id| {
            text[..id.start - 1].trim_end_matches(BLANKS).ends_with('\n')
                && self.text.end < id.start - 1
        })
    }
}
