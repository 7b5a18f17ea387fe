//! Renaming, moving and retitling a note, a folder or a heading, with the links mended.

use std::path::{Path, PathBuf};

use super::mend::{self, Retitled};
use super::{attachments, denote, labels, left_behind, sections};
use crate::document::verify::Headings;
use crate::document::{Format, loose_title};
use crate::error::{Code, Result, invalid};
use crate::patch::front_matter::{self, Changes};
use crate::tasks::validate;
use crate::text::{NodeIndex, clip};
use crate::transaction::links::Checkpoint;
use crate::transaction::{OpenOptions, Transaction};
use crate::workspace::link_text::is_wikilink_syntax;
use crate::workspace::moves::Move;
use crate::workspace::{Node, Workspace, allowed};

/// The longest name that common file systems take.
const NAME_BYTES: usize = 255;

/// The true name that a caller means by `to`, the new name of the note `from` or of a heading in it.
pub fn note_destination(transaction: &Transaction, from: &Path, to: &str) -> Result<PathBuf> {
    let own = from.file_name().unwrap_or_default().to_string_lossy();
    if to.ends_with('/') || (Path::new(to).extension().is_none() && from.extension().is_some()) {
        let extension = from.extension().unwrap_or_default().to_string_lossy();
        let to = to.trim_end_matches('/');
        return Err(invalid("`to` is the whole new name, with its extension")
            .suggest([format!("{to}.{extension}"), format!("{to}/{own}")]));
    }
    let resolved = match transaction.allowed.resolve(to) {
        // Of several allowed directories, the note's own is meant.
        Err(error) if error.code == Code::InvalidArgument => {
            let beside = in_own_directory(transaction, from, to).ok_or(error)?;
            transaction.allowed.resolve(&beside.to_string_lossy())?
        }
        resolved => resolved?,
    };
    checked(transaction, resolved, from, to)
}

/// The true name that a caller means by `to`, the new name of the folder `from`.
pub fn folder_destination(transaction: &Transaction, from: &Path, to: &str) -> Result<PathBuf> {
    let named = match to.strip_prefix("~/") {
        Some(rest) => Some(transaction.settings.home.join(rest)),
        None => in_own_directory(transaction, from, to),
    };
    let resolved = named.and_then(|path| allowed::true_name(&path));
    let resolved = resolved.filter(|path| transaction.allowed.covers(&path.join("_")));
    let refusal = || Code::FileNotAllowed.error(format!("{to} is not in an allowed directory"));
    checked(transaction, resolved.ok_or_else(refusal)?, from, to)
}

fn in_own_directory(transaction: &Transaction, from: &Path, to: &str) -> Option<PathBuf> {
    let directories = transaction.allowed.directories.iter();
    Some(directories.filter(|directory| from.starts_with(directory)).min()?.join(to))
}

/// `resolved`, if a note there would be found. A name that differs from `from` only in letter case
/// or Unicode form may have been resolved to `from` itself, and gets the caller's spelling back.
fn checked(transaction: &Transaction, resolved: PathBuf, from: &Path, to: &str) -> Result<PathBuf> {
    let is_name = |part: &std::ffi::OsStr| part.len() <= NAME_BYTES;
    if to.contains(char::is_control) || !resolved.iter().all(is_name) {
        return Err(invalid(format!("`{}` cannot be the name of a file", clip(to, 80))));
    }
    if transaction.allowed.is_searched(from) && !transaction.allowed.is_searched(&resolved) {
        return Err(invalid(format!("{to} is a name that searches and links pass over")));
    }
    match Path::new(to).file_name() {
        Some(name) if resolved == from => Ok(from.with_file_name(name)),
        _ => Ok(resolved),
    }
}

/// Moves the folder `from`. Gives how many links were mended.
pub fn move_folder(transaction: &mut Transaction, from: &Path, to: &Path) -> Result<usize> {
    let checkpoint = transaction.checkpoint();
    let before = Workspace::clone(transaction);
    transaction.rename(from, to)?;
    attachments::ensure_reachable(&before, &Move { from: from.into(), to: to.into() })?;
    left_behind::warn_of_canvases(transaction, from);
    let mended = mend::links(transaction, &checkpoint, None)?;
    match mended.unmended_attachment {
        None => Ok(mended.count),
        Some((file, note)) => Err(Code::Conflict
            .error(format!(
                "The folder stays, because a link in {} could not be made to reach {}",
                note.display(),
                file.display()
            ))
            .suggest(["Choose a name with less punctuation, or move the notes one by one"])),
    }
}

/// Renames the note `node`, and takes its archive and its attachments along. No link is mended.
pub(super) fn rename(transaction: &mut Transaction, node: &Node, to: &Path) -> Result<()> {
    let from = &node.note.path;
    transaction.rename(from, to)?;
    if Format::of(to) != node.document().format() {
        transaction.warn("The text was not converted to the format of its new name".into());
        return Ok(());
    }
    attachments::follow(transaction, node, to)?;
    // Org finds a note's archive by the note's name.
    let [old, new] = [from.as_path(), to].map(allowed::archive_of);
    if node.document().org().is_some()
        && transaction.allowed.admits(&old)
        && transaction.exists(&old)
    {
        let archive = Node::new(&transaction.note(&old)?, NodeIndex::FILE);
        transaction.rename(&old, &new)?;
        attachments::follow(transaction, &archive, &new)?;
    }
    Ok(())
}

/// Gives the note `node` a new name, a new title or both. Gives the note, and how many links were mended.
pub fn move_note(
    transaction: &mut Transaction,
    node: &Node,
    mut to: Option<PathBuf>,
    title: Option<&str>,
) -> Result<(Node, usize)> {
    let (checkpoint, mut note) = (transaction.checkpoint(), node.clone());
    let mut retitled = None;
    if let Some(title) = title {
        let (title, nodes) =
            (validate::line("A title", title)?, retitle(transaction, node, title, &mut to)?);
        note = Node::new(&transaction.note(&node.note.path)?, NodeIndex::FILE);
        retitled =
            Some(Retitled { nodes, old: node.title(), new: title.into(), ..Retitled::default() });
    }
    let to = to.unwrap_or_else(|| node.note.path.clone());
    if to != node.note.path || title.is_none() {
        rename(transaction, &note, &to)?;
        left_behind::warn_of_canvases(transaction, &node.note.path);
    }
    let retitled = retitled.map(|retitled| Retitled { file: to.clone(), ..retitled });
    let mended = mend::links(transaction, &checkpoint, retitled.as_ref())?.count;
    Ok((Node::new(&transaction.note(&to)?, NodeIndex::FILE), mended))
}

/// Writes `title` wherever the note `node` has its own. If that is in its name, this sets `to`,
/// unless it is set already. Gives the nodes that have the title.
fn retitle(
    transaction: &mut Transaction,
    node: &Node,
    title: &str,
    to: &mut Option<PathBuf>,
) -> Result<Vec<NodeIndex>> {
    let (title, path) = (validate::line("A title", title)?, &node.note.path);
    if title.is_empty() {
        return Err(invalid("A title cannot be empty"));
    }
    let (mut note, mut nodes) =
        (transaction.open(path, OpenOptions::default())?, vec![NodeIndex::FILE]);
    let is_markdown = note.document.markdown().is_some();
    let first = note.document.outline.headings().next().map(|index| Node::new(&note, index));
    if let Some(first) =
        first.filter(|it| is_markdown && loose_title(&it.title()) == loose_title(&node.title()))
    {
        note = sections::retitle(transaction, &first, title)?.note;
        nodes.push(first.index);
    }
    // In Obsidian a note's title is its name.
    let is_named = is_markdown && note.document.file_title().is_none() && !denote::has_name(&note);
    let is_name = !title.starts_with('.')
        && title.len() < NAME_BYTES - 3
        && !title.contains(|c| is_wikilink_syntax(c) || "/:*?\"<>".contains(c));
    if is_named && is_name && to.is_none() {
        *to = Some(path.with_file_name(format!("{title}.md")));
    }
    let is_in_name = is_named && to.as_ref().and_then(|to| to.file_stem()) == Some(title.as_ref());
    if !is_in_name {
        let changes = Changes {
            set: [("title".into(), title.into())].into_iter().collect(),
            ..Changes::default()
        };
        let plan = front_matter::plan(&note.document, &changes)?;
        note = transaction.apply(&note, &plan.edits, Headings::Keep)?.note;
    }
    if to.is_none() && denote::has_name(&note) {
        *to = Some(denote::name(transaction, &note)?);
    }
    Ok(nodes)
}

/// Mends the links after the heading `old` has become `now`, by a new title or a move.
/// `checkpoint` is from before that. Gives the heading, and how many links were mended.
pub fn follow_heading<'a>(
    transaction: &mut Transaction<'a>,
    checkpoint: &Checkpoint<'a>,
    old: &Node,
    now: &Node,
) -> Result<(Node, usize)> {
    follow_with_suffixes(transaction, checkpoint, (old, now), labels::Suffixes::default())
}

/// Moves the heading `node` below a parent, in front of a node of that file, or gives it a `title`,
/// or both. Gives the heading, and how many links were mended.
pub fn move_heading(
    transaction: &mut Transaction,
    node: &Node,
    place: Option<(&Node, NodeIndex)>,
    title: Option<&str>,
) -> Result<(Node, usize)> {
    let (checkpoint, mut now) = (transaction.checkpoint(), node.clone());
    let mut suffixes = labels::Suffixes::default();
    if let Some((parent, next)) = place {
        (now, suffixes) = labels::make_distinct(transaction, node, &parent.note)?;
        now = sections::refile(transaction, &now, parent, next)?;
    }
    if let Some(title) = title {
        now = sections::retitle(transaction, &now, title)?;
    }
    follow_with_suffixes(transaction, &checkpoint, (node, &now), suffixes)
}

fn follow_with_suffixes<'a>(
    transaction: &mut Transaction<'a>,
    checkpoint: &Checkpoint<'a>,
    (old, now): (&Node, &Node),
    suffixes: labels::Suffixes,
) -> Result<(Node, usize)> {
    let file = now.note.path.clone();
    attachments::follow(transaction, old, &file)?;
    let retitled =
        Retitled { file, nodes: vec![now.index], old: old.title(), new: now.title(), suffixes };
    let mended = mend::links(transaction, checkpoint, Some(&retitled))?.count;
    Ok((Node::new(&transaction.note(&retitled.file)?, now.index), mended))
}
