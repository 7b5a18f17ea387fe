//! These functions build the calls and arguments that many tests use.

use serde_json::{Value, json};

/// Returns one item for the `calls` of `org-batch`.
pub fn call(tool: &str, arguments: Value) -> Value {
    json!({"tool": tool, "arguments": arguments})
}

/// Returns the arguments of `org-edit-body`.
pub fn edit(uri: &str, old: &str, new: &str) -> Value {
    json!({"resourceUri": uri, "oldBody": old, "newBody": new})
}

/// Returns the arguments of a `patch_content` that appends under a heading.
pub fn append(file: &str, heading: &str, content: &str) -> Value {
    json!({"filepath": file, "operation": "append", "target_type": "heading", "target": heading, "content": content})
}
