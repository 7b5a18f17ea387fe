//! Refiling, archiving and deleting a subtree.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{running_clock, validate};
use crate::editor::commands::{self, Location};
use crate::error::{Code, Result, invalid};
use crate::text::Position;
use crate::transaction::{OpenOptions, Transaction};
use crate::workspace::{Node, Note};

/// A warning for each word in the subtree of `node` that would mean something else in `target`.
pub fn changed_states(node: &Node, target: &Note) -> Result<Vec<String>> {
    let (old, new) = (&node.note.org()?.settings.todo, &target.org()?.settings.todo);
    let warning = |index| {
        let headline = node.document().headline(index);
        let (word, change) = match headline.keyword {
            Some(word) if !new.contains(word) => {
                (word, "is not a TODO keyword, so it is no longer a task")
            }
            Some(word) if old.is_done(word) == new.is_done(word) => return None,
            Some(word) if new.is_done(word) => (word, "is a done state, so it is no longer open"),
            Some(word) => (word, "is not a done state, so it is open again"),
            None if headline.priority.is_some() || headline.commented => return None,
            None => (
                validate::leading_keyword(target, headline.title)?,
                "is a TODO keyword, so it is now a task",
            ),
        };
        Some(format!("A moved headline begins with {word}. In the target file that {change}"))
    };
    let subtree = node.document().outline.subtree(node.index);
    Ok(subtree.filter_map(warning).collect::<BTreeSet<_>>().into_iter().collect())
}

/// Moves `node` below `parent`. Without `at`, Org chooses its place among the children.
pub fn refile(
    transaction: &mut Transaction,
    node: &Node,
    parent: &Node,
    at: Option<Position>,
) -> Result<Location> {
    if node.holds(parent) {
        return Err(invalid(format!("`{}` cannot go into its own subtree", node.title())));
    }
    let position = parent.index.is_heading().then(|| parent.position());
    transaction.command(commands::refile(&node.location(), &parent.note.path, position, at))
}

/// Opens an Org file that a setting names. The client did not name it, so a refusal has only
/// the `message` and the `suggestion`, and not the file's name.
pub(super) fn open_configured(
    transaction: &mut Transaction,
    file: &Path,
    unlisted: bool,
    [message, suggestion]: [&str; 2],
) -> Result<Arc<Note>> {
    match transaction.open(file, OpenOptions { create: true, unlisted }) {
        Err(error) if matches!(error.code, Code::FileNotAllowed | Code::Encrypted) => {
            Err(error.code.error(message).suggest([suggestion]))
        }
        Err(error) => Err(error),
        Ok(note) => note.org().map(drop).map(|()| note),
    }
}

/// Archives `node`. Gives the archive, and where the headline is now.
pub fn archive(transaction: &mut Transaction, node: &Node) -> Result<(PathBuf, Location)> {
    let named = transaction.command(commands::archive_file(&node.location()))?;
    let refusal = [
        "This entry's archive is not an allowed file",
        "Ask the user to allow that file, or to archive the entry in Emacs",
    ];
    let archive = open_configured(transaction, &named.file, named.global, refusal)?;
    let location = transaction.command(commands::archive(&node.location(), &archive.path))?;
    Ok((archive.path.clone(), location))
}

/// Deletes `node`. Gives whether that cancelled the running clock.
pub fn delete(transaction: &mut Transaction, node: &Node) -> Result<bool> {
    running_clock::resume_if_within(transaction, node)?;
    Ok(transaction.command(commands::delete(&node.location()))?.is_some())
}
