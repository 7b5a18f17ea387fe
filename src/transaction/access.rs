//! Whether a change touches what the user's rules cover, and the refusal of one that is protected.
//!
//! The result is judged, whichever tools made it. Each covered subtree must keep its text and its
//! place, and no new one may appear. So a write can neither lift a rule nor get around one.

use std::ops::Range;
use std::path::PathBuf;

use super::draft::Draft;
use super::{Transaction, protection};
use crate::error::{Code, Result};
use crate::text::NodeIndex;
use crate::workspace::Note;
use crate::workspace::moves::Move;
use crate::workspace::rules::Rules;

/// A covered file, or the title of a covered entry in it.
pub(super) struct Touched {
    file: PathBuf,
    title: Option<String>,
}

impl Touched {
    fn new(note: &Note, node: NodeIndex) -> Self {
        let title = node.is_heading().then(|| note.document.title(node).into());
        Self { file: note.path.clone(), title }
    }
}

/// The text of the subtree at `node`. The blank lines after an entry belong to what follows it too.
fn covered_text(note: &Note, node: NodeIndex) -> &str {
    let heading = note.document.heading(node);
    let text = &note.document.text[heading.start..heading.end];
    if node.is_heading() { text.trim_end_matches('\n') } else { text }
}

impl Transaction<'_> {
    /// Fails with `READ_ONLY` if the `changed` drafts touch what `org-mcp-protected` covers.
    pub(super) fn ensure_unprotected(&self, changed: &[&Draft]) -> Result<()> {
        let Some(Touched { file, title }) = self.first_touched(&self.protected()?, changed)? else {
            return Ok(());
        };
        let subject = match title {
            _ if !self.allowed.admits(&file) && !self.allowed.covers(&file) => "a file".into(),
            Some(title) => format!("`{title}` in {}", file.display()),
            None => file.display().to_string(),
        };
        Err(Code::ReadOnly
            .error(format!("The change would touch {subject}, which org-mcp-protected covers"))
            .suggest(["Ask the user to make this change in Emacs"]))
    }

    /// The first thing that `rules` cover, before or after the change, and that the change touches.
    pub(super) fn first_touched(
        &self,
        rules: &Rules,
        changed: &[&Draft],
    ) -> Result<Option<Touched>> {
        if rules.is_empty() {
            return Ok(None);
        }
        // The source of a move is last. It has the entry that the client can find.
        let mut touched = changed.iter().rev().find_map(|draft| self.touched_in(rules, draft));
        if touched.is_none() && rules.has_paths() {
            let mut names = self.carried().into_iter().flat_map(|Move { from, to }| [from, to]);
            touched =
                names.find(|path| rules.names(path)).map(|file| Touched { file, title: None });
        }
        if touched.is_none() && rules.has_tags() {
            let notes = Vec::from_iter(changed.iter().map(|draft| draft.notes()));
            protection::for_each_dependent(self, &notes, |before, saved| {
                touched = touched.take().or_else(|| self.first_difference(rules, before, saved));
                Ok(())
            })?;
        }
        Ok(touched)
    }

    /// The text of `note` that `rules` cover, in order.
    pub fn covered_ranges(&self, rules: &Rules, note: &Note) -> Vec<Range<usize>> {
        let headings =
            self.covered(rules, note).into_iter().map(|node| note.document.heading(node));
        headings.map(|heading| heading.start..heading.end).collect()
    }

    fn covered(&self, rules: &Rules, note: &Note) -> Vec<NodeIndex> {
        note.covered(rules, &note.document, &self.settings)
    }

    fn touched_in(&self, rules: &Rules, draft: &Draft) -> Option<Touched> {
        let (before, after) = draft.notes();
        let has_moved = |&node: &NodeIndex| {
            !node.is_heading()
                || before.path != after.path
                || self.headings.has_left(draft.before.headings[node.0])
        };
        let moved = self.covered(rules, before).into_iter().find(has_moved);
        moved
            .map(|node| Touched::new(before, node))
            .or_else(|| self.first_difference(rules, before, after))
    }

    /// The first covered subtree that is not the same in `before` and in `after`.
    fn first_difference(&self, rules: &Rules, before: &Note, after: &Note) -> Option<Touched> {
        let [old, new] = [before, after].map(|note| self.covered(rules, note));
        let is_same = |(old, new): &(&NodeIndex, &NodeIndex)| {
            old.is_heading() == new.is_heading()
                && covered_text(before, **old) == covered_text(after, **new)
        };
        let same = old.iter().zip(&new).take_while(is_same).count();
        let (note, nodes) = if new.len() > old.len() { (after, &new) } else { (before, &old) };
        nodes.get(same).map(|&node| Touched::new(note, node))
    }
}
