//! Full-text search: each note's folded words, and their ranking by BM25.
//!
//! Scanning the folded text takes less time than checking the files' stamps does,
//! so there is no inverted index to build first or to keep in memory.

use std::ops::Range;

use memchr::memmem::Finder;
use rayon::prelude::*;

use super::NODES_PER_TASK;
use super::fold::Folded;
use crate::error::{Code, Result, invalid};
use crate::index::{Node, Note};
use crate::org::blocks::{drawer_name, is_drawer_end};
use crate::org::keywords::split_keyword;
use crate::text::{lines, range_in};

/// BM25's usual constants, and how many words of text a word of a title is worth.
const SATURATION: f32 = 1.2;
const LENGTH_BIAS: f32 = 0.75;
const TITLE_WEIGHT: f32 = 5.0;
const MOST_TERMS: usize = 32;
/// How far into a node a snippet is looked for.
const SNIPPET_REACH: usize = 1 << 18;

#[derive(Debug)]
pub(super) struct Words {
    folded: Box<[u8]>,
    /// For the file and then each heading, where its titles end and where its text ends.
    ends: Box<[(u32, u32)]>,
}

impl Words {
    fn of(note: &Note) -> Self {
        let slots = note.document.outline.headings.len() + 1;
        if slots <= NODES_PER_TASK {
            return Self::of_slots(note, 0..slots);
        }
        let starts = (0..slots).into_par_iter().step_by(NODES_PER_TASK);
        let parts: Vec<Self> = starts
            .map(|start| Self::of_slots(note, start..slots.min(start + NODES_PER_TASK)))
            .collect();
        let mut folded = Vec::with_capacity(parts.iter().map(|part| part.folded.len()).sum());
        let mut ends = Vec::with_capacity(slots);
        for part in parts {
            // The space with which a part begins is the one with which the last ended.
            folded.pop();
            let base = folded.len() as u32;
            ends.extend(part.ends.iter().map(|(title, text)| (base + title, base + text)));
            folded.extend_from_slice(&part.folded);
        }
        Self { folded: folded.into(), ends: ends.into() }
    }

    fn of_slots(note: &Note, slots: Range<usize>) -> Self {
        let (document, text) = (&note.document, note.document.text.as_str());
        let heading = |slot: usize| document.heading(slot.checked_sub(1));
        let bytes = heading(slots.end - 1).own_end - heading(slots.start).start;
        let mut folded = Folded::with_capacity(bytes + bytes / 8);
        let mut ends = Vec::with_capacity(slots.len());
        for node in slots.map(|slot| slot.checked_sub(1)) {
            if node.is_some_and(|index| document.is_encrypted(index)) {
                ends.push((folded.0.len() as u32, folded.0.len() as u32));
                continue;
            }
            for name in note.names(node) {
                folded.push(&name);
                folded.0.push(b' ');
            }
            let title_end = folded.0.len() as u32;
            let heading = document.heading(node);
            let mut from = heading.line_end;
            // Of Org's own lines only the values count, or every entry would have "id" and "end".
            if let Some(meta) = document.org().map(|org| org.meta(node)) {
                let tags = node.into_iter().flat_map(|index| document.headline(index).tags());
                let properties = meta.property_lines(text).filter(|(key, _)| *key != "ID");
                tags.chain(properties.map(|(_, value)| value)).for_each(|part| folded.push(part));
                from = meta.drawer.end;
                if node.is_none() {
                    for (_, line) in lines(text, from..heading.meta_end) {
                        folded.push(split_keyword(line).map_or(line, |(_, value)| value));
                    }
                    from = heading.meta_end;
                }
            }
            folded.push(&text[from..heading.own_end]);
            folded.0.push(b' ');
            ends.push((title_end, folded.0.len() as u32));
        }
        Self { folded: folded.0.into(), ends: ends.into() }
    }

    fn len(&self, slot: usize) -> u32 {
        self.ends[slot].1 - slot.checked_sub(1).map_or(0, |before| self.ends[before].1)
    }
}

/// The words of a search. One with punctuation in it, or several in quotes, are a phrase.
pub(super) struct Terms(Vec<Finder<'static>>);

/// What one note holds of the terms.
#[derive(Default)]
pub(super) struct Found {
    /// The nodes that have all the terms, with their lengths.
    pub nodes: Vec<(Option<usize>, u32)>,
    /// For each of those in turn, the weighted count of each term.
    counts: Vec<f32>,
    /// How many nodes have each term.
    having: Vec<usize>,
    all_nodes: usize,
    all_bytes: usize,
}

impl Terms {
    pub fn parse(text: &str) -> Result<Self> {
        let quoted = text.split('"').enumerate();
        let parts = quoted
            .flat_map(|(nth, part)| part.split(move |c: char| nth % 2 == 0 && c.is_whitespace()));
        let mut terms: Vec<Finder> = Vec::new();
        for part in parts {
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

    pub fn find(&self, note: &Note) -> Found {
        let words = note.derived.words.get_or_init(|| Words::of(note));
        let mut found = Found {
            all_nodes: words.ends.len(),
            all_bytes: words.folded.len(),
            ..Found::default()
        };
        let counts: Vec<_> = self.0.iter().map(|term| count(term, words)).collect();
        found.having = counts.iter().map(Vec::len).collect();
        let rarest = counts.iter().min_by_key(|counts| counts.len());
        for &(slot, _) in rarest.into_iter().flatten() {
            let before = found.counts.len();
            found.counts.extend(counts.iter().map_while(|counts| {
                Some(counts[counts.binary_search_by_key(&slot, |count| count.0).ok()?].1)
            }));
            if found.counts.len() - before == self.0.len() {
                found.nodes.push((slot.checked_sub(1), words.len(slot)));
            } else {
                found.counts.truncate(before);
            }
        }
        found
    }

    /// What scores the `nth` node of one of `all`, the findings in every note searched.
    pub fn scorer<'a>(
        &self,
        all: impl Iterator<Item = &'a Found> + Clone,
    ) -> impl Fn(&Found, usize) -> f32 {
        let total = |part: &dyn Fn(&Found) -> usize| all.clone().map(part).sum::<usize>() as f32;
        let nodes = total(&|found| found.all_nodes);
        let usual_len = total(&|found| found.all_bytes) / nodes;
        let rarity = |term: usize| {
            let having = total(&|found| found.having.get(term).copied().unwrap_or(0));
            (1.0 + (nodes - having + 0.5) / (having + 0.5)).ln()
        };
        let rarities: Vec<f32> = (0..self.0.len()).map(rarity).collect();
        move |found, nth| {
            let length = found.nodes[nth].1 as f32 / usual_len;
            let damping = SATURATION * (1.0 - LENGTH_BIAS + LENGTH_BIAS * length);
            let counts = rarities.iter().zip(&found.counts[nth * rarities.len()..]);
            counts.map(|(rarity, count)| rarity * count / (count + damping)).sum()
        }
    }

    /// The line of `node`, below its heading, that has the most terms: one of its prose, if any has one.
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
        // Overlapping halves close in on the place in a long line.
        while part.len() > super::EXCERPT_BYTES / 2 {
            let third = part.floor_char_boundary(part.len() / 3);
            let front = &part[..part.floor_char_boundary(2 * third)];
            part = if terms_in(front) > 0 { front } else { &part[third..] };
        }
        Some(node.note.excerpt(range_in(text, part).start).trim().into())
    }
}

/// The weighted count of `term` in each node that has it, by the node's slot.
fn count(term: &Finder, words: &Words) -> Vec<(usize, f32)> {
    let (mut counts, mut from, mut slot) = (Vec::<(usize, f32)>::new(), 0, 0);
    while let Some(start) = term.find(&words.folded[from..]) {
        let first_letter = from + start + 1;
        // The space after one word is the space before the next.
        from += start + term.needle().len() - 1;
        slot += words.ends[slot..].iter().take_while(|end| end.1 as usize <= first_letter).count();
        let weight = if first_letter < words.ends[slot].0 as usize { TITLE_WEIGHT } else { 1.0 };
        match counts.last_mut() {
            Some((last, count)) if *last == slot => *count += weight,
            _ => counts.push((slot, weight)),
        }
    }
    counts
}
