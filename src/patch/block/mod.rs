//! Listing the blocks that have an ID, putting content at one, and giving an ID to a block. An ID
//! is a `^id` in Markdown and a `#+name:` in Org.

mod markdown;
mod org;

use std::collections::HashSet;
use std::ops::Range;

use super::{Naming, Placement, Plan, splice};
use crate::document::Document;
use crate::error::{Advice, Code, Result, invalid};
use crate::markdown::blocks;
use crate::org::blocks::elements;
use crate::text::{self, clip, near};

const ID_BYTES: usize = 200;

#[derive(Clone, Debug)]
pub struct NamedBlock<'a> {
    pub id: &'a str,
    /// What the ID names.
    pub text: &'a str,
    shape: Shape,
}

#[derive(Clone, Debug)]
enum Shape {
    Markdown(blocks::Block),
    Org(elements::Element),
}

impl NamedBlock<'_> {
    /// Where its ID is in `document`.
    pub fn offset(&self, document: &Document) -> usize {
        text::range_in(&document.text, self.id).start
    }
}

/// The blocks that have an ID, in order.
pub fn list(document: &Document) -> Vec<NamedBlock<'_>> {
    let text = &document.text;
    let named = |id: Option<Range<usize>>, content: Range<usize>, shape| {
        Some(NamedBlock { id: &text[id?], text: &text[content], shape })
    };
    match document.markdown() {
        Some(details) => blocks::with_ids(text, details)
            .into_iter()
            .filter_map(|block| named(block.id.clone(), block.text.clone(), Shape::Markdown(block)))
            .collect(),
        None => elements::named(text, &document.outline)
            .into_iter()
            .filter_map(|found| named(found.name.clone(), found.content.clone(), Shape::Org(found)))
            .collect(),
    }
}

/// `id` without the `^` or `#^` of a link.
fn bare(id: &str) -> &str {
    let id = id.trim();
    id.strip_prefix("#^").or(id.strip_prefix('^')).unwrap_or(id)
}

/// The blocks with `id`. Case is ignored if none has it exactly. Fails if there are none.
pub fn find<'a>(document: &'a Document, id: &str) -> Result<Vec<NamedBlock<'a>>> {
    let mut blocks = list(document);
    let exact = [id, bare(id)].into_iter().find(|id| blocks.iter().any(|block| block.id == *id));
    let matches = |block: &NamedBlock| match exact {
        Some(id) => block.id == id,
        None => block.id.eq_ignore_ascii_case(bare(id)),
    };
    if blocks.iter().any(matches) {
        blocks.retain(matches);
        return Ok(blocks);
    }
    Err(Code::BlockNotFound
        .error(format!("No block has the ID `{}`", clip(id, ID_BYTES)))
        .suggest(near::names(bare(id), blocks.iter().map(|block| block.id), 5))
        .advise(blocks.is_empty().then_some(Advice::NameBlock)))
}

/// Puts `content` at `placement` of `block`, which keeps its ID.
pub fn plan(
    document: &Document,
    block: &NamedBlock,
    placement: Placement,
    content: &str,
) -> Result<Plan> {
    if placement == Placement::Replace && text::is_blank(content) {
        return Err(
            invalid("A block keeps its ID, so it cannot be left empty").advise(Advice::RemoveBlock)
        );
    }
    splice::ensure_content(content)?;
    let content = document.as_whole_lines(content);
    let plan = match &block.shape {
        Shape::Markdown(shape) => markdown::plan(document, shape, block.id, placement, &content),
        Shape::Org(element) => org::plan(document, element, block.id, placement, &content)?,
    };
    let outside = matches!(placement, Placement::Before | Placement::After);
    Ok(if outside { plan.with_headings() } else { plan })
}

/// Gives the block on `lines` the ID `wanted`, or a generated one, and returns the ID that it ends
/// up with. A block that has an ID already keeps it.
pub fn reference(
    document: &Document,
    lines: Range<usize>,
    wanted: Option<&str>,
) -> Result<(Plan, String)> {
    let (blocks, wanted) = (list(document), wanted.map(bare));
    let taken: HashSet<String> = blocks.iter().map(|block| block.id.to_lowercase()).collect();
    let id = match wanted {
        Some(id) => checked(document, id)?.to_owned(),
        None => fresh(&document.text[lines.clone()], &taken),
    };
    let outcome = match document.markdown() {
        Some(details) => markdown::reference(document, details, lines.start, &id),
        None => org::reference(document, lines.start, &id),
    };
    match outcome {
        Naming::Impossible => Err(invalid(format!(
            "Line {} is not in a paragraph, list, table or other block that can have an ID",
            document.line(lines.start)
        ))
        .advise(Advice::LinkToHeading)),
        Naming::Exists(own) if wanted.is_none_or(|wanted| wanted == own) => {
            let line = document.line(text::range_in(&document.text, own).start);
            Ok((Plan { line, ..Plan::new(document, Vec::new()) }, own.into()))
        }
        Naming::Exists(own) => Err(Code::Conflict
            .error(format!("That block has the ID `{}` already", clip(own, ID_BYTES)))
            .suggest(["Use that ID: links may depend on it"])),
        Naming::New(_) if taken.contains(&id.to_lowercase()) => Err(Code::Conflict
            .error(format!("Another block has the ID `{id}`"))
            .suggest(["Choose another, or leave `id` out to have one made"])),
        Naming::New(plan) => Ok((plan, id)),
    }
}

fn checked<'a>(document: &Document, id: &'a str) -> Result<&'a str> {
    let (allowed, rule): (fn(char) -> bool, _) = match document.markdown() {
        Some(_) => (blocks::is_id_char, "Latin letters, digits and -"),
        None => (|c| c.is_alphanumeric() || "-_:.".contains(c), "letters, digits and -_:."),
    };
    if id.is_empty() || id.len() > ID_BYTES || !id.chars().all(allowed) {
        return Err(invalid(format!("A block's ID is made of up to {ID_BYTES} {rule}")));
    }
    Ok(id)
}

/// Generates an ID of six characters, like Obsidian's. It depends only on the text, so a dry run
/// reports the same ID as the real one.
fn fresh(seed: &str, taken: &HashSet<String>) -> String {
    let mut hash = text::short_hash(seed);
    while taken.contains(&hash[..6]) {
        hash = text::short_hash(&hash);
    }
    hash[..6].into()
}
