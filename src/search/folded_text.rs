//! A note's folded words, in their order, for exact search.
//!
//! Each distinct word is kept once, and the text is a list of references to those. That takes less
//! memory than the folded text would, and the text is read only if it has the word.

use std::collections::HashMap;

use foldhash::fast::RandomState;
use memchr::memmem;
use rayon::prelude::*;

use super::fold::Folded;
use super::index::{Occurrence, searched_text};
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
    /// How many words of the block come before the end of the node's titles, and before its own end.
    titles: u32,
    text: u32,
    /// The length of its folded words.
    bytes: u32,
}

impl FoldedText {
    pub fn of(note: &Note) -> &Self {
        note.search_index(|| {
            let count = note.document.outline.nodes().len();
            let part = |start| NodeIndex(start).until(NodeIndex(count.min(start + NODES_PER_TASK)));
            let starts = (0..count).into_par_iter().step_by(NODES_PER_TASK);
            Self(starts.map(|start| Block::new(note, part(start))).collect())
        })
    }

    /// The nodes that have `term`, in order. It is folded, and without its last space it is a prefix.
    pub fn occurrences(&self, term: &[u8]) -> Vec<Occurrence> {
        let (words, mut found) = (Vec::from_iter(words(term)), Vec::new());
        for (nth, block) in self.0.iter().enumerate() {
            if memmem::find(&block.words, &term[..=words[0].len()]).is_some() {
                block.find(&words, NodeIndex(nth * NODES_PER_TASK), &mut found);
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
        let (mut done, mut count) = (1, 0);
        let mut add_until = |end: usize| {
            for word in words(&folded[done - 1..end]) {
                let mut offset = *offsets.entry(word).or_insert_with(|| {
                    distinct.extend_from_slice(word);
                    distinct.len() - word.len()
                });
                while offset >= MORE.into() {
                    text.push(offset as u8 | MORE);
                    offset >>= 7;
                }
                text.push(offset as u8);
                count += 1;
            }
            done = end;
            count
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

    /// Adds each place of `phrase` to `found`. The block begins with the node `first`.
    fn find(&self, phrase: &[&[u8]], first: NodeIndex, found: &mut Vec<Occurrence>) {
        let (mut text, mut offset, mut shift) = (Vec::with_capacity(self.text.len()), 0, 0);
        for &byte in &self.text {
            (offset, shift) = (offset | u32::from(byte & !MORE) << shift, shift + 7);
            if byte < MORE {
                text.push(offset);
                (offset, shift) = (0, 0);
            }
        }
        let is_at = |(word, &offset): (&&[u8], &u32)| {
            let own = &self.words[offset as usize..];
            own[0] == word[0] && own.starts_with(word)
        };
        let (mut at, mut node) = (0, 0);
        while let Some(window) = text.get(at..at + phrase.len()) {
            if !phrase.iter().zip(window).all(is_at) {
                at += 1;
                continue;
            }
            node += self.nodes[node..].iter().take_while(|end| end.text as usize <= at).count();
            let in_title = at < self.nodes[node].titles as usize;
            Occurrence {
                node: first + node,
                in_title: in_title.into(),
                count: u32::from(!in_title),
            }
            .add_to(found);
            at += phrase.len();
        }
    }
}
