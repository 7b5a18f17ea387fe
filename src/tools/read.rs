//! The tools that read one file or one node.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Reply, Tool};
use crate::error::{Result, invalid};
use crate::index::address::{Address, ID_SCHEME};
use crate::index::{Node, Workspace};
use crate::text::clip;
use crate::text::page::{self, PAGE_BYTES};

/// What a reply's `properties` may take, and one value of them.
const PROPERTIES_BYTES: usize = 8_000;
const VALUE_BYTES: usize = 2_000;
/// Clients refuse JSON that nests much deeper; a page of an outline ends before it would.
const MOST_NESTED: usize = 40;

pub(super) fn tools() -> Vec<Tool> {
    vec![
        Tool::reading(
            "org-get-allowed-files",
            "The files and directories that the user has opened to these tools.",
            allowed_files,
        ),
        Tool::reading(
            "org-read-file",
            "The raw text of an Org or Markdown file, or of some of its lines.",
            read_file,
        ),
        Tool::reading(
            "org-read-outline",
            "A file's headings as a tree, each with its state, tags, dates and uri.",
            read_outline,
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
struct AllowedFiles {
    /// List the notes in each directory
    #[serde(default)]
    list: bool,
    cursor: Option<String>,
}

fn allowed_files(workspace: &Workspace, arguments: AllowedFiles) -> Result<Value> {
    let (files, warnings) = if arguments.list {
        workspace.allowed.list()
    } else {
        (workspace.allowed.entries.clone(), Vec::new())
    };
    let names: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
    let subject = names.join("\n");
    let from = page::resume(arguments.cursor.as_deref(), &subject)?;
    let shown = page::items(names.iter().skip(from).map(|name| json!(name)), PAGE_BYTES);
    let next = from + shown.len();
    let mut result = json!({"files": shown});
    if next < names.len() {
        result["next_cursor"] = page::cursor(next, &subject).into();
    }
    if !warnings.is_empty() {
        result["warnings"] = page::warnings(&warnings).into();
    }
    Ok(result)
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
    let note = workspace.open_named(&arguments.file)?;
    let document = &note.document;
    let (from, to) = (arguments.from_line.unwrap_or(1), arguments.to_line.unwrap_or(usize::MAX));
    let last = document.line(document.text.len()) - usize::from(document.text.ends_with('\n'));
    if from == 0 || to < from || from > last {
        return Err(invalid(format!(
            "Lines go from 1 to {last} in this file, and to_line cannot come before from_line"
        )));
    }
    let wanted =
        &document.text[document.start_of_line(from)..document.start_of_line(to.saturating_add(1))];
    let offset = page::resume(arguments.cursor.as_deref(), wanted)?;
    let text = page::text(wanted, offset, PAGE_BYTES)?;
    let next = offset + text.len();
    Ok(Reply::Text {
        text: text.into(),
        next_cursor: (next < wanted.len()).then(|| page::cursor(next, wanted)),
    })
}

/// The headings at most `depth` steps below `node`, each with its number of steps.
fn descendants(node: &Node, depth: usize) -> Vec<(usize, usize)> {
    let outline = &node.document().outline;
    let (mut found, mut open) = (Vec::new(), Vec::new());
    let mut rest = outline.descendants(node.index);
    while let Some(index) = rest.next().filter(|_| depth > 0) {
        while open.pop_if(|after| *after <= index).is_some() {}
        found.push((index, open.len() + 1));
        if open.len() + 1 < depth {
            open.push(outline.headings[index].after);
        } else {
            rest.start = outline.headings[index].after;
        }
    }
    found
}

#[derive(Deserialize, JsonSchema)]
struct ReadOutline {
    file: Option<String>,
    /// Levels to show; default 2
    depth: Option<usize>,
    /// Only below this uri
    under: Option<String>,
    cursor: Option<String>,
}

fn read_outline(workspace: &Workspace, arguments: ReadOutline) -> Result<Value> {
    let file = arguments.file.map(|file| workspace.open_named(&file)).transpose()?;
    let top = match (arguments.under, &file) {
        (Some(uri), _) => workspace.locate(&uri)?,
        (None, Some(note)) => Node::new(note, None),
        (None, None) => {
            return Err(invalid("`file` is required")
                .suggest(["List the files with org-get-allowed-files"]));
        }
    };
    if file.is_some_and(|note| note.path != top.note.path) {
        return Err(invalid(format!("`under` is in another file, {}", top.note.file())));
    }
    let depth = arguments.depth.unwrap_or(2);
    if depth == 0 {
        return Err(invalid("`depth` is the number of levels to show, from 1"));
    }
    let subject = format!("{} {:?} {depth}", crate::text::hash(&top.document().text), top.index);
    let listed = descendants(&top, depth);
    let rest =
        listed.get(page::resume(arguments.cursor.as_deref(), &subject)?..).unwrap_or_default();
    let summary = |&(index, _): &(usize, usize)| {
        let node = Node::new(&top.note, Some(index));
        let mut summary = workspace.describe(&node);
        super::dispatch::merge(
            &mut summary,
            json!({"level": node.heading().level, "children": []}),
        );
        summary
    };
    let mut shallowest = usize::MAX;
    let shallow = rest.iter().take_while(|(_, steps)| {
        shallowest = shallowest.min(*steps);
        steps - shallowest < MOST_NESTED
    });
    let shown = page::items(shallow.map(summary), PAGE_BYTES);
    let next = listed.len() - rest.len() + shown.len();
    let mut result = json!({"headings": nested(rest.iter().map(|(_, steps)| *steps).zip(shown))});
    if next < listed.len() {
        result["next_cursor"] = page::cursor(next, &subject).into();
    }
    Ok(result)
}

/// Puts each summary in the `children` of the last one before it that is fewer steps down.
fn nested(summaries: impl DoubleEndedIterator<Item = (usize, Value)>) -> Vec<Value> {
    // Going backwards, a summary's children are the deeper ones on top of the stack.
    let mut stack: Vec<(usize, Value)> = Vec::new();
    for (steps, mut summary) in summaries.rev() {
        summary["children"] = std::iter::from_fn(|| stack.pop_if(|(below, _)| *below > steps))
            .map(|(_, child)| child)
            .collect();
        stack.push((steps, summary));
    }
    stack.into_iter().rev().map(|(_, summary)| summary).collect()
}

#[derive(Deserialize, JsonSchema)]
struct ReadHeadline {
    /// org-id://ID or org-headline://FILE#Title/Child
    uri: Option<String>,
    file: Option<String>,
    /// Title/Child, with a / in a title as %2F
    headline_path: Option<String>,
    /// Levels below it to include; default all. 0: its own text, and a list of children
    depth: Option<usize>,
    cursor: Option<String>,
}

fn read_headline(workspace: &Workspace, arguments: ReadHeadline) -> Result<Value> {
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

fn read_by_id(workspace: &Workspace, arguments: ReadById) -> Result<Value> {
    let ReadById { uuid, depth, cursor } = arguments;
    let address =
        if uuid.starts_with(ID_SCHEME) { Address::parse(&uuid)? } else { Address::Id { id: uuid } };
    read_node(workspace, &address, depth, cursor.as_deref())
}

/// The cursor runs through the bytes of `content`, and then through `children`.
fn read_node(
    workspace: &Workspace,
    address: &Address,
    depth: Option<usize>,
    cursor: Option<&str>,
) -> Result<Value> {
    let node = workspace.locate_address(address)?;
    let document = node.document();
    let subtree = &document.text[node.heading().start..node.heading().end];
    let limited = depth.map(|depth| {
        let below = descendants(&node, depth).into_iter().map(|(index, _)| Some(index));
        std::iter::once(node.index)
            .chain(below)
            .map(|index| document.own_text(index))
            .collect::<String>()
    });
    let content = limited.as_deref().unwrap_or(subtree);
    let content = content.strip_suffix('\n').unwrap_or(content);
    let subject = format!("{} {depth:?}", crate::text::hash(subtree));
    let offset = page::resume(cursor, &subject)?;

    let mut result = head(workspace, &node, address)?;
    let budget = PAGE_BYTES.saturating_sub(result.to_string().len()).max(1_000);
    let text = page::text(content, offset.min(content.len()), budget)?;
    result["content"] = text.into();
    let (mut next, mut end) = (offset + text.len(), content.len());
    if depth.is_some() {
        end += document.outline.children(node.index).count();
        let room = budget.saturating_sub(result["content"].to_string().len());
        let waiting =
            next.checked_sub(content.len()).filter(|_| text.is_empty() || room > budget / 4);
        let children =
            waiting.into_iter().flat_map(|done| document.outline.children(node.index).skip(done));
        let children = page::items(
            children.map(|child| workspace.describe(&Node::new(&node.note, Some(child)))),
            room,
        );
        next += children.len();
        result["children"] = children.into();
    }
    if next < end {
        result["next_cursor"] = page::cursor(next, &subject).into();
    }
    Ok(result)
}

/// The keys that every page of a node has.
fn head(workspace: &Workspace, node: &Node, address: &Address) -> Result<Value> {
    let document = node.document();
    let lineage =
        node.index.map_or(vec![None], |index| document.outline.lineage(index).map(Some).collect());
    // Too deep a path cannot fit a reply; stopping early keeps the refusal quick.
    let path = page::items(
        lineage.iter().rev().map(|&index| workspace.describe(&Node::new(&node.note, index))),
        2 * PAGE_BYTES,
    );
    let mut warnings = Vec::new();
    if let Address::Id { id } = address
        && workspace.files_with_id(id)?.len() > 1
    {
        warnings.push("Several nodes have this ID, and this is the first; use its `uri`");
    }
    let all = document.properties(node.index);
    let pairs = page::items(
        all.iter().map(|(key, value)| json!([clip(key, VALUE_BYTES), clip(value, VALUE_BYTES)])),
        PROPERTIES_BYTES,
    );
    if pairs.len() < all.len() || all.iter().any(|(_, value)| value.len() > VALUE_BYTES) {
        warnings.push("`properties` is shortened; `content` has them all");
    }
    let properties: Map<String, Value> =
        pairs.iter().filter_map(|pair| Some((pair[0].as_str()?.into(), pair[1].clone()))).collect();
    let mut head = json!({
        "uri": workspace.uri(node),
        "rev": document.rev(node.index),
        "subtree_rev": document.subtree_rev(node.index),
        "file": node.note.file(),
        "headline_path": path,
        "properties": properties,
    });
    if !warnings.is_empty() {
        head["warnings"] = warnings.into();
    }
    Ok(head)
}
