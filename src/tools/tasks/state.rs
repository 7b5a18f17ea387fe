//! `org-update-todo-state` and `org-set-planning`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::editor::commands::{self, Planning};
use crate::error::{Code, Result, invalid};
use crate::tasks::state::{self, planned};
use crate::tasks::target;
use crate::tools::summary::Changed;
use crate::transaction::Transaction;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Update {
    uri: String,
    /// "" for none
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
    #[serde(flatten)]
    headline: Changed,
}

pub(super) fn update(transaction: &mut Transaction, arguments: Update) -> Result<Updated> {
    let Update { uri, new_state, current_state, note, at, if_rev } = arguments;
    let node = target::headline(transaction, &uri, if_rev.as_deref())?;
    let previous = node.document().headline(node.index).keyword.unwrap_or_default();
    if let Some(expected) = current_state.filter(|state| state.trim() != previous) {
        return Err(Code::Stale
            .error(format!("The state of `{}` is \"{previous}\", not \"{expected}\"", node.title()))
            .suggest(["Read it again with org-read-headline"]));
    }
    let change = state::change(transaction, &node, &new_state, note.as_deref(), at.as_deref())?;
    let headline = Changed::at(transaction, &change.location)?;
    // A task that repeats is open again by now.
    let new_state = match &headline {
        Changed::Headline(summary) => summary.todo.clone().unwrap_or_default(),
        Changed::OutOfReach { .. } => new_state.trim().into(),
    };
    Ok(Updated { previous_state: previous.into(), new_state, repeated: change.repeated, headline })
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct SetPlanning {
    uri: String,
    /// Like 2031-03-04, 2031-03-04 10:00 +1w -2d, +3d or fri (the next, never today). A date alone drops the old time
    scheduled: Option<String>,
    deadline: Option<String>,
    #[serde(default)]
    clear_scheduled: bool,
    #[serde(default)]
    clear_deadline: bool,
    if_rev: Option<String>,
}

pub(super) fn plan(transaction: &mut Transaction, arguments: SetPlanning) -> Result<Changed> {
    let SetPlanning { uri, scheduled, deadline, clear_scheduled, clear_deadline, if_rev } =
        arguments;
    let node = target::headline(transaction, &uri, if_rev.as_deref())?;
    let old = node.document().planning(node.index);
    let scheduled = planned("scheduled", scheduled.as_deref(), clear_scheduled, old.scheduled)?;
    let deadline = planned("deadline", deadline.as_deref(), clear_deadline, old.deadline)?;
    if scheduled.is_none() && deadline.is_none() {
        let known = ["scheduled", "deadline", "clear_scheduled", "clear_deadline"];
        return Err(invalid("Nothing to change").suggest(known));
    }
    let planning = Planning { scheduled, deadline };
    let location = transaction.command(commands::set_planning(&node.location(), &planning))?;
    Changed::at(transaction, &location)
}
