//! One file of a transaction: what it held, what it is to hold, and what Emacs's buffers hold meanwhile.

use std::path::Path;
use std::sync::Arc;

use super::buffer::{self, Differences};
use super::headings::{HeadingId, HeadingTracker};
use crate::disk::FileStat;
use crate::editor::writing::{CopyUpdate, OpenedBuffer, SettingLines, Source};
use crate::error::Result;
use crate::text::{self, Edit};
use crate::workspace::{Note, Workspace, reads_as_is};

/// A file's text at one moment, with the ID of each heading.
#[derive(Clone)]
pub(super) struct Revision {
    pub note: Arc<Note>,
    pub headings: Vec<HeadingId>,
}

impl Revision {
    pub fn settings(&self) -> SettingLines<'_> {
        self.note.document.org().map_or(&[], |org| org.settings.lines())
    }
}

/// The buffer in which the user has the file open.
pub(super) struct UserBuffer {
    pub unsaved: bool,
    /// It is unmodified, and has not caught up with its file.
    pub outdated: bool,
    pub utf_8: bool,
    pub differences: Differences,
}

pub(super) struct Draft {
    pub before: Revision,
    pub now: Revision,
    /// The file's stat when it was opened, or none if there was no file.
    pub stat: Option<FileStat>,
    /// The file is plain UTF-8 with LF line ends, or is new.
    pub utf_8: bool,
    /// Whether the file is to exist even if it ends up with no text.
    pub keep_if_empty: bool,
    /// A tool has removed the file.
    pub removed: bool,
    /// The permissions of a removed file that an undo brings back.
    pub restored_mode: Option<u32>,
    /// No text moves between this file and another, and none of Org's commands runs on it. So it is
    /// saved even if others cannot be, and needs no buffer unless the user has one.
    pub alone: bool,
    pub buffer: Option<UserBuffer>,
    /// What the private buffer holds, once there is one.
    pub copy: Option<Revision>,
}

impl Draft {
    /// Reads `path` as the user has it. `known` is the note that its `buffer` holds, if Lisp sent no text.
    pub fn new(
        workspace: &Workspace,
        path: &Path,
        stat: Option<FileStat>,
        (buffer, known): (Option<OpenedBuffer>, Option<Arc<Note>>),
        tracker: &mut HeadingTracker,
    ) -> Result<Self> {
        let on_disk = || match stat {
            Some(_) => workspace.read_disk(path),
            None => workspace.parse(path, String::new()),
        };
        let unsaved = buffer.as_ref().is_some_and(|buffer| buffer.unsaved);
        let contents = buffer.as_ref().and_then(|buffer| buffer.contents.as_ref());
        // Lisp left out a text that is cached, but an unmodified buffer may be older than its file.
        let is_behind = match &known {
            Some(known) if buffer.is_some() && contents.is_none() && !unsaved => {
                !Arc::ptr_eq(known, &on_disk()?)
            }
            _ => false,
        };
        let fetched = is_behind.then(|| workspace.editor.buffer_text(path)).transpose()?;
        let contents = contents.or(fetched.as_ref());
        let note = match (contents, known) {
            (Some(contents), _) if unsaved => workspace
                .parse(path, text::apply(&contents.text, &contents.transclusion_removals()))?,
            (None, Some(known)) if unsaved => known,
            _ => on_disk()?,
        };

        let real = note.document.real_text();
        let utf_8 = stat.is_none() || (!workspace.was_decoded(path) && reads_as_is(&real));
        let user_buffer = |buffer: &OpenedBuffer| {
            let differences = contents.map(|contents| Differences::between(&real, contents));
            let differences = differences.unwrap_or_default();
            // Emacs misses a change that keeps the file's size and time, and may have misread UTF-8.
            let same_size = contents.is_some_and(|contents| contents.text.len() == real.len());
            let misread = utf_8 && !buffer.utf_8;
            let outdated = !unsaved
                && (buffer.outdated || (!differences.is_empty() && (same_size || misread)));
            UserBuffer { unsaved, outdated, utf_8: buffer.utf_8, differences }
        };
        let buffer = buffer.as_ref().map(user_buffer);
        drop(real);
        let before = Revision { headings: tracker.assign_ids(&note.document), note };
        let now = before.clone();
        let (removed, restored_mode, alone, copy) = (false, None, true, None);
        Ok(Self {
            before,
            now,
            stat,
            utf_8,
            keep_if_empty: true,
            removed,
            restored_mode,
            alone,
            buffer,
            copy,
        })
    }

    /// The name that the file is to have.
    pub fn path(&self) -> &Path {
        &self.now.note.path
    }

    /// The name under which the file was opened.
    pub fn origin(&self) -> &Path {
        &self.before.note.path
    }

    pub fn is_renamed(&self) -> bool {
        self.stat.is_some() && self.origin().as_os_str() != self.path().as_os_str()
    }

    pub fn is_unsaved(&self) -> bool {
        self.buffer.as_ref().is_some_and(|buffer| buffer.unsaved)
    }

    /// Whether its text has changed, or it has been made or removed.
    pub fn is_edited(&self) -> bool {
        self.is_changed_by(&self.now.note)
    }

    /// The note as it was found, and as it is now.
    pub fn notes(&self) -> (&Note, &Note) {
        (&self.before.note, &self.now.note)
    }

    /// Whether there is a file once it holds `note`.
    pub fn exists_as(&self, note: &Note) -> bool {
        !self.removed && (self.keep_if_empty || !note.document.text.is_empty())
    }

    /// Whether saving `note` would change the file, or the user's unsaved text.
    pub fn is_changed_by(&self, note: &Arc<Note>) -> bool {
        self.stat.is_some() != self.exists_as(note)
            || (!Arc::ptr_eq(&self.before.note, note)
                && self.before.note.document.real_text() != note.document.real_text())
    }

    /// The edits of the real text from an `earlier` state to the present one.
    pub fn edits_since(&self, earlier: &Revision, tracker: &HeadingTracker) -> Vec<Edit> {
        if Arc::ptr_eq(&earlier.note, &self.now.note) {
            return Vec::new();
        }
        let unmoved = tracker.unmoved(&earlier.headings, &self.now.headings);
        buffer::edits_between(&earlier.note.document, &self.now.note.document, &unmoved)
    }

    /// What Lisp needs to bring the private buffer up to date, or to make it.
    pub fn copy_update(&self, tracker: &HeadingTracker) -> CopyUpdate<'_> {
        let held = self.copy.as_ref().unwrap_or(&self.before);
        let text = held.note.document.real_text();
        let source = self.copy.is_none().then(|| Source {
            org: held.note.document.org().is_some(),
            utf_8: self.utf_8,
            hash: held.note.document.real_hash(),
            settings: held.settings(),
            edits: self.buffer.as_ref().map_or(&[], |buffer| &buffer.differences.removals),
        });
        let edits = buffer::in_positions(&text, &self.edits_since(held, tracker));
        CopyUpdate { file: self.path(), source, edits, settings: self.now.settings() }
    }
}
