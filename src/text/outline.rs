//! The outline that Org and Markdown both supply: headings as offsets into a text.
//!
//! ```text
//! start     * TODO Heading
//! line_end  SCHEDULED: <…>     planning and drawers (Org only)
//! meta_end                     blank lines
//! body      Own text.
//! own_end   ** Child
//! end       * Next heading
//! ```

use std::ops::{Add, Index, IndexMut, Range, Sub};

/// Names one node of a document. The file itself is node 0, and its headings follow in order.
/// It also indexes any list that has one item for each node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeIndex(pub usize);

impl NodeIndex {
    pub const FILE: Self = Self(0);
    pub const FIRST_HEADING: Self = Self(1);

    pub fn is_heading(self) -> bool {
        self != Self::FILE
    }

    /// The nodes from this one up to, but not including, `end`.
    pub fn until(self, end: Self) -> NodeRange {
        NodeRange { start: self, end }
    }
}

impl Add<usize> for NodeIndex {
    type Output = Self;

    fn add(self, count: usize) -> Self {
        Self(self.0 + count)
    }
}

impl Sub<usize> for NodeIndex {
    type Output = Self;

    fn sub(self, count: usize) -> Self {
        Self(self.0 - count)
    }
}

impl<T> Index<NodeIndex> for Vec<T> {
    type Output = T;

    fn index(&self, node: NodeIndex) -> &T {
        &self[node.0]
    }
}

impl<T> IndexMut<NodeIndex> for Vec<T> {
    fn index_mut(&mut self, node: NodeIndex) -> &mut T {
        &mut self[node.0]
    }
}

/// Consecutive nodes. The standard `Range` can iterate only over numbers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeRange {
    pub start: NodeIndex,
    pub end: NodeIndex,
}

impl NodeRange {
    pub fn is_empty(&self) -> bool {
        self.start >= self.end
    }

    pub fn contains(&self, node: NodeIndex) -> bool {
        self.start <= node && node < self.end
    }
}

impl Iterator for NodeRange {
    type Item = NodeIndex;

    fn next(&mut self) -> Option<NodeIndex> {
        if self.start >= self.end {
            return None;
        }
        self.start.0 += 1;
        Some(self.start - 1)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.start.0..self.end.0).size_hint()
    }
}

impl DoubleEndedIterator for NodeRange {
    fn next_back(&mut self) -> Option<NodeIndex> {
        if self.start >= self.end {
            return None;
        }
        self.end.0 -= 1;
        Some(self.end)
    }
}

impl ExactSizeIterator for NodeRange {}

/// The offsets of one node. The file counts as a heading of level 0 that has no line of its own,
/// and its front matter ends at `meta_end`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Heading {
    pub level: usize,
    pub start: usize,
    /// Past the heading's line (both lines of a setext heading) and its newline.
    pub line_end: usize,
    /// Past the heading's planning line and drawers. Text that is prepended to the body goes here.
    pub meta_end: usize,
    /// Where its own text begins.
    pub body: usize,
    /// The next heading of any level.
    pub own_end: usize,
    /// The next heading of the same or a higher level.
    pub end: usize,
    /// The file is the parent of the top-level headings, and of itself.
    pub parent: NodeIndex,
    /// The first heading that is not below this one.
    pub after: NodeIndex,
}

impl Heading {
    /// Everything between the heading's line and the next heading.
    pub fn section(&self) -> Range<usize> {
        self.line_end..self.own_end
    }
}

#[derive(Clone, Debug)]
pub struct Outline(Vec<Heading>);

impl Index<NodeIndex> for Outline {
    type Output = Heading;

    fn index(&self, node: NodeIndex) -> &Heading {
        &self.0[node]
    }
}

impl Outline {
    /// Builds the outline of a text of `len` bytes. `nodes` begins with the file. The parser
    /// supplies each node's `level`, `start`, `line_end`, `meta_end` and `body`, and this fills in
    /// the rest.
    pub fn new(mut nodes: Vec<Heading>, len: usize) -> Self {
        let end = NodeIndex(nodes.len());
        let mut open: Vec<NodeIndex> = Vec::new();
        for index in NodeIndex::FILE.until(end) {
            let Heading { level, start, .. } = nodes[index];
            while let Some(closed) = open.pop_if(|last| nodes[*last].level >= level) {
                (nodes[closed].end, nodes[closed].after) = (start, index);
            }
            let own_end = nodes.get(index.0 + 1).map_or(len, |next| next.start);
            let parent = open.last().copied().unwrap_or_default();
            nodes[index] = Heading { parent, own_end, end: len, after: end, ..nodes[index] };
            open.push(index);
        }
        nodes.shrink_to_fit();
        Self(nodes)
    }

    pub fn root(&self) -> &Heading {
        &self[NodeIndex::FILE]
    }

    pub fn get(&self, node: NodeIndex) -> Option<&Heading> {
        self.0.get(node.0)
    }

    /// The index that one more heading at the end would have.
    pub fn end(&self) -> NodeIndex {
        NodeIndex(self.0.len())
    }

    /// The file, then every heading.
    pub fn nodes(&self) -> NodeRange {
        self.subtree(NodeIndex::FILE)
    }

    pub fn headings(&self) -> NodeRange {
        self.descendants(NodeIndex::FILE)
    }

    pub fn subtree(&self, node: NodeIndex) -> NodeRange {
        node.until(self[node].after)
    }

    pub fn descendants(&self, node: NodeIndex) -> NodeRange {
        (node + 1).until(self[node].after)
    }

    pub fn children(&self, node: NodeIndex) -> impl Iterator<Item = NodeIndex> {
        let within = move |index: NodeIndex| (index < self[node].after).then_some(index);
        std::iter::successors(within(node + 1), move |&index| within(self[index].after))
    }

    /// The headings up to `most` levels below `node`, each with its depth, which is 1 for a child.
    pub fn down_to(&self, node: NodeIndex, most: usize) -> Vec<(NodeIndex, usize)> {
        let (mut found, mut open, mut rest) = (Vec::new(), Vec::new(), self.descendants(node));
        while let Some(index) = rest.next().filter(|_| most > 0) {
            while open.pop_if(|after| *after <= index).is_some() {}
            found.push((index, open.len() + 1));
            if open.len() + 1 < most {
                open.push(self[index].after);
            } else {
                rest.start = self[index].after;
            }
        }
        found
    }

    /// The heading `node`, then its parent, and so on up to the top level. The file is left out.
    pub fn lineage(&self, node: NodeIndex) -> impl Iterator<Item = NodeIndex> {
        let upwards = std::iter::successors(Some(node), |&index| Some(self[index].parent));
        upwards.take_while(|index| index.is_heading())
    }

    /// The node whose heading or own text holds `offset`.
    pub fn node_at(&self, offset: usize) -> NodeIndex {
        NodeIndex(self.0[1..].partition_point(|heading| heading.start <= offset))
    }

    /// The heading of [`Self::node_at`].
    pub fn heading_at(&self, offset: usize) -> &Heading {
        &self[self.node_at(offset)]
    }

    /// The headings that start in `range`.
    pub fn starting_in(&self, range: Range<usize>) -> NodeRange {
        let first_from = |offset| self.0[1..].partition_point(|heading| heading.start < offset);
        NodeIndex(1 + first_from(range.start)).until(NodeIndex(1 + first_from(range.end)))
    }

    /// For each node, whether it is `marked` or is below one that is.
    pub fn within(&self, marked: impl Fn(NodeIndex) -> bool) -> Vec<bool> {
        let mut inside = vec![false; self.0.len()];
        for node in self.nodes() {
            inside[node] = inside[self[node].parent] || marked(node);
        }
        inside
    }
}
