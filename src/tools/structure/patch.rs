//! `patch_content`: one operation on a target that is named by a string.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::writing::Writing;
use crate::document::Nesting;
use crate::error::Result;
use crate::patch::{Position, block, front_matter, section, target};
use crate::transaction::Transaction;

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

pub(super) fn run(transaction: &mut Transaction, arguments: Arguments) -> Result<Value> {
    let Arguments { filepath, target, content, if_rev, .. } = arguments;
    let mut writing = Writing::begin(transaction, &filepath, false, if_rev)?;
    let note = writing.note.clone();
    let document = &note.document;
    let position = match arguments.operation {
        Operation::Append => Position::Append,
        Operation::Prepend => Position::Start,
        Operation::Replace => Position::Replace,
    };
    let plan = match arguments.target_type {
        TargetType::Heading => {
            let path = target::split(document, &target)?;
            let found = target::find(document, &path, Nesting::Descendant)?;
            if found.is_empty() && arguments.create_heading_if_missing != Some(false) {
                writing.create(&path, Nesting::Descendant, None, (position, &content))?
            } else {
                let index = writing.first(&path, &found)?;
                writing.target = Some(index);
                section::plan(document, index, position, &content, arguments.replace_children)?
            }
        }
        TargetType::Block => {
            let found = block::find(document, &target)?;
            if found.len() > 1 {
                let (count, line) = (found.len(), document.line(found[0].offset(document)));
                let warning =
                    format!("{count} blocks have this ID, and the first was taken, on line {line}");
                writing.warnings.push(warning);
            }
            block::plan(document, &found[0], position, &content)?
        }
        TargetType::Frontmatter => front_matter::plan_field(document, &target, position, &content)?,
    };
    writing.finish(transaction, &plan)
}
