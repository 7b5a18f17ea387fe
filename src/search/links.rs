//! The links into a subtree, and out of it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;
use serde_json::{Value, json};

use super::resolver::{Lead, Names, Resolver};
use crate::error::Result;
use crate::index::{Node, Note, Workspace};
use crate::org::links::{Destination, Link};
use crate::text;

/// A link at `offset` in the text of `source`.
#[derive(Clone, Debug)]
pub struct Backlink {
    pub source: Node,
    pub target: Node,
    pub offset: usize,
}

/// A link at `span`, and the node that it leads to unless it is broken.
#[derive(Clone, Debug)]
pub struct Outgoing {
    pub span: std::ops::Range<usize>,
    pub target: Option<Node>,
}

fn holds(tree: &Node, other: &Node) -> bool {
    let is_below = |index| tree.document().outline.descendants(tree.index).contains(&index);
    tree.note.path.as_os_str() == other.note.path.as_os_str()
        && (tree.index == other.index || other.index.is_some_and(is_below))
}

impl Workspace<'_> {
    /// The links from outside the subtree of `node` to any node of it, which deleting it would break.
    pub fn backlinks_into(&self, node: &Node) -> Result<Vec<Backlink>> {
        let mut backlinks = self.backlinks(node, &self.survey()?.notes);
        backlinks.retain(|backlink| !holds(node, &backlink.source));
        Ok(backlinks)
    }

    /// Those links, and those to a heading from below it; one for each pair of nodes.
    /// `notes` are a survey's.
    pub fn backlinks(&self, node: &Node, notes: &[Arc<Note>]) -> Vec<Backlink> {
        let ids: HashMap<u64, Option<usize>> = node.note.ids.iter().rev().copied().collect();
        let with_id = |id: &str| Some(Node::new(&node.note, *ids.get(&text::hash(id))?));
        let names = Names::of(&node.note);
        let candidates: Vec<(&Arc<Note>, &Link)> = (notes.par_iter())
            .flat_map_iter(|note| note.links().iter().map(move |link| (note, link)))
            .filter(|(note, link)| match &link.place {
                Destination::Id(id) => ids.contains_key(&text::hash(id)),
                Destination::Here => note.path.as_os_str() == node.note.path.as_os_str(),
                Destination::Name(name) => names.may_include(name),
                Destination::Path(_) => true,
                Destination::Address => false,
            })
            .collect();
        let (resolver, mut seen) = (Resolver::new(self, notes), HashSet::new());
        let follow = |(note, link): (&Arc<Note>, &Link)| {
            let start = match &link.place {
                Destination::Id(id) => with_id(id).filter(|node| !node.is_encrypted())?,
                _ => match resolver.start(note, link) {
                    Lead::To(start)
                        if start.note.path.as_os_str() == node.note.path.as_os_str() =>
                    {
                        start
                    }
                    _ => return None,
                },
            };
            let (Lead::To(target) | Lead::Astray(target)) = resolver.finish(start, link) else {
                return None;
            };
            let source = Node::new(note, note.document.outline.node_at(link.span.start));
            let from_below =
                node.index.is_some() && target.index == node.index && source.index != node.index;
            let counts = holds(node, &target) && (from_below || !holds(node, &source));
            (counts && seen.insert((Arc::as_ptr(note), source.index, target.index)))
                .then_some(Backlink { source, target, offset: link.span.start })
        };
        candidates.into_iter().filter_map(follow).collect()
    }

    /// The links in the subtree of `node`: the first to each node, and all that are broken.
    pub fn links_from(&self, node: &Node, notes: &[Arc<Note>]) -> Vec<Outgoing> {
        let (resolver, mut seen) = (Resolver::new(self, notes), HashSet::new());
        let subtree = node.heading().start..node.heading().end;
        let follow = |link: &Link| {
            let lead = match resolver.start(&node.note, link) {
                Lead::To(start) => resolver.finish(start, link),
                lead => lead,
            };
            let target = match lead {
                Lead::To(to) if seen.insert((Arc::as_ptr(&to.note), to.index)) => Some(to),
                Lead::To(_) | Lead::Elsewhere => return None,
                Lead::Astray(_) | Lead::Broken => None,
            };
            Some(Outgoing { span: link.span.clone(), target })
        };
        let links = node.note.links().iter();
        links.filter(|link| subtree.contains(&link.span.start)).filter_map(follow).collect()
    }

    /// What replies tell of a backlink: where it is, and the address of what it leads to.
    pub fn describe_backlink(&self, backlink: &Backlink) -> Value {
        let Backlink { source, target, offset } = backlink;
        json!({
            "uri": self.uri(source),
            "title": source.title(),
            "context": source.note.excerpt(*offset).trim(),
            "file": source.note.file(),
            "line": source.document().line(*offset),
            "target": self.uri(target),
        })
    }
}
