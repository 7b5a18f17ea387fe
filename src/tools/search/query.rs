//! `org-query` and `org-find-tagged-ancestor`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::comparisons;
use super::filters::{Days, Folders, days};
use crate::dates;
use crate::editor::settings::Today;
use crate::error::{Result, ensure_at_most, invalid};
use crate::org::logbook::LogEvent;
use crate::search::order::{self, Order, Sort};
use crate::search::query::{self, Query, Search};
use crate::text::NodeIndex;
use crate::tools::pager::{DEFAULT_LIMIT, Pager, Paging, is_default};
use crate::tools::summary::{Include, Item};
use crate::workspace::checkbox::Checkbox;
use crate::workspace::{Collection, Node, Workspace};

/// Each tag, keyword and property costs a pass over the notes.
pub(super) const MOST_FILTERS: usize = 64;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    /// Whole words, all required, best match first. word* is a prefix, "a b" a phrase
    text: Option<String>,
    /// Any of these keywords
    #[serde(default)]
    todo: Vec<String>,
    /// false: open tasks. This, todo or a date also selects Markdown checkboxes
    done: Option<bool>,
    /// All of these; inherited ones count. Add done to get checkboxes
    #[serde(default)]
    tags: Vec<String>,
    #[serde(default)]
    exclude_tags: Vec<String>,
    #[serde(default)]
    priority: Vec<String>,
    /// Exact values; "*": any, null: absent, {from,to}: numbers or dates
    #[serde(default)]
    properties: Map<String, Value>,
    scheduled: Option<Days>,
    deadline: Option<Days>,
    /// Completed then, repeating tasks too
    closed: Option<Days>,
    /// Last logged, clocked or closed then
    activity: Option<Days>,
    /// The file was last changed then
    modified: Option<Days>,
    undated: Option<bool>,
    /// No log, clock or closed stamp, so no activity
    unlogged: Option<bool>,
    /// Org projects with no next action
    stuck: Option<bool>,
    /// Only below this uri
    under: Option<String>,
    file: Option<String>,
    #[serde(flatten)]
    folders: Folders,
    #[serde(default)]
    include_archived: bool,
    #[serde(default)]
    include: Vec<Include>,
    /// One item a file
    #[serde(default)]
    notes_only: bool,
    /// document, priority, date, activity, modified (latest first) or property:NAME
    sort: Option<String>,
    #[serde(default)]
    reverse: bool,
    /// Default 50
    limit: Option<usize>,
    cursor: Option<String>,
}

#[derive(Serialize)]
pub struct Found {
    items: Vec<Hit>,
    total: usize,
    now: String,
    #[serde(skip_serializing_if = "is_default")]
    hint: Option<&'static str>,
    #[serde(flatten)]
    paging: Paging,
}

#[derive(Serialize)]
struct Hit {
    #[serde(flatten)]
    item: Item,
    path: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    snippet: Option<String>,
    /// These three keys are present only if the query filters or sorts by them.
    #[serde(skip_serializing_if = "is_default")]
    closed: Option<Option<String>>,
    #[serde(skip_serializing_if = "is_default")]
    activity: Option<Option<String>>,
    #[serde(skip_serializing_if = "is_default")]
    modified: Option<Option<String>>,
}

/// A tag as it may be copied from a note, without its colons.
pub(super) fn bare(tag: &str) -> &str {
    tag.trim().trim_matches(':')
}

impl Arguments {
    fn query(&self, today: &Today) -> Result<Query> {
        let lists = [&self.todo, &self.tags, &self.exclude_tags, &self.priority];
        let count = lists.iter().map(|list| list.len()).sum::<usize>() + self.properties.len();
        let unit = "keywords, tags, priorities and properties";
        ensure_at_most(count, "A query may name", MOST_FILTERS, unit)?;
        let property = |(key, value): (&String, &Value)| {
            Ok((comparisons::property_key(key), comparisons::wanted(today, key, value)?))
        };
        let tags = |tags: &[String]| tags.iter().map(|tag| bare(tag).into()).collect();
        let priority = |cookie: &String| cookie.trim_matches(['[', '#', ']']).to_uppercase();
        Ok(Query {
            text: self.text.clone().filter(|text| !text.trim().is_empty()),
            todo: self.todo.clone(),
            done: self.done,
            tags: tags(&self.tags),
            exclude_tags: tags(&self.exclude_tags),
            priority: self.priority.iter().map(priority).collect(),
            properties: self.properties.iter().map(property).collect::<Result<_>>()?,
            scheduled: days(today, "scheduled", &self.scheduled, false)?,
            deadline: days(today, "deadline", &self.deadline, false)?,
            closed: days(today, "closed", &self.closed, true)?,
            activity: days(today, "activity", &self.activity, true)?,
            undated: self.undated,
            unlogged: self.unlogged,
            stuck: self.stuck,
            under: NodeIndex::FILE,
            include_archived: self.include_archived,
            order: Order {
                sort: self.sort.as_deref().map(comparisons::sort).transpose()?,
                reverse: self.reverse,
                notes_only: self.notes_only,
            },
        })
    }

    /// The notes to search, and the heading that `under` names.
    fn notes(&self, workspace: &Workspace) -> Result<(Collection, NodeIndex)> {
        let Some(uri) = &self.under else {
            let all = workspace.notes_in(self.file.as_deref())?;
            let archives_too = self.include_archived || self.file.is_some();
            let notes = if archives_too { all.notes.clone() } else { all.notes.without_archives() };
            return Ok((all.with_notes(notes), NodeIndex::FILE));
        };
        let Node { note, index } = workspace.locate(uri)?;
        let file = self.file.as_ref().map(|file| workspace.resolve_file(file)).transpose()?;
        if file.is_some_and(|file| file != note.path) {
            return Err(invalid(format!("`under` is in another file, {}", note.file())));
        }
        if self.notes_only && index.is_heading() {
            return Err(invalid("`notes_only` gives whole files, so `under` cannot be a heading"));
        }
        Ok((Collection::of_one(note), index))
    }
}

pub fn run(workspace: &Workspace, arguments: Arguments) -> Result<Found> {
    let today = workspace.editor.today()?;
    let query = arguments.query(&today)?;
    let modified = days(&today, "modified", &arguments.modified, true)?;
    let (all, under) = arguments.notes(workspace)?;
    let scope = arguments.folders.scope(workspace)?.modified_within(modified);
    let Collection { notes, mut warnings, .. } = scope.narrow(workspace, all);
    let query = Query { under, ..query };
    warnings.extend(query.warnings(&notes));
    let search = Search::new(workspace, &query)?;
    let (hits, about_values) = search.run(workspace, &notes)?;
    warnings.extend(about_values);
    let sources: Vec<u64> = hits.iter().map(|&(at, ..)| notes[at].fingerprint()).collect();
    let pager = Pager::new(arguments.cursor.as_deref(), (&query, sources))?;
    let pager = pager.with_limit(arguments.limit.unwrap_or(DEFAULT_LIMIT)).with_warnings(&warnings);

    let moment = |event: Option<LogEvent>| match event? {
        LogEvent { day, time: Some(time), .. } => Some(format!("{day} {time}")),
        LogEvent { day, .. } => Some(day.to_string()),
    };
    let wants_activity = query.activity.is_some() || query.order.sort == Some(Sort::Activity);
    let wants_modified = arguments.modified.is_some() || query.order.sort == Some(Sort::Modified);
    let (items, paging) = pager.items(&hits, |&(at, index, task)| {
        let node = Node::new(&notes[at], index);
        let closed = |days| moment(query::completion(&node.note, (index, task), days));
        let shown =
            Node::new(&node.note, if arguments.notes_only { NodeIndex::FILE } else { index });
        let (checkbox, include) =
            (task.map(|task| Checkbox::new(&node.note, task)), &arguments.include);
        Hit {
            item: match &checkbox {
                _ if arguments.notes_only => Item::of_note(workspace, &shown, include),
                Some(checkbox) => Item::of_checkbox(workspace, checkbox, include),
                None => Item::new(workspace, &shown, include),
            },
            path: shown.titles(),
            snippet: checkbox.is_none().then(|| search.snippet(&node)).flatten(),
            closed: query.closed.as_ref().map(closed),
            activity: wants_activity
                .then(|| moment(order::events(&node.note, index, task).into_iter().max())),
            modified: wants_modified
                .then(|| workspace.modified(&notes[at..=at])[0].map(dates::format)),
        }
    });
    let hint = (hits.is_empty() && query.text.is_some()).then_some(
        "`text` needs every word exactly; org-search ranks by any of them, and takes a question",
    );
    Ok(Found { items, total: hits.len(), now: today.now, hint, paging })
}

#[derive(Deserialize, JsonSchema)]
pub struct TaggedAncestor {
    uri: String,
    tag: String,
    #[serde(default)]
    include_self: bool,
}

#[derive(Serialize)]
pub struct Ancestor {
    found: Option<Item>,
}

pub fn tagged_ancestor(workspace: &Workspace, arguments: TaggedAncestor) -> Result<Ancestor> {
    let tag = bare(&arguments.tag);
    if tag.is_empty() || tag.contains([' ', ':']) {
        return Err(invalid("`tag` must be one tag, such as project"));
    }
    let Node { note, index } = workspace.locate(&arguments.uri)?;
    let mut above = note.document.outline.lineage(index).skip(usize::from(!arguments.include_self));
    let found = above.find(|&index| note.document.tags(index).contains(&tag));
    Ok(Ancestor { found: found.map(|index| Item::new(workspace, &Node::new(&note, index), &[])) })
}
