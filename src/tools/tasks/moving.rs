//! `org-refile-headline`, `org-archive-subtree` and `org-delete-subtree`.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Result, invalid};
use crate::reorganise::{checkboxes, notes, sections};
use crate::search::links::{self, Backlink};
use crate::tasks::target::{self, End};
use crate::tasks::{checkbox, moving, new_checkbox};
use crate::tools::pager::{first_warnings, is_default};
use crate::tools::summary::{BacklinkSummary, Backlinks, Changed, Summary};
use crate::transaction::Transaction;
use crate::workspace::Node;
use crate::workspace::checkbox::Checkbox;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Refile {
    uri: String,
    /// A file's uri for the top level
    target_parent_uri: String,
    current_title: Option<String>,
    position: Option<End>,
    /// The sibling to follow
    after_uri: Option<String>,
    #[serde(default)]
    update_links: bool,
    if_rev: Option<String>,
}

#[derive(Serialize)]
pub(super) struct Refiled {
    source_file: PathBuf,
    target_file: PathBuf,
    #[serde(skip_serializing_if = "is_default")]
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    links_updated: Option<usize>,
    #[serde(flatten)]
    headline: Changed,
}

pub(super) fn refile(transaction: &mut Transaction, arguments: Refile) -> Result<Refiled> {
    if let Some(task) = checkbox::target(transaction, &arguments.uri, arguments.if_rev.as_deref())?
    {
        return refile_checkbox(transaction, &task, arguments);
    }
    let Refile { uri, target_parent_uri, current_title, position, after_uri, update_links, if_rev } =
        arguments;
    let node = target::section(transaction, &uri, current_title.as_deref(), if_rev.as_deref())?;
    let parent = transaction.target(&target_parent_uri, None)?;
    let point = target::insertion_point(transaction, &parent, position, after_uri.as_deref())?;
    let (source_file, target_file) = (node.note.path.clone(), parent.note.path.clone());
    let follows = point.as_ref().filter(|_| after_uri.is_some()).map(|point| point.neighbor);
    if source_file == target_file && follows == Some(node.position()) {
        return Err(invalid(format!("`{}` cannot go after itself", node.title())));
    }
    let (checkpoint, at, mut warnings) =
        (transaction.checkpoint(), point.map(|it| it.at), Vec::new());
    let moved = if [&node, &parent].iter().all(|node| node.document().org().is_some()) {
        warnings = first_warnings(&moving::changed_states(&node, &parent.note)?);
        let location = moving::refile(transaction, &node, &parent, at)?;
        target::edited(transaction, &location)?
    } else {
        let document = parent.document();
        let at = at.map_or(parent.heading().end, |at| document.offset(at));
        let next = document.outline.starting_in(at..document.text.len()).start;
        if update_links {
            let (moved, count) =
                notes::move_heading(transaction, &node, Some((&parent, next)), None)?;
            let headline = Changed::Headline(Summary::new(transaction, &moved).into());
            return Ok(Refiled {
                source_file,
                target_file,
                warnings,
                links_updated: Some(count),
                headline,
            });
        }
        Some(sections::refile(transaction, &node, &parent, next)?)
    };
    let (headline, links_updated) = match moved {
        Some(moved) if update_links => {
            let (moved, count) = notes::follow_heading(transaction, &checkpoint, &node, &moved)?;
            (Changed::Headline(Summary::new(transaction, &moved).into()), Some(count))
        }
        Some(moved) => (Changed::Headline(Summary::new(transaction, &moved).into()), None),
        None => (Changed::OutOfReach { uri: () }, None),
    };
    Ok(Refiled { source_file, target_file, warnings, links_updated, headline })
}

fn refile_checkbox(
    transaction: &mut Transaction,
    task: &Checkbox,
    arguments: Refile,
) -> Result<Refiled> {
    let Refile { target_parent_uri, current_title, position, after_uri, update_links, .. } =
        arguments;
    target::ensure_same_title(task.title(), current_title.as_deref())?;
    let place =
        new_checkbox::place(transaction, &target_parent_uri, None, position, after_uri.as_deref())?;
    let place = place.ok_or_else(sections::other_format)?;
    let (moved, links_updated) = if update_links {
        let (moved, count) = checkboxes::refile_with_links(transaction, task, &place)?;
        (moved, Some(count))
    } else {
        (checkboxes::refile(transaction, task, &place)?, None)
    };
    Ok(Refiled {
        source_file: task.note.path.clone(),
        target_file: moved.note.path.clone(),
        warnings: Vec::new(),
        links_updated,
        headline: Changed::from(&moved),
    })
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Archive {
    uri: String,
    if_rev: Option<String>,
}

#[derive(Serialize)]
pub(super) struct Archived {
    archive_file: PathBuf,
    #[serde(flatten)]
    headline: Changed,
}

pub(super) fn archive(transaction: &mut Transaction, arguments: Archive) -> Result<Archived> {
    let node = target::subtree(transaction, &arguments.uri, None, arguments.if_rev.as_deref())?;
    let (archive_file, location) = moving::archive(transaction, &node)?;
    Ok(Archived { archive_file, headline: Changed::at(transaction, &location)? })
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Delete {
    uri: String,
    current_title: String,
    if_rev: Option<String>,
}

#[derive(Serialize)]
pub(super) struct Deleted {
    headings_removed: usize,
    #[serde(flatten)]
    backlinks: Backlinks,
    #[serde(skip_serializing_if = "is_default")]
    clock_cancelled: bool,
    /// The address of the deleted headline's parent.
    uri: String,
}

pub(super) fn delete(transaction: &mut Transaction, arguments: Delete) -> Result<Deleted> {
    let Delete { uri, current_title, if_rev } = arguments;
    let node = target::section(transaction, &uri, Some(&current_title), if_rev.as_deref())?;
    let headings_removed = node.document().outline.subtree(node.index).len();
    let mut broken = links::backlinks(transaction, &transaction.all_notes()?, &node)?;
    broken.retain(|backlink| !node.holds(&backlink.source));
    let clock_cancelled = match node.document().org() {
        Some(_) => moving::delete(transaction, &node)?,
        None => sections::delete(transaction, &node).map(|()| false)?,
    };

    let note = transaction.note(&node.note.path)?;
    let describe = |backlink: &Backlink| {
        let (mut summary, source) = (BacklinkSummary::new(transaction, backlink), &backlink.source);
        // A later heading's address may have changed, if it had the deleted one's title.
        if source.note.path == note.path
            && source.index > node.index
            && source.index - headings_removed < note.document.outline.end()
        {
            summary.uri = transaction.uri(&Node::new(&note, source.index - headings_removed));
        }
        summary
    };
    let backlinks = Backlinks::new(&broken, describe);
    let uri = transaction.uri(&Node::new(&note, node.heading().parent));
    Ok(Deleted { headings_removed, backlinks, clock_cancelled, uri })
}
