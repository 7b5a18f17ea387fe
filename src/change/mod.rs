//! Rust's half of the write transaction, which `org-mcp-transaction.el` drives.
//!
//! A tool enlists the files it will change, then applies edits or has Lisp run
//! an Org command. Whatever it did, the outcome is worked out here by
//! comparing each file's text with what it was when enlisted.

mod editing;
mod entry_place;
pub mod journal;
pub mod later;
mod line_place;
pub mod listing;
mod node_path;
mod pairing;
pub mod reverse_patch;
mod sections;
mod store;
pub mod undo;
pub mod undo_checks;
mod version_1;

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use editing::Applied;
use journal::{Change, FileChange, Journal};
use reverse_patch::ReversePatch;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::document::Format;
use crate::error::{Code, Result};
use crate::index::{Note, Stamp, Workspace, allowed};
use crate::text::diff::Diff;
use crate::text::{self, Edit, line_start};

/// A longer diff is shortened.
pub const DIFF_BYTES: usize = 4_000;

/// On what terms a file joins a transaction.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Terms {
    /// It need not exist yet.
    pub create: bool,
    /// The user's own global setting names it, so it need not be allowed. No reply quotes it.
    pub unlisted: bool,
}

#[derive(Clone)]
struct Member {
    before: Arc<Note>,
    /// The file when enlisted; absent if there was none.
    stamp: Option<Stamp>,
    /// The note as the tool left it, before any save hook ran.
    edited: Option<Arc<Note>>,
    /// Whether the file is to exist even if it ends up with no text.
    wanted_empty: bool,
}

impl Member {
    fn exists_as(&self, note: &Note) -> bool {
        self.wanted_empty || !note.document.text.is_empty()
    }
}

#[derive(Default)]
struct Transaction {
    members: Vec<Member>,
    locks: store::Locks,
    /// The stamp of the file that is being enlisted.
    joining: Option<Stamp>,
    /// What the files saved so far held before.
    replaced: Vec<store::Replaced>,
    /// From which file to which each of its calls moved text.
    moves: Vec<(PathBuf, PathBuf)>,
    /// The changes that it takes back.
    undoes: Vec<String>,
    /// Its ID, once it is in the journal.
    recorded: Option<String>,
}

thread_local! {
    static OPEN: RefCell<Transaction> = RefCell::default();
}

fn members() -> Vec<Member> {
    OPEN.with_borrow(|open| open.members.clone())
}

fn member(path: &Path) -> Option<Member> {
    OPEN.with_borrow(|open| open.members.iter().find(|member| member.before.path == path).cloned())
}

fn update_member(path: &Path, update: impl FnOnce(&mut Member)) {
    OPEN.with_borrow_mut(|open| {
        open.members.iter_mut().find(|member| member.before.path == path).map(update)
    });
}

/// Has the enlisted `path` removed, or not made, if it ends up with no text.
fn remove_if_empty(path: &Path) {
    update_member(path, |member| member.wanted_empty = false);
}

/// Keeps the enlisted `path` from being made just because it was enlisted.
fn leave_alone(path: &Path) {
    update_member(path, |member| member.wanted_empty = member.stamp.is_some());
}

/// Checks that `file` may be written, and locks out other servers. Gives its true name and format.
pub fn claim(workspace: &Workspace, file: &str, terms: Terms) -> Result<Value> {
    let path = match workspace.allowed.resolve(file) {
        Err(error) if terms.unlisted && error.code == Code::FileNotAllowed => {
            allowed::true_name(Path::new(file))
                .filter(|path| !allowed::is_encrypted(path))
                .ok_or(error)?
        }
        resolved => resolved?,
    };
    store::ensure_writable(&path)?;
    OPEN.with_borrow_mut(|open| open.locks.take(&path))?;
    Ok(json!({"file": path, "org": Format::of(&path) == Format::Org}))
}

/// Notes the state of the claimed `path` before its buffer is compared with it,
/// so that any change from then on stops the save.
pub fn stamp(path: &Path) {
    OPEN.with_borrow_mut(|open| open.joining = Stamp::of(path));
}

/// Whether the buffer of the enlisted `path` holds exactly what its file does.
/// Emacs's own test misses a change that keeps the size and the time.
pub fn in_step(workspace: &Workspace, path: &Path) -> Result<bool> {
    let buffer = workspace.open(path)?;
    Ok(Arc::ptr_eq(&buffer, &workspace.open_disk(path)?))
}

/// Takes the text that the changes to `path` will be measured against.
pub fn enlisted(workspace: &Workspace, path: &Path) -> Result<()> {
    let member = Member {
        stamp: OPEN.with_borrow(|open| open.joining),
        before: workspace.open(path)?,
        edited: None,
        wanted_empty: true,
    };
    OPEN.with_borrow_mut(|open| open.members.push(member));
    Ok(())
}

/// Notes that one call of several moved text between two files, which their sizes may then not show.
pub fn moved(from: &Path, to: &Path) {
    OPEN.with_borrow_mut(|open| open.moves.push((from.into(), to.into())));
}

/// Each member that differs from when it was enlisted, with its note now.
/// Destinations come first, or else those that grew, so that moved text is saved before it is removed.
fn changed(workspace: &Workspace) -> Result<Vec<(Member, Arc<Note>)>> {
    let mut changed = Vec::new();
    for member in members() {
        let after = workspace.open(&member.before.path)?;
        if member.stamp.is_some() != member.exists_as(&after)
            || member.before.document.real_text() != after.document.real_text()
        {
            changed.push((member, after));
        }
    }
    changed.sort_by_key(|(member, after)| {
        member.before.document.text.len() as isize - after.document.text.len() as isize
    });
    let moves = OPEN.with_borrow(|open| open.moves.clone());
    let mut ordered = Vec::new();
    while !changed.is_empty() {
        let waits = |path: &Path| {
            moves.iter().any(|(from, to)| {
                from == path && to != path && changed.iter().any(|(_, note)| note.path == *to)
            })
        };
        ordered.push(
            changed.remove(changed.iter().position(|(_, note)| !waits(&note.path)).unwrap_or(0)),
        );
    }
    Ok(ordered)
}

/// Checks that no encrypted entry was touched, and gives the changed files in the order to save them.
pub fn verify(workspace: &Workspace) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for (member, after) in changed(workspace)? {
        let before = &member.before.document;
        before.ensure_same_secrets(&after.document)?;
        files.push(after.path.clone());
        update_member(&member.before.path, |member| member.edited = Some(after));
    }
    Ok(files)
}

/// Puts the change that `tool` made in the journal, and gives its ID; none if it changed nothing.
pub fn record(workspace: &Workspace, tool: String) -> Result<Option<String>> {
    let file = |(member, after): (Member, Arc<Note>)| {
        let edited = member.edited.as_ref().unwrap_or(&after);
        FileChange {
            path: after.path.clone(),
            existed: member.stamp.is_some(),
            unlisted: !workspace.allowed.admits(&after.path),
            edits: ReversePatch::between(&member.before.document, &edited.document, None),
            hooks: (edited.document.text != after.document.text)
                .then(|| ReversePatch::between(&edited.document, &after.document, None)),
        }
    };
    let files: Vec<FileChange> = changed(workspace)?.into_iter().map(file).collect();
    if files.is_empty() {
        return Ok(None);
    }
    let now = jiff::Timestamp::now();
    let id = format!("c{}", text::short_hash(&format!("{now} {}", std::process::id())));
    let undoes = OPEN.with_borrow_mut(|open| {
        open.recorded = Some(id.clone());
        open.undoes.clone()
    });
    Journal::new(&workspace.settings.home).record(Change {
        id: id.clone(),
        time: format!("{now:.0}"),
        tool,
        undoes,
        files,
        removed_code: Some(Vec::new()),
    })?;
    Ok(Some(id))
}

/// The unified diff of the allowed files, shortened if it is long.
pub fn diff(workspace: &Workspace) -> Result<String> {
    let mut diff = String::new();
    for (member, after) in changed(workspace)? {
        if workspace.allowed.admits(&after.path) {
            let (before, file) = (&member.before.document, after.file());
            let hunks =
                Diff::new(&before.text, &after.document.text).hunks(|offset| before.line(offset));
            diff += &format!(
                "--- {}\n+++ {file}\n{hunks}",
                if member.stamp.is_some() { &file } else { "/dev/null" }
            );
        }
    }
    Ok(shortened(diff))
}

fn shortened(diff: String) -> String {
    if diff.len() <= DIFF_BYTES {
        return diff;
    }
    let cut = diff.floor_char_boundary(DIFF_BYTES);
    let kept = Some(line_start(&diff, cut)).filter(|&start| start > DIFF_BYTES / 2).unwrap_or(cut);
    format!(
        "{}\n[… diff shortened: {} more bytes]\n",
        diff[..kept].trim_end_matches('\n'),
        diff.len() - kept
    )
}

/// Saves the enlisted `path`. `utf_8` says that its coding is UTF-8 with LF and no byte order mark.
pub fn save(workspace: &Workspace, path: &Path, utf_8: bool) -> Result<()> {
    let note = workspace.open(path)?;
    let Some(member) = member(path) else { return Ok(()) };
    let text = note.document.real_text();
    // Encoding is most of what a save costs Emacs, and here the bytes are at hand.
    let encoded = if utf_8 && !text::has_stand_ins(&text) {
        None
    } else {
        Some(workspace.editor.call_for_bytes("org-mcp--encoded-text", &[json!(path)])?)
    };
    let bytes = encoded.as_deref().unwrap_or(text.as_bytes());
    let replaced = store::replace(path, member.stamp, member.exists_as(&note).then_some(bytes))?;
    OPEN.with_borrow_mut(|open| open.replaced.push(replaced));
    Ok(())
}

/// Puts back the files saved so far, last first.
pub fn unsave() -> Result<()> {
    let replaced = OPEN.with_borrow_mut(|open| std::mem::take(&mut open.replaced));
    replaced.into_iter().rev().try_for_each(store::Replaced::restore)
}

/// Makes sure that the buffer of `path` is as it was when enlisted, in case a
/// hook changed it behind the undo list's back.
pub fn restore(workspace: &Workspace, path: &Path) -> Result<()> {
    let Some(member) = member(path) else {
        return Ok(());
    };
    let now = workspace.open(path)?;
    let (real, wanted) = (now.document.real_text(), member.before.document.real_text());
    if real == wanted {
        return Ok(());
    }
    let edit = Edit::replace(0..real.len(), wanted).trimmed(&real);
    let position = |offset: usize| real[..offset].chars().count() + 1;
    let edit = json!([position(edit.range.start), position(edit.range.end), edit.text]);
    workspace.editor.call("org-mcp--apply-edits", &[json!(path), json!([edit])]).map(drop)
}

/// Ends the transaction, whose change was `kept` or not, and lets other servers in.
pub fn close(workspace: &Workspace, kept: bool) {
    let ended = OPEN.take();
    if let Some(id) = ended.recorded {
        Journal::new(&workspace.settings.home).settle(id, kept);
    }
}
