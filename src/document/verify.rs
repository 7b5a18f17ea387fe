//! Checking that edits did no more to a document's structure than they were meant to.
//!
//! The resulting text is checked rather than the edits, because a heading can also appear through a
//! deletion, or vanish into a newly opened fence.

use std::collections::HashSet;
use std::ops::Range;

use super::{Document, Syntax};
use crate::error::{Advice, Code, Error, Result};
use crate::org::blocks;
use crate::text::{Edit, Heading, NodeIndex, clip, range_at};

/// What edits are allowed to do to the outline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Headings {
    /// The outline must stay the same, though a title may be reworded.
    Keep,
    /// Headings in the replaced text may be removed, and headings in the new text may be added.
    AsWritten,
}

/// Checks `after`, which `edits` made of `before`. Returns how many headings they removed.
pub fn check(
    before: &Document,
    after: &Document,
    edits: &[Edit],
    headings: Headings,
) -> Result<usize> {
    before.ensure_same_secrets(after)?;
    let placed = placed(edits);
    let removed = check_headings(before, after, edits, &placed, headings)?;
    let old =
        loose_ends(before, sections_around(before, edits.iter().map(|edit| edit.range.clone())));
    let new = loose_ends(after, sections_around(after, placed.iter().cloned()));
    ensure_paired(&old, &new)?;
    Ok(removed)
}

/// Where the text of each of `edits` lies once all are made.
pub fn placed(edits: &[Edit]) -> Vec<Range<usize>> {
    let (mut added, mut removed) = (0, 0);
    let place = |edit: &Edit| {
        let start = edit.range.start + added - removed;
        (added, removed) = (added + edit.text.len(), removed + edit.range.len());
        start..start + edit.text.len()
    };
    edits.iter().map(place).collect()
}

/// Where the character at `offset` is after `edits`, unless they replaced it.
pub fn moved(offset: usize, edits: &[Edit], placed: &[Range<usize>]) -> Option<usize> {
    let passed = edits.partition_point(|edit| edit.range.end <= offset);
    match passed {
        _ if edits.get(passed).is_some_and(|edit| edit.range.contains(&offset)) => None,
        0 => Some(offset),
        _ => Some(offset - edits[passed - 1].range.end + placed[passed - 1].end),
    }
}

fn violation(message: impl Into<String>) -> Error {
    Code::StructureViolation.error(message)
}

fn check_headings(
    before: &Document,
    after: &Document,
    edits: &[Edit],
    placed: &[Range<usize>],
    headings: Headings,
) -> Result<usize> {
    let quoted =
        |document: &Document, index: NodeIndex| clip(document.heading_line(index), 80).into_owned();
    let vanishes = |index: NodeIndex| {
        violation(format!("The change would undo the heading `{}`", quoted(before, index)))
    };
    let appears = |index: NodeIndex| {
        violation(format!("The change would make a heading of `{}`", quoted(after, index)))
            .detail("new_heading", true)
    };
    let (mut lost, mut gained) = (Vec::new(), Vec::new());
    let mut candidates = after.outline.headings().peekable();
    check_meta((before, NodeIndex::FILE), (after, NodeIndex::FILE))?;
    for old in before.outline.headings() {
        let heading = before.heading(old);
        let Some(start) = moved(heading.start, edits, placed) else {
            lost.push(old);
            continue;
        };
        while let Some(new) = candidates.next_if(|&new| after.heading(new).start < start) {
            gained.push(new);
        }
        let is_same = |new: &Heading| new.start == start && new.level == heading.level;
        let Some(new) = candidates.next().filter(|&new| is_same(after.heading(new))) else {
            let advice = "Keep the line break before a heading, and close what you open";
            return Err(vanishes(old).suggest([advice]));
        };
        check_meta((before, old), (after, new))?;
    }
    gained.extend(candidates);

    let written = |&new: &NodeIndex| range_at(placed, after.heading(new).start).is_some();
    if let Some(&new) = gained.iter().find(|new| !written(new)) {
        return Err(appears(new));
    }
    if headings == Headings::AsWritten {
        return Ok(lost.len());
    }
    // A heading that was replaced by one of the same level has only been reworded.
    let mut reworded = 0;
    for (&old, &new) in lost.iter().zip(&gained) {
        if before.heading(old).level != after.heading(new).level {
            break;
        }
        check_meta((before, old), (after, new))?;
        reworded += 1;
    }
    match (lost.get(reworded), gained.get(reworded)) {
        (_, Some(&new)) => Err(appears(new)),
        (Some(&old), None) => Err(vanishes(old)),
        (None, None) => Ok(0),
    }
}

/// Fails if a node's planning line or property drawer was added, changed or displaced.
fn check_meta(old: (&Document, NodeIndex), new: (&Document, NodeIndex)) -> Result<()> {
    fn lines((document, node): (&Document, NodeIndex)) -> Option<[&str; 2]> {
        let meta = document.org()?.meta(node);
        let text = |range: &Range<usize>| document.text[range.clone()].trim_end_matches('\n');
        Some([&meta.planning, &meta.drawer].map(text))
    }
    // A note that is still empty may be given its drawer.
    if lines(old) == lines(new) || old.0.text.is_empty() {
        return Ok(());
    }
    let message = "The change would add, alter or displace a planning line or property drawer";
    Err(violation(message).advise(Advice::SetPlanningOrProperties))
}

/// The sections that the `changed` ranges touch. A headline ends every block, so the blocks of
/// other sections cannot have changed.
pub fn sections_around(
    document: &Document,
    changed: impl Iterator<Item = Range<usize>>,
) -> impl Iterator<Item = NodeIndex> {
    let mut done = NodeIndex::FILE;
    changed.flat_map(move |range| {
        let first = done.max(document.outline.node_at(range.start.saturating_sub(1)));
        done = done.max(document.outline.node_at(range.end) + 1);
        first.until(done)
    })
}

/// The lines in `sections` that open a block or drawer which is never closed, or that close one
/// which was never opened. In Markdown a fence runs past headings, so the whole document counts.
pub fn loose_ends(document: &Document, sections: impl Iterator<Item = NodeIndex>) -> Vec<&str> {
    let text = &document.text;
    let spans = match &document.syntax {
        Syntax::Markdown(details) => details.unclosed().to_vec(),
        Syntax::Org(_) => sections
            .map(|node| blocks::scan(text, document.heading(node).section()))
            .flat_map(|blocks| blocks.unclosed.into_iter().chain(blocks.unopened))
            .collect(),
    };
    spans.into_iter().map(|line| text[line].trim()).collect()
}

/// Compares the [`loose_ends`] before and after a change. Fails if there are more unclosed opening
/// lines than before, or more unopened closing lines.
pub fn ensure_paired(old: &[&str], new: &[&str]) -> Result<()> {
    for (closes, missing) in [(false, "closing"), (true, "opening")] {
        let of_kind = |line: &&&str| blocks::is_closing_line(line) == closes;
        if new.iter().filter(of_kind).count() <= old.iter().filter(of_kind).count() {
            continue;
        }
        let known: HashSet<&&str> = old.iter().collect();
        // The first line that was not there before is the likely cause.
        let line =
            new.iter().filter(of_kind).min_by_key(|line| known.contains(line)).unwrap_or(&"");
        let message =
            format!("The change would leave `{}` without its {missing} line", clip(line, 80));
        return Err(violation(message)
            .suggest(["Give each block, fence and drawer both its first and its last line"]));
    }
    Ok(())
}
