//! This file sends tool calls to Emacs, one at a time. It connects when a call first needs to, and
//! again after the connection has broken.
//!
//! A call is sent a second time only if Emacs has answered that nothing was changed: its file is in
//! use, the notes are still being read, or this program was too slow to confirm the write.

use std::path::PathBuf;
use std::pin::{Pin, pin};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::Value;
use tokio::net::UnixStream;
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::connection::{Connection, unavailable};
use super::headless;
use super::options::Options;
use crate::editor::Progress;
use crate::error::{Code, Result};
use crate::tools::dispatch::Request;
use crate::tools::{self, Reply, ensure_request_size};

/// How long `close` waits for a request that is under way, and then for a headless Emacs to exit.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);
/// How long a write waits for a file that is in use, and how often it looks again.
const BUSY_TIMEOUT: Duration = Duration::from_secs(2);
const RETRY_INTERVAL: Duration = Duration::from_millis(100);
/// A postponed call is sent again after this share of the time that it has waited, up to the
/// interval above.
const PAUSE_SHARE: u32 = 20;

pub struct EmacsClient {
    pub options: Options,
    /// The mutex is fair, so requests are sent in the order in which they came.
    connection: Mutex<Option<Connection>>,
    /// A write holds this while it waits for a file, so that only reads can overtake it.
    write_turn: Mutex<()>,
}

/// Returns the file that the user or another Emacs is using, if `reply` failed for that reason.
fn awaited_file(reply: &Reply) -> Option<PathBuf> {
    let Reply::Failure(failure) = reply else { return None };
    let error = &failure["error"];
    if error["code"] != "BUSY" && error["code"] != "FILE_LOCKED" {
        return None;
    }
    error["file"].as_str().map(Into::into)
}

impl EmacsClient {
    pub fn new(options: Options) -> Self {
        Self { options, connection: Mutex::new(None), write_turn: Mutex::new(()) }
    }

    /// Connects before the first request, to save it time. That request reports any failure.
    pub async fn warm_up(&self) {
        let mut slot = self.connection.lock().await;
        if slot.is_none() {
            *slot = self.connect().await.ok();
        }
    }

    /// Has Emacs run `tool`, unless `cancelled` completes first. Long work is told to `report`.
    pub async fn call(
        &self,
        tool: &str,
        arguments: Value,
        cancelled: impl Future<Output = ()>,
        report: impl Fn(Progress),
    ) -> Reply {
        let mut cancelled = pin!(cancelled);
        let writes = tools::named(tool).is_ok_and(|tool| tool.writes(&arguments));
        let began = Instant::now();
        let mut deadline = began + BUSY_TIMEOUT;
        let _turn = if writes { Some(self.write_turn.lock().await) } else { None };
        let Options { read_only, brief, .. } = self.options;
        let mut request =
            Request { tool: tool.into(), arguments, read_only, brief, awaited_file: None };
        loop {
            let reply = self.send(&request, cancelled.as_mut(), &report).await;
            let reply = reply.unwrap_or_else(Reply::from);
            if let Reply::Failure(failure) = &reply
                && began.elapsed() < self.options.timeout()
            {
                let progress = Progress::deserialize(&failure["error"]["postponed"]).ok();
                if progress.is_some() || failure["error"]["unconfirmed"] == true {
                    progress.into_iter().for_each(&report);
                    tokio::time::sleep(RETRY_INTERVAL.min(began.elapsed() / PAUSE_SHARE)).await;
                    deadline = Instant::now() + BUSY_TIMEOUT;
                    continue;
                }
            }
            request.awaited_file = awaited_file(&reply);
            if request.awaited_file.is_none() || Instant::now() >= deadline {
                return reply;
            }
            tokio::time::sleep(RETRY_INTERVAL).await;
        }
    }

    async fn send(
        &self,
        request: &Request,
        mut cancelled: Pin<&mut impl Future<Output = ()>>,
        report: &impl Fn(Progress),
    ) -> Result<Reply> {
        let json = serde_json::to_string(request)
            .map_err(|error| Code::InternalError.error(error.to_string()))?;
        ensure_request_size(json.len())?;
        let mut slot = tokio::select! {
            biased;
            () = &mut cancelled => return Err(unavailable("The request was cancelled")),
            slot = self.connection.lock() => slot,
        };
        let mut connection = match slot.take().filter(Connection::is_alive) {
            Some(connection) => connection,
            None => self.connect().await?,
        };
        // A connection that fails or times out is not put back. Dropping it kills a headless Emacs.
        let mut permitted = false;
        let exchange = connection.exchange(&json, &mut permitted, cancelled, report);
        let problem = match timeout(self.options.timeout(), exchange).await {
            Ok(Ok(reply)) => {
                *slot = Some(connection);
                return Ok(reply);
            }
            Ok(Err(_)) => "The connection to Emacs was lost".to_owned(),
            Err(_) => {
                format!("Emacs did not answer within {} s; it may be busy", self.options.timeout)
            }
        };
        Err(if permitted {
            unavailable(format!("{problem}. It was saving, so the change may have been made"))
                .suggest(["Do not repeat the call yet: read the note, or list the recent changes with org-undo"])
        } else {
            unavailable(format!("{problem}. Nothing was changed")).suggest(["Try again"])
        })
    }

    async fn connect(&self) -> Result<Connection> {
        if self.options.headless {
            let started = timeout(self.options.timeout(), headless::start(&self.options)).await;
            return started.map_err(|_| {
                unavailable(format!("Emacs did not start within {} s", self.options.timeout))
            })?;
        }
        let socket = self.options.socket();
        let stream = UnixStream::connect(&socket).await.map_err(|error| {
            unavailable(format!("No Emacs is listening on {}: {error}", socket.display()))
                .suggest(["Ask the user to start Emacs and run M-x org-mcp-enable, then try again"])
        })?;
        Ok(Connection::new(stream, None))
    }

    /// Ends a headless Emacs, letting it run its exit hooks.
    pub async fn close(&self) {
        if let Ok(mut slot) = timeout(CLOSE_TIMEOUT, self.connection.lock()).await
            && let Some(connection) = slot.take()
        {
            connection.close(CLOSE_TIMEOUT).await;
        }
    }
}
