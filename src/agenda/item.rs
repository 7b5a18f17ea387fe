//! What an agenda lists.

use std::borrow::Cow;

use crate::org::timestamp::{Day, Time};
use crate::text::{clip, single_spaced};
use crate::workspace::checkbox::Checkbox;
use crate::workspace::{Node, inheritance};

#[derive(Clone, Debug)]
pub struct Item {
    pub node: Node,
    /// The task that is listed, if `node` is only its section.
    pub checkbox: Option<Checkbox>,
    /// Absent in a list of tasks or of matches.
    pub day: Option<Day>,
    /// Org's name for why it is listed.
    pub kind: Cow<'static, str>,
    /// What Org puts before the title, such as `In 3 d.:`.
    pub leader: Cow<'static, str>,
    pub time: Option<Time>,
    pub end_time: Option<Time>,
    /// What is listed, where that is not the node's headline.
    pub text: Option<String>,
}

impl Item {
    /// An item that only names `node`.
    pub fn of(node: Node) -> Self {
        let (checkbox, day, kind, leader, time, end_time, text) = Default::default();
        Self { node, checkbox, day, kind, leader, time, end_time, text }
    }

    /// Its time of day, or its span.
    pub fn times(&self) -> Option<String> {
        let start = self.time?;
        Some(self.end_time.map_or_else(|| start.to_string(), |end| format!("{start}-{end}")))
    }

    /// A line much like the one in Org's agenda, with at most `bytes` of its headline or text.
    pub fn line(&self, bytes: usize) -> String {
        let Node { note, index } = &self.node;
        let (category, headline) = match &self.checkbox {
            Some(checkbox) => (note.stem(), checkbox.task().source(checkbox.text())),
            None => (
                inheritance::category(note, *index),
                note.document.heading_line(*index).trim_start_matches('*'),
            ),
        };
        let times = self.times().unwrap_or_default();
        let what = self.text.as_deref().unwrap_or(headline);
        let line =
            format!("{}: {times} {} {}", clip(&category, 40), self.leader, clip(what, bytes));
        format!("  {}\n", single_spaced(&line))
    }
}

#[derive(Debug)]
pub struct Block {
    pub header: String,
    pub items: Vec<Item>,
}

#[derive(Debug, Default)]
pub struct Agenda {
    pub start: Option<Day>,
    pub blocks: Vec<Block>,
    pub warnings: Vec<String>,
}
