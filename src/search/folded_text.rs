//! A note's folded words, in their order, for exact search.
//!
//! Each distinct word is kept once, and the text is a list of references to those. That takes less
//! memory than the folded text would, and the text is read only if it has the word.

use std::collections::HashMap;

use foldhash::fast::RandomState;
use memchr::memmem;
use rayon::prelude::*;

use super::fold::Folded;
use super::index::{Occurrence, node_blocks, searched_text};
use crate::document::NODES_PER_TASK;
use crate::text::{NodeIndex, NodeRange};
use crate::workspace::Note;

/// The bit of a byte which says that a number goes on in the next one.
const MORE: u8 = 0x80;

pub struct FoldedText(Box<[Block]>);

/// The words of up to [`NODES_PER_TASK`] nodes.
struct Block {
    /// The distinct words, with a space on each side of each.
    words: Box<[u8]>,
    /// For each word of the text, its offset in `words`, in seven bits a byte. An empty word stands
    /// where a phrase must end.
    text: Box<[u8]>,
    nodes: Box<[NodeEnd]>,
}

#[derive(Clone, Copy)]
struct NodeEnd {
    /// Where the node's titles end in the block's text, and where the node does.
    titles: u32,
    text: u32,
    /// The length of its folded words.
    bytes: u32,
}

impl FoldedText {
    pub fn of(note: &Note) -> &Self {
        note.search_index(|| {
            Self(node_blocks(note, NODES_PER_TASK).map(|nodes| Block::new(note, nodes)).collect())
        })
    }

    /// The nodes that have `term`, in order. It is folded, and without its last space it is a prefix.
    pub fn occurrences(&self, term: &[u8]) -> Vec<Occurrence> {
        let (words, mut found) = (Vec::from_iter(words(term)), Vec::new());
        for (nth, block) in self.0.iter().enumerate() {
            let (mut done, mut node) = (0, 0);
            for at in block.places(&term[..=words[0].len()]) {
                let Some(end) = block.end_of(&words, at).filter(|_| at >= done) else { continue };
                node +=
                    block.nodes[node..].iter().take_while(|end| end.text as usize <= at).count();
                let in_title = at < block.nodes[node].titles as usize;
                let (index, count) = (NodeIndex(nth * NODES_PER_TASK + node), u32::from(!in_title));
                Occurrence { node: index, in_title: in_title.into(), count }.add_to(&mut found);
                done = end;
            }
        }
        found
    }

    /// Each distinct word of each block, with the space after it.
    pub fn words(&self) -> impl Iterator<Item = &[u8]> {
        self.0.iter().flat_map(|block| words(&block.words))
    }

    /// The length of the folded words of `node`.
    pub fn len(&self, node: NodeIndex) -> u32 {
        self.0[node.0 / NODES_PER_TASK].nodes[node.0 % NODES_PER_TASK].bytes
    }
}

/// The words of the `folded` text, each with the space after it.
pub fn words(folded: &[u8]) -> impl Iterator<Item = &[u8]> {
    folded[1..].split_inclusive(|&byte| byte == b' ')
}

impl Block {
    fn new(note: &Note, nodes: NodeRange) -> Self {
        let (document, stem) = (&note.document, note.stem());
        let bytes = document.heading(nodes.end - 1).own_end - document.heading(nodes.start).start;
        let (mut folded, mut ends) = (Folded::with_capacity(bytes + bytes / 8), Vec::new());
        for node in nodes {
            if document.is_encrypted(node) {
                ends.push([folded.0.len(); 2]);
                continue;
            }
            for name in document.names(node, &stem) {
                folded.push(&name);
                folded.push_joined_parts(&name);
                folded.0.push(b' ');
            }
            let titles_end = folded.0.len();
            searched_text(note, node, |part| {
                folded.push(part);
                folded.push_joined_parts(part);
            });
            folded.0.push(b' ');
            ends.push([titles_end, folded.0.len()]);
        }
        Self::compact(&folded.0, &ends)
    }

    /// `ends` has, for each node, where its titles and its text end in `folded`.
    fn compact(folded: &[u8], ends: &[[usize; 2]]) -> Self {
        let (mut distinct, mut text) = (vec![b' '], Vec::with_capacity(folded.len() / 3));
        let mut offsets = HashMap::with_capacity_and_hasher(
            (folded.len() / 16).min(2_000),
            RandomState::default(),
        );
        let mut done = 1;
        let mut add_until = |end: usize| {
            while done < end {
                let word = &folded[done..][..word_length(&folded[done..])];
                let offset = offsets.entry(word).or_insert_with(|| {
                    distinct.extend_from_slice(word);
                    Reference::to(distinct.len() - word.len())
                });
                // Copying a fixed number of bytes, and dropping some, takes no branch.
                text.extend_from_slice(&offset.bytes);
                text.truncate(text.len() - offset.bytes.len() + offset.len as usize);
                done += word.len();
            }
            text.len() as u32
        };
        let mut start = 1;
        let node = |&[titles, end]: &[usize; 2]| NodeEnd {
            titles: add_until(titles),
            text: add_until(end),
            bytes: (end - std::mem::replace(&mut start, end)) as u32,
        };
        let nodes = ends.iter().map(node).collect();
        // Copying leaves no gaps in the heap, as shrinking would.
        Self { words: distinct[..].into(), text: text[..].into(), nodes }
    }

    /// The places in `text` of the words that begin with `start`, in order.
    fn places(&self, start: &[u8]) -> Vec<usize> {
        let is_first_byte = |&at: &usize| at == 0 || self.text[at - 1] < MORE;
        let mut places = Vec::new();
        for space in memmem::find_iter(&self.words, start) {
            let Reference { bytes, len } = Reference::to(space + 1);
            let found = memchr::memchr_iter(bytes[0], &self.text).filter(is_first_byte);
            places.extend(found.filter(|&at| self.text[at..].starts_with(&bytes[..len as usize])));
        }
        places.sort_unstable();
        places
    }

    /// Where `phrase` ends in `text`, if it is there `at` this place.
    fn end_of(&self, phrase: &[&[u8]], mut at: usize) -> Option<usize> {
        for word in phrase {
            let bytes =
                &self.text[at..][..=self.text[at..].iter().position(|&byte| byte < MORE)?];
            let offset =
                bytes.iter().rev().fold(0, |sum, byte| sum << 7 | usize::from(byte & !MORE));
            self.words[offset..].starts_with(word).then(|| at += bytes.len())?;
        }
        Some(at)
    }
}

/// A word's offset in the list of distinct words, as a block's text has it.
#[derive(Clone, Copy)]
struct Reference {
    bytes: [u8; 5],
    len: u8,
}

impl Reference {
    fn to(offset: usize) -> Self {
        let len = (offset | 1).ilog2() as usize / 7 + 1;
        let byte =
            |nth: usize| (offset >> (7 * nth)) as u8 & !MORE | if nth + 1 < len { MORE } else { 0 };
        Self { bytes: std::array::from_fn(byte), len: len as u8 }
    }
}

/// The length of the first word of `folded`, with its space.
fn word_length(folded: &[u8]) -> usize {
    // Most words end within 16 bytes, which are compared at once.
    let spaces = folded.first_chunk::<16>().map(|block| block.map(|byte| u8::from(byte == b' ')));
    match spaces.map(u128::from_le_bytes) {
        Some(spaces @ 1..) => spaces.trailing_zeros() as usize / 8 + 1,
        _ => memchr::memchr(b' ', folded).map_or(folded.len(), |space| space + 1),
    }
}
