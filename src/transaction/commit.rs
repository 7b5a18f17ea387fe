//! Ending a transaction: verify, hooks, confirm, journal, save, hooks.
//!
//! This is the only code that changes a file or a buffer of the user's. If any step fails,
//! it puts both back.

use std::collections::{HashMap, HashSet};
use std::iter::zip;
use std::path::PathBuf;
use std::sync::Arc;

use super::buffer::{self, Merged};
use super::draft::{Draft, UserBuffer};
use super::editing::changed_text;
use super::headings::HeadingId;
use super::{Transaction, protection, unsafe_content, with_awaited_file};
use crate::disk::atomic_write;
use crate::document::Document;
use crate::editor::writing::{
    BufferUpdate, ChangedFile, Departure, Original, Section, Update, Updated,
};
use crate::error::{Code, Error, Result};
use crate::history::journal::{Change, FileChange, Journal};
use crate::history::reverse_patch::ReversePatch;
use crate::text::diff::Diff;
use crate::text::{self, NodeIndex, line_start};
use crate::workspace::local_variables::names_an_encoding;
use crate::workspace::{Note, Workspace};

/// A longer diff is shortened.
pub const DIFF_BYTES: usize = 4_000;

/// What every write's reply tells.
#[derive(Default)]
pub struct Outcome {
    pub diff: String,
    pub saved: bool,
    /// Its ID in the journal. A dry run has none, nor has a write that changed nothing.
    pub change: Option<String>,
    /// The old and the new name of each file that a save hook has renamed.
    pub renamed: Vec<(PathBuf, PathBuf)>,
    pub warnings: Vec<String>,
}

/// A changed draft, and its text once `before-save-hook` has run.
struct ReadyFile<'a> {
    draft: &'a Draft,
    note: Arc<Note>,
    /// The file is saved as plain UTF-8, so Emacs need not encode it.
    utf_8: bool,
}

/// What a commit has done so far, and so what a rollback must reverse.
#[derive(Default)]
struct Progress {
    recorded: Option<String>,
    saved: Vec<(PathBuf, atomic_write::Replaced)>,
}

/// Runs `write` as one change by `tool`, and commits it unless it fails.
pub fn run<T>(
    workspace: &Workspace,
    tool: &'static str,
    dry_run: bool,
    write: impl FnOnce(&mut Transaction) -> Result<T>,
) -> Result<(T, Outcome)> {
    if workspace.context.read_only {
        return Err(Code::ReadOnly.error("The user has set org-mcp-read-only"));
    }
    let mut transaction = Transaction {
        workspace: workspace.clone(),
        tool,
        dry_run,
        drafts: Vec::new(),
        headings: Default::default(),
        locks: Default::default(),
        undoes: Vec::new(),
        restorable: Vec::new(),
        warnings: Vec::new(),
    };
    let value = write(&mut transaction)?;
    transaction.end_call();
    Ok((value, transaction.commit()?))
}

impl Transaction<'_> {
    fn commit(self) -> Result<Outcome> {
        let changed = self.changed_drafts();
        let removed_code = self.verify(&changed)?;
        if self.dry_run {
            let diff = self.diff(changed.iter().map(|draft| (*draft, &draft.now.note)));
            return Ok(Outcome { diff, warnings: self.warnings.clone(), ..Outcome::default() });
        }
        let mut progress = Progress::default();
        self.write(&changed, removed_code, &mut progress)
            .map_err(|error| self.roll_back(&changed, progress, error))
    }

    /// The steps of a real commit, in order. `progress` records them for a rollback.
    fn write(
        &self,
        changed: &[&Draft],
        removed_code: Vec<u64>,
        progress: &mut Progress,
    ) -> Result<Outcome> {
        // Saving one file of a move without the other could lose the text that moved.
        let save =
            !changed.iter().any(|draft| draft.buffer.as_ref().is_some_and(|buffer| buffer.unsaved));
        let files = self.update_buffers(changed, save)?;
        self.editor.confirm()?;

        let journal = Journal::new(&self.settings.home);
        let mut record = self.record(&files, removed_code);
        if let Some(change) = &record {
            progress.recorded = Some(change.id.clone());
            journal.record(change)?;
        }
        for file in files.iter().filter(|_| save) {
            progress.saved.push((file.draft.path().into(), self.save(file)?));
        }
        let hash = |file: &ReadyFile| text::short_hash(&file.note.document.real_text());
        let kept = files.iter().map(|file| (file.draft.path(), hash(file)));
        let kept = Vec::from_iter(kept.map(|(file, hash)| ChangedFile { file, saved: save, hash }));
        let new_names = self.editor.keep(self.tool, &kept)?;

        // The change is made, so nothing below may fail.
        let names = kept.iter().zip(new_names);
        let renamed = Vec::from_iter(names.filter_map(|(old, new)| Some((old.file.into(), new?))));
        if let Some(change) = &mut record {
            if !renamed.is_empty() {
                follow_renames(&journal, change, &renamed);
            }
            journal.mark_kept(change.id.clone());
        }
        let diff = self.diff(files.iter().map(|file| (file.draft, &file.note)));
        let change = record.map(|change| change.id);
        Ok(Outcome { diff, saved: save, change, renamed, warnings: self.warnings.clone() })
    }

    /// The drafts that differ from their files, in the order in which to save them. The destination
    /// of a move comes before its source, so that a crash between the two loses no text.
    fn changed_drafts(&self) -> Vec<&Draft> {
        let mut pending: Vec<&Draft> =
            self.drafts.iter().filter(|draft| draft.is_changed_by(&draft.now.note)).collect();
        if pending.len() < 2 {
            return pending;
        }
        // If the moved text had no heading, the file that grew is the destination.
        pending.sort_by_key(|draft| {
            draft.before.note.document.text.len() as isize
                - draft.now.note.document.text.len() as isize
        });
        let arrivals = self.arrivals();
        let mut pending: Vec<(&Draft, Vec<&Draft>)> = pending
            .into_iter()
            .map(|draft| {
                let moved = self.departed(draft).filter_map(|(_, id)| Some(arrivals.get(&id)?.0));
                (draft, moved.filter(|other| !std::ptr::eq(*other, draft)).collect())
            })
            .collect();
        let mut ordered = Vec::new();
        while !pending.is_empty() {
            let is_waiting =
                |other: &&Draft| pending.iter().any(|(draft, _)| std::ptr::eq(*draft, *other));
            let ready =
                pending.iter().position(|(_, destinations)| !destinations.iter().any(is_waiting));
            ordered.push(pending.remove(ready.unwrap_or(0)).0);
        }
        ordered
    }

    /// The old index and the present ID of each heading that has left its place in `draft`.
    fn departed(&self, draft: &Draft) -> impl Iterator<Item = (NodeIndex, HeadingId)> {
        let gone =
            draft.before.headings.iter().enumerate().filter(|(_, id)| self.headings.has_left(**id));
        gone.map(|(index, &id)| (NodeIndex(index), self.headings.current(id)))
    }

    /// The draft and index of each heading that has moved.
    fn arrivals(&self) -> HashMap<HeadingId, (&Draft, NodeIndex)> {
        let moved: HashSet<HeadingId> =
            self.drafts.iter().flat_map(|draft| self.departed(draft)).map(|(_, id)| id).collect();
        let mut arrivals = HashMap::new();
        for draft in &self.drafts {
            let arrived =
                draft.now.headings.iter().enumerate().filter(|(_, id)| moved.contains(id));
            arrivals.extend(arrived.map(|(index, &id)| (id, (draft, NodeIndex(index)))));
        }
        arrivals
    }

    /// The checks on the whole result, whichever tools made it. Gives the hashes of the code that it removes.
    fn verify(&self, changed: &[&Draft]) -> Result<Vec<u64>> {
        let notes: Vec<_> = changed.iter().map(|draft| draft.notes()).collect();
        protection::check(self, &notes)?;
        let removed_code = unsafe_content::check(self, &notes, &self.restorable)?;
        for draft in changed {
            let is_utf_8 = draft.buffer.as_ref().map_or(draft.utf_8, |buffer| buffer.utf_8);
            let text = draft.now.note.document.real_text();
            // Emacs would take a text whose only line ends are CRs for a classic Mac file.
            let may_be_misread =
                names_an_encoding(&text) || (text.contains('\r') && !text.contains('\n'));
            // A real write checks the encoding later, after the hooks have run.
            if may_be_misread || (self.dry_run && !is_utf_8) {
                self.editor.check_encodable(draft.path(), &text, may_be_misread)?;
            }
        }
        Ok(removed_code)
    }

    /// Makes the change in Emacs's buffers and, if they are to be saved, runs `before-save-hook` there.
    fn update_buffers<'d>(&self, changed: &[&'d Draft], save: bool) -> Result<Vec<ReadyFile<'d>>> {
        let arrivals = self.arrivals();
        let is_changed = |draft: &Draft| changed.iter().any(|other| std::ptr::eq(*other, draft));
        // Org's clock may have moved into the copy of a file that did not change.
        let others = self.drafts.iter().filter(|draft| draft.copy.is_some() && !is_changed(draft));
        let mut updates = Vec::new();
        for draft in changed.iter().copied().chain(others) {
            let changed = is_changed(draft);
            let needs_copy = draft.copy.is_some() || draft.buffer.is_none();
            let update = |buffer| self.buffer_update(draft, buffer, changed, &arrivals);
            updates.push(Update {
                file: draft.path(),
                changed,
                copy: needs_copy.then(|| draft.copy_update(&self.headings)),
                buffer: draft.buffer.as_ref().map(update),
            });
        }
        let updated =
            self.editor.apply_updates(&updates, save).map_err(|error| match changed.last() {
                // The source of a move is saved last, and the user may be typing in it.
                Some(source) => with_awaited_file(error, source.path()),
                None => error,
            })?;
        zip(changed, updated).map(|(draft, updated)| self.after_hooks(draft, updated)).collect()
    }

    /// The edits that bring the user's `buffer` to the draft, and the headings that leave their place in it.
    fn buffer_update<'d>(
        &self,
        draft: &'d Draft,
        buffer: &UserBuffer,
        changed: bool,
        arrivals: &HashMap<HeadingId, (&'d Draft, NodeIndex)>,
    ) -> BufferUpdate<'d> {
        let before = &draft.before.note.document;
        let text = before.real_text();
        let edits =
            if changed { draft.edits_since(&draft.before, &self.headings) } else { Vec::new() };
        let refresh = changed && buffer.outdated;
        let Merged { preparations, edits, shifts_before, shifts_after } = if refresh {
            let preparations = buffer.differences.removals.clone();
            Merged { preparations, edits: buffer::in_positions(&text, &edits), ..Merged::default() }
        } else {
            buffer.differences.merge(&text, &edits)
        };
        let place =
            |&(to, index): &(&'d Draft, _)| (to.path(), section(&to.now.note.document, index));
        let departure = |(index, id)| Departure {
            from: section(before, index),
            to: arrivals.get(&id).map(place),
        };
        BufferUpdate {
            refresh,
            utf_8: draft.utf_8,
            preparations,
            edits,
            shifts_before,
            shifts_after,
            departures: self.departed(draft).filter(|_| changed).map(departure).collect(),
            old_settings: draft.before.settings(),
            settings: draft.now.settings(),
        }
    }

    /// The text to save for `draft`, given what the hooks made of its buffer.
    fn after_hooks<'d>(&self, draft: &'d Draft, updated: Updated) -> Result<ReadyFile<'d>> {
        let (before, edited) = (&draft.before.note.document, &draft.now.note);
        let text = match (updated.changes, updated.contents, &draft.buffer) {
            (Some(changes), ..) => Some(changed_text(&edited.document, &changes)),
            // Do not save buffer-only text, such as a transclusion, even if no hook removed it.
            (_, Some(contents), Some(buffer)) => Some(contents.into_own_text()).filter(|text| {
                let [before, edited] = [before, &edited.document].map(Document::real_text);
                !buffer.differences.remain_in(&before, &edited, text)
            }),
            _ => None,
        };
        let note = match text {
            Some(text) => self.parse(draft.path(), text)?,
            None => edited.clone(),
        };
        if !draft.is_changed_by(&note) {
            return Err(Code::WriteFailed.error(format!(
                "{} was not saved, because the user's before-save-hook took the change back",
                draft.path().display()
            )));
        }
        if let Some(version) = updated.version {
            self.remember_buffer(&note, version);
        }
        Ok(ReadyFile { draft, note, utf_8: updated.utf_8 })
    }

    /// The journal's record of the change, unless it changes no file.
    fn record(&self, files: &[ReadyFile], removed_code: Vec<u64>) -> Option<Change> {
        let file = |ReadyFile { draft, note, .. }: &ReadyFile| {
            let (before, edited) = (&draft.before.note.document, &draft.now.note.document);
            let unmoved = self.headings.unmoved(&draft.before.headings, &draft.now.headings);
            FileChange {
                path: draft.path().into(),
                existed: draft.stat.is_some(),
                unlisted: !self.allowed.admits(draft.path()),
                edits: ReversePatch::between(before, edited, Some(&unmoved)),
                hooks: (edited.text != note.document.text)
                    .then(|| ReversePatch::between(edited, &note.document, None)),
            }
        };
        let now = jiff::Timestamp::now();
        (!files.is_empty()).then(|| Change {
            id: format!("c{}", text::short_hash(&format!("{now} {}", std::process::id()))),
            time: format!("{now:.0}"),
            tool: self.tool.into(),
            undoes: self.undoes.clone(),
            files: files.iter().map(file).collect(),
            removed_code: Some(removed_code),
        })
    }

    fn save(&self, ReadyFile { draft, note, utf_8 }: &ReadyFile) -> Result<atomic_write::Replaced> {
        let text = note.document.real_text();
        // Encoding is most of what a save costs Emacs, and for plain UTF-8 the bytes are at hand.
        let is_plain = *utf_8 && !text::has_stand_ins(&text);
        let encoded = (!is_plain).then(|| self.editor.encode(draft.path(), &text)).transpose()?;
        let bytes = encoded.as_deref().unwrap_or(text.as_bytes());
        atomic_write::replace(draft.path(), draft.stat, draft.exists_as(note).then_some(bytes))
    }

    /// Puts back the files and the buffers after `error`, and gives the error to report.
    fn roll_back(&self, changed: &[&Draft], progress: Progress, mut error: Error) -> Error {
        let mut restored = Vec::new();
        // Sources come first. If one cannot be put back, its destination keeps the text that moved.
        let mut saved = progress.saved.into_iter().rev();
        let files = saved.try_for_each(|(path, old)| old.restore().map(|()| restored.push(path)));
        match (progress.recorded, files) {
            (Some(id), Ok(())) => Journal::new(&self.settings.home).mark_dropped(id),
            // The record gets no mark, as after a crash, and so it can be undone.
            (Some(id), Err(failure)) => {
                error.message += &format!(". The change could not be taken back: {failure}");
                error.suggestions = vec![format!(
                    "Read the note, and undo change {id} with org-undo if it is there"
                )];
                error = error.detail("change", id);
            }
            (None, _) => {}
        }
        let mut originals = Vec::new();
        for draft in changed {
            originals.extend(draft.buffer.as_ref().map(|buffer| Original {
                file: draft.path(),
                text: buffer.differences.buffer_text(draft.before.note.document.real_text()),
                restored: !buffer.outdated && restored.iter().any(|path| path == draft.path()),
            }));
        }
        // If this fails too, Lisp takes back what it can when the request ends.
        let _ = self.editor.roll_back(&originals);
        error
    }

    /// The unified diff of the allowed ones among `files`, shortened if it is long.
    fn diff<'d>(&self, files: impl Iterator<Item = (&'d Draft, &'d Arc<Note>)>) -> String {
        let mut diff = String::new();
        for (draft, after) in files.filter(|(draft, _)| self.allowed.admits(draft.path())) {
            let (before, file) = (&draft.before.note.document, after.file());
            let hunks =
                Diff::new(&before.text, &after.document.text).hunks(|offset| before.line(offset));
            let old_file = if draft.stat.is_some() { &file } else { "/dev/null" };
            diff += &format!("--- {old_file}\n+++ {file}\n{hunks}");
        }
        shortened(diff)
    }
}

/// Records `change` again under its files' new names. The journal counts only the latest record of an ID.
fn follow_renames(journal: &Journal, change: &mut Change, renamed: &[(PathBuf, PathBuf)]) {
    for file in &mut change.files {
        if let Some((_, name)) = renamed.iter().find(|(old, _)| *old == file.path) {
            file.path.clone_from(name);
        }
    }
    let _ = journal.record(change);
}

fn section(document: &Document, index: NodeIndex) -> Section {
    let heading = &document.outline[index];
    let [start, line_end, end] =
        [heading.start, heading.line_end, heading.own_end].map(|offset| document.position(offset));
    Section(start, line_end, end)
}

fn shortened(diff: String) -> String {
    if diff.len() <= DIFF_BYTES {
        return diff;
    }
    let cut = diff.floor_char_boundary(DIFF_BYTES);
    let kept = Some(line_start(&diff, cut)).filter(|&start| start > DIFF_BYTES / 2).unwrap_or(cut);
    let (shown, more) = (diff[..kept].trim_end_matches('\n'), diff.len() - kept);
    format!("{shown}\n[… diff shortened: {more} more bytes]\n")
}
