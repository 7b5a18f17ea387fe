//! Making a note from its title alone. org-roam or Denote names it, and in a vault the title is the name.

use std::path::Path;

use super::daily::{is_reachable, not_allowed};
use super::{new_note, template, validate};
use crate::document::Format;
use crate::editor::commands;
use crate::editor::settings::System;
use crate::error::{Code, Result, invalid};
use crate::text::NodeIndex;
use crate::transaction::Transaction;
use crate::workspace::{Node, Workspace, obsidian};

/// The package that names the user's notes, if there is one.
fn package(workspace: &Workspace) -> Result<Option<System>> {
    let mut found = workspace.editor.note_systems()?;
    found.retain(|system| is_reachable(&workspace.allowed, &system.folder));
    if found.len() > 1 {
        let chosen = workspace.editor.daily_systems()?.chosen;
        found.retain(|system| Some(system.name) == chosen);
        if found.is_empty() {
            return Err(Code::NotConfigured
                .error("Both org-roam and Denote could name the note")
                .suggest([
                    "Give `file`",
                    "Ask the user to set org-mcp-daily to org-roam or denote",
                ]));
        }
    }
    Ok(found.first().map(|system| system.name))
}

/// The file for a note with `title`, at the top of the only vault.
fn in_vault(workspace: &Workspace, title: &str) -> Result<String> {
    let mut vaults = obsidian::vaults(&workspace.allowed, &workspace.listing().files, &[]);
    let Some(top) = vaults.pop_first().filter(|_| vaults.is_empty()) else {
        return Err(Code::NotConfigured
            .error("`file` is needed: neither org-roam, Denote nor a single vault names the allowed notes")
            .suggest(["Give `file`, such as Title.org or Title.md"]));
    };
    if title.starts_with('.') || title.contains(['/', '\\', ':', '#', '^', '[', ']', '|']) {
        return Err(invalid(
            "In a vault, a note's name cannot begin with a dot or have any of /\\:#^[]|",
        )
        .suggest(["Give `file` as well as `title`"]));
    }
    Ok(top.join(format!("{title}.md")).to_string_lossy().into())
}

/// Creates a note with `title`. A copy of `template_file` and the `content` follow what the package writes.
pub fn create(
    transaction: &mut Transaction,
    (title, tags): (&str, &[String]),
    template_file: Option<String>,
    content: Option<String>,
) -> Result<Node> {
    let title = validate::line("A title", title)?;
    if title.trim().is_empty() {
        return Err(invalid("Give `file`, or a `title` from which the note is named"));
    }
    let Some(system) = package(transaction)? else {
        let file = in_vault(transaction, title)?;
        return new_note::create(transaction, &file, ("", tags), template_file, content, None);
    };
    let body = |transaction: &mut Transaction, path: &Path| -> Result<String> {
        let copy = template_file
            .as_ref()
            .map(|file| template::filled(transaction, file, (path, title), None));
        Ok(new_note::plain_lines(copy.transpose()?) + &new_note::plain_lines(content.clone()))
    };
    let keywords =
        tags.iter().map(|tag| validate::line("A tag", tag)).collect::<Result<Vec<_>>>()?;
    let is_roam = system == System::OrgRoam;
    let typed = if is_roam { body(transaction, "note.org".as_ref())? } else { String::new() };
    let made = transaction.command(commands::make_note(
        system,
        title,
        &keywords,
        typed.trim_end_matches('\n'),
    ))?;
    let path = transaction.allowed.resolve(&made.file.to_string_lossy());
    let path = path.map_err(|error| not_allowed(system, error))?;
    let text = made.text.ok_or_else(|| new_note::exists_already(&path))?;
    if is_roam {
        new_note::write(transaction, &path, new_note::with_fields(text, Format::Org, "", tags)?)?;
        new_note::give_ids(transaction, &path)?;
    } else {
        let text = text + &body(transaction, &path)?;
        new_note::write(transaction, &path, text)?;
    }
    Ok(Node::new(&transaction.note(&path)?, NodeIndex::FILE))
}
