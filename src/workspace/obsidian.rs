//! The vaults among the allowed notes, and their settings for daily notes and templates.
//!
//! Nothing else in `.obsidian` is read.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::allowed::Allowed;
use super::vault;
use crate::error::{Code, Result};

const DAILY: &str = ".obsidian/daily-notes.json";
const TEMPLATES: &str = ".obsidian/templates.json";
const SETTINGS_BYTES: u64 = 64 << 10;

/// Obsidian leaves out a setting that was never changed, and empties one that was reset.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct DailySettings {
    pub folder: Option<String>,
    pub format: Option<String>,
    pub template: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TemplateSettings {
    pub date_format: Option<String>,
    pub time_format: Option<String>,
}

/// A setting's value, unless it is absent or blank.
pub fn given(setting: &Option<String>) -> Option<&str> {
    setting.as_deref().map(str::trim).filter(|value| !value.is_empty())
}

/// The tops of the vaults that hold an allowed directory, one of the `files`, or one of the `folders`.
pub fn vaults(allowed: &Allowed, files: &[PathBuf], folders: &[PathBuf]) -> BTreeSet<PathBuf> {
    let parents = files.iter().filter_map(|file| file.parent());
    let folders = allowed.directories.iter().chain(folders).map(PathBuf::as_path).chain(parents);
    let tops = BTreeSet::from_iter(folders).into_iter().map(|folder| vault::top(allowed, folder));
    tops.filter(|top| top.join(".obsidian").is_dir()).collect()
}

pub fn has_daily_settings(top: &Path) -> bool {
    top.join(DAILY).is_file()
}

pub fn daily_settings(top: &Path) -> Result<DailySettings> {
    read(top, DAILY)
}

pub fn template_settings(top: &Path) -> Result<TemplateSettings> {
    read(top, TEMPLATES)
}

fn read<T: Default + DeserializeOwned>(top: &Path, name: &str) -> Result<T> {
    let path = top.join(name);
    let unreadable = |why: String| {
        Code::NotConfigured
            .error(format!("The vault's {name} cannot be read: {why}"))
            .suggest(["Ask the user to set it again in Obsidian's settings"])
    };
    match path.metadata() {
        Ok(metadata) if metadata.len() > SETTINGS_BYTES => {
            Err(unreadable("it is too large".into()))
        }
        Ok(metadata) if metadata.is_file() => {
            let text =
                std::fs::read_to_string(&path).map_err(|error| unreadable(error.to_string()))?;
            serde_json::from_str(text.trim_start_matches('\u{feff}'))
                .map_err(|error| unreadable(format!("its JSON is wrong on line {}", error.line())))
        }
        _ => Ok(T::default()),
    }
}
