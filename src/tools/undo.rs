//! `org-undo`: listing the recent changes, and undoing one.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::pager::{PAGE_BYTES, fitting, is_default};
use super::{Effect, Tool};
use crate::error::Result;
use crate::history::listing;
use crate::transaction::{self, Transaction};
use crate::workspace::Workspace;

const RECENT_CHANGES: usize = 50;

pub(super) fn tool() -> Tool {
    let description = "Take back the `change` that a write returned, even after later edits elsewhere. \
        Without it, list recent changes.";
    Tool::writing("org-undo", Effect::Changes, description, undo)
        .reading_when(|arguments| arguments["change"].is_null(), list)
}

#[derive(Deserialize, JsonSchema)]
struct Undo {
    change: Option<String>,
}

#[derive(Serialize)]
struct Undone {
    undone: String,
    #[serde(skip_serializing_if = "is_default")]
    uri: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    headings_removed: usize,
}

fn undo(transaction: &mut Transaction, arguments: Undo) -> Result<Undone> {
    let undone = arguments.change.unwrap_or_default();
    let (node, headings_removed) = transaction::undo_change(transaction, &undone)?;
    Ok(Undone { undone, uri: node.map(|node| transaction.uri(&node)), headings_removed })
}

#[derive(Serialize)]
struct Changes {
    changes: Vec<listing::Summary>,
}

fn list(workspace: &Workspace, _: Undo) -> Result<Changes> {
    let recent = listing::recent(workspace, RECENT_CHANGES);
    let summaries = recent.iter().map(|record| listing::summary(workspace, record));
    Ok(Changes { changes: fitting(summaries, PAGE_BYTES) })
}
