//! The agenda's settings, and the parts of an agenda that only Org can compute.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::org::timestamp::Day;

functions! {
    fn agenda_options() -> (Options, Files) = "org-mcp--agenda-options";
    fn agenda_commands() -> Vec<CustomCommand> = "org-mcp--agenda-commands";
    /// The blocks of the custom command `key`.
    fn command_parts(key: &str) -> Vec<Part> = "org-mcp--command-parts";
    /// What Org lists for `block`, starting on the day `start`. Each of `notes` is a file and its text.
    fn agenda_block(block: BlockName, start: Option<i64>, notes: &[(&Path, &str)]) -> Listing = "org-mcp--agenda-block";
    /// For each of `sexps`, the `days` on which it holds, or nothing if it may not be evaluated.
    fn sexp_days(sexps: &[&str], days: &[i64]) -> Vec<Option<SexpDays>> = "org-mcp--sexp-days";
    /// The index of the first of `sexps` that is not a call of a known date function with literal arguments.
    fn first_unknown_date(sexps: &[&str]) -> Option<usize> = "org-mcp--first-unknown-date";
}

/// Days, each with the texts that a sexp gives on it.
pub type SexpDays = Vec<(Day, Vec<String>)>;

/// A setting that is off, on, a number of days or a symbol.
#[derive(Default, Deserialize)]
#[serde(untagged)]
pub enum Choice {
    #[default]
    Off,
    On(bool),
    Days(i64),
    Named(String),
    Keywords(Vec<String>),
}

impl Choice {
    pub fn is(&self, name: &str) -> bool {
        matches!(self, Self::Named(own) if own == name)
    }
}

/// The user's settings; `org-mcp--agenda-options` says which variable each one is.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The user has set a function that skips entries.
    pub has_skip_function: bool,
    /// The agenda lists more than the usual dates, such as log entries.
    pub lists_more: bool,
    pub start_day: Option<Day>,
    pub start_on_weekday: Option<i64>,
    pub archive_tag: String,
    pub skip_archived: bool,
    pub skip_commented: bool,
    /// From Org 9.7, the options that shorten a warning or a delay cannot lengthen one.
    pub only_shortens: bool,
    pub day_start: i64,
    pub default_priority: String,
    pub lowest_priority: String,
    pub headline_times: bool,
    pub deadlines: bool,
    pub warning_days: i64,
    pub delay_days: i64,
    pub deadline_past_days: i64,
    pub scheduled_past_days: i64,
    pub future_repeats: Choice,
    pub prefer_last_repeat: Choice,
    pub skip_done_deadline: bool,
    pub skip_done_scheduled: bool,
    pub skip_done_timestamp: bool,
    pub skip_more_timestamps: bool,
    pub skip_timestamp_by_deadline: bool,
    pub skip_scheduled_by_deadline: Choice,
    pub skip_repeats_after_deadline: bool,
    pub skip_warning: Choice,
    pub skip_delay: Choice,
    /// Present when org-habit is loaded.
    pub habits: Option<Habits>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Habits {
    pub shown: bool,
    pub only_today: bool,
    pub all_today: bool,
    pub past_days: Option<i64>,
}

/// The value of `org-agenda-files`, with its directories expanded.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Files {
    /// Absent when the variable is nil.
    pub names: Option<Vec<PathBuf>>,
    pub archives: bool,
}

#[derive(Clone, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CustomCommand {
    pub key: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(rename = "type")]
    pub kind: String,
}

/// One block of a custom command.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Part {
    pub kind: String,
    #[serde(default)]
    pub permitted: bool,
    #[serde(default)]
    pub files: Files,
    /// Present if the block lists all open tasks, and no setting changes which or in what order.
    pub plain_todo_list: Option<Options>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum BlockName<'a> {
    OfCommand { key: &'a str, nth: usize },
    Span { days: i64 },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Listing {
    pub header: Option<String>,
    pub start: Option<Day>,
    pub lines: Vec<Line>,
    /// The sexps that were not computed.
    pub refused: Vec<Origin>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Line {
    pub origin: Origin,
    pub day: Option<Day>,
    pub kind: Option<String>,
    pub leader: Option<String>,
    /// Such as ` 9:00-10:30`, or with dots after it.
    pub time: Option<String>,
    pub text: Option<String>,
}

/// A position in the `note`th of the notes that Org was given.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Origin {
    pub note: usize,
    pub position: usize,
}
