//! Making a new Org or Markdown file, from a template and the caller's text.

use std::path::Path;

use super::{template, validate};
use crate::document::verify::{self, Headings};
use crate::document::{Document, Format};
use crate::editor::commands::{self, DrawerEdit};
use crate::error::{Code, Error, Result, invalid};
use crate::patch::front_matter::{self, Changes};
use crate::patch::line;
use crate::text::{self, Edit, NodeIndex};
use crate::transaction::{OpenOptions, Transaction};
use crate::workspace::Node;

/// `text` without a byte order mark, and with each line ending in a plain newline.
pub(super) fn plain_lines(text: Option<String>) -> String {
    let mut text = text.unwrap_or_default().trim_start_matches('\u{feff}').replace("\r\n", "\n");
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text
}

/// `text` with `title` in place of any that it has, and `tags` added to its own.
pub(super) fn with_fields(
    text: String,
    format: Format,
    title: &str,
    tags: &[String],
) -> Result<String> {
    let mut changes = Changes::default();
    if !title.is_empty() {
        changes.set.insert("title".into(), title.into());
    }
    if !tags.is_empty() {
        let lines = tags.iter().map(|tag| validate::line("A tag", tag));
        let (key, tags) = match format {
            Format::Org => ("filetags", validate::tags(tags)?),
            Format::Markdown => ("tags", lines.collect::<Result<_>>()?),
        };
        changes.append.insert(key.into(), tags.into());
    }
    if changes.set.is_empty() && changes.append.is_empty() {
        return Ok(text);
    }
    let document = Document::new(text, format);
    Ok(text::apply(&document.text, &front_matter::plan(&document, &changes)?.edits))
}

/// Gives the Org note at `path` an ID, and new ones for any that it copied from another node.
pub(super) fn give_ids(transaction: &mut Transaction, path: &Path) -> Result<()> {
    let note = transaction.note(path)?;
    let mut copied = Vec::new();
    for node in note.document.outline.nodes() {
        if let Some(id) = note.document.id(node)
            && transaction.files_with_id(&id)?.len() > 1
        {
            copied.push(Node::new(&note, node).position());
        }
    }
    copied.reverse();
    transaction.command(commands::give_ids(path, &copied))
}

/// The note `file`, if there is one. `if_rev` must show that the caller has seen all of it as it is.
pub fn to_overwrite(
    transaction: &mut Transaction,
    file: &str,
    if_rev: Option<&str>,
) -> Result<Option<Node>> {
    let path = transaction.file_to_write(file)?;
    if transaction.note(&path).is_err() && if_rev.is_none() {
        return Ok(None);
    }
    let node = Node::new(&transaction.open(&path, OpenOptions::default())?, NodeIndex::FILE);
    let (document, advice) =
        (node.document(), ["Read the note with org-read, and give its `rev` as `if_rev`"]);
    if if_rev.is_none() {
        return Err(invalid("`overwrite` needs `if_rev`").suggest(advice));
    }
    node.ensure_rev(if_rev)?;
    if !document.outline.headings().is_empty() && if_rev != Some(&document.subtree_rev(node.index))
    {
        return Err(Code::Stale
            .error("That rev covers only the text above the first heading")
            .suggest(advice));
    }
    Ok(Some(node))
}

/// Puts `text` in place of all of the note `old`. An Org note keeps its ID, so that links to it hold.
fn overwrite(transaction: &mut Transaction, old: &Node, text: String) -> Result<()> {
    let (document, path) = (old.document(), &old.note.path);
    let note =
        transaction.replace_exactly(&old.note, &[Edit::replace(0..document.text.len(), text)])?;
    let [old_ends, new_ends] =
        [document, &note.document].map(|it| verify::loose_ends(it, it.outline.nodes()));
    verify::ensure_paired(&old_ends, &new_ends)?;
    if let Some(id) = document.id(old.index).filter(|_| note.document.id(old.index).is_none()) {
        let drawer =
            DrawerEdit { properties: vec![("ID".into(), Some(id.into()))], ensure_id: false };
        transaction.command(commands::edit_file_properties(path, &drawer))?;
    }
    Ok(())
}

/// Creates `file` from a copy of `template_file`, followed by `content`. That takes the place of
/// the note `old`, if it is given.
pub fn create(
    transaction: &mut Transaction,
    file: &str,
    (title, tags): (&str, &[String]),
    template_file: Option<String>,
    content: Option<String>,
    old: Option<Node>,
) -> Result<Node> {
    let path = transaction.file_to_write(file)?;
    if old.is_none() && (path.exists() || transaction.note(&path).is_ok()) {
        return Err(exists_already(&path));
    }
    let format = Format::of(&path);
    let filled = |file: String| template::filled(transaction, &file, (&path, title), None);
    let template = template_file.map(filled).transpose()?;
    let (mut text, content) = (plain_lines(template), plain_lines(content));
    if format == Format::Markdown && !text.is_empty() && !content.is_empty() {
        let template = Document::new(text, format);
        let plan = line::below_all(&template, &content)?;
        text = text::apply(&template.text, &plan.edits);
        plan.warnings.into_iter().for_each(|warning| transaction.warn(warning));
    } else {
        text += &content;
    }
    let title = validate::line("A title", title)?;
    let text = with_fields(text, format, title, tags)?;
    if let Some(old) = old {
        overwrite(transaction, &old, text)?;
    } else {
        write(transaction, &path, text)?;
    }
    if format == Format::Org {
        give_ids(transaction, &path)?;
    }
    Ok(Node::new(&transaction.note(&path)?, NodeIndex::FILE))
}

pub(super) fn exists_already(path: &Path) -> Error {
    Code::Conflict
        .error(format!("{} exists already", path.display()))
        .suggest(["Choose another name, or add to it with patch_content"])
}

/// Creates the note `path` with exactly this `text`.
pub(super) fn write(transaction: &mut Transaction, path: &Path, text: String) -> Result<()> {
    let empty = transaction.open(path, OpenOptions { create: true, ..OpenOptions::default() })?;
    if !empty.document.text.is_empty() {
        return Err(exists_already(path));
    }
    transaction.apply(&empty, &[Edit::insert(0, text)], Headings::AsWritten).map(drop)
}
