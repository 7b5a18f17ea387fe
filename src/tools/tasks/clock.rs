//! `org-clock`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::dates;
use crate::error::{Result, invalid};
use crate::tasks::clock::{self, Change, Clocked};
use crate::tasks::clock_report::{self, Grouping, Period};
use crate::tasks::running_clock::{self, Running};
use crate::tasks::target;
use crate::text::clip;
use crate::tools::pager::{Pager, Paging, is_default};
use crate::transaction::Transaction;
use crate::workspace::Workspace;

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
    /// Fails if an argument was given that the action would ignore.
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
}

pub(super) fn only_reads(arguments: &Value) -> bool {
    arguments["action"] == "status" || arguments["action"] == "report"
}

#[derive(Serialize)]
struct Clock {
    title: String,
    uri: String,
    file: String,
    start: String,
    end: Option<String>,
    minutes: i64,
}

fn describe(workspace: &Workspace, Clocked { node, start, end }: Clocked) -> Result<Clock> {
    Ok(Clock {
        title: node.title(),
        uri: workspace.uri(&node),
        file: node.note.file().into(),
        start: dates::format(start),
        end: end.map(dates::format),
        minutes: clock_report::minutes(start, end.unwrap_or(workspace.editor.clock_state()?.now)),
    })
}

#[derive(Serialize)]
pub(super) struct Status {
    running: bool,
    /// Null if the running clock is out of reach.
    clock: Option<Clock>,
}

fn status(workspace: &Workspace) -> Result<Status> {
    let (running, clock) = match running_clock::find(workspace)? {
        Running::Yes(open) => {
            (true, Some(Clocked { node: open.node, start: open.start, end: None }))
        }
        other => (matches!(other, Running::OutOfReach), None),
    };
    Ok(Status { running, clock: clock.map(|clock| describe(workspace, clock)).transpose()? })
}

#[derive(Serialize)]
pub(super) struct ClockResult {
    #[serde(flatten)]
    status: Status,
    uri: Option<String>,
    #[serde(flatten)]
    done: Option<ClockChange>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum ClockChange {
    Stopped { stopped: Option<Clock> },
    Cancelled { cancelled: Clock },
    Logged { logged: Clock, corrected: bool },
}

pub(super) fn write(transaction: &mut Transaction, arguments: Arguments) -> Result<ClockResult> {
    arguments.ensure_all_used()?;
    let Arguments { action, uri, start, end, if_rev, .. } = arguments;
    let node = uri.map(|uri| target::headline(transaction, &uri, if_rev.as_deref())).transpose()?;
    let outcome = match (action, node, start.as_deref(), end.as_deref()) {
        (Action::Out, node, _, end) => {
            clock::clock_out(transaction, &clock::open_clock(transaction, node)?, end)?
        }
        (Action::Cancel, node, ..) => {
            clock::stop(transaction, &clock::open_clock(transaction, node)?, None, true)?
        }
        (_, None, ..) => return Err(invalid("This action needs `uri`")),
        (Action::In, Some(node), start, _) => clock::clock_in(transaction, &node, start)?,
        (_, Some(node), Some(start), Some(end)) => clock::log(transaction, &node, start, end)?,
        _ => return Err(invalid("`log` needs both `start` and `end`")),
    };
    let (node, done) = outcome.unzip();
    let clock = |clocked| describe(transaction, clocked);
    let done = match done {
        None => None,
        Some(Change::Stopped(old)) => {
            Some(ClockChange::Stopped { stopped: old.map(clock).transpose()? })
        }
        Some(Change::Cancelled(old)) => Some(ClockChange::Cancelled { cancelled: clock(old)? }),
        Some(Change::Logged { interval, corrected }) => {
            Some(ClockChange::Logged { logged: clock(interval)?, corrected })
        }
    };
    Ok(ClockResult {
        status: status(transaction)?,
        uri: node.map(|node| transaction.uri(&node)),
        done,
    })
}

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Read {
    Status(Status),
    Report {
        start: Option<String>,
        end: Option<String>,
        total_minutes: i64,
        groups: Vec<Total>,
        #[serde(flatten)]
        paging: Paging,
    },
}

#[derive(Serialize)]
pub(super) struct Total {
    key: Option<String>,
    minutes: i64,
    #[serde(skip_serializing_if = "is_default")]
    uri: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    file: Option<String>,
}

pub(super) fn read(workspace: &Workspace, arguments: Arguments) -> Result<Read> {
    arguments.ensure_all_used()?;
    let Arguments { action, uri, start, end, group_by, cursor, .. } = arguments;
    if action == Action::Status {
        return status(workspace).map(Read::Status);
    }
    let (period, all) = (Period::new(workspace, start, end)?, workspace.all_notes()?);
    let node = uri.map(|uri| workspace.locate(&uri)).transpose()?;
    let (total_minutes, groups) =
        clock_report::totals(workspace, &all.notes, node, &period, group_by.unwrap_or_default())?;
    let subject: Vec<_> = groups.iter().map(|group| (&group.key, group.minutes)).collect();
    let pager = Pager::new(cursor.as_deref(), subject)?.with_warnings(&all.warnings);
    let (groups, paging) = pager.items(&groups, |group| Total {
        key: group.key.as_deref().map(|key| clip(key, libc::PATH_MAX as usize).into()),
        minutes: group.minutes,
        uri: group.node.as_ref().map(|node| workspace.uri(node)),
        file: group.node.as_ref().map(|node| node.note.file().into()),
    });
    let [start, end] = [period.start, period.end].map(|time| time.map(dates::format));
    Ok(Read::Report { start, end, total_minutes, groups, paging })
}
