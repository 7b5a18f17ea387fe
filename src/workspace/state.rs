//! What lasts from one request to the next, on Emacs's thread.
//!
//! A hook of the user's may call the module from any call to the editor, so no borrow of this state
//! lasts across one.

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::allowed::{self, Allowed};
use super::background::{Job, Priority};
use super::catalog::Catalog;
use super::collection::Notes;
use crate::editor::{Context, Settings};
use crate::error::Result;

#[derive(Default)]
pub struct State {
    pub settings: Arc<Settings>,
    pub context: Arc<Context>,
    /// What would be allowed if nothing were hidden.
    pub configured: Arc<Allowed>,
    /// That, less what is hidden by name.
    pub listed: Arc<Allowed>,
    pub allowed: Arc<Allowed>,
    /// While `reading` has the catalog, this one only caches the notes that are read by name.
    pub catalog: Catalog,
    pub reading: Option<Arc<Job<Mutex<Catalog>>>>,
    /// Whether the cached IDs can be trusted for the rest of this request.
    pub ids_checked: bool,
    pub ever_read_all: bool,
    /// What this request's reply must say about the addresses that it was given, and their notes.
    pub warnings: Vec<String>,
}

thread_local! {
    pub static STATE: RefCell<State> = RefCell::default();
}

impl State {
    /// Takes on `context`. If its settings are new, all that was read is forgotten.
    pub fn enter(&mut self, mut context: Context) -> Result<()> {
        // Only the file system knows a name's true spelling, where case or Unicode form do not matter.
        for buffer in &mut context.unsaved_buffers {
            if let Some(file) = allowed::true_name(&buffer.file) {
                buffer.file = file;
            }
        }
        // If this request cannot begin, nothing is allowed.
        self.allowed = Arc::default();
        let configured = Arc::new(Allowed::new(&context.settings));
        let hidden = configured.rules(&context.settings.hidden).checked("org-mcp-hidden")?;
        let listed = Arc::new(configured.hiding(hidden, HashSet::new()));
        if *self.settings != context.settings || self.listed != listed {
            let settings = Arc::new(context.settings.clone());
            let catalog = Catalog::new(listed.clone(), settings.clone());
            let old = std::mem::replace(self, Self { settings, catalog, ..Self::default() });
            // Freeing many notes and their watches takes a while.
            Job::start("Forgetting the notes", Priority::Low, move |_| drop(old));
        }
        (self.context, self.configured) = (Arc::new(context), configured);
        (self.allowed, self.listed) = (listed.clone(), listed);
        (self.ids_checked, self.warnings) = (false, Vec::new());
        Ok(())
    }

    /// Has other threads read the `reported` changes, and pass all notes to `then`.
    pub fn read_in_background(&mut self, reported: Option<Vec<PathBuf>>, then: fn(Notes)) {
        let stand_in = Catalog::new(self.listed.clone(), self.settings.clone());
        let mut catalog = std::mem::replace(&mut self.catalog, stand_in);
        self.ever_read_all = false;
        self.reading = Some(Job::start("Reading the notes", Priority::Normal, move |meter| {
            catalog.read(reported, &HashSet::new(), meter);
            then(catalog.shown().0.notes);
            Mutex::new(catalog)
        }));
    }

    /// Takes the catalog back from the other threads. Gives whether they had it.
    pub fn finish_reading(&mut self) -> Result<bool> {
        let Some(job) = self.reading.take() else { return Ok(false) };
        match job.wait() {
            Ok(catalog) => {
                self.catalog =
                    std::mem::take(&mut catalog.lock().expect("only one thread locks it"))
            }
            Err(error) => {
                // After a failure, the next request starts again with the stand-in.
                self.reading = (job.is_running() || job.result().is_some()).then_some(job);
                return Err(error);
            }
        }
        Ok(true)
    }
}
