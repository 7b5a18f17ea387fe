//! The terms of a question: its words with their other forms, and pairs of characters in scripts
//! that do not space their words.

use std::collections::HashMap;

use super::language::Languages;
use super::postings::{Postings, UNSPACED};
use super::vocabulary::{self, Form, WordId};
use super::words;
use crate::search::folded_text::FoldedText;
use crate::search::index::Occurrence;
use crate::workspace::Note;

/// A single Han character says less than a pair does, and a pair of hiragana is mostly grammar.
const SINGLE_WEIGHT: f32 = 0.5;
const HIRAGANA_WEIGHT: f32 = 0.25;
/// How many of its most frequent words, and pairs of characters, stand for a text.
const LIKE_WORDS: usize = 80;
const LIKE_PAIRS: usize = 30;
/// How far each katakana is from its hiragana in Unicode.
const KANA_DISTANCE: u32 = 0x60;

pub struct Term {
    /// The word or the run of characters that it comes from.
    pub source: String,
    pub weight: f32,
    pub kind: Kind,
}

pub enum Kind {
    Word(Vec<Form>),
    /// One or two characters, as [`FoldedText`] has them.
    Characters(String),
}

/// Which stemmers apply to a question.
#[derive(Clone, Copy)]
pub struct Stemming {
    /// The languages of any of the notes. Each applies to the notes that are in it.
    all: Languages,
    /// The question's language, English, and those with their own script. These apply to every note.
    everywhere: Languages,
    /// The languages whose stop words are left out.
    stopping: Languages,
}

impl Stemming {
    pub fn new(text: &str, of_notes: Languages) -> Self {
        let mut stopped = Vec::new();
        words::each(text, |word| stopped.push(Languages::with_stop_word(&words::lower(word))));
        let language = (of_notes | Languages::ENGLISH).likeliest(stopped.into_iter());
        let stopping = language.unwrap_or(Languages::ENGLISH) | Languages::WITH_OWN_SCRIPT;
        let everywhere = stopping | Languages::ENGLISH;
        Self { all: of_notes | everywhere, everywhere, stopping }
    }

    /// Whether `word` says nothing of a topic. One in capitals, such as IT or US, does.
    pub fn stops(&self, word: &str) -> bool {
        let is_acronym = word.len() > 1 && word.bytes().all(|byte| byte.is_ascii_uppercase());
        !is_acronym && Languages::with_stop_word(&words::lower(word)).meets(self.stopping)
    }
}

impl Term {
    pub fn word(word: &str, weight: f32, stemming: Stemming) -> Self {
        let mut forms = vocabulary::forms(&words::lower(word), stemming.all);
        for form in forms.iter_mut().filter(|form| form.languages.meets(stemming.everywhere)) {
            form.languages = Languages::EVERY;
        }
        Self { source: word.into(), weight, kind: Kind::Word(forms) }
    }

    fn characters(run: &str, folded: &str, weight: f32) -> Self {
        Self { source: run.into(), weight, kind: Kind::Characters(format!(" {folded} ")) }
    }

    /// If this term is all kana, the same sounds with hiragana and katakana swapped.
    pub fn in_other_kana(&self) -> Option<Self> {
        let Kind::Characters(characters) = &self.kind else { return None };
        let other = |c: char| match c {
            ' ' | 'ー' => Some(c),
            '\u{3041}'..='\u{3096}' => char::from_u32(u32::from(c) + KANA_DISTANCE),
            '\u{30a1}'..='\u{30f6}' => char::from_u32(u32::from(c) - KANA_DISTANCE),
            _ => None,
        };
        let folded: String = characters.trim().chars().map(other).collect::<Option<_>>()?;
        Some(Self::characters(&self.source, &folded, self.weight))
    }

    /// Whether the folded `word` is one of its forms.
    pub fn has_form(&self, word: &str) -> bool {
        matches!(&self.kind, Kind::Word(forms) if forms.iter().any(|form| form.folded == word))
    }

    /// A note that has this term has one of these keys.
    pub fn keys(&self) -> Vec<WordId> {
        match &self.kind {
            Kind::Word(forms) => forms.iter().map(|form| form.id).collect(),
            Kind::Characters(_) => vec![UNSPACED],
        }
    }

    /// The nodes of `note` that have this term, in order.
    pub fn find(&self, note: &Note, postings: &Postings) -> Vec<Occurrence> {
        let mut found: Vec<Occurrence> = match &self.kind {
            Kind::Characters(_) if !postings.has_unspaced => return Vec::new(),
            Kind::Characters(folded) => return FoldedText::of(note).occurrences(folded.as_bytes()),
            Kind::Word(forms) => {
                let language = postings.language.unwrap_or(Languages::EVERY);
                let forms = forms.iter().filter(|form| form.languages.meets(language));
                forms.flat_map(|form| postings.find(form.id)).collect()
            }
        };
        found.sort_by_key(|occurrence| occurrence.node);
        let mut merged = Vec::with_capacity(found.len());
        found.into_iter().for_each(|occurrence| occurrence.add_to(&mut merged));
        merged
    }
}

/// Calls `visit` with each run of unspaced characters in `text`, and each folded term in it and its weight.
fn each_unspaced<'a>(text: &'a str, mut visit: impl FnMut(&'a str, &str, f32)) {
    let is_hiragana = |text: &str| text.chars().all(|c| matches!(c, ' ' | '\u{3041}'..='\u{309f}'));
    for run in words::unspaced_runs(text) {
        let folded = words::folded(run);
        let characters: Vec<&str> = folded.split(' ').collect();
        for pair in characters.windows(2).map(|pair| pair.join(" ")) {
            let weight = match (is_hiragana(&pair), pair.split(' ').any(is_hiragana)) {
                (true, _) => HIRAGANA_WEIGHT,
                (_, true) => SINGLE_WEIGHT,
                _ => 1.0,
            };
            visit(run, &pair, weight);
        }
        for &single in &characters {
            if single.starts_with(|c| matches!(c, '\u{3400}'..='\u{9fff}' | '\u{20000}'..)) {
                visit(run, single, SINGLE_WEIGHT);
            } else if characters.len() == 1 {
                visit(run, single, if is_hiragana(single) { HIRAGANA_WEIGHT } else { 1.0 });
            }
        }
    }
}

/// The terms of a `question`. Its stop words count only if it has no other words.
pub fn of_question(question: &str, stemming: Stemming) -> Vec<Term> {
    let (mut terms, mut seen, mut all) = (Vec::<Term>::new(), Vec::<String>::new(), Vec::new());
    each_unspaced(question, |run, folded, weight| {
        if !seen.iter().any(|other| other == folded) {
            seen.push(folded.into());
            terms.push(Term::characters(run, folded, weight));
        }
    });
    words::each(question, |word| all.push(word));
    let has_topic = !terms.is_empty() || all.iter().any(|word| !stemming.stops(word));
    for word in all.into_iter().filter(|word| !has_topic || !stemming.stops(word)) {
        let folded = words::folded(word);
        if !seen.contains(&folded) && !terms.iter().any(|term| term.has_form(&folded)) {
            terms.push(Term::word(word, 1.0, stemming));
        }
        seen.push(folded);
    }
    terms
}

/// The terms that stand for `text` in a search for others like it.
pub fn of_example(text: &str, stemming: Stemming) -> Vec<Term> {
    let (mut word_counts, mut pair_counts) = (HashMap::new(), HashMap::new());
    words::each(text, |word| {
        if word.len() > 2 && word.starts_with(char::is_alphabetic) && !stemming.stops(word) {
            *word_counts.entry(words::lower(word).into_owned()).or_insert(0.0) += 1.0;
        }
    });
    each_unspaced(text, |_, folded, weight| {
        if weight == 1.0 {
            *pair_counts.entry(folded.to_owned()).or_insert(0.0) += 1.0;
        }
    });
    let most_frequent = |counts: HashMap<String, f32>, most: usize| {
        let mut counts = Vec::from_iter(counts);
        // Of equally frequent words, the longer are likelier to be rare in other notes.
        counts.sort_by(|one, other| {
            other
                .1
                .total_cmp(&one.1)
                .then(other.0.len().cmp(&one.0.len()))
                .then(one.0.cmp(&other.0))
        });
        counts.into_iter().take(most).map(|(word, count)| (word, 1.0 + count.ln()))
    };
    let words = most_frequent(word_counts, LIKE_WORDS)
        .map(|(word, weight)| Term::word(&word, weight, stemming));
    let pairs = most_frequent(pair_counts, LIKE_PAIRS)
        .map(|(pair, weight)| Term::characters(&pair, &pair, weight));
    words.chain(pairs).collect()
}
