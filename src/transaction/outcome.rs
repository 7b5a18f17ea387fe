//! What a transaction tells its caller, and the diff in that.

use std::sync::Arc;

use super::Transaction;
use super::draft::Draft;
use super::links::BrokenLink;
use crate::text::diff::Diff;
use crate::workspace::Note;
use crate::workspace::moves::Move;

/// A reply shortens a longer diff.
pub const DIFF_BYTES: usize = 4_000;

/// What every write's reply tells.
#[derive(Default)]
pub struct Outcome {
    /// The whole diff.
    pub diff: String,
    pub saved: bool,
    /// Its ID in the journal. A dry run has none, nor has a write that changed nothing.
    pub change: Option<String>,
    /// What the write has renamed, and then what the save hooks have.
    pub renamed: Vec<Move>,
    pub broken_links: Vec<BrokenLink>,
    pub warnings: Vec<String>,
}

impl Transaction<'_> {
    /// The unified diff of the allowed ones among `files`. Renamed files come first.
    pub(super) fn diff<'d>(
        &self,
        files: impl Iterator<Item = (&'d Draft, &'d Arc<Note>)>,
    ) -> String {
        let mut files =
            Vec::from_iter(files.filter(|(draft, _)| self.allowed.admits(draft.path())));
        files.sort_by_key(|(draft, _)| !draft.is_renamed());
        let mut diff = String::new();
        for (draft, after) in files {
            let before = &draft.before.note;
            let hunks = Diff::new(&before.document.text, &after.document.text)
                .hunks(|offset| before.document.line(offset));
            let old = if draft.stat.is_some() { before.file() } else { "/dev/null".into() };
            let new = if draft.removed { "/dev/null".into() } else { after.file() };
            diff += &format!("--- {old}\n+++ {new}\n{hunks}");
        }
        diff
    }
}
