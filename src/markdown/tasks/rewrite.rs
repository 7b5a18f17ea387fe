//! A task's line with another status or other fields, and the line of its next occurrence.
//!
//! The Tasks plugin writes a whole line anew. Here, whatever is not asked for stays as it is.

use jiff::civil::Date;

use super::fields::{Key, Style};
use super::recurrence::Rule;
use super::task::{Status, Task};
use crate::error::{Result, invalid};
use crate::text::{self, Edit, clip};

/// What is to be different on a task's line.
#[derive(Default)]
pub struct Change {
    pub status: Option<Status>,
    pub title: Option<String>,
    /// A key without a value is removed.
    pub fields: Vec<(Key, Option<String>)>,
}

impl Task {
    /// Its line after `change`. New fields are written as its others are, or else in `style`.
    pub fn changed(&self, text: &str, change: &Change, style: Style) -> String {
        self.changed_up_to(self.line.end, text, change, style)
    }

    fn changed_up_to(&self, end: usize, text: &str, change: &Change, style: Style) -> String {
        let style = self.style().unwrap_or(style);
        let mut edits =
            Vec::from_iter(change.status.map(|it| Edit::replace(self.mark.clone(), it.mark())));
        if let Some(title) = &change.title {
            // The title goes first, and the fields follow it in their order.
            let mut done = self.mark.end + 1;
            let starts = self.fields.iter().map(|field| field.span.clone());
            for (nth, span) in
                starts.chain(std::iter::once(self.words.end..self.words.end)).enumerate()
            {
                let gap = if span.start == self.words.start && !span.is_empty() { " " } else { "" };
                let new = if nth == 0 { format!(" {title}{gap}") } else { String::new() };
                edits.push(Edit::replace(done..span.start.max(done), new));
                done = span.end;
            }
        }
        let mut fields = Vec::from_iter(&change.fields);
        fields.sort_by_key(|(key, _)| *key);
        for (key, value) in fields {
            let count = edits.len();
            edits.extend(self.fields.iter().filter(|old| old.key == *key).map(|old| match value {
                Some(value) => Edit::replace(old.value.clone(), old.style.value(*key, value)),
                None => Edit::replace(old.span.clone(), ""),
            }));
            if let Some(value) = value.as_ref().filter(|_| edits.len() == count) {
                let next = self.fields.iter().find(|old| old.is_trailing && old.key > *key);
                let at = next.map_or(self.words.end, |next| next.span.start);
                let field = style.field(*key, value);
                // A field that begins the words has no blank of its own before it.
                let is_first = next.is_some() && at == self.words.start && change.title.is_none();
                let field = if is_first { format!("{} ", field.trim_start()) } else { field };
                edits.push(Edit::insert(at, field));
            }
        }
        edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
        for Edit { range, .. } in &mut edits {
            *range = range.start - self.line.start..range.end - self.line.start;
        }
        text::apply(&text[self.line.start..end], &edits)
    }

    /// The line of its next occurrence, if it recurs and is done on the day `done`.
    pub fn next_occurrence(&self, text: &str, done: Date) -> Result<Option<String>> {
        let rule = self.value(text, Key::Repeat);
        if self.unread(text, Key::Repeat).is_some_and(|rest| Rule::is_meant(&rest)) {
            return Err(invalid(format!(
                "The recurrence of `{}` cannot be followed, so the task stays as it was",
                clip(&self.title(text), 200)
            ))
            .suggest([
                "A rule has only words and numbers, and only fields and tags may follow it",
            ]));
        }
        let Some(rule) = rule.filter(|rule| Rule::is_meant(rule)) else { return Ok(None) };
        let rule = Rule::parse(rule)?;
        let mut dates = Vec::new();
        for (key, value) in Key::PLANNING.map(|key| (key, self.value(text, key))) {
            let Some(value) = value else { continue };
            let date = self.date(text, key).ok_or_else(|| {
                let value = clip(value, 80);
                invalid(format!("The task cannot recur from `{value}`, which is no date"))
                    .suggest(["Correct that date first"])
            })?;
            dates.push((key, date, value));
        }
        // The plugin gives the new task no ID, no dependencies and no dates of the old one's life.
        let dropped = [Key::Id, Key::DependsOn, Key::Created, Key::Cancelled, Key::Done];
        let mut fields = Vec::from(dropped.map(|key| (key, None)));
        if let Some(&(_, reference, _)) = dates.first() {
            let shift = rule.next(reference, done)?.duration_since(reference);
            for (key, date, value) in dates {
                let next = date.checked_add(shift).map_err(|_| rule.never())?;
                fields.push((key, Some(value.replacen(&date.to_string(), &next.to_string(), 1))));
            }
        }
        let change = Change { status: Some(Status::Todo), title: None, fields };
        Ok(Some(self.changed_up_to(self.words.end, text, &change, Style::Emoji)))
    }

    /// What goes before the box of a new task on the line below its item.
    pub fn sibling_prefix(&self, text: &str) -> String {
        let bullet = &text[self.bullet.clone()];
        let (digits, sign) = bullet.split_at(bullet.len() - 1);
        let number = digits.parse::<u32>().map(|number| (number + 1).to_string());
        let gap = Self::indent_for(&text[self.bullet.end..self.mark.start - 1]);
        format!(
            "{}{}{sign}{gap}",
            Self::indent_for(&text[self.line.start..self.bullet.start]),
            number.unwrap_or_default()
        )
    }

    /// What goes before the box on its own line.
    pub fn prefix<'a>(&self, text: &'a str) -> &'a str {
        &text[self.line.start..self.mark.start - 1]
    }

    /// What goes before a line that is nested in its item.
    pub fn inner_indent(&self, text: &str) -> String {
        Self::indent_for(self.prefix(text))
    }

    /// The `prefix` of a line, with blanks in place of its bullets.
    pub fn indent_for(prefix: &str) -> String {
        prefix.replace(|c| !matches!(c, '\t' | '>'), " ")
    }
}
