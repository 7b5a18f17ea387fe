//! Scoring the sections of one note by BM25F.
//!
//! A section's text, its own title, and the titles above it are the three fields. Only the text is
//! judged by its length.

use std::sync::Arc;

use super::hits::{Hit, TitleMatch};
use super::postings::Postings;
use super::terms::{Stemming, Term};
use super::words;
use crate::document::loose_title;
use crate::search::index::{LENGTH_BIAS, Occurrence, SATURATION};
use crate::text::NodeIndex;
use crate::workspace::{Node, Note, Notes};

/// How many words of text a word is worth in a section's own title, and in a title above it.
const TITLE_WEIGHT: f32 = 2.5;
const CONTEXT_WEIGHT: f32 = 1.5;
/// An archive is rarely what is wanted.
const ARCHIVE_WEIGHT: f32 = 0.6;

/// What to search for.
pub enum Subject<'a> {
    Question(&'a str),
    /// Sections like this node. Its own subtree is left out.
    Like(&'a Node),
}

/// The notes to search and, if only some of their nodes are wanted, whether each one is.
pub struct Candidates {
    pub notes: Notes,
    pub wanted: Option<Vec<Vec<bool>>>,
}

impl Candidates {
    pub fn get(&self, place: usize) -> Candidate<'_> {
        Candidate { note: &self.notes[place], wanted: self.wanted.as_ref().map(|all| &all[place]) }
    }
}

#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub note: &'a Arc<Note>,
    wanted: Option<&'a Vec<bool>>,
}

impl<'a> Candidate<'a> {
    /// Tells whether one of its nodes may be a hit for `subject`.
    pub fn wants(self, subject: &Subject) -> impl Fn(NodeIndex) -> bool + use<'a> {
        let own = match subject {
            Subject::Like(example) if example.note.path == self.note.path => {
                Some(self.note.document.outline.subtree(example.index))
            }
            _ => None,
        };
        move |node| {
            self.wanted.is_none_or(|wanted| wanted[node])
                && !own.as_ref().is_some_and(|own| own.contains(node))
        }
    }

    /// The share of their scores that its hits keep.
    pub fn share(&self) -> f32 {
        if self.note.is_archive() { ARCHIVE_WEIGHT } else { 1.0 }
    }
}

pub(super) struct Scorer<'a> {
    /// Each term, with what a match of it is worth.
    pub terms: &'a [(Term, f32)],
    pub mean_length: f32,
    pub subject: &'a Subject<'a>,
    pub stemming: Stemming,
    /// The question, in the form in which titles are compared.
    pub title: Option<String>,
}

impl Scorer<'_> {
    /// The nodes of one note that have any term themselves, given where the terms were `found` in it.
    pub fn hits(
        &self,
        nth: usize,
        candidate: Candidate,
        found: &[(usize, Vec<Occurrence>)],
    ) -> Vec<Hit> {
        if found.is_empty() {
            return Vec::new();
        }
        let (note, postings) = (candidate.note, Postings::of(candidate.note));
        let count = postings.lengths.len();
        let outline = &note.document.outline;
        let (mut scores, mut has_term, mut title_terms) =
            (vec![0.0; count], vec![false; count], vec![0; count]);
        let (mut weights, mut is_titled) = (vec![0.0; count], vec![false; count]);
        for (term, occurrences) in found {
            weights.fill(0.0);
            is_titled.fill(false);
            for &Occurrence { node, in_title, count } in occurrences {
                let length = postings.lengths[node.0] as f32 / self.mean_length;
                weights[node] = count as f32 / (1.0 - LENGTH_BIAS + LENGTH_BIAS * length);
                (has_term[node], is_titled[node]) = (true, in_title > 0);
                title_terms[node] += usize::from(in_title > 0);
            }
            for node in outline.nodes() {
                if is_titled[node] {
                    weights[node] += TITLE_WEIGHT;
                } else if is_titled[outline[node].parent] {
                    weights[node] += CONTEXT_WEIGHT;
                    is_titled[node] = true;
                }
                scores[node] += self.terms[*term].1 * weights[node] / (weights[node] + SATURATION);
            }
        }
        let (is_wanted, share) = (candidate.wants(self.subject), candidate.share());
        let is_hit = |&node: &NodeIndex| has_term[node] && is_wanted(node);
        let hit = |node: NodeIndex| {
            let may_be_title = title_terms[node] == self.terms.len();
            let title = if may_be_title { self.title_match(note, node) } else { TitleMatch::None };
            Hit { note: nth, node, score: share * scores[node], title }
        };
        outline.nodes().filter(is_hit).map(hit).collect()
    }

    fn title_match(&self, note: &Note, node: NodeIndex) -> TitleMatch {
        let Some(question) = &self.title else { return TitleMatch::None };
        let of_name = |name: &str| {
            let (mut covered, mut has_others) = (vec![false; self.terms.len()], false);
            words::each(name, |word| {
                if !has_others {
                    let folded = words::folded(word);
                    match self.terms.iter().position(|(term, _)| term.has_form(&folded)) {
                        Some(nth) => covered[nth] = true,
                        None => has_others = !self.stemming.stops(word),
                    }
                }
            });
            match !has_others && covered.iter().all(|&covered| covered) {
                _ if loose_title(name) == *question => TitleMatch::Exact,
                true if words::unspaced_runs(name).next().is_none() => TitleMatch::SameWords,
                _ => TitleMatch::None,
            }
        };
        let stem = note.stem();
        note.document
            .names(node, &stem)
            .iter()
            .map(|name| of_name(name))
            .max()
            .unwrap_or(TitleMatch::None)
    }
}
