//! Patching a Markdown block so that its `^id` still ends it, which is where Obsidian looks.

use std::ops::Range;

use crate::document::{Document, Format};
use crate::markdown::Details;
use crate::markdown::blocks::{self, Block, BlockKind, continues_text, split_id};
use crate::markdown::spacing::begins_with_callout;
use crate::patch::splice::{fragment, insert_lines, join_lines, replace_lines};
use crate::patch::{Naming, Placement, Plan};
use crate::text::{
    self, BLANKS, Edit, is_blank, is_numbered_bullet, line_above, line_end, line_start,
};

/// What a block is, as far as its first line tells.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Opening {
    Item,
    Row,
    Quote,
    Fence,
    Other,
}

fn opening(text: &str) -> Opening {
    let text = text.trim_start_matches(BLANKS);
    let word = text.split([' ', '\t', '\n']).next().unwrap_or_default();
    match word {
        "-" | "+" | "*" => Opening::Item,
        _ if is_numbered_bullet(word) => Opening::Item,
        _ if word.starts_with('|') => Opening::Row,
        _ if word.starts_with('>') => Opening::Quote,
        _ if ["```", "~~~", "$$"].iter().any(|mark| word.starts_with(mark)) => Opening::Fence,
        _ => Opening::Other,
    }
}

/// The indentation, bullets and quote marks that come before a block on its first line.
struct Margin<'a> {
    /// The part that belongs to the lists and quotes around the block.
    outer: &'a str,
    bullet: &'a str,
}

impl<'a> Margin<'a> {
    fn of(text: &'a str, block: &Block) -> Self {
        let line = line_start(text, block.text.start);
        let bullet = block.item.as_ref().map_or(block.text.start, |item| item.start);
        let bullet = bullet.clamp(line, block.text.start);
        Self { outer: &text[line..bullet], bullet: &text[bullet..block.text.start] }
    }

    /// The margin for the lines below one that begins with `marks`: bullets become spaces.
    fn below(marks: &str) -> String {
        marks.replace(|c| !matches!(c, '>' | '\t'), " ")
    }

    /// Puts `first` before the first line of `content` and `rest` before the others. Content that
    /// is indented or quoted already is left as it is.
    fn indented(content: &str, first: &str, rest: &str) -> String {
        if content.starts_with(BLANKS) || content.starts_with('>') && first.starts_with('>') {
            return content.into();
        }
        let line = |(index, line): (usize, &str)| {
            let margin = if index == 0 { first } else { rest };
            format!("{}{line}", if is_blank(line) { margin.trim_end() } else { margin })
        };
        content.split_inclusive('\n').enumerate().map(line).collect()
    }

    /// Indents `content` to take the block's place. If the block is a list item, so is the result.
    fn in_place(&self, content: &str) -> String {
        let bullet = if opening(content) == Opening::Item { "" } else { self.bullet };
        let first = format!("{}{bullet}", self.outer);
        Self::indented(content, &first, &Self::below(&first))
    }

    /// Indents `content` to stand above or below the block.
    fn beside(&self, content: &str) -> String {
        let margin = Self::below(self.outer);
        Self::indented(content, &margin, &margin)
    }
}

pub(super) fn plan(
    document: &Document,
    block: &Block,
    id: &str,
    placement: Placement,
    content: &str,
) -> Plan {
    let text = &document.text;
    let (margin, lines) = (Margin::of(text, block), block.lines(text));
    let alone = block.id_stands_alone(text);
    let id_end = block.id.as_ref().map_or(block.text.end, |id| id.end);
    let own = lines.start..line_end(text, if alone { block.text.end } else { id_end });
    let insert = |at: usize, content: &str| join_lines(document, at, content);

    let (old, new) = (opening(&text[block.text.clone()]), opening(content));
    let second_line = line_end(text, own.start).min(own.end);
    let structured = block.kind == BlockKind::Structured;
    let into_fence = structured && old == Opening::Fence && new != old && second_line < own.end;
    let prose = continues_text(content) && !content.lines().any(is_blank);
    let joins = match (block.kind, old) {
        (BlockKind::Structured, Opening::Item | Opening::Row | Opening::Quote) => {
            alone && new == old && !begins_with_callout(content)
        }
        (BlockKind::Heading, _) | (BlockKind::Structured, Opening::Fence) => false,
        _ => prose,
    };
    match placement {
        Placement::Replace => {
            let mut content = without_id(content, id);
            if !alone {
                content = with_id(&content, id, block.item.is_some());
            }
            replace_lines(document, own, &margin.in_place(&content))
        }
        Placement::Start if into_fence => insert(second_line, content),
        Placement::Start if joins && old == Opening::Row => {
            insert(line_end(text, second_line).min(own.end), content)
        }
        // A callout's title must stay its first line.
        Placement::Start
            if joins
                && begins_with_callout(&text[own.clone()])
                && (alone || second_line < own.end) =>
        {
            insert(second_line, &margin.in_place(content))
        }
        Placement::Start if joins => insert(own.start, &margin.in_place(content)),
        Placement::End | Placement::Append if into_fence => {
            insert(line_start(text, block.text.end), content)
        }
        Placement::End | Placement::Append if joins && alone => {
            insert(own.end, &margin.beside(content))
        }
        Placement::End | Placement::Append if joins => {
            let indent = Margin::below(&format!("{}{}", margin.outer, margin.bullet));
            let more = Margin::indented(&without_id(content, id), &indent, &indent);
            let edit = Edit::insert(block.text.end, format!("\n{}", more.trim_ascii_end()));
            let plan = Plan::new(document, vec![edit]);
            Plan { line: plan.line + 1, ..plan }
        }
        _ => {
            let before = matches!(placement, Placement::Before | Placement::Start);
            let edge = |lines: Range<usize>| if before { lines.start } else { lines.end };
            let is_item = opening(content.trim_start_matches([' ', '\t', '>'])) == Opening::Item;
            if block.item.is_some() && is_item {
                insert(edge(lines), &margin.beside(content))
            } else if margin.outer.contains('>') {
                let outer = line_start(text, block.outer.start)..line_end(text, block.outer.end);
                insert_block(document, edge(outer), content)
            } else {
                insert_block(document, edge(lines), &margin.beside(content))
            }
        }
    }
}

/// Inserts `content` as a block of its own, with blank lines to part it from the text around it.
fn insert_block(document: &Document, at: usize, content: &str) -> Plan {
    let text = &document.text;
    let section = document.outline.heading_at(at.saturating_sub(1));
    let above = at > section.meta_end && !is_blank(line_above(text, at));
    let below = at < section.own_end && !is_blank(&text[at..line_end(text, at)]);
    let gap = |wanted: bool| if wanted { "\n" } else { "" };
    let above = gap(above && !content.starts_with('\n'));
    let below = gap(below && !content.ends_with("\n\n"));
    insert_lines(document, at, &format!("{above}{content}{below}"))
}

/// `content` without blank lines around it, and without a final `^id` that repeats `id`.
fn without_id(content: &str, id: &str) -> String {
    let own = split_id(content).filter(|(before, own)| *own == id && !before.is_empty());
    let content = own.map_or(content, |(before, _)| before);
    format!("{}\n", content.trim_start_matches('\n').trim_ascii_end())
}

/// Adds `id` to the last block of `content`, or to the first block if `first` is true.
fn with_id(content: &str, id: &str, first: bool) -> String {
    let given = fragment(content, Format::Markdown);
    let blocks = given.markdown().map(|details| blocks::all(&given.text, details));
    let blocks = blocks.unwrap_or_default();
    if blocks.iter().any(|block| block.id.clone().is_some_and(|own| given.text[own] == *id)) {
        return content.into();
    }
    match if first { blocks.first() } else { blocks.last() } {
        Some(block) if block.kind != BlockKind::Structured && block.id.is_none() => {
            text::apply(content, &[Edit::insert(block.text.end - 1, format!(" ^{id}"))])
        }
        _ => format!("{content}\n^{id}\n"),
    }
}

/// Gives `id` to the block that has a line at `start`.
pub(super) fn reference<'a>(
    document: &'a Document,
    details: &Details,
    start: usize,
    id: &str,
) -> Naming<'a> {
    let text = &document.text;
    let (blocks, end) = (blocks::all(text, details), line_end(text, start));
    let on_line = |range: &Range<usize>| range.start < end && start <= range.end;
    let found = blocks.iter().find(|block| on_line(&block.text) || block.id.iter().any(on_line));
    let Some(block) = found.filter(|block| block.kind != BlockKind::Heading || block.id.is_some())
    else {
        return Naming::Impossible;
    };
    // Obsidian can link to a list item or an outermost block, but to nothing nested in between.
    let inline = block.kind == BlockKind::Text
        && (block.item.is_some() || block.text.end == block.outer.end);
    let named = if inline || block.id.is_some() { &block.text } else { &block.outer };
    let own = blocks.iter().filter(|other| other.text == *named).find_map(|other| other.id.clone());
    Naming::New(match own {
        Some(own) => return Naming::Exists(&text[own]),
        None if inline => Plan::new(document, vec![Edit::insert(named.end, format!(" ^{id}"))]),
        None => insert_block(document, line_end(text, named.end), &format!("^{id}\n")),
    })
}
