//! Cutting a subtree out and putting it in, as text. Org's own commands cannot do that for Markdown,
//! nor do they take footnotes along.

use std::sync::Arc;

use super::footnotes;
use crate::document::Document;
use crate::document::verify::{self, Headings};
use crate::editor::commands;
use crate::error::{Code, Error, Result, invalid};
use crate::history::undo_checks::cookie_headlines;
use crate::patch::section;
use crate::tasks::{moving, validate};
use crate::text::{self, Edit, NodeIndex, NodeRange, clip, is_blank, line_above};
use crate::transaction::{HeadingId, Transaction};
use crate::workspace::{Node, Note};

const DEEPEST_MARKDOWN: usize = 6;

/// The marks that begin a heading of `level`, with the space after them.
pub(super) fn marks(document: &Document, level: usize) -> Result<String> {
    if document.markdown().is_some() && level > DEEPEST_MARKDOWN {
        return Err(Code::StructureViolation
            .error(format!(
                "A heading would be of level {level}, and Markdown has {DEEPEST_MARKDOWN}"
            ))
            .suggest(["Choose a parent that is higher up"]));
    }
    Ok(if document.markdown().is_some() { "#" } else { "*" }.repeat(level) + " ")
}

/// The edits that make each of `headings` deeper by `shift`.
pub(super) fn shifted(document: &Document, headings: NodeRange, shift: isize) -> Result<Vec<Edit>> {
    let mut edits = Vec::new();
    for index in headings.filter(|_| shift != 0) {
        let (heading, line) = (document.heading(index), document.heading_line(index));
        let marks = marks(document, heading.level.saturating_add_signed(shift).max(1))?;
        let title = document.markdown().map(|details| details.title(index));
        match title.filter(|_| line.contains('\n') && !line.trim_start().starts_with('#')) {
            // An underline can stand for only two levels.
            Some(title) => edits.extend([
                Edit::replace(heading.start..title.start, marks),
                Edit::replace(title.end..heading.start + line.len(), ""),
            ]),
            None => {
                let start = heading.start + line.len() - line.trim_start().len();
                edits.push(Edit::replace(start..start + heading.level, marks.trim_end()));
            }
        }
    }
    Ok(edits)
}

/// Makes `edits` to the opened `note`, and checks that they touch no other heading or block.
pub(super) fn edit(
    transaction: &mut Transaction,
    note: &Note,
    edits: &[Edit],
) -> Result<Arc<Note>> {
    let after = transaction.replace_exactly(note, edits)?;
    verify::check(&note.document, &after.document, edits, Headings::AsWritten)?;
    Ok(after)
}

/// Has Org count again in the cookies of `parent`, and of the headlines above it.
pub(super) fn recount(
    transaction: &mut Transaction,
    note: &Arc<Note>,
    parent: NodeIndex,
) -> Result<Arc<Note>> {
    let start = note.document.heading(parent).start + 1;
    let headlines = cookie_headlines(&note.document, std::slice::from_ref(&(start..start)));
    if note.document.org().is_some() && parent.is_heading() && !headlines.is_empty() {
        transaction.command(commands::update_cookies(&note.path, &headlines))?;
    }
    transaction.note(&note.path)
}

pub(super) fn ids(transaction: &Transaction, note: &Arc<Note>, nodes: NodeRange) -> Vec<HeadingId> {
    nodes.filter_map(|index| transaction.node_id(&Node::new(note, index))).collect()
}

/// Records that the nodes with `ids` are now `first` and the nodes that follow it.
pub(super) fn arrive(transaction: &mut Transaction, ids: &[HeadingId], first: &Node) {
    for (nth, &id) in ids.iter().enumerate() {
        transaction.mark_moved(id, &Node::new(&first.note, first.index + nth));
    }
}

/// Removes the subtree of `node`, and the footnotes that only it used.
pub(super) fn cut(
    transaction: &mut Transaction,
    node: &Node,
    carried: &footnotes::Carried,
) -> Result<Arc<Note>> {
    let heading = node.heading();
    let edits = carried.cut(&node.document().text, heading.start..heading.end);
    let after = edit(transaction, &node.note, &edits)?;
    recount(transaction, &after, heading.parent)
}

/// `text` without blank lines at its end, followed by the footnotes that go with it.
pub(super) fn with_footnotes(text: &str, definitions: &str) -> String {
    let end = text::line_end(text, text.trim_ascii_end().len().saturating_sub(1));
    let text = text[..end].trim_end_matches('\n');
    let gap = if definitions.is_empty() { "" } else { "\n" };
    format!("{text}\n{gap}{definitions}")
}

/// Puts `text`, which has `count` headings, in front of the node `next` of `note`, or at its end.
/// Gives the first of them.
pub(super) fn paste(
    transaction: &mut Transaction,
    (note, next): (&Arc<Note>, NodeIndex),
    text: &str,
    count: usize,
) -> Result<Node> {
    let document = &note.document;
    let at = document.outline.get(next).map_or(document.text.len(), |next| next.start);
    // It copies the spacing of a heading beside it.
    let is_spaced =
        [next, next - 1].into_iter().filter_map(|it| document.outline.get(it)).any(|it| {
            let is_last_gap = at == document.text.len() && it.level > 0 && it.body > it.meta_end;
            is_last_gap || (it.start > 0 && is_blank(line_above(&document.text, it.start)))
        });
    let plan = section::insert_entries(document, at, text, is_spaced)?;
    let after = edit(transaction, note, &plan.edits)?;
    if after.document.outline.end().0 != document.outline.end().0 + count {
        return Err(
            Code::StructureViolation.error("The text would have other headings in its new place")
        );
    }
    let after = recount(transaction, &after, after.document.heading(next).parent)?;
    Ok(Node::new(&after, next))
}

pub(super) fn ensure_same_format(source: &Note, target: &Note) -> Result<()> {
    if source.document.format() == target.document.format() {
        return Ok(());
    }
    Err(other_format())
}

pub fn other_format() -> Error {
    invalid("Text cannot move between Org and Markdown, because it would need converting")
        .suggest(["Read it, write it in the other format, and then delete it"])
}

/// Moves the subtree of `node` below `parent`, in front of the node `next` of that file.
/// Both files are opened. No link is mended.
pub fn refile(
    transaction: &mut Transaction,
    node: &Node,
    parent: &Node,
    next: NodeIndex,
) -> Result<Node> {
    ensure_same_format(&node.note, &parent.note)?;
    if node.holds(parent) {
        return Err(invalid(format!("`{}` cannot go into its own subtree", node.title())));
    }
    let (document, range) = (node.document(), node.heading().start..node.heading().end);
    document.ensure_clear(range.clone())?;
    let (subtree, is_same_file) =
        (document.outline.subtree(node.index), node.note.path == parent.note.path);
    let mut carried = match is_same_file {
        true => footnotes::Carried::default(),
        false => footnotes::carry(document, &range, Some(parent.document())),
    };
    // It must not become the parent of the next heading, nor a child of the one before.
    let outline = &parent.document().outline;
    let siblings =
        || outline.children(parent.index).filter(|it| !node.holds(&Node::new(&parent.note, *it)));
    let sibling = siblings()
        .find(|&it| it >= next)
        .or(siblings().last().filter(|_| !parent.index.is_heading()));
    let level = sibling.map_or(parent.heading().level + 1, |it| outline[it].level);
    let shift = level as isize - node.heading().level as isize;
    let mut edits = shifted(document, subtree.clone(), shift)?;
    edits.append(&mut carried.relabellings);
    let text =
        with_footnotes(&text::edited_part(&document.text, &range, &edits), &carried.definitions);
    if document.org().is_some() {
        moving::changed_states(node, &parent.note)?.into_iter().for_each(|it| transaction.warn(it));
    }

    let ids = ids(transaction, &node.note, subtree.clone());
    cut(transaction, node, &carried)?;
    let next = if is_same_file && next > node.index { next - subtree.len() } else { next };
    let target = transaction.note(&parent.note.path)?;
    let moved = paste(transaction, (&target, next), &text, subtree.len())?;
    arrive(transaction, &ids, &moved);
    Ok(moved)
}

/// Removes the Markdown section `node` of an opened file.
pub fn delete(transaction: &mut Transaction, node: &Node) -> Result<()> {
    edit(transaction, &node.note, &[Edit::replace(node.heading().start..node.heading().end, "")])
        .map(drop)
}

/// Gives the heading `node` of an opened file the `title`.
pub fn retitle(transaction: &mut Transaction, node: &Node, title: &str) -> Result<Node> {
    let Some(details) = node.document().markdown() else {
        // To Org, COMMENT is part of the title.
        let comment = if node.document().headline(node.index).commented { "COMMENT " } else { "" };
        let title = Some(format!("{comment}{}", validate::title(&node.note, title)?));
        let line = commands::LineEdit { title, ..Default::default() };
        let drawer = commands::DrawerEdit { properties: Vec::new(), ensure_id: false };
        transaction.command(commands::edit_headline(&node.location(), &line, &drawer))?;
        return Ok(Node::new(&transaction.note(&node.note.path)?, node.index));
    };
    let (title, range) = (validate::line("A title", title)?, details.title(node.index));
    let space = if node.document().text[..range.start].ends_with('#') { " " } else { "" };
    let edits = [Edit::replace(range, format!("{space}{title}"))];
    let note = transaction.apply(&node.note, &edits, Headings::Keep)?.note;
    if title.is_empty() || note.document.headline(node.index).title != title {
        return Err(invalid(format!("Markdown would not read `{}` as a title", clip(title, 200))));
    }
    Ok(Node::new(&note, node.index))
}
