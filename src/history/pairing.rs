//! Which headings of a document are the same nodes after a change.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

use super::node_path::title_hash;
use super::sections;
use crate::document::Document;
use crate::text::{NodeIndex, NodeRange};

/// After this long the comparison settles for fewer pairs.
const PATIENCE: Duration = Duration::from_millis(150);

/// A heading's index before the change, and after it.
pub type Pair = (NodeIndex, NodeIndex);
/// A run of headings before the change, and the run in its place after it.
pub type Runs = (NodeRange, NodeRange);

/// The headings that stayed, rising in both documents: those of `kept`, or else a guess.
/// Encrypted entries always stay, so that no hunk holds a placeholder.
pub fn pairs(before: &Document, after: &Document, kept: Option<&[Pair]>) -> Vec<Pair> {
    let encrypted = |document: &Document| -> Vec<NodeIndex> {
        document.placeholders().map(|line| document.outline.node_at(line.start)).collect()
    };
    let (old, new) = (encrypted(before), encrypted(after));
    // The numbers differ if a save hook has tagged or untagged an entry.
    let mut pairs =
        if old.len() == new.len() { old.into_iter().zip(new).collect() } else { vec![] };
    let mut fill = |find: &dyn Fn(Runs) -> Vec<Pair>| {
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
    fill(&|runs| common(before, after, runs, |document, index| sections::text(document, index)));
    fill(&|runs| {
        common(before, after, runs, |document, at| (level(document, at), title_hash(document, at)))
    });
    fill(&|(old, new)| {
        let renamed =
            old.clone().map(|at| level(before, at)).eq(new.clone().map(|at| level(after, at)));
        if renamed { old.zip(new).collect() } else { Vec::new() }
    });
    pairs
}

/// The runs of headings that lie between `pairs`.
pub fn gaps(before: &Document, after: &Document, pairs: &[Pair]) -> impl Iterator<Item = Runs> {
    let end = (before.outline.end(), after.outline.end());
    let mut from = (NodeIndex::FIRST_HEADING, NodeIndex::FIRST_HEADING);
    pairs.iter().copied().chain([end]).filter_map(move |(old, new)| {
        let runs = (from.0.until(old), from.1.until(new));
        from = (old + 1, new + 1);
        (!runs.0.is_empty() || !runs.1.is_empty()).then_some(runs)
    })
}

/// The longest sequence of headings in both `runs` that have the same `key`.
fn common<'a, K: Ord + std::hash::Hash>(
    before: &'a Document,
    after: &'a Document,
    (mut old, mut new): Runs,
    key: impl Fn(&'a Document, NodeIndex) -> K,
) -> Vec<Pair> {
    let same = |&(old, new): &Pair| key(before, old) == key(after, new);
    let mut pairs: Vec<Pair> = old.clone().zip(new.clone()).take_while(same).collect();
    (old.start, new.start) = (old.start + pairs.len(), new.start + pairs.len());
    let tail = old.clone().rev().zip(new.clone().rev()).take_while(same).count();
    let olds: Vec<K> = old.start.until(old.end - tail).map(|index| key(before, index)).collect();
    let news: Vec<K> = new.start.until(new.end - tail).map(|index| key(after, index)).collect();
    let deadline = Some(Instant::now() + PATIENCE);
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

/// Whether guessed `pairs` could as well be otherwise, because a heading that came or went has the
/// title of one nearby that stayed, or because one has moved and the others may have moved instead.
pub fn is_ambiguous(before: &Document, after: &Document, pairs: &[Pair]) -> bool {
    let has_namesake = |document: &Document, run: NodeRange| {
        let titles: HashSet<u32> = run.clone().map(|index| title_hash(document, index)).collect();
        let above = NodeIndex::FIRST_HEADING.until(run.start).rev().take(run.len());
        let mut nearby = above.chain(run.end.until(document.outline.end()).take(run.len()));
        nearby.any(|index| titles.contains(&title_hash(document, index)))
    };
    let runs = || gaps(before, after, pairs);
    let removed: HashSet<u32> =
        runs().flat_map(|(old, _)| old).map(|index| title_hash(before, index)).collect();
    runs().flat_map(|(_, new)| new).any(|index| removed.contains(&title_hash(after, index)))
        || runs().any(|(old, new)| has_namesake(before, old) || has_namesake(after, new))
}
