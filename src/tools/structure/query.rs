//! `query_structure`: what a note has that a patch can aim at.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::document::Document;
use crate::error::{Result, invalid};
use crate::index::{Node, Note, Workspace};
use crate::patch::{block, front_matter};
use crate::text::page::{self, PAGE_BYTES};
use crate::text::{self, clip};

const PREVIEW_BYTES: usize = 120;
const NAME_BYTES: usize = 1_000;
const MOST_PATH_WORDS: usize = 16;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    filepath: String,
    #[serde(default)]
    query: Query,
    cursor: Option<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Query {
    r#type: Wanted,
    filter: Filter,
    include_content_preview: bool,
}

#[derive(Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Wanted {
    Headings,
    Blocks,
    #[default]
    All,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Filter {
    text: String,
    level: Option<usize>,
    min_level: Option<usize>,
    max_level: Option<usize>,
    path_contains: Vec<String>,
}

/// The start of `text`, on one line.
pub(super) fn preview(text: &str) -> String {
    let words: Vec<&str> = text.split_ascii_whitespace().take(PREVIEW_BYTES).collect();
    clip(&words.join(" "), PREVIEW_BYTES).into()
}

/// Whether `text` has `part`, which is in lower case, in any case.
fn contains(text: &str, part: &str) -> bool {
    part.is_empty() || text.to_lowercase().contains(part)
}

/// For each heading, whether each of `parts` is in its title or in one above it.
fn on_path(document: &Document, parts: &[String]) -> Vec<bool> {
    let headings = &document.outline.headings;
    let mut all = vec![true; headings.len()];
    for part in parts.iter().map(|part| part.to_lowercase()) {
        let mut until = 0;
        for (index, heading) in headings.iter().enumerate() {
            if index >= until && contains(&document.title(index), &part) {
                until = heading.after;
            }
            all[index] &= index < until;
        }
    }
    all
}

/// The cursor runs through the fields, then the headings, then the blocks.
pub(super) fn run(workspace: &Workspace, arguments: Arguments) -> Result<Value> {
    let Arguments { filepath, query, cursor } = arguments;
    let (note, filter) = (workspace.open_named(&filepath)?, &query.filter);
    let (document, outline) = (&note.document, &note.document.outline);
    if filter.path_contains.len() > MOST_PATH_WORDS {
        return Err(invalid(format!("`path_contains` takes up to {MOST_PATH_WORDS} texts")));
    }
    let (wanted, on_path) = (filter.text.to_lowercase(), on_path(document, &filter.path_contains));
    let levels = filter.min_level.unwrap_or(0)..=filter.max_level.unwrap_or(usize::MAX);
    let visible = || (0..outline.headings.len()).filter(|&index| !document.is_encrypted(index));
    let listed = |&index: &usize| {
        let level = outline.headings[index].level;
        query.r#type != Wanted::Blocks
            && on_path[index]
            && levels.contains(&level)
            && filter.level.is_none_or(|wanted| wanted == level)
            && (wanted.is_empty() || contains(&document.title(index), &wanted))
    };
    let headings: Vec<usize> = visible().filter(listed).collect();
    let mut blocks = block::list(document);
    let stats = json!({
        "total_headings": visible().count(),
        "total_blocks": blocks.len(),
        "total_lines": document.line(document.text.len()) - usize::from(document.text.is_empty() || document.text.ends_with('\n')),
        "max_level": visible().map(|index| outline.headings[index].level).max().unwrap_or(0),
    });
    blocks.retain(|block| {
        let under = outline.node_at(block.offset(document));
        query.r#type != Wanted::Headings
            && under.map_or(filter.path_contains.is_empty(), |index| on_path[index])
            && (contains(block.id, &wanted) || contains(block.text, &wanted))
    });
    let mut result = json!({"file": note.file(), "headings": [], "blocks": [], "frontmatter_fields": [], "stats": stats});
    let fields = front_matter::names(document).unwrap_or_else(|error| {
        result["warnings"] = json!([error.message]);
        Vec::new()
    });

    let subject = format!("{} {query:?}", text::hash(&document.text));
    let from = page::resume(cursor.as_deref(), &subject)?;
    let (first_heading, first_block) = (fields.len(), fields.len() + headings.len());
    let key = |at: usize| match at {
        _ if at < first_heading => "frontmatter_fields",
        _ if at < first_block => "headings",
        _ => "blocks",
    };
    let item = |at: usize| match key(at) {
        "headings" => describe_heading(
            workspace,
            &note,
            headings[at - first_heading],
            query.include_content_preview,
        ),
        "blocks" => describe_block(document, &blocks[at - first_block]),
        _ => clip(&fields[at], NAME_BYTES).into(),
    };
    let end = first_block + blocks.len();
    let shown = page::items((from..end).map(item), PAGE_BYTES);
    if from.saturating_add(shown.len()) < end {
        result["next_cursor"] = page::cursor(from + shown.len(), &subject).into();
    }
    for (at, item) in (from..end).zip(shown) {
        if let Some(list) = result[key(at)].as_array_mut() {
            list.push(item);
        }
    }
    Ok(result)
}

fn describe_heading(
    workspace: &Workspace,
    note: &Arc<Note>,
    index: usize,
    with_preview: bool,
) -> Value {
    let node = Node::new(note, Some(index));
    let (document, heading) = (node.document(), node.heading());
    let children = document.outline.children(node.index).filter(|&at| !document.is_encrypted(at));
    let mut summary = json!({
        "text": document.title(index),
        "level": heading.level,
        "path": document.path(index),
        "line": document.line(heading.start),
        "occurrence": document.occurrence(index).0,
        "has_content": !document.body(node.index).trim_ascii().is_empty(),
        "children_count": children.count(),
        "rev": document.rev(node.index),
    });
    if document.org().is_some() {
        summary["uri"] = workspace.uri(&node).into();
    }
    if with_preview {
        summary["content_preview"] = preview(document.body(node.index)).into();
    }
    summary
}

fn describe_block(document: &Document, block: &block::Named) -> Value {
    let offset = block.offset(document);
    json!({
        "id": clip(block.id, NAME_BYTES),
        "line": document.line(offset),
        "preview": preview(block.text),
        "context_heading": document.outline.node_at(offset).map(|index| document.title(index)),
    })
}
