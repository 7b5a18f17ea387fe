//! `org-get-links`.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::filters::Folders;
use crate::error::{Result, invalid};
use crate::search::link_report::{self, Passage};
use crate::search::links::{self, Backlink, Outgoing};
use crate::search::scope::Scope;
use crate::text::{NodeIndex, clip};
use crate::tools::pager::{Pager, Paging, fitting};
use crate::tools::summary::{BacklinkSummary, VALUE_BYTES};
use crate::workspace::{Collection, Node, Note, Workspace};

/// The most bytes that list the nodes of one repeated ID.
const NODES_BYTES: usize = 4_000;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    uri: Option<String>,
    /// The lists to give
    kinds: Option<Vec<Kind>>,
    #[serde(flatten)]
    folders: Folders,
    cursor: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Backlinks,
    Links,
    Broken,
    Unlinked,
    Orphans,
    DuplicateIds,
}

impl Kind {
    fn name(self) -> String {
        json!(self).as_str().unwrap_or_default().into()
    }
}

#[derive(Serialize)]
pub struct Links {
    #[serde(flatten)]
    lists: Map<String, Value>,
    totals: Map<String, Value>,
    #[serde(flatten)]
    paging: Paging,
}

/// One item of a list, before it is described.
enum Found {
    Incoming(Backlink),
    Outgoing(Passage, Node),
    /// A dead link in the node that was asked about.
    Dead(Passage),
    /// A dead link or a mention in any note, and the key for its text.
    Elsewhere(Passage, &'static str),
    Orphan(Arc<Note>),
    Duplicate(String, Vec<Node>),
}

#[derive(Serialize)]
struct Place {
    uri: String,
    title: String,
    file: PathBuf,
}

fn place(workspace: &Workspace, node: &Node) -> Value {
    json!(Place { uri: workspace.uri(node), title: node.title(), file: node.note.path.clone() })
}

impl Found {
    fn describe(&self, workspace: &Workspace) -> Value {
        let quoted = |mut item: Value, (note, span): &Passage, key: Option<&str>| {
            if let Some(key) = key {
                item[key] = clip(&note.document.text[span.clone()], VALUE_BYTES).into();
            }
            item["context"] = note.document.excerpt(span.start).trim().into();
            item["line"] = note.document.line(span.start).into();
            item
        };
        match self {
            Self::Incoming(backlink) => json!(BacklinkSummary::new(workspace, backlink)),
            Self::Outgoing(passage, to) => quoted(place(workspace, to), passage, None),
            Self::Dead(passage) => quoted(json!({}), passage, Some("link")),
            Self::Elsewhere(passage @ (note, span), key) => {
                let node = Node::new(note, note.document.outline.node_at(span.start));
                quoted(place(workspace, &node), passage, Some(key))
            }
            Self::Orphan(note) => place(workspace, &Node::new(note, NodeIndex::FILE)),
            Self::Duplicate(id, nodes) => {
                let listed = fitting(nodes.iter().map(|node| place(workspace, node)), NODES_BYTES);
                json!({"id": clip(id, VALUE_BYTES), "count": nodes.len(), "nodes": listed})
            }
        }
    }

    /// A hash that changes with the note that it is about.
    fn fingerprint(&self) -> u64 {
        match self {
            Self::Incoming(Backlink { source, .. }) => source.note.fingerprint(),
            Self::Outgoing((note, _), _) | Self::Dead((note, _)) => note.fingerprint(),
            Self::Elsewhere((note, _), _) | Self::Orphan(note) => note.fingerprint(),
            Self::Duplicate(_, nodes) => nodes[0].note.fingerprint(),
        }
    }
}

/// What was found for each kind of list, and the warnings.
type Lists = (Vec<(Kind, Vec<Found>)>, Vec<String>);

fn unchecked(count: usize, shown: &str) -> Option<String> {
    (count > 0).then(|| {
        format!("Links that could not be checked, as they may lead to what is encrypted or not allowed, or need Lisp ({count}){shown}")
    })
}

fn of_node(
    workspace: &Workspace,
    all: &Collection,
    node: &Node,
    scope: &Scope,
    mentions: bool,
) -> Result<Lists> {
    let mut incoming = links::backlinks(workspace, all, node)?;
    incoming.retain(|link| scope.covers(&link.source.note.path));
    let (outgoing, others) = links::outgoing(workspace, all, node);
    let (mut working, mut dead) = (Vec::new(), Vec::new());
    for Outgoing { span, target } in outgoing {
        match target {
            Some(to) if !scope.covers(&to.note.path) => {}
            Some(to) => working.push(Found::Outgoing((node.note.clone(), span), to)),
            None => dead.push(Found::Dead((node.note.clone(), span))),
        }
    }
    let incoming = incoming.into_iter().map(Found::Incoming).collect();
    let mut lists = vec![(Kind::Backlinks, incoming), (Kind::Links, working), (Kind::Broken, dead)];
    if mentions {
        let notes =
            Vec::from_iter(all.notes.iter().filter(|note| scope.covers(&note.path)).cloned());
        let found = link_report::unlinked(&notes, node)?.into_iter();
        lists.push((Kind::Unlinked, found.map(|it| Found::Elsewhere(it, "text")).collect()));
    }
    let quote = |span: &Range<usize>| format!(" {}", clip(&node.document().text[span.clone()], 70));
    let shown = format!(":{}", String::from_iter(others.iter().take(5).map(quote)));
    Ok((lists, Vec::from_iter(unchecked(others.len(), &shown))))
}

fn of_collection(workspace: &Workspace, all: &Collection, scope: &Scope) -> Result<Lists> {
    let report = link_report::report(workspace, all, scope)?;
    let duplicates =
        report.duplicate_ids.into_iter().map(|(id, nodes)| Found::Duplicate(id, nodes));
    let lists = vec![
        (Kind::Broken, report.broken.into_iter().map(|it| Found::Elsewhere(it, "link")).collect()),
        (Kind::Orphans, report.orphans.into_iter().map(Found::Orphan).collect()),
        (Kind::DuplicateIds, duplicates.collect()),
    ];
    Ok((lists, Vec::from_iter(unchecked(report.unchecked, ""))))
}

/// The cursor runs through the lists one after the other.
pub fn run(workspace: &Workspace, arguments: Arguments) -> Result<Links> {
    let Arguments { uri, kinds, folders, cursor } = arguments;
    let kinds = kinds.filter(|kinds| !kinds.is_empty());
    let all = if uri.is_some() { workspace.all_notes()? } else { workspace.notes_in(None)? };
    let node = uri.map(|uri| workspace.locate(&uri)).transpose()?;
    // Links are resolved among all notes, so that one into another folder is not taken for broken.
    let scope = folders.scope(workspace)?;
    let mentions = kinds.as_ref().is_some_and(|kinds| kinds.contains(&Kind::Unlinked));
    let (mut lists, warnings) = match &node {
        Some(node) => of_node(workspace, &all, node, &scope, mentions)?,
        None => of_collection(workspace, &all, &scope)?,
    };
    let totals = lists.iter().map(|(kind, list)| (kind.name(), list.len().into())).collect();
    if let Some(kinds) = kinds {
        if let Some(other) = kinds.iter().find(|kind| lists.iter().all(|(own, _)| own != *kind)) {
            let need = if node.is_some() {
                "is only for the whole collection; leave out"
            } else {
                "needs a"
            };
            return Err(invalid(format!("`{}` {need} `uri`", other.name())));
        }
        lists.retain(|(kind, _)| kinds.contains(kind));
    }
    let items = lists.iter().flat_map(|(kind, list)| list.iter().map(|item| (*kind, item)));
    let sources = Vec::from_iter(items.clone().map(|(kind, item)| (kind, item.fingerprint())));
    let subject = (node.map(|node| (node.index, node.note.fingerprint())), sources, &scope);
    let warnings = [scope.warnings.as_slice(), &warnings, &all.warnings].concat();
    let pager = Pager::new(cursor.as_deref(), subject)?.with_warnings(&warnings);
    let from = pager.from;
    let (page, paging) = pager.items(items.clone(), |(_, item)| item.describe(workspace));
    let mut shown = Map::from_iter(lists.iter().map(|(kind, _)| (kind.name(), json!([]))));
    for ((kind, _), item) in items.skip(from).zip(page) {
        shown[&kind.name()].as_array_mut().into_iter().for_each(|list| list.push(item.clone()));
    }
    Ok(Links { lists: shown, totals, paging })
}
