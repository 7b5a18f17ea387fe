//! The steps of `org-mcp--tool-edit-body`, which Lisp programs may also take one by one.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::error::{Code, Error, Result};
use crate::text::NodeIndex;
use crate::tools::edit_body::{NAME, arguments_of, body_of, replace};
use crate::tools::write_result;
use crate::transaction::{OpenOptions, proposals};
use crate::workspace::address::Address;
use crate::workspace::{Node, Workspace};

/// A node as Lisp holds it between calls.
#[derive(Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
pub enum Handle {
    Uri { uri: String },
    Found { file: PathBuf, index: usize },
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
            Self::Found { index, .. } => NodeIndex(*index),
        };
        let note = workspace.note(&self.file(workspace)?)?;
        if note.document.outline.get(index).is_none() {
            return Err(has_changed());
        }
        Ok(Node::new(&note, index))
    }
}

fn has_changed() -> Error {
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
    Ok(Handle::Found { file: node.note.path.clone(), index: node.index.0 })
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
    let Replacement { old, new, all, if_rev, .. } = replacement;
    let uri = match handle {
        Handle::Uri { uri } => uri.clone(),
        Handle::Found { .. } => handle.node(workspace)?.path_uri(),
    };
    let call = (NAME, arguments_of(&uri, [old, new], *all, if_rev.as_deref()));
    let (own, outcome) = proposals::run(workspace, &call, replacement.dry_run, |transaction| {
        transaction.open(&handle.file(transaction)?, OpenOptions::default())?;
        // The node is found again under the lock. An index may lead to another one by now.
        let node = handle.node(transaction)?;
        if matches!(handle, Handle::Found { .. }) && body_of(&node, None)? != replacement.body {
            return Err(has_changed());
        }
        replace(transaction, &node, [old, new], *all, if_rev.as_deref())
    })?;
    write_result::new(own, outcome, replacement.dry_run, None)
}
