//! Moving a Markdown checkbox task, with all that is nested in it.

use std::ops::Range;

use super::{footnotes, mend, sections};
use crate::document::verify::Headings;
use crate::error::{Code, Result, invalid};
use crate::markdown::blocks;
use crate::markdown::tasks::Task;
use crate::patch::line;
use crate::tasks::checkbox::{item_end, written_at};
use crate::tasks::new_checkbox::{self, Place};
use crate::text::{self, line_end};
use crate::transaction::Transaction;
use crate::workspace::checkbox::Checkbox;

/// The whole lines of the item of `checkbox`.
fn lines_of(checkbox: &Checkbox) -> Range<usize> {
    let (task, text) = (checkbox.task(), checkbox.text());
    task.line.start..line_end(text, item_end(text, task))
}

/// `item` with the prefix `new` in place of `old`, and its other lines indented to match.
fn reindented(item: &str, [old, new]: [&str; 2], newline: &str) -> String {
    // What comes before a bullet, and the width of the bullet with its blanks.
    let parts = |prefix: &str| {
        let outer = prefix.trim_end().trim_end_matches(|c| !matches!(c, ' ' | '\t' | '>'));
        (Task::indent_for(outer), prefix.len() - outer.len())
    };
    let ((old_indent, old_width), (indent, width)) = (parts(old), parts(new));
    let indent = indent + &" ".repeat(width.saturating_sub(old_width));
    let mut lines = item[old.len()..].lines();
    let mut result = format!("{new}{}", lines.next().unwrap_or_default());
    for line in lines {
        let shared = line.bytes().zip(old_indent.bytes()).take_while(|(a, b)| a == b).count();
        let rest = &line[shared..];
        result.extend([newline, if rest.is_empty() { indent.trim_end() } else { &indent }, rest]);
    }
    result
}

/// Moves `checkbox` to `place`. Both files are opened. Gives the task there. No link is mended.
pub fn refile(
    transaction: &mut Transaction,
    checkbox: &Checkbox,
    place: &Place,
) -> Result<Checkbox> {
    let (source, text, range) = (&checkbox.note, checkbox.text(), lines_of(checkbox));
    let target = place.note();
    let is_same_file = source.path == target.path;
    let is_within = match place {
        Place::Inside(other) => range.contains(&other.task().line.start),
        Place::Before(other) | Place::After(other) => {
            (range.start + 1..range.end).contains(&other.task().line.start)
        }
        Place::Section(..) => false,
    };
    if is_same_file && is_within {
        return Err(invalid(format!("`{}` cannot go into itself", checkbox.title())));
    }
    let carried = match is_same_file {
        true => footnotes::Carried::default(),
        false => footnotes::carry(&source.document, &range, Some(&target.document)),
    };
    let item = text::edited_part(text, &range, &carried.relabellings);
    let prefix = checkbox.task().prefix(text);
    let copy = new_checkbox::insert(transaction, place, |new, newline| {
        reindented(&item, [prefix, new], newline)
    })?;
    let mut start = copy.task().line.start;
    let tasks_in = |it: &Checkbox| {
        let lines = lines_of(it);
        it.note.tasks().iter().filter(|task| lines.contains(&task.line.start)).count()
    };
    if tasks_in(&copy) != tasks_in(checkbox) {
        return Err(Code::StructureViolation
            .error("Other tasks would be nested in it in its new place")
            .suggest(["Choose another place"]));
    }

    if !is_same_file {
        sections::edit(transaction, source, &carried.cut(text, range))?;
    } else if start <= range.start {
        let growth = copy.text().len() - text.len();
        let old = range.start + growth..range.end + growth;
        sections::edit(transaction, &copy.note, &carried.cut(copy.text(), old))?;
    } else {
        let old = range.start..line_end(copy.text(), item_end(text, checkbox.task()));
        start -= old.len();
        sections::edit(transaction, &copy.note, &carried.cut(copy.text(), old))?;
    }
    if !carried.definitions.is_empty() {
        let plan = line::at_end(&copy.note.document, &format!("\n{}", carried.definitions))?;
        transaction.apply(&copy.note, &plan.edits, Headings::Keep)?;
    }
    written_at(&transaction.note(&target.path)?, start)
}

/// Like [`refile`], but mends the links too, and gives their number.
pub fn refile_with_links(
    transaction: &mut Transaction,
    checkbox: &Checkbox,
    place: &Place,
) -> Result<(Checkbox, usize)> {
    let (document, range) = (&checkbox.note.document, lines_of(checkbox));
    let blocks = document.markdown().map(|details| blocks::with_ids(&document.text, details));
    // The planner follows sections, and would send a link to such a block to its old heading.
    if blocks.iter().flatten().any(|block| range.contains(&block.text.start)) {
        return Err(invalid("`update_links` cannot follow a task that has a block ID")
            .suggest(["Leave it out, and mend what `broken_links` lists"]));
    }
    let checkpoint = transaction.checkpoint();
    let moved = refile(transaction, checkbox, place)?;
    let count = mend::links(transaction, &checkpoint, None)?.count;
    Ok((Checkbox::new(&transaction.note(&moved.note.path)?, moved.index), count))
}
