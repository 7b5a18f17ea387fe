//! `org-query` and `org-find-tagged-ancestor`.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::today::Today;
use super::{DEFAULT_LIMIT, Include, Listing, item, scope};
use crate::error::{Code, Result, invalid};
use crate::index::finding::query::{Hit, Query, Search, Sort};
use crate::index::{Node, Note, Survey, Workspace};
use crate::org::logbook::Event;
use crate::org::timestamp::Day;
use crate::text::page::{self, PAGE_BYTES};

/// Each tag, keyword and property costs a pass over the notes.
const MOST_FILTERS: usize = 64;

#[derive(Deserialize, JsonSchema)]
struct Days {
    from: Option<String>,
    to: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    /// Whole words, all required, best match first. word* is a prefix, "a b" a phrase
    text: Option<String>,
    /// Any of these keywords
    #[serde(default)]
    todo: Vec<String>,
    /// false: open tasks
    done: Option<bool>,
    /// All of these; inherited ones count
    #[serde(default)]
    tags: Vec<String>,
    #[serde(default)]
    exclude_tags: Vec<String>,
    #[serde(default)]
    priority: Vec<String>,
    /// Exact values; "*": any, null: absent
    #[serde(default)]
    properties: Map<String, Value>,
    scheduled: Option<Days>,
    deadline: Option<Days>,
    /// Completed then, repeating tasks too
    closed: Option<Days>,
    /// Last logged, clocked or closed then
    activity: Option<Days>,
    undated: Option<bool>,
    /// Projects with no next action
    stuck: Option<bool>,
    /// Only below this uri
    under: Option<String>,
    file: Option<String>,
    #[serde(default)]
    include_archived: bool,
    #[serde(default)]
    include: Vec<Include>,
    sort: Option<Sort>,
    /// Default 50
    limit: Option<usize>,
    cursor: Option<String>,
}

fn days(today: &Today, name: &str, days: &Option<Days>) -> Result<Option<RangeInclusive<Day>>> {
    let Some(Days { from, to }) = days else { return Ok(None) };
    let end = |key: &str, text: &Option<String>, open: i64| {
        text.as_ref().map_or(Ok(Day(open)), |text| today.read(&format!("{name}.{key}"), text))
    };
    let (from, to) = (end("from", from, i64::MIN)?, end("to", to, i64::MAX)?);
    if from > to {
        return Err(invalid(format!("`{name}` goes from {from} back to {to}"))
            .suggest(["Give the earlier day as `from`"]));
    }
    Ok(Some(from..=to))
}

/// A tag as it may be copied from a note, without its colons.
fn bare(tag: &str) -> &str {
    tag.trim().trim_matches(':')
}

impl Arguments {
    fn query(&self, today: &Today) -> Result<Query> {
        let lists = [&self.todo, &self.tags, &self.exclude_tags, &self.priority];
        if lists.iter().map(|list| list.len()).sum::<usize>() + self.properties.len() > MOST_FILTERS
        {
            return Err(Code::LimitExceeded.error(format!(
                "A query may name up to {MOST_FILTERS} keywords, tags, priorities and properties"
            )));
        }
        let property = |(key, value): (&String, &Value)| {
            let value = match value {
                Value::Null => None,
                Value::String(text) => Some(text.clone()),
                Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
                _ => return Err(invalid(format!("`properties.{key}` must be one value, or null"))),
            };
            Ok((bare(key).to_ascii_uppercase(), value))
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
            scheduled: days(today, "scheduled", &self.scheduled)?,
            deadline: days(today, "deadline", &self.deadline)?,
            closed: days(today, "closed", &self.closed)?,
            activity: days(today, "activity", &self.activity)?,
            undated: self.undated,
            stuck: self.stuck,
            under: None,
            include_archived: self.include_archived,
            sort: self.sort,
        })
    }

    /// The notes to search, and the heading that `under` names.
    fn scope(&self, workspace: &Workspace) -> Result<(Survey, Option<usize>)> {
        let Some(uri) = &self.under else {
            let mut survey = scope(workspace, self.file.as_deref())?;
            let archives_too = self.include_archived || self.file.is_some();
            survey.notes.retain(|note| archives_too || !note.is_archive());
            return Ok((survey, None));
        };
        let Node { note, index } = workspace.locate(uri)?;
        let file = self.file.as_ref().map(|file| workspace.allowed.resolve(file)).transpose()?;
        if file.is_some_and(|file| file != note.path) {
            return Err(invalid(format!("`under` is in another file, {}", note.file())));
        }
        Ok((Survey { notes: vec![note], warnings: Vec::new() }, index))
    }
}

pub fn run(workspace: &Workspace, arguments: Arguments) -> Result<Value> {
    let today = workspace.editor.today()?;
    let query = arguments.query(&today)?;
    let (Survey { notes, mut warnings }, under) = arguments.scope(workspace)?;
    let query = Query { under, ..query };
    warnings.extend(unknown_keywords(&query.todo, &notes));
    let search = Search::new(workspace, &query)?;
    let hits = search.run(&notes);
    let sources = hits.iter().map(|&(at, _)| &notes[at]);
    let listing = Listing::new(&query, sources, arguments.cursor.as_deref())?;

    let moment = |event: Option<Event>| match event? {
        Event { day, time: Some(time), .. } => Some(format!("{day} {time}")),
        Event { day, .. } => Some(day.to_string()),
    };
    let describe = |&(at, index): &Hit| {
        let (note, node) = (&notes[at], Node::new(&notes[at], index));
        let mut item = item(workspace, &node, &arguments.include);
        item["path"] = json!(index.map(|index| note.document.path(index)).unwrap_or_default());
        if let Some(snippet) = search.snippet(&node) {
            item["snippet"] = snippet.into();
        }
        if let Some(days) = &query.closed {
            item["closed"] = moment(note.completion(index, days)).into();
        }
        if query.activity.is_some() || query.sort == Some(Sort::Activity) {
            item["activity"] = moment(note.events(index).into_iter().max()).into();
        }
        item
    };
    let wanted = hits[listing.from..].iter().take(arguments.limit.unwrap_or(DEFAULT_LIMIT));
    let items = page::items(wanted.map(describe), PAGE_BYTES);
    let (shown, mut result) =
        (items.len(), json!({"items": [], "total": hits.len(), "now": today.now}));
    result["items"] = items.into();
    Ok(listing.finish(result, shown, &warnings))
}

/// A warning for each of `wanted` that no note has as a keyword, since it would silently find nothing.
fn unknown_keywords(wanted: &[String], notes: &[Arc<Note>]) -> Vec<String> {
    let sets = || notes.iter().filter_map(|note| Some(&note.document.org()?.settings.todo));
    let unknown = |word: &&String| !word.is_empty() && !sets().any(|todo| todo.contains(word));
    let warning = |word| {
        let known: BTreeSet<&str> = sets().flat_map(|todo| &todo.all).map(String::as_str).collect();
        format!(
            "{word} is no keyword in these notes, which have: {}",
            Vec::from_iter(known).join(" ")
        )
    };
    wanted.iter().filter(unknown).map(warning).collect()
}

#[derive(Deserialize, JsonSchema)]
pub struct TaggedAncestor {
    uri: String,
    tag: String,
    #[serde(default)]
    include_self: bool,
}

pub fn tagged_ancestor(workspace: &Workspace, arguments: TaggedAncestor) -> Result<Value> {
    let tag = bare(&arguments.tag);
    if tag.is_empty() || tag.contains([' ', ':']) {
        return Err(invalid("`tag` must be one tag, such as project"));
    }
    let Node { note, index } = workspace.locate(&arguments.uri)?;
    let lineage = index.into_iter().flat_map(|index| note.document.outline.lineage(index));
    let mut above = lineage.skip(usize::from(!arguments.include_self));
    let found = above.find(|&index| note.tags(Some(index)).any(|own| own == tag));
    Ok(json!({"found": found.map(|index| item(workspace, &Node::new(&note, Some(index)), &[]))}))
}
