//! Making the missing vectors while Emacs goes on with its work.
//!
//! A thread hands passages to a process of low priority, and adds its answers to the cache, where
//! searches find them. Both end when nothing is left to do.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant, SystemTime};

use super::cache::Cache;
use super::embedder::{Embedder, Identity, Priority};
use super::passages;
use crate::editor::Model;
use crate::text::{self, NodeIndex};
use crate::workspace::Note;

/// After a failure, no work is tried for this long.
const REST: Duration = Duration::from_secs(60);

/// A section that lacks a vector.
pub struct Job {
    pub note: Weak<Note>,
    pub node: NodeIndex,
    /// When the note's file was last written, as of the search that made this job.
    pub modified: Option<SystemTime>,
}

impl Job {
    /// The section's passages. There are none if its note has changed, since it may now be encrypted.
    fn passages(&self) -> Vec<String> {
        let note = self.note.upgrade().filter(|note| modified(note) == self.modified);
        note.map_or_else(Vec::new, |note| passages::of(&note, self.node))
    }
}

pub fn modified(note: &Note) -> Option<SystemTime> {
    note.path.metadata().and_then(|metadata| metadata.modified()).ok()
}

#[derive(Default)]
enum Progress {
    #[default]
    Idle,
    /// The thread is running, and takes its jobs from the end of this list.
    Working(Vec<Job>),
    Failed(io::Error, Instant),
}

#[derive(Clone)]
struct Worker {
    model: Model,
    identity: Identity,
    home: PathBuf,
    progress: Arc<Mutex<Progress>>,
}

/// Dropping this stops the work.
pub struct Background(Worker);

impl Background {
    pub fn new(model: &Model, identity: Identity, home: &Path) -> Self {
        Self(Worker { model: model.clone(), identity, home: home.into(), progress: Arc::default() })
    }

    /// Whether the work failed so long ago that it is worth starting afresh.
    pub fn has_rested(&self) -> bool {
        matches!(*self.0.progress(), Progress::Failed(_, at) if at.elapsed() > REST)
    }

    /// Replaces the waiting jobs with `jobs`. Fails if there are any, and earlier work has failed.
    pub fn assign(&self, jobs: Vec<Job>) -> io::Result<()> {
        let mut progress = self.0.progress();
        match &*progress {
            Progress::Idle | Progress::Failed(..) if jobs.is_empty() => return Ok(()),
            Progress::Failed(error, _) => return Err(io::Error::other(error.to_string())),
            Progress::Idle => {
                let worker = self.0.clone();
                std::thread::Builder::new().spawn(move || {
                    if let Err(error) = worker.run() {
                        *worker.progress() = Progress::Failed(error, Instant::now());
                    }
                })?;
            }
            Progress::Working(_) => {}
        }
        *progress = Progress::Working(jobs);
        Ok(())
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        *self.0.progress() = Progress::Idle;
    }
}

impl Worker {
    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn run(&self) -> io::Result<()> {
        block_size_limit_signal();
        let (mut embedder, identity) = Embedder::start(&self.model, Priority::Background)?;
        if identity != self.identity {
            return Err(io::Error::other("It was replaced while it was in use"));
        }
        let (mut cache, mut done) = (Cache::new(&self.home, identity), HashSet::new());
        while let Some(job) = self.next_job() {
            // Another org-mcp may have the same notes. With the lock, each vector is made once.
            let _lock = cache.lock()?;
            cache.read_new(|hash, _| _ = done.insert(hash))?;
            for passage in job.passages() {
                let hash = text::hash(&passage);
                if done.insert(hash) {
                    cache.append(hash, &embedder.embed(&passage)?)?;
                }
            }
        }
        Ok(())
    }

    /// Takes a job. If there is none, the thread must end, and the next job starts another.
    fn next_job(&self) -> Option<Job> {
        let mut progress = self.progress();
        let Progress::Working(jobs) = &mut *progress else { return None };
        let job = jobs.pop();
        if job.is_none() {
            *progress = Progress::Idle;
        }
        job
    }
}

/// Makes this thread's writes past the file size limit fail, where they would kill Emacs. The guard
/// in `disk` changes the whole process, so only Emacs's own thread may use that.
fn block_size_limit_signal() {
    // SAFETY: the set is valid when zeroed, and outlives the calls.
    unsafe {
        let mut signals = std::mem::zeroed();
        libc::sigemptyset(&mut signals);
        libc::sigaddset(&mut signals, libc::SIGXFSZ);
        libc::pthread_sigmask(libc::SIG_BLOCK, &signals, std::ptr::null_mut());
    }
}
