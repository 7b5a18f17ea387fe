//! The name that Denote gives a note: `IDENTIFIER--title__tag_tag.org`, and the front matter and
//! links that go with it.

use std::path::PathBuf;

use super::sections;
use crate::document::without_link_markup;
use crate::error::Result;
use crate::patch::front_matter::{self, Changes};
use crate::text::{LazyRegex, NodeIndex, lazy_regex};
use crate::transaction::Transaction;
use crate::workspace::{Node, Note, Workspace, vault};

/// What begins each part of a name, or its extension.
static SEPARATOR: LazyRegex = lazy_regex!(r"--|__|==|@@|\.");

fn identifier(note: &Note) -> Option<&str> {
    vault::identifier(note.path.file_name()?.to_str()?)
}

pub(super) fn has_name(note: &Note) -> bool {
    identifier(note).is_some()
}

/// Whether the name has a title too. Other programs also begin a name with the time.
pub(super) fn is_named_in_full(note: &Note) -> bool {
    has_name(note) && note.stem().contains("--")
}

/// A link to `node`. One to a Denote note is by its identifier, which outlasts Denote's next rename.
pub fn link_to(workspace: &Workspace, node: &Node) -> Result<String> {
    let is_by_name = !node.index.is_heading() && node.document().id(node.index).is_none();
    let Some(id) = identifier(&node.note).filter(|_| is_by_name && is_named_in_full(&node.note))
    else {
        return workspace.link_among_all(node);
    };
    let title = without_link_markup(&node.title()).replace(['[', ']'], "");
    Ok(match node.document().org() {
        Some(_) => format!("[[denote:{id}][{title}]]"),
        None => format!("[{title}](denote:{id})"),
    })
}

/// Gives the new `note` the identifier, date and tags that its name has, and `title` if it has none.
pub(super) fn add_front_matter(
    transaction: &mut Transaction,
    note: &Note,
    title: &str,
) -> Result<()> {
    let (id, is_org) = (identifier(note).unwrap_or_default(), note.document.org().is_some());
    let mut changes = Changes::default();
    if note.document.file_title().is_none() {
        changes.set.insert("title".into(), title.into());
    }
    if let Ok(time) = jiff::civil::DateTime::strptime("%Y%m%dT%H%M%S", id) {
        let format = if is_org { "[%F %a %H:%M]" } else { "%FT%T" };
        changes.set.insert("date".into(), time.strftime(format).to_string().into());
    }
    changes.set.insert("identifier".into(), id.into());
    let stem = note.stem();
    let keywords = stem.split_once("__").and_then(|(_, rest)| SEPARATOR.split(rest).next());
    if let Some(keywords) = keywords.filter(|keywords| !keywords.is_empty()) {
        let key = if is_org { "filetags" } else { "tags" };
        changes.append.insert(key.into(), Vec::from_iter(keywords.split('_')).into());
    }
    let plan = front_matter::plan(&note.document, &changes)?;
    sections::edit(transaction, note, &plan.edits).map(drop)
}

/// The words of `text` in lower case. Punctuation is dropped.
fn words(text: &str) -> Vec<String> {
    let is_kept =
        |c: &char| "-_<>".contains(*c) || !(c.is_ascii_punctuation() || "‘’“”".contains(*c));
    let kept = String::from_iter(text.chars().filter(is_kept)).to_lowercase();
    kept.split([' ', '-', '_']).filter(|word| !word.is_empty()).map(String::from).collect()
}

/// The name that goes with the title and the tags that `note` has now. Its other parts stay.
pub(super) fn name(workspace: &Workspace, note: &Note) -> Result<PathBuf> {
    let (document, title) = (&note.document, note.document.file_title());
    let own_tags = document.markdown().map(|details| details.tags(&document.text));
    let tags = match &own_tags {
        Some(tags) => tags.iter().map(String::as_str).collect(),
        None => document.tags(NodeIndex::FILE),
    };
    let given = title.as_deref().unwrap_or_default();
    let (slug, keywords) = workspace.editor.denote_slugs(given, &tags)?.unwrap_or_else(|| {
        let mut keywords = Vec::from_iter(tags.iter().map(|tag| words(tag).concat()));
        keywords.sort_unstable();
        (words(given).join("-"), keywords)
    });
    let name = note.path.file_name().unwrap_or_default().to_string_lossy();
    let mut starts = Vec::from_iter(SEPARATOR.find_iter(&name).map(|found| found.start()));
    starts
        .truncate(starts.iter().position(|&at| name[at..].starts_with('.')).map_or(0, |at| at + 1));
    let bounds: Vec<usize> = [0].into_iter().chain(starts).chain([name.len()]).collect();
    let mut parts = Vec::from_iter(bounds.windows(2).map(|it| name[it[0]..it[1]].to_owned()));
    // Without a title or tags in its text, a note has them only in its name.
    let keywords = Some(keywords.join("_")).filter(|keywords| !keywords.is_empty());
    for (mark, value) in [("__", keywords), ("--", title.map(|_| slug))] {
        let Some(value) = value.map(|value| value.replace('/', "")) else { continue };
        let part = if value.is_empty() { value } else { format!("{mark}{value}") };
        let next = parts.iter().position(|part| part.starts_with("__") || part.starts_with('.'));
        match parts.iter().position(|part| part.starts_with(mark)) {
            Some(at) => parts[at] = part,
            None => parts.insert(next.unwrap_or(parts.len()), part),
        }
    }
    Ok(note.path.with_file_name(parts.concat()))
}
