//! Reaching the headline that a call is about, and the place among a parent's children where one goes.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::document::loose_title;
use crate::editor::commands::{InsertionPoint, Location};
use crate::error::{Code, Result, invalid};
use crate::text::NodeIndex;
use crate::transaction::Transaction;
use crate::workspace::Node;

/// The Org file or headline at `uri`, opened in the transaction.
pub fn node(transaction: &mut Transaction, uri: &str, if_rev: Option<&str>) -> Result<Node> {
    let node = transaction.target(uri, if_rev)?;
    node.note.org()?;
    Ok(node)
}

/// Like [`node`], but it must be a headline.
pub fn headline(transaction: &mut Transaction, uri: &str, if_rev: Option<&str>) -> Result<Node> {
    heading(node(transaction, uri, if_rev)?, uri)
}

/// `node`, if it is a heading. `uri` is its address.
fn heading(node: Node, uri: &str) -> Result<Node> {
    if !node.index.is_heading() {
        return Err(invalid(format!("{uri} is a whole file, and this needs a headline"))
            .suggest(["List its headlines with org-read-outline"]));
    }
    Ok(node)
}

/// The Org headline whose state or dates are to change. In Markdown only a checkbox has those.
pub fn task(transaction: &mut Transaction, uri: &str, if_rev: Option<&str>) -> Result<Node> {
    let node = transaction.target(uri, None)?;
    if node.document().markdown().is_some() {
        return Err(invalid("In Markdown only a checkbox item is a task, and this is not one")
            .suggest(["Get its uri from org-query, with `done`: false and `file`"]));
    }
    node.ensure_rev(if_rev)?;
    heading(node, uri)
}

/// Like [`headline`], but it must have the `title`, and its subtree no encrypted entry.
pub fn subtree(
    transaction: &mut Transaction,
    uri: &str,
    title: Option<&str>,
    if_rev: Option<&str>,
) -> Result<Node> {
    let node = section(transaction, uri, title, if_rev)?;
    node.note.org()?;
    Ok(node)
}

/// Like [`subtree`], but it may be in Markdown.
pub fn section(
    transaction: &mut Transaction,
    uri: &str,
    title: Option<&str>,
    if_rev: Option<&str>,
) -> Result<Node> {
    let node = heading(transaction.target(uri, if_rev)?, uri)?;
    ensure_title(&node, title)?;
    node.document().ensure_clear(node.heading().start..node.heading().end)?;
    Ok(node)
}

/// Fails with `STALE` unless `expected` is absent or the title of `node`, as an address would match it.
pub fn ensure_title(node: &Node, expected: Option<&str>) -> Result<()> {
    ensure_same_title(node.title(), expected)
}

pub fn ensure_same_title(title: String, expected: Option<&str>) -> Result<()> {
    match expected {
        Some(expected) if loose_title(expected) != loose_title(&title) => Err(Code::Stale
            .error(format!("The title is `{title}`, not `{expected}`"))
            .suggest([title])),
        _ => Ok(()),
    }
}

/// The headline that a command has left at `location`, unless that file is not allowed.
pub fn edited(transaction: &mut Transaction, location: &Location) -> Result<Option<Node>> {
    transaction.node_at(location)?.map(|node| transaction.with_id_if_wanted(node)).transpose()
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum End {
    Start,
    End,
}

fn point(parent: &Node, offset: usize, sibling: Option<NodeIndex>) -> InsertionPoint {
    InsertionPoint {
        parent: parent.index.is_heading().then(|| parent.position()),
        at: parent.document().position(offset),
        neighbor: Node::new(&parent.note, sibling.unwrap_or(parent.index)).position(),
    }
}

/// The first or the last place among the children of `parent`.
pub fn at_end(parent: &Node, end: End) -> InsertionPoint {
    let mut children = parent.document().outline.children(parent.index);
    match end {
        End::Start => point(parent, parent.heading().own_end, children.next()),
        End::End => point(parent, parent.heading().end, children.last()),
    }
}

/// The place that the arguments `position` and `after_uri` name, if they name one.
pub fn insertion_point(
    transaction: &mut Transaction,
    parent: &Node,
    position: Option<End>,
    after_uri: Option<&str>,
) -> Result<Option<InsertionPoint>> {
    let Some(uri) = after_uri else { return Ok(position.map(|end| at_end(parent, end))) };
    if position.is_some() {
        return Err(invalid("Give `position` or `after_uri`, not both"));
    }
    let sibling = heading(transaction.target(uri, None)?, uri)?;
    if sibling.note.path != parent.note.path || sibling.heading().parent != parent.index {
        let actual = transaction.uri(&Node::new(&sibling.note, sibling.heading().parent));
        let message = format!("`{}` is not a child of `{}`", sibling.title(), parent.title());
        return Err(invalid(message).suggest([format!("Its parent is {actual}")]));
    }
    Ok(Some(point(parent, sibling.heading().end, Some(sibling.index))))
}
