//! Changing a headline's TODO state and its planning dates.

use super::{running_clock, validate};
use crate::dates::Date;
use crate::editor::commands::{self, Blocker, PlannedDate, StateChange};
use crate::error::{Code, Error, Result, invalid};
use crate::org::blocks;
use crate::text::NodeIndex;
use crate::transaction::Transaction;
use crate::workspace::{Node, Workspace};

/// The error for a change of `node` that Org has blocked.
fn blocked(workspace: &Workspace, node: &Node, blocker: &Blocker) -> Error {
    let by = |what: &str| Code::Blocked.error(format!("`{}` is blocked by {what}", node.title()));
    // Org gives only the text of the blocking headline. It is below `node`, or else the nearest above.
    let (document, named) = (node.document(), blocker.headline.as_deref());
    let is_named = |&other: &NodeIndex| {
        let title = document.heading_line(other).split_whitespace().skip(1);
        named.is_some_and(|named| title.eq(named.trim_start_matches('*').split_whitespace()))
    };
    let above = NodeIndex::FIRST_HEADING.until(node.index).rev();
    match document.outline.descendants(node.index).chain(above).find(is_named) {
        Some(index) => {
            let blocker = Node::new(&node.note, index);
            let uri = workspace.uri(&blocker);
            by(&format!("`{}`, which is not done", blocker.title()))
                .suggest([format!("Finish {uri} first")])
                .detail("blocker", uri)
        }
        None if blocker.checkboxes => {
            by("its unticked checkboxes").suggest(["Tick them first, with org-edit-body"])
        }
        None => by("a dependency in the user's settings, or on an entry out of sight")
            .suggest(["Ask the user to look at it in Emacs"]),
    }
}

/// `text` as a log note, which may go in a drawer.
pub fn log_note(workspace: &Workspace, text: &str) -> Result<String> {
    validate::ensure_short("A note", text)?;
    let text = text.trim().replace("\r\n", "\n");
    if text.lines().any(blocks::is_drawer_end) {
        return Err(Code::StructureViolation
            .error("A line `:END:` in the note would close the drawer that holds it"));
    }
    let indented = format!(" {}", text.replace('\n', "\n "));
    validate::ensure_paired(&validate::as_section(workspace, &indented), None)?;
    Ok(text)
}

/// Gives `node` the `state`, which is empty for none. It is logged with the `note`, and as made `at`.
pub fn change(
    transaction: &mut Transaction,
    node: &Node,
    state: &str,
    note: Option<&str>,
    at: Option<&str>,
) -> Result<StateChange> {
    let state = validate::state(&node.note, state)?;
    if state.is_empty() && node.document().headline(node.index).priority.is_none() {
        validate::ensure_title_is_no_state(&node.note, node.index)?;
    }
    let note = note.map(|note| log_note(transaction, note)).transpose()?;
    let at = at.map(|at| validate::past_date(transaction, "at", at)?.for_org()).transpose()?;
    running_clock::resume_if_within(transaction, node)?;

    let note = note.as_deref().filter(|note| !note.is_empty());
    let (location, recount_follows) = (node.location(), transaction.recount_follows);
    let command = commands::set_state(&location, state, note, at.as_deref(), recount_follows);
    let change = transaction.command(command)?;
    match &change.blocked {
        Some(blocker) => Err(blocked(transaction, node, blocker)),
        None => Ok(change),
    }
}

/// What a call asks of one planning date.
pub enum Replan {
    Keep,
    Clear,
    Set(Date),
}

impl Replan {
    /// Reads the arguments `name` and `clear_name`.
    pub fn new(name: &str, date: Option<&str>, clear: bool) -> Result<Self> {
        match (date, clear) {
            (None, false) => Ok(Self::Keep),
            (None, true) => Ok(Self::Clear),
            (Some(_), true) => Err(invalid(format!("Give `{name}` or `clear_{name}`, not both"))),
            (Some(date), false) => Date::parse(name, date).map(Self::Set),
        }
    }

    /// The change as Org's commands take it. `old` is the present time stamp.
    pub fn for_org(self, old: Option<&str>, keep_time: bool) -> Result<Option<PlannedDate>> {
        let date = match self {
            Self::Keep => return Ok(None),
            Self::Clear => return Ok(Some(PlannedDate::default())),
            Self::Set(date) => date.with_time_of(old.filter(|_| keep_time).unwrap_or_default()),
        };
        Ok(Some(PlannedDate { date: Some(date.for_org()?), cookies: date.cookies_replacing(old)? }))
    }
}

/// The date of a new headline, from the argument `name`.
pub fn planned(name: &str, date: Option<&str>) -> Result<Option<PlannedDate>> {
    Replan::new(name, date, false)?.for_org(None, false)
}
