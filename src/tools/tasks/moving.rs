//! `org-refile-headline`, `org-archive-subtree` and `org-delete-subtree`, and
//! the places among a parent's children where a headline may go.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{clock, ensure_title, headline_target, org_details, org_target, reply, words};
use crate::editor::commands::{self, ChildPlace};
use crate::error::{Code, Result, invalid};
use crate::index::finding::Backlink;
use crate::index::{Node, Note};
use crate::text::page;
use crate::transaction::{Terms, Transaction};

/// What the links that a deletion breaks may take of its reply.
const BACKLINKS_BYTES: usize = 12_000;

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum End {
    Start,
    End,
}

fn place(parent: &Node, offset: usize, sibling: Option<usize>) -> ChildPlace {
    ChildPlace {
        parent: parent.index.map(|_| parent.position()),
        at: parent.document().position(offset),
        neighbor: Node::new(&parent.note, sibling.or(parent.index)).position(),
    }
}

pub(super) fn end_place(parent: &Node, end: End) -> ChildPlace {
    let mut children = parent.document().outline.children(parent.index);
    match end {
        End::Start => place(parent, parent.heading().own_end, children.next()),
        End::End => place(parent, parent.heading().end, children.last()),
    }
}

/// The place that the arguments `position` and `after_uri` name, if they name one.
pub(super) fn child_place(
    transaction: &mut Transaction,
    parent: &Node,
    position: Option<End>,
    after_uri: Option<&str>,
) -> Result<Option<ChildPlace>> {
    let Some(uri) = after_uri else { return Ok(position.map(|end| end_place(parent, end))) };
    if position.is_some() {
        return Err(invalid("Give `position` or `after_uri`, not both"));
    }
    let (sibling, _) = headline_target(transaction, uri, None)?;
    if sibling.note.path != parent.note.path || sibling.heading().parent != parent.index {
        let actual = Node::new(&sibling.note, sibling.heading().parent);
        return Err(invalid(format!(
            "`{}` is not a child of `{}`",
            sibling.title(),
            parent.title()
        ))
        .suggest([format!("Its parent is {}", transaction.uri(&actual))]));
    }
    Ok(Some(place(parent, sibling.heading().end, sibling.index)))
}

/// The opened headline at `uri`, if all of its subtree may be taken away.
fn subtree(
    transaction: &mut Transaction,
    uri: &str,
    title: Option<&str>,
    if_rev: Option<&str>,
) -> Result<Node> {
    let (node, _) = headline_target(transaction, uri, if_rev)?;
    ensure_title(&node, title)?;
    node.document().ensure_clear(node.heading().start..node.heading().end)?;
    Ok(node)
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Refile {
    uri: String,
    /// A file's uri for the top level
    target_parent_uri: String,
    current_title: Option<String>,
    position: Option<End>,
    /// The sibling to follow
    after_uri: Option<String>,
    if_rev: Option<String>,
}

/// A warning for each word in the subtree of `node` that would mean something else in `target`.
fn changed_states(node: &Node, target: &Note) -> Result<Vec<String>> {
    let (old, new) = (&org_details(&node.note)?.settings.todo, &org_details(target)?.settings.todo);
    let warning = |index| {
        let headline = node.document().headline(index);
        let (word, change) = match headline.keyword {
            Some(word) if !new.contains(word) => {
                (word, "is not a TODO keyword, so it is no longer a task")
            }
            Some(word) if old.is_done(word) == new.is_done(word) => return None,
            Some(word) if new.is_done(word) => (word, "is a done state, so it is no longer open"),
            Some(word) => (word, "is not a done state, so it is open again"),
            None if headline.priority.is_some() || headline.commented => return None,
            None => (
                words::leading_keyword(target, headline.title)?,
                "is a TODO keyword, so it is now a task",
            ),
        };
        Some(format!("A moved headline begins with {word}. In the target file that {change}"))
    };
    let subtree = node.index.into_iter().chain(node.document().outline.descendants(node.index));
    Ok(subtree.filter_map(warning).collect::<BTreeSet<_>>().into_iter().collect())
}

pub(super) fn refile(transaction: &mut Transaction, arguments: Refile) -> Result<Value> {
    let Refile { uri, target_parent_uri, current_title, position, after_uri, if_rev } = arguments;
    let node = subtree(transaction, &uri, current_title.as_deref(), if_rev.as_deref())?;
    let parent = org_target(transaction, &target_parent_uri, None)?;
    let same_file = parent.note.path == node.note.path;
    let inside = (node.heading().start..node.heading().end).contains(&parent.heading().start);
    if same_file && inside && parent.index.is_some() {
        return Err(invalid(format!("`{}` cannot go into its own subtree", node.title())));
    }
    let at = match child_place(transaction, &parent, position, after_uri.as_deref())? {
        Some(place) if after_uri.is_some() && same_file && place.neighbor == node.position() => {
            return Err(invalid(format!("`{}` cannot go after itself", node.title())));
        }
        place => place.map(|place| place.at),
    };
    let (source, target) = (&node.note.path, &parent.note.path);
    let mut result = json!({"source_file": source, "target_file": target});
    let warnings = changed_states(&node, &parent.note)?;
    if !warnings.is_empty() {
        result["warnings"] = page::warnings(&warnings).into();
    }
    let parent = parent.index.map(|_| parent.position());
    let location = transaction.command(commands::refile(&node.location(), target, parent, at))?;
    reply(transaction, &location, result)
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Archive {
    uri: String,
    if_rev: Option<String>,
}

pub(super) fn archive(transaction: &mut Transaction, arguments: Archive) -> Result<Value> {
    let node = subtree(transaction, &arguments.uri, None, arguments.if_rev.as_deref())?;
    let archive = transaction.command(commands::archive_file(&node.location()))?;
    let archive = transaction
        .open(&archive.file, Terms { create: true, unlisted: archive.global })
        .map_err(|error| {
            match error.code {
                // A line in the note named it, so its name may be one that the client is not to learn.
                code @ (Code::FileNotAllowed | Code::Encrypted) => code
                    .error("This entry's archive is not an allowed file")
                    .suggest(["Ask the user to allow that file, or to archive the entry in Emacs"]),
                _ => error,
            }
        })?;
    org_details(&archive)?;
    let location = transaction.command(commands::archive(&node.location(), &archive.path))?;
    reply(transaction, &location, json!({"archive_file": archive.path}))
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Delete {
    uri: String,
    current_title: String,
    if_rev: Option<String>,
}

pub(super) fn delete(transaction: &mut Transaction, arguments: Delete) -> Result<Value> {
    let Delete { uri, current_title, if_rev } = arguments;
    let node = subtree(transaction, &uri, Some(&current_title), if_rev.as_deref())?;
    let removed = 1 + node.document().outline.descendants(node.index).len();
    let broken = transaction.backlinks_into(&node)?;
    clock::resume_if_within(transaction, &node)?;
    let cancelled = transaction.command(commands::delete(&node.location()))?;

    let note = transaction.note(&node.note.path)?;
    // A link's own address may have counted the deleted headline among its namesakes.
    let describe = |backlink: &Backlink| {
        let mut described = transaction.describe_backlink(backlink);
        let Node { note: before, index } = &backlink.source;
        let index = index.filter(|_| before.path == note.path && *index > node.index);
        let index = index.map(|index| index - removed);
        if index.is_some_and(|index| index < note.document.outline.headings.len()) {
            described["uri"] = transaction.uri(&Node::new(&note, index)).into();
        }
        described
    };
    let backlinks = page::items(broken.iter().map(describe), BACKLINKS_BYTES);
    let mut result = json!({"headings_removed": removed, "backlinks": backlinks});
    if backlinks.len() < broken.len() {
        let warning = format!("Only {} of {} backlinks are listed", backlinks.len(), broken.len());
        result["warnings"] = json!([warning]);
    }
    if cancelled.is_some() {
        result["clock_cancelled"] = true.into();
    }
    // The headline is gone, so the address is that of what held it.
    let parent = Node::new(&note, node.heading().parent);
    result["uri"] = transaction.uri(&parent).into();
    Ok(result)
}
