//! `org-undo`: listing the recent changes, and taking one back.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Effect, Tool};
use crate::error::Result;
use crate::history::listing;
use crate::index::Workspace;
use crate::text::page::{self, PAGE_BYTES};
use crate::transaction::{self, Transaction};

const RECENT_CHANGES: usize = 50;

pub(super) fn tools() -> Vec<Tool> {
    let undo = "Take back the `change` that a write returned, even after later edits elsewhere. Without it, list recent changes.";
    vec![
        Tool::writing("org-undo", Effect::Changes, undo, take_back)
            .reading_when(|arguments| arguments["change"].is_null(), list),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Undo {
    change: Option<String>,
}

fn take_back(transaction: &mut Transaction, arguments: Undo) -> Result<Value> {
    transaction::undo(transaction, &arguments.change.unwrap_or_default())
}

fn list(workspace: &Workspace, _: Undo) -> Result<Value> {
    let recent = listing::recent(workspace, RECENT_CHANGES);
    let summaries = recent.iter().map(|entry| listing::summary(workspace, entry));
    Ok(json!({"changes": page::items(summaries, PAGE_BYTES)}))
}
