//! The name that Denote gives a note: `IDENTIFIER--title__tag_tag.org`.

use std::path::PathBuf;

use crate::error::Result;
use crate::text::{LazyRegex, NodeIndex, lazy_regex};
use crate::workspace::{Note, Workspace, vault};

/// What begins each part of a name, or its extension.
static SEPARATOR: LazyRegex = lazy_regex!(r"--|__|==|@@|\.");

pub fn has_name(note: &Note) -> bool {
    note.path.file_name().and_then(|name| vault::identifier(name.to_str()?)).is_some()
}

/// The words of `text` in lower case. Punctuation is dropped.
fn words(text: &str) -> Vec<String> {
    let is_kept =
        |c: &char| "-_<>".contains(*c) || !(c.is_ascii_punctuation() || "‘’“”".contains(*c));
    let kept = String::from_iter(text.chars().filter(is_kept)).to_lowercase();
    kept.split([' ', '-', '_']).filter(|word| !word.is_empty()).map(String::from).collect()
}

/// The name that goes with the title and the tags that `note` has now. Its other parts stay.
pub fn name(workspace: &Workspace, note: &Note) -> Result<PathBuf> {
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
