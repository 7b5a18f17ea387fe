//! Patching a Markdown block so that its `^id` still ends it, which is where Obsidian looks.

use std::ops::Range;

use super::Reference;
use crate::document::{Document, Format};
use crate::markdown::Details;
use crate::markdown::blocks::{self, Block, Kind, continues_text, split_id};
use crate::patch::place::{fragment, is_blank, line_above, put};
use crate::patch::{Placement, Plan};
use crate::text::{self, BLANKS, Edit, line_end, line_start};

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
    let counter = word.trim_start_matches(|c: char| c.is_ascii_digit());
    match word {
        "-" | "+" | "*" => Opening::Item,
        _ if word.len() > 1 && matches!(counter, "." | ")") => Opening::Item,
        _ if word.starts_with('|') => Opening::Row,
        _ if word.starts_with('>') => Opening::Quote,
        _ if ["```", "~~~", "$$"].iter().any(|mark| word.starts_with(mark)) => Opening::Fence,
        _ => Opening::Other,
    }
}

/// The marks of the lists and quotes that are around a block.
struct Margin<'a> {
    /// What comes before it on its first line, short of its own bullet.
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

    /// What later lines have in place of `marks`.
    fn below(marks: &str) -> String {
        marks.replace(|c| !matches!(c, '>' | '\t'), " ")
    }

    /// `content` with `first` before its first line and `rest` before the others,
    /// unless it has a margin of its own.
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

    /// `content` as it would stand in the block's place: as a list item, if the block is one.
    fn in_place(&self, content: &str) -> String {
        let bullet = if opening(content) == Opening::Item { "" } else { self.bullet };
        let first = format!("{}{bullet}", self.outer);
        Self::indented(content, &first, &Self::below(&first))
    }

    /// `content` as it would stand next to the block.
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
    let insert = |at: usize, content: &str| put(document, at..at, content);

    let (old, new) = (opening(&text[block.text.clone()]), opening(content));
    let second_line = line_end(text, own.start).min(own.end);
    let structured = block.kind == Kind::Structured;
    let into_fence = structured && old == Opening::Fence && new != old && second_line < own.end;
    let prose = continues_text(content) && !content.lines().any(is_blank);
    let joins = match (block.kind, old) {
        (Kind::Structured, Opening::Item | Opening::Row | Opening::Quote) => alone && new == old,
        (Kind::Heading, _) | (Kind::Structured, Opening::Fence) => false,
        _ => prose,
    };
    match placement {
        Placement::Replace => {
            let content = without_id(content, id);
            let content = match (alone, block.item.is_some()) {
                (true, _) => content,
                (false, is_item) => with_id(&content, id, is_item),
            };
            put(document, own, &margin.in_place(&content))
        }
        Placement::Start if into_fence => insert(second_line, content),
        Placement::Start if joins && old == Opening::Row => {
            insert(line_end(text, second_line).min(own.end), content)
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
                apart(document, edge(outer_lines(text, block)), content)
            } else {
                apart(document, edge(lines), &margin.beside(content))
            }
        }
    }
}

fn outer_lines(text: &str, block: &Block) -> Range<usize> {
    line_start(text, block.outer.start)..line_end(text, block.outer.end)
}

/// Inserts `content` as a block of its own, with a blank line between it and any text that it would touch.
fn apart(document: &Document, at: usize, content: &str) -> Plan {
    let text = &document.text;
    let section = document.heading(document.outline.node_at(at.saturating_sub(1)));
    let above = at > section.meta_end && !is_blank(line_above(text, at));
    let below = at < section.own_end && !is_blank(&text[at..line_end(text, at)]);
    let gap = |wanted: bool| if wanted { "\n" } else { "" };
    let above = gap(above && !content.starts_with('\n'));
    let below = gap(below && !content.ends_with("\n\n"));
    put(document, at..at, &format!("{above}{content}{below}"))
}

/// `content` from its first text to its last, less a final `^id` of its own.
fn without_id(content: &str, id: &str) -> String {
    let own = split_id(content).filter(|(before, own)| *own == id && !before.is_empty());
    let content = own.map_or(content, |(before, _)| before);
    format!("{}\n", content.trim_start_matches('\n').trim_ascii_end())
}

/// `content` with `id` on its last block, or on its `first`.
fn with_id(content: &str, id: &str, first: bool) -> String {
    let given = fragment(content, Format::Markdown);
    let blocks = given.markdown().map(|details| blocks::all(&given.text, details));
    let blocks = blocks.unwrap_or_default();
    if blocks.iter().any(|block| block.id.clone().is_some_and(|own| given.text[own] == *id)) {
        return content.into();
    }
    match if first { blocks.first() } else { blocks.last() } {
        Some(block) if block.kind != Kind::Structured && block.id.is_none() => {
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
) -> Reference<'a> {
    let text = &document.text;
    let (blocks, end) = (blocks::all(text, details), line_end(text, start));
    let on_line = |range: &Range<usize>| range.start < end && start <= range.end;
    let found = blocks.iter().find(|block| on_line(&block.text) || block.id.iter().any(on_line));
    let Some(block) = found.filter(|block| block.kind != Kind::Heading || block.id.is_some())
    else {
        return Reference::Impossible;
    };
    // Obsidian has IDs for list items and for outermost blocks, and for nothing in between.
    let inline =
        block.kind == Kind::Text && (block.item.is_some() || block.text.end == block.outer.end);
    let named = if inline || block.id.is_some() { &block.text } else { &block.outer };
    let own = blocks.iter().filter(|other| other.text == *named).find_map(|other| other.id.clone());
    Reference::New(match own {
        Some(own) => return Reference::Exists(&text[own]),
        None if inline => Plan::new(document, vec![Edit::insert(named.end, format!(" ^{id}"))]),
        None => apart(document, line_end(text, named.end), &format!("^{id}\n")),
    })
}
