//! `org-edit-body`. Its handler is a Lisp function, which Lisp programs may call too.
//! That calls [`extract_node_body`] and [`edit_body`], which the module exports.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Effect, Tool, dispatch, typed};
use crate::document::verify::Headings;
use crate::error::{Code, Result, invalid};
use crate::index::address::Address;
use crate::index::{Node, Workspace};
use crate::patch::body;
use crate::transaction::{Outcome, Terms, Transaction};

pub(super) const NAME: &str = "org-edit-body";

pub(super) fn tools() -> Vec<Tool> {
    let description = "Replace literal, case-sensitive text in one Org node's body: the text after its planning \
        and drawers, up to its first child. Cannot add headlines. To add text use patch_content; for Markdown, patch_content_v2.";
    vec![
        Tool::writing(NAME, Effect::Changes, description, in_batch)
            .with_addresses(&["resourceUri"]),
    ]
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

/// The arguments of the Lisp handler, from the checked ones of a call.
pub(super) fn for_lisp(arguments: Value) -> Result<Value> {
    let dry_run = dispatch::is_dry_run(&arguments);
    let Arguments { resource_uri, old_body, new_body, replace_all, if_rev } = typed(arguments)?;
    Ok(
        json!([resource_uri, old_body, new_body, replace_all, {"if_rev": if_rev, "dry_run": dry_run}]),
    )
}

/// What the Lisp handler returns. A trip through Lisp drops every key that is null or false.
#[derive(Deserialize)]
pub struct LispResult {
    uri: String,
    rev: String,
    diff: String,
    #[serde(default)]
    saved: bool,
    change: Option<String>,
    #[serde(default)]
    dry_run: bool,
    #[serde(default)]
    warnings: Vec<String>,
}

impl From<LispResult> for Value {
    fn from(LispResult { uri, rev, diff, saved, change, dry_run, warnings }: LispResult) -> Self {
        let outcome = Outcome { diff, saved, change, warnings, renamed: Vec::new() };
        dispatch::write_result(json!({"uri": uri, "rev": rev}), outcome, dry_run)
    }
}

fn in_batch(transaction: &mut Transaction, arguments: Arguments) -> Result<Value> {
    let Arguments { resource_uri, old_body: old, new_body: new, replace_all: all, if_rev } =
        arguments;
    let node = transaction.target(&resource_uri, None)?;
    replace(transaction, &node, &Replacement { old, new, all, if_rev, ..Replacement::default() })
}

/// A node as Lisp holds it between calls.
#[derive(Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
pub enum Handle {
    Uri { uri: String },
    Found { file: PathBuf, index: Option<usize> },
}

impl Handle {
    fn file(&self, workspace: &Workspace) -> Result<PathBuf> {
        match self {
            Self::Uri { uri } => workspace.file_of(&Address::parse(uri)?),
            Self::Found { file, .. } => workspace.allowed.resolve(&file.to_string_lossy()),
        }
    }

    fn node(&self, workspace: &Workspace) -> Result<Node> {
        let index = match self {
            Self::Uri { uri } => return workspace.locate_unique(&Address::parse(uri)?),
            Self::Found { index, .. } => *index,
        };
        let note = workspace.note(&self.file(workspace)?)?;
        if index.is_some_and(|index| index >= note.document.outline.headings.len()) {
            return Err(has_changed());
        }
        Ok(Node::new(&note, index))
    }
}

fn has_changed() -> crate::error::Error {
    Code::Stale.error("The note has changed since this node was found").suggest(["Find it again"])
}

/// The address in `uri`, with the true name of its `file`.
pub fn parse_uri(workspace: &Workspace, uri: &str) -> Result<Value> {
    let address = Address::parse(uri)?;
    let mut parsed = json!(address);
    parsed["file"] = json!(workspace.file_of(&address)?);
    Ok(parsed)
}

pub fn find_node(workspace: &Workspace, address: &Address) -> Result<Handle> {
    let node = workspace.locate_unique(address)?;
    Ok(Handle::Found { file: node.note.path.clone(), index: node.index })
}

/// The body of `node`, if it is in an Org file and still has the rev `if_rev`.
fn body_of<'a>(node: &'a Node, if_rev: Option<&str>) -> Result<&'a str> {
    if node.document().org().is_none() {
        return Err(invalid(format!(
            "{NAME} edits Org files, and {} is Markdown",
            node.note.file()
        ))
        .suggest(["Use patch_content_v2 with a replace operation"]));
    }
    node.ensure_rev(if_rev)?;
    Ok(node.document().body(node.index))
}

pub fn extract_node_body(
    workspace: &Workspace,
    handle: &Handle,
    if_rev: Option<&str>,
) -> Result<String> {
    body_of(&handle.node(workspace)?, if_rev).map(String::from)
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Replacement {
    /// The body as it was extracted.
    body: String,
    old: String,
    new: String,
    all: bool,
    if_rev: Option<String>,
    dry_run: bool,
}

/// Makes `replacement` in the node at `handle`, as a change of its own.
pub fn edit_body(
    workspace: &Workspace,
    handle: &Handle,
    replacement: &Replacement,
) -> Result<Value> {
    let (own, outcome) = Transaction::run(workspace, NAME, replacement.dry_run, |transaction| {
        transaction.open(&handle.file(transaction)?, Terms::default())?;
        // The node is found again under the lock. An index may lead to another one by now.
        let node = handle.node(transaction)?;
        if matches!(handle, Handle::Found { .. }) && body_of(&node, None)? != replacement.body {
            return Err(has_changed());
        }
        replace(transaction, &node, replacement)
    })?;
    Ok(dispatch::write_result(own, outcome, replacement.dry_run))
}

fn replace(transaction: &mut Transaction, node: &Node, replacement: &Replacement) -> Result<Value> {
    let Replacement { old, new, all, if_rev, .. } = replacement;
    let body = body_of(node, if_rev.as_deref())?;
    let edits = body::plan(node.document(), node.index, body, old, new, *all)?;
    let applied = transaction.apply(&node.note, &edits, Headings::Keep).map_err(body::explain)?;
    let node = transaction.edited(Node::new(&applied.note, node.index))?;
    Ok(json!({"uri": transaction.uri(&node), "rev": node.document().rev(node.index)}))
}
