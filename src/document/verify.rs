//! Checking the text that edits produced, rather than the edits: a heading
//! can also appear through a deletion, or vanish into a newly opened fence.

use std::collections::HashSet;
use std::ops::Range;

use super::{Document, Syntax};
use crate::error::{Advice, Code, Error, Result};
use crate::org::blocks;
use crate::text::{Edit, NodeIndex, clip};

/// What edits were asked to do to the outline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Headings {
    /// Nothing, though a title may be reworded.
    Keep,
    /// Those in the replaced text go, and those in the new text come.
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
    if edits.get(passed).is_some_and(|edit| edit.range.contains(&offset)) {
        return None;
    }
    Some(
        passed
            .checked_sub(1)
            .map_or(offset, |last| offset - edits[last].range.end + placed[last].end),
    )
}

fn violation(message: String) -> Error {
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
    let mut candidates = after.outline.headings().map(|new| (new, &after.outline[new])).peekable();
    check_meta((before, NodeIndex::FILE), (after, NodeIndex::FILE))?;
    for old in before.outline.headings() {
        let heading = &before.outline[old];
        let Some(start) = moved(heading.start, edits, placed) else {
            lost.push(old);
            continue;
        };
        while let Some((new, _)) = candidates.next_if(|(_, next)| next.start < start) {
            gained.push(new);
        }
        match candidates.next_if(|(_, next)| next.start == start && next.level == heading.level) {
            Some((new, _)) => check_meta((before, old), (after, new))?,
            None => {
                return Err(vanishes(old)
                    .suggest(["Keep the line break before a heading, and close what you open"]));
            }
        }
    }
    gained.extend(candidates.map(|(new, _)| new));

    let written = |&new: &NodeIndex| {
        let start = after.outline[new].start;
        placed
            .get(placed.partition_point(|text| text.end <= start))
            .is_some_and(|text| text.contains(&start))
    };
    if let Some(&new) = gained.iter().find(|new| !written(new)) {
        return Err(appears(new));
    }
    if headings == Headings::AsWritten {
        return Ok(lost.len());
    }
    let same_level = |&(&old, &new): &(&NodeIndex, &NodeIndex)| {
        before.outline[old].level == after.outline[new].level
    };
    let reworded = lost.iter().zip(&gained).take_while(same_level).count();
    for (&old, &new) in lost.iter().zip(&gained).take(reworded) {
        check_meta((before, old), (after, new))?;
    }
    match (lost.get(reworded), gained.get(reworded)) {
        (_, Some(&new)) => Err(appears(new)),
        (Some(&old), None) => Err(vanishes(old)),
        (None, None) => Ok(0),
    }
}

/// Fails if text became, or displaced, a node's planning line or property drawer.
fn check_meta(old: (&Document, NodeIndex), new: (&Document, NodeIndex)) -> Result<()> {
    fn lines((document, node): (&Document, NodeIndex)) -> Option<[&str; 2]> {
        let meta = document.org()?.meta(node);
        Some(
            [&meta.planning, &meta.drawer]
                .map(|range| document.text[range.clone()].trim_end_matches('\n')),
        )
    }
    // A note that is still empty may be given its drawer.
    if lines(old) == lines(new) || old.0.text.is_empty() {
        return Ok(());
    }
    Err(violation(
        "The change would add, alter or displace a planning line or property drawer".into(),
    )
    .advise(Advice::SetPlanningOrProperties))
}

/// The sections that the `changed` ranges touch. A headline ends every block, so only those can differ.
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

/// The lines in `sections` that open a block or drawer which nothing closes, or that close none.
/// In Markdown, where a fence runs past headings, they are those of the whole document.
pub fn loose_ends(document: &Document, sections: impl Iterator<Item = NodeIndex>) -> Vec<&str> {
    let text = &document.text;
    let spans = match &document.syntax {
        Syntax::Markdown(details) => details.unclosed().to_vec(),
        Syntax::Org(_) => {
            let scanned = sections
                .map(|node| document.heading(node))
                .map(|heading| blocks::scan(text, heading.line_end..heading.own_end));
            scanned.flat_map(|blocks| blocks.unclosed.into_iter().chain(blocks.unopened)).collect()
        }
    };
    spans.into_iter().map(|line| text[line].trim()).collect()
}

/// Fails if there are more first lines, or more last lines, among the `new` [`loose_ends`] than among the `old`.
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
        return Err(violation(format!(
            "The change would leave `{}` without its {missing} line",
            clip(line, 80)
        ))
        .suggest(["Give each block, fence and drawer both its first and its last line"]));
    }
    Ok(())
}
