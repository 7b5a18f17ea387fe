//! Ranking sections by how well their words answer a question.
//!
//! Each note keeps its own postings, which number their words by one shared vocabulary. A question's
//! words are looked up there for their other forms, so the notes are never stemmed.

mod hits;
mod language;
mod postings;
mod score;
mod snippet;
mod terms;
mod vocabulary;
mod words;

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;

pub use self::hits::{Hit, MOST_HITS, TitleMatch, best};
use self::language::Languages;
use self::postings::Postings;
use self::score::Scorer;
pub use self::score::{Candidate, Subject};
pub(super) use self::snippet::prose;
use self::terms::{Kind, Stemming, Term};
use super::index::{Occurrence, searched_text};
use crate::document::loose_title;
use crate::error::{Code, Result, invalid};
use crate::workspace::{Node, Note};

/// A corrected word may be a wrong guess.
const CORRECTED_WEIGHT: f32 = 0.7;
const MOST_WORDS: usize = 200;
const QUESTION_BYTES: usize = 4_000;
/// How much of a subtree is read as an example.
const EXAMPLE_BYTES: usize = 1 << 16;

pub struct Ranking {
    /// Up to [`MOST_HITS`], best first.
    pub hits: Vec<Hit>,
    /// Each typo, with the word that was searched for in its place.
    pub corrected: BTreeMap<String, String>,
    /// The words that none of the searched notes has.
    pub unmatched: Vec<String>,
    /// Each term, with what a match of it is worth.
    terms: Vec<(Term, f32)>,
}

/// Fails if `question` is empty or too long.
pub fn check(question: &str) -> Result<()> {
    if question.len() > QUESTION_BYTES || question.split_whitespace().count() > MOST_WORDS {
        return Err(Code::LimitExceeded
            .error(format!("`query` may have up to {MOST_WORDS} words and {QUESTION_BYTES} bytes"))
            .suggest(["Ask more briefly, or give a note's address as `like`"]));
    }
    if !question.contains(char::is_alphanumeric) {
        return Err(invalid("`query` has no word in it")
            .suggest(["Find punctuation and symbols with org-grep"]));
    }
    Ok(())
}

/// The notes being searched, each with its postings.
struct Corpus<'a>(Vec<(&'a Candidate, &'a Postings)>);

/// For each note, the terms that it has, each with the nodes that have it.
type Found = Vec<Vec<(usize, Vec<Occurrence>)>>;

impl Corpus<'_> {
    /// Where the `terms` occur, and how many nodes have each.
    fn find(&self, terms: &[Term]) -> (Found, Vec<usize>) {
        let in_note = |(candidate, postings): &(&Candidate, &Postings)| {
            let of_term = |(nth, term): (usize, &Term)| {
                Some((nth, term.find(&candidate.note, postings)))
                    .filter(|(_, found)| !found.is_empty())
            };
            terms.iter().enumerate().filter_map(of_term).collect()
        };
        let found: Found = self.0.par_iter().with_min_len(32).map(in_note).collect();
        let mut counts = vec![0; terms.len()];
        found.iter().flatten().for_each(|(nth, nodes)| counts[*nth] += nodes.len());
        (found, counts)
    }

    /// The nearest word to `typo` that the notes have and, of several, the most frequent.
    fn correction(&self, typo: &str) -> Option<String> {
        let near = vocabulary::near(typo).into_iter().map(|(slips, word, id)| {
            let count: usize = self.0.iter().map(|(_, postings)| postings.find(id).count()).sum();
            (slips, std::cmp::Reverse(count), word)
        });
        near.filter(|(_, count, _)| count.0 > 0).min().map(|(.., word)| word)
    }
}

/// The titles and text of the subtree of `node`.
fn example_text(node: &Node) -> String {
    let (mut text, document, stem) = (String::new(), node.document(), node.note.stem());
    for index in document.outline.subtree(node.index).filter(|&index| !document.is_encrypted(index))
    {
        document.names(index, &stem).iter().for_each(|name| text.extend([name, "\n"]));
        searched_text(&node.note, index, |part| {
            text.extend([&part[..part.floor_char_boundary(EXAMPLE_BYTES)], "\n"])
        });
        if text.len() > EXAMPLE_BYTES {
            break;
        }
    }
    text
}

/// Ranks the sections of `candidates`. A word that any of `all` notes has is not taken for a typo.
pub fn rank(candidates: &[Candidate], all: &[Arc<Note>], subject: &Subject) -> Ranking {
    let corpus = Corpus(
        candidates.par_iter().with_min_len(8).map(|it| (it, Postings::of(&it.note))).collect(),
    );
    let languages = corpus.0.iter().filter_map(|(_, postings)| postings.language);
    let languages = languages.fold(Languages::ENGLISH, |all, language| all | language);
    let (text, question) = match subject {
        Subject::Question(question) => (String::from(*question), Some(*question)),
        Subject::Like(node) => (example_text(node), None),
    };
    let stemming = Stemming::new(&text, languages);
    let mut terms = if question.is_some() {
        terms::of_question(&text, stemming)
    } else {
        terms::of_example(&text, stemming)
    };
    let (mut found, mut counts) = corpus.find(&terms);

    let (mut corrected, mut is_changed) = (BTreeMap::new(), false);
    let is_unknown = |term: &Term| {
        // The vocabulary has a note's words only once its postings are made.
        let notes = || all.par_iter().with_min_len(32);
        notes().for_each(|note| _ = Postings::of(note));
        let term = Term::word(&term.source, term.weight, stemming);
        notes().all(|note| term.find(note, Postings::of(note)).is_empty())
    };
    for (term, _) in
        terms.iter_mut().zip(&counts).filter(|(_, count)| **count == 0 && question.is_some())
    {
        if let Some(other) = term.in_other_kana() {
            (*term, is_changed) = (other, true);
        } else if matches!(term.kind, Kind::Word(_))
            && is_unknown(term)
            && let Some(word) = corpus.correction(&term.source)
        {
            let typo = std::mem::replace(term, Term::word(&word, CORRECTED_WEIGHT, stemming));
            corrected.insert(typo.source, word);
            is_changed = true;
        }
    }
    if is_changed {
        (found, counts) = corpus.find(&terms);
    }
    let is_matched = |source: &str| {
        terms.iter().zip(&counts).any(|(term, count)| *count > 0 && term.source == source)
    };
    let was_asked = question.is_some() && !candidates.is_empty();
    let sources = terms.iter().filter(|_| was_asked).map(|term| term.source.clone());
    let mut unmatched: Vec<String> = sources.filter(|source| !is_matched(source)).collect();
    unmatched.dedup();

    let lengths = || corpus.0.iter().flat_map(|(_, postings)| &postings.lengths);
    let nodes = lengths().count() as f32;
    let mean_length = lengths().map(|&length| u64::from(length)).sum::<u64>() as f32
        / lengths().filter(|&&length| length > 0).count().max(1) as f32;
    let worth = |(term, count): (Term, usize)| {
        let rarity = (1.0 + (nodes - count as f32 + 0.5) / (count as f32 + 0.5)).ln();
        let worth = term.weight * rarity;
        (term, worth)
    };
    let terms: Vec<(Term, f32)> = terms.into_iter().zip(counts).map(worth).collect();
    let scorer = Scorer {
        terms: &terms,
        mean_length: mean_length.max(1.0),
        subject,
        stemming,
        title: question.map(loose_title),
    };
    let notes = corpus.0.par_iter().zip(&found).enumerate().with_min_len(32);
    let hits = notes.flat_map_iter(|(nth, (&(candidate, postings), found))| {
        scorer.hits(nth, candidate, postings, found)
    });
    Ranking { hits: best(hits.collect()), corrected, unmatched, terms }
}

impl Ranking {
    /// Whether there were any words to search for.
    pub fn has_terms(&self) -> bool {
        !self.terms.is_empty()
    }

    /// The prose of `node` around the words that were searched for.
    pub fn snippet(&self, node: &Node) -> String {
        snippet::of(node, &Vec::from_iter(self.terms.iter().map(|(term, worth)| (term, *worth))))
    }
}
