//! The text that an address or a link shows: a whole subtree, or one block of a Markdown note.

use std::ops::Range;

use super::address::Address;
use super::{Node, Workspace, link_address};
use crate::error::Result;
use crate::markdown::blocks::{self, BlockKind};
use crate::text::link::Anchor;

#[derive(Clone)]
pub struct Passage {
    pub node: Node,
    /// Where it is in the node's document.
    pub range: Range<usize>,
    /// The block's ID, if the passage is only that block of the node.
    pub block: Option<String>,
}

impl Passage {
    /// The subtree of `node`.
    pub fn of(node: Node) -> Self {
        Self { range: node.heading().start..node.heading().end, node, block: None }
    }

    /// What a link with `anchor` shows, given that it leads to `node`.
    pub fn anchored(node: Node, anchor: &Anchor) -> Self {
        match block_in(&node, anchor) {
            Some((id, range)) => Self { node, range, block: Some(id) },
            None => Self::of(node),
        }
    }

    /// Its text, without the last newline.
    pub fn text(&self) -> &str {
        let text = &self.node.document().text[self.range.clone()];
        text.strip_suffix('\n').unwrap_or(text)
    }

    /// Whether `other` is a part of it.
    pub fn holds(&self, other: &Self) -> bool {
        self.node.note.path == other.node.note.path
            && self.range.start <= other.range.start
            && other.range.end <= self.range.end
    }
}

/// The ID and the lines of the block of `node` that `anchor` names. A heading's ID names its section.
fn block_in(node: &Node, anchor: &Anchor) -> Option<(String, Range<usize>)> {
    let Anchor::Label(label) = anchor else { return None };
    let (document, wanted) = (node.document(), label.strip_prefix('^')?);
    let text = &document.text;
    let (id, block) =
        blocks::with_ids(text, document.markdown()?).into_iter().find_map(|block| {
            let id = block.id.clone().filter(|id| id.start >= node.heading().start)?;
            text[id.clone()].eq_ignore_ascii_case(wanted).then_some((id, block))
        })?;
    (block.kind != BlockKind::Heading).then(|| (text[id].into(), block.lines(text)))
}

impl Workspace<'_> {
    /// The passage at `uri`, for reading.
    pub fn locate_passage(&self, uri: &str) -> Result<Passage> {
        let address = Address::parse(uri)?;
        let node = self.locate_address(&address)?;
        Ok(match address {
            Address::Link { link } => Passage::anchored(node, &link_address::anchor(self, &link)),
            _ => Passage::of(node),
        })
    }
}
