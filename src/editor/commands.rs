//! Org's own commands. Each is a value that a transaction runs on its private buffers.

use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use jiff::civil::Date;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Editor;
use super::settings::System;
use super::writing::{CopyUpdate, TextChanges};
use crate::error::Result;
use crate::text::Position;

const RUN: &str = "org-mcp--run-command";

/// Declares a constructor of a [`Command`] for each Lisp function, and lists them all in `FUNCTIONS`.
macro_rules! commands {
    ($($(#[$doc:meta])* fn $name:ident($($argument:ident: $kind:ty),*) -> $reply:ty = $lisp:literal;)*) => {
        $($(#[$doc])*
        pub fn $name($($argument: $kind),*) -> Command<$reply> {
            Command { function: $lisp, arguments: vec![$(json!($argument)),*], reply: PhantomData }
        })*

        pub(super) const FUNCTIONS: &[(&str, usize)] =
            &[(RUN, 3), $(($lisp, <[&str]>::len(&[$(stringify!($argument)),*]))),*];
    };
}

commands! {
    /// Updates the `parents`, checks the `toggled` items, and recounts the checkboxes of the `sections`. Gives warnings.
    fn update_checkboxes(file: &Path, parents: &[Position], toggled: &[Position], sections: &[Position]) -> Vec<String> = "org-mcp--update-checkboxes";
    /// Recounts the cookies, of either kind, of the headlines at `positions`, which are in descending order.
    fn update_cookies(file: &Path, positions: &[Position]) -> () = "org-mcp--recount";
    fn create_id(headline: &Location) -> () = "org-mcp--create-id";
    /// Gives a new file an ID, and replaces the IDs at the positions `copied`, which are in descending order.
    fn give_ids(file: &Path, copied: &[Position]) -> () = "org-mcp--give-ids";

    /// An empty `state` removes the keyword. `at` is when the change happened.
    /// With `recount_follows`, the parent's cookie may be left as it is.
    fn set_state(headline: &Location, state: &str, note: Option<&str>, at: Option<&str>, recount_follows: bool) -> StateChange = "org-mcp--set-state";
    fn set_planning(headline: &Location, planning: &Planning) -> Location = "org-mcp--set-planning";
    fn add_headline(file: &Path, place: &InsertionPoint, entry: &NewEntry) -> Added = "org-mcp--add-headline";
    fn edit_headline(headline: &Location, line: &LineEdit, drawer: &DrawerEdit) -> Location = "org-mcp--edit-headline";
    fn add_note(headline: &Location, note: &str) -> Location = "org-mcp--add-note";
    fn edit_file_properties(file: &Path, drawer: &DrawerEdit) -> () = "org-mcp--edit-file-properties";

    /// Without a `parent`, it goes to the top level. Without `at`, Org chooses the place among the children.
    fn refile(headline: &Location, target: &Path, parent: Option<Position>, at: Option<Position>) -> Location = "org-mcp--refile";
    fn archive_file(headline: &Location) -> ArchiveFile = "org-mcp--archive-file";
    fn archive(headline: &Location, archive: &Path) -> Location = "org-mcp--archive";
    /// Returns true if this cancelled the running clock.
    fn delete(headline: &Location) -> Option<bool> = "org-mcp--delete";

    /// Makes the open CLOCK line at `clock` Org's running clock.
    fn resume_clock(clock: &Location) -> () = "org-mcp--resume-clock";
    /// Starts now or at `start`. The `running` clock ends now or at `stop`.
    fn clock_in(headline: &Location, start: Option<String>, running: Option<Location>, stop: Option<String>) -> Location = "org-mcp--clock-in";
    fn clock_out(clock: &Location, end: Option<String>, cancel: bool) -> Location = "org-mcp--clock-out";
    /// Adds a closed CLOCK line, or corrects the one at `line`.
    fn clock_log(headline: &Location, start: &str, end: &str, line: Option<Position>) -> Location = "org-mcp--clock-log";

    fn capture_target(key: &str, input: &CaptureInput) -> CaptureTarget = "org-mcp--capture-target";
    /// `clock` is the running clock, if the client may know of it.
    fn capture(key: &str, input: &CaptureInput, file: Option<&Path>, clock: Option<Location>) -> Captured = "org-mcp--capture";

    /// Makes `day` in the opened `file`, or else in a new note, which it gives. It files any `entry` there.
    fn make_daily(system: System, day: Date, file: Option<&Path>, entry: Option<&str>) -> Option<NewNote> = "org-mcp--make-daily";
    /// Denote takes the `keywords`, and org-roam the `text`.
    fn make_note(system: System, title: &str, keywords: &[&str], text: &str) -> NewNote = "org-mcp--make-titled-note";
}

/// A call of a Lisp function whose value is a `T`.
pub struct Command<T> {
    function: &'static str,
    arguments: Vec<Value>,
    reply: PhantomData<T>,
}

/// A command's value, and what it did to each private buffer, in the order in which they were given.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CommandOutcome<T> {
    /// The value is wrapped in a list, because Lisp leaves out a key whose value is nil.
    pub value: (T,),
    pub changes: Vec<Option<TextChanges>>,
}

impl Editor<'_> {
    /// Brings the private buffers up to date, and runs `command` in them.
    pub fn run<T: DeserializeOwned>(
        &self,
        copies: &[CopyUpdate],
        command: Command<T>,
    ) -> Result<CommandOutcome<T>> {
        self.call(RUN, &[json!(copies), json!(command.function), command.arguments.into()])
    }
}

/// A place in a file. A hook may move a command's headline, even to a buffer that has no file.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Location {
    #[serde(default)]
    pub file: PathBuf,
    pub position: Position,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StateChange {
    pub location: Location,
    pub blocked: Option<Blocker>,
    #[serde(default)]
    pub repeated: bool,
}

/// What keeps a headline from changing its state, as far as Org says.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Blocker {
    #[serde(default)]
    pub checkboxes: bool,
    /// The blocking headline's text. It may be an encrypted entry's, so no reply quotes it.
    pub headline: Option<String>,
}

/// A date that is absent stays as it is.
#[derive(Serialize)]
pub struct Planning {
    pub scheduled: Option<PlannedDate>,
    pub deadline: Option<PlannedDate>,
}

#[derive(Debug, Default, PartialEq, Eq, Serialize)]
pub struct PlannedDate {
    /// As `org-read-date` takes it. Absent to remove the date.
    pub date: Option<String>,
    /// The repeater and the warning.
    pub cookies: Option<String>,
}

/// A place among a parent's children.
#[derive(Serialize)]
pub struct InsertionPoint {
    /// Absent at the top level.
    pub parent: Option<Position>,
    pub at: Position,
    /// The headline whose spacing a new one should copy.
    pub neighbor: Position,
}

#[derive(Serialize)]
pub struct NewEntry<'a> {
    pub title: &'a str,
    pub state: Option<&'a str>,
    pub line: LineEdit<'a>,
    pub planning: Planning,
    pub drawer: DrawerEdit,
    pub body: Option<&'a str>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Added {
    pub location: Location,
    pub level: usize,
}

/// Changes to a headline's own line.
#[derive(Default, Serialize)]
pub struct LineEdit<'a> {
    pub title: Option<String>,
    /// Empty to remove it.
    pub priority: Option<&'a str>,
    pub add_tags: Vec<&'a str>,
    pub remove_tags: Vec<&'a str>,
}

/// Changes to a property drawer.
#[derive(Serialize)]
pub struct DrawerEdit {
    /// A key without a value is removed.
    pub properties: Vec<(String, Option<String>)>,
    pub ensure_id: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ArchiveFile {
    pub file: PathBuf,
    /// The name comes from the user's global setting. One from a line in the note must be an allowed file.
    #[serde(default)]
    pub global: bool,
}

#[derive(Serialize)]
pub struct CaptureInput<'a> {
    pub text: &'a str,
    pub fields: &'a [CaptureField],
    pub date: Option<String>,
}

/// An answer in each form that a prompt may want. Only the template knows which one it needs.
#[derive(Serialize)]
pub struct CaptureField {
    pub name: String,
    pub value: String,
    pub date: Option<String>,
    pub tags: Option<String>,
}

/// What must be opened before a template is filled.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CaptureTarget {
    pub file: Option<PathBuf>,
    pub id: Option<String>,
    /// The template captures to the running clock, or stops it.
    #[serde(default)]
    pub uses_clock: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Captured {
    pub location: Location,
    /// The expanded template, with a token for each of the caller's texts.
    pub skeleton: String,
    pub filled: String,
}

/// A note that a package has made, and that is in no file yet.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewNote {
    pub file: PathBuf,
    /// Absent if the file exists already.
    pub text: Option<String>,
}
