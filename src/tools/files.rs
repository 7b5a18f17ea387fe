//! `org-get-allowed-files`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::pager::{Pager, Paging};
use crate::error::Result;
use crate::workspace::Workspace;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    /// List the notes in each directory
    #[serde(default)]
    list: bool,
    /// List the folders, with counts of notes
    #[serde(default)]
    tree: bool,
    cursor: Option<String>,
}

#[derive(Serialize)]
pub struct Files {
    files: Vec<Entry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tree: Option<Vec<Entry>>,
    #[serde(flatten)]
    paging: Paging,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Entry {
    File(String),
    Folder { folder: String, notes: usize },
}

/// The cursor runs through `files`, and then through `tree`.
pub fn run(workspace: &Workspace, Arguments { list, tree, cursor }: Arguments) -> Result<Files> {
    let allowed = &workspace.allowed;
    let (notes, warnings) = match (list || tree).then(|| workspace.listing()) {
        Some(listing) => (listing.files, listing.warnings),
        None => Default::default(),
    };
    let files = if list { &notes } else { &allowed.entries };
    let folders = if tree { Vec::from_iter(allowed.folders_of(&notes)) } else { Vec::new() };
    let pager = Pager::new(cursor.as_deref(), (files, &folders))?.with_warnings(&warnings);
    let (page, paging) = pager.items(0..files.len() + folders.len(), |nth| match files.get(nth) {
        Some(file) => Entry::File(file.to_string_lossy().into()),
        None => {
            let (folder, notes) = folders[nth - files.len()];
            Entry::Folder { folder: folder.to_string_lossy().into(), notes }
        }
    });
    let (files, folders) = page.into_iter().partition(|entry| matches!(entry, Entry::File(_)));
    Ok(Files { files, tree: tree.then_some(folders), paging })
}
