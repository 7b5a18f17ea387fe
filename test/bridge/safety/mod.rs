//! Undo, batches, limits and faults.

mod batch;
mod code;
mod crashes;
mod encrypted;
mod failures;
mod fuzzed;
mod interruptions;
mod journal;
mod limits;
mod model;
mod out_of_order;
mod saving;
mod undo;
mod undo_conflicts;
mod writers;

use serde_json::{Value, json};

/// A call of a batch.
fn call(tool: &str, arguments: Value) -> Value {
    json!({"tool": tool, "arguments": arguments})
}

/// The arguments of `org-edit-body`.
fn edit(uri: &str, old: &str, new: &str) -> Value {
    json!({"resourceUri": uri, "oldBody": old, "newBody": new})
}

/// The arguments of a `patch_content` that appends under a heading.
fn append(file: &str, heading: &str, content: &str) -> Value {
    json!({"filepath": file, "operation": "append", "target_type": "heading", "target": heading, "content": content})
}
