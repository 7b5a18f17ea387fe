//! `query_structure`: what a note has that a patch can aim at.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Result, invalid};
use crate::patch::{block, front_matter};
use crate::text::{NodeIndex, clip, names};
use crate::tools::pager::{Pager, Paging, is_default};
use crate::workspace::{Node, Workspace};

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

#[derive(Default, Hash, Deserialize, JsonSchema)]
#[serde(default)]
struct Query {
    r#type: TargetKind,
    filter: Filter,
    include_content_preview: bool,
}

#[derive(Default, Hash, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum TargetKind {
    Headings,
    Blocks,
    #[default]
    All,
}

#[derive(Default, Hash, Deserialize, JsonSchema)]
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

/// Whether `text` has `part`, which is folded, in any case or Unicode form.
fn contains(text: &str, part: &str) -> bool {
    part.is_empty() || names::folded(text).contains(part)
}

#[derive(Serialize)]
pub(super) struct Structure {
    file: String,
    headings: Vec<Target>,
    blocks: Vec<Target>,
    frontmatter_fields: Vec<Target>,
    stats: Stats,
    #[serde(flatten)]
    paging: Paging,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Target {
    Field(String),
    Heading {
        text: String,
        level: usize,
        path: Vec<String>,
        line: usize,
        occurrence: usize,
        has_content: bool,
        children_count: usize,
        rev: String,
        #[serde(skip_serializing_if = "is_default")]
        uri: Option<String>,
        #[serde(skip_serializing_if = "is_default")]
        content_preview: Option<String>,
    },
    Block {
        id: String,
        line: usize,
        preview: String,
        context_heading: Option<String>,
    },
}

#[derive(Serialize)]
struct Stats {
    total_headings: usize,
    total_blocks: usize,
    total_lines: usize,
    max_level: usize,
}

/// The cursor runs through the fields, then the headings, then the blocks.
pub(super) fn run(workspace: &Workspace, arguments: Arguments) -> Result<Structure> {
    let Arguments { filepath, query, cursor } = arguments;
    let (note, filter) = (workspace.note_named(&filepath)?, &query.filter);
    let (document, outline) = (&note.document, &note.document.outline);
    if filter.path_contains.len() > MOST_PATH_WORDS {
        return Err(invalid(format!("`path_contains` takes up to {MOST_PATH_WORDS} texts")));
    }
    // Each part must be in the heading's title or in one above it.
    let within = |part: &String| {
        let part = names::folded(part);
        outline.within(|node| node.is_heading() && contains(&document.title(node), &part))
    };
    let parts: Vec<Vec<bool>> = filter.path_contains.iter().map(within).collect();
    let (wanted, on_path) =
        (names::folded(&filter.text), |node: NodeIndex| parts.iter().all(|part| part[node]));
    let levels = filter.min_level.unwrap_or(0)..=filter.max_level.unwrap_or(usize::MAX);
    let visible = || outline.headings().filter(|&index| !document.is_encrypted(index));
    let listed = |&index: &NodeIndex| {
        query.r#type != TargetKind::Blocks
            && on_path(index)
            && levels.contains(&outline[index].level)
            && filter.level.is_none_or(|wanted| wanted == outline[index].level)
            && (wanted.is_empty() || contains(&document.title(index), &wanted))
    };
    let (headings, mut blocks) = (Vec::from_iter(visible().filter(listed)), block::list(document));
    let stats = Stats {
        total_headings: visible().count(),
        total_blocks: blocks.len(),
        total_lines: if document.text.is_empty() { 0 } else { document.last_line() },
        max_level: visible().map(|index| outline[index].level).max().unwrap_or(0),
    };
    blocks.retain(|block| {
        query.r#type != TargetKind::Headings
            && on_path(outline.node_at(block.offset(document)))
            && (contains(block.id, &wanted) || contains(block.text, &wanted))
    });
    let (fields, warnings) = match front_matter::names(document) {
        Ok(fields) => (fields, Vec::new()),
        Err(error) => (Vec::new(), vec![error.message]),
    };

    let pager =
        Pager::new(cursor.as_deref(), (note.fingerprint(), &query))?.with_warnings(&warnings);
    let (first_heading, first_block) = (fields.len(), fields.len() + headings.len());
    let (page, paging) = pager.items(0..first_block + blocks.len(), |at| {
        if at < first_heading {
            Target::Field(clip(&fields[at], NAME_BYTES).into())
        } else if at < first_block {
            let node = Node::new(&note, headings[at - first_heading]);
            describe_heading(workspace, &node, query.include_content_preview)
        } else {
            let block = &blocks[at - first_block];
            let (offset, id) = (block.offset(document), clip(block.id, NAME_BYTES).into());
            let context_heading = Node::new(&note, outline.node_at(offset)).titles().pop();
            let (line, preview) = (document.line(offset), preview(block.text));
            Target::Block { id, line, preview, context_heading }
        }
    });
    let (frontmatter_fields, rest): (_, Vec<_>) =
        page.into_iter().partition(|item| matches!(item, Target::Field(_)));
    let (headings, blocks) =
        rest.into_iter().partition(|item| matches!(item, Target::Heading { .. }));
    Ok(Structure { file: note.file().into(), headings, blocks, frontmatter_fields, stats, paging })
}

fn describe_heading(workspace: &Workspace, node: &Node, with_preview: bool) -> Target {
    let (document, body) = (node.document(), node.document().body(node.index));
    let children = document.outline.children(node.index).filter(|&at| !document.is_encrypted(at));
    Target::Heading {
        text: node.title(),
        level: node.heading().level,
        path: node.titles(),
        line: document.line(node.heading().start),
        occurrence: document.occurrence(node.index).0,
        has_content: !body.trim_ascii().is_empty(),
        children_count: children.count(),
        rev: document.rev(node.index),
        uri: document.org().map(|_| workspace.uri(node)),
        content_preview: with_preview.then(|| preview(body)),
    }
}
