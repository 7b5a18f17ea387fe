//! Joining the ranking by words and the similarities by meaning into one order.
//!
//! The best hits of each kind get scores from 0 to 1, and a section's two scores are averaged. That
//! ranks better than combining the places alone, which forgets how far ahead a hit was.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::meaning::Meaning;
use super::relevance::{self, Candidates, Hit, MOST_HITS, Subject, TitleMatch};
use crate::workspace::{Node, Note};

/// A section that is less similar than this is no hit by meaning, even among few notes.
const LEAST_SIMILARITY: f32 = 0.1;

/// The best hits by words and by meaning together. `meaning` is that of `notes`, and the
/// `candidates` are some of those, in the same order.
pub fn fuse(
    by_words: &[Hit],
    meaning: &Meaning,
    notes: &[Arc<Note>],
    candidates: &Candidates,
    subject: &Subject,
) -> Vec<Hit> {
    if !meaning.has_similarities() {
        return without_twins(by_words.to_vec(), candidates);
    }
    let mut rest = notes.iter().enumerate();
    let place = |it: &Arc<Note>| rest.find(|(_, note)| Arc::ptr_eq(note, it));
    let places: Vec<usize> =
        candidates.notes.iter().map_while(place).map(|(place, _)| place).collect();

    let mut fused = HashMap::new();
    for hit in scaled(by_words) {
        // A section that the model has not read must not lose to those that it has.
        let is_read = meaning.similarity(places[hit.note], hit.node).is_some();
        let score = if is_read { hit.score / 2.0 } else { hit.score };
        fused.insert((hit.note, hit.node), Hit { score, ..hit });
    }
    for hit in scaled(&by_meaning(meaning, candidates, &places, subject)) {
        fused.entry((hit.note, hit.node)).or_insert(Hit { score: 0.0, ..hit }).score +=
            hit.score / 2.0;
    }
    let mut hits: Vec<Hit> = fused.into_values().collect();
    hits.sort_unstable_by(Hit::order);
    hits.truncate(MOST_HITS);
    without_twins(hits, candidates)
}

/// A note and a first heading that repeats its name look like one hit, so only the better one is kept.
fn without_twins(mut hits: Vec<Hit>, candidates: &Candidates) -> Vec<Hit> {
    let mut seen = HashSet::new();
    hits.retain(|hit| {
        let node = Node::new(&candidates.notes[hit.note], hit.node);
        let stands_for_note = !hit.node.is_heading() || node.repeats_note_name();
        !stands_for_note || seen.insert(hit.note)
    });
    hits
}

/// The best hits by meaning alone. `places` has the place of each candidate among all notes.
fn by_meaning(
    meaning: &Meaning,
    candidates: &Candidates,
    places: &[usize],
    subject: &Subject,
) -> Vec<Hit> {
    let mut hits = Vec::new();
    for (note, &place) in places.iter().enumerate() {
        let candidate = candidates.get(note);
        let is_wanted = candidate.wants(subject);
        for node in candidate.note.document.outline.nodes().filter(|&node| is_wanted(node)) {
            let hit = |score| Hit { note, node, score, title: TitleMatch::None };
            hits.extend(meaning.similarity(place, node).map(hit));
        }
    }
    // Some models find any two texts quite similar, so a score counts from that of a typical section.
    let (mut floor, middle) = (LEAST_SIMILARITY, hits.len() / 2);
    if middle > MOST_HITS {
        floor = floor.max(hits.select_nth_unstable_by(middle, Hit::order).1.score);
    }
    hits.retain_mut(|hit| {
        hit.score = (hit.score - floor) * candidates.get(hit.note).share();
        hit.score > 0.0
    });
    relevance::best(hits)
}

/// Scales the scores so that the best is 1, and a section that only just missed the list is 0.
fn scaled(hits: &[Hit]) -> impl Iterator<Item = Hit> {
    let scores = || hits.iter().map(|hit| hit.score);
    let low = if hits.len() < MOST_HITS { 0.0 } else { scores().fold(f32::MAX, f32::min) };
    let range = scores().fold(0.0, f32::max) - low;
    let scale = move |score: f32| if range > 0.0 { (score - low) / range } else { 1.0 };
    hits.iter().map(move |&hit| Hit { score: scale(hit.score), ..hit })
}
