//! Applying a patch to one note: reaching or making the heading that it names, and making the edits.

use std::sync::Arc;

use serde_json::Value;

use super::{Applied, OpenOptions, Transaction};
use crate::document::Nesting;
use crate::error::{Error, Result};
use crate::patch::section::{self, Missing};
use crate::patch::{Placement, Plan, formulas, target};
use crate::text::{NodeIndex, clip};
use crate::workspace::{Node, Note};

/// A patch to one opened note.
pub struct Patcher {
    pub note: Arc<Note>,
    if_rev: Option<String>,
    /// The heading that was named, if it is there already.
    pub target: Option<NodeIndex>,
    pub warnings: Vec<String>,
}

impl Patcher {
    pub fn open(
        transaction: &mut Transaction,
        file: &str,
        create: bool,
        if_rev: Option<String>,
    ) -> Result<Self> {
        let options = OpenOptions { create, ..OpenOptions::default() };
        let note = transaction.open(&transaction.file_to_write(file)?, options)?;
        Ok(Self { note, if_rev, target: None, warnings: Vec::new() })
    }

    /// Picks the `nth` of the headings `found` for `path`. An error's suggestions are
    /// paths and occurrences, since the patch tools take no addresses.
    pub fn choose(
        &self,
        path: &[String],
        found: &[NodeIndex],
        nth: Option<usize>,
    ) -> Result<NodeIndex> {
        Node::choose(&self.note, path, found, nth).map_err(|error| {
            let listed = error.details.iter().filter(|(key, _)| key == "candidates");
            let describe = |candidate: &Value| {
                let [path, nth, line] = ["path", "occurrence", "line"].map(|key| &candidate[key]);
                format!("path {path}, occurrence {nth} (line {line})")
            };
            let candidates = listed.filter_map(|(_, list)| list.as_array()).flatten();
            Error { suggestions: candidates.map(describe).collect(), ..error }
        })
    }

    /// The first of the headings `found` for `path`, with a warning if there are more.
    pub fn first(&mut self, path: &[String], found: &[NodeIndex]) -> Result<NodeIndex> {
        let document = &self.note.document;
        let found: Vec<_> =
            found.iter().copied().filter(|&at| !document.is_encrypted(at)).collect();
        let first = self.choose(path, &found, Some(1))?;
        if found.len() > 1 {
            self.warnings.push(format!(
                "{} headings match `{}`, and the first was taken, on line {}; patch_content_v2 can choose another",
                found.len(),
                clip(&path.join("::"), 200),
                document.line(document.outline[first].start)
            ));
        }
        Ok(first)
    }

    /// Plans making the heading at `path`, which is missing. Of several possible parents,
    /// the first is taken if `nesting` allows any descendant, and otherwise the path is ambiguous.
    pub fn create(
        &mut self,
        path: &[String],
        nesting: Nesting,
        level: Option<usize>,
        (position, content): (Placement, &str),
    ) -> Result<Plan> {
        let is_of_note = |rev: &String| *rev == self.note.document.subtree_rev(NodeIndex::FILE);
        if self.if_rev.as_ref().is_some_and(|rev| !is_of_note(rev)) {
            // A caller who gives a heading's rev believes that the heading exists, so report it as missing.
            self.choose(path, &[], None)?;
        }
        let (length, found) = target::existing_part(&self.note.document, path, nesting)?;
        let parent = match (length, nesting) {
            (0, _) => NodeIndex::FILE,
            (_, Nesting::Descendant) => self.first(&path[..length], &found)?,
            (_, Nesting::Child) => self.choose(&path[..length], &found, None)?,
        };
        let (document, titles) = (&self.note.document, &path[length..]);
        let plan =
            section::create(document, &Missing { parent, titles, level }, position, content)?;
        let mut warning =
            format!("There was no heading `{}`, so it was made", clip(&titles.join("::"), 200));
        if let Some(&nearest) = document.nearest_headings(titles).first() {
            warning += &format!("; the most like it is `{}`", clip(&document.title(nearest), 200));
        }
        self.warnings.push(warning);
        Ok(plan)
    }

    /// Applies `plan`. `if_rev` is checked against the named heading, or else the one that changes first.
    pub fn finish(self, transaction: &mut Transaction, plan: &Plan) -> Result<Patched> {
        let Self { note, if_rev, target, mut warnings } = self;
        let at_change =
            |note: &Note| note.document.outline.node_at(note.document.start_of_line(plan.line));
        let edited = plan.edits.first().map(|edit| {
            // An insertion at a section's end has the next section's offset, so look back.
            let at = edit.range.start.checked_sub(usize::from(edit.range.is_empty()));
            at.map(|at| note.document.outline.node_at(at)).unwrap_or_default()
        });
        let node = Node::new(&note, target.or(edited).unwrap_or_else(|| at_change(&note)));
        node.ensure_rev(if_rev.as_deref())?;
        warnings.extend(plan.warnings.iter().cloned());
        warnings.extend(formulas::warning(&note.document, &plan.edits));
        let Some(first) = plan.edits.first() else {
            return Ok(Patched { node, headings_removed: 0, warnings });
        };
        let applied = transaction.apply(&note, &plan.edits, plan.headings)?;
        let target = target.filter(|&index| note.document.heading(index).start < first.range.start);
        let node = Node::new(&applied.note, target.unwrap_or_else(|| at_change(&applied.note)));
        let Applied { headings_removed, .. } = applied;
        Ok(Patched { node: transaction.with_id_if_wanted(node)?, headings_removed, warnings })
    }
}

pub struct Patched {
    /// The node that was changed, as it is now.
    pub node: Node,
    pub headings_removed: usize,
    pub warnings: Vec<String>,
}
