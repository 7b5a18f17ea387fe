//! Selecting nodes by what they say and what they are, and putting them in order.

use std::cmp::Reverse;
use std::ops::RangeInclusive;
use std::sync::Arc;

use rayon::prelude::*;

use super::inheritance::Inheritance;
use super::slot;
use super::stuck::Stuck;
use super::words::{Found, Terms};
use crate::error::Result;
use crate::index::{Node, Note, Workspace};
use crate::org::logbook::{self, Event};
use crate::org::matcher::Name;
use crate::org::timestamp::{Day, Time, Timestamp};

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Sort {
    Document,
    Priority,
    Date,
    Activity,
}

/// A node must pass every part that is given.
#[derive(Debug, Default)]
pub struct Query {
    pub text: Option<String>,
    /// Any of these; the empty one stands for none.
    pub todo: Vec<String>,
    pub done: Option<bool>,
    pub tags: Vec<String>,
    pub exclude_tags: Vec<String>,
    pub priority: Vec<String>,
    /// Upper-case keys, each with its value or with none for "has no such property".
    pub properties: Vec<(String, Option<String>)>,
    pub scheduled: Option<RangeInclusive<Day>>,
    pub deadline: Option<RangeInclusive<Day>>,
    pub closed: Option<RangeInclusive<Day>>,
    pub activity: Option<RangeInclusive<Day>>,
    pub undated: Option<bool>,
    pub stuck: Option<bool>,
    /// Only below this heading; the notes searched are then its note alone.
    pub under: Option<usize>,
    pub include_archived: bool,
    /// Without one, the best match for `text` comes first.
    pub sort: Option<Sort>,
}

/// A node that passed, by the place of its note among those searched.
pub type Hit = (usize, Option<usize>);

/// A query with the settings that it depends on.
pub struct Search<'a> {
    query: &'a Query,
    terms: Option<Terms>,
    stuck: Option<Stuck>,
    inheritance: Inheritance,
}

impl<'a> Search<'a> {
    pub fn new(workspace: &Workspace, query: &'a Query) -> Result<Self> {
        let terms = query.text.as_deref().map(Terms::parse).transpose()?;
        let stuck = query.stuck.map(|_| Stuck::new(workspace)).transpose()?;
        let keys = query.properties.iter().map(|(key, _)| key.as_str());
        let keys: Vec<&str> = keys.chain(stuck.iter().flat_map(Stuck::keys)).collect();
        Ok(Self { query, terms, inheritance: Inheritance::new(workspace, &keys)?, stuck })
    }

    /// The nodes of `notes` that pass, in order.
    pub fn run(&self, notes: &[Arc<Note>]) -> Vec<Hit> {
        let selections: Vec<_> = notes.par_iter().map(|note| self.select(note)).collect();
        let selected = selections.iter().enumerate();
        let mut hits: Vec<Hit> = selected
            .flat_map(|(at, (nodes, _))| nodes.iter().map(move |&node| (at, node)))
            .collect();
        match (self.query.sort, &self.terms) {
            (Some(Sort::Document), _) | (None, None) => {}
            (None, Some(terms)) => {
                let score = terms.scorer(selections.iter().map(|(_, found)| found));
                // Scores are positive, and so in the order of their bits.
                hits.sort_by_cached_key(|&(at, node)| {
                    let found = &selections[at].1;
                    Reverse(score(found, found.nodes.partition_point(|it| it.0 < node)).to_bits())
                });
            }
            (Some(Sort::Priority), _) => hits.sort_by_cached_key(|&(at, node)| {
                let own = node.and_then(|index| notes[at].document.headline(index).priority);
                own.unwrap_or_else(|| self.inheritance.default_priority(&notes[at]))
            }),
            (Some(Sort::Date), _) => hits.sort_by_cached_key(|&(at, node)| {
                let first = first_date(&notes[at], node);
                (first.is_none(), first)
            }),
            (Some(Sort::Activity), _) => hits.sort_by_cached_key(|&(at, node)| {
                Reverse(notes[at].events(node).into_iter().max())
            }),
        }
        hits
    }

    /// Where `node` has the words of `text`.
    pub fn snippet(&self, node: &Node) -> Option<String> {
        self.terms.as_ref()?.snippet(node)
    }

    fn select(&self, note: &Note) -> (Vec<Option<usize>>, Found) {
        let (query, document) = (self.query, &note.document);
        let found = self.terms.as_ref().map(|terms| terms.find(note));
        let mut nodes: Vec<Option<usize>> = match &found {
            Some(found) => found.nodes.iter().map(|(node, _)| *node).collect(),
            None => document.nodes().collect(),
        };
        // Each of these takes a pass over the whole note, which is spared once nothing is left.
        let mut keep = |wanted: bool, by_slot: &dyn Fn() -> Vec<bool>| {
            let outcomes = if nodes.is_empty() { Vec::new() } else { by_slot() };
            nodes.retain(|&node| outcomes[slot(node)] == wanted);
        };
        for (tags, wanted) in [(&query.tags, true), (&query.exclude_tags, false)] {
            for tag in tags {
                keep(wanted, &|| self.inheritance.tagged(note, &Name::Is(tag.clone())));
            }
        }
        if !query.include_archived {
            keep(false, &|| self.inheritance.archived(note));
        }
        for (key, value) in &query.properties {
            keep(true, &|| self.with_property(note, key, value.as_deref()));
        }
        if let Some(stuck) = &self.stuck {
            let verdicts = || stuck.judge(note, &self.inheritance).into_iter();
            keep(true, &|| verdicts().map(|verdict| verdict == query.stuck).collect());
        }
        let below = document.outline.descendants(query.under);
        nodes.retain(|&node| match node {
            Some(index) => {
                below.contains(&index) && self.passes(note, index) && !document.is_encrypted(index)
            }
            None => self.wants_file(note),
        });
        (nodes, found.unwrap_or_default())
    }

    /// A file is an item where people treat it as one: for its text, with an ID, and in Markdown.
    fn wants_file(&self, note: &Note) -> bool {
        let query = self.query;
        let dated = [&query.scheduled, &query.deadline, &query.closed, &query.activity];
        let about_tasks = !(query.todo.is_empty() && query.priority.is_empty())
            || query.done.or(query.undated).is_some()
            || dated.iter().any(|days| days.is_some());
        let document = &note.document;
        !about_tasks
            && query.under.is_none()
            && (query.text.is_some() || document.org().is_none() || document.id(None).is_some())
    }

    /// The tests that look at one heading alone.
    fn passes(&self, note: &Note, index: usize) -> bool {
        let (query, document, node) = (self.query, &note.document, Some(index));
        let headline = || document.headline(index);
        let among = |wanted: &[String], own: Option<&str>| {
            wanted.iter().any(|word| word == own.unwrap_or_default())
        };
        let is_done = || Some(document.org()?.settings.todo.is_done(headline().keyword?));
        let falls = |stamp: Option<&str>, days: &RangeInclusive<Day>| {
            stamp.and_then(Timestamp::parse).is_some_and(|stamp| days.contains(&stamp.day))
        };
        let is_undated = || {
            let planning = document.planning(node);
            planning.scheduled.or(planning.deadline).is_none() && note.dates_of(node).is_empty()
        };
        (query.todo.is_empty() || among(&query.todo, headline().keyword))
            && (query.priority.is_empty() || among(&query.priority, headline().priority))
            && query.done.is_none_or(|done| is_done() == Some(done))
            && query
                .scheduled
                .as_ref()
                .is_none_or(|days| falls(document.planning(node).scheduled, days))
            && query
                .deadline
                .as_ref()
                .is_none_or(|days| falls(document.planning(node).deadline, days))
            && query.undated.is_none_or(|undated| is_undated() == undated)
            && query.closed.as_ref().is_none_or(|days| note.completion(node, days).is_some())
            && query.activity.as_ref().is_none_or(|days| {
                note.events(node).iter().max().is_some_and(|last| days.contains(&last.day))
            })
    }

    fn with_property(&self, note: &Note, key: &str, wanted: Option<&str>) -> Vec<bool> {
        let fits =
            |value: Option<&str>| value == wanted || (wanted == Some("*") && value.is_some());
        let values = self.inheritance.values(note, key);
        let mut outcomes: Vec<bool> = values.iter().map(|value| fits(value.as_deref())).collect();
        let listed = note.marks().into_iter().flat_map(|marks| marks.values(key));
        outcomes[0] = listed.map(|value| fits(Some(value))).max().unwrap_or(outcomes[0]);
        outcomes
    }
}

/// The earliest of a node's scheduled date, deadline and active stamps.
fn first_date(note: &Note, node: Option<usize>) -> Option<(Day, Option<Time>)> {
    let text = &note.document.text;
    let stamps =
        note.dates_of(node).iter().filter_map(|date| Timestamp::parse(&text[date.offset..]));
    stamps.map(|stamp| (stamp.day, stamp.time)).min()
}

impl Note {
    fn dates_of(&self, node: Option<usize>) -> &[crate::org::dates::Dated] {
        let dates = self.dates();
        let dates = &dates[dates.partition_point(|date| date.node < node)..];
        &dates[..dates.partition_point(|date| date.node == node)]
    }

    /// What a node's CLOSED stamp, clock lines and log tell.
    pub fn events(&self, node: Option<usize>) -> Vec<Event> {
        let document = &self.document;
        let events = |(org, index)| logbook::events(&document.text, &document.outline, org, index);
        document.org().zip(node).map(events).unwrap_or_default()
    }

    /// The last time within `days` that a node was completed.
    pub fn completion(&self, node: Option<usize>, days: &RangeInclusive<Day>) -> Option<Event> {
        self.events(node)
            .into_iter()
            .filter(|event| event.completes && days.contains(&event.day))
            .max()
    }
}
