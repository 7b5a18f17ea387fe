//! Work on other threads, for which a client's request does not hold up Emacs.
//!
//! A request that needs such work before it is done ends at once. Its reply says how far the work
//! is, and the bridge sends the request again. A Lisp program's own call simply waits.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use serde_json::json;

use crate::editor::Progress;
use crate::error::{Code, Error, Result};

/// How long a request waits for a job before it gives Emacs back to the user.
const MOMENT: Duration = Duration::from_millis(3);
/// A request gets three times the share of such a job, and other programs do not starve it.
const LOW_NICENESS: i32 = 5;

thread_local! {
    static MAY_POSTPONE: Cell<bool> = const { Cell::new(false) };
    static POSTPONED: RefCell<Option<Error>> = const { RefCell::new(None) };
}

/// Says whether the running request can still be ended without a trace, and sent again.
pub fn allow_postponing(allowed: bool) {
    MAY_POSTPONE.set(allowed);
}

pub fn may_postpone() -> bool {
    MAY_POSTPONE.get()
}

/// Marks the request as postponed, and gives the error that ends it. The mark counts even if a
/// caller ignores the error.
pub fn postpone(progress: Progress) -> Error {
    let Progress { message, done, total } = &progress;
    let message = format!("{message} has reached {done} of {total}, and goes on");
    let error = Code::EmacsUnavailable.error(message).suggest(["Try again"]);
    let error = error.detail("postponed", json!(progress));
    POSTPONED.set(Some(error.clone()));
    error
}

/// Ends a request. If it was postponed, gives the error that must be its reply.
pub fn take_postponed() -> Option<Error> {
    MAY_POSTPONE.set(false);
    POSTPONED.take()
}

/// Counts the steps of a job, from any thread.
#[derive(Default)]
pub struct Meter {
    done: AtomicUsize,
    total: AtomicUsize,
}

impl Meter {
    pub fn expect(&self, steps: usize) {
        self.total.fetch_add(steps, Relaxed);
    }

    pub fn step(&self) {
        self.done.fetch_add(1, Relaxed);
    }
}

/// How a job shares the cores with the requests that are served meanwhile.
#[derive(Clone, Copy, PartialEq)]
pub enum Priority {
    Normal,
    Low,
}

pub struct Job<T> {
    what: &'static str,
    meter: Meter,
    /// It holds nothing if the work panicked.
    outcome: OnceLock<Option<T>>,
    signal: (Mutex<()>, Condvar),
}

impl<T: Send + Sync + 'static> Job<T> {
    /// Starts `work`, whose progress the words `what` describe.
    pub fn start(
        what: &'static str,
        priority: Priority,
        work: impl FnOnce(&Meter) -> T + Send + 'static,
    ) -> Arc<Self> {
        let (meter, outcome, signal) = Default::default();
        let job = Arc::new(Self { what, meter, outcome, signal });
        let own = job.clone();
        // In rayon's shared pool, a request would have to wait until the job's tasks are all done.
        let pool = rayon::ThreadPoolBuilder::new().start_handler(move |_| set_priority(priority));
        let run = move || own.end(catch_unwind(AssertUnwindSafe(|| work(&own.meter))).ok());
        match pool.build() {
            Ok(pool) => pool.spawn(run),
            Err(_) => job.end(None),
        }
        job
    }

    fn end(&self, outcome: Option<T>) {
        let _lock = self.signal.0.lock();
        _ = self.outcome.set(outcome);
        self.signal.1.notify_all();
    }

    pub fn is_running(&self) -> bool {
        self.outcome.get().is_none()
    }

    /// The result, if it is there already.
    pub fn result(&self) -> Option<&T> {
        self.outcome.get()?.as_ref()
    }

    /// Waits for the result, or postpones the request if that is allowed.
    pub fn wait(&self) -> Result<&T> {
        if may_postpone() {
            let lock = self.signal.0.lock().unwrap_or_else(PoisonError::into_inner);
            _ = self.signal.1.wait_timeout_while(lock, MOMENT, |()| self.is_running());
            if self.is_running() {
                let Meter { done, total } = &self.meter;
                let (done, total) = (done.load(Relaxed), total.load(Relaxed));
                return Err(postpone(Progress { message: self.what.into(), done, total }));
            }
        }
        let failed = || Code::InternalError.error(format!("{} has failed", self.what));
        self.outcome.wait().as_ref().ok_or_else(failed)
    }
}

/// Only on Linux does each thread have a priority of its own.
fn set_priority(priority: Priority) {
    if cfg!(target_os = "linux") && priority == Priority::Low {
        // SAFETY: the call takes numbers and touches no memory.
        unsafe { libc::setpriority(libc::PRIO_PROCESS, 0, LOW_NICENESS) };
    }
}
