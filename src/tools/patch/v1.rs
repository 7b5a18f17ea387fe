//! `patch_content`: one operation on a target that is named by a string.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::document::Nesting;
use crate::error::Result;
use crate::patch::{Placement, block, front_matter, section, target};
use crate::tools::pager::is_default;
use crate::transaction::{Patched, Patcher, Transaction};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    filepath: String,
    operation: Operation,
    target_type: TargetType,
    /// Title or Parent::Child; block ID; field name
    target: String,
    content: String,
    /// Default true
    create_heading_if_missing: Option<bool>,
    /// Let replace remove subsections
    #[serde(default)]
    replace_children: bool,
    if_rev: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Operation {
    Append,
    Prepend,
    Replace,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum TargetType {
    Heading,
    Block,
    Frontmatter,
}

#[derive(Serialize)]
pub(super) struct PatchResult {
    file: String,
    /// Only an Org node has one.
    #[serde(skip_serializing_if = "is_default")]
    uri: Option<String>,
    rev: String,
    #[serde(skip_serializing_if = "is_default")]
    headings_removed: usize,
    #[serde(skip_serializing_if = "is_default")]
    warnings: Vec<String>,
}

impl PatchResult {
    pub fn new(transaction: &Transaction, patched: Patched) -> Self {
        let Patched { node, headings_removed, warnings } = patched;
        let uri = node.document().org().map(|_| transaction.uri(&node));
        let rev = node.document().rev(node.index);
        Self { file: node.note.file().into(), uri, rev, headings_removed, warnings }
    }
}

pub(super) fn run(transaction: &mut Transaction, arguments: Arguments) -> Result<PatchResult> {
    let Arguments { filepath, target, content, if_rev, .. } = arguments;
    let mut patcher = Patcher::open(transaction, &filepath, false, if_rev)?;
    let note = patcher.note.clone();
    let document = &note.document;
    let position = match arguments.operation {
        Operation::Append => Placement::Append,
        Operation::Prepend => Placement::Start,
        Operation::Replace => Placement::Replace,
    };
    let plan = match arguments.target_type {
        TargetType::Heading => {
            let path = target::split(document, &target)?;
            let found = target::find(document, &path, Nesting::Descendant)?;
            if found.is_empty() && arguments.create_heading_if_missing != Some(false) {
                patcher.create(&path, Nesting::Descendant, None, (position, &content))?
            } else {
                let index = patcher.first(&path, &found)?;
                patcher.target = Some(index);
                section::plan(document, index, position, &content, arguments.replace_children)?
            }
        }
        TargetType::Block => {
            let found = block::find(document, &target)?;
            if found.len() > 1 {
                let (count, line) = (found.len(), document.line(found[0].offset(document)));
                let warning =
                    format!("{count} blocks have this ID, and the first was taken, on line {line}");
                patcher.warnings.push(warning);
            }
            block::plan(document, &found[0], position, &content)?
        }
        TargetType::Frontmatter => front_matter::plan_field(document, &target, position, &content)?,
    };
    let patched = patcher.finish(transaction, &plan)?;
    Ok(PatchResult::new(transaction, patched))
}
