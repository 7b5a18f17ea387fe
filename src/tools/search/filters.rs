//! The arguments that several searches share: folders, and ranges of days.

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::dates::Date;
use crate::editor::settings::Today;
use crate::error::{Result, invalid};
use crate::org::timestamp::Day;
use crate::search::scope::Scope;
use crate::workspace::Workspace;

/// A tool takes these by flattening them into its own arguments.
#[derive(Deserialize, JsonSchema)]
pub struct Folders {
    folder: Option<String>,
    #[serde(default)]
    exclude_folders: Vec<String>,
}

impl Folders {
    pub fn scope(&self, workspace: &Workspace) -> Result<Scope> {
        Scope::new(workspace, self.folder.as_deref(), &self.exclude_folders)
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Days {
    pub from: Option<String>,
    pub to: Option<String>,
}

/// The range in the argument `name`, if that was given.
pub fn days(
    today: &Today,
    name: &str,
    days: &Option<Days>,
    past: bool,
) -> Result<Option<RangeInclusive<Day>>> {
    days.as_ref().map(|days| days.range(today, name, past)).transpose()
}

impl Days {
    /// These days, given as the argument `name`. If it is about the `past`, a weekday is the latest one.
    pub fn range(&self, today: &Today, name: &str, past: bool) -> Result<RangeInclusive<Day>> {
        let end = |key: &str, text: &Option<String>, open: i64| {
            let Some(text) = text else { return Ok(Day(open)) };
            let date = Date::parse(&format!("{name}.{key}"), text)?;
            today.day_of(&if past { date.in_the_past(today.day.date()) } else { date })
        };
        let (from, to) = (end("from", &self.from, i64::MIN)?, end("to", &self.to, i64::MAX)?);
        if from > to {
            return Err(invalid(format!("`{name}` goes from {from} back to {to}"))
                .suggest(["Give the earlier day as `from`"]));
        }
        Ok(from..=to)
    }
}
