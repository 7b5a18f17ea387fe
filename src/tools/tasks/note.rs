//! `org-create-note`: a new Org or Markdown file, from a template and the caller's text.

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::words;
use crate::change::Terms;
use crate::document::verify::Headings;
use crate::document::{Document, Format};
use crate::error::{Code, Result, invalid};
use crate::index::{Node, Workspace};
use crate::patch::front_matter::{self, Changes};
use crate::text::{self, Edit};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Create {
    file: String,
    title: Option<String>,
    content: Option<String>,
    #[serde(default)]
    tags: Vec<String>,
    /// An allowed file to copy first
    template_file: Option<String>,
}

fn template(workspace: &Workspace, file: &str, format: Format) -> Result<String> {
    let note = workspace.open_named(file)?;
    if note.document.format() != format {
        return Err(invalid("The template and the new note must both be Org, or both Markdown"));
    }
    note.document.ensure_clear(0..note.document.text.len())?;
    Ok(note.document.text.clone())
}

/// `text` with `title` in place of any that it has, and `tags` added to its own.
fn with_fields(text: String, format: Format, title: &str, tags: &[String]) -> Result<String> {
    let mut changes = Changes::default();
    if !title.is_empty() {
        changes.set.insert("title".into(), title.into());
    }
    if !tags.is_empty() {
        let (key, tags) = match format {
            Format::Org => ("filetags", words::tags(tags)?),
            Format::Markdown => {
                ("tags", tags.iter().map(|tag| words::line("A tag", tag)).collect::<Result<_>>()?)
            }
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
fn give_ids(workspace: &Workspace, path: &Path) -> Result<()> {
    let note = workspace.open(path)?;
    let mut copied = Vec::new();
    for node in note.document.nodes() {
        if let Some(id) = note.document.id(node)
            && workspace.files_with_id(&id)?.len() > 1
        {
            copied.push(Node::new(&note, node).position());
        }
    }
    copied.reverse();
    workspace.editor.call("org-mcp--give-ids", &[json!(path), json!(copied)]).map(drop)
}

pub(super) fn create(workspace: &Workspace, arguments: Create) -> Result<Value> {
    let Create { file, title, content, tags, template_file } = arguments;
    let path = workspace.allowed.resolve(&file)?;
    if path.exists() || workspace.open(&path).is_ok() {
        return Err(Code::Conflict
            .error(format!("{} exists already", path.display()))
            .suggest(["Choose another name, or add to it with patch_content"]));
    }
    let format = Format::of(&path);
    let template = template_file.map(|file| template(workspace, &file, format)).transpose()?;
    let mut text = String::new();
    for part in [template, content].into_iter().flatten() {
        text += &part.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
    }
    let title = words::line("A title", title.as_deref().unwrap_or_default())?;
    let text = with_fields(text, format, title, &tags)?;
    let empty = workspace.enlist(&path, Terms { create: true, ..Terms::default() })?;
    workspace.apply(&empty, &[Edit::insert(0, text)], Headings::AsWritten)?;
    if format == Format::Org {
        give_ids(workspace, &path)?;
    }
    let node = Node::new(&workspace.open(&path)?, None);
    Ok(json!({"file": path, "uri": workspace.uri(&node), "rev": node.document().rev(None)}))
}
