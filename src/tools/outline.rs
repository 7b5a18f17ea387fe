//! `org-read-outline`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::pager::{Pager, Paging};
use super::summary::Summary;
use crate::error::{Result, invalid};
use crate::text::NodeIndex;
use crate::workspace::{Node, Workspace};

/// Clients refuse JSON that nests much deeper, so a page ends before it would.
const MOST_NESTED: usize = 40;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    file: Option<String>,
    /// Levels to show; default 2
    depth: Option<usize>,
    /// Only below this uri
    under: Option<String>,
    cursor: Option<String>,
}

#[derive(Serialize)]
pub struct Outline {
    headings: Vec<Branch>,
    #[serde(flatten)]
    paging: Paging,
}

#[derive(Serialize)]
struct Branch {
    #[serde(flatten)]
    summary: Summary,
    level: usize,
    children: Vec<Branch>,
}

pub fn run(workspace: &Workspace, arguments: Arguments) -> Result<Outline> {
    let file = arguments.file.map(|file| workspace.note_named(&file)).transpose()?;
    let top = match (arguments.under, &file) {
        (Some(uri), _) => workspace.locate(&uri)?,
        (None, Some(note)) => Node::new(note, NodeIndex::FILE),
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
    let pager =
        Pager::new(arguments.cursor.as_deref(), (top.note.fingerprint(), top.index, depth))?;
    let listed = top.document().outline.down_to(top.index, depth);
    let depths = listed.iter().skip(pager.from).map(|&(_, depth)| depth);
    let mut shallowest = usize::MAX;
    let shallow = depths.clone().take_while(|&depth| {
        shallowest = shallowest.min(depth);
        depth - shallowest < MOST_NESTED
    });
    let (branches, paging) = pager.with_limit(shallow.count()).items(&listed, |&(index, _)| {
        let node = Node::new(&top.note, index);
        let summary = Summary::new(workspace, &node);
        Branch { summary, level: node.heading().level, children: Vec::new() }
    });

    // Going backwards, a heading's children are the deeper ones on top of the stack.
    let mut stack: Vec<(usize, Branch)> = Vec::new();
    for (depth, mut branch) in depths.zip(branches).rev() {
        while let Some((_, child)) = stack.pop_if(|(below, _)| *below > depth) {
            branch.children.push(child);
        }
        stack.push((depth, branch));
    }
    Ok(Outline { headings: stack.into_iter().rev().map(|(_, branch)| branch).collect(), paging })
}
