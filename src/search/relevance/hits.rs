//! The sections that a search has found, and their order.

use crate::text::NodeIndex;

/// The most hits that a search gives.
pub const MOST_HITS: usize = 100;
/// Each further section of one note keeps this share of the score of the one before.
const SAME_NOTE_SHARE: f32 = 0.75;
/// After so many sections of one note, the scores of the rest are also halved.
const FEW_SECTIONS: usize = 3;

#[derive(Clone, Copy, Debug)]
pub struct Hit {
    /// The index of its note among the candidates.
    pub note: usize,
    pub node: NodeIndex,
    pub score: f32,
    pub title: TitleMatch,
}

impl Hit {
    /// Puts the better hit first.
    pub fn order(&self, other: &Self) -> std::cmp::Ordering {
        let by_score = other.title.cmp(&self.title).then(other.score.total_cmp(&self.score));
        by_score.then((self.note, self.node).cmp(&(other.note, other.node)))
    }
}

/// How far the question is a title of a node. A better match comes first, whatever the scores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TitleMatch {
    None,
    /// The two differ only in stop words, endings, typos and order.
    SameWords,
    Exact,
}

/// The best of `hits`, in order. One note's sections do not crowd out the other notes.
pub fn best(mut hits: Vec<Hit>) -> Vec<Hit> {
    let order = Hit::order;
    hits.sort_unstable_by(|one, other| one.note.cmp(&other.note).then_with(|| order(one, other)));
    for of_note in hits.chunk_by_mut(|one, other| one.note == other.note) {
        for (nth, hit) in of_note.iter_mut().enumerate().skip(1) {
            hit.score *= SAME_NOTE_SHARE.powi(nth.min(MOST_HITS) as i32);
            hit.score *= if nth < FEW_SECTIONS { 1.0 } else { 0.5 };
            hit.title = TitleMatch::None;
        }
    }
    if hits.len() > MOST_HITS {
        hits.select_nth_unstable_by(MOST_HITS, order);
        hits.truncate(MOST_HITS);
    }
    hits.sort_unstable_by(order);
    hits
}
