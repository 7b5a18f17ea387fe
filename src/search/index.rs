//! What the indexes of words share: which of a node's text they hold, and how they report a match.

use rayon::prelude::*;

use crate::org::keywords::split_keyword;
use crate::text::{NodeIndex, NodeRange, lines};
use crate::workspace::Note;

/// BM25's usual constants.
pub(super) const SATURATION: f32 = 1.2;
pub(super) const LENGTH_BIAS: f32 = 0.75;

/// How often one node has a word or a term, in its titles and in its text.
#[derive(Clone, Copy, Debug)]
pub struct Occurrence {
    pub node: NodeIndex,
    pub in_title: u32,
    pub count: u32,
}

impl Occurrence {
    /// Adds it to `all`, which are in order of node and have each node once.
    pub fn add_to(self, all: &mut Vec<Self>) {
        match all.last_mut() {
            Some(last) if last.node == self.node => {
                last.in_title += self.in_title;
                last.count += self.count;
            }
            _ => all.push(self),
        }
    }
}

/// The nodes of `note` in blocks of `size`, which can be indexed on all cores.
pub(super) fn node_blocks(
    note: &Note,
    size: usize,
) -> impl IndexedParallelIterator<Item = NodeRange> {
    let count = note.document.outline.nodes().len();
    let block = move |start| NodeIndex(start).until(NodeIndex(count.min(start + size)));
    (0..count).into_par_iter().step_by(size).map(block)
}

/// Calls `visit` with each part of the text below the heading of `node`, and with its tags.
pub(super) fn searched_text<'a>(note: &'a Note, node: NodeIndex, mut visit: impl FnMut(&'a str)) {
    let (document, text) = (&note.document, note.document.text.as_str());
    let heading = document.heading(node);
    let mut from = heading.line_end;
    // Only the values of properties count, or every entry would have the words "id" and "end".
    if let Some(meta) = document.org().map(|org| org.meta(node)) {
        let properties = meta.property_lines(text).filter(|(key, _)| *key != "ID");
        let tags = document.headline(node).tags();
        tags.chain(properties.map(|(_, value)| value)).for_each(&mut visit);
        from = meta.drawer.end;
        if !node.is_heading() {
            for (_, line) in lines(text, from..heading.meta_end) {
                visit(split_keyword(line).map_or(line, |(_, value)| value));
            }
            from = heading.meta_end;
        }
    }
    visit(&text[from..heading.own_end]);
}
