//! Finding the clock that is running.
//!
//! The open CLOCK line in the file is what counts, and Emacs's markers only say which line that is.
//! A headless Emacs has no markers after a restart, so there the files are searched.

use std::ops::Range;
use std::sync::Arc;

use jiff::SignedDuration;
use jiff::civil::DateTime;

use crate::editor::commands::{self, Location};
use crate::editor::settings::ClockMarker;
use crate::error::{Code, Result};
use crate::org::clock::{self, Clock, ClockTime};
use crate::transaction::{OpenOptions, Transaction};
use crate::workspace::{Node, Note, Workspace};

/// An open clock this old counts as forgotten, if the user has clocked something else since.
const FORGOTTEN: SignedDuration = SignedDuration::from_hours(24);

/// An open CLOCK line.
pub struct OpenClock {
    pub node: Node,
    pub offset: usize,
    pub start: DateTime,
}

pub enum Running {
    No,
    /// It is in a file that is not allowed, or in an encrypted entry.
    OutOfReach,
    Yes(OpenClock),
}

pub fn clocks(note: &Note, range: Range<usize>) -> impl Iterator<Item = Clock> {
    clock::find(&note.document.text, &note.document.outline, range)
}

impl OpenClock {
    pub fn new(note: &Arc<Note>, clock: Clock) -> Option<Self> {
        let ClockTime::Open(start) = clock.time else { return None };
        Some(Self { node: Node::new(note, clock.heading), offset: clock.offset, start })
    }

    pub fn location(&self) -> Location {
        Location { position: self.node.document().position(self.offset), ..self.node.location() }
    }

    /// Its location, for a command that will stop it. That needs its file in the transaction.
    pub fn location_in(&self, transaction: &mut Transaction) -> Result<Location> {
        transaction.open(&self.node.note.path, OpenOptions::default())?;
        Ok(self.location())
    }

    pub fn is_on(&self, node: &Node) -> bool {
        self.node.note.path == node.note.path && self.node.index == node.index
    }
}

pub fn find(workspace: &Workspace) -> Result<Running> {
    let state = workspace.editor.clock_state()?;
    match state.running.as_ref().map_or(Ok(Running::No), |marker| at_marker(workspace, marker))? {
        Running::No if state.headless => latest_open(workspace, state.now),
        marked => Ok(marked),
    }
}

/// The running clock, for an action that would stop it.
pub fn to_stop(workspace: &Workspace) -> Result<Option<OpenClock>> {
    match find(workspace)? {
        Running::No => Ok(None),
        Running::Yes(open) => Ok(Some(open)),
        Running::OutOfReach => Err(Code::FileNotAllowed
            .error("The user's clock is running on an entry that these tools may not touch")
            .suggest(["Ask the user to stop it in Emacs"])),
    }
}

/// The latest open clock in the files, unless it was forgotten.
fn latest_open(workspace: &Workspace, now: DateTime) -> Result<Running> {
    let (mut open, mut last_closed) = (Vec::new(), DateTime::MIN);
    for note in workspace.all_notes()?.notes.iter().filter(|note| note.document.org().is_some()) {
        for clock in clocks(note, 0..note.document.text.len()) {
            match clock.time {
                ClockTime::Closed(start, _) if start <= now => last_closed = last_closed.max(start),
                _ => open.extend(OpenClock::new(note, clock)),
            }
        }
    }
    let is_alive =
        |open: &OpenClock| open.start >= last_closed || now.duration_since(open.start) < FORGOTTEN;
    let latest = open.into_iter().max_by_key(|open| open.start);
    Ok(latest.filter(is_alive).map_or(Running::No, Running::Yes))
}

/// The line of Emacs's `marker`, which a change on disk may have moved, closed or removed.
fn at_marker(workspace: &Workspace, marker: &ClockMarker) -> Result<Running> {
    if !workspace.allowed.admits(&marker.file) {
        return Ok(Running::OutOfReach);
    }
    let note = match workspace.note(&marker.file) {
        Err(error) if error.code == Code::FileNotFound => return Ok(Running::No),
        note => note?,
    };
    let offset = note.document.offset(marker.position);
    let line = crate::text::line_start(&note.document.text, offset);
    let open =
        clocks(&note, 0..note.document.text.len()).filter_map(|clock| OpenClock::new(&note, clock));
    let same = open.filter(|open| open.start == marker.start || open.offset == line);
    Ok(match same.min_by_key(|open| open.offset.abs_diff(line)) {
        Some(open) => Running::Yes(open),
        None if Node::at(&note, marker.position).is_encrypted() => Running::OutOfReach,
        None => Running::No,
    })
}

/// Tells Org of a clock that is running in the subtree of `node`, so that finishing the task stops it.
pub fn resume_if_within(transaction: &mut Transaction, node: &Node) -> Result<()> {
    let mut within = clocks(&node.note, node.heading().start..node.heading().end);
    if within.any(|clock| matches!(clock.time, ClockTime::Open(_)))
        && let Running::Yes(open) = find(transaction)?
        && node.holds(&open.node)
    {
        transaction.command(commands::resume_clock(&open.location()))?;
    }
    Ok(())
}
