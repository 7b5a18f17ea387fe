//! Changing a Markdown checkbox task, as the Tasks plugin does with its default settings.

use jiff::civil;
use serde_json::{Map, Value};

use super::state::Replan;
use super::validate;
use crate::dates::Date;
use crate::document::verify::Headings;
use crate::document::{Document, Format};
use crate::error::{Code, Result, invalid};
use crate::markdown::tasks::recurrence::Rule;
use crate::markdown::tasks::{self, Change, Key, Priority, Status, Style, Task};
use crate::org::timestamp::Day;
use crate::text::{Edit, clip, line_end, names, range_in};
use crate::transaction::{OpenOptions, Transaction};
use crate::workspace::address::Address;
use crate::workspace::checkbox::{Checkbox, own_tags};
use crate::workspace::{Note, Workspace};

type Fields = Vec<(Key, Option<String>)>;

/// The task at `uri`, with its file opened and its `rev` checked. None if that is no task's address.
pub fn target(
    transaction: &mut Transaction,
    uri: &str,
    if_rev: Option<&str>,
) -> Result<Option<Checkbox>> {
    let address = Address::parse(uri)?;
    if !Checkbox::may_be_at(&address) {
        return Ok(None);
    }
    transaction.open(&transaction.file_of(&address)?, OpenOptions::default())?;
    let Some(checkbox) = transaction.locate_checkbox(uri)? else { return Ok(None) };
    // Reading a task gives its section, so that section's `rev` is taken too.
    checkbox
        .section()
        .ensure_rev(if_rev.filter(|rev| *rev != checkbox.task().rev(checkbox.text())))?;
    Ok(Some(checkbox))
}

pub fn status(keyword: &str) -> Result<Status> {
    Status::parse(keyword).ok_or_else(|| {
        invalid(format!("`{}` is not a state of a checkbox task", clip(keyword, 80)))
            .suggest(Status::KEYWORDS)
    })
}

/// How a task without fields gets its first: as the first one in its note that has any.
pub(super) fn style_of(note: &Note) -> Style {
    note.tasks().iter().find_map(Task::style).unwrap_or(Style::Emoji)
}

/// The end of the line of `task`. Only a file with mixed line ends has a CR in its text.
pub(super) fn newline<'a>(text: &'a str, task: &Task) -> &'a str {
    if text[task.line.end..].starts_with("\r\n") { "\r\n" } else { "\n" }
}

/// A caller's `text` as lines that each begin with a newline and `indent`.
pub(super) fn indented(text: &str, indent: &str, newline: &str) -> String {
    let line = |line: &str| format!("{newline}{}", format!("{indent}{line}").trim_end());
    text.trim_start_matches(['\r', '\n']).trim_end().lines().map(line).collect()
}

/// The end of the last line of the item of `task`, before its newline.
pub fn item_end(text: &str, task: &Task) -> usize {
    text[..task.end].trim_end_matches(['\r', '\n']).len().max(task.line.end)
}

/// The task whose line begins at `offset` of the `note` that a write has made.
pub fn written_at(note: &std::sync::Arc<Note>, offset: usize) -> Result<Checkbox> {
    Checkbox::at(note, offset).ok_or_else(|| {
        Code::StructureViolation
            .error("The line would not be a task there: it would be code, a comment or prose")
            .suggest(["Close any fence or comment above it, or choose another place"])
    })
}

/// Gives the task the `change`, puts the line `above` above it, and nests `note` in it as an item.
fn write(
    transaction: &mut Transaction,
    checkbox: &Checkbox,
    change: &Change,
    above: Option<&str>,
    note: Option<&str>,
) -> Result<Checkbox> {
    let (task, text) = (checkbox.task(), checkbox.text());
    let newline = newline(text, task);
    let above = above.map(|line| format!("{line}{newline}")).unwrap_or_default();
    let line = task.changed(text, change, style_of(&checkbox.note));
    let mut edits = vec![
        Edit::insert(task.line.start, &above),
        Edit::replace(task.line.clone(), line).trimmed(text),
    ];
    if let Some(note) = note.map(str::trim).filter(|note| !note.is_empty()) {
        validate::ensure_short("A note", note)?;
        let item = format!("- {}", note.replace('\n', "\n  "));
        edits.push(Edit::insert(
            item_end(text, task),
            indented(&item, &task.inner_indent(text), newline),
        ));
    }
    edits.retain(|edit| !edit.range.is_empty() || !edit.text.is_empty());
    let applied = transaction.apply(&checkbox.note, &edits, Headings::Keep)?;
    written_at(&applied.note, task.line.start + above.len())
}

/// A task after a change of its status.
pub struct Outcome {
    /// Absent if the task asked to be deleted when it is done.
    pub task: Option<Checkbox>,
    pub next: Option<Checkbox>,
}

/// Gives the task the `status`, as of the day `at`, and nests `note` in it.
pub fn set_status(
    transaction: &mut Transaction,
    checkbox: &Checkbox,
    status: Status,
    note: Option<&str>,
    at: Option<&str>,
) -> Result<Outcome> {
    let (task, text, today) = (checkbox.task(), checkbox.text(), transaction.editor.today()?);
    let day = at.map(|at| today.day_of(&Date::moment("at", at)?.in_the_past(today.day.date())));
    let day = day.unwrap_or(Ok(today.day))?.date();
    if task.status(text) == status {
        let change =
            Change { status: (status == Status::Todo).then_some(status), ..Change::default() };
        return Ok(Outcome {
            task: Some(write(transaction, checkbox, &change, None, note)?),
            next: None,
        });
    }
    let is_dated = at.is_some() || task.keys().any(|key| key >= Key::Created || key == Key::Repeat);
    let change = Change {
        status: Some(status),
        title: None,
        fields: closing(status, is_dated.then_some(day)),
    };
    if status != Status::Done {
        return Ok(Outcome {
            task: Some(write(transaction, checkbox, &change, None, note)?),
            next: None,
        });
    }
    let next = task.next_occurrence(text, day)?;
    if let (None, Some(rule)) = (&next, task.value(text, Key::Repeat)) {
        let rule = clip(rule, 200);
        transaction.warn(format!(
            "The task did not recur: `{rule}` does not begin with `every`, so it is no rule"
        ));
    }
    if task.value(text, Key::OnCompletion).is_some_and(|it| it.eq_ignore_ascii_case("delete")) {
        if note.is_none() && item_end(text, task) == task.line.end {
            return delete(transaction, checkbox, next);
        }
        transaction
            .warn("The task asks to be deleted, but is kept for the lines nested in it".into());
    }
    let done = write(transaction, checkbox, &change, next.as_deref(), note)?;
    let next = next.map(|_| written_at(&done.note, task.line.start)).transpose()?;
    Ok(Outcome { task: Some(done), next })
}

/// The fields that say on which `day` a task got its `status`.
pub(super) fn closing(status: Status, day: Option<civil::Date>) -> Fields {
    let dates = [(Key::Cancelled, Status::Cancelled), (Key::Done, Status::Done)];
    dates.map(|(key, own)| (key, day.filter(|_| own == status).map(|day| day.to_string()))).into()
}

/// Removes the task's line, or puts the line of its `next` occurrence in its place.
fn delete(
    transaction: &mut Transaction,
    checkbox: &Checkbox,
    next: Option<String>,
) -> Result<Outcome> {
    let line = checkbox.task().line.clone();
    let edit = match &next {
        Some(next) => Edit::replace(line.clone(), next),
        None => Edit::replace(line.start..line_end(checkbox.text(), line.end), ""),
    };
    let note = transaction.apply(&checkbox.note, &[edit], Headings::Keep)?.note;
    Ok(Outcome { task: None, next: next.map(|_| written_at(&note, line.start)).transpose()? })
}

/// The fields for a new scheduled date and deadline. `old` gives the present ones.
pub(super) fn planning(
    workspace: &Workspace,
    dates: [Replan; 2],
    old: impl Fn(Key) -> Option<civil::Date>,
) -> Result<Fields> {
    let mut fields = Fields::new();
    for (key, replan) in [Key::Scheduled, Key::Due].into_iter().zip(dates) {
        match replan {
            Replan::Keep => {}
            Replan::Clear => fields.push((key, None)),
            Replan::Set(date) => {
                fields.push((key, Some(day_of(workspace, &date, old(key))?)));
                if let Some(repeater) = date.repeater() {
                    fields.retain(|(key, _)| *key != Key::Repeat);
                    fields.push((Key::Repeat, Some(rule_for(repeater)?)));
                }
            }
        }
    }
    Ok(fields)
}

fn day_of(workspace: &Workspace, date: &Date, old: Option<civil::Date>) -> Result<String> {
    if date.has_time() || date.has_warning() {
        return Err(invalid("A checkbox task's date is a day, with no time or warning")
            .suggest(["Give the day alone, and put any time in the title"]));
    }
    let day = match old.filter(|_| date.counts_from_old()) {
        Some(old) => Day::of(date.day(old.into())?),
        None => workspace.editor.today()?.day_of(date)?,
    };
    Ok(day.to_string())
}

/// The Tasks plugin's rule for one of Org's repeaters.
fn rule_for(repeater: &str) -> Result<String> {
    let interval = repeater.trim_start_matches(['.', '+']);
    let (count, unit) = interval.split_at(interval.len() - 1);
    let unit = ["day", "week", "month", "year"].into_iter().find(|name| name.starts_with(unit));
    let every = match (count.parse::<u16>(), unit) {
        (Ok(1), Some(unit)) => format!("every {unit}"),
        (Ok(count @ 2..), Some(unit)) => format!("every {count} {unit}s"),
        _ => {
            return Err(invalid(format!("A checkbox task cannot repeat by {repeater}"))
                .suggest(["+1w", ".+3d"]));
        }
    };
    Ok(if repeater.starts_with('.') { every + " when done" } else { every })
}

/// Sets or clears the task's scheduled date and its deadline.
pub fn plan(
    transaction: &mut Transaction,
    checkbox: &Checkbox,
    dates: [Replan; 2],
) -> Result<Checkbox> {
    let (task, text) = (checkbox.task(), checkbox.text());
    let fields = planning(transaction, dates, |key| task.date(text, key))?;
    let is_dated = |rest: &String| rest.starts_with(|c: char| c.is_ascii_digit());
    if let Some(rest) = fields.iter().filter_map(|(key, _)| task.unread(text, *key)).find(is_dated)
    {
        transaction.warn(format!(
            "The task's title still has a date that is not read: {}",
            clip(&rest, 80)
        ));
    }
    let planned =
        write(transaction, checkbox, &Change { fields, ..Change::default() }, None, None)?;
    warn_of_undated_rule(transaction, &planned);
    Ok(planned)
}

pub(super) fn warn_of_undated_rule(transaction: &mut Transaction, checkbox: &Checkbox) {
    let (task, text) = (checkbox.task(), checkbox.text());
    if task.value(text, Key::Repeat).is_some() && task.planned(text).next().is_none() {
        transaction.warn("The task recurs but has no date, so no agenda will show it".into());
    }
}

/// What a caller may give a task, apart from its state and its two planning dates.
pub struct Details<'a> {
    pub title: Option<&'a str>,
    pub add_tags: &'a [String],
    pub remove_tags: &'a [String],
    /// Empty for none.
    pub priority: Option<&'a str>,
    /// It may have `start` and `repeat`.
    pub properties: &'a Map<String, Value>,
    /// The text to nest in its item.
    pub nested: Option<&'a str>,
}

impl Details<'_> {
    pub(super) fn fields(&self, workspace: &Workspace) -> Result<Fields> {
        let mut fields = Fields::new();
        if let Some(text) = self.priority.map(str::trim) {
            let priority = Priority::parse(text).map(|priority| priority.name().into());
            if priority.is_none() && !text.is_empty() {
                return Err(invalid(format!("`{}` is not a priority", clip(text, 80)))
                    .suggest(Priority::NAMES));
            }
            fields.push((Key::Priority, priority));
        }
        for (name, value) in self.properties {
            let key = [Key::Start, Key::Repeat].into_iter().find(|key| name == key.name());
            let key = key.ok_or_else(|| {
                invalid(format!("A checkbox task has no property `{}`", clip(name, 80)))
                    .suggest(["start", "repeat"])
            })?;
            let checked = |text: String| match key {
                Key::Repeat => Rule::parse(&text).map(|_| text),
                _ => day_of(workspace, &Date::moment(name, &text)?, None),
            };
            let value = (!value.is_null()).then(|| checked(validate::scalar(name, value)?));
            fields.push((key, value.transpose()?));
        }
        Ok(fields)
    }

    /// The new title with the changed tags. `old` is the present one, whose `tags` stay.
    pub(super) fn title(&self, old: &str, tags: &[&str]) -> Result<String> {
        let mut title = validate::line("A title", self.title.unwrap_or(old))?.to_owned();
        if self.title.is_some() && title.trim().is_empty() {
            return Err(invalid("A title cannot be empty"));
        }
        let [added, removed] = [self.add_tags, self.remove_tags].map(bare_tags);
        let (added, removed) = (added?, removed?);
        if let Some(tag) = added.iter().find(|tag| removed.contains(tag)) {
            return Err(invalid(format!("The tag {tag} is both added and removed")));
        }
        let (document, task) = alone(&title)?;
        let mut written = own_tags(&document, &task);
        for tag in written.iter().rev().filter(|tag| removed.iter().any(|it| names::same(it, tag)))
        {
            let range = range_in(&document.text, tag);
            let start = title[..range.start - 1 - PREFIX.len()].trim_end().len();
            title.replace_range(start..range.end - PREFIX.len(), "");
        }
        written.extend(&removed);
        for tag in tags.iter().chain(&added) {
            if !written.iter().any(|other| names::same(other, tag)) {
                title += &format!(" #{tag}");
                written.push(tag);
            }
        }
        Ok(title.trim().into())
    }
}

const PREFIX: &str = "- [ ] ";

/// A note that is one task with this `title`. Fails if part of the title would be read as more than text.
pub(super) fn alone(title: &str) -> Result<(Document, Task)> {
    let document = Document::new(format!("{PREFIX}{title}"), Format::Markdown);
    let scan = |details| tasks::scan(&document.text, &document.outline, details);
    let is_text = |task: &Task| task.keys().next().is_none() && !task.has_block_id(&document.text);
    match document.markdown().map(scan).unwrap_or_default().pop().filter(is_text) {
        Some(task) => Ok((document, task)),
        None => Err(invalid(format!("The title `{}` has a date, a priority, a recurrence or a block ID", clip(title, 200)))
            .suggest(["Give those as `deadline`, `scheduled`, `priority`, or `start` and `repeat` in `properties`"])),
    }
}

/// `tags` without their `#`, if Obsidian would take each for a tag.
fn bare_tags(tags: &[String]) -> Result<Vec<&str>> {
    validate::line("All the tags", &tags.join(" "))?;
    let tags = Vec::from_iter(tags.iter().map(|tag| tag.trim().trim_start_matches('#')));
    for tag in &tags {
        if !alone(&format!("#{tag}"))
            .is_ok_and(|(document, task)| own_tags(&document, &task) == [*tag])
        {
            let tag = clip(tag, 80);
            return Err(invalid(format!(
                "`{tag}` is not a tag: Markdown allows letters, digits and _-/"
            )));
        }
    }
    Ok(tags)
}

/// Gives the task the `details`.
pub fn edit(
    transaction: &mut Transaction,
    checkbox: &Checkbox,
    details: &Details,
) -> Result<Checkbox> {
    let retitles =
        details.title.is_some() || details.add_tags.len() + details.remove_tags.len() > 0;
    let old = checkbox.task().written_title(checkbox.text());
    let title = retitles.then(|| details.title(&old, &checkbox.tags())).transpose()?;
    let fields = details.fields(transaction)?;
    if !retitles && fields.is_empty() && details.nested.is_none_or(|note| note.trim().is_empty()) {
        let known = ["new_title", "add_tags", "remove_tags", "priority", "properties", "note"];
        return Err(invalid("Nothing to change").suggest(known));
    }
    let change = Change { status: None, title: title.filter(|title| *title != old), fields };
    let edited = write(transaction, checkbox, &change, None, details.nested)?;
    if !details.properties.is_empty() {
        warn_of_undated_rule(transaction, &edited);
    }
    Ok(edited)
}
