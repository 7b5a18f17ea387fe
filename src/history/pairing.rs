//! This file pairs each heading of a document before a change with the same heading after it.
//!
//! A transaction knows the pairs for its own edits. For the edits of save hooks they are guessed.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

use super::node_path::title_hash;
use super::sections;
use crate::document::Document;
use crate::text::{NodeIndex, NodeRange};

/// After this long the diff stops looking for the best match, and gives fewer pairs.
const DIFF_TIMEOUT: Duration = Duration::from_millis(150);

/// A heading's index before the change, and after it.
pub type Pair = (NodeIndex, NodeIndex);
/// A range of headings before the change, and the range that took its place.
pub type RangePair = (NodeRange, NodeRange);

/// Returns the headings that stayed, in document order. They are those of `kept` if it is given,
/// and otherwise a guess. Encrypted entries are always paired, so that no hunk holds the
/// placeholder of one.
pub fn pairs(before: &Document, after: &Document, kept: Option<&[Pair]>) -> Vec<Pair> {
    let encrypted = |document: &Document| -> Vec<NodeIndex> {
        document.placeholders().map(|line| document.outline.node_at(line.start)).collect()
    };
    let (old, new) = (encrypted(before), encrypted(after));
    // The counts differ if a save hook has added or removed the tag that marks an encrypted entry.
    let mut pairs =
        if old.len() == new.len() { old.into_iter().zip(new).collect() } else { vec![] };
    let mut fill = |find: &dyn Fn(RangePair) -> Vec<Pair>| {
        let found: Vec<Pair> = gaps(before, after, &pairs).flat_map(find).collect();
        pairs.extend(found);
        pairs.sort();
    };
    if let Some(kept) = kept {
        fill(&|(old, new)| {
            let from = kept.partition_point(|pair| pair.0 < old.start);
            let within = kept[from..].iter().take_while(|pair| pair.0 < old.end);
            within.filter(|pair| new.contains(pair.1)).copied().collect()
        });
        return pairs;
    }
    let level = |document: &Document, index: NodeIndex| document.outline[index].level;
    // Unchanged sections are paired first, then headings with the same title, then renamed ones.
    fill(&|ranges| {
        common(before, after, ranges, |document, index| sections::text(document, index))
    });
    fill(&|ranges| {
        common(before, after, ranges, |document, at| {
            (level(document, at), title_hash(document, at))
        })
    });
    fill(&|(old, new)| {
        let renamed =
            old.clone().map(|at| level(before, at)).eq(new.clone().map(|at| level(after, at)));
        if renamed { old.zip(new).collect() } else { Vec::new() }
    });
    pairs
}

/// Returns the ranges of unpaired headings that lie between `pairs`.
pub fn gaps(
    before: &Document,
    after: &Document,
    pairs: &[Pair],
) -> impl Iterator<Item = RangePair> {
    let end = (before.outline.end(), after.outline.end());
    let mut from = (NodeIndex::FIRST_HEADING, NodeIndex::FIRST_HEADING);
    pairs.iter().copied().chain([end]).filter_map(move |(old, new)| {
        let ranges = (from.0.until(old), from.1.until(new));
        from = (old + 1, new + 1);
        (!ranges.0.is_empty() || !ranges.1.is_empty()).then_some(ranges)
    })
}

/// Pairs the longest common subsequence of the two ranges, comparing headings by `key`.
fn common<'a, K: Ord + std::hash::Hash>(
    before: &'a Document,
    after: &'a Document,
    (mut old, mut new): RangePair,
    key: impl Fn(&'a Document, NodeIndex) -> K,
) -> Vec<Pair> {
    let same = |&(old, new): &Pair| key(before, old) == key(after, new);
    let mut pairs: Vec<Pair> = old.clone().zip(new.clone()).take_while(same).collect();
    (old.start, new.start) = (old.start + pairs.len(), new.start + pairs.len());
    let tail = old.clone().rev().zip(new.clone().rev()).take_while(same).count();
    let olds: Vec<K> = old.start.until(old.end - tail).map(|index| key(before, index)).collect();
    let news: Vec<K> = new.start.until(new.end - tail).map(|index| key(after, index)).collect();
    let deadline = Some(Instant::now() + DIFF_TIMEOUT);
    for op in similar::capture_diff_slices_deadline(Algorithm::Myers, &olds, &news, deadline) {
        let (removed, added) = (op.old_range().len(), op.new_range().len());
        if op.tag() == DiffTag::Equal {
            pairs.extend(old.clone().zip(new.clone()).take(removed));
        }
        (old.start, new.start) = (old.start + removed, new.start + added);
    }
    pairs.extend(old.zip(new));
    pairs
}

/// Returns whether other pairs would fit as well as the guessed `pairs`. That is so if an added or
/// removed heading has the same title as a nearby one. It is also so if a heading has moved,
/// because the headings that it passed may have moved instead.
pub fn is_ambiguous(before: &Document, after: &Document, pairs: &[Pair]) -> bool {
    let has_same_title_nearby = |document: &Document, range: NodeRange| {
        let titles: HashSet<u32> = range.clone().map(|index| title_hash(document, index)).collect();
        let above = NodeIndex::FIRST_HEADING.until(range.start).rev().take(range.len());
        let mut nearby = above.chain(range.end.until(document.outline.end()).take(range.len()));
        nearby.any(|index| titles.contains(&title_hash(document, index)))
    };
    let ranges = || gaps(before, after, pairs);
    let removed: HashSet<u32> =
        ranges().flat_map(|(old, _)| old).map(|index| title_hash(before, index)).collect();
    ranges().flat_map(|(_, new)| new).any(|index| removed.contains(&title_hash(after, index)))
        || ranges().any(|(old, new)| {
            has_same_title_nearby(before, old) || has_same_title_nearby(after, new)
        })
}
