//! The steps of a write that only Lisp can take. The transaction decides their order.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{BufferText, Version};
use crate::text::Position;

functions! {
    /// Fails if `file` is locked or busy, and otherwise describes the buffer that the user has it in.
    /// That buffer's text is left out if its version is `known`.
    fn open_file(file: &Path, known: Option<Version>, dry_run: bool) -> OpenedFile = "org-mcp--open-file";
    /// Fails if the encoding of `file` cannot hold `text`, or with `reread`, if a visit would read it otherwise.
    fn check_encodable(file: &Path, text: &str, reread: bool) -> () = "org-mcp--check-file-encodable";
    /// Has Lisp know opened files by their new names from now on. Gives warnings.
    fn rename_files(moves: &[impl Serialize]) -> Vec<String> = "org-mcp--rename-files";
    /// The name of the coding system of `file`. Fails unless that turns `text` into the file's bytes.
    fn restorable_coding(file: &Path, text: &str) -> String = "org-mcp--restorable-coding";
    /// Has the opened `file`, which is new, saved in the coding system named `coding`.
    fn set_coding(file: &Path, coding: &str) -> () = "org-mcp--set-coding";
    /// `title` and `tags` as the user's Denote spells them in a file name, if Denote is loaded.
    fn denote_slugs(title: &str, tags: &[&str]) -> Option<(String, Vec<String>)> = "org-mcp--denote-slugs";
    /// Makes the change in the buffers, and runs `before-save-hook` in those that ask for it.
    fn apply_updates(updates: &[Update]) -> Vec<Updated> = "org-mcp--apply-updates";
    /// Fails if the client has stopped waiting.
    fn confirm() -> () = "org-mcp--confirm-write";
    /// Has buffers follow the `moves`, runs `after-save-hook` for the files that were saved, and then
    /// counts the change as made. Gives the new name of each file that a hook has renamed.
    fn keep(tool: &str, changed: &[ChangedFile], moves: &[impl Serialize]) -> Vec<Option<std::path::PathBuf>> = "org-mcp--keep";
    /// Restores the user's buffers after a failure.
    fn roll_back(originals: &[Original]) -> () = "org-mcp--roll-back";
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OpenedFile {
    pub buffer: Option<OpenedBuffer>,
    /// An auto-save file is newer than the file, and it does not belong to an open buffer.
    pub auto_saved: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OpenedBuffer {
    pub unsaved: bool,
    /// Emacs knows that the file has changed since the buffer was read from it.
    pub outdated: bool,
    /// Its coding system is UTF-8 with LF line ends and no byte order mark.
    pub utf_8: bool,
    pub contents: Option<BufferText>,
}

/// A start, an end, and the text to put between them. Each edit of a list is made after the one before it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct BufferEdit(pub Position, pub Position, pub String);

/// From this file position on, add this many characters to get the position in the buffer.
#[derive(Serialize)]
pub struct Shift(pub Position, pub isize);

/// The key and value of each of an Org file's settings, such as `#+todo:`.
pub type SettingLines<'a> = &'a [(&'static str, String)];

/// What Lisp needs to make a private buffer with a file's text as the transaction found it.
#[derive(Serialize)]
pub struct Source<'a> {
    pub org: bool,
    /// The file is plain UTF-8, whatever Emacs's language environment would take it for.
    pub utf_8: bool,
    /// A hash of the text, by which the private buffer of an earlier write is recognised.
    pub hash: String,
    pub settings: SettingLines<'a>,
    /// Turns the text of the user's buffer into the file's.
    pub edits: &'a [BufferEdit],
}

/// Brings a file's private buffer up to the transaction's draft.
#[derive(Serialize)]
pub struct CopyUpdate<'a> {
    pub file: &'a Path,
    /// Present if there is no private buffer yet.
    pub source: Option<Source<'a>>,
    pub edits: Vec<BufferEdit>,
    pub settings: SettingLines<'a>,
}

/// What the commit does to one file. It has a `copy` unless the user's own buffer is all that is needed.
#[derive(Serialize)]
pub struct Update<'a> {
    pub file: &'a Path,
    pub changed: bool,
    /// Whether to run `before-save-hook`.
    pub hooks: bool,
    pub copy: Option<CopyUpdate<'a>>,
    pub buffer: Option<BufferUpdate<'a>>,
}

#[derive(Serialize)]
pub struct BufferUpdate<'a> {
    /// The buffer is behind its file, and `preparations` bring it up to date.
    pub refresh: bool,
    /// As in [`Source`].
    pub utf_8: bool,
    /// These edits come first. They remove any buffer-only text that `edits` would overlap.
    pub preparations: Vec<BufferEdit>,
    pub edits: Vec<BufferEdit>,
    pub shifts_before: Vec<Shift>,
    pub shifts_after: Vec<Shift>,
    pub departures: Vec<Departure<'a>>,
    pub old_settings: SettingLines<'a>,
    pub settings: SettingLines<'a>,
}

/// A heading that leaves its place in the user's buffer. Org's markers in its text follow it.
#[derive(Serialize)]
pub struct Departure<'a> {
    pub from: Section,
    /// Absent if the heading is deleted.
    pub to: Option<(&'a Path, Section)>,
}

/// Where a heading starts, where its line ends, and where its own text ends.
#[derive(Serialize)]
pub struct Section(pub Position, pub Position, pub Position);

/// A changed file's buffer, once the hooks have run.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Updated {
    /// Absent for a private buffer.
    pub version: Option<Version>,
    /// As in [`OpenedBuffer`].
    pub utf_8: bool,
    /// What the hooks changed, if anything.
    pub changes: Option<TextChanges>,
    /// Given in place of `changes` if the buffer had text of its own.
    pub contents: Option<BufferText>,
}

/// How a buffer's text differs from what Rust last knew it to be.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TextChanges {
    /// The numbers of characters that are untouched at each end, and the text between them.
    pub head: usize,
    pub tail: usize,
    pub text: String,
    /// The arguments of each call of `after-change-functions`. Absent if a change was made without them.
    pub log: Option<Vec<(usize, usize, usize)>>,
}

#[derive(Serialize)]
pub struct ChangedFile<'a> {
    pub file: &'a Path,
    /// Its text has changed. Otherwise it has only been renamed.
    pub edited: bool,
    pub saved: bool,
    /// As in [`Source`].
    pub hash: String,
    pub org: bool,
    pub utf_8: bool,
    /// The IDs that Org's table is to find in this file from now on, and those that it no longer is.
    pub gained_ids: Vec<String>,
    pub lost_ids: Vec<String>,
}

/// A buffer's text before the commit, in case a hook has changed it without a record in the undo list.
#[derive(Serialize)]
pub struct Original<'a> {
    pub file: &'a Path,
    pub text: std::borrow::Cow<'a, str>,
    /// The file was saved and then restored, so only its modification time has changed.
    pub restored: bool,
}
