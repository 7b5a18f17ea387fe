//! Org's settings and clock, which are asked for when a tool needs them.

use std::fmt;
use std::path::PathBuf;

use jiff::civil::{self, DateTime};
use serde::{Deserialize, Serialize};

use crate::dates::Date;
use crate::error::Result;
use crate::org::timestamp::Day;
use crate::text::Position;

functions! {
    fn today() -> Today = "org-mcp--today";
    /// The local time that Org reads in `date`.
    fn resolve_date(date: &str) -> DateTime = "org-mcp--resolve-date";
    fn clock_state() -> ClockState = "org-mcp--clock-state";
    fn todo_sequences() -> Vec<TodoSequence> = "org-mcp--todo-sequences";
    /// Each tag option's name and printed value. A file's own `#+tags:` lines replace `org-tag-alist`.
    fn tag_settings(lines: &[&str]) -> Vec<(String, String)> = "org-mcp--tag-settings";
    /// The settings for tags, and those of the properties with these `keys` that are inherited.
    fn inheritance(keys: &[&str]) -> (TagOptions, Vec<String>) = "org-mcp--inheritance";
    fn stuck_definition() -> StuckDefinition = "org-mcp--stuck-definition";
    fn capture_templates() -> Vec<CaptureTemplate> = "org-mcp--list-templates";
    fn daily_systems() -> DailySystems = "org-mcp--daily-systems";
    /// The note that the package `system` has, or would make, for `day`.
    fn daily_note(system: System, day: civil::Date) -> DailyNote = "org-mcp--daily-note";
    /// The packages that can name a new note.
    fn note_systems() -> Vec<Installed> = "org-mcp--note-systems";
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Today {
    /// Org's today, which may last past midnight.
    pub day: Day,
    /// The time now, with its offset from UTC.
    pub now: String,
}

impl Today {
    /// The day of a caller's `date`. Hours count from now, and other units from Org's today.
    pub fn day_of(&self, date: &Date) -> Result<Day> {
        let now: DateTime = self.now.parse().unwrap_or_default();
        date.day(if date.counts_hours() { now } else { self.day.date().into() }).map(Day::of)
    }
}

/// What Emacs knows of the clock.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ClockState {
    pub now: DateTime,
    #[serde(default)]
    pub headless: bool,
    /// `org-extend-today-until`.
    pub day_start: i8,
    pub running: Option<ClockMarker>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ClockMarker {
    pub file: PathBuf,
    pub position: Position,
    pub start: DateTime,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TodoSequence {
    #[serde(rename = "type")]
    pub kind: String,
    pub keywords: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TagOptions {
    pub inherit_all: bool,
    pub inherit_listed: Vec<String>,
    pub inherit_matching: Option<String>,
    pub inherit_never: Vec<String>,
    pub archive_tag: String,
    pub default_priority: String,
}

/// The parts of `org-stuck-projects`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StuckDefinition {
    pub projects: String,
    pub keywords: Vec<String>,
    pub tags: Vec<String>,
    pub pattern: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CaptureTemplate {
    pub key: String,
    pub description: Option<String>,
    #[serde(rename = "type")]
    pub kind: String,
    pub target: Option<String>,
    /// Absent if a function chooses it.
    pub file: Option<String>,
    /// Absent if a function makes it.
    pub text: Option<String>,
    #[serde(default)]
    pub time_prompt: bool,
    /// It is read from, or inserts, a file with hidden or encrypted text. Then it has no `text`.
    #[serde(default)]
    pub closed: bool,
}

/// A way of keeping notes that names and shapes them.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum System {
    OrgRoam,
    OrgJournal,
    Denote,
    DateTree,
    Obsidian,
}

impl fmt::Display for System {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(
            ["org-roam", "org-journal", "Denote", "org-mcp-daily", "Obsidian"][*self as usize],
        )
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Installed {
    pub name: System,
    pub folder: PathBuf,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DailySystems {
    /// What `org-mcp-daily` says.
    pub chosen: Option<System>,
    pub date_tree: Option<String>,
    pub installed: Vec<Installed>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DailyNote {
    pub file: PathBuf,
    /// A buffer has the file, whether or not it exists.
    #[serde(default)]
    pub visited: bool,
    #[serde(default)]
    pub date_tree: bool,
    /// In a journal with several days to a file, the `CREATED` property of this day's heading.
    pub created: Option<String>,
    /// The titles of the outline path under which the system files the day's entries.
    #[serde(default)]
    pub headings: Vec<String>,
    /// How many of those lead to the day's own heading, if it has one.
    pub day_depth: Option<usize>,
}
