//! Tools that search all allowed notes, and what their replies have in common.

mod agenda;
mod grep;
mod links;
mod query;
mod today;

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Tool;
use crate::error::Result;
use crate::index::{Node, Note, Survey, Workspace};
use crate::text::{clip, page};

const DEFAULT_LIMIT: usize = 50;
/// What one item's `body` or `properties` may take, and one value of those.
const INCLUDED_BYTES: usize = 2_000;
const VALUE_BYTES: usize = 500;

pub(super) fn tools() -> Vec<Tool> {
    vec![
        Tool::reading(
            "org-query",
            "Find headings and notes by words, state, tags and dates; all filters must hold. \
             Dates are YYYY-MM-DD, today, -7d or +2w, and ranges are inclusive.",
            query::run,
        ),
        Tool::reading(
            "org-grep",
            "The lines of Org and Markdown notes that hold exact text, grouped by heading.",
            grep::run,
        ),
        Tool::reading(
            "org-get-agenda",
            "The user's Org agenda: scheduled tasks, deadlines, appointments and overdue items.",
            agenda::run,
        ),
        Tool::reading(
            "org-get-agenda-config",
            "The user's custom agenda commands.",
            agenda::commands,
        ),
        Tool::reading(
            "org-get-links",
            "The backlinks, outgoing links and broken links of a note or subtree.",
            links::run,
        ),
        Tool::reading(
            "org-find-tagged-ancestor",
            "The nearest heading above this one that has the tag itself.",
            query::tagged_ancestor,
        ),
    ]
}

/// The one note that `file` names, or else all.
fn scope(workspace: &Workspace, file: Option<&str>) -> Result<Survey> {
    match file {
        Some(file) => Ok(Survey { notes: vec![workspace.open_named(file)?], warnings: Vec::new() }),
        None if workspace.allowed.entries.is_empty() => Err(workspace.allowed.nothing_allowed()),
        None => workspace.survey(),
    }
}

/// One listing, which a cursor runs through.
struct Listing {
    /// Changes with the request and with the notes that the listing draws on.
    subject: String,
    from: usize,
    total: usize,
}

impl Listing {
    /// `notes` has the note of each item.
    fn new<'a>(
        request: impl std::fmt::Debug,
        notes: impl Iterator<Item = &'a Arc<Note>>,
        cursor: Option<&str>,
    ) -> Result<Self> {
        let (total, hash) = notes.fold((0, 0_u64), |(total, hash), note| {
            (total + 1, hash.wrapping_mul(31).wrapping_add(note.fingerprint()))
        });
        let subject = format!("{request:?} {total} {hash}");
        Ok(Self { from: page::resume(cursor, &subject)?.min(total), subject, total })
    }

    /// Adds the cursor for what comes after `shown` items, and the `warnings`, to `result`.
    fn finish(&self, mut result: Value, shown: usize, warnings: &[String]) -> Value {
        if shown > 0 && self.from + shown < self.total {
            result["next_cursor"] = page::cursor(self.from + shown, &self.subject).into();
        }
        if !warnings.is_empty() {
            result["warnings"] = page::warnings(warnings).into();
        }
        result
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Include {
    Properties,
    Body,
}

/// A Node with its file, and with what the caller asked to `include`.
fn item(workspace: &Workspace, node: &Node, include: &[Include]) -> Value {
    let mut item = workspace.describe(node);
    if node.document().org().is_none() {
        item["tags"] = page::items(
            node.note.tags(node.index).map(|tag| json!(clip(tag, VALUE_BYTES))),
            INCLUDED_BYTES,
        )
        .into();
    }
    item["file"] = node.note.file().into();
    let mut shortened = false;
    if include.contains(&Include::Properties) {
        let (mut properties, mut used) = (Map::new(), 0);
        for (key, value) in node.note.properties(node.index) {
            used += key.len() + value.len().min(VALUE_BYTES) + 6;
            shortened |= used > INCLUDED_BYTES || value.len() > VALUE_BYTES;
            if used <= INCLUDED_BYTES {
                properties.insert(key, clip(&value, VALUE_BYTES).into());
            }
        }
        item["properties"] = properties.into();
    }
    if include.contains(&Include::Body) {
        let body = node.document().body(node.index).trim_end();
        shortened |= body.len() > INCLUDED_BYTES;
        item["body"] = clip(body, INCLUDED_BYTES).into();
    }
    if shortened {
        item["shortened"] = true.into();
    }
    item
}
