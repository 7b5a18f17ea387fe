//! Ending a transaction: verify, hooks, confirm, journal, save, hooks.
//!
//! Only this code, with `saving`, changes a file or a buffer of the user's. If any step fails,
//! it puts both back.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use super::buffer::{self, Merged};
use super::draft::{Draft, UserBuffer};
use super::editing::changed_text;
use super::headings::HeadingId;
use super::saving::{Progress, ReadyFile};
use super::{Outcome, Transaction, protection, unsafe_content, with_awaited_file};
use crate::disk::rename;
use crate::document::Document;
use crate::editor::writing::{BufferUpdate, Departure, Original, Section, Update, Updated};
use crate::error::{Code, Error, Result};
use crate::history::journal::{Change, FileChange, Journal};
use crate::history::reverse_patch::ReversePatch;
use crate::text::{self, NodeIndex};
use crate::workspace::local_variables::names_an_encoding;
use crate::workspace::moves::{self, Move};
use crate::workspace::{Note, Workspace};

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
        indices: HashMap::new(),
        headings: Default::default(),
        locks: Default::default(),
        undoes: Vec::new(),
        restorable: Vec::new(),
        spare_folders: Vec::new(),
        symlinks: Default::default(),
        warnings: Vec::new(),
        recount_follows: false,
    };
    let value = write(&mut transaction)?;
    transaction.end_call();
    Ok((value, transaction.commit(workspace)?))
}

impl<'a> Transaction<'a> {
    /// `original` is the view from before the transaction.
    fn commit(mut self, original: &Workspace<'a>) -> Result<Outcome> {
        let removed_code = self.verify(&self.changed_drafts())?;
        let broken_links = self.check_links(original)?;
        let locks = std::mem::take(&mut self.locks);
        let changed = self.changed_drafts();
        let outcome = if self.dry_run {
            let diff = self.diff(changed.iter().map(|draft| (*draft, &draft.now.note)));
            Outcome { diff, ..Outcome::default() }
        } else {
            let mut progress = Progress::new(locks);
            self.write(&changed, removed_code, &mut progress)
                .map_err(|error| self.roll_back(&changed, progress, error))?
        };
        let renamed = [self.moves(), &outcome.renamed].concat();
        Ok(Outcome { broken_links, renamed, warnings: self.warnings.clone(), ..outcome })
    }

    /// The steps of a real commit, in order. `progress` records them for a rollback.
    fn write(
        &self,
        changed: &[&Draft],
        removed_code: Vec<u64>,
        progress: &mut Progress,
    ) -> Result<Outcome> {
        let files = self.update_buffers(changed)?;
        let journal = Journal::new(&self.settings.home);
        let ((mut record, recording, diff), staged) =
            self.while_staging(&files, progress, |progress| {
                let record = self.record(&files, removed_code)?;
                self.editor.confirm()?;
                if let Some(change) = &record {
                    (progress.recorded, progress.folders) =
                        (Some(change.id.clone()), change.folders.clone());
                }
                let recording = record.as_ref().map(|change| journal.record(change)).transpose()?;
                Ok((
                    record,
                    recording,
                    self.diff(files.iter().map(|file| (file.draft, &file.note))),
                ))
            })?;
        self.save(&files, recording, staged, progress)?;
        let kept = Vec::from_iter(files.iter().map(ReadyFile::describe));
        let new_names = self.editor.keep(self.tool, &kept, self.moves())?;

        // The change is made, so nothing below may fail.
        progress.finish();
        rename::remove_empty(&self.spare_folders);
        let names = kept.iter().zip(new_names);
        let by_hooks =
            names.filter_map(|(old, new)| Some(Move { from: old.file.into(), to: new? }));
        let renamed = Vec::from_iter(by_hooks);
        if let Some(change) = &mut record {
            if !renamed.is_empty() {
                follow_renames(&journal, change, &renamed);
            }
            journal.mark_kept(change.id.clone());
        }
        let saved = files.iter().all(|file| file.save || !file.edited);
        let change = record.map(|change| change.id);
        Ok(Outcome { diff, saved, change, renamed, ..Outcome::default() })
    }

    /// The drafts that differ from their files, in the order in which to save them. The destination
    /// of a move comes before its source, so that a crash between the two loses no text.
    pub(super) fn changed_drafts(&self) -> Vec<&Draft> {
        let mut pending: Vec<&Draft> =
            self.drafts.iter().filter(|draft| draft.is_renamed() || draft.is_edited()).collect();
        if pending.len() < 2 {
            return pending;
        }
        // If the moved text had no heading, the file that grew is the destination.
        pending.sort_by_key(|draft| {
            draft.before.note.document.text.len() as isize
                - draft.now.note.document.text.len() as isize
        });
        let arrivals = self.arrivals();
        let mut pending: VecDeque<(&Draft, Vec<&Draft>)> = pending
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
            ordered.extend(pending.remove(ready.unwrap_or(0)).map(|(draft, _)| draft));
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
    pub(super) fn verify(&self, changed: &[&Draft]) -> Result<Vec<u64>> {
        if let Some(unsaved) = unsaved_part(changed)
            && changed.iter().any(|draft| draft.removed)
        {
            let unsaved = unsaved.path().display();
            return Err(Code::Conflict
                .error(format!(
                    "Nothing can be removed while {unsaved} has unsaved changes in Emacs"
                ))
                .suggest(["Ask the user to save it"]));
        }
        let notes: Vec<_> = changed.iter().map(|draft| draft.notes()).collect();
        protection::check(self, &notes)?;
        self.ensure_unprotected(changed)?;
        let removed_code = unsafe_content::check(self, &notes, &self.restorable)?;
        for draft in changed.iter().filter(|draft| draft.is_edited()) {
            let is_utf_8 = draft.buffer.as_ref().map_or(draft.utf_8, |buffer| buffer.utf_8);
            let text = draft.now.note.document.real_text();
            // Emacs would take a text whose only line ends are CRs for a classic Mac file.
            let may_be_misread =
                names_an_encoding(&text) || (!text.contains('\n') && text.contains('\r'));
            // A real write checks the encoding later, after the hooks have run.
            if may_be_misread || (!is_utf_8 && (self.dry_run || draft.alone)) {
                self.editor.check_encodable(draft.path(), &text, may_be_misread)?;
            }
        }
        Ok(removed_code)
    }

    /// Makes the change in Emacs's buffers, and runs `before-save-hook` in those that are to be saved.
    fn update_buffers<'d>(&self, changed: &[&'d Draft]) -> Result<Vec<ReadyFile<'d>>> {
        let unsaved = unsaved_part(changed);
        let is_saved = |draft: &Draft| !draft.is_unsaved() && (draft.alone || unsaved.is_none());
        let arrivals = self.arrivals();
        let needs_buffer =
            |draft: &Draft| draft.is_edited() && (!draft.alone || draft.buffer.is_some());
        // Org's clock may have moved into the copy of a file that did not change.
        let others = self.drafts.iter().filter(|draft| draft.copy.is_some() && !draft.is_edited());
        let mut updates = Vec::new();
        for draft in changed.iter().copied().filter(|draft| needs_buffer(draft)).chain(others) {
            let changed = draft.is_edited();
            let needs_copy = draft.copy.is_some() || draft.buffer.is_none();
            let update = |buffer| self.buffer_update(draft, buffer, changed, &arrivals);
            updates.push(Update {
                file: draft.path(),
                changed,
                // A file that is removed or brought back must get no text from a hook.
                hooks: is_saved(draft) && !draft.removed && draft.restored_mode.is_none(),
                copy: needs_copy.then(|| draft.copy_update(&self.headings)),
                buffer: draft.buffer.as_ref().map(update),
            });
        }
        let updated =
            self.editor.apply_updates(&updates).map_err(|error| match changed.last() {
                // The source of a move is saved last, and the user may be typing in it.
                Some(source) => with_awaited_file(error, source.origin()),
                None => error,
            })?;
        let mut updated = updated.into_iter();
        let ready = |&draft: &&'d Draft| {
            let (note, utf_8) = match needs_buffer(draft).then(|| updated.next()).flatten() {
                Some(updated) => self.after_hooks(draft, updated)?,
                None => (draft.now.note.clone(), draft.utf_8),
            };
            self.ready_file(draft, note, utf_8, is_saved(draft))
        };
        changed.iter().map(ready).collect()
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

    /// The text to save for `draft`, given what the hooks made of its buffer, and whether it is
    /// saved as plain UTF-8.
    fn after_hooks(&self, draft: &Draft, updated: Updated) -> Result<(Arc<Note>, bool)> {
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
        Ok((note, updated.utf_8))
    }

    /// The journal's record of the change, unless it changes and moves nothing.
    fn record(&self, files: &[ReadyFile], removed_code: Vec<u64>) -> Result<Option<Change>> {
        let file = |ReadyFile { draft, note, .. }: &ReadyFile| {
            let (before, edited) = (&draft.before.note.document, &draft.now.note.document);
            let unmoved = self.headings.unmoved(&draft.before.headings, &draft.now.headings);
            let is_removed = draft.stat.is_some() && !draft.exists_as(note);
            Ok(FileChange {
                path: draft.path().into(),
                existed: draft.stat.is_some(),
                unlisted: !self.allowed.admits(draft.path()),
                edits: ReversePatch::between(before, edited, Some(&unmoved)),
                hooks: (edited.text != note.document.text)
                    .then(|| ReversePatch::between(edited, &note.document, None)),
                alone: draft.alone,
                removed: (is_removed && !draft.is_unsaved())
                    .then(|| self.describe_removed(draft))
                    .transpose()?,
            })
        };
        let now = jiff::Timestamp::now();
        let folders = self.new_folders(&Vec::from_iter(files.iter().map(|file| file.draft)));
        let files: Vec<FileChange> = files.iter().map(file).collect::<Result<_>>()?;
        Ok((!files.is_empty() || !self.moves().is_empty()).then(|| Change {
            id: format!("c{}", text::short_hash(&format!("{now} {}", std::process::id()))),
            time: format!("{now:.0}"),
            tool: self.tool.into(),
            undoes: self.undoes.clone(),
            moves: self.moves().to_vec(),
            folders,
            files,
            removed_code: Some(removed_code),
        }))
    }

    /// Puts back the files and the buffers after `error`, and gives the error to report.
    fn roll_back(&self, changed: &[&Draft], mut progress: Progress, mut error: Error) -> Error {
        let mut restored = Vec::new();
        let files = progress.take_back(&mut restored);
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
}

/// One of the `changed` drafts that has unsaved text, and may share moved text with the others.
/// Saving one file of a move without the other could lose the text that moved.
fn unsaved_part<'d>(changed: &[&'d Draft]) -> Option<&'d Draft> {
    changed.iter().copied().find(|draft| draft.is_unsaved() && !draft.alone)
}

/// Records `change` again under its files' new names. The journal counts only the latest record of an ID.
fn follow_renames(journal: &Journal, change: &mut Change, renamed: &[Move]) {
    let moved = change.moves.iter_mut().map(|step| &mut step.to);
    for path in change.files.iter_mut().map(|file| &mut file.path).chain(moved) {
        *path = moves::new_name(renamed, path);
    }
    let _ = journal.record(change).and_then(|recording| recording.wait());
}

fn section(document: &Document, index: NodeIndex) -> Section {
    let heading = &document.outline[index];
    let [start, line_end, end] =
        [heading.start, heading.line_end, heading.own_end].map(|offset| document.position(offset));
    Section(start, line_end, end)
}
