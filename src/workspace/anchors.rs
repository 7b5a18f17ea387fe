//! The headings, blocks and targets that a link can name within one note.

use std::collections::HashMap;

use crate::document::{Document, loose_title};
use crate::markdown::blocks;
use crate::text::link::Anchor;
use crate::text::{LazyRegex, NodeIndex, lazy_regex};

/// `<<target>>` and `#+name: target`.
static TARGET: LazyRegex = lazy_regex!(r"<<([^<>\n]+)>>|(?im)^[ \t]*#\+name:(.+)");

/// Of several anchors with one name the first counts, as in Org and in Obsidian.
#[derive(Default)]
pub struct Anchors {
    headings: HashMap<String, Vec<NodeIndex>>,
    /// Markdown headings as links spell them, without punctuation.
    slugs: HashMap<String, Vec<NodeIndex>>,
    labels: HashMap<String, NodeIndex>,
    targets: HashMap<String, NodeIndex>,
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
                anchors.labels.entry(id.into()).or_insert(index);
            }
        }
        if let Some(details) = document.markdown() {
            for id in blocks::with_ids(text, details).into_iter().filter_map(|block| block.id) {
                let label = text[id.start - 1..id.end].to_lowercase();
                anchors.labels.entry(label).or_insert(document.outline.node_at(id.start));
            }
            return anchors;
        }
        for found in TARGET.captures_iter(text) {
            let node = document.outline.node_at(found.get_match().start());
            anchors.targets.entry(loose_title(found.extract::<1>().1[0])).or_insert(node);
        }
        anchors
    }

    fn titled(&self, title: &str) -> &[NodeIndex] {
        let exact = self.headings.get(&loose_title(title));
        exact.or_else(|| self.slugs.get(&slug(title))).map_or(&[], Vec::as_slice)
    }

    /// The first heading at the end of `titles`, each of which is inside the one before.
    fn nested(&self, document: &Document, titles: &str) -> Option<NodeIndex> {
        let mut found = vec![NodeIndex::FILE];
        for title in titles.split('#').filter(|title| !title.is_empty()) {
            let is_inside = |&node: &NodeIndex| {
                let mut above = document.outline.lineage(node).skip(1).chain([NodeIndex::FILE]);
                above.any(|parent| found.binary_search(&parent).is_ok())
            };
            found = self.titled(title).iter().copied().filter(is_inside).collect();
        }
        found.first().copied()
    }

    pub fn find(&self, document: &Document, anchor: &Anchor) -> Option<NodeIndex> {
        let heading = |title: &str| self.titled(title).first().copied();
        match anchor {
            Anchor::Top => Some(NodeIndex::FILE),
            Anchor::Line(line) => Some(document.outline.node_at(document.start_of_line(*line))),
            Anchor::Heading(title) => heading(title),
            // A title such as `C# notes` has a `#` of its own.
            Anchor::Nested(titles) => self
                .nested(document, titles)
                .or_else(|| self.headings.get(&loose_title(titles))?.first().copied()),
            Anchor::Label(block) if block.starts_with('^') => {
                self.labels.get(&block.to_lowercase()).copied()
            }
            // Denote links to a Markdown heading as it does to a custom ID.
            Anchor::Label(label) => {
                self.labels.get(&**label).or_else(|| self.slugs.get(&slug(label))?.first()).copied()
            }
            Anchor::Fuzzy(name) => {
                self.targets.get(&loose_title(name)).copied().or_else(|| heading(name))
            }
        }
    }
}
