//! The name and the first text of a daily note in an Obsidian vault.

use std::path::{Path, PathBuf};

use jiff::civil::Date;

use crate::error::{Code, Result};
use crate::markdown::moment;
use crate::tasks::template;
use crate::text::clip;
use crate::transaction::Transaction;
use crate::workspace::Workspace;
use crate::workspace::obsidian::{self, given};
use crate::workspace::vault::FileIndex;

/// The note for `day` in the vault that begins at `top`.
pub(super) fn file(workspace: &Workspace, top: &Path, day: Date) -> Result<PathBuf> {
    let settings = obsidian::daily_settings(top)?;
    let format = given(&settings.format).unwrap_or("YYYY-MM-DD");
    let name = moment::format(&template::now(workspace, Some(day))?, format)?;
    let name = format!("{}/{}.md", given(&settings.folder).unwrap_or_default(), name.trim());
    Ok(top.join(PathBuf::from_iter(name.split(['/', '\\']))))
}

/// The text with which the new note `path` for `day` begins.
pub(super) fn first_text(
    transaction: &mut Transaction,
    top: &Path,
    path: &Path,
    day: Date,
) -> Result<String> {
    let settings = obsidian::daily_settings(top)?;
    let Some(name) = given(&settings.template) else { return Ok(String::new()) };
    let files = FileIndex::new(transaction.listing().files);
    let link = format!("{}.md", name.strip_suffix(".md").unwrap_or(name));
    let found =
        files.candidates(&link, top, top).into_iter().filter(|it| it.path.starts_with(top)).min();
    let found = found.ok_or_else(|| {
        Code::FileNotFound
            .error(format!(
                "The vault's daily template, {}, is missing or is not an allowed note",
                clip(name, 200)
            ))
            .suggest([
                "Ask the user to allow it, or to correct the Daily notes settings in Obsidian",
            ])
    })?;
    template::filled(transaction, &found.path.to_string_lossy(), (path, ""), Some(day))
}
