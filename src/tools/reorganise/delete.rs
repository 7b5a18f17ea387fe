//! `org-delete-note`.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::reorganise::left_behind;
use crate::search::links;
use crate::text::NodeIndex;
use crate::tools::summary::{BacklinkSummary, Backlinks};
use crate::transaction::{OpenOptions, Transaction};
use crate::workspace::Node;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    file: String,
    if_rev: Option<String>,
}

#[derive(Serialize)]
pub(super) struct Deleted {
    file: PathBuf,
    #[serde(flatten)]
    backlinks: Backlinks,
}

pub(super) fn run(transaction: &mut Transaction, arguments: Arguments) -> Result<Deleted> {
    let file = transaction.file_to_write(&arguments.file)?;
    let node = Node::new(&transaction.open(&file, OpenOptions::default())?, NodeIndex::FILE);
    node.ensure_rev(arguments.if_rev.as_deref())?;
    let notes = transaction.all_notes()?;
    let mut all = links::backlinks(transaction, &notes, &node)?;
    all.extend(left_behind::paths_to(transaction, &notes, &node));
    let backlinks = Backlinks::new(&all, |backlink| BacklinkSummary::new(transaction, backlink));
    transaction.remove(&file)?;
    left_behind::warn_of_removal(transaction, &file);
    Ok(Deleted { file, backlinks })
}
