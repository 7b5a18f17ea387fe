//! Exact full-text search: each note's folded words, and their ranking by BM25.
//!
//! Scanning the folded text takes less time than checking the files for changes does,
//! so there is no inverted index to build first or to keep in memory.

use std::collections::BTreeSet;

use memchr::memmem::Finder;
use rayon::prelude::*;

use super::fold::Folded;
use super::index::{LENGTH_BIAS, Occurrence, SATURATION, searched_text};
use crate::document::{EXCERPT_BYTES, NODES_PER_TASK};
use crate::error::{Code, Result, invalid};
use crate::org::blocks::{drawer_name, is_drawer_end};
use crate::text::{NodeIndex, NodeRange, lines, range_in, words_or_quotes};
use crate::workspace::{Node, Note};

/// How many words of text a word of a title is worth.
const TITLE_WEIGHT: f32 = 5.0;
const MOST_TERMS: usize = 32;
/// How far into a node a snippet is looked for.
const SNIPPET_REACH: usize = 1 << 18;

#[derive(Debug)]
pub(super) struct FoldedText {
    folded: Box<[u8]>,
    /// For each node, where its titles end and where its text ends.
    ends: Vec<(u32, u32)>,
}

impl FoldedText {
    pub fn of(note: &Note) -> &Self {
        note.search_index(|| Self::build(note))
    }

    fn build(note: &Note) -> Self {
        let count = note.document.outline.nodes().len();
        if count <= NODES_PER_TASK {
            return Self::of_nodes(note, note.document.outline.nodes());
        }
        let starts = (0..count).into_par_iter().step_by(NODES_PER_TASK);
        let part = |start| NodeIndex(start).until(NodeIndex(count.min(start + NODES_PER_TASK)));
        let parts: Vec<Self> = starts.map(|start| Self::of_nodes(note, part(start))).collect();
        let mut folded = Vec::with_capacity(parts.iter().map(|part| part.folded.len()).sum());
        let mut ends = Vec::with_capacity(count);
        for part in parts {
            // Each part begins with a space, and the part before it ends with one. Keep only one.
            folded.pop();
            let base = folded.len() as u32;
            ends.extend(part.ends.iter().map(|(title, text)| (base + title, base + text)));
            folded.extend_from_slice(&part.folded);
        }
        Self { folded: folded.into(), ends }
    }

    fn of_nodes(note: &Note, nodes: NodeRange) -> Self {
        let (document, stem) = (&note.document, note.stem());
        let bytes = document.heading(nodes.end - 1).own_end - document.heading(nodes.start).start;
        let mut folded = Folded::with_capacity(bytes + bytes / 8);
        let mut ends = Vec::with_capacity(nodes.len());
        for node in nodes {
            if document.is_encrypted(node) {
                ends.push((folded.0.len() as u32, folded.0.len() as u32));
                continue;
            }
            for name in document.names(node, &stem) {
                folded.push(&name);
                folded.push_joined_parts(&name);
                folded.0.push(b' ');
            }
            let title_end = folded.0.len() as u32;
            searched_text(note, node, |part| {
                folded.push(part);
                folded.push_joined_parts(part);
            });
            folded.0.push(b' ');
            ends.push((title_end, folded.0.len() as u32));
        }
        Self { folded: folded.0.into(), ends }
    }

    /// The nodes that have `term`, in order.
    pub fn occurrences(&self, term: &Finder) -> Vec<Occurrence> {
        let (mut found, mut from, mut node) = (Vec::<Occurrence>::new(), 0, NodeIndex::FILE);
        while let Some(start) = term.find(&self.folded[from..]) {
            let first_letter = from + start + 1;
            // The space after one word is the space before the next.
            from += start + term.needle().len() - 1;
            node = node
                + self.ends[node.0..]
                    .iter()
                    .take_while(|end| end.1 as usize <= first_letter)
                    .count();
            let in_title = first_letter < self.ends[node].0 as usize;
            Occurrence { node, in_title: in_title.into(), count: u32::from(!in_title) }
                .add_to(&mut found);
        }
        found
    }

    fn len(&self, node: NodeIndex) -> u32 {
        self.ends[node].1 - if node.is_heading() { self.ends[node - 1].1 } else { 0 }
    }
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
    all_nodes: usize,
    all_bytes: usize,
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

    pub fn are_all_in(&self, text: &str) -> bool {
        let mut folded = Folded::with_capacity(text.len());
        folded.push(text);
        folded.push_joined_parts(text);
        self.0.iter().all(|term| term.find(&folded.0).is_some())
    }

    pub fn find(&self, note: &Note) -> Matches {
        let index = FoldedText::of(note);
        let (all_nodes, all_bytes) = (index.ends.len(), index.folded.len());
        let mut found = Matches { all_nodes, all_bytes, ..Matches::default() };
        let counts: Vec<_> = self.0.iter().map(|term| index.occurrences(term)).collect();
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
        let (all_nodes, all_bytes) = (index.ends.len(), index.folded.len());
        let mut found = Matches { all_nodes, all_bytes, ..Matches::default() };
        let mut counts: Vec<_> = self.0.iter().map(|term| index.occurrences(term)).collect();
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

    /// Given the matches in `all` notes, makes a function that scores the `nth` node of one of them.
    pub fn scorer<'a>(
        &self,
        all: impl Iterator<Item = &'a Matches> + Clone,
    ) -> impl Fn(&Matches, usize) -> f32 {
        let total = |part: &dyn Fn(&Matches) -> usize| all.clone().map(part).sum::<usize>() as f32;
        let nodes = total(&|found| found.all_nodes);
        let mean_len = total(&|found| found.all_bytes) / nodes;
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
