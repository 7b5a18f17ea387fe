//! This file speaks the line protocol of one connection to Emacs. N is the number of a request.
//!
//! ```text
//! bridge: call N {request}
//! Emacs:  progress N {progress}   now and then, during long work
//! Emacs:  ask N               only for a write, once it is ready to save
//! bridge: go N | stop N       stop is also sent at once if the client cancels
//! Emacs:  done N {reply}
//! ```
//!
//! Emacs saves nothing without a `go`, so a request that was cancelled or timed out cannot write
//! later. `doctor` also sends `status N`, and gets `status N {versions and settings}`.

use std::io;
use std::os::fd::AsRawFd;
use std::pin::Pin;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::process::Child;

use crate::editor::Progress;
use crate::error::{Code, Error};
use crate::tools::Reply;

pub struct Connection {
    stream: BufReader<UnixStream>,
    /// The part of a line that was read before `read_line` was cancelled.
    partial: Vec<u8>,
    /// The headless Emacs at the other end, which is killed when this is dropped.
    child: Option<Child>,
    last_id: u64,
}

pub fn unavailable(message: impl Into<String>) -> Error {
    Code::EmacsUnavailable.error(message)
}

impl Connection {
    pub fn new(stream: UnixStream, child: Option<Child>) -> Self {
        Self { stream: BufReader::new(stream), partial: Vec::new(), child, last_id: 0 }
    }

    /// Closes the socket, which makes a headless Emacs exit. Kills it if that exceeds `timeout`.
    pub async fn close(self, timeout: Duration) {
        drop(self.stream);
        if let Some(mut child) = self.child
            && tokio::time::timeout(timeout, child.wait()).await.is_err()
        {
            let _ = child.kill().await;
        }
    }

    /// Returns whether the socket is still open. It asks the system, as tokio may not know yet.
    pub fn is_alive(&self) -> bool {
        let fd = self.stream.get_ref().as_raw_fd();
        let mut probe = libc::pollfd { fd, events: libc::POLLIN, revents: 0 };
        // SAFETY: `probe` is one valid `pollfd` for an open descriptor.
        unsafe { libc::poll(&mut probe, 1, 0) };
        probe.revents & (libc::POLLHUP | libc::POLLERR) == 0
    }

    pub async fn write_line(&mut self, verb: &str, id: u64, rest: &str) -> io::Result<()> {
        self.stream.write_all(format!("{verb} {id} {rest}\n").as_bytes()).await
    }

    /// Returns the verb, the number and the rest of the next line. It is safe to cancel.
    pub async fn read_line(&mut self) -> io::Result<(String, u64, String)> {
        self.stream.read_until(b'\n', &mut self.partial).await?;
        let line =
            String::from_utf8(std::mem::take(&mut self.partial)).map_err(io::Error::other)?;
        let mut words = line.strip_suffix('\n').ok_or(io::ErrorKind::UnexpectedEof)?.splitn(3, ' ');
        let mut word = || words.next().unwrap_or_default().to_owned();
        Ok((word(), word().parse().map_err(io::Error::other)?, word()))
    }

    /// Sends `request` and waits for its reply. Sets `permitted` once Emacs has been told to save.
    pub async fn exchange(
        &mut self,
        request: &str,
        permitted: &mut bool,
        mut cancelled: Pin<&mut impl Future<Output = ()>>,
        report: &impl Fn(Progress),
    ) -> io::Result<Reply> {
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
                "progress" if about == id => report(serde_json::from_str(&rest)?),
                "done" if about == id => return Ok(serde_json::from_str(&rest)?),
                _ => {}
            }
        }
    }
}
