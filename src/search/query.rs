//! Selecting nodes by what they say and what they are.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::sync::Arc;

use rayon::prelude::*;

use super::full_text::{Matches, Terms, Words};
use super::lookup::Lookup;
use super::order::{Order, Selected, Sort, events};
use super::properties::Wanted;
use super::stuck::Stuck;
use crate::error::Result;
use crate::markdown::tasks::{Key, Priority, Status};
use crate::org::logbook::LogEvent;
use crate::org::matcher::NamePattern;
use crate::org::meta::Planning;
use crate::org::timestamp::{Day, Timestamp};
use crate::text::{NodeIndex, names};
use crate::workspace::checkbox::{self, own_tags, shared_tags};
use crate::workspace::inheritance::Inheritance;
use crate::workspace::{Node, Note, Notes, Workspace};

/// A node must pass every part that is given.
#[derive(Debug, Default, Hash)]
pub struct Query {
    pub text: Option<String>,
    /// Any of these; the empty one stands for none.
    pub todo: Vec<String>,
    pub done: Option<bool>,
    pub tags: Vec<String>,
    pub exclude_tags: Vec<String>,
    pub priority: Vec<String>,
    /// The keys are in upper case.
    pub properties: Vec<(String, Wanted)>,
    pub scheduled: Option<RangeInclusive<Day>>,
    pub deadline: Option<RangeInclusive<Day>>,
    pub closed: Option<RangeInclusive<Day>>,
    pub activity: Option<RangeInclusive<Day>>,
    pub undated: Option<bool>,
    pub unlogged: Option<bool>,
    pub stuck: Option<bool>,
    /// Only below this node. If it is a heading, its note must be the only one searched.
    pub under: NodeIndex,
    pub include_archived: bool,
    pub order: Order,
}

/// The properties that Org computes, and that no drawer has.
const SPECIAL_PROPERTIES: &str = "ALLTAGS BLOCKED CLOCKSUM CLOSED DEADLINE FILE ITEM LEVEL PRIORITY SCHEDULED TAGS TIMESTAMP TIMESTAMP_IA TODO";

impl Query {
    /// Whether it has a filter that only an Org headline or a checkbox task can pass.
    fn is_about_tasks(&self) -> bool {
        let dated = [&self.scheduled, &self.deadline, &self.closed, &self.activity];
        !(self.todo.is_empty() && self.priority.is_empty())
            || self.done.or(self.undated).or(self.unlogged).is_some()
            || dated.iter().any(|days| days.is_some())
    }

    /// A warning for each filter or order that cannot be applied to some of `notes`.
    pub fn warnings(&self, notes: &Notes) -> Vec<String> {
        let mut warnings = unknown_keywords(&self.todo, notes);
        let has_org = notes.formats().has_org;
        let sorts_tasks =
            matches!(self.order.sort, Some(Sort::Priority | Sort::Date | Sort::Activity));
        if !has_org && !notes.is_empty() {
            if self.stuck.is_some() {
                warnings.push("These notes are Markdown, and only Org has stuck projects".into());
            } else if sorts_tasks && !self.is_about_tasks() {
                warnings.push("In Markdown only checkbox tasks have dates and priorities; `done` or `todo` selects those".into());
            }
        }
        if self.scheduled.is_some() || self.deadline.is_some() || self.undated.is_some() {
            warnings.extend(checkbox::unread_dates(notes));
        }
        let is_special =
            |key: &&String| has_org && SPECIAL_PROPERTIES.split(' ').any(|name| name == *key);
        for key in self.properties.iter().map(|(key, _)| key).filter(is_special) {
            warnings.push(format!("Org computes {key}, so `properties` does not find it in Org files; use another filter"));
        }
        if self.tags.len() + self.exclude_tags.len() + self.properties.len() > 0
            || self.order.property().is_some()
        {
            let is_unread = |note: &&Arc<Note>| {
                note.document
                    .markdown()
                    .is_some_and(|details| details.fields(&note.document.text).is_err())
            };
            let unread: Vec<_> = notes.par_iter().filter(is_unread).collect();
            warnings.extend(unread.first().map(|first| {
                format!("The front matter of {} notes is TOML or broken YAML, and was not read; one is {}", unread.len(), first.file())
            }));
        }
        warnings
    }
}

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
        let keys: Vec<&str> =
            keys.chain(query.order.property()).chain(stuck.iter().flat_map(Stuck::keys)).collect();
        Ok(Self { query, terms, inheritance: Inheritance::new(workspace, &keys)?, stuck })
    }

    /// The nodes of `notes` that pass, in order, and warnings about values that could not be compared.
    pub fn run(
        &self,
        workspace: &Workspace,
        notes: &Notes,
    ) -> Result<(Vec<Selected>, Vec<String>)> {
        let (query, order) = (self.query, &self.query.order);
        // A state or a date is one headline's, so the other filters must hold for that headline too.
        let is_whole = order.notes_only && !query.is_about_tasks() && query.stuck.is_none();
        let select =
            |note: &Arc<Note>| if is_whole { self.select_whole(note) } else { self.select(note) };
        let words =
            self.terms.as_ref().map(|_| Lookup::<Words>::of(workspace, notes)).transpose()?;
        let ranking = self.terms.as_ref().zip(words);
        let places = ranking.as_ref().and_then(|(terms, words)| terms.candidates(words));
        let places = places.unwrap_or_else(|| (0..notes.len()).collect());
        let selections: Vec<_> =
            places.par_iter().with_min_len(32).map(|&at| select(&notes[at])).collect();
        let selected = places.par_iter().zip(&selections).with_min_len(32);
        let in_order = |(&at, (nodes, found)): (&usize, &(Vec<_>, _))| {
            let note = &notes[at];
            let tasks = self.select_tasks(note, found).into_iter();
            let mut hits = Vec::from_iter(nodes.iter().map(|&node| (at, node, None)));
            hits.extend(tasks.map(|task| (at, note.tasks()[task].node, Some(task))));
            hits.sort();
            hits
        };
        let mut hits: Vec<Selected> = selected.flat_map_iter(in_order).collect();
        let warning =
            |(key, wanted): &(String, Wanted)| wanted.warning(&self.inheritance, notes, key);
        let mut warnings = Vec::from_iter(query.properties.iter().filter_map(warning));
        match (&order.sort, ranking) {
            (None, Some((terms, words))) => {
                let score = terms.scorer(selections.iter().map(|(_, found)| found), words.size);
                // Positive floats sort in the same order as their bits.
                order.by_key(&mut hits, |(at, node, _)| {
                    let found = &selections[places.partition_point(|&place| place < at)].1;
                    Some(Reverse(
                        score(found, found.nodes.partition_point(|it| it.0 < node)).to_bits(),
                    ))
                });
            }
            _ => warnings.extend(order.apply(workspace, &self.inheritance, notes, &mut hits)),
        }
        Ok((hits, warnings))
    }

    /// Where `node` has the words of `text`.
    pub fn snippet(&self, node: &Node) -> Option<String> {
        self.terms.as_ref()?.snippet(node)
    }

    fn select(&self, note: &Note) -> (Vec<NodeIndex>, Matches) {
        let (query, document) = (self.query, &note.document);
        let found = self.terms.as_ref().map(|terms| terms.find(note));
        let mut nodes: Vec<NodeIndex> = match &found {
            Some(found) => found.nodes.iter().map(|(node, _)| *node).collect(),
            None => document.outline.nodes().collect(),
        };
        // Each of these filters reads the whole note, so they are skipped once no node is left.
        let mut keep = |wanted: bool, by_node: &dyn Fn() -> Vec<bool>| {
            let outcomes = if nodes.is_empty() { Vec::new() } else { by_node() };
            nodes.retain(|&node| outcomes[node] == wanted);
        };
        for (tags, wanted) in [(&query.tags, true), (&query.exclude_tags, false)] {
            for tag in tags {
                keep(wanted, &|| self.inheritance.tagged(note, &NamePattern::Exact(tag.clone())));
            }
        }
        if !query.include_archived {
            keep(false, &|| self.inheritance.archived(note));
        }
        for (key, wanted) in &query.properties {
            keep(wanted.is_positive(), &|| wanted.marks(&self.inheritance, note, key));
        }
        if let Some(stuck) = &self.stuck {
            let verdicts = || stuck.judge(note, &self.inheritance).into_iter();
            keep(true, &|| verdicts().map(|verdict| verdict == query.stuck).collect());
        }
        let below = document.outline.descendants(query.under);
        nodes.retain(|&node| match node {
            NodeIndex::FILE => self.wants_file(note),
            _ => below.contains(node) && self.passes(note, node) && !document.is_encrypted(node),
        });
        (nodes, found.unwrap_or_default())
    }

    /// The checkbox tasks of `note` that pass, by their indices. The words of `text` must be on a
    /// task's own line, and `found` has the sections with those words.
    fn select_tasks(&self, note: &Note, found: &Matches) -> Vec<usize> {
        let (query, document) = (self.query, &note.document);
        let has_property = |(key, wanted): &(String, Wanted)| {
            wanted.marks(&self.inheritance, note, key)[NodeIndex::FILE] == wanted.is_positive()
        };
        if !query.is_about_tasks()
            || query.stuck.is_some()
            || note.tasks().is_empty()
            || !query.properties.iter().all(has_property)
        {
            return Vec::new();
        }
        let mut shared = HashMap::new();
        let mut passes = |index: &usize| {
            let task = &note.tasks()[*index];
            let has_words = |terms: &Terms| {
                found.nodes.binary_search_by_key(&task.node, |found| found.0).is_ok()
                    && terms.are_all_in(task.source(&document.text))
            };
            let mut has_tag = |name: &String| {
                let mut above = document.outline.lineage(task.node).chain([NodeIndex::FILE]);
                own_tags(document, task).iter().any(|tag| names::is_kind_of(tag, name))
                    || above.any(|node| {
                        let tags = shared.entry(node).or_insert_with(|| shared_tags(note, node));
                        tags.iter().any(|tag| names::is_kind_of(tag, name))
                    })
            };
            document.outline.subtree(query.under).contains(task.node)
                && self.task_passes(note, *index)
                && self.terms.as_ref().is_none_or(has_words)
                && query.tags.iter().all(&mut has_tag)
                && !query.exclude_tags.iter().any(has_tag)
        };
        (0..note.tasks().len()).filter(&mut passes).collect()
    }

    /// The tests of a checkbox task's state, priority and dates.
    fn task_passes(&self, note: &Note, index: usize) -> bool {
        let (query, text, task) = (self.query, &note.document.text, &note.tasks()[index]);
        let (status, priority, closed) =
            (task.status(text), task.priority(text), task.closed(text));
        let is_priority = |wanted: &String| match priority {
            Some(own) => wanted == own.rank().0 || Priority::parse(wanted) == Some(own),
            None => wanted.is_empty(),
        };
        let dates = [
            (&query.scheduled, task.date(text, Key::Scheduled)),
            (&query.deadline, task.date(text, Key::Due)),
            (&query.closed, closed),
            (&query.activity, closed),
        ];
        (query.todo.is_empty() || query.todo.iter().any(|word| Status::parse(word) == Some(status)))
            && (query.priority.is_empty() || query.priority.iter().any(is_priority))
            && query.done.is_none_or(|done| done == (status != Status::Todo))
            && query.undated.is_none_or(|undated| undated == task.planned(text).next().is_none())
            && query.unlogged.is_none_or(|unlogged| unlogged == closed.is_none())
            && dates.into_iter().all(|(days, date)| {
                days.as_ref()
                    .is_none_or(|days| date.is_some_and(|date| days.contains(&Day::of(date))))
            })
    }

    /// Tests `note` as one unit, in which each word, tag and property may be anywhere. If it
    /// passes, gives the nodes by which it can be ranked or sorted.
    fn select_whole(&self, note: &Note) -> (Vec<NodeIndex>, Matches) {
        let (query, document, inheritance) = (self.query, &note.document, &self.inheritance);
        let archived = inheritance.archived(note);
        let is_searched = |node: NodeIndex| {
            (query.include_archived || !archived[node]) && !document.is_encrypted(node)
        };
        let searched = || document.outline.nodes().filter(|&node| is_searched(node));
        let anywhere = |marks: Vec<bool>| searched().any(|node| marks[node]);
        let has_tag =
            |tag: &String| anywhere(inheritance.tagged(note, &NamePattern::Exact(tag.clone())));
        let holds = |(key, wanted): &(String, Wanted)| {
            anywhere(wanted.marks(inheritance, note, key)) == wanted.is_positive()
        };
        let found = self.terms.as_ref().map(|terms| terms.find_in_whole(note, is_searched));
        let nodes: Vec<NodeIndex> = match &found {
            Some(found) => found.nodes.iter().map(|(node, _)| *node).collect(),
            None => searched().collect(),
        };
        let passes = !nodes.is_empty()
            && query.tags.iter().all(has_tag)
            && !query.exclude_tags.iter().any(has_tag)
            && query.properties.iter().all(holds);
        (if passes { nodes } else { Vec::new() }, found.unwrap_or_default())
    }

    /// Whether the file itself can be a result. An Org file without an ID is one only if it was
    /// found by its text, its tags or its own properties.
    fn wants_file(&self, note: &Note) -> bool {
        let (query, document) = (self.query, &note.document);
        let has_own = |(key, wanted): &(String, Wanted)| {
            wanted.is_positive() && document.property(NodeIndex::FILE, key).is_some()
        };
        !query.is_about_tasks()
            && !query.under.is_heading()
            && (query.text.is_some()
                || !query.tags.is_empty()
                || query.properties.iter().any(has_own)
                || document.org().is_none()
                || document.id(NodeIndex::FILE).is_some())
    }

    /// The tests that look at one heading alone.
    fn passes(&self, note: &Note, node: NodeIndex) -> bool {
        let (query, document) = (self.query, &note.document);
        let headline = || document.headline(node);
        let among = |wanted: &[String], own: Option<&str>| {
            wanted.iter().any(|word| word == own.unwrap_or_default())
        };
        let is_done = || Some(document.org()?.settings.todo.is_done(headline().keyword?));
        let falls = |days: &Option<RangeInclusive<Day>>, pick: fn(Planning) -> Option<&str>| {
            let stamp = || pick(document.planning(node)).and_then(Timestamp::parse);
            days.as_ref().is_none_or(|days| stamp().is_some_and(|stamp| days.contains(&stamp.day)))
        };
        let is_undated = || {
            let planning = document.planning(node);
            planning.scheduled.or(planning.deadline).is_none()
                && note.document.dates_of(node).is_empty()
        };
        (query.todo.is_empty() || among(&query.todo, headline().keyword))
            && (query.priority.is_empty() || among(&query.priority, headline().priority))
            && query.done.is_none_or(|done| is_done() == Some(done))
            && falls(&query.scheduled, |planning| planning.scheduled)
            && falls(&query.deadline, |planning| planning.deadline)
            && query.undated.is_none_or(|undated| is_undated() == undated)
            && query.unlogged.is_none_or(|wanted| document.events(node).is_empty() == wanted)
            && query
                .closed
                .as_ref()
                .is_none_or(|days| completion(note, (node, None), days).is_some())
            && query.activity.as_ref().is_none_or(|days| {
                document.events(node).iter().max().is_some_and(|last| days.contains(&last.day))
            })
    }
}

/// The last time within `days` that a node, or its checkbox task, was completed.
pub fn completion(
    note: &Note,
    (node, task): (NodeIndex, Option<usize>),
    days: &RangeInclusive<Day>,
) -> Option<LogEvent> {
    let events = events(note, node, task).into_iter();
    events.filter(|event| event.completes && days.contains(&event.day)).max()
}

/// A warning for each of `wanted` that no note has as a keyword, since it would silently find nothing.
fn unknown_keywords(wanted: &[String], notes: &Notes) -> Vec<String> {
    let sets = || notes.iter().filter_map(|note| Some(&note.document.org()?.settings.todo));
    let has_markdown = notes.formats().has_markdown;
    let unknown = |word: &&String| {
        let is_status = has_markdown && Status::parse(word).is_some();
        !word.is_empty() && !is_status && !sets().any(|todo| todo.contains(word))
    };
    let warning = |word| {
        let mut known: BTreeSet<&str> =
            sets().flat_map(|todo| &todo.all).map(String::as_str).collect();
        known.extend(Status::KEYWORDS.into_iter().filter(|_| has_markdown));
        let known = Vec::from_iter(known).join(" ");
        format!("{word} is no keyword in these notes, which have: {known}")
    };
    wanted.iter().filter(unknown).map(warning).collect()
}
