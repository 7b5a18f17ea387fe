//! The links into a subtree, and out of it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::resolver::{Names, Resolution, Resolver};
use crate::text::link::{Destination, Link};
use crate::text::{self, NodeIndex};
use crate::workspace::{Collection, Node, Note, Workspace};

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

/// The links into the subtree of `node` from outside it, and those to `node` from below it.
/// Of several links between the same two nodes, only the first is given.
pub fn backlinks(workspace: &Workspace, all: &Collection, node: &Node) -> Vec<Backlink> {
    let ids: HashMap<u64, NodeIndex> = node.note.ids.iter().rev().copied().collect();
    let is_own = |note: &Note| note.path.as_os_str() == node.note.path.as_os_str();
    let names = Names::of(&node.note);
    let candidates: Vec<(&Arc<Note>, &Link)> = (all.notes.par_iter())
        .flat_map_iter(|note| note.document.links().iter().map(move |link| (note, link)))
        .filter(|(note, link)| match &link.destination {
            Destination::Id(id) => ids.contains_key(&text::hash(id)),
            Destination::Here => is_own(note),
            Destination::Name(name) => names.may_include(name),
            Destination::Path(_) => true,
            Destination::Address => false,
        })
        .collect();
    let (resolver, mut seen) = (Resolver::new(workspace, all), HashSet::new());
    let follow = |(note, link): (&Arc<Note>, &Link)| {
        let start = match &link.destination {
            Destination::Id(id) => Node::new(&node.note, ids[&text::hash(id)]),
            _ => resolver.destination(note, link).node()?,
        };
        if !is_own(&start.note) || start.is_encrypted() {
            return None;
        }
        let target = resolver.anchor(start, link).node()?;
        let source = Node::new(note, note.document.outline.node_at(link.span.start));
        let from_below =
            node.index.is_heading() && target.index == node.index && source.index != node.index;
        let counts = node.holds(&target) && (from_below || !node.holds(&source));
        (counts && seen.insert((Arc::as_ptr(note), source.index, target.index)))
            .then_some(Backlink { source, target, offset: link.span.start })
    };
    candidates.into_iter().filter_map(follow).collect()
}

/// The links in the subtree of `node`: the first to each node, and all that are broken.
pub fn outgoing(workspace: &Workspace, all: &Collection, node: &Node) -> Vec<Outgoing> {
    let (resolver, mut seen) = (Resolver::new(workspace, all), HashSet::new());
    let subtree = node.heading().start..node.heading().end;
    let follow = |link: &Link| {
        let resolution = match resolver.destination(&node.note, link) {
            Resolution::Found(start) => resolver.anchor(start, link),
            other => other,
        };
        let target = match resolution {
            Resolution::Found(to) if seen.insert((Arc::as_ptr(&to.note), to.index)) => Some(to),
            Resolution::Found(_) | Resolution::OutOfReach => return None,
            Resolution::MissingAnchor(_) | Resolution::Broken => None,
        };
        Some(Outgoing { span: link.span.clone(), target })
    };
    let links = node.document().links().iter();
    links.filter(|link| subtree.contains(&link.span.start)).filter_map(follow).collect()
}
