//! Making a new Org or Markdown file, from a template and the caller's text.

use std::path::Path;

use super::validate;
use crate::document::verify::Headings;
use crate::document::{Document, Format};
use crate::editor::commands;
use crate::error::{Code, Result, invalid};
use crate::patch::front_matter::{self, Changes};
use crate::patch::line;
use crate::text::{self, Edit, NodeIndex};
use crate::transaction::{OpenOptions, Transaction};
use crate::workspace::{Node, Workspace};

fn template(workspace: &Workspace, file: &str, format: Format) -> Result<String> {
    let note = workspace.note_named(file)?;
    if note.document.format() != format {
        return Err(invalid("The template and the new note must both be Org, or both Markdown"));
    }
    note.document.ensure_clear(0..note.document.text.len())?;
    Ok(note.document.text.clone())
}

/// `text` without a byte order mark, and with each line ending in a plain newline.
fn plain_lines(text: Option<String>) -> String {
    let mut text = text.unwrap_or_default().trim_start_matches('\u{feff}').replace("\r\n", "\n");
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text
}

/// `text` with `title` in place of any that it has, and `tags` added to its own.
fn with_fields(text: String, format: Format, title: &str, tags: &[String]) -> Result<String> {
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
fn give_ids(transaction: &mut Transaction, path: &Path) -> Result<()> {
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

/// Creates `file` from a copy of `template_file`, followed by `content`.
pub fn create(
    transaction: &mut Transaction,
    file: &str,
    (title, tags): (&str, &[String]),
    template_file: Option<String>,
    content: Option<String>,
) -> Result<Node> {
    let path = transaction.file_to_write(file)?;
    if path.exists() || transaction.note(&path).is_ok() {
        return Err(Code::Conflict
            .error(format!("{} exists already", path.display()))
            .suggest(["Choose another name, or add to it with patch_content"]));
    }
    let format = Format::of(&path);
    let template = template_file.map(|file| template(transaction, &file, format)).transpose()?;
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
    let empty = transaction.open(&path, OpenOptions { create: true, ..OpenOptions::default() })?;
    transaction.apply(&empty, &[Edit::insert(0, text)], Headings::AsWritten)?;
    if format == Format::Org {
        give_ids(transaction, &path)?;
    }
    Ok(Node::new(&transaction.note(&path)?, NodeIndex::FILE))
}
