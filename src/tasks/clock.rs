//! Starting, stopping and correcting clocks.

use jiff::civil::DateTime;

use super::running_clock::{self, OpenClock, Running, clocks};
use super::{target, validate};
use crate::dates;
use crate::editor::commands;
use crate::error::{Code, Result, invalid};
use crate::org::clock::{Clock, ClockTime};
use crate::transaction::Transaction;
use crate::workspace::{Node, Workspace};

/// A stretch of time on a headline. It has no end while it runs.
pub struct Clocked {
    pub node: Node,
    pub start: DateTime,
    pub end: Option<DateTime>,
}

/// The clock that an action stopped, cancelled or logged.
pub enum Change {
    /// Clocking in stops nothing if no clock was running.
    Stopped(Option<Clocked>),
    Cancelled(Clocked),
    Logged {
        interval: Clocked,
        corrected: bool,
    },
}

/// The headline that an action was on, and what the action did. It is absent if a hook has
/// moved the headline to a file that is not allowed.
pub type Outcome = Option<(Node, Change)>;

fn own_clocks(node: &Node) -> impl Iterator<Item = Clock> {
    clocks(&node.note, node.heading().start..node.heading().own_end)
}

/// The closed interval of `node` that begins at `start`. Org may have dropped an empty one.
fn stopped(node: &Node, start: DateTime) -> Clocked {
    let end = own_clocks(node).find_map(|clock| match clock.time {
        ClockTime::Closed(from, to) if from == start => Some(to),
        _ => None,
    });
    Clocked { node: node.clone(), start, end: end.or(Some(start)) }
}

/// The argument `name` as a time. A time of day alone is on the day of `after`, or today.
fn moment(
    workspace: &Workspace,
    name: &str,
    text: &str,
    after: Option<DateTime>,
) -> Result<DateTime> {
    let mut date = validate::past_date(workspace, name, text)?;
    if !date.has_time() {
        return Err(
            invalid(format!("`{name}` needs a time of day")).suggest([format!("{text} 09:00")])
        );
    }
    if let Some(after) = after {
        date = date.or_on(after.date());
    }
    workspace.editor.resolve_date(&date.for_org()?)
}

fn ensure_order(start: DateTime, end: DateTime) -> Result<()> {
    if start <= end {
        return Ok(());
    }
    let [start, end] = [start, end].map(dates::format);
    Err(invalid(format!("The clock would end at {end}, before its start at {start}")))
}

pub fn clock_in(
    transaction: &mut Transaction,
    node: &Node,
    start: Option<&str>,
) -> Result<Outcome> {
    let start = start.map(|start| moment(transaction, "start", start, None)).transpose()?;
    let running = running_clock::to_stop(transaction)?;
    let old = running.as_ref().filter(|open| !open.is_on(node));
    if running.is_some() && old.is_none() && start.is_some() {
        return Err(invalid("The clock is already running on this headline")
            .suggest(["To move its start, cancel it and clock in again"]));
    }
    // The old clock stops when the new one starts, so that no minute counts twice.
    let stop = start.filter(|&start| old.is_some_and(|old| old.start <= start));
    if let Some(old) = old.filter(|_| stop.is_none()) {
        ensure_order(old.start, transaction.editor.clock_state()?.now)?;
    }
    let clock = running.as_ref().map(|open| open.location_in(transaction)).transpose()?;
    let [start, stop] = [start, stop].map(|time| time.map(dates::format));
    let location = transaction.command(commands::clock_in(&node.location(), start, clock, stop))?;
    let Some(node) = target::edited(transaction, &location)? else { return Ok(None) };
    let Some(old) = old else { return Ok(Some((node, Change::Stopped(None)))) };
    let note = transaction.note(&old.node.note.path)?;
    let index =
        note.document.outline.get(old.node.index).map_or_else(Default::default, |_| old.node.index);
    Ok(Some((node, Change::Stopped(Some(stopped(&Node::new(&note, index), old.start))))))
}

/// The clock that is to be stopped or cancelled. On a given `node`, it may be one left open long ago.
pub fn open_clock(workspace: &Workspace, node: Option<Node>) -> Result<OpenClock> {
    let open = match (running_clock::to_stop(workspace)?, node) {
        (Some(open), Some(node)) if !open.is_on(&node) => {
            return Err(Code::Stale
                .error(format!("The clock is running on `{}`", open.node.title()))
                .suggest([workspace.uri(&open.node)]));
        }
        (None, Some(node)) => own_clocks(&node).find_map(|clock| OpenClock::new(&node.note, clock)),
        (running, _) => running,
    };
    open.ok_or_else(|| {
        Code::NoChange.error("No clock is running").suggest(["Add past work with `log`"])
    })
}

/// Closes the line of `open`, now or at `end`, or removes it to `cancel` it.
pub fn stop(
    transaction: &mut Transaction,
    open: &OpenClock,
    end: Option<DateTime>,
    cancel: bool,
) -> Result<Outcome> {
    let clock = open.location_in(transaction)?;
    let location =
        transaction.command(commands::clock_out(&clock, end.map(dates::format), cancel))?;
    let Some(node) = target::edited(transaction, &location)? else { return Ok(None) };
    let done = match cancel {
        true => Change::Cancelled(Clocked { node: node.clone(), start: open.start, end: None }),
        false => Change::Stopped(Some(stopped(&node, open.start))),
    };
    Ok(Some((node, done)))
}

pub fn clock_out(
    transaction: &mut Transaction,
    open: &OpenClock,
    end: Option<&str>,
) -> Result<Outcome> {
    let end = end.map(|end| moment(transaction, "end", end, None)).transpose()?;
    ensure_order(open.start, end.unwrap_or(transaction.editor.clock_state()?.now))?;
    stop(transaction, open, end, false)
}

/// Adds an interval to `node`, or corrects the one that has this `start`.
pub fn log(transaction: &mut Transaction, node: &Node, start: &str, end: &str) -> Result<Outcome> {
    let start = moment(transaction, "start", start, None)?;
    let end = moment(transaction, "end", end, Some(start))?;
    ensure_order(start, end)?;
    let known = own_clocks(node).find(|clock| clock.time.start() == Some(start));
    if let Some(Clock { time: ClockTime::Open(_), offset, .. }) = known
        && let Running::Yes(open) = running_clock::find(transaction)?
        && open.is_on(node)
        && open.offset == offset
    {
        return stop(transaction, &open, Some(end), false);
    }
    let line = known.map(|clock| node.document().position(clock.offset));
    let [from, to] = [start, end].map(dates::format);
    let location = transaction.command(commands::clock_log(&node.location(), &from, &to, line))?;
    let Some(node) = target::edited(transaction, &location)? else { return Ok(None) };
    let interval = Clocked { node: node.clone(), start, end: Some(end) };
    Ok(Some((node, Change::Logged { interval, corrected: known.is_some() })))
}
