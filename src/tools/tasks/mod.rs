//! Tools that run Org's own task commands. Rust finds the target and checks
//! the caller's words; the command itself is Org's, run on a private copy.

mod capture;
mod clock;
mod config;
mod date;
mod headline;
mod moving;
mod note;
mod report;
mod state;
mod words;

use serde_json::{Value, json};

use super::Effect::{Adds, Changes};
use super::Tool;
use super::dispatch::merge;
use crate::document::loose_title;
use crate::editor::commands::Location;
use crate::error::{Code, Result, invalid};
use crate::index::{Node, Note};
use crate::org;
use crate::transaction::Transaction;

pub(super) fn tools() -> Vec<Tool> {
    vec![
        Tool::reading(
            "org-get-todo-config",
            "The TODO keywords, the user's or one file's.",
            config::todo,
        ),
        Tool::reading(
            "org-get-tag-config",
            "The tag settings, and how often each tag is used.",
            config::tags,
        ),
        Tool::writing(
            "org-update-todo-state",
            Changes,
            "Change a headline's TODO state as Org does: logs it, advances repeaters, obeys blockers.",
            state::update,
        ).with_addresses(&["uri"]),
        Tool::writing("org-add-todo", Adds, "Add a task or a plain heading, with an ID.", headline::add).with_addresses(&["parent_uri", "after_uri"]),
        Tool::writing(
            "org-edit-headline",
            Changes,
            "Change a headline's title, tags, priority or properties.",
            headline::edit,
        ).with_addresses(&["uri"])
        .also_called(&["org-rename-headline"]),
        Tool::writing(
            "org-set-planning",
            Changes,
            "Set or clear SCHEDULED and DEADLINE. An old repeater or warning stays unless replaced.",
            state::plan,
        ).with_addresses(&["uri"]),
        Tool::writing(
            "org-refile-headline",
            Changes,
            "Move a subtree under another parent, in any file, or reorder it under its own.",
            moving::refile,
        ).with_addresses(&["uri", "target_parent_uri", "after_uri"]),
        Tool::writing(
            "org-archive-subtree",
            Changes,
            "Move a subtree to its archive.",
            moving::archive,
        ).with_addresses(&["uri"]),
        Tool::writing(
            "org-delete-subtree",
            Changes,
            "Delete a headline and all below it. Lists the links that this breaks.",
            moving::delete,
        ).with_addresses(&["uri"]),
        Tool::writing(
            "org-create-note",
            Adds,
            "Create an .org or .md file. An Org note gets an ID, as in org-roam. \
             To link to it, write the returned link: a uri is not a link.",
            note::create,
        ),
        Tool::writing(
            "org-capture",
            Adds,
            "Fill one of the user's capture templates. Without template, list them and their fields.",
            capture::capture,
        )
        .reading_when(capture::only_lists, capture::list),
        Tool::writing(
            "org-clock",
            Changes,
            "Org's clock. log adds start..end to uri, or corrects the interval with that start. \
             report totals the days start..end, archives included.",
            clock::write,
        ).with_addresses(&["uri"])
        .reading_when(clock::only_reads, clock::read),
    ]
}

/// What Org knows of `note`, which a task tool needs to be an Org file.
fn org_details(note: &Note) -> Result<&org::Details> {
    note.document.org().ok_or_else(|| {
        invalid(format!("{} is Markdown, and this tool works on Org files", note.file()))
            .suggest(["Use patch_content_v2"])
    })
}

/// The opened Org file or headline at `uri`.
fn org_target(transaction: &mut Transaction, uri: &str, if_rev: Option<&str>) -> Result<Node> {
    let node = transaction.target(uri, if_rev)?;
    org_details(&node.note)?;
    Ok(node)
}

/// The opened Org headline at `uri`, and its index.
fn headline_target(
    transaction: &mut Transaction,
    uri: &str,
    if_rev: Option<&str>,
) -> Result<(Node, usize)> {
    let node = org_target(transaction, uri, if_rev)?;
    let index = node.index.ok_or_else(|| {
        invalid(format!("{uri} is a whole file, and this needs a headline"))
            .suggest(["List its headlines with org-read-outline"])
    })?;
    Ok((node, index))
}

/// Fails with `STALE` unless `expected` is absent or the title of `node`, as an address would match it.
fn ensure_title(node: &Node, expected: Option<&str>) -> Result<()> {
    let title = node.title();
    match expected {
        Some(expected) if loose_title(expected) != loose_title(&title) => Err(Code::Stale
            .error(format!("The title is `{title}`, not `{expected}`"))
            .suggest([title])),
        _ => Ok(()),
    }
}

/// `result`, followed by the summary of the headline that a command has left at `location`.
fn reply(transaction: &mut Transaction, location: &Location, mut result: Value) -> Result<Value> {
    let summary = match transaction.node_at(location)? {
        Some(node) => {
            let node = transaction.edited(node)?;
            transaction.describe(&node)
        }
        None => json!({"uri": null}),
    };
    merge(&mut result, summary);
    Ok(result)
}
