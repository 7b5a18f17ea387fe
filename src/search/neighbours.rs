//! The nodes that are one link away from some passages, in either direction.

use serde::Serialize;

use super::links;
use crate::error::Result;
use crate::workspace::passage::Passage;
use crate::workspace::{Collection, Workspace};

/// How a neighbour is connected to a passage.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Relation {
    /// The passage links to it.
    Link,
    /// It links to the passage.
    Backlink,
}

/// Up to `most` of the neighbours of `passages`, with those that they link to first. A node is
/// left out if its text is part of a passage or of an earlier neighbour.
pub fn find(
    workspace: &Workspace,
    all: &Collection,
    passages: &[&Passage],
    most: usize,
) -> Result<Vec<(Passage, Relation)>> {
    let linked = passages.iter().flat_map(|passage| {
        let (outgoing, _) = links::outgoing_in(workspace, all, &passage.node.note, &passage.range);
        outgoing.into_iter().filter_map(|link| Some((link.target?, Relation::Link)))
    });
    let incoming = passages.iter().map(|passage| links::backlinks(workspace, all, &passage.node));
    let incoming = incoming.collect::<Result<Vec<_>>>()?.into_iter().flatten();
    let linking = incoming.map(|link| (link.source, Relation::Backlink));
    let mut found: Vec<(Passage, Relation)> = Vec::new();
    for (node, relation) in linked.chain(linking) {
        let neighbour = Passage::of(node);
        let mut shown = passages.iter().copied().chain(found.iter().map(|(passage, _)| passage));
        if !shown.any(|passage| passage.holds(&neighbour)) {
            found.push((neighbour, relation));
        }
        if found.len() >= most {
            break;
        }
    }
    Ok(found)
}
