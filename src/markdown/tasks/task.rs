//! One checkbox task: where its parts are in the note, and what they say.

use std::ops::Range;

use jiff::civil::Date;

use super::fields::{Field, Key, Priority, Style};
use crate::text::{self, NodeIndex, single_spaced};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Todo,
    Done,
    Cancelled,
}

impl Status {
    pub const KEYWORDS: [&str; 3] = ["TODO", "DONE", "CANCELLED"];

    pub fn parse(keyword: &str) -> Option<Self> {
        match &*keyword.trim().to_ascii_uppercase() {
            "TODO" => Some(Self::Todo),
            "DONE" => Some(Self::Done),
            "CANCELLED" | "CANCELED" => Some(Self::Cancelled),
            _ => None,
        }
    }

    pub fn keyword(self) -> &'static str {
        Self::KEYWORDS[self as usize]
    }

    /// What is written in the box.
    pub fn mark(self) -> &'static str {
        [" ", "x", "-"][self as usize]
    }
}

/// Its ranges are in the text that each method takes.
#[derive(Clone, Debug)]
pub struct Task {
    /// The section that it is in.
    pub node: NodeIndex,
    /// Its first line, without the line's end.
    pub line: Range<usize>,
    pub bullet: Range<usize>,
    /// The character in its box.
    pub(super) mark: Range<usize>,
    /// What follows the box, without a block ID or the blanks around it.
    pub(super) words: Range<usize>,
    pub(super) fields: Vec<Field>,
    /// The end of the last line of its item, with all that is nested in it.
    pub end: usize,
    /// Whether its item is inside another.
    pub is_nested: bool,
}

impl Task {
    pub fn mark<'a>(&self, text: &'a str) -> &'a str {
        &text[self.mark.clone()]
    }

    /// Any mark that the plugin does not know stands for an open task, and so does `/`.
    pub fn status(&self, text: &str) -> Status {
        match self.mark(text) {
            "x" | "X" => Status::Done,
            "-" => Status::Cancelled,
            _ => Status::Todo,
        }
    }

    /// Its line from the box on.
    pub fn source<'a>(&self, text: &'a str) -> &'a str {
        text[self.mark.start - 1..self.line.end].trim_end()
    }

    /// A short hash of [`Self::source`].
    pub fn rev(&self, text: &str) -> String {
        text::short_hash(self.source(text))
    }

    /// Its words, with their tags and without its fields.
    pub fn title(&self, text: &str) -> String {
        single_spaced(&self.written_title(text))
    }

    /// Its title, with the blanks between the words as they are.
    pub fn written_title(&self, text: &str) -> String {
        let (mut title, mut done) = (String::new(), self.words.start);
        for Field { span, .. } in &self.fields {
            title += &text[done..span.start.max(done)];
            done = span.end;
        }
        (title + &text[done..self.words.end]).trim().into()
    }

    pub fn value<'a>(&self, text: &'a str, key: Key) -> Option<&'a str> {
        let field = self.fields.iter().find(|field| field.key == key)?;
        Some(&text[field.value.clone()])
    }

    /// The keys of its fields, in order.
    pub fn keys(&self) -> impl Iterator<Item = Key> {
        self.fields.iter().map(|field| field.key)
    }

    pub fn date(&self, text: &str, key: Key) -> Option<Date> {
        // Dataview also takes a link to a daily note, and a time after the day.
        self.value(text, key)?.trim_start_matches('[').get(..10)?.parse().ok()
    }

    /// The days on which it is due, is scheduled or starts.
    pub fn planned(&self, text: &str) -> impl Iterator<Item = Date> {
        Key::PLANNING.into_iter().filter_map(|key| self.date(text, key))
    }

    /// The day on which it was done or cancelled.
    pub fn closed(&self, text: &str) -> Option<Date> {
        match self.status(text) {
            Status::Todo => None,
            Status::Done => self.date(text, Key::Done),
            Status::Cancelled => self.date(text, Key::Cancelled),
        }
    }

    pub fn priority(&self, text: &str) -> Option<Priority> {
        Priority::parse(self.value(text, Key::Priority)?)
    }

    pub fn has_block_id(&self, text: &str) -> bool {
        text[self.words.end..self.line.end].trim_start().starts_with('^')
    }

    /// How its last field is written.
    pub fn style(&self) -> Option<Style> {
        self.fields.last().map(|field| field.style)
    }

    /// What follows the emoji of `key`, if that is among its words and is no field.
    pub fn unread(&self, text: &str, key: Key) -> Option<String> {
        let has_emoji = |c| key.emoji().any(|emoji| emoji == c);
        if self.keys().any(|own| own == key) || !text[self.words.clone()].contains(has_emoji) {
            return None;
        }
        let title = self.title(text);
        let rest = title.split_once(has_emoji)?.1;
        Some(rest.trim_start_matches([' ', '\u{fe0f}']).into())
    }

    /// Whether it seems to have a planning date that is not read: one that does not exist, is in
    /// another format, or has prose after it. A template's placeholder does not count.
    pub fn has_unread_date(&self, text: &str) -> bool {
        let is_dated = |value: &str| value.starts_with(|c: char| c.is_ascii_digit());
        Key::PLANNING.into_iter().any(|key| match self.value(text, key) {
            Some(value) => is_dated(value) && self.date(text, key).is_none(),
            None => self.unread(text, key).is_some_and(|rest| is_dated(&rest)),
        })
    }
}
