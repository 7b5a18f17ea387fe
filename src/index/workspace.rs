//! A request's view of the notes: each file as the user sees it now, which is
//! its buffer when that has unsaved changes and the disk otherwise.
//!
//! Lisp may call back into Rust from any call to the editor, so no borrow of
//! the shared state lasts across one.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::allowed::Allowed;
use super::cache::{Cache, Disk, Version};
use super::{Editor, Note, Settings, Stamp};
use crate::error::{Code, Result};
use crate::text::{offset_of_char, offset_of_char_from_end};

#[derive(Default)]
struct State {
    settings: Arc<Settings>,
    allowed: Arc<Allowed>,
    cache: Cache,
    /// Whether this request has checked every file, or has chosen to trust the last check.
    ids_checked: bool,
    ever_surveyed: bool,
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

/// A buffer that counts instead of its file.
#[derive(Deserialize)]
struct LiveBuffer {
    file: PathBuf,
    version: Version,
}

/// A buffer's text, less `head` and `tail` characters that it shares with the cached version.
#[derive(Deserialize)]
struct BufferText {
    version: Version,
    head: usize,
    tail: usize,
    text: String,
}

pub struct Workspace<'a> {
    pub editor: &'a dyn Editor,
    pub settings: Arc<Settings>,
    pub allowed: Arc<Allowed>,
}

impl<'a> Workspace<'a> {
    /// Begins a request under `settings`.
    pub fn configure(settings: Settings) {
        STATE.with_borrow_mut(|state| {
            let allowed = Arc::new(Allowed::new(&settings));
            if *state.settings != settings || state.allowed.entries != allowed.entries {
                *state = State { settings: Arc::new(settings), ..State::default() };
            }
            (state.allowed, state.ids_checked, state.caution) = (allowed, false, None);
        });
    }

    pub fn new(editor: &'a dyn Editor) -> Self {
        STATE.with_borrow(|state| Self {
            editor,
            settings: state.settings.clone(),
            allowed: state.allowed.clone(),
        })
    }

    /// Calls a Lisp function, and reads its value as a `T`.
    pub fn ask<T: DeserializeOwned>(&self, function: &str, arguments: &[Value]) -> Result<T> {
        serde_json::from_value(self.editor.call(function, arguments)?).map_err(|error| {
            Code::InternalError.error(format!("{function} gave an unexpected value: {error}"))
        })
    }

    /// The note that a caller means by `file`.
    pub fn open_named(&self, file: &str) -> Result<Arc<Note>> {
        self.open(&self.allowed.resolve(file)?)
    }

    /// The note with the true name `path`, which the caller has checked is allowed.
    pub fn open(&self, path: &Path) -> Result<Arc<Note>> {
        let note = match self.live_buffers()?.into_iter().find(|buffer| buffer.file == path) {
            Some(buffer) => self.open_buffer(&buffer),
            None if !path.exists() => Err(self.allowed.not_found(path)),
            None => self.open_disk(path),
        }?;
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

    /// Brings every allowed note up to date, reading on all cores.
    pub fn survey(&self) -> Result<Survey> {
        let (mut paths, mut warnings) = self.allowed.list();
        let mut live = self.live_buffers()?;
        live.retain(|buffer| self.allowed.admits(&buffer.file));
        for buffer in &live {
            if let Err(at) =
                paths.binary_search_by(|path| path.as_os_str().cmp(buffer.file.as_os_str()))
            {
                paths.insert(at, buffer.file.clone());
            }
        }
        let settings = &*self.settings;
        let buffer_of =
            |path: &Path| live.iter().find(|buffer| buffer.file.as_os_str() == path.as_os_str());
        let looks: Vec<_> = STATE.with_borrow(|State { cache, .. }| {
            let look = |path: &PathBuf| {
                buffer_of(path).map_or_else(|| Ok(cache.look(path, settings)), Err)
            };
            paths.par_iter().with_min_len(32).map(look).collect()
        });
        let mut notes = Vec::with_capacity(paths.len());
        for (path, look) in paths.iter().zip(looks) {
            match look.map_or_else(|buffer| self.open_buffer(buffer), |disk| self.take(path, disk?))
            {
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
            .then(|| self.open(file).ok())?
            .filter(|note| note.nodes_with_id(id).count() == 1)?;
        STATE.with_borrow_mut(|state| state.ids_checked = true);
        Some(note)
    }

    fn live_buffers(&self) -> Result<Vec<LiveBuffer>> {
        self.ask("org-mcp--live-buffers", &[])
    }

    fn take(&self, path: &Path, disk: Disk) -> Result<Arc<Note>> {
        match disk {
            Disk::Unchanged(note) => Ok(note),
            Disk::Read(note, stamp) => Ok(remember(note, stamp, None)),
            Disk::NeedsEmacs(stamp) => {
                let text = self.ask("org-mcp--decode-file", &[json!(path)])?;
                Ok(remember(self.parse(path, text)?, stamp, None))
            }
        }
    }

    fn open_buffer(&self, buffer: &LiveBuffer) -> Result<Arc<Note>> {
        let cached = STATE.with_borrow(|state| state.cache.get(&buffer.file).cloned());
        let known = cached.as_ref().and_then(|entry| entry.version);
        if let Some(entry) = cached.as_ref().filter(|_| known == Some(buffer.version)) {
            return Ok(entry.note.clone());
        }
        let BufferText { version, head, tail, mut text } =
            self.ask("org-mcp--buffer-text", &[json!(buffer.file), json!(known)])?;
        if let Some(entry) = cached.filter(|_| head + tail > 0) {
            let old = entry.note.document.real_text();
            text = [
                &old[..offset_of_char(&old, head)],
                &text,
                &old[offset_of_char_from_end(&old, tail)..],
            ]
            .concat();
        }
        Ok(remember(self.parse(&buffer.file, text)?, None, Some(version)))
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
