//! `org-clock`: finding the running clock, and the actions that start, stop and record one.
//!
//! The open CLOCK line is the truth, and Emacs's markers only say which one.
//! A headless Emacs has none after a restart, so there the files are searched.

use std::ops::Range;

use jiff::SignedDuration;
use jiff::civil::DateTime;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::date::{Date, local_time, shown};
use super::headline_target;
use super::report::{self, Grouping};
use crate::editor::commands::{self, Location};
use crate::editor::settings::{ClockMarker, ClockState};
use crate::error::{Code, Result, invalid};
use crate::index::{Node, Note, Workspace};
use crate::org::clock::{self, Clock, Interval};
use crate::tools::dispatch::merge;
use crate::transaction::{Terms, Transaction};

/// An open clock this old was forgotten, if the user has clocked something else since.
const FORGOTTEN: SignedDuration = SignedDuration::from_hours(24);

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    In,
    Out,
    Cancel,
    Status,
    Log,
    Report,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    action: Action,
    uri: Option<String>,
    /// Like 2031-03-04 09:00 or mon 9:00 (the latest). For report a day; omit both for all time
    start: Option<String>,
    end: Option<String>,
    group_by: Option<Grouping>,
    cursor: Option<String>,
    if_rev: Option<String>,
}

impl Arguments {
    /// Fails if one was given that the action would ignore.
    fn ensure_all_used(&self) -> Result<()> {
        use Action::{In, Log, Out, Report, Status};
        let action = self.action;
        let unused = [
            ("uri", self.uri.is_some() && action == Status),
            ("start", self.start.is_some() && ![In, Log, Report].contains(&action)),
            ("end", self.end.is_some() && ![Out, Log, Report].contains(&action)),
            ("group_by", self.group_by.is_some() && action != Report),
            ("if_rev", self.if_rev.is_some() && self.uri.is_none()),
        ];
        match unused.iter().find(|(_, unused)| *unused) {
            Some((name, _)) => Err(invalid(format!("`{name}` has no use in this call"))),
            None => Ok(()),
        }
    }

    fn headline(&self, transaction: &mut Transaction) -> Result<Node> {
        let uri = self.uri.as_deref().ok_or_else(|| invalid("This action needs `uri`"))?;
        Ok(headline_target(transaction, uri, self.if_rev.as_deref())?.0)
    }
}

pub(super) fn only_reads(arguments: &Value) -> bool {
    arguments["action"] == "status" || arguments["action"] == "report"
}

/// An open CLOCK line.
struct Open {
    node: Node,
    offset: usize,
    start: DateTime,
}

enum Running {
    No,
    /// In a file that is not allowed, or in an encrypted entry.
    OutOfReach,
    Yes(Open),
}

fn clocks(note: &Note, range: Range<usize>) -> impl Iterator<Item = Clock> {
    clock::find(&note.document.text, &note.document.outline, range)
}

fn own_clocks(node: &Node) -> impl Iterator<Item = Clock> {
    clocks(&node.note, node.heading().start..node.heading().own_end)
}

impl Open {
    fn new(note: &std::sync::Arc<Note>, clock: Clock) -> Option<Self> {
        let Interval::Open(start) = clock.interval else { return None };
        Some(Self { node: Node::new(note, Some(clock.heading)), offset: clock.offset, start })
    }

    fn location(&self) -> Location {
        Location {
            file: self.node.note.path.clone(),
            position: self.node.document().position(self.offset),
        }
    }

    /// Opens its file, as a command that stops it needs, and gives its location.
    fn open_in(&self, transaction: &mut Transaction) -> Result<Location> {
        transaction.open(&self.node.note.path, Terms::default())?;
        Ok(self.location())
    }

    fn is_on(&self, node: &Node) -> bool {
        self.node.note.path == node.note.path && self.node.index == node.index
    }
}

impl ClockState {
    fn running(&self, workspace: &Workspace) -> Result<Running> {
        let marked = match &self.running {
            Some(marker) => marker.follow(workspace)?,
            None => Running::No,
        };
        match marked {
            Running::No if self.headless => self.left_open(workspace),
            marked => Ok(marked),
        }
    }

    /// The latest open clock in the files.
    fn left_open(&self, workspace: &Workspace) -> Result<Running> {
        let now = local_time(&self.now)?;
        let (mut open, mut last_closed) = (Vec::new(), DateTime::MIN);
        for note in workspace.survey()?.notes.iter().filter(|note| note.document.org().is_some()) {
            for clock in clocks(note, 0..note.document.text.len()) {
                match clock.interval {
                    Interval::Closed(start, _) if start <= now => {
                        last_closed = last_closed.max(start)
                    }
                    _ => open.extend(Open::new(note, clock)),
                }
            }
        }
        let alive =
            |open: &Open| open.start >= last_closed || now.duration_since(open.start) < FORGOTTEN;
        Ok(open
            .into_iter()
            .max_by_key(|open| open.start)
            .filter(alive)
            .map_or(Running::No, Running::Yes))
    }

    /// The running clock, for an action that would stop it.
    fn reachable(&self, workspace: &Workspace) -> Result<Option<Open>> {
        match self.running(workspace)? {
            Running::No => Ok(None),
            Running::Yes(open) => Ok(Some(open)),
            Running::OutOfReach => Err(Code::FileNotAllowed
                .error("The user's clock is running on an entry that these tools may not touch")
                .suggest(["Ask the user to stop it in Emacs"])),
        }
    }

    /// What replies tell of the clock on `node` that began at `start`, running or not.
    fn describe(
        &self,
        workspace: &Workspace,
        node: &Node,
        start: DateTime,
        end: Option<DateTime>,
    ) -> Result<Value> {
        let minutes = report::minutes(start, end.unwrap_or(local_time(&self.now)?));
        Ok(json!({
            "title": node.title(),
            "uri": workspace.uri(node),
            "file": node.note.path,
            "start": shown(start),
            "end": end.map(shown),
            "minutes": minutes,
        }))
    }

    /// [`Self::describe`] for the line of `node` that closed `start`. Org may have dropped an empty one.
    fn describe_stopped(
        &self,
        workspace: &Workspace,
        node: &Node,
        start: DateTime,
    ) -> Result<Value> {
        let end = own_clocks(node).find_map(|clock| match clock.interval {
            Interval::Closed(from, to) if from == start => Some(to),
            _ => None,
        });
        self.describe(workspace, node, start, end.or(Some(start)))
    }

    fn status(&self, workspace: &Workspace, running: &Running) -> Result<Value> {
        let clock = match running {
            Running::Yes(open) => self.describe(workspace, &open.node, open.start, None)?,
            _ => Value::Null,
        };
        Ok(json!({"running": !matches!(running, Running::No), "clock": clock}))
    }
}

impl ClockMarker {
    /// Its line, which a change on disk may have moved, closed or removed.
    fn follow(&self, workspace: &Workspace) -> Result<Running> {
        if !workspace.allowed.admits(&self.file) {
            return Ok(Running::OutOfReach);
        }
        let note = match workspace.note(&self.file) {
            Err(error) if error.code == Code::FileNotFound => return Ok(Running::No),
            note => note?,
        };
        let (start, offset) = (local_time(&self.start)?, note.document.offset(self.position));
        let line = crate::text::line_start(&note.document.text, offset);
        let open =
            clocks(&note, 0..note.document.text.len()).filter_map(|clock| Open::new(&note, clock));
        let same = open.filter(|open| open.start == start || open.offset == line);
        Ok(match same.min_by_key(|open| open.offset.abs_diff(line)) {
            Some(open) => Running::Yes(open),
            None if Node::at(&note, self.position).is_encrypted() => Running::OutOfReach,
            None => Running::No,
        })
    }
}

/// Has Org know of a clock that is running in the subtree of `node`, so that finishing the task stops it.
pub(super) fn resume_if_within(transaction: &mut Transaction, node: &Node) -> Result<()> {
    let subtree = node.heading().start..node.heading().end;
    if clocks(&node.note, subtree.clone()).any(|clock| matches!(clock.interval, Interval::Open(_)))
        && let Running::Yes(open) = transaction.editor.clock_state()?.running(transaction)?
        && open.node.note.path == node.note.path
        && subtree.contains(&open.offset)
    {
        transaction.command(commands::resume_clock(&open.location()))?;
    }
    Ok(())
}

/// The running clock, if the client may know of it. If the template `uses` it, it must be within reach.
pub(super) fn for_capture(transaction: &mut Transaction, uses: bool) -> Result<Option<Location>> {
    match transaction.editor.clock_state()?.running(transaction)? {
        Running::Yes(open) if uses => open.open_in(transaction).map(Some),
        Running::Yes(open) => Ok(Some(open.location())),
        Running::OutOfReach if uses => Err(Code::FileNotAllowed
            .error("This template needs the running clock, which is out of reach")
            .suggest(["Ask the user to stop the clock"])),
        Running::OutOfReach | Running::No => Ok(None),
    }
}

/// The argument `name` as a time. A time of day alone is on the day of `after`, or today.
fn moment(
    workspace: &Workspace,
    name: &str,
    text: &str,
    after: Option<DateTime>,
) -> Result<DateTime> {
    let date = Date::past(workspace, name, text)?;
    if !date.has_time() {
        return Err(
            invalid(format!("`{name}` needs a time of day")).suggest([format!("{text} 09:00")])
        );
    }
    match after {
        Some(after) => date.or_on(after.date()),
        None => date,
    }
    .resolve(workspace)
}

fn ensure_order(start: DateTime, end: DateTime) -> Result<()> {
    if start <= end {
        return Ok(());
    }
    Err(invalid(format!(
        "The clock would end at {}, before its start at {}",
        shown(end),
        shown(start)
    )))
}

/// The reply to a write that left its headline at `location`. `more` may tell of that node.
fn reply(
    transaction: &mut Transaction,
    location: &Location,
    more: impl FnOnce(&Workspace, &ClockState, &Node) -> Result<Value>,
) -> Result<Value> {
    let uri = super::reply(transaction, location, json!({}))?["uri"].take();
    let state = transaction.editor.clock_state()?;
    let mut result = state.status(transaction, &state.running(transaction)?)?;
    result["uri"] = uri;
    if let Some(node) = transaction.node_at(location)? {
        merge(&mut result, more(transaction, &state, &node)?);
    }
    Ok(result)
}

fn clock_in(
    transaction: &mut Transaction,
    state: &ClockState,
    arguments: &Arguments,
) -> Result<Value> {
    let node = arguments.headline(transaction)?;
    let start = arguments.start.as_deref().map(|start| moment(transaction, "start", start, None));
    let start = start.transpose()?;
    let running = state.reachable(transaction)?;
    let old = running.as_ref().filter(|open| !open.is_on(&node));
    if running.is_some() && old.is_none() && start.is_some() {
        return Err(invalid("The clock is already running on this headline")
            .suggest(["To move its start, cancel it and clock in again"]));
    }
    // Two clocks must not count the same minutes.
    let stop = start.filter(|&start| old.is_some_and(|old| old.start <= start));
    if let Some(old) = old.filter(|_| stop.is_none()) {
        ensure_order(old.start, local_time(&state.now)?)?;
    }
    let clock = running.as_ref().map(|open| open.open_in(transaction)).transpose()?;
    let location = transaction.command(commands::clock_in(
        &node.location(),
        start.map(shown),
        clock,
        stop.map(shown),
    ))?;
    reply(transaction, &location, |workspace, state, _| {
        let Some(old) = old else { return Ok(json!({"stopped": null})) };
        let note = workspace.note(&old.node.note.path)?;
        let index = old.node.index.filter(|&index| index < note.document.outline.headings.len());
        Ok(
            json!({"stopped": state.describe_stopped(workspace, &Node::new(&note, index), old.start)?}),
        )
    })
}

/// The clock that `out` or `cancel` means. With a `uri`, that may be one that was left open long ago.
fn clock_to_stop(
    transaction: &mut Transaction,
    state: &ClockState,
    arguments: &Arguments,
) -> Result<Open> {
    let node = arguments.uri.is_some().then(|| arguments.headline(transaction)).transpose()?;
    let open = match (state.reachable(transaction)?, node) {
        (Some(open), Some(node)) if !open.is_on(&node) => {
            return Err(Code::Stale
                .error(format!("The clock is running on `{}`", open.node.title()))
                .suggest([transaction.uri(&open.node)]));
        }
        (None, Some(node)) => own_clocks(&node).find_map(|clock| Open::new(&node.note, clock)),
        (running, _) => running,
    };
    open.ok_or_else(|| {
        Code::NoChange.error("No clock is running").suggest(["Add past work with `log`"])
    })
}

fn stop(
    transaction: &mut Transaction,
    open: &Open,
    end: Option<DateTime>,
    cancel: bool,
) -> Result<Value> {
    let clock = open.open_in(transaction)?;
    let location = transaction.command(commands::clock_out(&clock, end.map(shown), cancel))?;
    reply(transaction, &location, |workspace, state, node| {
        Ok(match cancel {
            true => json!({"cancelled": state.describe(workspace, node, open.start, None)?}),
            false => json!({"stopped": state.describe_stopped(workspace, node, open.start)?}),
        })
    })
}

fn clock_out(
    transaction: &mut Transaction,
    state: &ClockState,
    arguments: &Arguments,
) -> Result<Value> {
    let open = clock_to_stop(transaction, state, arguments)?;
    let end =
        arguments.end.as_deref().map(|end| moment(transaction, "end", end, None)).transpose()?;
    ensure_order(open.start, end.unwrap_or(local_time(&state.now)?))?;
    stop(transaction, &open, end, false)
}

fn log(transaction: &mut Transaction, state: &ClockState, arguments: &Arguments) -> Result<Value> {
    let node = arguments.headline(transaction)?;
    let (Some(start), Some(end)) = (&arguments.start, &arguments.end) else {
        return Err(invalid("`log` needs both `start` and `end`"));
    };
    let start = moment(transaction, "start", start, None)?;
    let end = moment(transaction, "end", end, Some(start))?;
    ensure_order(start, end)?;
    let known = own_clocks(&node).find(|clock| clock.interval.start() == Some(start));
    if let Some(Clock { interval: Interval::Open(_), offset, .. }) = known
        && let Running::Yes(open) = state.running(transaction)?
        && open.is_on(&node)
        && open.offset == offset
    {
        return stop(transaction, &open, Some(end), false);
    }
    let line = known.map(|clock| node.document().position(clock.offset));
    let location = transaction.command(commands::clock_log(
        &node.location(),
        &shown(start),
        &shown(end),
        line,
    ))?;
    reply(transaction, &location, |workspace, state, node| {
        let logged = state.describe(workspace, node, start, Some(end))?;
        Ok(json!({"logged": logged, "corrected": known.is_some()}))
    })
}

pub(super) fn write(transaction: &mut Transaction, arguments: Arguments) -> Result<Value> {
    arguments.ensure_all_used()?;
    let state = transaction.editor.clock_state()?;
    match arguments.action {
        Action::In => clock_in(transaction, &state, &arguments),
        Action::Out => clock_out(transaction, &state, &arguments),
        Action::Cancel => {
            let open = clock_to_stop(transaction, &state, &arguments)?;
            stop(transaction, &open, None, true)
        }
        Action::Log => log(transaction, &state, &arguments),
        Action::Status | Action::Report => read(transaction, arguments),
    }
}

pub(super) fn read(workspace: &Workspace, arguments: Arguments) -> Result<Value> {
    arguments.ensure_all_used()?;
    let state = workspace.editor.clock_state()?;
    if arguments.action == Action::Status {
        return state.status(workspace, &state.running(workspace)?);
    }
    let Arguments { uri, start, end, group_by, cursor, .. } = arguments;
    let period = report::Period::new(workspace, start, end, state.day_start)?;
    report::run(workspace, uri.as_deref(), &period, group_by.unwrap_or_default(), cursor.as_deref())
}
