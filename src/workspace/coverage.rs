//! What each of the user's rules matches, for `org-mcp doctor`. No client gets this.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Workspace;
use super::attachments::{Attachments, has_extension};
use crate::error::Result;
use crate::text::NodeIndex;

const MOST_EXAMPLES: usize = 3;

/// What one item of an option matches. Lisp drops the keys that are empty, so all have defaults.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Coverage {
    /// The option, without `org-mcp-`.
    pub option: String,
    pub item: String,
    pub notes: usize,
    pub entries: usize,
    pub other_files: usize,
    /// How many files it matches or matches an entry in, and the first few of them.
    pub files: usize,
    pub examples: Vec<PathBuf>,
    pub is_malformed: bool,
}

impl Coverage {
    fn add_file(&mut self, path: &Path) {
        self.files += 1;
        if self.examples.len() < MOST_EXAMPLES {
            self.examples.push(path.into());
        }
    }
}

/// The coverage of each rule. The workspace must hide nothing, so the `hidden` items are given apart.
pub fn of_rules(workspace: &Workspace, hidden: &[String]) -> Result<Vec<Coverage>> {
    let context = &workspace.context;
    let (notes, others) = (workspace.all_notes()?.notes, workspace.listing().attachments);
    let options =
        [("hidden", hidden), ("protected", &context.protected), ("confirm", &context.confirm)];
    let mut all = Vec::new();
    for (option, items) in options {
        for item in items {
            let rules = workspace.allowed.rules(std::slice::from_ref(item));
            let is_malformed = rules.clone().checked(option).is_err();
            let mut found = Coverage {
                option: option.into(),
                item: item.clone(),
                is_malformed,
                ..Coverage::default()
            };
            for note in &notes {
                match note.covered(&rules, &note.document, &workspace.settings).as_slice() {
                    [] => continue,
                    [NodeIndex::FILE] => found.notes += 1,
                    entries => found.entries += entries.len(),
                }
                found.add_file(&note.path);
            }
            for path in others.iter().filter(|path| rules.names(path)) {
                found.other_files += 1;
                found.add_file(path);
            }
            all.push(found);
        }
    }
    Ok(all)
}

/// The coverage of each of `org-mcp-attachments`: the files that a client can read by it.
pub fn of_attachments(workspace: &Workspace) -> Result<Vec<Coverage>> {
    let (attachments, mut files) = (Attachments::new(workspace)?, workspace.listing().attachments);
    files.retain(|path| attachments.admits(path));
    let coverage = |item: &String| {
        let mut found =
            Coverage { option: "attachments".into(), item: item.clone(), ..Coverage::default() };
        for path in files.iter().filter(|path| has_extension(path, item)) {
            found.other_files += 1;
            found.add_file(path);
        }
        found
    };
    Ok(workspace.context.attachments.iter().map(coverage).collect())
}
