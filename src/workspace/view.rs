//! A request's view of the notes. A file's text comes from its draft inside a transaction, from
//! its buffer if that has unsaved changes, and from the disk otherwise.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Note;
use super::allowed::Allowed;
use super::cache::DiskRead;
use super::moves::{self, Move};
use super::rules::Rules;
use super::state::{STATE, State};
use crate::disk::FileStat;
use crate::editor::{Context, Editor, Settings, UnsavedBuffer, Version};
use crate::error::{Code, Error, Result};
use crate::text::near;

const MOST_WARNINGS: usize = 3;

#[derive(Clone)]
pub struct Workspace<'a> {
    pub editor: Editor<'a>,
    pub settings: Arc<Settings>,
    pub context: Arc<Context>,
    pub allowed: Arc<Allowed>,
    drafts: HashMap<PathBuf, Arc<Note>>,
    /// What a transaction has renamed, and the names of the notes that it has renamed or removed.
    moves: Vec<Move>,
    gone: HashSet<PathBuf>,
}

impl<'a> Workspace<'a> {
    /// The view of the request that was last begun.
    pub fn new(editor: Editor<'a>) -> Self {
        STATE.with_borrow(|state| Self {
            editor,
            settings: state.settings.clone(),
            context: state.context.clone(),
            allowed: state.allowed.clone(),
            drafts: HashMap::new(),
            moves: Vec::new(),
            gone: HashSet::new(),
        })
    }

    /// Makes this view show `note` in place of its file and buffer.
    pub fn set_draft(&mut self, note: &Arc<Note>) {
        self.gone.remove(&note.path);
        self.drafts.insert(note.path.clone(), remember(note.clone(), None, None));
    }

    /// Makes this view show no note at `path`.
    pub fn forget_file(&mut self, path: &Path) {
        self.drafts.remove(path);
        self.gone.insert(path.into());
    }

    /// The files that have a draft in this view, or that it has removed.
    pub(super) fn changed_files(&self) -> impl Iterator<Item = &Path> {
        self.drafts.keys().chain(&self.gone).map(PathBuf::as_path)
    }

    /// Whether this view shows no note at `path`, though there was one.
    pub fn is_removed(&self, path: &Path) -> bool {
        !self.gone.is_empty() && self.gone.contains(path)
    }

    /// Makes this view show the folders and attachments as they will be after `step`.
    pub fn add_move(&mut self, step: Move) {
        self.moves.push(step);
    }

    pub fn moves(&self) -> &[Move] {
        &self.moves
    }

    /// The name that this view has for the file that is at `path` on disk.
    pub fn new_name(&self, path: &Path) -> PathBuf {
        moves::new_name(&self.moves, path)
    }

    /// Where the file that this view shows at `path` is on disk. There is none if it has moved away.
    pub fn on_disk(&self, path: &Path) -> Option<PathBuf> {
        moves::old_name(&self.moves, path)
    }

    /// Whether this view shows a file or a folder at `path`.
    pub fn exists(&self, path: &Path) -> bool {
        self.drafts.contains_key(path)
            || (!self.is_removed(path) && self.on_disk(path).is_some_and(|path| path.exists()))
    }

    pub fn is_folder(&self, path: &Path) -> bool {
        self.on_disk(path).is_some_and(|path| path.is_dir())
    }

    /// The cached note of `path`, if it is known to be the text of a buffer, and that buffer's version.
    pub fn known_buffer(&self, path: &Path) -> Option<(Version, Arc<Note>)> {
        STATE.with_borrow(|state| {
            let entry = state.catalog.cache.get(path)?;
            Some((entry.version?, entry.note.clone()))
        })
    }

    /// Records that `note` is the text of a buffer at `version`.
    pub fn remember_buffer(&self, note: &Arc<Note>, version: Version) {
        remember(note.clone(), None, Some(version));
    }

    /// The note with the true name `path`, which the caller has checked is allowed.
    pub fn note(&self, path: &Path) -> Result<Arc<Note>> {
        let note = self.shown(self.read(path)?)?;
        if let Some(warning) = &note.warning {
            self.warn(warning.clone());
        }
        Ok(note)
    }

    /// `note`, unless it is hidden as a whole. Every note that leaves this file for a tool passes here.
    fn shown(&self, note: Arc<Note>) -> Result<Arc<Note>> {
        if !note.is_hidden {
            return Ok(note);
        }
        Err(Code::FileNotAllowed
            .error("The note has, or would get, a tag by which the user hides notes")
            .suggest(["Ask the user to work on that note in Emacs"]))
    }

    /// As [`Self::note`], but it may be hidden, and its warning is left to the caller.
    pub(super) fn read(&self, path: &Path) -> Result<Arc<Note>> {
        let buffer = self.context.unsaved_buffers.iter().find(|buffer| buffer.file == path);
        Ok(match (self.drafts.get(path), buffer) {
            (Some(draft), _) => draft.clone(),
            _ if self.is_removed(path) => return Err(self.not_found(path)),
            (None, Some(buffer)) => self.read_buffer(buffer)?,
            (None, None) if !path.exists() => return Err(self.not_found(path)),
            (None, None) => self.read_file(path)?,
        })
    }

    /// The error for an allowed `path` at which there is no file.
    pub fn not_found(&self, path: &Path) -> Error {
        let name =
            |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let files = self.listing().files;
        let nearest = near::nearest(&name(path), files.iter().map(|file| (file, name(file))), 5);
        Code::FileNotFound
            .error(format!("There is no file {}", path.display()))
            .suggest(nearest.into_iter().map(|file| file.to_string_lossy()))
    }

    /// Adds `warning` to this request's reply, unless that has it or several others already.
    pub fn warn(&self, warning: String) {
        STATE.with_borrow_mut(|State { warnings, .. }| {
            if warnings.len() < MOST_WARNINGS && !warnings.contains(&warning) {
                warnings.push(warning);
            }
        });
    }

    pub fn warnings(&self) -> Vec<String> {
        STATE.with_borrow(|state| state.warnings.clone())
    }

    /// The note as it is on disk, whatever its buffer holds.
    pub fn read_disk(&self, path: &Path) -> Result<Arc<Note>> {
        self.shown(self.read_file(path)?)
    }

    fn read_file(&self, path: &Path) -> Result<Arc<Note>> {
        if let Some(note) = STATE.with_borrow_mut(|state| state.catalog.unchanged(path)) {
            return Ok(note);
        }
        let hidden = &self.allowed.hidden;
        let disk =
            STATE.with_borrow(|state| state.catalog.cache.read(path, &self.settings, hidden))?;
        self.finish_read(path, disk)
    }

    /// Whether Emacs had to decode `path` when it was last read from disk.
    pub fn was_decoded(&self, path: &Path) -> bool {
        STATE.with_borrow(|state| state.catalog.cache.decoded.contains(path))
    }

    /// What would be allowed if nothing were hidden.
    pub fn configured(&self) -> Arc<Allowed> {
        STATE.with_borrow(|state| state.configured.clone())
    }

    /// The rules of `org-mcp-protected`.
    pub fn protected(&self) -> Result<Rules> {
        self.allowed.rules(&self.context.protected).checked("org-mcp-protected")
    }

    fn finish_read(&self, path: &Path, disk: DiskRead) -> Result<Arc<Note>> {
        match disk {
            DiskRead::Unchanged(note) => Ok(note),
            DiskRead::Read(note, stat) => {
                STATE.with_borrow_mut(|state| state.catalog.cache.decoded.remove(path));
                Ok(remember(note, stat, None))
            }
            DiskRead::NeedsEmacs(stat) => {
                STATE.with_borrow_mut(|state| state.catalog.cache.decoded.insert(path.into()));
                let text = self.editor.decode_file(path)?;
                Ok(remember(self.parse_any(path, text)?, stat, None))
            }
        }
    }

    fn read_buffer(&self, buffer: &UnsavedBuffer) -> Result<Arc<Note>> {
        if let Some((version, note)) = self.known_buffer(&buffer.file)
            && version == buffer.version
        {
            return Ok(note);
        }
        let contents = self.editor.buffer_text(&buffer.file)?;
        let version = contents.version;
        Ok(remember(self.parse_any(&buffer.file, contents.into_own_text())?, None, Some(version)))
    }

    /// The note that `path` would be with this real `text`.
    pub fn parse(&self, path: &Path, text: String) -> Result<Arc<Note>> {
        self.shown(self.parse_any(path, text)?)
    }

    fn parse_any(&self, path: &Path, text: String) -> Result<Arc<Note>> {
        let rules = (&*self.settings, &self.allowed.hidden);
        match STATE.with_borrow(|state| state.catalog.cache.with_text(path, text.as_bytes())) {
            Some(note) => Ok(note),
            None => {
                let earlier = self.drafts.get(path).map(|draft| &**draft);
                Ok(Note::parse_edited(earlier, path, text, &[], rules, Some(self.editor))?.into())
            }
        }
    }
}

fn remember(note: Arc<Note>, stat: Option<FileStat>, version: Option<Version>) -> Arc<Note> {
    STATE.with_borrow_mut(|state| state.catalog.remember(&note, stat, version));
    note
}
