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
use crate::org::keywords;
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

/// `text` with the line `#+key: value`, in place of the first with that key or after the file's other keywords.
fn with_keyword(text: String, key: &str, value: impl FnOnce(&str) -> String) -> String {
    let document = Document::new(text, Format::Org);
    let root = &document.outline.root;
    let preamble = &document.text[..root.own_end];
    let found = keywords::find(preamble, &document.outline, |name| name.eq_ignore_ascii_case(key));
    let edit = match found.first() {
        Some(old) => {
            Edit::replace(old.line.clone(), format!("#+{}: {}\n", old.key, value(old.value)))
        }
        None => Edit::insert(root.meta_end, format!("#+{key}: {}\n", value(""))),
    };
    text::apply(&document.text, &[edit])
}

fn org_note(mut text: String, title: Option<&str>, tags: &[String]) -> Result<String> {
    if let Some(title) = title {
        text = with_keyword(text, "title", |_| title.into());
    }
    let tags = words::tags(tags)?;
    if !tags.is_empty() {
        text = with_keyword(text, "filetags", |old| {
            let old: Vec<&str> =
                old.split([':', ' ', '\t']).filter(|tag| !tag.is_empty()).collect();
            let added = tags.iter().filter(|tag| !old.contains(tag));
            format!(":{}:", old.iter().chain(added).copied().collect::<Vec<_>>().join(":"))
        });
    }
    Ok(text)
}

fn markdown_note(text: String, title: Option<&str>, tags: &[String]) -> Result<String> {
    let mut front = String::new();
    if let Some(title) = title {
        front += &format!("title: {}\n", json!(title));
    }
    if !tags.is_empty() {
        front += &format!("tags: {}\n", json!(tags));
    }
    Ok(if front.is_empty() { text } else { format!("---\n{front}---\n{text}") })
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
    let title = title.as_deref().map(|title| words::line("A title", title)).transpose()?;
    let title = title.filter(|title| !title.is_empty());
    let text = match format {
        Format::Org => org_note(text, title, &tags)?,
        Format::Markdown => markdown_note(text, title, &tags)?,
    };
    let empty = workspace.enlist(&path, Terms { create: true, ..Terms::default() })?;
    workspace.apply(&empty, &[Edit::insert(0, text)], Headings::AsWritten)?;
    if format == Format::Org {
        give_ids(workspace, &path)?;
    }
    let node = Node::new(&workspace.open(&path)?, None);
    Ok(json!({"file": path, "uri": workspace.uri(&node), "rev": node.document().rev(None)}))
}
