//! Running `org-mcp-embed`, the program that turns a text into a vector.
//!
//! The model runs in a process of its own, so it cannot crash Emacs or add to its memory.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::editor::Model;
use crate::text;

/// Emacs waits while the model loads and while it reads a question, but no longer than this.
const TIMEOUT: Duration = Duration::from_secs(20);
/// Two models that give this text the same vector are taken to be the same.
const PROBE: &str = "Which of my notes, in 2 or 3 languages, say where the café's key is?";

#[derive(Clone, Copy, PartialEq)]
pub enum Priority {
    Normal,
    Background,
}

/// Tells one model's vectors from another's.
#[derive(Clone, Copy, PartialEq)]
pub struct Identity {
    pub hash: u64,
    /// How many numbers a vector has.
    pub dimensions: usize,
}

pub struct Embedder {
    process: Child,
    stream: BufReader<UnixStream>,
}

impl Embedder {
    /// Starts the program, and waits until it has loaded the model.
    pub fn start(model: &Model, priority: Priority) -> io::Result<(Self, Identity)> {
        // Writing to a pipe whose reader has died would kill a batch Emacs with SIGPIPE.
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout((priority == Priority::Normal).then_some(TIMEOUT))?;
        let process = Command::new(&model.program)
            .arg(&model.folder)
            .args((priority == Priority::Background).then_some("--background"))
            .stdin(OwnedFd::from(theirs.try_clone()?))
            .stdout(OwnedFd::from(theirs))
            .stderr(Stdio::piped())
            // In a terminal, C-g interrupts the whole of Emacs's process group.
            .process_group(0)
            .spawn()
            .map_err(|error| {
                io::Error::other(format!("Cannot run {}: {error}", model.program.display()))
            })?;
        let mut embedder = Self { process, stream: BufReader::new(ours) };
        let probe = embedder.embed(PROBE)?;
        if probe.iter().all(|&number| number == 0) {
            return Err(io::Error::other("It makes nothing of a plain sentence"));
        }
        let hash = text::hash(&format!("{probe:?}"));
        Ok((embedder, Identity { hash, dimensions: probe.len() }))
    }

    /// The vector of `text`. It is all zeros if the model does not know the text's script.
    pub fn embed(&mut self, text: &str) -> io::Result<Vec<i8>> {
        let (line, mut answer) = (text::single_spaced(text) + "\n", String::new());
        let sent = self.stream.get_mut().write_all(line.as_bytes());
        match sent.and_then(|()| self.stream.read_line(&mut answer)) {
            Ok(1..) => Ok(serde_json::from_str(&answer)?),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                Err(io::Error::other(format!("It did not answer within {} s", TIMEOUT.as_secs())))
            }
            _ => Err(io::Error::other(self.last_words()?)),
        }
    }

    /// Why the program has ended.
    fn last_words(&mut self) -> io::Result<String> {
        let mut message = String::new();
        if let Some(mut errors) = self.process.stderr.take() {
            errors.read_to_string(&mut message)?;
        }
        Ok(match text::single_spaced(&message).as_str() {
            "" => format!("org-mcp-embed has ended ({})", self.process.wait()?),
            message => text::clip(message, 300).into(),
        })
    }
}

impl Drop for Embedder {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
