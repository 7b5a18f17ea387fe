//! `org-add-todo` and `org-edit-headline`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::moving::{End, child_place, end_place};
use super::state::planned;
use super::{ensure_title, org_target, reply, words};
use crate::editor::commands::{self, DrawerEdit, LineEdit, NewEntry, Planning};
use crate::error::{Result, invalid};
use crate::index::Node;
use crate::transaction::Transaction;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Add {
    title: String,
    /// A file's uri for the top level
    parent_uri: String,
    /// Such as TODO; without it, a plain heading
    todo_state: Option<String>,
    #[serde(default)]
    tags: Vec<String>,
    body: Option<String>,
    priority: Option<String>,
    /// As in org-set-planning
    scheduled: Option<String>,
    deadline: Option<String>,
    #[serde(default)]
    properties: Map<String, Value>,
    position: Option<End>,
    /// The sibling to follow
    after_uri: Option<String>,
    if_rev: Option<String>,
}

pub(super) fn add(transaction: &mut Transaction, arguments: Add) -> Result<Value> {
    let parent = org_target(transaction, &arguments.parent_uri, arguments.if_rev.as_deref())?;
    let place =
        child_place(transaction, &parent, arguments.position, arguments.after_uri.as_deref())?;
    let place = place.unwrap_or_else(|| end_place(&parent, End::End));
    let state = words::state(&parent.note, arguments.todo_state.as_deref().unwrap_or_default())?;
    let body = parent.document().with_own_line_ends(arguments.body.as_deref().unwrap_or_default());
    let body = body.trim_end_matches('\n');
    let section = words::as_section(transaction, body);
    words::ensure_paired(&section, None)?;
    let entry = NewEntry {
        title: words::title(&parent.note, &arguments.title)?,
        state: (!state.is_empty()).then_some(state),
        line: LineEdit {
            priority: arguments.priority.as_deref().map(words::priority).transpose()?,
            add_tags: words::tags(&arguments.tags)?,
            ..LineEdit::default()
        },
        planning: Planning {
            scheduled: planned("scheduled", arguments.scheduled.as_deref(), false, None)?,
            deadline: planned("deadline", arguments.deadline.as_deref(), false, None)?,
        },
        drawer: DrawerEdit {
            properties: words::properties(transaction, &arguments.properties, None)?,
            ensure_id: true,
        },
        body: (!body.trim().is_empty()).then_some(body),
    };
    let file = &parent.note.path;
    let added = transaction.command(commands::add_headline(file, &place, &entry))?;
    // The body may have children of its own, but how deep they must be is known only now.
    let headings = &section.outline.headings;
    if let Some(index) = (1..headings.len()).find(|&index| headings[index].level <= added.level) {
        return Err(words::unasked_headline(section.heading_line(index)));
    }
    reply(transaction, &added.location, json!({"file": file}))
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Edit {
    uri: String,
    current_title: Option<String>,
    new_title: Option<String>,
    #[serde(default)]
    add_tags: Vec<String>,
    #[serde(default)]
    remove_tags: Vec<String>,
    /// "" removes it
    priority: Option<String>,
    /// null removes one
    #[serde(default)]
    properties: Map<String, Value>,
    #[serde(default)]
    ensure_id: bool,
    if_rev: Option<String>,
}

pub(super) fn edit(transaction: &mut Transaction, arguments: Edit) -> Result<Value> {
    let node = org_target(transaction, &arguments.uri, arguments.if_rev.as_deref())?;
    ensure_title(&node, arguments.current_title.as_deref())?;
    let (add, remove) = (words::tags(&arguments.add_tags)?, words::tags(&arguments.remove_tags)?);
    if let Some(tag) = add.iter().find(|tag| remove.contains(tag)) {
        return Err(invalid(format!("The tag {tag} is both added and removed")));
    }
    let title = arguments.new_title.as_deref().map(|title| words::title(&node.note, title));
    let priority = arguments.priority.as_deref().map(words::priority).transpose()?;
    let id = node.document().id(node.index);
    let properties = words::properties(transaction, &arguments.properties, id.as_deref())?;
    let changes_line = title.is_some() || priority.is_some() || add.len() + remove.len() > 0;
    if !changes_line && properties.is_empty() && !arguments.ensure_id {
        let known = ["new_title", "add_tags", "remove_tags", "priority", "properties", "ensure_id"];
        return Err(invalid("Nothing to change").suggest(known));
    }
    let drawer = DrawerEdit { properties, ensure_id: arguments.ensure_id };
    let Some(index) = node.index else {
        if changes_line {
            return Err(invalid("Of a whole file, this changes only `properties` and the ID")
                .suggest(["Set its #+title: or #+filetags: with patch_content"]));
        }
        transaction.command(commands::edit_file_properties(&node.note.path, &drawer))?;
        return Ok(transaction.describe(&Node::new(&transaction.note(&node.note.path)?, None)));
    };
    if priority == Some("") && title.is_none() && node.document().headline(index).keyword.is_none()
    {
        words::ensure_title_may_lead(&node.note, index)?;
    }
    // To `org-edit-headline`, COMMENT is part of the title.
    let comment = if node.document().headline(index).commented { "COMMENT " } else { "" };
    let title = title.transpose()?.map(|title| format!("{comment}{title}"));
    let line = LineEdit { title, priority, add_tags: add, remove_tags: remove };
    let location =
        transaction.command(commands::edit_headline(&node.location(), &line, &drawer))?;
    reply(transaction, &location, json!({}))
}
