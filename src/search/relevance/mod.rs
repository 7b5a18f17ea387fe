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
pub(super) use self::postings::Postings;
use self::postings::Totals;
use self::score::Scorer;
pub use self::score::{Candidates, Subject};
pub(super) use self::snippet::prose;
use self::terms::{Kind, Stemming, Term};
use super::index::{Occurrence, searched_text};
use super::lookup::Lookup;
use crate::document::loose_title;
use crate::error::{Code, Result, invalid};
use crate::workspace::{Node, Notes, Workspace};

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

/// The notes being searched, and their index.
struct Corpus<'a>(&'a Notes, Arc<Lookup<Postings>>);

/// The place of each note that may have a term. With it come the terms that it has, each with the
/// nodes that have it.
type Found = Vec<(usize, Vec<(usize, Vec<Occurrence>)>)>;

impl<'a> Corpus<'a> {
    fn new(workspace: &Workspace, notes: &'a Notes) -> Result<Self> {
        Ok(Self(notes, Lookup::of(workspace, notes)?))
    }

    /// Where the `terms` occur, and how many nodes have each.
    fn find(&self, terms: &[Term]) -> (Found, Vec<usize>) {
        let in_note = |place: usize| {
            let (note, postings) = (&self.0[place], Postings::of(&self.0[place]));
            let found = terms.iter().map(|term| term.find(note, postings)).enumerate();
            (place, found.filter(|(_, found)| !found.is_empty()).collect())
        };
        let places = self.1.candidates(terms.iter().flat_map(Term::keys));
        let found: Found = places.into_par_iter().with_min_len(32).map(in_note).collect();
        let mut counts = vec![0; terms.len()];
        found.iter().flat_map(|(_, all)| all).for_each(|(nth, nodes)| counts[*nth] += nodes.len());
        (found, counts)
    }

    /// The nearest word to `typo` that the notes have and, of several, the most frequent.
    fn correction(&self, typo: &str) -> Option<String> {
        let near = vocabulary::near(typo).into_iter().map(|(slips, word, id)| {
            let notes = self.1.candidates([id]).into_iter().map(|place| &self.0[place]);
            let count: usize = notes.map(|note| Postings::of(note).find(id).count()).sum();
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
pub fn rank(
    workspace: &Workspace,
    candidates: &Candidates,
    all: &Notes,
    subject: &Subject,
) -> Result<Ranking> {
    // The vocabulary has a note's words only once it is indexed.
    let (whole, corpus) =
        (Corpus::new(workspace, all)?, Corpus::new(workspace, &candidates.notes)?);
    let Totals { nodes, nodes_with_words, words, languages } = corpus.1.size;
    let languages = languages.map_or(Languages::ENGLISH, |all| all | Languages::ENGLISH);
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
    let is_unknown =
        |term: &Term| whole.find(&[Term::word(&term.source, term.weight, stemming)]).1 == [0];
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
    let was_asked = question.is_some() && !candidates.notes.is_empty();
    let sources = terms.iter().filter(|_| was_asked).map(|term| term.source.clone());
    let mut unmatched: Vec<String> = sources.filter(|source| !is_matched(source)).collect();
    unmatched.dedup();

    let (nodes, mean_length) = (nodes as f32, words as f32 / nodes_with_words.max(1) as f32);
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
    let notes = found.par_iter().with_min_len(32);
    let hits =
        notes.flat_map_iter(|(place, found)| scorer.hits(*place, candidates.get(*place), found));
    Ok(Ranking { hits: best(hits.collect()), corrected, unmatched, terms })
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
