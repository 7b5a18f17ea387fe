//! The two ways to change a draft: edits that Rust has planned, and Org's own commands.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::draft::{Draft, Revision};
use super::headings::Replacement;
use super::{OpenOptions, Transaction, unsafe_content};
use crate::document::Document;
use crate::document::verify::{self, Headings};
use crate::editor::commands::{self, Command, CommandOutcome};
use crate::editor::writing::TextChanges;
use crate::error::{Code, Result};
use crate::org::checkbox;
use crate::text::diff::Diff;
use crate::text::{self, Edit, NodeIndex, Position};
use crate::workspace::{Node, Note};

pub struct Applied {
    /// The note as it is now.
    pub note: Arc<Note>,
    pub headings_removed: usize,
}

impl Transaction<'_> {
    /// Makes `edits` to the opened `note`, checks the result, and has Org update the checkboxes and cookies that they outdate.
    pub fn apply(&mut self, note: &Note, edits: &[Edit], headings: Headings) -> Result<Applied> {
        let before = &note.document;
        let convert =
            |edit: &Edit| Edit::replace(edit.range.clone(), before.with_own_line_ends(&edit.text));
        let edits: Vec<Edit> = edits.iter().map(convert).collect();
        let mut after = self.edit_draft(note, &edits, headings == Headings::Keep)?;
        let headings_removed = verify::check(before, &after.document, &edits, headings)?;

        let Checkboxes { parents, toggled, sections } = outdated_checkboxes(note, &after, &edits);
        if parents.len() + toggled.len() + sections.len() > 0 {
            let update = commands::update_checkboxes(&note.path, &parents, &toggled, &sections);
            self.command(update)?.into_iter().for_each(|warning| self.warn(warning));
            after = self.note(&note.path)?;
        }
        Ok(Applied { note: after, headings_removed })
    }

    /// Makes `edits` to the opened `note` just as they are, and gives the note that results.
    pub(super) fn splice(&mut self, note: &Note, edits: &[Edit]) -> Result<Arc<Note>> {
        self.edit_draft(note, edits, true)
    }

    /// Makes `edits`, which the caller has checked, to `note`. It is opened if it is not yet.
    /// Org updates no cookie, so no other byte changes.
    pub fn replace_exactly(&mut self, note: &Note, edits: &[Edit]) -> Result<Arc<Note>> {
        let opened = self.open_alone(&note.path, OpenOptions::default())?;
        if opened.document.text != note.document.text {
            return Err(Code::Conflict
                .error(format!("{} changed during the edit", note.file()))
                .suggest(["Try again"]));
        }
        self.edit_draft(&opened, edits, true)
    }

    pub(super) fn edit_draft(
        &mut self,
        note: &Note,
        edits: &[Edit],
        may_retitle: bool,
    ) -> Result<Arc<Note>> {
        let before = &note.document;
        let growth: isize =
            edits.iter().map(|edit| edit.text.len() as isize - edit.range.len() as isize).sum();
        text::ensure_size(before.text.len().saturating_add_signed(growth))?;
        edits.iter().try_for_each(|edit| before.ensure_clear(edit.range.clone()))?;
        let after = self.parse(&note.path, before.real_text_after(edits))?;
        // This comes first, because the edits' offsets are wrong if other entries are now encrypted.
        before.ensure_same_secrets(&after.document)?;
        self.revise(self.opened(&note.path)?, &after, &Replacement::of_edits(edits), may_retitle);
        Ok(after)
    }

    pub(super) fn opened(&self, path: &Path) -> Result<usize> {
        self.draft_index(path)
            .ok_or_else(|| Code::InternalError.error("A file was changed before it was opened"))
    }

    /// Makes `note` the text of the draft at `index`.
    pub(super) fn revise(
        &mut self,
        index: usize,
        note: &Arc<Note>,
        replacements: &[Replacement],
        may_retitle: bool,
    ) {
        let now = &mut self.drafts[index].now;
        let before = (&now.note.document, &*now.headings);
        let headings = self.headings.follow(before, &note.document, replacements, may_retitle);
        *now = Revision { note: note.clone(), headings };
        self.workspace.set_draft(note);
    }

    /// Has Org run `command` on private copies of the opened Org files, and takes what it did into their drafts.
    pub fn command<T: DeserializeOwned>(&mut self, command: Command<T>) -> Result<T> {
        self.ensure_no_new_code()?;
        let is_org = |&index: &usize| {
            let draft = &self.drafts[index];
            draft.now.note.document.org().is_some() && !draft.alone && !draft.removed
        };
        let indices: Vec<usize> = (0..self.drafts.len()).filter(is_org).collect();
        let copies: Vec<_> =
            indices.iter().map(|&index| self.drafts[index].copy_update(&self.headings)).collect();
        let CommandOutcome { value: (value,), changes } = self.editor.run(&copies, command)?;

        let (mut old_ends, mut new_ends) = (Vec::new(), Vec::new());
        for (index, changes) in indices.into_iter().zip(changes) {
            if let Some(changes) = changes {
                let before = self.drafts[index].now.note.clone();
                let after = self.parse(&before.path, changed_text(&before.document, &changes))?;
                before.document.ensure_same_secrets(&after.document)?;
                let replacements = replacements(&before.document, &after.document, &changes);
                let (old, new) = replacements.iter().map(|it| (&it.old, &it.new)).unzip();
                old_ends.extend(loose_ends(&before.document, old));
                new_ends.extend(loose_ends(&after.document, new));
                self.revise(index, &after, &replacements, true);
            }
            let draft = &mut self.drafts[index];
            draft.copy = Some(draft.now.clone());
        }
        // Unpaired lines are counted over all files, since a refile may carry one into another file.
        let [old_ends, new_ends] =
            [&old_ends, &new_ends].map(|ends| ends.iter().map(String::as_str).collect::<Vec<_>>());
        verify::ensure_paired(&old_ends, &new_ends)?;
        Ok(value)
    }

    /// Fails if earlier calls have added code, which Org or a hook could evaluate before the commit refuses it.
    fn ensure_no_new_code(&self) -> Result<()> {
        let notes = self.drafts.iter().map(Draft::notes);
        let notes = Vec::from_iter(notes.filter(|(before, now)| !std::ptr::eq(*before, *now)));
        if notes.is_empty() || unsafe_content::check(self, &notes, &self.restorable).is_ok() {
            return Ok(());
        }
        // A batch may move the user's own code by copying it first and removing it later, so allow a copy for now.
        let known =
            self.drafts.iter().flat_map(|draft| unsafe_content::own_code(self, &draft.before.note));
        let known: Vec<u64> = known.chain(self.restorable.iter().copied()).collect();
        unsafe_content::check(self, &notes, &known).map(drop)
    }

    /// The edited `node`, with an ID if `org-mcp-create-ids` asks for one.
    pub fn with_id_if_wanted(&mut self, node: Node) -> Result<Node> {
        let wants_id = self.context.create_ids
            && node.index.is_heading()
            && node.document().org().is_some()
            && node.document().id(node.index).is_none();
        // A hook may have moved the node to a file that is no part of the transaction.
        if !wants_id || node.is_encrypted() || self.draft_index(&node.note.path).is_none() {
            return Ok(node);
        }
        self.command(commands::create_id(&node.location()))?;
        Ok(Node::new(&self.note(&node.note.path)?, node.index))
    }
}

/// The unpaired lines of blocks and drawers in the sections around `ranges`.
fn loose_ends(document: &Document, ranges: Vec<&Range<usize>>) -> Vec<String> {
    let sections = verify::sections_around(document, ranges.into_iter().cloned());
    verify::loose_ends(document, sections).into_iter().map(String::from).collect()
}

/// The real text of a buffer that held `before`, and has had these `changes`.
pub(super) fn changed_text(before: &Document, changes: &TextChanges) -> String {
    let old = before.real_text();
    let (head, tail) = match &old {
        // The document's index of positions spares a pass over a large text.
        Cow::Borrowed(_) => {
            let tail = Position(before.position(old.len()).0.saturating_sub(changes.tail));
            (before.offset(Position(changes.head + 1)), before.offset(tail))
        }
        Cow::Owned(_) => (
            text::offset_of_char(&old, changes.head),
            text::offset_of_char_from_end(&old, changes.tail),
        ),
    };
    [&old[..head], &changes.text, &old[tail..]].concat()
}

/// Where `changes` replaced text, as offsets. Without Emacs's log of them, a diff is the best guess.
fn replacements(before: &Document, after: &Document, changes: &TextChanges) -> Vec<Replacement> {
    let Some(log) = &changes.log else {
        return Replacement::of_edits(&Diff::new(&before.text, &after.text).edits());
    };
    let in_offsets = |Replacement { old, new }| Replacement {
        old: before.offset(Position(old.start))..before.offset(Position(old.end)),
        new: after.offset(Position(new.start))..after.offset(Position(new.end)),
    };
    Replacement::of_log(log).into_iter().map(in_offsets).collect()
}

/// The items of [`checkbox::Outdated`], and the sections whose cookies are out of date.
#[derive(Default)]
struct Checkboxes {
    parents: Vec<Position>,
    toggled: Vec<Position>,
    sections: Vec<Position>,
}

fn outdated_checkboxes(before: &Note, after: &Note, edits: &[Edit]) -> Checkboxes {
    let (before, after) = (&before.document, &after.document);
    if after.org().is_none() {
        return Default::default();
    }
    // An insertion at a section's end has the next section's offset, so also look one byte back.
    let around = |edit: &Edit| {
        [edit.range.start.saturating_sub(1), edit.range.start].map(|at| before.outline.node_at(at))
    };
    let mut sections: Vec<NodeIndex> = edits.iter().flat_map(around).collect();
    sections.sort_unstable();
    sections.dedup();
    let placed = verify::placed(edits);
    let mut found = Checkboxes::default();
    for section in sections.into_iter().rev() {
        let now = match verify::moved(before.heading(section).start, edits, &placed) {
            _ if !section.is_heading() => section,
            Some(start) => after.outline.node_at(start),
            None => continue,
        };
        let (start, outdated) = (
            after.heading(now).start,
            checkbox::outdated(before.own_text(section), after.own_text(now)),
        );
        let position = |offset: &usize| after.position(start + offset);
        found.parents.extend(outdated.parents.iter().map(position));
        found.toggled.extend(outdated.toggled.iter().map(position));
        found.sections.extend(outdated.cookies.then(|| after.position(start)));
    }
    found
}
