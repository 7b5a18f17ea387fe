//! The tags, properties, names, links and dates of a document, in either format.

use std::borrow::Cow;
use std::collections::BTreeMap;

use rayon::prelude::*;

use super::{Document, TagIndex};
use crate::markdown::front_matter::{items, scalar_text};
use crate::markdown::links::{self, Inline};
use crate::org;
use crate::org::dates::{self, Dated};
use crate::org::logbook::{self, LogEvent};
use crate::text::link::Link;
use crate::text::{self, NodeIndex};

/// The length of an excerpt, and how much of it comes before the offset that it shows.
pub const EXCERPT_BYTES: usize = 240;
const EXCERPT_LEAD_BYTES: usize = 80;
/// The work on a document with more nodes than this is shared among the cores.
pub const NODES_PER_TASK: usize = 256;

/// The items of `all` that belong to `node`. `all` must be sorted by node.
fn of_node<T>(all: &[T], node: NodeIndex, node_of: fn(&T) -> NodeIndex) -> &[T] {
    let rest = &all[all.partition_point(|item| node_of(item) < node)..];
    &rest[..rest.partition_point(|item| node_of(item) == node)]
}

impl Document {
    fn inline(&self) -> Option<&Inline> {
        let details = self.markdown()?;
        let scan = || links::scan(&self.text, &self.outline, details).into();
        Some(self.scans.markdown.get_or_init(scan))
    }

    /// The links that can lead to a note, in order.
    pub fn links(&self) -> &[Link] {
        if let Some(inline) = self.inline() {
            return &inline.links;
        }
        let scan = |org: &org::Details| org::links::scan(&self.text, &self.outline, &org.settings);
        self.scans.org_links.get_or_init(|| self.org().map(scan).unwrap_or_default())
    }

    /// A node's own tags, without inherited ones.
    pub fn tags(&self, node: NodeIndex) -> Vec<&str> {
        match (self.inline(), self.org()) {
            (Some(inline), _) => {
                of_node(&inline.tags, node, |tag| tag.0).iter().map(|tag| &*tag.1).collect()
            }
            (_, Some(org)) if !node.is_heading() => org.settings.file_tags().collect(),
            _ => self.headline(node).tags().collect(),
        }
    }

    pub fn tag_index(&self) -> &TagIndex {
        self.scans.tags.get_or_init(|| {
            let nodes = (0..self.outline.end().0).into_par_iter().with_min_len(NODES_PER_TASK);
            if self.org().is_some() && nodes.len() > NODES_PER_TASK {
                // Parse the headlines in parallel first. The loop below finds them cached.
                nodes.for_each(|node| _ = self.headline(NodeIndex(node)));
            }
            let mut index: BTreeMap<&str, Vec<NodeIndex>> = BTreeMap::new();
            for node in self.outline.nodes() {
                for tag in self.tags(node) {
                    index.entry(tag).or_default().push(node);
                }
            }
            index.into_iter().map(|(tag, nodes)| (tag.into(), nodes)).collect()
        })
    }

    /// A node's own properties. In Org the keys are in upper case. In Markdown only the file has
    /// properties, which are its front matter.
    pub fn properties(&self, node: NodeIndex) -> Vec<(String, String)> {
        if let Some(org) = self.org() {
            return org.meta(node).properties(&self.text);
        }
        let fields = match self.markdown() {
            Some(details) if !node.is_heading() => details.fields(&self.text).ok(),
            _ => None,
        };
        let joined =
            |value| items(value).iter().filter_map(scalar_text).collect::<Vec<_>>().join(", ");
        fields.into_iter().flatten().map(|(key, value)| (key.clone(), joined(value))).collect()
    }

    /// What a node is called: its title and its aliases. `stem` is the name of the file.
    pub fn names<'a>(&'a self, node: NodeIndex, stem: &'a str) -> Vec<Cow<'a, str>> {
        let mut names = match self.markdown() {
            _ if node.is_heading() => vec![self.headline(node).title.into()],
            None => vec![self.file_title().unwrap_or(stem.into())],
            Some(details) => {
                let given = details.values(&self.text, &["title", "aliases", "alias"]);
                std::iter::once(stem.into()).chain(given.into_iter().map(Cow::from)).collect()
            }
        };
        if let Some(aliases) = self.property(node, "ROAM_ALIASES") {
            names.extend(text::words_or_quotes(&aliases).map(|alias| alias.to_owned().into()));
        }
        names
    }

    /// The dates that can put an entry on the agenda, in order.
    pub fn dates(&self) -> &[Dated] {
        let scan = |org| dates::scan(&self.text, &self.outline, org);
        self.scans.dates.get_or_init(|| self.org().map(scan).unwrap_or_default())
    }

    pub fn dates_of(&self, node: NodeIndex) -> &[Dated] {
        of_node(self.dates(), node, |date| date.node)
    }

    /// When a heading was worked on or completed, by its CLOSED stamp, clock lines and log.
    pub fn events(&self, node: NodeIndex) -> Vec<LogEvent> {
        match self.org() {
            Some(org) if node.is_heading() => logbook::events(&self.text, &self.outline, org, node),
            _ => Vec::new(),
        }
    }

    /// The line that holds `offset` or, of a long line, the part around it.
    pub fn excerpt(&self, offset: usize) -> String {
        let text = &self.text;
        let near = text.floor_char_boundary(offset.saturating_sub(EXCERPT_BYTES));
        let far = text.floor_char_boundary(offset + EXCERPT_BYTES + 4);
        let start = near + text::line_start(&text[near..], offset - near);
        let line = text[start..text::line_end(&text[..far], offset)].trim_end_matches('\n');
        let cut = match line.len() < EXCERPT_BYTES {
            true => 0,
            false => line.floor_char_boundary((offset - start).saturating_sub(EXCERPT_LEAD_BYTES)),
        };
        format!("{}{}", if cut > 0 { "…" } else { "" }, text::clip(&line[cut..], EXCERPT_BYTES))
    }
}
