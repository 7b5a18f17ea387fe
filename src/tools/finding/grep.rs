//! `org-grep`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{DEFAULT_LIMIT, Listing, scope};
use crate::error::Result;
use crate::index::finding::grep::Pattern;
use crate::index::{Node, Survey, Workspace};
use crate::text::page::PAGE_BYTES;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    pattern: String,
    file: Option<String>,
    #[serde(default)]
    case_sensitive: bool,
    /// In Rust's syntax
    #[serde(default)]
    regex: bool,
    /// Default 50
    limit: Option<usize>,
    cursor: Option<String>,
}

pub fn run(workspace: &Workspace, arguments: Arguments) -> Result<Value> {
    let Arguments { pattern, file, case_sensitive, regex, limit, cursor } = arguments;
    let compiled = Pattern::new(&pattern, regex, case_sensitive)?;
    let Survey { notes, warnings } = scope(workspace, file.as_deref())?;
    let found = compiled.search(&notes)?;
    let hits = notes.iter().zip(&found);
    let hits = hits.flat_map(|(note, offsets)| offsets.iter().map(move |&at| (note, at as usize)));
    let request = (&pattern, case_sensitive, regex);
    let listing = Listing::new(request, hits.clone().map(|(note, _)| note), cursor.as_deref())?;

    let mut groups: Vec<(Value, Vec<Value>)> = Vec::new();
    let (mut shown, mut used, mut last) = (0, 0, None);
    for (note, offset) in hits.skip(listing.from).take(limit.unwrap_or(DEFAULT_LIMIT)) {
        let document = &note.document;
        let index = document.outline.node_at(offset);
        let line = json!({"line": document.line(offset), "text": note.excerpt(offset)});
        let place = Some((std::sync::Arc::as_ptr(note), index));
        let group = (std::mem::replace(&mut last, place) != place).then(|| {
            json!({
                "file": note.file(),
                "headline_path": index.map(|index| document.path(index)).unwrap_or_default(),
                "uri": workspace.uri(&Node::new(note, index)),
                "matches": [],
            })
        });
        used += group.iter().chain([&line]).map(|part| part.to_string().len() + 1).sum::<usize>();
        if used > PAGE_BYTES && shown > 0 {
            break;
        }
        groups.extend(group.map(|group| (group, Vec::new())));
        if let Some((_, matches)) = groups.last_mut() {
            matches.push(line);
        }
        shown += 1;
    }
    let filled = |(mut group, matches): (Value, Vec<Value>)| {
        group["matches"] = matches.into();
        group
    };
    let mut result = json!({"groups": [], "total": listing.total});
    result["groups"] = groups.into_iter().map(filled).collect();
    Ok(listing.finish(result, shown, &warnings))
}
