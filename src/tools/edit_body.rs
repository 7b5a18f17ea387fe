//! `org-edit-body`. Its handler is the Lisp function `org-mcp--tool-edit-body`,
//! which Lisp programs may call too; the steps that it takes are here.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Effect, Tool};
use crate::document::verify::Headings;
use crate::error::{Result, invalid};
use crate::index::address::Address;
use crate::index::{Node, Workspace};
use crate::patch::body;

const NAME: &str = "org-edit-body";

pub(super) fn tools() -> Vec<Tool> {
    let description = "Replace literal, case-sensitive text in one Org node's body: the text after its planning \
        and drawers, up to its first child. Cannot add headlines. To add text use patch_content; for Markdown, patch_content_v2.";
    vec![Tool::new(NAME, Effect::Changes, description, call_handler)]
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Arguments {
    /// The node's uri
    resource_uri: String,
    /// Must occur once, unless replaceAll. "" fills an empty body
    old_body: String,
    new_body: String,
    #[serde(default)]
    replace_all: bool,
    #[serde(rename = "if_rev")]
    if_rev: Option<String>,
}

fn call_handler(workspace: &Workspace, arguments: Arguments) -> Result<Value> {
    let Arguments { resource_uri, old_body, new_body, replace_all, if_rev } = arguments;
    let arguments = json!([resource_uri, old_body, new_body, replace_all, {"if_rev": if_rev}]);
    let result = workspace.editor.call("org-mcp--call-handler", &[json!(NAME), arguments])?;
    Ok(json!({"uri": result["uri"], "rev": result["rev"]}))
}

/// A node as Lisp holds it between steps.
#[derive(Serialize, Deserialize)]
pub(super) struct Handle {
    file: PathBuf,
    index: Option<usize>,
}

impl Handle {
    fn node(&self, workspace: &Workspace) -> Result<Node> {
        let note = workspace.open_named(&self.file.to_string_lossy())?;
        if note.document.org().is_none() {
            return Err(invalid(format!(
                "{NAME} edits Org files, and {} is Markdown",
                note.file()
            ))
            .suggest(["Use patch_content_v2 with a replace operation"]));
        }
        Ok(Node::new(&note, self.index))
    }
}

/// The address in `uri`, with the true name of its `file`.
pub(super) fn parse_uri(workspace: &Workspace, uri: &str) -> Result<Value> {
    let address = Address::parse(uri)?;
    let mut parsed = json!(address);
    parsed["file"] = json!(workspace.file_of(&address)?);
    Ok(parsed)
}

pub(super) fn find_node(workspace: &Workspace, address: &Address) -> Result<Value> {
    let node = workspace.find_enlisted(address)?;
    Ok(json!(Handle { file: node.note.path.clone(), index: node.index }))
}

pub(super) fn extract_node_body(
    workspace: &Workspace,
    handle: Handle,
    if_rev: Option<String>,
) -> Result<Value> {
    let node = handle.node(workspace)?;
    node.ensure_rev(if_rev.as_deref())?;
    Ok(node.document().body(node.index).into())
}

#[derive(Deserialize)]
pub(super) struct Replacement {
    body: String,
    old: String,
    new: String,
    #[serde(default)]
    all: bool,
}

pub(super) fn edit_body(
    workspace: &Workspace,
    handle: Handle,
    replacement: Replacement,
) -> Result<Value> {
    let node = handle.node(workspace)?;
    let Replacement { body, old, new, all } = replacement;
    let edits = body::plan(node.document(), node.index, &body, &old, &new, all)?;
    let applied = workspace.apply(&node.note, &edits, Headings::Keep).map_err(body::explain)?;
    let node = workspace.edited(Node::new(&applied.note, node.index))?;
    Ok(json!({"uri": workspace.uri(&node), "rev": node.document().rev(node.index)}))
}
