//! `org-edit-body`. Its handler is a Lisp function, which Lisp programs may call too.
//! That comes back here through `module::edit_body`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::tool::{is_dry_run, typed};
use super::{Effect, Tool};
use crate::document::verify::Headings;
use crate::error::Result;
use crate::patch::{body, formulas};
use crate::transaction::Transaction;
use crate::workspace::Node;

pub const NAME: &str = "org-edit-body";

pub(super) fn tools() -> Vec<Tool> {
    let description = "Replace literal, case-sensitive text in one Org or Markdown node's body: the text after its planning \
        and drawers, up to its first child. Cannot add headlines. To add text use patch_content.";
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
    let dry_run = is_dry_run(&arguments);
    let Arguments { resource_uri, old_body, new_body, replace_all, if_rev } = typed(arguments)?;
    let options = json!({"if_rev": if_rev, "dry_run": dry_run});
    Ok(json!([resource_uri, old_body, new_body, replace_all, options]))
}

/// The arguments of the call that a Lisp program's edit stands for.
pub fn arguments_of(uri: &str, [old, new]: [&str; 2], all: bool, if_rev: Option<&str>) -> Value {
    json!({"resourceUri": uri, "oldBody": old, "newBody": new, "replaceAll": all, "if_rev": if_rev})
}

#[derive(Serialize, Deserialize)]
pub struct Edited {
    uri: String,
    rev: String,
}

fn in_batch(transaction: &mut Transaction, arguments: Arguments) -> Result<Edited> {
    let Arguments { resource_uri, old_body, new_body, replace_all, if_rev } = arguments;
    let node = transaction.target(&resource_uri, None)?;
    replace(transaction, &node, [&old_body, &new_body], replace_all, if_rev.as_deref())
}

/// The body of `node`, if it still has the rev `if_rev`.
pub fn body_of<'a>(node: &'a Node, if_rev: Option<&str>) -> Result<&'a str> {
    node.ensure_rev(if_rev)?;
    Ok(node.document().body(node.index))
}

pub fn replace(
    transaction: &mut Transaction,
    node: &Node,
    [old, new]: [&str; 2],
    all: bool,
    if_rev: Option<&str>,
) -> Result<Edited> {
    let edits = body::plan(node.document(), node.index, body_of(node, if_rev)?, old, new, all)?;
    let applied = transaction.apply(&node.note, &edits, Headings::Keep).map_err(body::explain)?;
    if let Some(warning) = formulas::warning(node.document(), &edits) {
        transaction.warn(warning);
    }
    let node = transaction.with_id_if_wanted(Node::new(&applied.note, node.index))?;
    Ok(Edited { uri: transaction.uri(&node), rev: node.document().rev(node.index) })
}
