//! A checkbox task of a Markdown note, and its address.
//!
//! The address ends in `task:` and a hash of the task's line, so it holds while that line is
//! unchanged. If the note has the same line twice, the address also names the section, and counts
//! the tasks with that title there. Ticking one of them then leaves the others' addresses alone.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::address::Address;
use super::node::MOST_CANDIDATES;
use super::{Node, Note};
use crate::document::{Document, Nesting};
use crate::error::{Code, Error, Result};
use crate::markdown::tasks::{self, Status, Task, tags_in};
use crate::text::NodeIndex;

const MARK: &str = "task:";

/// The hash that ends `path`, if that is the path of a task.
fn hash_in(path: &[String]) -> Option<&str> {
    let hash = path.last()?.strip_prefix(MARK)?;
    (hash.len() == 10 && hash.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(hash)
}

impl Note {
    /// Its checkbox tasks, in order. An Org file has none.
    pub fn tasks(&self) -> &[Task] {
        let document = &self.document;
        let Some(details) = document.markdown() else { return &[] };
        self.search_index::<Vec<Task>>(|| tasks::scan(&document.text, &document.outline, details))
    }

    /// The tasks in the own text of `node`.
    pub fn tasks_of(&self, node: NodeIndex) -> &[Task] {
        let rest = &self.tasks()[self.tasks().partition_point(|task| task.node < node)..];
        &rest[..rest.partition_point(|task| task.node == node)]
    }
}

/// What tells a task from others like it.
#[derive(Clone, Copy)]
struct Count {
    /// Another task of the note has the same line.
    has_twin: bool,
    /// Its number, from 1, among the tasks with its title in the sections with its path.
    occurrence: usize,
}

fn counts(document: &Document, tasks: &[Task]) -> Vec<Count> {
    let (text, mut lines, mut counts) = (&document.text, HashMap::new(), Vec::new());
    tasks.iter().for_each(|task| *lines.entry(task.source(text)).or_insert(0) += 1);
    let mut sections: HashMap<_, HashMap<_, _>> = HashMap::new();
    for tasks in tasks.chunk_by(|one, other| one.node == other.node) {
        let titles = sections.entry(document.path(tasks[0].node)).or_default();
        for task in tasks {
            let occurrence =
                *titles.entry(task.title(text)).and_modify(|nth| *nth += 1).or_insert(1);
            counts.push(Count { has_twin: lines[task.source(text)] > 1, occurrence });
        }
    }
    counts
}

#[derive(Clone, Debug)]
pub struct Checkbox {
    pub note: Arc<Note>,
    /// Its place among the note's tasks.
    pub index: usize,
}

impl Checkbox {
    pub fn new(note: &Arc<Note>, index: usize) -> Self {
        Self { note: note.clone(), index }
    }

    /// The task on the line that begins at `offset`.
    pub fn at(note: &Arc<Note>, offset: usize) -> Option<Self> {
        let found = note.tasks().binary_search_by_key(&offset, |task| task.line.start);
        Some(Self::new(note, found.ok()?))
    }

    /// Whether `address` has the form of a task's, or may be a link to a block.
    pub fn may_be_at(address: &Address) -> bool {
        match address {
            Address::Path { path, .. } => hash_in(path).is_some(),
            Address::Link { link } => link.contains('^'),
            Address::Id { .. } => false,
        }
    }

    /// The task of `note` at `path`, or none if that is a path of headings.
    pub fn by_path(
        note: &Arc<Note>,
        path: &[String],
        occurrence: Option<usize>,
    ) -> Result<Option<Self>> {
        let Some(hash) = hash_in(path).filter(|_| note.document.markdown().is_some()) else {
            return Ok(None);
        };
        let (document, titles) = (&note.document, &path[..path.len() - 1]);
        let all = note.tasks().iter().enumerate();
        let same = all.filter(|(_, task)| task.rev(&document.text) == hash);
        let mut found = Vec::from_iter(same.map(|(index, _)| Self::new(note, index)));
        // The section is passed over if it has been renamed.
        if !titles.is_empty() || occurrence.is_some() {
            let mut sections = vec![NodeIndex::FILE];
            if !titles.is_empty() {
                sections = document.find(titles, Nesting::Child)?;
            }
            found.retain(|it| sections.is_empty() || sections.contains(&it.task().node));
            if let Some(nth) = occurrence.filter(|_| !sections.is_empty()) {
                found.retain(|it| it.count().occurrence == nth);
            }
        }
        match found.len() {
            1 => Ok(found.pop()),
            0 => Err(Code::Stale
                .error(format!("That task has changed, or is no longer in {}", note.file()))
                .suggest([
                    "Find it again with org-query, or use the `uri` that the last write gave",
                ])),
            count => Err(Code::AmbiguousHeadingPath
                .error(format!("{count} tasks now have that line; choose one"))
                .suggest(found.iter().take(MOST_CANDIDATES).map(Self::uri))),
        }
    }

    pub fn task(&self) -> &Task {
        &self.note.tasks()[self.index]
    }

    /// The text of its note.
    pub fn text(&self) -> &str {
        &self.note.document.text
    }

    pub fn title(&self) -> String {
        self.task().title(self.text())
    }

    /// The section that it is in.
    pub fn section(&self) -> Node {
        Node::new(&self.note, self.task().node)
    }

    fn count(&self) -> Count {
        let tasks = self.note.tasks();
        self.note.search_index(|| counts(&self.note.document, tasks))[self.index]
    }

    pub fn uri(&self) -> String {
        let (text, Count { has_twin, occurrence }) = (self.text(), self.count());
        let mut path = if has_twin { self.section().titles() } else { Vec::new() };
        let occurrence = has_twin.then_some(occurrence);
        path.push(format!("{MARK}{}", self.task().rev(text)));
        Address::Path { file: self.note.file().into(), path, occurrence }.to_string()
    }

    /// The tags on its own line.
    pub fn tags(&self) -> Vec<&str> {
        let mut seen = HashSet::new();
        let mut tags = own_tags(&self.note.document, self.task());
        tags.retain(|tag| seen.insert(*tag));
        tags
    }

    /// The error for a write that takes only headings.
    pub(super) fn is_no_heading(&self) -> Error {
        Code::HeadingNotFound.error("That is a checkbox task, and this needs a heading").suggest([
            "Change it with org-update-todo-state, org-set-planning, org-edit-headline or org-refile-headline".into(),
            format!("Edit or remove its line with org-edit-body on {}", self.section().path_uri()),
        ])
    }
}

pub fn own_tags<'a>(document: &'a Document, task: &Task) -> Vec<&'a str> {
    let tags = |details| tags_in(&document.text, details, task.line.clone());
    document.markdown().into_iter().flat_map(tags).collect()
}

/// The tags that the tasks in and below `node` get from it: those that are on no task's line.
pub fn shared_tags(note: &Note, node: NodeIndex) -> Vec<String> {
    let document = &note.document;
    let Some(details) = document.markdown() else { return Vec::new() };
    let (text, heading) = (&document.text, document.heading(node));
    let mut tags = if node.is_heading() { Vec::new() } else { details.tags(text) };
    let mut done = if node.is_heading() { heading.start } else { heading.meta_end };
    let lines = note.tasks_of(node).iter().map(|task| task.line.clone());
    for line in lines.chain(std::iter::once(heading.own_end..heading.own_end)) {
        tags.extend(tags_in(text, details, done..line.start.max(done)).map(String::from));
        done = line.end;
    }
    tags
}

/// A warning if an open task in `notes` has a date that is not read.
pub fn unread_dates(notes: &[Arc<Note>]) -> Option<String> {
    let mut unread = notes.iter().flat_map(|note| {
        let (text, tasks) = (&note.document.text, note.tasks().iter());
        let is_open = |task: &&Task| task.status(text) == Status::Todo;
        tasks
            .filter(is_open)
            .filter(|task| task.has_unread_date(text))
            .map(move |task| (note, task))
    });
    let (note, task) = unread.next()?;
    Some(format!(
        "Dates not read in {} tasks, as on line {} of {}. A date must be a real YYYY-MM-DD, \
         and only fields and tags may follow it",
        unread.count() + 1,
        note.document.line(task.line.start),
        note.file()
    ))
}
