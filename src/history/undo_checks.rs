//! Checking the text that an undo produced in a file that has changed since.
//!
//! Every hunk can be in its right place and the result still be wrong: a property that was removed
//! may have been set again, or a restored line may now open a block that nothing closes.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;

use super::reverse_patch::ReversePatch;
use super::sections::{self, small_hash};
use crate::document::{Document, verify};
use crate::markdown::front_matter;
use crate::org::checkbox::COOKIE;
use crate::org::{blocks, keywords};
use crate::text::{self, Edit, NodeIndex, Position, strip_prefix_ignore_case};

/// What is wrong with `after`, which the `edits` that reverse `patch` made of `before`.
/// It completes the words "the undo would".
pub fn fault(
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
    let old_keywords = keyword_counts(before);
    let is_repeated = |(key, count): (u32, usize)| {
        count > old_keywords.get(&key).map_or(1, |&old| old)
            && !patch.repeated_keywords.contains(&key)
    };
    let old_ids = id_counts(before);
    if !edits.is_empty() && before.text == after.text {
        Some("change nothing")
    } else if !keeps_headings(patch, before, after, edits, &placed) {
        Some("make a heading of text, or text of a heading")
    } else if grows(unpaired_delimiters) {
        Some("leave a block, fence or drawer without its first or last line")
    } else if grows(misplaced_lines) {
        Some("leave a planning line or a property where Org ignores it")
    } else if grows(empty_drawers) {
        Some("leave an empty property drawer")
    } else if grows(repeated_properties) {
        Some("give an entry the same property twice")
    } else if front_matter_faults(after) > front_matter_faults(before)
        || keyword_counts(after).into_iter().any(is_repeated)
    {
        Some("repeat a key of the front matter, or break it")
    } else if id_counts(after)
        .iter()
        .any(|(id, &count)| count > old_ids.get(id).map_or(1, |&old| old))
    {
        Some("give two entries the same ID")
    } else {
        None
    }
}

/// The IDs that more nodes have after an undo than before it, over all its `files`.
pub fn restored_ids<'a>(files: impl Iterator<Item = (&'a Document, &'a Document)>) -> Vec<String> {
    let mut gained: BTreeMap<String, isize> = BTreeMap::new();
    for (document, sign) in files.flat_map(|(before, after)| [(before, -1), (after, 1)]) {
        for (id, count) in id_counts(document) {
            *gained.entry(id).or_default() += sign * count as isize;
        }
    }
    gained.into_iter().filter(|&(_, count)| count > 0).map(|(id, _)| id).collect()
}

/// Where the headlines with a cookie begin that hold, or come just before, any of `spans`; last first.
pub fn counters_over(document: &Document, spans: &[Range<usize>]) -> Vec<Position> {
    let nodes = spans
        .iter()
        .flat_map(|span| [span.start.saturating_sub(1), span.start])
        .map(|at| document.outline.node_at(at));
    let counters: BTreeSet<NodeIndex> = nodes
        .flat_map(|index| document.outline.lineage(index))
        .filter(|&index| COOKIE.is_match(document.heading_line(index)))
        .collect();
    counters
        .into_iter()
        .rev()
        .map(|index| document.position(document.outline[index].start))
        .collect()
}

/// How often an Org file has each `#+key:` above its first headline, by the key's hash.
pub fn keyword_counts(document: &Document) -> BTreeMap<u32, usize> {
    let mut counts = BTreeMap::new();
    if document.org().is_some() {
        let is_field =
            |key: &str| !keywords::is_affiliated(key) && !key.eq_ignore_ascii_case("TBLFM");
        for keyword in
            keywords::find(document.own_text(NodeIndex::FILE), &document.outline, is_field)
        {
            *counts.entry(small_hash(&keyword.key.to_lowercase())).or_default() += 1;
        }
    }
    counts
}

fn id_counts(document: &Document) -> HashMap<String, usize> {
    let visible = document.outline.nodes().filter_map(|node| Some(document.id(node)?.into_owned()));
    let mut counts = HashMap::new();
    for id in visible.chain(document.encrypted_ids().map(|(id, _)| id.to_owned())) {
        *counts.entry(id).or_default() += 1;
    }
    counts
}

/// Whether the headings outside the edits are the same, and those inside are as many as were recorded.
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

/// Whether one of the sorted `ranges` holds all of `span`.
fn covers(ranges: &[Range<usize>], span: Range<usize>) -> bool {
    ranges
        .get(ranges.partition_point(|range| range.end < span.end))
        .is_some_and(|range| range.start <= span.start)
}

/// The sum of `count` over the nodes. An entry that one of the `edited` ranges holds
/// is left out, because it comes or goes whole, with any faults that it had.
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

fn below_heading(document: &Document, node: NodeIndex) -> Range<usize> {
    document.heading(node).line_end..document.heading(node).own_end
}

/// How many lines of `node` open something that is not closed, or close something that is not open.
fn unpaired_delimiters(document: &Document, node: NodeIndex) -> usize {
    let section = below_heading(document, node);
    if let Some(markdown) = document.markdown() {
        return markdown.unclosed().iter().filter(|line| section.contains(&line.start)).count();
    }
    let blocks = blocks::scan(&document.text, section.clone());
    let ends: HashSet<usize> = blocks.closed.iter().map(|block| block.end).collect();
    let is_stray = |(span, line): &(Range<usize>, &str)| {
        (blocks::is_drawer_end(line)
            || strip_prefix_ignore_case(line.trim_start(), "#+end_").is_some())
            && !ends.contains(&span.end)
            && !blocks.is_verbatim(span.start)
    };
    blocks.unclosed.len() + text::lines(&document.text, section).filter(is_stray).count()
}

fn misplaced_lines(document: &Document, node: NodeIndex) -> usize {
    document
        .org()
        .map_or(0, |org| org.meta(node).strays(&document.text, below_heading(document, node)))
}

fn empty_drawers(document: &Document, node: NodeIndex) -> usize {
    document.org().map_or(0, |org| {
        usize::from(document.text[org.meta(node).drawer.clone()].lines().count() == 2)
    })
}

fn repeated_properties(document: &Document, node: NodeIndex) -> usize {
    let Some(org) = document.org() else { return 0 };
    let mut seen = HashSet::new();
    let keys = org.meta(node).property_lines(&document.text).map(|(key, _)| key);
    keys.filter(|key| !key.ends_with('+') && !seen.insert(key.to_uppercase())).count()
}

/// How many keys of the YAML front matter are repeated. Broken YAML counts as worse than any number.
fn front_matter_faults(document: &Document) -> usize {
    let Some(yaml) = document.markdown().and_then(|markdown| markdown.yaml()) else { return 0 };
    let Ok(mapping) = front_matter::tree(&document.text[yaml]) else { return usize::MAX };
    mapping.map_or(0, |mapping| mapping.iter().count() - front_matter::fields(&mapping).len())
}
