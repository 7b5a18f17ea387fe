//! The headings, blocks and targets that a link can name within one note.

use std::borrow::Cow;
use std::collections::HashMap;

use crate::document::{Document, loose_title};
use crate::markdown::blocks;
use crate::text::link::Anchor;
use crate::text::{LazyRegex, NodeIndex, lazy_regex};

/// `<<target>>` and `#+name: target`.
static TARGET: LazyRegex = lazy_regex!(r"<<([^<>\n]+)>>|(?im)^[ \t]*#\+name:(.+)");

/// Each list is in the order of the document.
#[derive(Default)]
pub struct Anchors {
    headings: HashMap<String, Vec<NodeIndex>>,
    /// Markdown headings as links spell them, without punctuation.
    slugs: HashMap<String, Vec<NodeIndex>>,
    labels: HashMap<String, Vec<NodeIndex>>,
    targets: HashMap<String, Vec<NodeIndex>>,
    pub has_secrets: bool,
}

fn slug(title: &str) -> String {
    loose_title(title).chars().filter(|c| c.is_alphanumeric()).collect()
}

impl Anchors {
    pub fn of(document: &Document) -> Self {
        let (mut anchors, text) = (Self::default(), &document.text);
        for index in document.outline.headings() {
            let title = document.headline(index).title;
            if document.is_encrypted(index) {
                anchors.has_secrets = true;
                continue;
            }
            anchors.headings.entry(loose_title(title)).or_default().push(index);
            if let Some(slug) =
                document.markdown().map(|_| slug(title)).filter(|slug| !slug.is_empty())
            {
                anchors.slugs.entry(slug).or_default().push(index);
            }
            if let Some(id) = document.property(index, "CUSTOM_ID") {
                anchors.labels.entry(id.into()).or_default().push(index);
            }
        }
        if let Some(details) = document.markdown() {
            for id in blocks::with_ids(text, details).into_iter().filter_map(|block| block.id) {
                let label = text[id.start - 1..id.end].to_lowercase();
                anchors.labels.entry(label).or_default().push(document.outline.node_at(id.start));
            }
            return anchors;
        }
        for found in TARGET.captures_iter(text) {
            let node = document.outline.node_at(found.get_match().start());
            anchors.targets.entry(loose_title(found.extract::<1>().1[0])).or_default().push(node);
        }
        anchors
    }

    fn titled(&self, title: &str) -> &[NodeIndex] {
        let exact = self.headings.get(&loose_title(title));
        exact.or_else(|| self.slugs.get(&slug(title))).map_or(&[], Vec::as_slice)
    }

    /// The headings at the end of `titles`, each of which is inside the one before.
    fn nested(&self, document: &Document, titles: &str) -> Vec<NodeIndex> {
        let mut found = vec![NodeIndex::FILE];
        for title in titles.split('#').filter(|title| !title.is_empty()) {
            let is_inside = |&node: &NodeIndex| {
                let mut above = document.outline.lineage(node).skip(1).chain([NodeIndex::FILE]);
                above.any(|parent| found.binary_search(&parent).is_ok())
            };
            found = self.titled(title).iter().copied().filter(is_inside).collect();
        }
        found
    }

    /// The nodes that `anchor` names in the subtree of `start`. Org and Obsidian go to the first.
    pub fn find(
        &self,
        document: &Document,
        start: NodeIndex,
        anchor: &Anchor,
    ) -> Cow<'_, [NodeIndex]> {
        let subtree = document.outline.subtree(start);
        let inside = |nodes| within(nodes, subtree.start, subtree.end);
        let named = |table, name: &str| inside(listed(table, name));
        match anchor {
            Anchor::Top => vec![start].into(),
            Anchor::Line(line) if *line > document.last_line() => Cow::default(),
            Anchor::Line(line) => {
                vec![document.outline.node_at(document.start_of_line(*line))].into()
            }
            Anchor::Heading(title) => inside(self.titled(title)).into(),
            // A title such as `C# notes` has a `#` of its own.
            Anchor::Nested(titles) => match self.nested(document, titles) {
                found if found.is_empty() => named(&self.headings, &loose_title(titles)).into(),
                found => found.into(),
            },
            Anchor::Label(block) if block.starts_with('^') => {
                named(&self.labels, &block.to_lowercase()).into()
            }
            // Denote links to a Markdown heading as it does to a custom ID.
            Anchor::Label(label) => match named(&self.labels, label) {
                [] => named(&self.slugs, &slug(label)).into(),
                found => found.into(),
            },
            Anchor::Fuzzy(name) => match named(&self.targets, &loose_title(name)) {
                [] => inside(self.titled(name)).into(),
                found => found.into(),
            },
        }
    }
}

fn listed<'a>(table: &'a HashMap<String, Vec<NodeIndex>>, name: &str) -> &'a [NodeIndex] {
    table.get(name).map_or(&[], Vec::as_slice)
}

/// Those of the sorted `nodes` from `start` and before `end`.
fn within(nodes: &[NodeIndex], start: NodeIndex, end: NodeIndex) -> &[NodeIndex] {
    &nodes[nodes.partition_point(|&node| node < start)..nodes.partition_point(|&node| node < end)]
}
