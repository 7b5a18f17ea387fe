//! `org-update-todo-state` and `org-set-planning`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::editor::commands::{self, Planning};
use crate::error::{Code, Result, invalid};
use crate::tasks::state::{self, Replan};
use crate::tasks::{checkbox, target};
use crate::text::clip;
use crate::tools::summary::Changed;
use crate::transaction::Transaction;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Update {
    uri: String,
    /// "" for none. A checkbox takes TODO, DONE or CANCELLED
    new_state: String,
    current_state: Option<String>,
    /// Logged with the change
    note: Option<String>,
    /// When it happened, if not now: yesterday 18:00, -2h, mon (the latest), 2031-03-04
    at: Option<String>,
    if_rev: Option<String>,
}

#[derive(Serialize)]
pub(super) struct Updated {
    previous_state: String,
    new_state: String,
    repeated: bool,
    /// The next occurrence of a checkbox task.
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<Changed>,
    #[serde(flatten)]
    headline: Changed,
}

pub(super) fn update(transaction: &mut Transaction, arguments: Update) -> Result<Updated> {
    let Update { uri, new_state, current_state, note, at, if_rev } = arguments;
    if let Some(task) = checkbox::target(transaction, &uri, if_rev.as_deref())? {
        let previous = task.task().status(task.text()).keyword();
        ensure_state(&task.title(), previous, current_state)?;
        let status = checkbox::status(&new_state)?;
        let outcome =
            checkbox::set_status(transaction, &task, status, note.as_deref(), at.as_deref())?;
        return Ok(Updated {
            previous_state: previous.into(),
            new_state: status.keyword().into(),
            repeated: outcome.next.is_some(),
            next: outcome.next.as_ref().map(Changed::from),
            headline: outcome.task.as_ref().map_or(Changed::OutOfReach { uri: () }, Changed::from),
        });
    }
    let node = target::task(transaction, &uri, if_rev.as_deref())?;
    let previous = node.document().headline(node.index).keyword.unwrap_or_default();
    ensure_state(&node.title(), previous, current_state)?;
    let change = state::change(transaction, &node, &new_state, note.as_deref(), at.as_deref())?;
    let headline = Changed::at(transaction, &change.location)?;
    // A task that repeats is open again by now.
    let new_state = match &headline {
        Changed::Headline(summary) => summary.todo.clone().unwrap_or_default(),
        Changed::OutOfReach { .. } => new_state.trim().into(),
    };
    let (previous_state, repeated) = (previous.into(), change.repeated);
    Ok(Updated { previous_state, new_state, repeated, next: None, headline })
}

fn ensure_state(title: &str, state: &str, expected: Option<String>) -> Result<()> {
    let Some(expected) = expected.filter(|expected| expected.trim() != state) else {
        return Ok(());
    };
    Err(Code::Stale
        .error(format!("The state of `{}` is \"{state}\", not \"{expected}\"", clip(title, 1_000)))
        .suggest(["Read it again with org-read-headline"]))
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct SetPlanning {
    uri: String,
    /// Like 2031-03-04, 2031-03-04 10:00 +1w -2d, +3d or fri (the next, never today)
    scheduled: Option<String>,
    deadline: Option<String>,
    /// Without this, a date alone drops the old time
    #[serde(default)]
    keep_time: bool,
    #[serde(default)]
    clear_scheduled: bool,
    #[serde(default)]
    clear_deadline: bool,
    if_rev: Option<String>,
}

pub(super) fn plan(transaction: &mut Transaction, arguments: SetPlanning) -> Result<Changed> {
    let SetPlanning { uri, if_rev, keep_time, .. } = &arguments;
    let scheduled =
        Replan::new("scheduled", arguments.scheduled.as_deref(), arguments.clear_scheduled)?;
    let deadline =
        Replan::new("deadline", arguments.deadline.as_deref(), arguments.clear_deadline)?;
    if let (Replan::Keep, Replan::Keep) = (&scheduled, &deadline) {
        let known = ["scheduled", "deadline", "clear_scheduled", "clear_deadline"];
        return Err(invalid("Nothing to change").suggest(known));
    }
    if let Some(task) = checkbox::target(transaction, uri, if_rev.as_deref())? {
        return Ok(Changed::from(&checkbox::plan(transaction, &task, [scheduled, deadline])?));
    }
    let node = target::task(transaction, uri, if_rev.as_deref())?;
    let old = node.document().planning(node.index);
    let planning = Planning {
        scheduled: scheduled.for_org(old.scheduled, *keep_time)?,
        deadline: deadline.for_org(old.deadline, *keep_time)?,
    };
    let location = transaction.command(commands::set_planning(&node.location(), &planning))?;
    Changed::at(transaction, &location)
}
