//! Telling the client how far a long request is, and learning whether it has cancelled.

use std::cell::Cell;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::error::Result;

const INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Progress {
    /// What is being done, in a few words.
    pub message: String,
    pub done: usize,
    pub total: usize,
}

thread_local! {
    static LAST_REPORT: Cell<Option<Instant>> = const { Cell::new(None) };
}

functions! {
    /// Sends the JSON of a [`Progress`]. Fails if the client has cancelled, or the user has quit.
    fn report_progress(json: &str) -> () = "org-mcp--report-progress";
}

impl super::Editor<'_> {
    /// Call this before each step of work that may be long. It reaches Emacs only now and then.
    pub fn progress(&self, message: &str, done: usize, total: usize) -> Result<()> {
        if LAST_REPORT.get().is_none_or(|last| last.elapsed() < INTERVAL) {
            return Ok(());
        }
        start_clock();
        self.report_progress(&json!(Progress { message: message.into(), done, total }).to_string())
    }
}

/// Makes the next report due after the usual interval. Each request begins with this.
pub fn start_clock() {
    LAST_REPORT.set(Some(Instant::now()));
}
