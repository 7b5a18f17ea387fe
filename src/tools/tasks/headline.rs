//! `org-add-todo` and `org-edit-headline`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::editor::commands::{self, DrawerEdit, LineEdit, NewEntry, Planning};
use crate::error::{Code, Result, invalid};
use crate::reorganise::{notes, sections};
use crate::tasks::checkbox::{self, Details};
use crate::tasks::new_checkbox;
use crate::tasks::state::{Replan, log_note, planned};
use crate::tasks::target::{self, End};
use crate::tasks::validate;
use crate::text::names;
use crate::tools::summary::{Added, Changed, Summary};
use crate::transaction::Transaction;
use crate::workspace::Node;
use crate::workspace::checkbox::Checkbox;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Add {
    title: String,
    /// A file's uri for the top level
    parent_uri: String,
    /// Such as TODO; without it, Org gets a plain heading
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
    add_to_parent(transaction, arguments).map_err(|error| match error.code {
        Code::FileNotFound => error
            .suggest(["Make it first with org-create-note, or with org-daily and an empty `text`"]),
        _ => error,
    })
}

fn add_to_parent(transaction: &mut Transaction, arguments: Add) -> Result<Added> {
    if let Some(added) = add_checkbox(transaction, &arguments)? {
        return Ok(Added { file: added.note.path.clone(), headline: Changed::from(&added) });
    }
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
            scheduled: planned("scheduled", arguments.scheduled.as_deref())?,
            deadline: planned("deadline", arguments.deadline.as_deref())?,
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
    /// Added to its log
    note: Option<String>,
    /// Mend the links to its old title
    #[serde(default)]
    update_links: bool,
    if_rev: Option<String>,
}

#[derive(Serialize)]
pub(super) struct Edited {
    #[serde(flatten)]
    headline: Changed,
    #[serde(skip_serializing_if = "Option::is_none")]
    links_updated: Option<usize>,
}

pub(super) fn edit(transaction: &mut Transaction, arguments: EditHeadline) -> Result<Edited> {
    if let Some(edited) = edit_checkbox(transaction, &arguments)? {
        return Ok(Edited { headline: Changed::from(&edited), links_updated: None });
    }
    let node = transaction.target(&arguments.uri, arguments.if_rev.as_deref())?;
    target::ensure_title(&node, arguments.current_title.as_deref())?;
    let checkpoint = arguments.update_links.then(|| transaction.checkpoint());
    let edited = match node.document().org() {
        Some(_) => edit_org(transaction, node.clone(), arguments)?,
        None => Some(edit_markdown(transaction, &node, arguments)?),
    };
    let Some(mut edited) = edited else {
        return Ok(Edited { headline: Changed::OutOfReach { uri: () }, links_updated: None });
    };
    let mut links_updated = None;
    if let Some(checkpoint) = checkpoint {
        let followed = notes::follow_heading(transaction, &checkpoint, &node, &edited)?;
        (edited, links_updated) = (followed.0, Some(followed.1));
    }
    Ok(Edited {
        headline: Changed::Headline(Summary::new(transaction, &edited).into()),
        links_updated,
    })
}

fn edit_markdown(
    transaction: &mut Transaction,
    node: &Node,
    arguments: EditHeadline,
) -> Result<Node> {
    let EditHeadline {
        new_title,
        add_tags,
        remove_tags,
        priority,
        properties,
        ensure_id,
        note,
        ..
    } = arguments;
    let is_title_alone = add_tags.len() + remove_tags.len() + properties.len() == 0
        && priority.is_none()
        && note.is_none()
        && !ensure_id;
    match new_title {
        Some(title) if is_title_alone && node.index.is_heading() => {
            sections::retitle(transaction, node, &title)
        }
        _ => Err(invalid(format!(
            "{} is Markdown, where this changes only a heading's title",
            node.note.file()
        ))
        .suggest([
            "Change tags and fields with patch_content_v2, and a note's title with org-move-note",
        ])),
    }
}

/// Gives the node as it is afterwards, unless a hook has moved it out of the allowed files.
fn edit_org(
    transaction: &mut Transaction,
    node: Node,
    arguments: EditHeadline,
) -> Result<Option<Node>> {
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
    let note = arguments.note.as_deref().map(|note| log_note(transaction, note)).transpose()?;
    let note = note.filter(|note| !note.is_empty());
    if !changes_line && properties.is_empty() && !arguments.ensure_id && note.is_none() {
        let known =
            ["new_title", "add_tags", "remove_tags", "priority", "properties", "ensure_id", "note"];
        return Err(invalid("Nothing to change").suggest(known));
    }
    let drawer = DrawerEdit { properties, ensure_id: arguments.ensure_id };
    if !node.index.is_heading() {
        if changes_line || note.is_some() {
            return Err(invalid("Of a whole file, this changes only `properties` and the ID")
                .suggest(["Set its #+title: or #+filetags: with patch_content"]));
        }
        transaction.command(commands::edit_file_properties(&node.note.path, &drawer))?;
        return Ok(Some(Node::new(&transaction.note(&node.note.path)?, node.index)));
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
    let mut location =
        transaction.command(commands::edit_headline(&node.location(), &line, &drawer))?;
    if let Some(note) = note {
        location = transaction.command(commands::add_note(&location, &note))?;
    }
    target::edited(transaction, &location)
}

/// The valid `tags`. One that `node` has in another Unicode form gets that form.
fn as_spelled<'a>(node: &'a Node, tags: &'a [String]) -> Result<Vec<&'a str>> {
    let own = node.document().tags(node.index);
    let spelled =
        |tag| own.iter().copied().find(|own| names::plain(own) == names::plain(tag)).unwrap_or(tag);
    Ok(validate::tags(tags)?.into_iter().map(spelled).collect())
}

/// Adds a checkbox task, if the parent is in Markdown.
fn add_checkbox(transaction: &mut Transaction, arguments: &Add) -> Result<Option<Checkbox>> {
    let Add { parent_uri, position, after_uri, if_rev, .. } = arguments;
    let place = new_checkbox::place(
        transaction,
        parent_uri,
        if_rev.as_deref(),
        *position,
        after_uri.as_deref(),
    )?;
    let Some(place) = place else { return Ok(None) };
    let details = Details {
        title: Some(&arguments.title),
        add_tags: &arguments.tags,
        remove_tags: &[],
        priority: arguments.priority.as_deref(),
        properties: &arguments.properties,
        nested: arguments.body.as_deref(),
    };
    let dates = [
        Replan::new("scheduled", arguments.scheduled.as_deref(), false)?,
        Replan::new("deadline", arguments.deadline.as_deref(), false)?,
    ];
    new_checkbox::add(transaction, &place, arguments.todo_state.as_deref(), &details, dates)
        .map(Some)
}

/// Edits a checkbox task, if the address is one's.
fn edit_checkbox(
    transaction: &mut Transaction,
    arguments: &EditHeadline,
) -> Result<Option<Checkbox>> {
    let Some(task) = checkbox::target(transaction, &arguments.uri, arguments.if_rev.as_deref())?
    else {
        return Ok(None);
    };
    target::ensure_same_title(task.title(), arguments.current_title.as_deref())?;
    if arguments.ensure_id {
        return Err(invalid("A checkbox task has no Org ID"));
    }
    let details = Details {
        title: arguments.new_title.as_deref(),
        add_tags: &arguments.add_tags,
        remove_tags: &arguments.remove_tags,
        priority: arguments.priority.as_deref(),
        properties: &arguments.properties,
        nested: arguments.note.as_deref(),
    };
    checkbox::edit(transaction, &task, &details).map(Some)
}
