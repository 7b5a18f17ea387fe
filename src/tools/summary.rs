//! How results describe a node, and a link to one.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::pager::{fitting, is_default, json_bytes};
use crate::editor::commands::Location;
use crate::error::Result;
use crate::markdown::tasks::{Key, Priority};
use crate::patch::front_matter;
use crate::search::links::Backlink;
use crate::tasks::target;
use crate::text::{NodeIndex, clip};
use crate::transaction::Transaction;
use crate::workspace::checkbox::Checkbox;
use crate::workspace::{Node, Workspace};

/// The most bytes of one tag or time stamp, and the most tags, that are shown.
const WORD_BYTES: usize = 200;
const MOST_TAGS: usize = 100;
/// The most bytes of a checkbox task's title that are shown.
const TITLE_BYTES: usize = 1_000;
/// The most bytes in one item's `body`, `properties` or `fields`, and in one property's value.
const INCLUDED_BYTES: usize = 2_000;
pub const VALUE_BYTES: usize = 500;
const MOST_FIELDS: usize = 100;
/// The most bytes of a deletion's reply that list the links it breaks.
const BACKLINKS_BYTES: usize = 12_000;

#[derive(Serialize)]
pub struct Summary {
    title: String,
    pub todo: Option<String>,
    priority: Option<String>,
    tags: Vec<String>,
    scheduled: Option<String>,
    deadline: Option<String>,
    /// An encrypted entry has no address.
    uri: Option<String>,
    rev: String,
    #[serde(skip_serializing_if = "is_default")]
    encrypted: bool,
    #[serde(flatten)]
    checkbox: Option<CheckboxKeys>,
}

/// The keys that only a checkbox task has.
#[derive(Serialize)]
struct CheckboxKeys {
    checkbox: bool,
    line: usize,
    /// What is in the box of an open task, if that is not blank.
    #[serde(skip_serializing_if = "is_default")]
    mark: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    start: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    repeat: Option<String>,
}

impl Summary {
    pub fn new(workspace: &Workspace, node: &Node) -> Self {
        let document = node.document();
        let (headline, planning) = (document.headline(node.index), document.planning(node.index));
        let short = |text: &str| clip(text, WORD_BYTES).into_owned();
        // Markdown's tags take a scan of the whole note, so only an `Item` has them.
        let tags = document.org().map(|_| document.tags(node.index)).unwrap_or_default();
        Self {
            title: node.title(),
            todo: headline.keyword.map(Into::into),
            priority: headline.priority.map(Into::into),
            tags: tags.into_iter().take(MOST_TAGS).map(short).collect(),
            scheduled: planning.scheduled.map(short),
            deadline: planning.deadline.map(short),
            uri: (!node.is_encrypted()).then(|| workspace.uri(node)),
            rev: document.rev(node.index),
            encrypted: node.is_encrypted(),
            checkbox: None,
        }
    }

    pub fn of_checkbox(checkbox: &Checkbox) -> Self {
        let (task, text) = (checkbox.task(), checkbox.text());
        let short = |text: &str| clip(text, WORD_BYTES).into_owned();
        let date = |key| task.date(text, key).map(|date| date.to_string());
        let mark = task.mark(text);
        Self {
            title: clip(&checkbox.title(), TITLE_BYTES).into(),
            todo: Some(task.status(text).keyword().into()),
            priority: task.priority(text).map(Priority::name).map(Into::into),
            tags: checkbox.tags().into_iter().take(MOST_TAGS).map(short).collect(),
            scheduled: date(Key::Scheduled),
            deadline: date(Key::Due),
            uri: Some(checkbox.uri()),
            rev: task.rev(text),
            encrypted: false,
            checkbox: Some(CheckboxKeys {
                checkbox: true,
                line: checkbox.note.document.line(task.line.start),
                mark: (!mark.eq_ignore_ascii_case(task.status(text).mark())).then(|| mark.into()),
                start: date(Key::Start),
                repeat: task.value(text, Key::Repeat).map(short),
            }),
        }
    }
}

/// The headline that one of Org's commands has changed.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Changed {
    Headline(Box<Summary>),
    /// The headline is now in a file that is not allowed, so its `uri` is null.
    OutOfReach {
        uri: (),
    },
}

impl From<&Checkbox> for Changed {
    fn from(checkbox: &Checkbox) -> Self {
        Self::Headline(Summary::of_checkbox(checkbox).into())
    }
}

impl Changed {
    pub fn at(transaction: &mut Transaction, location: &Location) -> Result<Self> {
        Ok(match target::edited(transaction, location)? {
            Some(node) => Self::Headline(Summary::new(transaction, &node).into()),
            None => Self::OutOfReach { uri: () },
        })
    }
}

/// A changed headline, with the file that it was added to.
#[derive(Serialize)]
pub struct Added {
    pub file: PathBuf,
    #[serde(flatten)]
    pub headline: Changed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Include {
    Properties,
    Body,
    Fields,
}

/// A node that a search has found, with what the caller asked to include.
#[derive(Serialize)]
pub struct Item {
    #[serde(flatten)]
    summary: Summary,
    file: String,
    #[serde(skip_serializing_if = "is_default")]
    properties: Option<Map<String, Value>>,
    #[serde(skip_serializing_if = "is_default")]
    fields: Option<Map<String, Value>>,
    #[serde(skip_serializing_if = "is_default")]
    body: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    shortened: bool,
}

impl Item {
    pub fn new(workspace: &Workspace, node: &Node, include: &[Include]) -> Self {
        Self::with_body(workspace, node, include, node.document().body(node.index))
    }

    /// The item of a whole note, whose body has all its sections.
    pub fn of_note(workspace: &Workspace, file: &Node, include: &[Include]) -> Self {
        Self::with_body(workspace, file, include, &file.document().text[file.heading().body..])
    }

    /// The item of a checkbox task. Its body is what is nested in it, and its properties are its note's.
    pub fn of_checkbox(workspace: &Workspace, checkbox: &Checkbox, include: &[Include]) -> Self {
        let (task, file) = (checkbox.task(), Node::new(&checkbox.note, NodeIndex::FILE));
        let body = checkbox.text()[task.line.end..task.end.max(task.line.end)]
            .trim_start_matches(['\r', '\n']);
        Self {
            summary: Summary::of_checkbox(checkbox),
            ..Self::with_body(workspace, &file, include, body)
        }
    }

    fn with_body(workspace: &Workspace, node: &Node, include: &[Include], body: &str) -> Self {
        let (document, mut summary) = (node.document(), Summary::new(workspace, node));
        if document.markdown().is_some() {
            let tags =
                document.tags(node.index).into_iter().map(|tag| clip(tag, VALUE_BYTES).into());
            summary.tags = fitting(tags, INCLUDED_BYTES);
        }
        let properties = include
            .contains(&Include::Properties)
            .then(|| properties(node, INCLUDED_BYTES, VALUE_BYTES));
        let fields = include.contains(&Include::Fields).then(|| fields(workspace, node)).flatten();
        let body = include.contains(&Include::Body).then(|| body.trim_end());
        Self {
            summary,
            file: node.note.file().into(),
            shortened: properties.iter().chain(&fields).any(|(_, shortened)| *shortened)
                || body.is_some_and(|body| body.len() > INCLUDED_BYTES),
            properties: properties.map(|(properties, _)| properties),
            fields: fields.map(|(fields, _)| fields),
            body: body.map(|body| clip(body, INCLUDED_BYTES).into()),
        }
    }
}

/// The properties of `node` that fit in `budget` bytes, and whether anything was cut.
pub fn properties(node: &Node, budget: usize, value_bytes: usize) -> (Map<String, Value>, bool) {
    let all = node.document().properties(node.index);
    let clipped = all.iter().map(|(key, value)| [key, value].map(|text| clip(text, value_bytes)));
    let shown = fitting(clipped, budget);
    let shortened =
        shown.len() < all.len() || all.iter().any(|(_, value)| value.len() > value_bytes);
    (shown.into_iter().map(|[key, value]| (key.into(), value.into())).collect(), shortened)
}

/// The front matter of the note that `node` is in, and whether any was left out. If it cannot be
/// read, the reply gets a warning instead.
fn fields(workspace: &Workspace, node: &Node) -> Option<(Map<String, Value>, bool)> {
    let warn = |error: &_| {
        workspace.warn(format!("The fields of {} were not read: {error}", node.note.file()))
    };
    let all = front_matter::values(node.document(), MOST_FIELDS + 1).inspect_err(warn).ok()?;
    let (count, mut room, mut shown) = (all.len(), INCLUDED_BYTES, Map::new());
    // Cutting a value could change its type, so one that does not fit is left out.
    for field in all.into_iter().take(MOST_FIELDS) {
        if let Some(left) = room.checked_sub(json_bytes(&field)) {
            room = left;
            shown.insert(field.0, field.1);
        }
    }
    let shortened = shown.len() < count;
    Some((shown, shortened))
}

/// Where a link is, and the address of what it leads to.
#[derive(Serialize)]
pub struct BacklinkSummary {
    pub uri: String,
    title: String,
    context: String,
    file: String,
    line: usize,
    target: String,
}

impl BacklinkSummary {
    pub fn new(workspace: &Workspace, Backlink { source, target, offset }: &Backlink) -> Self {
        Self {
            uri: workspace.uri(source),
            title: source.title(),
            context: source.document().excerpt(*offset).trim().into(),
            file: source.note.file().into(),
            line: source.document().line(*offset),
            target: workspace.uri(target),
        }
    }
}

/// The links that a deletion has broken, as far as they fit in a reply.
#[derive(Serialize)]
pub struct Backlinks {
    backlinks: Vec<BacklinkSummary>,
    #[serde(skip_serializing_if = "is_default")]
    warnings: Vec<String>,
}

impl Backlinks {
    pub fn new(all: &[Backlink], describe: impl Fn(&Backlink) -> BacklinkSummary) -> Self {
        let backlinks = fitting(all.iter().map(describe), BACKLINKS_BYTES);
        let (listed, all) = (backlinks.len(), all.len());
        let warning =
            (listed < all).then(|| format!("Only {listed} of {all} backlinks are listed"));
        Self { backlinks, warnings: Vec::from_iter(warning) }
    }
}
