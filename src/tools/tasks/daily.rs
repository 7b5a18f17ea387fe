//! `org-daily`, which reads a day's note or adds to it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::dates::Date;
use crate::error::{Result, invalid};
use crate::tasks::daily::{Addition, Daily};
use crate::tools::pager::{PAGE_BYTES, is_default, within};
use crate::transaction::{DIFF_BYTES, Transaction};
use crate::workspace::address::Address;
use crate::workspace::{Node, Workspace};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    /// Default today; mon is the latest, +mon the next
    date: Option<String>,
    /// "" only makes the note
    text: Option<String>,
    /// For text; made if missing
    heading: Option<String>,
    /// Org: file text as a new entry, by the user's template
    #[serde(default)]
    entry: bool,
    /// Which vault, if several
    folder: Option<String>,
}

pub(super) fn only_reads(arguments: &Value) -> bool {
    arguments["text"].is_null()
}

#[derive(Serialize)]
pub(super) struct Day {
    uri: String,
    date: String,
    exists: bool,
    content: String,
    #[serde(skip_serializing_if = "is_default")]
    rev: Option<String>,
    /// `content` is only the start of the note.
    #[serde(skip_serializing_if = "is_default")]
    shortened: bool,
}

impl Day {
    fn of(workspace: &Workspace, node: &Node, date: String, budget: usize) -> Self {
        let whole = &node.document().text[node.heading().start..node.heading().end];
        let content = within(whole, budget);
        let (uri, rev) = (workspace.uri(node), Some(node.document().subtree_rev(node.index)));
        Self {
            uri,
            date,
            exists: true,
            content: content.into(),
            rev,
            shortened: content.len() < whole.len(),
        }
    }
}

impl Arguments {
    fn find(&self, workspace: &Workspace) -> Result<Daily> {
        let today = workspace.editor.today()?;
        let date = Date::moment("date", self.date.as_deref().unwrap_or("today"))?;
        // Without a sign, `mon` is the latest Monday.
        let day = today.day_of(&date.in_the_past(today.day.date()))?.date();
        if day.year() < 1000 {
            return Err(invalid("That date is too far in the past"));
        }
        Daily::find(workspace, day, self.folder.as_deref())
    }
}

pub(super) fn read(workspace: &Workspace, arguments: Arguments) -> Result<Day> {
    if arguments.heading.is_some() || arguments.entry {
        workspace.warn("`heading` and `entry` only place `text`; this is the whole note".into());
    }
    let daily = arguments.find(workspace)?;
    let date = daily.day.to_string();
    if let Some(node) = daily.node(workspace)? {
        return Ok(Day::of(workspace, &node, date, PAGE_BYTES));
    }
    let file = daily.file().to_string_lossy().into();
    let uri = Address::Path { file, path: Vec::new(), occurrence: None }.to_string();
    Ok(Day { uri, date, exists: false, content: String::new(), rev: None, shortened: false })
}

pub(super) fn add(transaction: &mut Transaction, arguments: Arguments) -> Result<Day> {
    let daily = arguments.find(transaction)?;
    let (date, text) = (daily.day.to_string(), arguments.text.as_deref().unwrap_or_default());
    let addition =
        Addition { text, heading: arguments.heading.as_deref(), as_entry: arguments.entry };
    let node = daily.add(transaction, &addition)?;
    Ok(Day::of(transaction, &node, date, PAGE_BYTES - 4 * DIFF_BYTES))
}
