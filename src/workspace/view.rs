//! A request's view of the notes. A file's text comes from its draft inside a transaction, from
//! its buffer if that has unsaved changes, and from the disk otherwise.
//!
//! A hook of the user's may call the module from any call to the editor, so no
//! borrow of the shared state lasts across one.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::Note;
use super::allowed::{Allowed, Listing};
use super::cache::{Cache, DiskRead};
use super::moves::{self, Move};
use super::rules::Rules;
use crate::disk::FileStat;
use crate::editor::{Context, Editor, Settings, UnsavedBuffer, Version};
use crate::error::{Code, Result};

const MOST_WARNINGS: usize = 3;

#[derive(Default)]
struct State {
    settings: Arc<Settings>,
    context: Arc<Context>,
    /// What would be allowed if nothing were hidden.
    configured: Arc<Allowed>,
    allowed: Arc<Allowed>,
    cache: Cache,
    /// Whether the cached IDs can be trusted for the rest of this request.
    ids_checked: bool,
    ever_read_all: bool,
    /// The files that Emacs had to decode when they were last read.
    decoded: HashSet<PathBuf>,
    /// What this request's reply must say about the addresses that it was given, and their notes.
    warnings: Vec<String>,
}

thread_local! {
    static STATE: RefCell<State> = RefCell::default();
}

/// Every allowed note, in order of name, and why any could not be read.
#[derive(Default)]
pub struct Collection {
    pub notes: Vec<Arc<Note>>,
    /// The symbolic links by whose names a link may reach a note.
    pub symlinks: Vec<PathBuf>,
    pub warnings: Vec<String>,
}

impl Collection {
    pub fn of_one(note: Arc<Note>) -> Self {
        Self { notes: vec![note], symlinks: Vec::new(), warnings: Vec::new() }
    }

    /// The note with the true name `path`.
    pub fn get(&self, path: &Path) -> Option<&Arc<Note>> {
        let at = self.notes.binary_search_by(|note| note.path.as_os_str().cmp(path.as_os_str()));
        at.ok().map(|at| &self.notes[at])
    }
}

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
    /// Begins a request in `context`.
    pub fn begin(mut context: Context, editor: Editor<'a>) -> Result<()> {
        // Only the file system knows a name's true spelling, where case or Unicode form do not matter.
        for buffer in &mut context.unsaved_buffers {
            if let Some(file) = super::allowed::true_name(&buffer.file) {
                buffer.file = file;
            }
        }
        // If this request cannot begin, nothing is allowed.
        let last = STATE.with_borrow_mut(|state| std::mem::take(&mut state.allowed));
        let configured = Arc::new(Allowed::new(&context.settings));
        let hidden = configured.rules(&context.settings.hidden).checked("org-mcp-hidden")?;
        let allowed = Arc::new(configured.hiding(hidden, HashSet::new()));
        STATE.with_borrow_mut(|state| {
            if *state.settings != context.settings
                || state.configured.entries != configured.entries
                || last.hidden != allowed.hidden
            {
                *state = State { settings: Arc::new(context.settings.clone()), ..State::default() };
            }
            (state.context, state.configured) = (Arc::new(context), configured);
            (state.allowed, state.ids_checked, state.warnings) = (allowed, false, Vec::new());
        });
        Self::new(editor).hide_tagged_notes()
    }

    /// Finds the notes that a tag hides as a whole, so that they count as not allowed from the start.
    fn hide_tagged_notes(&self) -> Result<()> {
        if !self.allowed.hidden.has_tags() {
            return Ok(());
        }
        let notes = self.read_all(&self.allowed)?.notes;
        let hidden = notes.iter().filter(|note| note.is_hidden).map(|note| note.path.clone());
        let mut allowed = self.allowed.hiding(self.allowed.hidden.clone(), hidden.collect());
        // Their archives are hidden too. Listing those keeps them in the cache.
        let archives = notes.iter().filter(|note| note.is_archive() && allowed.hides(&note.path));
        let archives = Vec::from_iter(archives.map(|note| note.path.clone()));
        allowed.hidden_notes.extend(archives);
        STATE.with_borrow_mut(|state| {
            (state.allowed, state.warnings) = (allowed.into(), Vec::new())
        });
        Ok(())
    }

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
            let entry = state.cache.get(path)?;
            Some((entry.version?, entry.note.clone()))
        })
    }

    /// Records that `note` is the text of a buffer at `version`.
    pub fn remember_buffer(&self, note: &Arc<Note>, version: Version) {
        remember(note.clone(), None, Some(version));
    }

    /// The note with the true name `path`, which the caller has checked is allowed.
    pub fn note(&self, path: &Path) -> Result<Arc<Note>> {
        self.shown(self.read(path)?)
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

    /// As [`Self::note`], but it may be hidden.
    fn read(&self, path: &Path) -> Result<Arc<Note>> {
        let buffer = self.context.unsaved_buffers.iter().find(|buffer| buffer.file == path);
        let note = match (self.drafts.get(path), buffer) {
            (Some(draft), _) => draft.clone(),
            _ if self.is_removed(path) => return Err(self.allowed.not_found(path)),
            (None, Some(buffer)) => self.read_buffer(buffer)?,
            (None, None) if !path.exists() => return Err(self.allowed.not_found(path)),
            (None, None) => self.read_file(path)?,
        };
        if let Some(warning) = &note.warning {
            self.warn(warning.clone());
        }
        Ok(note)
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
        let hidden = &self.allowed.hidden;
        let disk = STATE.with_borrow(|state| state.cache.read(path, &self.settings, hidden))?;
        self.finish_read(path, disk)
    }

    /// Whether Emacs had to decode `path` when it was last read from disk.
    pub fn was_decoded(&self, path: &Path) -> bool {
        STATE.with_borrow(|state| state.decoded.contains(path))
    }

    /// Brings every allowed note up to date, reading on all cores.
    pub fn all_notes(&self) -> Result<Collection> {
        let mut all = self.read_all(&self.allowed)?;
        STATE.with_borrow_mut(|state| {
            state.cache.keep_only(&all.notes, &self.allowed.hidden_notes);
            (state.ids_checked, state.ever_read_all) = (true, true);
        });
        // A note may have got its tag since the request began.
        all.notes.retain(|note| !note.is_hidden);
        Ok(all)
    }

    /// Every note that would be allowed if nothing were hidden. Nothing of a hidden one may go into a reply.
    pub fn all_notes_even_hidden(&self) -> Result<Vec<Arc<Note>>> {
        Ok(self.read_all(&self.configured())?.notes)
    }

    /// What would be allowed if nothing were hidden.
    pub fn configured(&self) -> Arc<Allowed> {
        STATE.with_borrow(|state| state.configured.clone())
    }

    /// The rules of `org-mcp-protected`.
    pub fn protected(&self) -> Result<Rules> {
        self.allowed.rules(&self.context.protected).checked("org-mcp-protected")
    }

    fn read_all(&self, allowed: &Allowed) -> Result<Collection> {
        let Listing { files: mut paths, symlinks, mut warnings } = allowed.list();
        let buffers = self.context.unsaved_buffers.iter().map(|buffer| &buffer.file);
        let files = buffers.chain(self.drafts.keys()).filter(|file| allowed.is_searched(file));
        let in_memory: HashSet<&OsStr> = files.map(|file| file.as_os_str()).collect();
        for &file in &in_memory {
            if let Err(at) = paths.binary_search_by(|path| path.as_os_str().cmp(file)) {
                paths.insert(at, file.into());
            }
        }
        paths.retain(|path| !self.is_removed(path));
        let (settings, hidden) = (&*self.settings, &self.allowed.hidden);
        let reads: Vec<_> = STATE.with_borrow(|State { cache, .. }| {
            let read = |path: &PathBuf| {
                (!in_memory.contains(path.as_os_str())).then(|| cache.read(path, settings, hidden))
            };
            paths.par_iter().with_min_len(32).map(read).collect()
        });
        let mut notes = Vec::with_capacity(paths.len());
        for (path, read) in paths.iter().zip(reads) {
            match read.map_or_else(|| self.read(path), |disk| self.finish_read(path, disk?)) {
                Ok(note) => {
                    warnings.extend(note.warning.clone());
                    notes.push(note);
                }
                Err(error) if error.code == Code::EmacsUnavailable => return Err(error),
                Err(error) if error.message.contains(&*path.to_string_lossy()) => {
                    warnings.push(error.message)
                }
                Err(error) => warnings.push(format!("{}: {error}", path.display())),
            }
        }
        Ok(Collection { notes, symlinks, warnings })
    }

    /// The file of each node with `id`. The first call of a request checks every file for changes.
    pub fn files_with_id(&self, id: &str) -> Result<Vec<PathBuf>> {
        if !STATE.with_borrow(|state| state.ids_checked) {
            self.all_notes()?;
        }
        Ok(self.cached_files_with_id(id))
    }

    fn cached_files_with_id(&self, id: &str) -> Vec<PathBuf> {
        let mut files = STATE.with_borrow(|state| state.cache.files_with_id(id));
        // A leftover that was read by name is in the cache too.
        files.retain(|file| self.allowed.is_searched(file) && !self.is_removed(file));
        files
    }

    /// The one note that had `id` when all notes were last read, if it still has it. Only that
    /// file is checked, and the rest of the request then trusts the cached IDs.
    pub(super) fn remembered_note_with_id(&self, id: &str) -> Option<Arc<Note>> {
        let files = STATE
            .with_borrow(|state| state.ever_read_all)
            .then(|| self.cached_files_with_id(id))?;
        let [file] = files.as_slice() else { return None };
        // The file may have been replaced by a symbolic link since it was read.
        let admitted = super::allowed::true_name(file)? == *file && self.allowed.admits(file);
        let note = admitted
            .then(|| self.note(file).ok())?
            .filter(|note| note.nodes_with_id(id).count() == 1)?;
        STATE.with_borrow_mut(|state| state.ids_checked = true);
        Some(note)
    }

    fn finish_read(&self, path: &Path, disk: DiskRead) -> Result<Arc<Note>> {
        match disk {
            DiskRead::Unchanged(note) => Ok(note),
            DiskRead::Read(note, stat) => {
                STATE.with_borrow_mut(|state| state.decoded.remove(path));
                Ok(remember(note, stat, None))
            }
            DiskRead::NeedsEmacs(stat) => {
                STATE.with_borrow_mut(|state| state.decoded.insert(path.into()));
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
        match STATE.with_borrow(|state| state.cache.with_text(path, text.as_bytes())) {
            Some(note) => Ok(note),
            None => Ok(Arc::new(Note::parse(path, text, &[], rules, Some(self.editor))?)),
        }
    }
}

fn remember(note: Arc<Note>, stat: Option<FileStat>, version: Option<Version>) -> Arc<Note> {
    STATE.with_borrow_mut(|state| state.cache.put(&note, stat, version));
    note
}
