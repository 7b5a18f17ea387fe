//! Finding the block that an edit changes although it lies outside the edit.
//!
//! The lines around the edit are parsed with and without it. Each of those lines must stay in
//! blocks of the same kinds, and share them with the same lines as before.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

use super::spacing::OPTIONS;
use crate::text::{line_end, lines};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Paragraph,
    Heading,
    Code,
    Html,
    Footnote,
    Quote,
    List,
    Item,
    Table,
    Header,
    Row,
    Rule,
}

impl Kind {
    fn of(tag: &Tag) -> Option<Self> {
        Some(match tag {
            Tag::Paragraph => Self::Paragraph,
            Tag::Heading { .. } => Self::Heading,
            Tag::CodeBlock(_) => Self::Code,
            Tag::HtmlBlock => Self::Html,
            Tag::FootnoteDefinition(_) => Self::Footnote,
            Tag::BlockQuote(_) => Self::Quote,
            Tag::List(_) => Self::List,
            Tag::Item => Self::Item,
            Tag::Table(_) => Self::Table,
            Tag::TableHead => Self::Header,
            Tag::TableRow => Self::Row,
            _ => return None,
        })
    }

    fn name(self) -> &'static str {
        match self {
            Self::Paragraph => "paragraph",
            Self::Heading => "heading",
            Self::Code => "code block",
            Self::Html => "HTML block",
            Self::Footnote => "footnote",
            Self::Quote => "quote",
            Self::List | Self::Item => "list",
            Self::Table | Self::Header | Self::Row => "table",
            Self::Rule => "rule",
        }
    }
}

struct Block {
    kind: Kind,
    range: Range<usize>,
    parent: Option<usize>,
    /// It is a paragraph with a comment or formula, which Obsidian may see as several blocks.
    may_split: bool,
}

/// The blocks of a text at every depth, in the order in which they begin.
struct Tree(Vec<Block>);

impl Tree {
    fn of(text: &str) -> Self {
        let (mut blocks, mut open) = (Vec::<Block>::new(), Vec::<Option<usize>>::new());
        for (event, range) in Parser::new_ext(text, OPTIONS).into_offset_iter() {
            let parent = open.last().copied().flatten();
            let in_item = parent.is_some_and(|parent| blocks[parent].kind == Kind::Item);
            let kind = match &event {
                // The text of an item is a paragraph only while its list has a blank line.
                Event::Start(Tag::Paragraph) if in_item => None,
                Event::Start(tag) => Kind::of(tag),
                Event::Rule => Some(Kind::Rule),
                _ => None,
            };
            match event {
                Event::Start(_) => open.push(kind.map_or(parent, |_| Some(blocks.len()))),
                Event::End(_) => open.truncate(open.len() - 1),
                _ => {}
            }
            let may_split = kind == Some(Kind::Paragraph)
                && ["%%", "$$"].iter().any(|mark| text[range.clone()].contains(mark));
            blocks.extend(kind.map(|kind| Block { kind, range, parent, may_split }));
        }
        Self(blocks)
    }

    /// The indexes of the blocks that hold `offset`, from the innermost to the outermost.
    fn around(&self, offset: usize) -> impl Iterator<Item = usize> {
        let last = self.0.partition_point(|block| block.range.start <= offset).checked_sub(1);
        std::iter::successors(last, |&index| self.0[index].parent)
            .skip_while(move |&index| self.0[index].range.end <= offset)
    }

    fn outermost(&self, offset: usize) -> Option<&Block> {
        self.around(offset).last().map(|index| &self.0[index])
    }
}

/// A block that an edit has changed.
pub struct Changed<'a> {
    /// What kind of block it was, in a word or two.
    pub name: &'static str,
    /// The first line of it that is affected.
    pub line: &'a str,
    /// The block is intact, but the new text has become part of it.
    pub has_grown: bool,
}

/// The offset of the last character of each line in `range` that has more than quote marks.
fn last_characters(text: &str, range: Range<usize>) -> impl Iterator<Item = (usize, &str)> {
    lines(text, range).filter_map(|(span, line)| {
        let last = line.trim_end_matches([' ', '\t', '\r', '>']).len().checked_sub(1)?;
        Some((span.start + last, line.trim_ascii()))
    })
}

/// The first block of `old` that changes when the whole lines in `range` are replaced by `content`.
/// A paragraph, list, table or quote may gain lines.
pub fn changed<'a>(old: &'a str, range: Range<usize>, content: &str) -> Option<Changed<'a>> {
    let new = [&old[..range.start], content, &old[range.end..]].concat();
    let (before, after) = (Tree::of(old), Tree::of(&new));
    let content_end = range.start + content.len();
    let moved = |at: usize| if at < range.start { at } else { at - range.end + content_end };
    let mut new_of_old = vec![None; before.0.len()];
    let mut is_taken = vec![false; after.0.len()];
    let mut is_unchanged = |at: usize| {
        let (mut was, mut is) = (before.around(at), after.around(moved(at)));
        loop {
            match (was.next(), is.next()) {
                (None, None) => return true,
                (Some(was), Some(is)) if new_of_old[was] == Some(is) => return true,
                (Some(was), Some(is))
                    if (new_of_old[was].is_none() || before.0[was].may_split)
                        && !is_taken[is]
                        && before.0[was].kind == after.0[is].kind =>
                {
                    (new_of_old[was], is_taken[is]) = (Some(is), true);
                }
                _ => return false,
            }
        }
    };
    let mut kept =
        last_characters(old, 0..range.start).chain(last_characters(old, range.end..old.len()));
    if let Some((at, line)) = kept.find(|&(at, _)| !is_unchanged(at)) {
        let name = before.outermost(at).map_or("text", |block| block.kind.name());
        return Some(Changed { name, line, has_grown: false });
    }

    // Text that goes between two blocks must not become part of either.
    let above = last_characters(old, 0..range.start).last().map(|(at, _)| at);
    let below = last_characters(old, range.end..old.len()).next().map(|(at, _)| at);
    let start_of = |at: Option<usize>| Some(before.outermost(at?)?.range.start);
    if !range.is_empty() || start_of(above) == start_of(below) {
        return None;
    }
    let mut added = last_characters(&new, range.start..content_end).map(|(at, _)| at);
    let first = added.next()?;
    [(above, first), (below, added.last().unwrap_or(first))].into_iter().find_map(|(at, added)| {
        let (block, start) = (after.outermost(moved(at?))?, start_of(at)?);
        let should_not_grow = matches!(block.kind, Kind::Code | Kind::Html | Kind::Footnote);
        let line = old[start..line_end(old, start)].trim_ascii();
        (should_not_grow && block.range.contains(&added)).then(|| Changed {
            name: block.kind.name(),
            line,
            has_grown: true,
        })
    })
}
