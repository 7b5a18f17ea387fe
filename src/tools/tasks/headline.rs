//! `org-add-todo` and `org-edit-headline`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::editor::commands::{self, DrawerEdit, LineEdit, NewEntry, Planning};
use crate::error::{Result, invalid};
use crate::tasks::state::planned;
use crate::tasks::target::{self, End};
use crate::tasks::validate;
use crate::text::names;
use crate::tools::summary::{Added, Changed, Summary};
use crate::transaction::Transaction;
use crate::workspace::Node;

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

pub(super) fn add(transaction: &mut Transaction, arguments: Add) -> Result<Added> {
    let parent = target::node(transaction, &arguments.parent_uri, arguments.if_rev.as_deref())?;
    let after_uri = arguments.after_uri.as_deref();
    let place = target::insertion_point(transaction, &parent, arguments.position, after_uri)?;
    let place = place.unwrap_or_else(|| target::at_end(&parent, End::End));
    let state = validate::state(&parent.note, arguments.todo_state.as_deref().unwrap_or_default())?;
    let body = parent.document().with_own_line_ends(arguments.body.as_deref().unwrap_or_default());
    let body = body.trim_end_matches('\n');
    let section = validate::as_section(transaction, body);
    validate::ensure_paired(&section, None)?;
    let entry = NewEntry {
        title: validate::title(&parent.note, &arguments.title)?,
        state: (!state.is_empty()).then_some(state),
        line: LineEdit {
            priority: arguments.priority.as_deref().map(validate::priority).transpose()?,
            add_tags: validate::tags(&arguments.tags)?,
            ..LineEdit::default()
        },
        planning: Planning {
            scheduled: planned("scheduled", arguments.scheduled.as_deref(), false, None)?,
            deadline: planned("deadline", arguments.deadline.as_deref(), false, None)?,
        },
        drawer: DrawerEdit {
            properties: validate::properties(transaction, &arguments.properties, None)?,
            ensure_id: true,
        },
        body: (!body.trim().is_empty()).then_some(body),
    };
    validate::warn_of_unlisted(transaction, &parent.note, &entry.line.add_tags)?;
    let file = &parent.note.path;
    let added = transaction.command(commands::add_headline(file, &place, &entry))?;
    // Headlines in the body must be deeper than the new one, whose level is known only now.
    let mut children = section.outline.headings().skip(1);
    if let Some(index) = children.find(|&index| section.outline[index].level <= added.level) {
        return Err(validate::unasked_headline(section.heading_line(index)));
    }
    Ok(Added { file: file.clone(), headline: Changed::at(transaction, &added.location)? })
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct EditHeadline {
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

pub(super) fn edit(transaction: &mut Transaction, arguments: EditHeadline) -> Result<Changed> {
    let node = target::node(transaction, &arguments.uri, arguments.if_rev.as_deref())?;
    target::ensure_title(&node, arguments.current_title.as_deref())?;
    let (add, remove) =
        (as_spelled(&node, &arguments.add_tags)?, as_spelled(&node, &arguments.remove_tags)?);
    if let Some(tag) = add.iter().find(|tag| remove.contains(tag)) {
        return Err(invalid(format!("The tag {tag} is both added and removed")));
    }
    let title = arguments.new_title.as_deref().map(|title| validate::title(&node.note, title));
    let priority = arguments.priority.as_deref().map(validate::priority).transpose()?;
    let id = node.document().id(node.index);
    let properties = validate::properties(transaction, &arguments.properties, id.as_deref())?;
    let changes_line = title.is_some() || priority.is_some() || add.len() + remove.len() > 0;
    if !changes_line && properties.is_empty() && !arguments.ensure_id {
        let known = ["new_title", "add_tags", "remove_tags", "priority", "properties", "ensure_id"];
        return Err(invalid("Nothing to change").suggest(known));
    }
    let drawer = DrawerEdit { properties, ensure_id: arguments.ensure_id };
    if !node.index.is_heading() {
        if changes_line {
            return Err(invalid("Of a whole file, this changes only `properties` and the ID")
                .suggest(["Set its #+title: or #+filetags: with patch_content"]));
        }
        transaction.command(commands::edit_file_properties(&node.note.path, &drawer))?;
        let file = Node::new(&transaction.note(&node.note.path)?, node.index);
        return Ok(Changed::Headline(Summary::new(transaction, &file).into()));
    }
    let headline = node.document().headline(node.index);
    if priority == Some("") && title.is_none() && headline.keyword.is_none() {
        validate::ensure_title_is_no_state(&node.note, node.index)?;
    }
    // To `org-edit-headline`, COMMENT is part of the title.
    let comment = if headline.commented { "COMMENT " } else { "" };
    let title = title.transpose()?.map(|title| format!("{comment}{title}"));
    validate::warn_of_unlisted(transaction, &node.note, &add)?;
    let line = LineEdit { title, priority, add_tags: add, remove_tags: remove };
    let location =
        transaction.command(commands::edit_headline(&node.location(), &line, &drawer))?;
    Changed::at(transaction, &location)
}

/// The valid `tags`. One that `node` has in another Unicode form gets that form.
fn as_spelled<'a>(node: &'a Node, tags: &'a [String]) -> Result<Vec<&'a str>> {
    let own = node.document().tags(node.index);
    let spelled =
        |tag| own.iter().copied().find(|own| names::plain(own) == names::plain(tag)).unwrap_or(tag);
    Ok(validate::tags(tags)?.into_iter().map(spelled).collect())
}
