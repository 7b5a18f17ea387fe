//! What lasts from one request to the next, on Emacs's thread.
//!
//! A hook of the user's may call the module from any call to the editor, so no borrow of this state
//! lasts across one.

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::allowed::{self, Allowed};
use super::background::{Job, Meter, Priority, may_postpone};
use super::cache::Cache;
use super::catalog::Catalog;
use super::collection::Notes;
use crate::editor::{Context, Settings};
use crate::error::Result;

/// This is longer than the bridge waits before it sends a postponed request again.
const JUST_NOW: Duration = Duration::from_millis(250);

/// A job that gives back the catalog, and the time at which it ended.
type Reading = Job<(Mutex<Catalog>, Instant)>;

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
    pub reading: Option<Arc<Reading>>,
    /// The notes that are hidden by name, once a check has needed them.
    pub hidden_files: Cache,
    /// Whether the cached IDs can be trusted for the rest of this request.
    pub ids_checked: bool,
    /// Whether the catalog has every note, as of some moment.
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

    /// Takes the catalog out. If it never comes back, the next request starts again with an empty one.
    fn take_catalog(&mut self) -> Catalog {
        let stand_in = Catalog::new(self.listed.clone(), self.settings.clone());
        self.ever_read_all = false;
        std::mem::replace(&mut self.catalog, stand_in)
    }

    /// Reads what has changed on this thread, except the files `in_memory`.
    pub fn read(&mut self, in_memory: &HashSet<&Path>) {
        let mut catalog = self.take_catalog();
        catalog.read(in_memory, &Meter::default());
        self.catalog = catalog;
    }

    /// Has other threads read what has changed, and pass all notes to `then`.
    pub fn read_in_background(&mut self, then: fn(Notes)) {
        let mut catalog = self.take_catalog();
        self.reading = Some(Job::start("Reading the notes", Priority::Normal, move |meter| {
            catalog.read(&HashSet::new(), meter);
            then(catalog.shown().0.notes);
            (Mutex::new(catalog), Instant::now())
        }));
    }

    /// Leaves little for [`Self::read`] to do, or else postpones the request.
    pub fn read_large_changes(&mut self) -> Result<()> {
        // Right after a job no other begins, so that a request is answered even while files keep changing.
        let has_just_read = self.finish_reading()?.is_some_and(|ended| ended.elapsed() < JUST_NOW);
        if may_postpone() && !has_just_read && self.catalog.has_much_to_read() {
            self.read_in_background(drop);
            self.finish_reading()?;
        }
        Ok(())
    }

    /// Takes the catalog back from the other threads, if they have it, and says when they ended.
    fn finish_reading(&mut self) -> Result<Option<Instant>> {
        let Some(job) = self.reading.take() else { return Ok(None) };
        let (catalog, ended) = job.wait().inspect_err(|_| {
            let has_failed = !job.is_running() && job.result().is_none();
            self.reading = (!has_failed).then(|| job.clone());
        })?;
        self.catalog = std::mem::take(&mut catalog.lock().expect("only one thread locks it"));
        Ok(Some(*ended))
    }
}
