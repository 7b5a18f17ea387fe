//! `org-update-todo-state` and `org-set-planning`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::date::Date;
use super::{clock, headline_target, reply, words};
use crate::editor::commands::{self, Blocker, PlannedDate, Planning};
use crate::error::{Code, Error, Result, invalid};
use crate::index::{Node, Workspace};
use crate::org::blocks;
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

impl Blocker {
    /// The visible headline that Org means: one below `node`, or else the nearest above it.
    fn find(&self, node: &Node, index: usize) -> Option<Node> {
        let named = self.headline.as_deref()?.trim_start_matches('*').split_whitespace();
        let document = node.document();
        let mut candidates = document.outline.descendants(node.index).chain((0..index).rev());
        let is_named = |&other: &usize| {
            document.heading_line(other).split_whitespace().skip(1).eq(named.clone())
        };
        Some(Node::new(&node.note, Some(candidates.find(is_named)?)))
    }

    fn explain(&self, workspace: &Workspace, node: &Node, index: usize) -> Error {
        let blocked =
            |by: &str| Code::Blocked.error(format!("`{}` is blocked by {by}", node.title()));
        match self.find(node, index) {
            Some(blocker) => {
                let uri = workspace.uri(&blocker);
                blocked(&format!("`{}`, which is not done", blocker.title()))
                    .suggest([format!("Finish {uri} first")])
                    .detail("blocker", uri)
            }
            None if self.checkboxes => {
                blocked("its unticked checkboxes").suggest(["Tick them first, with org-edit-body"])
            }
            None => blocked("a dependency in the user's settings, or on an entry out of sight")
                .suggest(["Ask the user to look at it in Emacs"]),
        }
    }
}

/// `text` as a log note, which may go in a drawer.
fn log_note(workspace: &Workspace, text: &str) -> Result<String> {
    words::ensure_short("A note", text)?;
    let text = text.trim().replace("\r\n", "\n");
    if text.lines().any(blocks::is_drawer_end) {
        return Err(Code::StructureViolation
            .error("A line `:END:` in the note would close the drawer that holds it"));
    }
    words::ensure_paired(
        &words::as_section(workspace, &format!(" {}", text.replace('\n', "\n "))),
        None,
    )?;
    Ok(text)
}

pub(super) fn update(transaction: &mut Transaction, arguments: Update) -> Result<Value> {
    let (node, index) = headline_target(transaction, &arguments.uri, arguments.if_rev.as_deref())?;
    let previous = node.document().headline(index).keyword.unwrap_or_default();
    if let Some(expected) = arguments.current_state.filter(|state| state.trim() != previous) {
        return Err(Code::Stale
            .error(format!("The state of `{}` is \"{previous}\", not \"{expected}\"", node.title()))
            .suggest(["Read it again with org-read-headline"]));
    }
    let state = words::state(&node.note, &arguments.new_state)?;
    if state.is_empty() && node.document().headline(index).priority.is_none() {
        words::ensure_title_may_lead(&node.note, index)?;
    }
    let note = arguments.note.map(|note| log_note(transaction, &note)).transpose()?;
    let at = arguments.at.map(|at| Date::past(transaction, "at", &at)).transpose()?;
    clock::resume_if_within(transaction, &node)?;

    let (note, at) = (note.filter(|note| !note.is_empty()), at.map(|at| at.input()));
    let changed = transaction.command(commands::set_state(
        &node.location(),
        state,
        note.as_deref(),
        at.as_deref(),
    ))?;
    if let Some(blocker) = changed.blocked {
        return Err(blocker.explain(transaction, &node, index));
    }
    let result =
        json!({"previous_state": previous, "new_state": state, "repeated": changed.repeated});
    let mut result = reply(transaction, &changed.location, result)?;
    if let Some(todo) = result.get("todo") {
        result["new_state"] = todo.as_str().unwrap_or_default().into();
    }
    Ok(result)
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Plan {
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

/// What is to become of the stamp `name`, which is `old` now.
pub(super) fn planned(
    name: &str,
    date: Option<&str>,
    clear: bool,
    old: Option<&str>,
) -> Result<Option<PlannedDate>> {
    match (date, clear) {
        (None, false) => Ok(None),
        (None, true) => Ok(Some(PlannedDate::default())),
        (Some(date), false) => Date::parse(name, date)?.replacing(old).map(Some),
        (Some(_), true) => Err(invalid(format!("Give `{name}` or `clear_{name}`, not both"))),
    }
}

pub(super) fn plan(transaction: &mut Transaction, arguments: Plan) -> Result<Value> {
    let Plan { uri, scheduled, deadline, clear_scheduled, clear_deadline, if_rev } = arguments;
    let (node, _) = headline_target(transaction, &uri, if_rev.as_deref())?;
    let old = node.document().planning(node.index);
    let scheduled = planned("scheduled", scheduled.as_deref(), clear_scheduled, old.scheduled)?;
    let deadline = planned("deadline", deadline.as_deref(), clear_deadline, old.deadline)?;
    if scheduled.is_none() && deadline.is_none() {
        return Err(invalid("Nothing to change").suggest([
            "scheduled",
            "deadline",
            "clear_scheduled",
            "clear_deadline",
        ]));
    }
    let planning = Planning { scheduled, deadline };
    let location = transaction.command(commands::set_planning(&node.location(), &planning))?;
    reply(transaction, &location, json!({}))
}
