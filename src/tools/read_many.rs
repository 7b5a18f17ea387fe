//! `org-read`: several nodes and attachments in one call, with one budget of bytes for their texts.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::attachment::{self, Attachment, Content};
use super::pager::{PAGE_BYTES, Pager, Paging, first_warnings, is_default, json_bytes, within};
use super::reply::{self, Reply};
use crate::error::{Code, Error, Result, ensure_at_most, invalid};
use crate::search::neighbours::{self, Relation};
use crate::text::{clip, line_start, short_hash};
use crate::workspace::embeds::Expander;
use crate::workspace::passage::Passage;
use crate::workspace::resolver::Resolver;
use crate::workspace::{Collection, Workspace};

const MOST_URIS: usize = 200;
const MOST_NEIGHBOURS: usize = 20;
/// The most bytes of a page that its items take before they have any content.
const HEADS_BYTES: usize = PAGE_BYTES / 2;
/// The room that each item needs for `"shortened": true`.
const MARK_BYTES: usize = 20;
/// How much is shown of a failed item's address, message and suggestions.
const QUOTE_BYTES: usize = 300;
const MOST_SUGGESTIONS: usize = 3;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    /// Uris, paths or [[links]]
    uris: Vec<String>,
    /// Bytes of text, shared among them
    budget: Option<usize>,
    #[serde(default)]
    expand_embeds: bool,
    /// Add the notes linked to and from them
    #[serde(default)]
    neighbours: bool,
    cursor: Option<String>,
}

#[derive(Serialize)]
struct Texts {
    items: Vec<Item>,
    #[serde(flatten)]
    paging: Paging,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Item {
    Read(Text),
    Image { uri: String, title: String, image: String },
    Failed { uri: String, error: Failure },
}

#[derive(Default, Serialize)]
struct Text {
    uri: String,
    title: String,
    #[serde(skip_serializing_if = "is_default")]
    block: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    neighbour: Option<Relation>,
    content: String,
    rev: String,
    #[serde(skip_serializing_if = "is_default")]
    shortened: bool,
}

#[derive(Serialize)]
struct Failure {
    code: Code,
    message: String,
    suggestions: Vec<String>,
}

/// What an item is made from.
enum Source {
    Found(Passage, Option<Relation>),
    Attached(Attachment),
    Missing(String, Error),
}

impl Source {
    fn passage(&self) -> Option<&Passage> {
        match self {
            Self::Found(passage, _) => Some(passage),
            Self::Attached(_) | Self::Missing(..) => None,
        }
    }

    /// Its item, still without content.
    fn head(&self, workspace: &Workspace) -> Item {
        let short = |text: &str| clip(text, QUOTE_BYTES).into_owned();
        match self {
            Self::Found(Passage { node, block, .. }, neighbour) => Item::Read(Text {
                uri: workspace.brief_uri(node),
                title: node.title(),
                block: block.clone(),
                neighbour: *neighbour,
                content: String::new(),
                rev: node.document().subtree_rev(node.index),
                shortened: false,
            }),
            Self::Attached(Attachment { path, content }) => {
                let uri = workspace.allowed.brief_attachment(path).into_owned();
                let title = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
                match content {
                    Content::Image(image) => {
                        Item::Image { uri, title, image: image.media_type.clone() }
                    }
                    Content::Text(text) => {
                        Item::Read(Text { uri, title, rev: short_hash(text), ..Text::default() })
                    }
                }
            }
            Self::Missing(uri, error) => {
                let suggestions = reply::suggestions(error).into_iter().take(MOST_SUGGESTIONS);
                let (message, suggestions) =
                    (short(&error.message), suggestions.map(short).collect());
                Item::Failed {
                    uri: short(uri),
                    error: Failure { code: error.code, message, suggestions },
                }
            }
        }
    }
}

pub fn run(workspace: &Workspace, arguments: Arguments) -> Result<Reply> {
    let Arguments { uris, budget, expand_embeds, neighbours, cursor } = arguments;
    if uris.is_empty() {
        return Err(invalid("`uris` is empty"));
    }
    ensure_at_most(uris.len(), "One call may read", MOST_URIS, "addresses")?;
    let all =
        if expand_embeds || neighbours { workspace.all_notes()? } else { Collection::default() };
    let (mut sources, mut attachments) = (Vec::new(), attachment::Reader::new(workspace));
    for uri in &uris {
        sources.push(match workspace.locate_passage(uri) {
            Ok(passage) => Source::Found(passage, None),
            Err(error) if error.code == Code::EmacsUnavailable => return Err(error),
            Err(error) => (attachments.read(uri, error))
                .map_or_else(|error| Source::Missing(uri.clone(), error), Source::Attached),
        });
    }
    let mut warnings = Vec::new();
    if neighbours {
        warnings.extend(add_neighbours(workspace, &all, &mut sources)?);
    }

    let notes = sources.iter().filter_map(Source::passage).map(|passage| &passage.node.note);
    let subject = (&uris, Vec::from_iter(notes.map(|note| note.fingerprint())));
    let mut pager = Pager::new(cursor.as_deref(), subject)?;
    pager.budget = HEADS_BYTES;
    let on_page = sources.iter().skip(pager.from);
    let (mut items, paging) = pager.items(&sources, |source| source.head(workspace));
    let room = PAGE_BYTES.saturating_sub(json_bytes(&items) + items.len() * MARK_BYTES);

    let resolver = Resolver::new(workspace, &all);
    let mut expander = Expander::new(&resolver, room);
    let (mut texts, mut images) = (Vec::new(), Vec::new());
    for (item, source) in items.iter_mut().zip(on_page) {
        let whole = match source {
            Source::Found(passage, _) if expand_embeds => Cow::from(expander.expand(passage)),
            Source::Found(passage, _) => Cow::from(passage.text()),
            Source::Attached(Attachment { content: Content::Text(text), .. }) => Cow::from(text),
            Source::Attached(Attachment { content: Content::Image(image), .. }) => {
                images.push(image.clone());
                continue;
            }
            Source::Missing(..) => continue,
        };
        if let Item::Read(text) = item {
            texts.push((text, whole));
        }
    }
    fill(&mut texts, budget.unwrap_or(room).min(room));
    if budget.is_some_and(|budget| budget > room) && texts.iter().any(|(text, _)| text.shortened) {
        warnings
            .push(format!("`budget` was lowered to {room}, which is all that this reply can hold"));
    }
    warnings.extend(expander.warnings.into_iter().chain(all.warnings.iter().cloned()));
    let result =
        json!(Texts { items, paging: Paging { warnings: first_warnings(&warnings), ..paging } });
    Ok(if images.is_empty() { Reply::Json(result) } else { Reply::WithImages { result, images } })
}

/// Adds the first neighbours of `sources` to them, and gives a warning if there are more.
fn add_neighbours(
    workspace: &Workspace,
    all: &Collection,
    sources: &mut Vec<Source>,
) -> Result<Option<String>> {
    let passages = Vec::from_iter(sources.iter().filter_map(Source::passage));
    let found = neighbours::find(workspace, all, &passages, MOST_NEIGHBOURS + 1)?;
    let has_more = found.len() > MOST_NEIGHBOURS;
    let first = found.into_iter().take(MOST_NEIGHBOURS);
    sources.extend(first.map(|(passage, relation)| Source::Found(passage, Some(relation))));
    Ok(has_more.then(|| {
        format!("Only {MOST_NEIGHBOURS} neighbours are given; org-get-links lists them all")
    }))
}

/// Gives each item its share of `budget` from its whole text. Neighbours get what the others
/// leave, which is at least half if they need it.
fn fill(texts: &mut [(&mut Text, Cow<str>)], budget: usize) {
    let (asked, neighbours) =
        texts.split_at_mut(texts.partition_point(|(text, _)| text.neighbour.is_none()));
    let needed: usize = neighbours.iter().map(|(_, whole)| cost(whole, budget)).sum();
    let reserved = needed.min(budget / 2);
    let left = share(asked, budget - reserved);
    share(neighbours, reserved + left);
}

/// Gives each item an equal share of `budget`, and returns what is left. The shortest goes first,
/// so that what it does not need is shared among the rest.
fn share(texts: &mut [(&mut Text, Cow<str>)], mut budget: usize) -> usize {
    texts.sort_by_cached_key(|(_, whole)| cost(whole, budget));
    let count = texts.len();
    for (nth, (text, whole)) in texts.iter_mut().enumerate() {
        let share = budget / (count - nth);
        let mut content = within(whole, share);
        text.shortened = content.len() < whole.len();
        // A text that is cut uses up its share, so that all such texts get the same.
        budget -= if text.shortened { share } else { cost(content, share) };
        let whole_lines = line_start(content, content.len());
        if text.shortened && whole_lines > content.len() / 2 {
            content = &content[..whole_lines];
        }
        text.content = content.into();
    }
    budget
}

/// The bytes that `text` takes in a JSON string. Above `most`, the count is not exact.
fn cost(text: &str, most: usize) -> usize {
    json_bytes(&&text[..text.ceil_char_boundary(most + 1)]) - "\"\"".len()
}
