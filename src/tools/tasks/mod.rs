//! Tools that run Org's own task commands. Rust finds the target and checks
//! the caller's words; the command itself is Org's, run by `org-mcp--at`.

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

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};

use super::Effect::{Adds, Changes, Reads};
use super::Tool;
use super::dispatch::merge;
use crate::document::loose_title;
use crate::error::{Code, Result, invalid};
use crate::index::{Node, Note, Workspace};
use crate::org;
use crate::text::Position;

pub(super) fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            "org-get-todo-config",
            Reads,
            "The TODO keywords, the user's or one file's.",
            config::todo,
        ),
        Tool::new(
            "org-get-tag-config",
            Reads,
            "The tag settings, and how often each tag is used.",
            config::tags,
        ),
        Tool::new(
            "org-update-todo-state",
            Changes,
            "Change a headline's TODO state as Org does: logs it, advances repeaters, obeys blockers.",
            state::update,
        ),
        Tool::new("org-add-todo", Adds, "Add a task or a plain heading, with an ID.", headline::add),
        Tool::new(
            "org-edit-headline",
            Changes,
            "Change a headline's title, tags, priority or properties.",
            headline::edit,
        )
        .also_called(&["org-rename-headline"]),
        Tool::new(
            "org-set-planning",
            Changes,
            "Set or clear SCHEDULED and DEADLINE. An old repeater or warning stays unless replaced.",
            state::plan,
        ),
        Tool::new(
            "org-refile-headline",
            Changes,
            "Move a subtree under another parent, in any file, or reorder it under its own.",
            moving::refile,
        ),
        Tool::new(
            "org-archive-subtree",
            Changes,
            "Move a subtree to its archive.",
            moving::archive,
        ),
        Tool::new(
            "org-delete-subtree",
            Changes,
            "Delete a headline and all below it. Lists the links that this breaks.",
            moving::delete,
        ),
        Tool::new(
            "org-create-note",
            Adds,
            "Create an .org or .md file. An Org note gets an ID, as in org-roam. \
             To link to it, write the returned link: a uri is not a link.",
            note::create,
        ),
        Tool::new(
            "org-capture",
            Adds,
            "Fill one of the user's capture templates. Without template, list them and their fields.",
            capture::capture,
        )
        .only_reads_when(capture::only_lists),
        Tool::new(
            "org-clock",
            Changes,
            "Org's clock. log adds start..end to uri, or corrects the interval with that start. \
             report totals the days start..end, archives included.",
            clock::run,
        )
        .only_reads_when(clock::only_reads),
    ]
}

/// What Org knows of `note`, which a task tool needs to be an Org file.
fn org_details(note: &Note) -> Result<&org::Details> {
    note.document.org().ok_or_else(|| {
        invalid(format!("{} is Markdown, and this tool works on Org files", note.file()))
            .suggest(["Use patch_content_v2"])
    })
}

/// The enlisted Org file or headline at `uri`.
fn org_target(workspace: &Workspace, uri: &str, if_rev: Option<&str>) -> Result<Node> {
    let node = workspace.target(uri, if_rev)?;
    org_details(&node.note)?;
    Ok(node)
}

/// The enlisted Org headline at `uri`, and its index.
fn headline_target(
    workspace: &Workspace,
    uri: &str,
    if_rev: Option<&str>,
) -> Result<(Node, usize)> {
    let node = org_target(workspace, uri, if_rev)?;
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

/// Calls the Lisp `function` with the file and position of `node`, and then `more`.
fn command<T: serde::de::DeserializeOwned>(
    workspace: &Workspace,
    function: &str,
    node: &Node,
    more: &[Value],
) -> Result<T> {
    workspace.ask(function, &[&[json!(node.note.path), json!(node.position())], more].concat())
}

/// Where a command's headline is afterwards. A hook may have moved it.
#[derive(Deserialize)]
struct Whereabouts {
    #[serde(default)]
    file: PathBuf,
    #[serde(default)]
    position: usize,
}

impl Whereabouts {
    /// The node there, unless no reply may tell of its file.
    fn node(&self, workspace: &Workspace) -> Result<Option<Node>> {
        let note = workspace.allowed.admits(&self.file).then(|| workspace.open(&self.file));
        Ok(note.transpose()?.map(|note| Node::at(&note, Position(self.position))))
    }

    /// The edited node's summary, after the keys of `result`.
    fn reply(&self, workspace: &Workspace, mut result: Value) -> Result<Value> {
        let summary = match self.node(workspace)? {
            Some(node) => workspace.describe(&workspace.edited(node)?),
            None => json!({"uri": null}),
        };
        merge(&mut result, summary);
        Ok(result)
    }
}
