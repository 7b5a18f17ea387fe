//! Exact full-text search: finding words and phrases, and ranking their nodes by BM25.

use std::collections::BTreeSet;

use memchr::memmem::Finder;

use super::fold::Folded;
use super::folded_text::{self, FoldedText};
use super::index::{LENGTH_BIAS, Occurrence, SATURATION};
use super::lookup::{self, Keys, Latest, Lookup};
use crate::document::EXCERPT_BYTES;
use crate::error::{Code, Result, invalid};
use crate::org::blocks::{drawer_name, is_drawer_end};
use crate::text::{NodeIndex, lines, range_in, words_or_quotes};
use crate::workspace::{Node, Note};

/// How many words of text a word of a title is worth.
const TITLE_WEIGHT: f32 = 5.0;
const MOST_TERMS: usize = 32;
/// How far into a node a snippet is looked for.
const SNIPPET_REACH: usize = 1 << 18;

/// The index of the folded words.
pub struct Words;

/// How many nodes some notes have, and how long their folded text is.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    nodes: usize,
    bytes: usize,
}

impl std::ops::Add for Extent {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { nodes: self.nodes + other.nodes, bytes: self.bytes + other.bytes }
    }
}

impl Keys for Words {
    const WORK: &str = "Indexing the words";
    type Size = Extent;

    fn each(note: &Note, visit: impl FnMut(u32)) {
        keys(FoldedText::of(note).words()).for_each(visit);
    }

    fn size(note: &Note) -> Extent {
        let (text, nodes) = (FoldedText::of(note), note.document.outline.nodes());
        Extent { nodes: nodes.len(), bytes: nodes.map(|node| text.len(node) as usize).sum() }
    }

    fn latest() -> &'static Latest<Self> {
        static LATEST: Latest<Words> = Latest::<Words>::new(None);
        &LATEST
    }
}

/// The key of each of `words` that is neither empty nor a prefix.
fn keys<'a>(words: impl Iterator<Item = &'a [u8]>) -> impl Iterator<Item = u32> {
    words.filter(|word| matches!(word, [_, .., b' '])).map(lookup::key)
}

/// The words of a search. One with punctuation in it, or several in quotes, are a phrase.
pub(super) struct Terms(Vec<Finder<'static>>);

/// Where the terms occur in one note.
#[derive(Default)]
pub(super) struct Matches {
    /// The nodes that have all the terms, with their lengths.
    pub nodes: Vec<(NodeIndex, u32)>,
    /// For each of those in turn, the weighted count of each term.
    counts: Vec<f32>,
    /// How many nodes have each term.
    nodes_with_term: Vec<usize>,
}

impl Terms {
    pub fn parse(text: &str) -> Result<Self> {
        let mut terms: Vec<Finder> = Vec::new();
        for part in words_or_quotes(text) {
            let Folded(mut term) = Folded::of(part);
            if part.ends_with('*') && !part.starts_with('*') {
                term.pop();
            }
            if term.len() > 1 && terms.iter().all(|other| other.needle() != term) {
                terms.push(Finder::new(&term).into_owned());
            }
            if terms.len() > MOST_TERMS {
                return Err(Code::LimitExceeded
                    .error(format!("`text` may have up to {MOST_TERMS} words"))
                    .suggest(["Keep the rarest words"]));
            }
        }
        if terms.is_empty() {
            return Err(invalid("`text` has no word in it")
                .suggest(["Leave `text` out, or find punctuation and symbols with org-grep"]));
        }
        Ok(Self(terms))
    }

    /// The places of the notes that may have any of the terms. There is no list if a term is only
    /// the start of a word, which any note may have.
    pub fn candidates(&self, words: &Lookup<Words>) -> Option<Vec<usize>> {
        let rarest = |term: &Finder| {
            keys(folded_text::words(term.needle())).min_by_key(|&key| words.count(key))
        };
        Some(words.candidates(self.0.iter().map(rarest).collect::<Option<Vec<_>>>()?))
    }

    pub fn are_all_in(&self, text: &str) -> bool {
        let mut folded = Folded::with_capacity(text.len());
        folded.push(text);
        folded.push_joined_parts(text);
        self.0.iter().all(|term| term.find(&folded.0).is_some())
    }

    pub fn find(&self, note: &Note) -> Matches {
        let index = FoldedText::of(note);
        let mut found = Matches::default();
        let counts: Vec<_> = self.0.iter().map(|term| index.occurrences(term.needle())).collect();
        found.nodes_with_term = counts.iter().map(Vec::len).collect();
        let rarest = counts.iter().min_by_key(|counts| counts.len());
        for &Occurrence { node, .. } in rarest.into_iter().flatten() {
            let before = found.counts.len();
            found.counts.extend(counts.iter().map_while(|counts| weighted_count(counts, node)));
            if found.counts.len() - before == self.0.len() {
                found.nodes.push((node, index.len(node)));
            } else {
                found.counts.truncate(before);
            }
        }
        found
    }

    /// Like [`Self::find`], but the terms may be in different nodes, of those that are `searched`.
    /// If the note has them all, each node that has any is a match.
    pub fn find_in_whole(&self, note: &Note, searched: impl Fn(NodeIndex) -> bool) -> Matches {
        let index = FoldedText::of(note);
        let mut found = Matches::default();
        let mut counts: Vec<_> =
            self.0.iter().map(|term| index.occurrences(term.needle())).collect();
        found.nodes_with_term = counts.iter().map(Vec::len).collect();
        counts.iter_mut().for_each(|counts| counts.retain(|found| searched(found.node)));
        if counts.iter().any(Vec::is_empty) {
            return found;
        }
        for node in BTreeSet::from_iter(counts.iter().flatten().map(|found| found.node)) {
            found.nodes.push((node, index.len(node)));
            found
                .counts
                .extend(counts.iter().map(|counts| weighted_count(counts, node).unwrap_or(0.0)));
        }
        found
    }

    /// Given `all` matches in notes of this `extent`, makes a function that scores the `nth` node of one of them.
    pub fn scorer<'a>(
        &self,
        all: impl Iterator<Item = &'a Matches> + Clone,
        extent: Extent,
    ) -> impl Fn(&Matches, usize) -> f32 {
        let total = |part: &dyn Fn(&Matches) -> usize| all.clone().map(part).sum::<usize>() as f32;
        let nodes = extent.nodes as f32;
        let mean_len = extent.bytes as f32 / nodes;
        let rarity = |term: usize| {
            let count = total(&|found| found.nodes_with_term.get(term).copied().unwrap_or(0));
            (1.0 + (nodes - count + 0.5) / (count + 0.5)).ln()
        };
        let rarities: Vec<f32> = (0..self.0.len()).map(rarity).collect();
        move |found, nth| {
            let length = found.nodes[nth].1 as f32 / mean_len;
            let damping = SATURATION * (1.0 - LENGTH_BIAS + LENGTH_BIAS * length);
            let counts = rarities.iter().zip(&found.counts[nth * rarities.len()..]);
            counts.map(|(rarity, count)| rarity * count / (count + damping)).sum()
        }
    }

    /// The line below the heading of `node` that has the most terms. Prose is preferred to drawers.
    pub fn snippet(&self, node: &Node) -> Option<String> {
        let (text, heading) = (&node.document().text, node.heading());
        let end = text.floor_char_boundary(heading.own_end.min(heading.line_end + SNIPPET_REACH));
        let terms_in = |part: &str| {
            let Folded(part) = Folded::of(part);
            self.0.iter().filter(|term| term.find(&part).is_some()).count()
        };
        let mut in_drawer = false;
        let ranked = lines(text, heading.line_end..end).filter_map(|(span, line)| {
            if node.document().org().is_some() && drawer_name(line).is_some() {
                in_drawer = !is_drawer_end(line);
                return None;
            }
            // An ID is not searched, so it is never why a node was found.
            let is_id = in_drawer && line.trim_start().starts_with(":ID:");
            let (is_aside, terms) = (in_drawer || span.start < heading.meta_end, terms_in(line));
            (terms > 0 && !is_id).then_some(((is_aside, std::cmp::Reverse(terms)), line))
        });
        let (_, mut part) = ranked.min_by_key(|(rank, _)| *rank)?;
        // In a long line, narrow down to the part that has a term. The parts overlap, so no term is cut.
        while part.len() > EXCERPT_BYTES / 2 {
            let third = part.floor_char_boundary(part.len() / 3);
            let front = &part[..part.floor_char_boundary(2 * third)];
            part = if terms_in(front) > 0 { front } else { &part[third..] };
        }
        Some(node.document().excerpt(range_in(text, part).start).trim().into())
    }
}

/// What the matches in `node` are worth, if it is among those `found`.
fn weighted_count(found: &[Occurrence], node: NodeIndex) -> Option<f32> {
    let own = found[found.binary_search_by_key(&node, |each| each.node).ok()?];
    Some(TITLE_WEIGHT * own.in_title as f32 + own.count as f32)
}
