//! The one way in which notes are changed.
//!
//! A write tool gets a [`Transaction`]. It opens the files that it will change, and then edits
//! their drafts or has Org run a command on private copies. Until the commit nothing that the user
//! can see has changed, so a dry run or a failed call just drops the value.

mod access;
pub mod buffer;
mod carried;
mod commit;
mod draft;
mod editing;
mod files;
pub mod headings;
mod hidden_links;
pub mod links;
mod outcome;
mod patcher;
pub mod proposals;
mod protection;
mod saving;
mod shown;
mod undo;
mod unsafe_content;

use std::collections::HashMap;
use std::ffi::OsString;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use commit::run;
use draft::Draft;
pub use editing::Applied;
pub use headings::HeadingId;
use headings::HeadingTracker;
pub use outcome::{DIFF_BYTES, Outcome};
pub use patcher::{Patched, Patcher};
pub use undo::undo_change;

use crate::disk::{FileStat, atomic_write, locks};
use crate::editor::commands::Location;
use crate::error::{Code, Error, Result, ensure_at_most};
use crate::text::NodeIndex;
use crate::workspace::address::Address;
use crate::workspace::{Node, Note, Workspace, allowed};

/// The most files that one change may edit, rename or remove.
pub const MOST_FILES: usize = 10_000;

/// Fails with `LIMIT_EXCEEDED` if a change to `count` files is too large.
pub fn ensure_few_files(count: usize) -> Result<()> {
    ensure_at_most(count, "One change may touch", MOST_FILES, "files")
        .map_err(|error| error.suggest(["Work on one subfolder at a time"]))
}

/// A batch could otherwise add more warnings than fit in a reply.
const MOST_WARNINGS: usize = 10;

/// How a file is opened for a write.
#[derive(Clone, Copy, Debug, Default)]
pub struct OpenOptions {
    /// The file need not exist yet.
    pub create: bool,
    /// The user's global settings name the file, so it need not be allowed. No reply quotes its text.
    pub unlisted: bool,
}

pub struct Transaction<'a> {
    /// This view shows the drafts in place of their files.
    workspace: Workspace<'a>,
    tool: &'static str,
    dry_run: bool,
    drafts: Vec<Draft>,
    /// The index of each draft, by the name that it has now.
    indices: HashMap<OsString, usize>,
    headings: HeadingTracker,
    locks: locks::Locks,
    /// The IDs of the changes that this transaction undoes.
    undoes: Vec<String>,
    /// The hashes of the code that those changes removed. The undo may restore that code.
    restorable: Vec<u64>,
    /// The folders that those changes made. They go too, if they end up empty.
    spare_folders: Vec<PathBuf>,
    /// The symbolic links to notes. Listing them walks every folder, so only the first rename does.
    symlinks: std::cell::OnceCell<Vec<PathBuf>>,
    warnings: Vec<String>,
    /// The present call changes a task's state, and a later call will recount its parent's cookie.
    pub recount_follows: bool,
}

/// Adds `file` to an error that may soon pass, so that the bridge knows which file to wait for.
fn with_awaited_file(error: Error, file: &Path) -> Error {
    match error.code {
        Code::Busy | Code::FileLocked => error.detail("file", file.to_string_lossy()),
        _ => error,
    }
}

/// A transaction reads as a workspace does, and sees its own changes.
impl<'a> Deref for Transaction<'a> {
    type Target = Workspace<'a>;

    fn deref(&self) -> &Workspace<'a> {
        &self.workspace
    }
}

impl<'a> Transaction<'a> {
    /// Makes `file` part of the transaction, unless it is already, and gives its draft.
    pub fn open(&mut self, file: &Path, options: OpenOptions) -> Result<Arc<Note>> {
        let note = self.open_alone(file, options)?;
        let index = self.opened(&note.path)?;
        self.drafts[index].alone = false;
        Ok(note)
    }

    /// Like [`Self::open`], for a file that is only renamed or gets [`Self::replace_exactly`].
    /// Thousands of files can be opened in this way.
    pub fn open_alone(&mut self, file: &Path, options: OpenOptions) -> Result<Arc<Note>> {
        if self.draft_index(file).is_some() {
            return self.note(file);
        }
        let path = self.new_name(&self.writable_name(file, options)?);
        if self.draft_index(&path).is_none() {
            ensure_few_files(self.drafts.len() + 1)?;
            let draft = self.new_draft(&path, options)?;
            self.indices.insert(path.clone().into(), self.drafts.len());
            self.workspace.set_draft(&draft.now.note);
            self.drafts.push(draft);
        }
        self.note(&path)
    }

    /// Fails if the user, or another Emacs, is still working on `file`.
    pub fn ensure_free(&self, file: &Path) -> Result<()> {
        let version = self.known_buffer(file).map(|(version, _)| version);
        let opened = self.editor.open_file(file, version, self.dry_run);
        opened.map(drop).map_err(|error| with_awaited_file(error, file))
    }

    /// The true name of `file`, if it may be written with these `options`.
    fn writable_name(&self, file: &Path, options: OpenOptions) -> Result<PathBuf> {
        match self.allowed.resolve(&file.to_string_lossy()) {
            Err(error) if options.unlisted && error.code == Code::FileNotAllowed => {
                let is_open =
                    |path: &PathBuf| !allowed::is_encrypted(path) && !self.allowed.hides(path);
                allowed::true_name(file).filter(is_open).ok_or(error)
            }
            resolved => resolved,
        }
    }

    fn new_draft(&mut self, path: &Path, options: OpenOptions) -> Result<Draft> {
        atomic_write::ensure_writable(path)?;
        if !self.dry_run {
            self.locks.take(path)?;
        }
        // The stat is taken before the file is read, so that any change from here on stops the save.
        let stat = FileStat::of(path);
        let (version, known) = self.known_buffer(path).unzip();
        let opened = self.editor.open_file(path, version, self.dry_run);
        let opened = opened.map_err(|error| with_awaited_file(error, path))?;
        let unsaved = opened.buffer.as_ref().is_some_and(|buffer| buffer.unsaved);
        if stat.is_none() && !options.create && !unsaved {
            return Err(self.not_found(path));
        }
        if opened.auto_saved {
            self.warnings.push(format!(
                "{} has a newer auto-save file, with text that was never saved. \
                 M-x recover-file still offers it, and recovering it would drop this change",
                path.display()
            ));
        }
        Draft::new(&self.workspace, path, stat, (opened.buffer, known), &mut self.headings)
    }

    fn draft_index(&self, path: &Path) -> Option<usize> {
        self.indices.get(path.as_os_str()).copied()
    }

    /// The node at `uri`, with its file opened and its `rev` checked.
    pub fn target(&mut self, uri: &str, if_rev: Option<&str>) -> Result<Node> {
        let address = Address::parse(uri)?;
        self.open(&self.file_of(&address)?, OpenOptions::default())?;
        let node = self.locate_unique(&address)?;
        node.ensure_rev(if_rev)?;
        Ok(node)
    }

    /// The node at which a command has left its headline, unless that file is not allowed.
    pub fn node_at(&self, location: &Location) -> Result<Option<Node>> {
        let Some(path) =
            allowed::true_name(&location.file).filter(|path| self.allowed.admits(path))
        else {
            return Ok(None);
        };
        let note = match self.draft_index(&path) {
            Some(_) => self.note(&path)?,
            // A hook has moved it to one of the user's buffers.
            None => self.parse(&path, self.editor.buffer_text(&path)?.into_own_text())?,
        };
        Ok(Some(Node::at(&note, location.position)))
    }

    /// Sets whether the opened `path` stays a file if its text becomes empty. By default it does.
    fn keep_if_empty(&mut self, path: &Path, keep: bool) {
        if let Some(index) = self.draft_index(path) {
            self.drafts[index].keep_if_empty = keep;
        }
    }

    /// An ID for the heading `node` of an opened file. It stays valid if later calls move or rename the heading.
    pub fn heading_id(&self, node: &Node) -> Option<HeadingId> {
        self.node_id(node).filter(|_| node.index.is_heading())
    }

    /// Like [`Self::heading_id`], but a whole file has one too.
    pub fn node_id(&self, node: &Node) -> Option<HeadingId> {
        self.drafts[self.draft_index(&node.note.path)?].now.headings.get(node.index.0).copied()
    }

    /// The heading `id` as it is now, unless it has been removed.
    pub fn heading(&self, id: HeadingId) -> Option<Node> {
        let id = self.headings.current(id);
        self.drafts.iter().find_map(|Draft { now, .. }| {
            let index = now.headings.iter().position(|&other| other == id)?;
            Some(Node::new(&now.note, NodeIndex(index)))
        })
    }

    /// Says that the node `from`, as it was when its ID was taken, has become the node `to`.
    /// Either may be a whole file.
    pub fn mark_moved(&mut self, from: HeadingId, to: &Node) {
        if let Some(to) = self.node_id(to) {
            self.headings.mark_moved(from, to);
        }
    }

    /// Adds a warning to the write's reply.
    pub fn warn(&mut self, warning: String) {
        if self.warnings.len() < MOST_WARNINGS {
            self.warnings.push(warning);
        }
    }

    /// Ends one call of a batch. A heading counts as moved only if the same call removes and adds it.
    pub fn end_call(&mut self) {
        self.headings.end_call();
    }
}
