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

use std::ops::Range;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Heading {
    pub level: usize,
    pub start: usize,
    /// Past the heading's line (both lines of a setext heading) and its newline.
    pub line_end: usize,
    /// Past the last line that belongs to the heading: where prepended text goes.
    pub meta_end: usize,
    /// Where its own text begins.
    pub body: usize,
    /// The next heading of any level.
    pub own_end: usize,
    /// The next heading of the same or a higher level.
    pub end: usize,
    pub parent: Option<usize>,
    /// The index of the first heading that is not below this one.
    pub after: usize,
}

/// A node is named by an `Option<usize>`: the index of a heading, or `None` for the file.
#[derive(Clone, Debug, Default)]
pub struct Outline {
    /// The file as a node of level 0, whose front matter ends at `meta_end`.
    pub root: Heading,
    pub headings: Vec<Heading>,
}

impl Outline {
    /// Links the `headings` of a text of `len` bytes. A parser gives each one's
    /// `level`, `start`, `line_end`, `meta_end` and `body`; the rest is filled in.
    pub fn new(mut root: Heading, mut headings: Vec<Heading>, len: usize) -> Self {
        let count = headings.len();
        let mut open: Vec<usize> = Vec::new();
        for index in 0..count {
            let Heading { level, start, .. } = headings[index];
            while let Some(closed) = open.pop_if(|last| headings[*last].level >= level) {
                (headings[closed].end, headings[closed].after) = (start, index);
            }
            let own_end = headings.get(index + 1).map_or(len, |next| next.start);
            let heading = &mut headings[index];
            (heading.parent, heading.own_end) = (open.last().copied(), own_end);
            (heading.end, heading.after) = (len, count);
            open.push(index);
        }
        root.own_end = headings.first().map_or(len, |first| first.start);
        (root.end, root.after) = (len, count);
        headings.shrink_to_fit();
        Self { root, headings }
    }

    pub fn get(&self, node: Option<usize>) -> &Heading {
        node.map_or(&self.root, |index| &self.headings[index])
    }

    /// The indices of all headings below `node`.
    pub fn descendants(&self, node: Option<usize>) -> Range<usize> {
        node.map_or(0, |index| index + 1)..self.get(node).after
    }

    pub fn children(&self, node: Option<usize>) -> impl Iterator<Item = usize> {
        let Range { start, end } = self.descendants(node);
        let within = move |index: usize| (index < end).then_some(index);
        std::iter::successors(within(start), move |&index| within(self.headings[index].after))
    }

    /// The heading at `index`, then its parent, and so on upwards.
    pub fn lineage(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(index), |&index| self.headings[index].parent)
    }

    /// The node whose heading or own text holds `offset`.
    pub fn node_at(&self, offset: usize) -> Option<usize> {
        self.headings.partition_point(|heading| heading.start <= offset).checked_sub(1)
    }
}
