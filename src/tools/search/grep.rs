//! `org-grep`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::filters::Folders;
use crate::error::Result;
use crate::search::grep::LineMatcher;
use crate::tools::pager::{DEFAULT_LIMIT, Pager, Paging};
use crate::workspace::{Collection, Node, Workspace};

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    pattern: String,
    file: Option<String>,
    #[serde(flatten)]
    folders: Folders,
    #[serde(default)]
    case_sensitive: bool,
    /// In Rust's syntax
    #[serde(default)]
    regex: bool,
    /// Default 50
    limit: Option<usize>,
    cursor: Option<String>,
}

#[derive(Serialize)]
pub struct Found {
    groups: Vec<Group>,
    total: usize,
    #[serde(flatten)]
    paging: Paging,
}

/// The matching lines of one node.
#[derive(Serialize)]
struct Group {
    file: String,
    headline_path: Vec<String>,
    uri: String,
    matches: Vec<Match>,
}

#[derive(Serialize)]
struct Match {
    line: usize,
    text: String,
}

pub fn run(workspace: &Workspace, arguments: Arguments) -> Result<Found> {
    let Arguments { pattern, file, folders, case_sensitive, regex, limit, cursor } = arguments;
    let compiled = LineMatcher::new(&pattern, regex, case_sensitive)?;
    let all = workspace.notes_in(file.as_deref())?;
    let Collection { notes, warnings, .. } = folders.scope(workspace)?.narrow(workspace, all);
    let found = compiled.search(&notes)?;
    let matching = notes.iter().zip(&found).filter(|(_, offsets)| !offsets.is_empty());
    let sources: Vec<u64> = matching.clone().map(|(note, _)| note.fingerprint()).collect();
    let pager = Pager::new(cursor.as_deref(), (&pattern, case_sensitive, regex, sources))?;
    let pager = pager.with_limit(limit.unwrap_or(DEFAULT_LIMIT)).with_warnings(&warnings);

    let hits =
        matching.flat_map(|(note, offsets)| offsets.iter().map(move |&at| (note, at as usize)));
    let mut last = None;
    let (lines, paging) = pager.items(hits, |(note, offset)| {
        let (document, node) =
            (&note.document, Node::new(note, note.document.outline.node_at(offset)));
        let is_first = last.replace((&note.path, node.index)) != Some((&note.path, node.index));
        let group = is_first.then(|| Group {
            file: note.file().into(),
            headline_path: node.titles(),
            uri: workspace.uri(&node),
            matches: Vec::new(),
        });
        (group, Match { line: document.line(offset), text: document.excerpt(offset) })
    });
    let mut groups: Vec<Group> = Vec::new();
    for (group, line) in lines {
        groups.extend(group);
        if let Some(group) = groups.last_mut() {
            group.matches.push(line);
        }
    }
    Ok(Found { groups, total: found.iter().map(Vec::len).sum(), paging })
}
