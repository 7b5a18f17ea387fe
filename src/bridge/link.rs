//! The line to Emacs: made when first needed, and again after it breaks.
//!
//! ```text
//! bridge: call N {request}
//! Emacs:  ask N               only for a write, once it is ready to save
//! bridge: go N | stop N       stop is also sent, unasked, on giving up
//! Emacs:  done N {reply}
//! ```
//!
//! Nothing is written without a `go`, so a request that was cancelled or timed
//! out cannot write later. A request is sent again only if Emacs has answered that
//! its file is in use, and that nothing was changed. `doctor` also sends
//! `status N`, and gets `status N {versions and settings}`.

use std::path::PathBuf;
use std::pin::{Pin, pin};
use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::sync::Mutex;

use super::Options;
use super::headless::{self, Child};
use crate::error::{Code, Error, Result};
use crate::tools::dispatch::Request;
use crate::tools::{self, Reply, ensure_request_size};

/// How long `close` waits for a request that is under way, and then for a child to exit.
const FAREWELL: Duration = Duration::from_secs(2);
/// How long a write waits for a file that is in use, and how often it looks again.
const PATIENCE: Duration = Duration::from_secs(2);
const RETRY_INTERVAL: Duration = Duration::from_millis(100);

pub struct Link {
    pub options: Options,
    /// Requests take turns in the order they came.
    connection: Mutex<Option<Connection>>,
    /// Held by a write while it waits for a file, so that reads pass it and later writes do not.
    write_turn: Mutex<()>,
}

pub struct Connection {
    stream: BufReader<UnixStream>,
    /// The start of a line whose reader was interrupted.
    partial: Vec<u8>,
    child: Option<Child>,
    last_id: u64,
}

pub fn unavailable(message: impl Into<String>) -> Error {
    Code::EmacsUnavailable.error(message)
}

/// The file that `reply` says is in use, by the user or by another Emacs.
fn awaited_file(reply: &Reply) -> Option<PathBuf> {
    let Reply::Failure(failure) = reply else { return None };
    let error = &failure["error"];
    error["file"]
        .as_str()
        .filter(|_| error["code"] == "BUSY" || error["code"] == "FILE_LOCKED")
        .map(Into::into)
}

impl Link {
    pub fn new(options: Options) -> Self {
        Self { options, connection: Mutex::new(None), write_turn: Mutex::new(()) }
    }

    /// Reaches or starts Emacs ahead of the first request, which will report any failure.
    pub async fn warm_up(&self) {
        let mut slot = self.connection.lock().await;
        if slot.is_none() {
            *slot = self.connect().await.ok();
        }
    }

    /// Has Emacs run `tool`, unless `cancelled` completes first.
    pub async fn call(
        &self,
        tool: &str,
        arguments: Value,
        cancelled: impl Future<Output = ()>,
    ) -> Reply {
        let mut cancelled = pin!(cancelled);
        let writes = tools::named(tool).is_ok_and(|tool| tool.writes(&arguments));
        let deadline = Instant::now() + PATIENCE;
        let _turn = if writes { Some(self.write_turn.lock().await) } else { None };
        let read_only = self.options.read_only;
        let mut request = Request { tool: tool.into(), arguments, read_only, awaited_file: None };
        loop {
            let reply = self.send(&request, cancelled.as_mut()).await.unwrap_or_else(Reply::from);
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
        // A connection that fails or stalls is dropped, and a headless Emacs with it.
        let mut permitted = false;
        let exchange = connection.exchange(&json, &mut permitted, cancelled);
        let problem = match tokio::time::timeout(self.timeout(), exchange).await {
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

    fn timeout(&self) -> Duration {
        Duration::from_secs(self.options.timeout.into())
    }

    pub async fn connect(&self) -> Result<Connection> {
        if self.options.headless {
            let started =
                tokio::time::timeout(self.timeout(), headless::start(&self.options)).await;
            return started.map_err(|_| {
                unavailable(format!("Emacs did not start within {} s", self.options.timeout))
            })?;
        }
        let socket = self.options.socket();
        match UnixStream::connect(&socket).await {
            Ok(stream) => Ok(Connection::new(stream, None)),
            Err(error) => {
                Err(unavailable(format!("No Emacs is listening on {}: {error}", socket.display()))
                    .suggest([
                        "Ask the user to start Emacs and run M-x org-mcp-enable, then try again",
                    ]))
            }
        }
    }

    /// Ends a headless Emacs, letting it run its exit hooks.
    pub async fn close(&self) {
        let Ok(mut slot) = tokio::time::timeout(FAREWELL, self.connection.lock()).await else {
            return;
        };
        if let Some(Connection { stream, child: Some(child), .. }) = slot.take() {
            drop(stream);
            child.finish(FAREWELL).await;
        }
    }
}

impl Connection {
    pub fn new(stream: UnixStream, child: Option<Child>) -> Self {
        Self { stream: BufReader::new(stream), partial: Vec::new(), child, last_id: 0 }
    }

    /// Whether Emacs still holds its end. The system is asked, as the runtime may not have noticed yet.
    fn is_alive(&self) -> bool {
        use std::os::fd::AsRawFd;
        let mut probe = libc::pollfd {
            fd: self.stream.get_ref().as_raw_fd(),
            events: libc::POLLIN,
            revents: 0,
        };
        // SAFETY: `probe` is one valid `pollfd` for an open descriptor.
        unsafe { libc::poll(&mut probe, 1, 0) };
        probe.revents & (libc::POLLHUP | libc::POLLERR) == 0
    }

    pub async fn write_line(&mut self, verb: &str, id: u64, rest: &str) -> std::io::Result<()> {
        self.stream.write_all(format!("{verb} {id} {rest}\n").as_bytes()).await
    }

    /// The next line's verb, number and rest. It loses nothing if dropped midway.
    pub async fn read_line(&mut self) -> std::io::Result<(String, u64, String)> {
        self.stream.read_until(b'\n', &mut self.partial).await?;
        let line =
            String::from_utf8(std::mem::take(&mut self.partial)).map_err(std::io::Error::other)?;
        let mut words =
            line.strip_suffix('\n').ok_or(std::io::ErrorKind::UnexpectedEof)?.splitn(3, ' ');
        let mut word = || words.next().unwrap_or_default().to_owned();
        Ok((word(), word().parse().map_err(std::io::Error::other)?, word()))
    }

    async fn exchange(
        &mut self,
        request: &str,
        permitted: &mut bool,
        mut cancelled: Pin<&mut impl Future<Output = ()>>,
    ) -> std::io::Result<Reply> {
        self.last_id += 1;
        let id = self.last_id;
        self.write_line("call", id, request).await?;
        loop {
            let (verb, about, rest) = tokio::select! {
                biased;
                () = &mut cancelled, if !*permitted => {
                    self.write_line("stop", id, "").await?;
                    return Ok(unavailable("The request was cancelled").into());
                }
                line = self.read_line() => line?,
            };
            // Lines about earlier numbers belong to requests that were stopped.
            match verb.as_str() {
                "ask" if about == id => {
                    *permitted = true;
                    self.write_line("go", id, "").await?;
                }
                "done" if about == id => return Ok(serde_json::from_str(&rest)?),
                _ => {}
            }
        }
    }
}
