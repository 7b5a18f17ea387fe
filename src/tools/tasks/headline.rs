//! `org-add-todo` and `org-edit-headline`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::moving::{End, Place};
use super::state::planned;
use super::{Whereabouts, command, ensure_title, org_target, words};
use crate::error::{Result, invalid};
use crate::index::{Node, Workspace};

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

#[derive(Deserialize)]
struct Added {
    #[serde(flatten)]
    whereabouts: Whereabouts,
    level: usize,
}

pub(super) fn add(workspace: &Workspace, arguments: Add) -> Result<Value> {
    let parent = org_target(workspace, &arguments.parent_uri, arguments.if_rev.as_deref())?;
    let place =
        Place::under(workspace, &parent, arguments.position, arguments.after_uri.as_deref())?;
    let place = place.unwrap_or_else(|| Place::at(&parent, End::End));
    let state = words::state(&parent.note, arguments.todo_state.as_deref().unwrap_or_default())?;
    let body = parent.document().with_own_line_ends(arguments.body.as_deref().unwrap_or_default());
    let body = body.trim_end_matches('\n');
    let section = words::as_section(workspace, body);
    words::ensure_paired(&section, None)?;
    let entry = json!({
        "title": words::title(&parent.note, &arguments.title)?,
        "state": (!state.is_empty()).then_some(state),
        "priority": arguments.priority.as_deref().map(words::priority).transpose()?,
        "add_tags": words::tags(&arguments.tags)?,
        "scheduled": planned("scheduled", arguments.scheduled.as_deref(), false, None)?,
        "deadline": planned("deadline", arguments.deadline.as_deref(), false, None)?,
        "properties": words::properties(workspace, &arguments.properties, None)?,
        "body": (!body.trim().is_empty()).then_some(body),
    });
    let file = json!(parent.note.path);
    let added: Added =
        workspace.ask("org-mcp--add-headline", &[file.clone(), json!(place), entry])?;
    // The body may have children of its own, but how deep they must be is known only now.
    let headings = &section.outline.headings;
    if let Some(index) = (1..headings.len()).find(|&index| headings[index].level <= added.level) {
        return Err(words::unasked_headline(section.heading_line(index)));
    }
    added.whereabouts.reply(workspace, json!({"file": file}))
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

pub(super) fn edit(workspace: &Workspace, arguments: Edit) -> Result<Value> {
    let node = org_target(workspace, &arguments.uri, arguments.if_rev.as_deref())?;
    ensure_title(&node, arguments.current_title.as_deref())?;
    let (add, remove) = (words::tags(&arguments.add_tags)?, words::tags(&arguments.remove_tags)?);
    if let Some(tag) = add.iter().find(|tag| remove.contains(tag)) {
        return Err(invalid(format!("The tag {tag} is both added and removed")));
    }
    let title = arguments.new_title.as_deref().map(|title| words::title(&node.note, title));
    let priority = arguments.priority.as_deref().map(words::priority).transpose()?;
    let id = node.document().id(node.index);
    let properties = words::properties(workspace, &arguments.properties, id.as_deref())?;
    let changes_line = title.is_some() || priority.is_some() || add.len() + remove.len() > 0;
    if !changes_line && properties.is_empty() && !arguments.ensure_id {
        let known = ["new_title", "add_tags", "remove_tags", "priority", "properties", "ensure_id"];
        return Err(invalid("Nothing to change").suggest(known));
    }
    let mut changes = json!({"properties": properties, "ensure_id": arguments.ensure_id});
    let Some(index) = node.index else {
        if changes_line {
            return Err(invalid("Of a whole file, this changes only `properties` and the ID")
                .suggest(["Set its #+title: or #+filetags: with patch_content"]));
        }
        workspace
            .editor
            .call("org-mcp--edit-file-properties", &[json!(node.note.path), changes])?;
        return Ok(workspace.describe(&Node::new(&workspace.open(&node.note.path)?, None)));
    };
    if priority == Some("") && title.is_none() && node.document().headline(index).keyword.is_none()
    {
        words::ensure_title_may_lead(&node.note, index)?;
    }
    // To `org-edit-headline`, COMMENT is part of the title.
    let comment = if node.document().headline(index).commented { "COMMENT " } else { "" };
    changes["title"] = json!(title.transpose()?.map(|title| format!("{comment}{title}")));
    changes["priority"] = json!(priority);
    (changes["add_tags"], changes["remove_tags"]) = (json!(add), json!(remove));
    command::<Whereabouts>(workspace, "org-mcp--edit-headline", &node, &[changes])?
        .reply(workspace, json!({}))
}
