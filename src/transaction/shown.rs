//! A change as the user is shown it, and making exactly that change later.
//!
//! To accept a proposal, its call runs again, so that Org's clock, markers and hooks have their
//! effect. Its result must then be the one that was shown, though the rest of each file may have
//! changed. Only the times and the IDs in new text may differ, and those are put back as shown.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use super::draft::Draft;
use super::{OpenOptions, Transaction};
use crate::document::{Document, loose_title, verify};
use crate::error::{Code, Error, Result};
use crate::text::diff::Diff;
use crate::text::{self, Edit, LazyRegex, NodeIndex, lazy_regex};
use crate::workspace::moves::Move;

/// What the same call writes differently at another time: Org's time stamps and durations, other
/// dates and times, UUIDs, and the value of an ID property.
static VOLATILE: LazyRegex = lazy_regex!(concat!(
    r"[<\[][0-9]{4}-[0-9]{2}-[0-9]{2}[^\]>\n]*[\]>](?: +=> +[0-9]+:[0-9]{2})?",
    r"|[0-9]{4}-[0-9]{2}-[0-9]{2}(?: \S+ [0-9]{2}:[0-9]{2})?|[0-9]{1,2}:[0-9]{2}(?::[0-9]{2})?",
    r"|[0-9]{8}T?[0-9]{6}(?:\.[0-9]+)?",
    r"|(?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})|:ID: +\S+"
));

fn without_volatile(text: &str) -> Cow<'_, str> {
    VOLATILE.replace_all(text, "\0")
}

/// What a change does to one file.
#[derive(Clone)]
pub struct ShownFile {
    /// Its name before the change, unless the change makes it.
    pub old: Option<PathBuf>,
    /// Its name afterwards, unless the change removes it.
    pub new: Option<PathBuf>,
    /// The hunks of a unified diff.
    pub hunks: String,
    /// `org-mcp-confirm` covers its old name, but not its new one.
    pub lifts_rule: bool,
    /// The hashes of its text before and after.
    hashes: [u64; 2],
    runs: Vec<Run>,
}

/// A run of changed lines.
#[derive(Clone)]
struct Run {
    /// The titles of the headings that it is in, each with its place among its namesakes.
    section: Vec<(String, (usize, usize))>,
    /// The nearest line with text above it, and below it. A run that begins with a heading has none.
    neighbours: Option<[String; 2]>,
    removed: String,
    added: String,
}

impl Run {
    /// The run of `edit`, whose text begins at `start` in `after`.
    fn new(before: &Document, after: &Document, edit: &Edit, start: usize) -> Self {
        let is_insertion = edit.range.is_empty();
        let (document, at) = if is_insertion { (after, start) } else { (before, edit.range.start) };
        let node = document.outline.node_at(at);
        let is_old = |&node: &NodeIndex| !is_insertion || document.heading(node).start < at;
        let label = |node| (loose_title(&document.title(node)), document.occurrence(node));
        let has_text = |line: &&str| !text::is_blank(line);
        let above = before.text[..edit.range.start].lines().rfind(has_text);
        let below = before.text[edit.range.end..].lines().find(has_text);
        let begins_heading = node.is_heading() && document.heading(node).start == at;
        Self {
            section: document.outline.lineage(node).filter(is_old).map(label).collect(),
            neighbours: (!begins_heading)
                .then(|| [above, below].map(|it| it.unwrap_or_default().into())),
            removed: before.text[edit.range.clone()].into(),
            added: edit.text.clone(),
        }
    }

    /// One neighbour may differ, as it does when two proposals add lines at one place.
    fn is_like(&self, other: &Self) -> bool {
        let has_same_neighbour = match (&self.neighbours, &other.neighbours) {
            (Some(own), Some(others)) => own[0] == others[0] || own[1] == others[1],
            (own, others) => own == others,
        };
        has_same_neighbour
            && (&self.section, &self.removed) == (&other.section, &other.removed)
            && without_volatile(&self.added) == without_volatile(&other.added)
    }
}

impl ShownFile {
    /// Describes `draft`, and gives the edits that its runs stand for.
    fn with_edits(draft: &Draft) -> (Self, Vec<Edit>) {
        let (old, new) = draft.notes();
        let (before, after) = (&old.document, &new.document);
        let diff = Diff::new(&before.text, &after.text);
        let edits = diff.edits();
        let runs = edits.iter().zip(verify::placed(&edits));
        let shown = Self {
            old: (draft.stat.is_some() || !before.text.is_empty()).then(|| old.path.clone()),
            new: draft.exists_as(new).then(|| new.path.clone()),
            hunks: diff.hunks(|offset| before.line(offset)),
            lifts_rule: false,
            hashes: [before, after].map(|document| text::hash(&document.text)),
            runs: runs.map(|(edit, placed)| Run::new(before, after, edit, placed.start)).collect(),
        };
        (shown, edits)
    }

    /// Describes a file or a folder that only moves.
    fn carried(Move { from, to }: Move) -> Self {
        let (hunks, lifts_rule, hashes, runs) = Default::default();
        Self { old: Some(from), new: Some(to), hunks, lifts_rule, hashes, runs }
    }

    /// The name that it has at the end, or else had.
    pub fn path(&self) -> &Path {
        self.new.as_deref().or(self.old.as_deref()).unwrap_or("".as_ref())
    }

    /// Its part of a unified diff.
    pub fn diff(&self) -> String {
        let [old, new] =
            [&self.old, &self.new].map(|it| it.as_deref().unwrap_or("/dev/null".as_ref()));
        format!("--- {}\n+++ {}\n{}", old.display(), new.display(), self.hunks)
    }

    /// The name of a new file may hold the time, as those of Denote and org-roam do.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|file| file.path().to_string_lossy());
        let has_same_name = self.new == other.new
            || (self.old.is_none() && without_volatile(&own) == without_volatile(&others));
        let has_same_runs = self.runs.len() == other.runs.len()
            && self.runs.iter().zip(&other.runs).all(|(own, other)| own.is_like(other));
        self.old == other.old && has_same_name && (self.hashes == other.hashes || has_same_runs)
    }
}

fn differs() -> Error {
    Code::Stale.error(
        "The notes have changed, and the call would now do something other than what was shown",
    )
}

impl Transaction<'_> {
    /// What the change does to each file, with the edits that its runs stand for.
    pub(super) fn shown_files(&self) -> Vec<(ShownFile, Vec<Edit>)> {
        let carried = self.carried().into_iter().map(|step| (ShownFile::carried(step), Vec::new()));
        self.changed_drafts().into_iter().map(ShownFile::with_edits).chain(carried).collect()
    }

    /// Makes the drafts exactly the change that was `shown`, or fails if the call has made another.
    pub(super) fn make_as_shown(&mut self, shown: &[ShownFile]) -> Result<()> {
        let mut made = self.shown_files();
        for wanted in shown {
            let at = made.iter().position(|(file, _)| file.is_like(wanted)).ok_or_else(differs)?;
            let (file, edits) = made.swap_remove(at);
            if file.new != wanted.new {
                self.create_instead(file.path(), wanted)?;
            } else if file.hashes != wanted.hashes {
                let runs = file.runs.iter().zip(&wanted.runs).zip(verify::placed(&edits));
                let differing = runs.filter(|((own, wanted), _)| own.added != wanted.added);
                let edits =
                    Vec::from_iter(differing.map(|((_, run), at)| Edit::replace(at, &run.added)));
                if !edits.is_empty() {
                    self.splice(&*self.note(file.path())?, &edits)?;
                }
            }
        }
        if made.is_empty() { Ok(()) } else { Err(differs()) }
    }

    /// Makes the new file `wanted`, and not the one that the call has made at `path`.
    fn create_instead(&mut self, path: &Path, wanted: &ShownFile) -> Result<()> {
        let made = self.note(path)?;
        self.splice(&made, &[Edit::replace(0..made.document.text.len(), "")])?;
        self.keep_if_empty(path, false);
        let note =
            self.open(wanted.path(), OpenOptions { create: true, ..OpenOptions::default() })?;
        if note.path.exists() || !note.document.text.is_empty() {
            return Err(differs());
        }
        let text = String::from_iter(wanted.runs.iter().map(|run| run.added.as_str()));
        self.splice(&note, &[Edit::insert(0, text)]).map(drop)
    }
}
