//! Which nodes of one note have which words, in six bytes for each word of a node.

use std::borrow::Cow;
use std::collections::HashMap;

use foldhash::fast::RandomState;
use rayon::prelude::*;

use super::language::Languages;
use super::vocabulary::{self, WordId};
use super::words;
use crate::search::index::{Occurrence, node_blocks, searched_text};
use crate::search::lookup::{Keys, Latest};
use crate::text::{NodeIndex, NodeRange};
use crate::workspace::Note;

/// A block has so many nodes, so that one byte tells them apart.
const BLOCK_NODES: usize = 256;
/// The bit of a count which says that the word is in a title. The other bits count the text.
const IN_TITLE: u8 = 0x80;

pub struct Postings {
    blocks: Box<[Block]>,
    /// How many words each node has below its heading.
    pub lengths: Box<[u32]>,
    /// Absent if the note has too few stop words to tell.
    pub language: Option<Languages>,
    /// Some of the text is in a script that does not space its words, and so is not in the blocks.
    pub has_unspaced: bool,
}

/// Two lists of the same length, in order of word and then of node.
struct Block {
    words: Box<[WordId]>,
    nodes_and_counts: Box<[(u8, u8)]>,
}

impl Postings {
    pub fn of(note: &Note) -> &Self {
        note.search_index(|| {
            let parts: Vec<_> =
                node_blocks(note, BLOCK_NODES).map(|nodes| block(note, nodes)).collect();
            let stopped = parts.iter().flat_map(|(_, _, stopped)| stopped).copied();
            let has_unspaced =
                |text: &str| !text.is_ascii() && words::unspaced_runs(text).next().is_some();
            Self {
                language: Languages::EVERY.likeliest(stopped),
                lengths: parts.iter().flat_map(|(_, lengths, _)| lengths).copied().collect(),
                blocks: parts.into_iter().map(|(block, ..)| block).collect(),
                has_unspaced: has_unspaced(&note.document.text) || has_unspaced(&note.stem()),
            }
        })
    }

    /// The nodes that have `word`, in order.
    pub fn find(&self, word: WordId) -> impl Iterator<Item = Occurrence> {
        self.blocks.iter().enumerate().flat_map(move |(nth, block)| {
            let start = block.words.partition_point(|&other| other < word);
            let count = block.words[start..].iter().take_while(|&&other| other == word).count();
            block.nodes_and_counts[start..start + count].iter().map(move |&(node, count)| {
                Occurrence {
                    node: NodeIndex(nth * BLOCK_NODES + usize::from(node)),
                    in_title: u32::from(count & IN_TITLE != 0),
                    count: u32::from(count & !IN_TITLE),
                }
            })
        })
    }
}

/// The key of the notes that have text in a script that does not space its words.
pub const UNSPACED: WordId = WordId::MAX;

/// What ranking needs to know of all the searched notes together.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub nodes: usize,
    pub nodes_with_words: usize,
    pub words: u64,
    pub languages: Option<Languages>,
}

impl std::ops::Add for Totals {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            nodes: self.nodes + other.nodes,
            nodes_with_words: self.nodes_with_words + other.nodes_with_words,
            words: self.words + other.words,
            languages: self.languages.into_iter().chain(other.languages).reduce(|a, b| a | b),
        }
    }
}

impl Keys for Postings {
    const WORK: &str = "Indexing for questions";
    type Size = Totals;

    fn each(note: &Note, visit: impl FnMut(u32)) {
        let Self { blocks, has_unspaced, .. } = Self::of(note);
        let words = blocks.iter().flat_map(|block| &block.words).copied();
        words.chain(has_unspaced.then_some(UNSPACED)).for_each(visit);
    }

    fn size(note: &Note) -> Totals {
        let Self { lengths, language, .. } = Self::of(note);
        Totals {
            nodes: lengths.len(),
            nodes_with_words: lengths.iter().filter(|&&length| length > 0).count(),
            words: lengths.iter().copied().map(u64::from).sum(),
            languages: *language,
        }
    }

    fn latest() -> &'static Latest<Self> {
        static LATEST: Latest<Postings> = Latest::<Postings>::new(None);
        &LATEST
    }
}

/// The block of `nodes`, their lengths, and for each distinct word the languages in which it is a stop word.
fn block(note: &Note, nodes: NodeRange) -> (Block, Vec<u32>, Vec<Languages>) {
    let stem = note.stem();
    let is_open = |node: &NodeIndex| !note.document.is_encrypted(*node);
    let names: Vec<_> = nodes
        .clone()
        .filter(is_open)
        .map(|node| (node, note.document.names(node, &stem)))
        .collect();
    // Words are first numbered within the block, so that the shared vocabulary is asked once for each.
    let (mut local, mut entries) = (HashMap::<&str, WordId, RandomState>::default(), Vec::new());
    let mut lengths = vec![0; nodes.len()];
    for (node, names) in &names {
        let offset = node.0 - nodes.start.0;
        let mut add = |word, count: u8| {
            let next = local.len() as WordId;
            entries.push((*local.entry(word).or_insert(next), offset as u8, count));
            lengths[offset] += u32::from(count & !IN_TITLE);
        };
        names.iter().for_each(|name| words::each(name, |word| add(word, IN_TITLE)));
        searched_text(note, *node, |text| words::each(text, |word| add(word, 1)));
    }
    let mut distinct = vec![Cow::Borrowed(""); local.len()];
    local.into_iter().for_each(|(word, id)| distinct[id as usize] = words::lower(word));
    let numbers = vocabulary::numbers(distinct.iter().map(|word| &**word));
    entries.iter_mut().for_each(|entry| entry.0 = numbers[entry.0 as usize]);
    entries.sort_unstable();
    entries.dedup_by(|next, kept| {
        let is_same = (next.0, next.1) == (kept.0, kept.1);
        if is_same {
            let count = (kept.2 & !IN_TITLE) + (next.2 & !IN_TITLE);
            kept.2 = (kept.2 | next.2) & IN_TITLE | count.min(!IN_TITLE);
        }
        is_same
    });
    let block = Block {
        words: entries.iter().map(|entry| entry.0).collect(),
        nodes_and_counts: entries.iter().map(|entry| (entry.1, entry.2)).collect(),
    };
    // A single letter is a stop word in too many languages to say anything.
    let longer = distinct.iter().filter(|word| word.len() > 1);
    (block, lengths, longer.map(|word| Languages::with_stop_word(word)).collect())
}
