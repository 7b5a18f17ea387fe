//! The tools that read files and nodes.

use std::iter::once;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::pager::{PAGE_BYTES, Pager, Paging, fitting, json_bytes};
use super::summary::{self, Summary};
use super::{Reply, Tool, files, outline, read_many};
use crate::error::{Result, invalid};
use crate::workspace::address::{Address, ID_SCHEME};
use crate::workspace::{Node, Workspace};

/// The most bytes in a reply's `properties`, and in one of their values.
const PROPERTIES_BYTES: usize = 8_000;
const PROPERTY_BYTES: usize = 2_000;

pub(super) fn tools() -> Vec<Tool> {
    vec![
        Tool::reading(
            "org-get-allowed-files",
            "The files and directories that the user has opened to these tools.",
            files::run,
        ),
        Tool::replying(
            "org-read",
            "The text of several notes, headings or blocks in one call. Also images and other attachments, if the user allows.",
            read_many::run,
        )
        .always_brief(&["rev"]),
        Tool::replying(
            "org-read-file",
            "The raw text of an Org or Markdown file, or of some of its lines.",
            read_file,
        ),
        Tool::reading(
            "org-read-outline",
            "A file's headings as a tree, each with its state, tags, dates and uri.",
            outline::run,
        ),
        Tool::reading(
            "org-read-headline",
            "A heading's text with its subtree, properties and ancestors. Give uri, or file and headline_path.",
            read_headline,
        ),
        Tool::reading(
            "org-read-by-id",
            "org-read-headline for the node with this Org ID.",
            read_by_id,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct ReadFile {
    /// Absolute, or relative to an allowed directory
    file: String,
    from_line: Option<usize>,
    to_line: Option<usize>,
    cursor: Option<String>,
}

fn read_file(workspace: &Workspace, arguments: ReadFile) -> Result<Reply> {
    let note = workspace.note_named(&arguments.file)?;
    let document = &note.document;
    let (from, to) = (arguments.from_line.unwrap_or(1), arguments.to_line.unwrap_or(usize::MAX));
    let last = document.last_line();
    if from == 0 || to < from || from > last {
        return Err(invalid(format!(
            "Lines go from 1 to {last} in this file, and to_line cannot come before from_line"
        )));
    }
    let wanted =
        &document.text[document.start_of_line(from)..document.start_of_line(to.saturating_add(1))];
    let pager = Pager::new(arguments.cursor.as_deref(), wanted)?;
    let text = pager.text(wanted)?;
    let next = pager.from + text.len();
    Ok(Reply::Text {
        text: text.into(),
        next_cursor: pager.finish(next, next < wanted.len()).next_cursor,
    })
}

#[derive(Deserialize, JsonSchema)]
struct ReadHeadline {
    /// org-id://ID, org-headline://FILE#Title/Child, a path, or a [[link]] from a note
    uri: Option<String>,
    file: Option<String>,
    /// Title/Child, with a / in a title as %2F
    headline_path: Option<String>,
    /// Levels below it to include; default all. 0: its own text, and a list of children
    depth: Option<usize>,
    cursor: Option<String>,
}

fn read_headline(workspace: &Workspace, arguments: ReadHeadline) -> Result<NodeText> {
    let address = match (arguments.uri, arguments.file, arguments.headline_path) {
        (Some(uri), None, None) => Address::parse(&uri)?,
        (None, Some(file), path) => Address::in_file(file, &path.unwrap_or_default())?,
        _ => return Err(invalid("Give either `uri`, or `file` and `headline_path`")),
    };
    read_node(workspace, &address, arguments.depth, arguments.cursor.as_deref())
}

#[derive(Deserialize, JsonSchema)]
struct ReadById {
    uuid: String,
    depth: Option<usize>,
    cursor: Option<String>,
}

fn read_by_id(workspace: &Workspace, arguments: ReadById) -> Result<NodeText> {
    let ReadById { uuid, depth, cursor } = arguments;
    let is_address = uuid.starts_with(ID_SCHEME) || uuid.starts_with("[[id:");
    let address = if is_address { Address::parse(&uuid)? } else { Address::Id { id: uuid } };
    read_node(workspace, &address, depth, cursor.as_deref())
}

#[derive(Default, Serialize)]
struct NodeText {
    uri: String,
    rev: String,
    subtree_rev: String,
    file: String,
    headline_path: Vec<Summary>,
    properties: Map<String, Value>,
    content: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    children: Option<Vec<Summary>>,
    #[serde(flatten)]
    paging: Paging,
}

/// The cursor runs through the bytes of `content`, and then through `children`.
fn read_node(
    workspace: &Workspace,
    address: &Address,
    depth: Option<usize>,
    cursor: Option<&str>,
) -> Result<NodeText> {
    let node = workspace.locate_address(address)?;
    let (document, mut result) = (node.document(), head(workspace, &node));
    let limited = depth.map(|depth| {
        let below = document.outline.down_to(node.index, depth).into_iter().map(|(index, _)| index);
        String::from_iter(once(node.index).chain(below).map(|index| document.own_text(index)))
    });
    let content =
        limited.as_deref().unwrap_or(&document.text[node.heading().start..node.heading().end]);
    let content = content.strip_suffix('\n').unwrap_or(content);

    let mut pager =
        Pager::new(cursor, (&result.subtree_rev, depth))?.with_warnings(&result.paging.warnings);
    pager.budget = PAGE_BYTES.saturating_sub(json_bytes(&result)).max(1_000);
    result.content = pager.text(content)?.into();
    let (mut next, mut end) = (pager.from + result.content.len(), content.len());
    if depth.is_some() {
        let room = pager.budget.saturating_sub(json_bytes(&result.content));
        let has_room = next >= end && (result.content.is_empty() || room > pager.budget / 4);
        let rest = document.outline.children(node.index).skip(next.saturating_sub(end));
        let describe = |child| Summary::new(workspace, &Node::new(&node.note, child));
        let children = fitting(rest.take_while(|_| has_room).map(describe), room);
        next += children.len();
        end += document.outline.children(node.index).count();
        result.children = Some(children);
    }
    Ok(NodeText { paging: pager.finish(next, next < end), ..result })
}

/// The keys that every page of a node has.
fn head(workspace: &Workspace, node: &Node) -> NodeText {
    let document = node.document();
    let mut lineage = vec![node.index];
    lineage.extend(document.outline.lineage(node.index).skip(1));
    let describe = |index| Summary::new(workspace, &Node::new(&node.note, index));
    let path = lineage.into_iter().rev().map(describe);
    // A Markdown file's front matter is in its `content`.
    let properties =
        document.org().map(|_| summary::properties(node, PROPERTIES_BYTES, PROPERTY_BYTES));
    let (properties, shortened) = properties.unwrap_or_default();
    let warnings = Vec::from_iter(
        shortened.then(|| "`properties` is shortened; `content` has them all".into()),
    );
    NodeText {
        uri: workspace.uri(node),
        rev: document.rev(node.index),
        subtree_rev: document.subtree_rev(node.index),
        file: node.note.file().into(),
        // A path that is too deep for a reply is refused later. Stopping early keeps that quick.
        headline_path: fitting(path, 2 * PAGE_BYTES),
        properties,
        paging: Paging { next_cursor: None, warnings },
        ..NodeText::default()
    }
}
