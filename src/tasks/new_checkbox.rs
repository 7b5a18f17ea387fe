//! Adding a checkbox task to a Markdown note. It joins the tasks that are there, and is written like them.

use super::checkbox::{self, Details, indented, item_end, newline, written_at};
use super::state::Replan;
use super::target::End;
use super::validate;
use crate::document::Format;
use crate::document::verify::Headings;
use crate::error::{Result, invalid};
use crate::markdown::tasks::{Change, Key, Status, Task};
use crate::patch::{Placement, line, section};
use crate::text::{Edit, NodeIndex};
use crate::transaction::Transaction;
use crate::workspace::address::Address;
use crate::workspace::checkbox::Checkbox;
use crate::workspace::{Node, Note};

pub enum Place {
    Before(Checkbox),
    After(Checkbox),
    /// As the first task that is nested in this one.
    Inside(Checkbox),
    /// In a section that has no task yet.
    Section(Node, End),
}

impl Place {
    pub fn note(&self) -> &Note {
        match self {
            Self::Before(task) | Self::After(task) | Self::Inside(task) => &task.note,
            Self::Section(node, _) => &node.note,
        }
    }
}

/// Where a task goes below `parent_uri`, which may be a task too. None if that is not in Markdown.
pub fn place(
    transaction: &mut Transaction,
    parent_uri: &str,
    if_rev: Option<&str>,
    position: Option<End>,
    after_uri: Option<&str>,
) -> Result<Option<Place>> {
    if Format::of(&transaction.file_of(&Address::parse(parent_uri)?)?) != Format::Markdown {
        return Ok(None);
    }
    let outer = checkbox::target(transaction, parent_uri, if_rev)?;
    let parent = match &outer {
        Some(outer) => outer.section(),
        None => transaction.target(parent_uri, if_rev)?,
    };
    if let Some(uri) = after_uri {
        if position.is_some() {
            return Err(invalid("Give `position` or `after_uri`, not both"));
        }
        let sibling =
            checkbox::target(transaction, uri, None)?.filter(|it| parent.holds(&it.section()));
        let sibling = sibling
            .ok_or_else(|| invalid("`after_uri` must be a checkbox task below `parent_uri`"))?;
        return Ok(Some(Place::After(sibling)));
    }
    let (note, end) = (&parent.note, position.unwrap_or(End::End));
    // A note's end is in its last section, and the section under a lone title is its start too.
    let outline = &note.document.outline;
    let section = match (parent.index, end) {
        (NodeIndex::FILE, _) if !note.tasks_of(NodeIndex::FILE).is_empty() => NodeIndex::FILE,
        (NodeIndex::FILE, End::End) if outer.is_none() => outline.end() - 1,
        (NodeIndex::FILE, End::Start) if outline.children(NodeIndex::FILE).count() == 1 => {
            NodeIndex::FIRST_HEADING
        }
        (section, _) => section,
    };
    let siblings = siblings(&note.document.text, note.tasks_of(section), outer.as_ref());
    let mut siblings = siblings.iter().filter_map(|task| Checkbox::at(note, task.line.start));
    let beside = match end {
        End::Start => siblings.next().map(Place::Before),
        End::End => siblings.next_back().map(Place::After),
    };
    let first =
        || outer.map_or_else(|| Place::Section(Node::new(note, section), end), Place::Inside);
    Ok(Some(beside.unwrap_or_else(first)))
}

/// Those of a section's `tasks` that a new one may join: the children of `outer`, or else the
/// outermost. Those in a quote are someone else's, unless a `todo` callout has the only tasks.
fn siblings<'a>(text: &str, tasks: &'a [Task], outer: Option<&Checkbox>) -> Vec<&'a Task> {
    if let Some(outer) = outer.map(Checkbox::task) {
        let mut children: Vec<&Task> = Vec::new();
        for task in tasks.iter().filter(|it| (outer.line.end..outer.end).contains(&it.line.start)) {
            if children.last().is_none_or(|above| above.end <= task.line.start) {
                children.push(task);
            }
        }
        return children;
    }
    let outermost = tasks.iter().filter(|task| !task.is_nested);
    let (quoted, plain): (Vec<_>, Vec<_>) =
        outermost.partition(|task| task.prefix(text).contains('>'));
    let is_in_todo = |task: &Task| {
        let above = text[..task.line.start].lines().rev().map(str::trim_start);
        let first = above.take_while(|line| line.starts_with('>')).last();
        first.is_some_and(|line| line.to_lowercase().contains("[!todo]"))
    };
    let ends = [quoted.first(), quoted.last()];
    if plain.is_empty() && ends.into_iter().flatten().all(|task| is_in_todo(task)) {
        quoted
    } else {
        plain
    }
}

/// Adds a task at `place`, with the `dates` as its scheduled date and its deadline.
pub fn add(
    transaction: &mut Transaction,
    place: &Place,
    state: Option<&str>,
    details: &Details,
    dates: [Replan; 2],
) -> Result<Checkbox> {
    let (note, neighbour) = match place {
        Place::Before(task) | Place::After(task) | Place::Inside(task) => {
            (&task.note, task.task().style())
        }
        Place::Section(node, _) => (&node.note, None),
    };
    let status = state
        .filter(|state| !state.trim().is_empty())
        .map_or(Ok(Status::Todo), checkbox::status)?;
    let mut fields = checkbox::planning(transaction, dates, |_| None)?;
    let is_dated = !fields.is_empty();
    let more = details.fields(transaction)?;
    if [&fields, &more].iter().all(|fields| fields.iter().any(|(key, _)| *key == Key::Repeat)) {
        return Err(invalid("Give a date with a repeater or the property `repeat`, not both"));
    }
    fields.extend(more);
    let today = transaction.editor.today()?.day.date();
    fields.extend(checkbox::closing(status, is_dated.then_some(today)));
    let (plain, task) = checkbox::alone(&details.title("", &[])?)?;
    let change = Change { status: Some(status), title: None, fields };
    let line =
        task.changed(&plain.text, &change, neighbour.unwrap_or_else(|| checkbox::style_of(note)));
    let (line, body) =
        (&line[task.prefix(&plain.text).len()..], details.nested.unwrap_or_default());
    validate::ensure_short("`body`", body)?;
    let item = |prefix: &str, newline: &str| {
        format!("{prefix}{line}{}", indented(body, &Task::indent_for(prefix), newline))
    };
    insert(transaction, place, item)
}

/// Puts a task at `place`. `item` gives its lines from the prefix of the first and the newline to use.
pub fn insert(
    transaction: &mut Transaction,
    place: &Place,
    item: impl Fn(&str, &str) -> String,
) -> Result<Checkbox> {
    let note = place.note();
    let text = &note.document.text;
    let (edits, start) = match place {
        Place::Before(next) => {
            let (next, newline) = (next.task(), newline(text, next.task()));
            (
                vec![Edit::insert(next.line.start, item(next.prefix(text), newline) + newline)],
                next.line.start,
            )
        }
        Place::After(above) | Place::Inside(above) => {
            let (above, newline) = (above.task(), newline(text, above.task()));
            let prefix = match place {
                Place::After(_) => above.sibling_prefix(text),
                _ => above.inner_indent(text) + "- ",
            };
            let at = item_end(text, above);
            (
                vec![Edit::insert(at, format!("{newline}{}", item(&prefix, newline)))],
                at + newline.len(),
            )
        }
        Place::Section(node, end) => {
            let (document, item) = (&note.document, item("- ", "\n"));
            let plan = match (node.index, end) {
                (NodeIndex::FILE, End::Start) => line::at_start(document, &item),
                (NodeIndex::FILE, End::End) => line::at_end(document, &item),
                (index, End::Start) => {
                    section::plan(document, index, Placement::Start, &item, false)
                }
                (index, End::End) => section::plan(document, index, Placement::End, &item, false),
            }?;
            let start =
                plan.edits.first().map(|edit| edit.range.start + edit.text.find('-').unwrap_or(0));
            (plan.edits, start.unwrap_or_default())
        }
    };
    let added = written_at(&transaction.apply(note, &edits, Headings::Keep)?.note, start)?;
    checkbox::warn_of_undated_rule(transaction, &added);
    Ok(added)
}
