//! What both patch tools do once they have read their arguments: reach a
//! heading, apply a plan, and tell what came of it.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::document::Nesting;
use crate::error::{Error, Result};
use crate::index::{Node, Note};
use crate::patch::section::{self, Missing};
use crate::patch::{Plan, Position, target};
use crate::text::clip;
use crate::transaction::{Terms, Transaction};

/// A patch to one opened note.
pub(super) struct Writing {
    pub note: Arc<Note>,
    if_rev: Option<String>,
    /// The heading that was named, if it is there already.
    pub target: Option<usize>,
    pub warnings: Vec<String>,
}

impl Writing {
    pub fn begin(
        transaction: &mut Transaction,
        file: &str,
        create: bool,
        if_rev: Option<String>,
    ) -> Result<Self> {
        let terms = Terms { create, ..Terms::default() };
        let note = transaction.open(&transaction.allowed.resolve(file)?, terms)?;
        Ok(Self { note, if_rev, target: None, warnings: Vec::new() })
    }

    /// The one meant among the headings `found` for `path`. An error's suggestions are
    /// in the terms of these tools, which take no addresses.
    pub fn choose(&self, path: &[String], found: &[usize], nth: Option<usize>) -> Result<usize> {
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
    pub fn first(&mut self, path: &[String], found: &[usize]) -> Result<usize> {
        let document = &self.note.document;
        let found: Vec<_> =
            found.iter().copied().filter(|&at| !document.is_encrypted(at)).collect();
        let first = self.choose(path, &found, Some(1))?;
        if found.len() > 1 {
            self.warnings.push(format!(
                "{} headings match `{}`, and the first was taken, on line {}; patch_content_v2 can choose another",
                found.len(),
                clip(&path.join("::"), 200),
                document.line(document.outline.headings[first].start)
            ));
        }
        Ok(first)
    }

    /// Plans making the heading at `path`, which is missing. Of several possible parents,
    /// the first is taken if `nesting` is loose too.
    pub fn create(
        &mut self,
        path: &[String],
        nesting: Nesting,
        level: Option<usize>,
        (position, content): (Position, &str),
    ) -> Result<Plan> {
        if self.if_rev.is_some() {
            // The caller believes that it exists.
            self.choose(path, &[], None)?;
        }
        let (length, found) = target::existing_part(&self.note.document, path, nesting)?;
        let parent = match (length, nesting) {
            (0, _) => None,
            (_, Nesting::Descendant) => Some(self.first(&path[..length], &found)?),
            (_, Nesting::Child) => Some(self.choose(&path[..length], &found, None)?),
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

    /// Applies `plan`, and gives the reply's own keys.
    pub fn finish(self, transaction: &mut Transaction, plan: &Plan) -> Result<Value> {
        let Self { note, if_rev, target, mut warnings } = self;
        let at_change =
            |note: &Note| note.document.outline.node_at(note.document.start_of_line(plan.line));
        let edited = plan.edits.first().map(|edit| {
            // What is added at a section's end has the offset of the next one.
            let adds = usize::from(edit.range.is_empty());
            edit.range.start.checked_sub(adds).and_then(|at| note.document.outline.node_at(at))
        });
        let checked = target.or(edited.unwrap_or_else(|| at_change(&note)));
        Node::new(&note, checked).ensure_rev(if_rev.as_deref())?;

        let (mut node, mut removed) = (Node::new(&note, checked), 0);
        if let Some(first) = plan.edits.first() {
            let applied = transaction.apply(&note, &plan.edits, plan.headings)?;
            let stays =
                |&index: &usize| note.document.heading(Some(index)).start < first.range.start;
            let index = target.filter(stays).or_else(|| at_change(&applied.note));
            (node, removed) =
                (transaction.edited(Node::new(&applied.note, index))?, applied.headings_removed);
        }
        let mut result = json!({"file": note.file()});
        if note.document.org().is_some() {
            result["uri"] = transaction.uri(&node).into();
        }
        result["rev"] = node.document().rev(node.index).into();
        if removed > 0 {
            result["headings_removed"] = removed.into();
        }
        warnings.extend(plan.warnings.iter().cloned());
        if !warnings.is_empty() {
            result["warnings"] = warnings.into();
        }
        Ok(result)
    }
}
