//! Putting the nodes that a query has found in order.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;

use rayon::prelude::*;

use super::properties::{self, SortValue};
use crate::markdown::tasks::{Priority, Task};
use crate::org::logbook::LogEvent;
use crate::org::timestamp::{Day, Time, Timestamp};
use crate::text::NodeIndex;
use crate::workspace::inheritance::Inheritance;
use crate::workspace::{Note, Workspace};

/// A node that passed, after the index of its note among those searched. For a checkbox task, that
/// is its section, and its index among the note's tasks follows.
pub type Selected = (usize, NodeIndex, Option<usize>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Sort {
    Document,
    Priority,
    Date,
    Activity,
    Modified,
    /// By the property with this upper-case key.
    Property(String),
}

#[derive(Debug, Default, Hash)]
pub struct Order {
    /// Without one, the best match for a query's text comes first.
    pub sort: Option<Sort>,
    pub reverse: bool,
    /// Only the first hit in each note is kept.
    pub notes_only: bool,
}

impl Order {
    /// The key of the property that it sorts by.
    pub fn property(&self) -> Option<&str> {
        match &self.sort {
            Some(Sort::Property(key)) => Some(key),
            _ => None,
        }
    }

    /// Sorts `hits`, which are in document order. Gives a warning if there was nothing to sort by.
    pub(super) fn apply(
        &self,
        workspace: &Workspace,
        inheritance: &Inheritance,
        notes: &[Arc<Note>],
        hits: &mut Vec<Selected>,
    ) -> Option<String> {
        let document = |at: usize| &notes[at].document;
        let with_key = match &self.sort {
            None | Some(Sort::Document) => self.by_key(hits, |_| Some(())),
            Some(Sort::Priority) => self.by_key(hits, |(at, node, task)| {
                let own = document(at).headline(node).priority;
                Some(match task {
                    Some(task) => priority_of(&notes[at], &notes[at].tasks()[task]),
                    None => (own.unwrap_or_else(|| inheritance.default_priority(&notes[at])), 0),
                })
            }),
            Some(Sort::Date) => {
                self.by_key(hits, |(at, node, task)| first_date(&notes[at], node, task))
            }
            Some(Sort::Activity) => self.by_key(hits, |(at, node, task)| {
                events(&notes[at], node, task).into_iter().max().map(Reverse)
            }),
            Some(Sort::Modified) => {
                let times = workspace.modified(notes);
                self.by_key(hits, |(at, ..)| times[at].map(Reverse))
            }
            Some(Sort::Property(key)) => {
                let by_note = hits.par_chunk_by(|one, other| one.0 == other.0);
                let values: Vec<_> = by_note
                    .flat_map_iter(|hits| self.values(inheritance, &notes[hits[0].0], key, hits))
                    .collect();
                let mut values = values.into_iter();
                self.by_key(hits, |_| values.next().flatten())
            }
        };
        let key = self.property().filter(|_| with_key == 0 && !hits.is_empty())?;
        Some(format!("No result has the property {key}, so they are not sorted by it"))
    }

    /// Sorts `hits` by `key`, which is called for each in turn, and returns how many have a key.
    /// The others come last, in either direction.
    pub(super) fn by_key<K: Ord>(
        &self,
        hits: &mut Vec<Selected>,
        mut key: impl FnMut(Selected) -> Option<K>,
    ) -> usize {
        let mut keyed = Vec::from_iter(hits.drain(..).map(|hit| (key(hit), hit)));
        keyed.sort_by(|(one, _), (other, _)| (one.is_none(), one).cmp(&(other.is_none(), other)));
        if self.notes_only {
            let mut seen = HashSet::new();
            keyed.retain(|(_, (at, ..))| seen.insert(*at));
        }
        let with_key = keyed.partition_point(|(key, _)| key.is_some());
        if self.reverse {
            keyed[..with_key].reverse();
        }
        hits.extend(keyed.into_iter().map(|(_, hit)| hit));
        with_key
    }

    /// The value of `key` for each of `hits`, which are all in `note`.
    fn values(
        &self,
        inheritance: &Inheritance,
        note: &Note,
        key: &str,
        hits: &[Selected],
    ) -> Vec<Option<SortValue>> {
        let all = properties::values(inheritance, note, key);
        // A whole note sorts by its first value, and so does a section of Markdown, which has none.
        if self.notes_only || note.document.markdown().is_some() {
            return vec![all.first().map(|(_, value)| SortValue::of(value)); hits.len()];
        }
        let own = |(_, node, _): &Selected| {
            let at = all.binary_search_by_key(node, |(node, _)| *node).ok()?;
            Some(SortValue::of(&all[at].1))
        };
        hits.iter().map(own).collect()
    }
}

/// The earliest of a node's scheduled date, deadline and active stamps.
fn first_date(note: &Note, node: NodeIndex, task: Option<usize>) -> Option<(Day, Option<Time>)> {
    let (text, dates) = (&note.document.text, note.document.dates_of(node).iter());
    if let Some(task) = task {
        return Some((Day::of(note.tasks()[task].planned(text).min()?), None));
    }
    let stamps = dates.filter_map(|date| Timestamp::parse(&text[date.offset..]));
    stamps.map(|stamp| (stamp.day, stamp.time)).min()
}

/// As in the Tasks plugin, a task without a priority comes between medium and low.
fn priority_of(note: &Note, task: &Task) -> (&'static str, u8) {
    task.priority(&note.document.text).map_or(("B", 1), Priority::rank)
}

/// When a node was worked on or completed, or when its checkbox `task` was closed.
pub fn events(note: &Note, node: NodeIndex, task: Option<usize>) -> Vec<LogEvent> {
    let Some(task) = task else { return note.document.events(node) };
    let closed = note.tasks()[task].closed(&note.document.text);
    Vec::from_iter(closed.map(|day| LogEvent { day: Day::of(day), time: None, completes: true }))
}
