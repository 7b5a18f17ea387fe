//! Selecting nodes by what they say and what they are.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::Arc;

use rayon::prelude::*;

use super::full_text::{Matches, Terms};
use super::order::{Order, Selected, Sort};
use super::properties::Wanted;
use super::stuck::Stuck;
use crate::error::Result;
use crate::org::logbook::LogEvent;
use crate::org::matcher::NamePattern;
use crate::org::meta::Planning;
use crate::org::timestamp::{Day, Timestamp};
use crate::text::NodeIndex;
use crate::workspace::inheritance::Inheritance;
use crate::workspace::{Node, Note, Workspace};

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
    /// Whether it has a filter that only an Org headline can pass.
    fn is_about_tasks(&self) -> bool {
        let dated = [&self.scheduled, &self.deadline, &self.closed, &self.activity];
        !(self.todo.is_empty() && self.priority.is_empty())
            || self.done.or(self.undated).or(self.unlogged).is_some()
            || dated.iter().any(|days| days.is_some())
    }

    /// A warning for each filter or order that cannot be applied to some of `notes`.
    pub fn warnings(&self, notes: &[Arc<Note>]) -> Vec<String> {
        let mut warnings = unknown_keywords(&self.todo, notes);
        let has_org = notes.iter().any(|note| note.document.org().is_some());
        let sorts_tasks =
            matches!(self.order.sort, Some(Sort::Priority | Sort::Date | Sort::Activity));
        if !has_org
            && !notes.is_empty()
            && (self.is_about_tasks() || self.stuck.is_some() || sorts_tasks)
        {
            warnings.push("These notes are Markdown, in which states, priorities and dates are not read; org-grep finds checkboxes".into());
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
    pub fn run(&self, workspace: &Workspace, notes: &[Arc<Note>]) -> (Vec<Selected>, Vec<String>) {
        let (query, order) = (self.query, &self.query.order);
        // A state or a date is one headline's, so the other filters must hold for that headline too.
        let is_whole = order.notes_only && !query.is_about_tasks() && query.stuck.is_none();
        let select =
            |note: &Arc<Note>| if is_whole { self.select_whole(note) } else { self.select(note) };
        let selections: Vec<_> = notes.par_iter().map(select).collect();
        let selected = selections.iter().enumerate();
        let mut hits: Vec<Selected> = selected
            .flat_map(|(at, (nodes, _))| nodes.iter().map(move |&node| (at, node)))
            .collect();
        let warning =
            |(key, wanted): &(String, Wanted)| wanted.warning(&self.inheritance, notes, key);
        let mut warnings = Vec::from_iter(query.properties.iter().filter_map(warning));
        match (&order.sort, &self.terms) {
            (None, Some(terms)) => {
                let score = terms.scorer(selections.iter().map(|(_, found)| found));
                // Positive floats sort in the same order as their bits.
                order.by_key(&mut hits, |(at, node)| {
                    let found = &selections[at].1;
                    Some(Reverse(
                        score(found, found.nodes.partition_point(|it| it.0 < node)).to_bits(),
                    ))
                });
            }
            _ => warnings.extend(order.apply(workspace, &self.inheritance, notes, &mut hits)),
        }
        (hits, warnings)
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
            && query.closed.as_ref().is_none_or(|days| completion(note, node, days).is_some())
            && query.activity.as_ref().is_none_or(|days| {
                document.events(node).iter().max().is_some_and(|last| days.contains(&last.day))
            })
    }
}

/// The last time within `days` that a node was completed.
pub fn completion(note: &Note, node: NodeIndex, days: &RangeInclusive<Day>) -> Option<LogEvent> {
    let events = note.document.events(node).into_iter();
    events.filter(|event| event.completes && days.contains(&event.day)).max()
}

/// A warning for each of `wanted` that no note has as a keyword, since it would silently find nothing.
fn unknown_keywords(wanted: &[String], notes: &[Arc<Note>]) -> Vec<String> {
    let sets = || notes.iter().filter_map(|note| Some(&note.document.org()?.settings.todo));
    let unknown = |word: &&String| !word.is_empty() && !sets().any(|todo| todo.contains(word));
    let warning = |word| {
        let known: BTreeSet<&str> = sets().flat_map(|todo| &todo.all).map(String::as_str).collect();
        let known = Vec::from_iter(known).join(" ");
        format!("{word} is no keyword in these notes, which have: {known}")
    };
    wanted.iter().filter(unknown).map(warning).collect()
}
