//! This file checks the result of an undo in a file that has been edited since the change.
//!
//! The result can be wrong even if every hunk was found in its right place. A property that the
//! change removed may have been set again, or a restored line may open a block that nothing closes
//! any more.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;

use super::reverse_patch::{ReversePatch, keyword_counts};
use super::sections;
use crate::document::{Document, verify};
use crate::markdown::front_matter;
use crate::org::checkbox::COOKIE;
use crate::text::{self, Edit, NodeIndex, Position};

/// Returns what is wrong with `after`, as words that follow "the undo would". `edits` are those
/// that reverse `patch`, and they turned `before` into `after`.
pub fn problem(
    patch: &ReversePatch,
    before: &Document,
    after: &Document,
    edits: &[Edit],
) -> Option<&'static str> {
    if before.ensure_same_secrets(after).is_err() {
        return Some("move text into or out of an encrypted entry");
    }
    if patch.is_result(before) {
        return None;
    }
    let replaced: Vec<Range<usize>> = edits.iter().map(|edit| edit.range.clone()).collect();
    let placed = verify::placed(edits);
    let grows = |count: fn(&Document, NodeIndex) -> usize| {
        total(after, &placed, count) > total(before, &replaced, count)
    };
    let repeats_keyword = || {
        let repeated = newly_repeated(keyword_counts(before), keyword_counts(after));
        repeated.iter().any(|key| !patch.repeated_keywords.contains(key))
    };
    if !edits.is_empty() && before.text == after.text {
        Some("change nothing")
    } else if !keeps_headings(patch, before, after, edits, &placed) {
        Some("make a heading of text, or text of a heading")
    } else if grows(loose_ends) {
        Some("leave a block, fence or drawer without its first or last line")
    } else if grows(misplaced_lines) {
        Some("leave a planning line or a property where Org ignores it")
    } else if grows(empty_drawers) {
        Some("leave an empty property drawer")
    } else if grows(repeated_properties) {
        Some("give an entry the same property twice")
    } else if front_matter_errors(after) > front_matter_errors(before) || repeats_keyword() {
        Some("repeat a key of the front matter, or break it")
    } else if !newly_repeated(id_counts(before), id_counts(after)).is_empty() {
        Some("give two entries the same ID")
    } else {
        None
    }
}

/// Returns the IDs that an undo adds. `files` has each of its documents before and after it.
pub fn restored_ids<'a>(files: impl Iterator<Item = (&'a Document, &'a Document)>) -> Vec<String> {
    let mut gained: BTreeMap<String, isize> = BTreeMap::new();
    for (document, sign) in files.flat_map(|(before, after)| [(before, -1), (after, 1)]) {
        for (id, count) in id_counts(document) {
            *gained.entry(id).or_default() += sign * count as isize;
        }
    }
    gained.into_iter().filter(|&(_, count)| count > 0).map(|(id, _)| id).collect()
}

/// Returns the positions, last first, of the headlines whose statistics cookie may count something
/// in `spans`.
pub fn cookie_headlines(document: &Document, spans: &[Range<usize>]) -> Vec<Position> {
    let offsets = spans.iter().flat_map(|span| [span.start.saturating_sub(1), span.start]);
    let headlines: BTreeSet<NodeIndex> = offsets
        .flat_map(|at| document.outline.lineage(document.outline.node_at(at)))
        .filter(|&node| COOKIE.is_match(document.heading_line(node)))
        .collect();
    headlines.iter().rev().map(|&node| document.position(document.outline[node].start)).collect()
}

/// Returns the keys that occur more than once in `new`, and more often than in `old`.
fn newly_repeated<K: Ord>(old: BTreeMap<K, usize>, mut new: BTreeMap<K, usize>) -> Vec<K> {
    new.retain(|key, count| *count > *old.get(key).unwrap_or(&1));
    new.into_keys().collect()
}

fn id_counts(document: &Document) -> BTreeMap<String, usize> {
    let visible = document.outline.nodes().filter_map(|node| Some(document.id(node)?.into_owned()));
    let mut counts = BTreeMap::new();
    for id in visible.chain(document.encrypted_ids().map(|(id, _)| id.to_owned())) {
        *counts.entry(id).or_default() += 1;
    }
    counts
}

/// Returns whether the headings outside the edits are unchanged, and the number of headings has
/// changed by as much as the patch recorded.
fn keeps_headings(
    patch: &ReversePatch,
    before: &Document,
    after: &Document,
    edits: &[Edit],
    placed: &[Range<usize>],
) -> bool {
    let [old, new] = [before, after].map(|document| document.outline.headings());
    let expected = (old.clone().map(|node| before.heading(node)))
        .filter_map(|heading| Some((verify::moved(heading.start, edits, placed)?, heading.level)));
    let found = (new.clone().map(|node| after.heading(node)))
        .filter(|heading| !covers(placed, heading.start..heading.start + 1));
    expected.eq(found.map(|heading| (heading.start, heading.level)))
        && patch.headings_added.is_none_or(|added| old.len() as isize - new.len() as isize == added)
}

/// Returns whether one of the sorted `ranges` contains all of `span`.
fn covers(ranges: &[Range<usize>], span: Range<usize>) -> bool {
    let first = ranges.partition_point(|range| range.end < span.end);
    first < ranges.len() && ranges[first].start <= span.start
}

/// Sums `count` over the nodes. It leaves out an entry that lies wholly in one of the `edited`
/// ranges, because the undo restores or removes that entry with whatever errors it had.
fn total(
    document: &Document,
    edited: &[Range<usize>],
    count: fn(&Document, NodeIndex) -> usize,
) -> usize {
    let is_whole = |node: NodeIndex| {
        let end = sections::start(document, node + 1).min(document.text.len());
        node.is_heading() && covers(edited, document.heading(node).start..end)
    };
    document.outline.nodes().filter(|&node| !is_whole(node)).map(|node| count(document, node)).sum()
}

fn loose_ends(document: &Document, node: NodeIndex) -> usize {
    // For Markdown these are the lines of the whole document, so keep only the node's own.
    let lines = verify::loose_ends(document, std::iter::once(node)).into_iter();
    let starts = lines.map(|line| text::range_in(&document.text, line).start);
    starts.filter(|start| document.heading(node).section().contains(start)).count()
}

fn misplaced_lines(document: &Document, node: NodeIndex) -> usize {
    let Some(org) = document.org() else { return 0 };
    org.meta(node).misplaced_lines(&document.text, document.heading(node).section())
}

fn empty_drawers(document: &Document, node: NodeIndex) -> usize {
    let Some(org) = document.org() else { return 0 };
    usize::from(document.text[org.meta(node).drawer.clone()].lines().count() == 2)
}

fn repeated_properties(document: &Document, node: NodeIndex) -> usize {
    let Some(org) = document.org() else { return 0 };
    let mut seen = HashSet::new();
    let keys = org.meta(node).property_lines(&document.text).map(|(key, _)| key);
    keys.filter(|key| !key.ends_with('+') && !seen.insert(key.to_uppercase())).count()
}

/// Counts the repeated keys of the YAML front matter. Invalid YAML counts as the most possible.
fn front_matter_errors(document: &Document) -> usize {
    let Some(yaml) = document.markdown().and_then(|markdown| markdown.yaml()) else { return 0 };
    let Ok(mapping) = front_matter::tree(&document.text[yaml]) else { return usize::MAX };
    mapping.map_or(0, |mapping| mapping.iter().count() - front_matter::fields(&mapping).len())
}
