//! A request's view of the notes: each file as the user sees it now, which is
//! its buffer when that has unsaved changes and the disk otherwise. Inside a
//! transaction, a file's draft comes before both.
//!
//! A hook of the user's may call the module from any call to the editor, so no
//! borrow of the shared state lasts across one.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::allowed::Allowed;
use super::cache::{Cache, Disk};
use super::{Note, Stamp};
use crate::editor::{Context, Editor, Settings, UnsavedBuffer, Version};
use crate::error::{Code, Result};

#[derive(Default)]
struct State {
    settings: Arc<Settings>,
    context: Arc<Context>,
    allowed: Arc<Allowed>,
    cache: Cache,
    /// Whether this request has checked every file, or has chosen to trust the last check.
    ids_checked: bool,
    ever_surveyed: bool,
    /// The files that Emacs had to decode when they were last read.
    decoded: HashSet<PathBuf>,
    /// The caution of the last note that has one, of those that this request opened by name.
    caution: Option<String>,
}

thread_local! {
    static STATE: RefCell<State> = RefCell::default();
}

/// Every allowed note, in order of name, and why any could not be read.
pub struct Survey {
    pub notes: Vec<Arc<Note>>,
    pub warnings: Vec<String>,
}

#[derive(Clone)]
pub struct Workspace<'a> {
    pub editor: Editor<'a>,
    pub settings: Arc<Settings>,
    pub context: Arc<Context>,
    pub allowed: Arc<Allowed>,
    drafts: HashMap<PathBuf, Arc<Note>>,
}

impl<'a> Workspace<'a> {
    /// Begins a request in `context`.
    pub fn begin(mut context: Context) {
        // Only the file system knows a name's true spelling, where case or Unicode form do not matter.
        for buffer in &mut context.unsaved_buffers {
            if let Some(file) = super::allowed::true_name(&buffer.file) {
                buffer.file = file;
            }
        }
        let allowed = Arc::new(Allowed::new(&context.settings));
        STATE.with_borrow_mut(|state| {
            if *state.settings != context.settings || state.allowed.entries != allowed.entries {
                *state = State { settings: Arc::new(context.settings.clone()), ..State::default() };
            }
            (state.context, state.allowed) = (Arc::new(context), allowed);
            (state.ids_checked, state.caution) = (false, None);
        });
    }

    /// The view of the request that was last begun.
    pub fn new(editor: Editor<'a>) -> Self {
        STATE.with_borrow(|state| Self {
            editor,
            settings: state.settings.clone(),
            context: state.context.clone(),
            allowed: state.allowed.clone(),
            drafts: HashMap::new(),
        })
    }

    /// Has this view show `note` in place of its file and buffer.
    pub fn set_draft(&mut self, note: &Arc<Note>) {
        self.drafts.insert(note.path.clone(), remember(note.clone(), None, None));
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

    /// The note that a caller means by `file`.
    pub fn open_named(&self, file: &str) -> Result<Arc<Note>> {
        self.note(&self.allowed.resolve(file)?)
    }

    /// The note with the true name `path`, which the caller has checked is allowed.
    pub fn note(&self, path: &Path) -> Result<Arc<Note>> {
        let buffer = self.context.unsaved_buffers.iter().find(|buffer| buffer.file == path);
        let note = match (self.drafts.get(path), buffer) {
            (Some(draft), _) => draft.clone(),
            (None, Some(buffer)) => self.open_buffer(buffer)?,
            (None, None) if !path.exists() => return Err(self.allowed.not_found(path)),
            (None, None) => self.open_disk(path)?,
        };
        if note.caution.is_some() {
            STATE.with_borrow_mut(|state| state.caution.clone_from(&note.caution));
        }
        Ok(note)
    }

    /// What this request's reply should warn of, about a note that it opened.
    pub fn caution(&self) -> Option<String> {
        STATE.with_borrow(|state| state.caution.clone())
    }

    /// The note as it is on disk, whatever its buffer holds.
    pub fn open_disk(&self, path: &Path) -> Result<Arc<Note>> {
        let disk = STATE.with_borrow(|state| state.cache.look(path, &self.settings))?;
        self.take(path, disk)
    }

    /// Whether the bytes of `path` were other than its text when it was last read from disk.
    pub fn was_decoded(&self, path: &Path) -> bool {
        STATE.with_borrow(|state| state.decoded.contains(path))
    }

    /// Brings every allowed note up to date, reading on all cores.
    pub fn survey(&self) -> Result<Survey> {
        let (mut paths, mut warnings) = self.allowed.list();
        let buffers = self.context.unsaved_buffers.iter().map(|buffer| &buffer.file);
        let in_memory: HashSet<&OsStr> = buffers
            .chain(self.drafts.keys())
            .filter(|file| self.allowed.admits(file))
            .map(|file| file.as_os_str())
            .collect();
        for &file in &in_memory {
            if let Err(at) = paths.binary_search_by(|path| path.as_os_str().cmp(file)) {
                paths.insert(at, file.into());
            }
        }
        let settings = &*self.settings;
        let looks: Vec<_> = STATE.with_borrow(|State { cache, .. }| {
            let look = |path: &PathBuf| {
                (!in_memory.contains(path.as_os_str())).then(|| cache.look(path, settings))
            };
            paths.par_iter().with_min_len(32).map(look).collect()
        });
        let mut notes = Vec::with_capacity(paths.len());
        for (path, look) in paths.iter().zip(looks) {
            match look.map_or_else(|| self.note(path), |disk| self.take(path, disk?)) {
                Ok(note) => {
                    warnings.extend(note.caution.clone());
                    notes.push(note);
                }
                Err(error) if error.code == Code::EmacsUnavailable => return Err(error),
                Err(error) if error.message.contains(&*path.to_string_lossy()) => {
                    warnings.push(error.message)
                }
                Err(error) => warnings.push(format!("{}: {error}", path.display())),
            }
        }
        STATE.with_borrow_mut(|state| {
            state.cache.keep_only(&notes);
            (state.ids_checked, state.ever_surveyed) = (true, true);
        });
        Ok(Survey { notes, warnings })
    }

    /// The file of each node with `id`, having checked every file in this request.
    pub fn files_with_id(&self, id: &str) -> Result<Vec<PathBuf>> {
        if !STATE.with_borrow(|state| state.ids_checked) {
            self.survey()?;
        }
        Ok(STATE.with_borrow(|state| state.cache.files_with_id(id)))
    }

    /// The one note that had `id` at the last survey, if it has it still. Only that file is
    /// checked, and then the rest of the request trusts that survey.
    pub(super) fn remembered_note_with_id(&self, id: &str) -> Option<Arc<Note>> {
        let files = STATE
            .with_borrow(|state| state.ever_surveyed.then(|| state.cache.files_with_id(id)))?;
        let [file] = files.as_slice() else { return None };
        // The name may have become a link since.
        let admitted = super::allowed::true_name(file)? == *file && self.allowed.admits(file);
        let note = admitted
            .then(|| self.note(file).ok())?
            .filter(|note| note.nodes_with_id(id).count() == 1)?;
        STATE.with_borrow_mut(|state| state.ids_checked = true);
        Some(note)
    }

    fn take(&self, path: &Path, disk: Disk) -> Result<Arc<Note>> {
        match disk {
            Disk::Unchanged(note) => Ok(note),
            Disk::Read(note, stamp) => {
                STATE.with_borrow_mut(|state| state.decoded.remove(path));
                Ok(remember(note, stamp, None))
            }
            Disk::NeedsEmacs(stamp) => {
                STATE.with_borrow_mut(|state| state.decoded.insert(path.into()));
                let text = self.editor.decode_file(path)?;
                Ok(remember(self.parse(path, text)?, stamp, None))
            }
        }
    }

    fn open_buffer(&self, buffer: &UnsavedBuffer) -> Result<Arc<Note>> {
        if let Some((version, note)) = self.known_buffer(&buffer.file)
            && version == buffer.version
        {
            return Ok(note);
        }
        let contents = self.editor.buffer_text(&buffer.file)?;
        let version = contents.version;
        Ok(remember(self.parse(&buffer.file, contents.into_own_text())?, None, Some(version)))
    }

    /// The note that `path` would be with this real `text`.
    pub fn parse(&self, path: &Path, text: String) -> Result<Arc<Note>> {
        match STATE.with_borrow(|state| state.cache.same(path, text.as_bytes())) {
            Some(note) => Ok(note),
            None => Ok(Arc::new(Note::new(path, text, &self.settings, Some(self.editor))?)),
        }
    }
}

fn remember(note: Arc<Note>, stamp: Option<Stamp>, version: Option<Version>) -> Arc<Note> {
    STATE.with_borrow_mut(|state| state.cache.put(&note, stamp, version));
    note
}
