//! Tools that group changes and take them back.

mod batch;
mod pins;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Effect, Tool};
use crate::change::{listing, undo};
use crate::error::Result;
use crate::index::Workspace;
use crate::text::page::{self, PAGE_BYTES};

const RECENT_CHANGES: usize = 50;

pub(super) fn tools() -> Vec<Tool> {
    let batch = "Run up to 200 writes as one change: all or nothing, one undo. Addresses mean what they meant \
        before the batch. An argument \"$0.uri\" is that key of call 0's result.";
    let undo = "Take back the `change` that a write returned, even after later edits elsewhere. Without it, list recent changes.";
    vec![
        Tool::new(batch::NAME, Effect::Changes, batch, batch::run),
        Tool::new("org-undo", Effect::Changes, undo, undo_or_list)
            .only_reads_when(|arguments| arguments["change"].is_null()),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Undo {
    change: Option<String>,
}

fn undo_or_list(workspace: &Workspace, arguments: Undo) -> Result<Value> {
    match arguments.change {
        Some(change) => undo::undo(workspace, &change),
        None => {
            let recent = listing::recent(workspace, RECENT_CHANGES);
            Ok(
                json!({"changes": page::items(recent.iter().map(|entry| listing::summary(workspace, entry)), PAGE_BYTES)}),
            )
        }
    }
}
