//! The links into a subtree, and out of it.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::link_keys::{self, LinkKeys};
use super::lookup::Lookup;
use crate::error::Result;
use crate::text::link::{Destination, Link};
use crate::text::{self, NodeIndex};
use crate::workspace::resolver::{Resolution, Resolver};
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
    pub span: Range<usize>,
    pub target: Option<Node>,
}

/// The node that following a link would show.
fn shown(resolution: Resolution) -> Option<Node> {
    match resolution {
        Resolution::Found(node) | Resolution::MissingAnchor(node) => Some(node),
        _ => None,
    }
}

/// The links into the subtree of `node` from outside it, and those to `node` from below it.
/// Of several links between the same two nodes, only the first is given.
pub fn backlinks(workspace: &Workspace, all: &Collection, node: &Node) -> Result<Vec<Backlink>> {
    // The IDs in a conflict copy belong to the note that it is a copy of.
    let is_searched = workspace.allowed.is_searched(&node.note.path);
    let ids: HashMap<u64, NodeIndex> =
        node.note.ids.iter().rev().copied().filter(|_| is_searched).collect();
    let is_own = |note: &Note| note.path.as_os_str() == node.note.path.as_os_str();
    let keys = link_keys::of_note(&node.note, all);
    let places = Lookup::<LinkKeys>::of(workspace, &all.notes)?.candidates(keys.iter().copied());
    let mut sources = Vec::from_iter(places.into_iter().map(|at| &all.notes[at]));
    if let Err(at) =
        sources.binary_search_by_key(&node.note.path.as_os_str(), |it| it.path.as_os_str())
    {
        sources.splice(at..at, all.get(&node.note.path));
    }
    let candidates: Vec<(&Arc<Note>, &Link)> = (sources.into_par_iter().with_min_len(32))
        .flat_map_iter(|note| note.document.links().iter().map(move |link| (note, link)))
        .filter(|(note, link)| match &link.destination {
            Destination::Id(id) => ids.contains_key(&text::hash(id)),
            Destination::Here => is_own(note),
            _ => link_keys::of_link(link).any(|key| keys.contains(&key)),
        })
        .collect();
    let (resolver, mut seen) = (Resolver::new(workspace, all), HashSet::new());
    let follow = |(note, link): (&Arc<Note>, &Link)| {
        let start = match &link.destination {
            Destination::Id(id) => Node::new(&node.note, ids[&text::hash(id)]),
            _ => shown(resolver.destination(note, link)?)?,
        };
        if !is_own(&start.note) || start.is_encrypted() {
            return None;
        }
        let target = shown(resolver.anchor(start, &link.anchor))?;
        let source = Node::new(note, note.document.outline.node_at(link.span.start));
        let from_below =
            node.index.is_heading() && target.index == node.index && source.index != node.index;
        let counts = node.holds(&target) && (from_below || !node.holds(&source));
        (counts && seen.insert((Arc::as_ptr(note), source.index, target.index)))
            .then_some(Backlink { source, target, offset: link.span.start })
    };
    Ok(candidates.into_iter().filter_map(follow).collect())
}

/// The links in the subtree of `node`: the first to each node, and all that are broken.
/// Also gives the places of the links that cannot be checked.
pub fn outgoing(
    workspace: &Workspace,
    all: &Collection,
    node: &Node,
) -> (Vec<Outgoing>, Vec<Range<usize>>) {
    outgoing_in(workspace, all, &node.note, &(node.heading().start..node.heading().end))
}

/// As [`outgoing`], for the links in `range` of `note`.
pub fn outgoing_in(
    workspace: &Workspace,
    all: &Collection,
    note: &Arc<Note>,
    range: &Range<usize>,
) -> (Vec<Outgoing>, Vec<Range<usize>>) {
    let (resolver, mut seen) = (Resolver::new(workspace, all), HashSet::new());
    let (mut links, mut unchecked) = (Vec::new(), Vec::new());
    for link in note.document.links().iter().filter(|link| range.contains(&link.span.start)) {
        let span = link.span.clone();
        match resolver.resolve(note, link) {
            Resolution::Found(to) if seen.insert((Arc::as_ptr(&to.note), to.index)) => {
                links.push(Outgoing { span, target: Some(to) });
            }
            Resolution::Found(_) | Resolution::Attachment(_) => {}
            Resolution::OutOfReach => unchecked.push(span),
            Resolution::MissingAnchor(_) | Resolution::Broken => {
                links.push(Outgoing { span, target: None })
            }
        }
    }
    (links, unchecked)
}
