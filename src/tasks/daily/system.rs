//! Choosing the system that keeps the user's daily notes.

use std::path::{Path, PathBuf};

use crate::dates::Date;
use crate::editor::settings::{DailySystems, Installed, System};
use crate::error::{Code, Error, Result};
use crate::workspace::allowed::{Allowed, true_name};
use crate::workspace::{Workspace, obsidian};

/// Whether a note in `folder`, or below it, may be allowed.
pub(in crate::tasks) fn is_reachable(allowed: &Allowed, folder: &Path) -> bool {
    true_name(folder).is_some_and(|folder| {
        allowed.covers(&folder.join("_"))
            || allowed.entries.iter().any(|it| it.starts_with(&folder))
    })
}

/// The error for a note that `system` has named. The client did not name it, so neither does this.
pub(in crate::tasks) fn not_allowed(system: System, error: Error) -> Error {
    match error.code {
        Code::FileNotAllowed => Code::FileNotAllowed
            .error(format!("The note that {system} names is not an allowed file"))
            .suggest([
                "Ask the user whether org-mcp-allowed-files lacks its folder, or org-mcp-hidden covers it",
                "Only Org and Markdown files can be notes",
            ]),
        Code::Encrypted => {
            Code::Encrypted.error(format!("The note that {system} names is encrypted"))
        }
        _ => error,
    }
}

/// Keeps those of `found` that are `preferred`, if any is.
fn prefer(found: &mut Vec<Installed>, preferred: impl Fn(&Installed) -> bool) {
    if found.iter().any(&preferred) {
        found.retain(preferred);
    }
}

/// The user's system, with its folder. For a date tree, that is its file. Of several systems, it
/// is the one in `folder`.
pub(super) fn choose(workspace: &Workspace, folder: Option<&str>) -> Result<Installed> {
    let allowed = &workspace.allowed;
    let DailySystems { chosen, date_tree, installed: mut found } =
        workspace.editor.daily_systems()?;
    let folders =
        folder.map(|folder| allowed.resolve_folder(folder)).transpose()?.unwrap_or_default();
    if let Some(file) = date_tree {
        let file = allowed.resolve(&file).map_err(|error| not_allowed(System::DateTree, error))?;
        found.push(Installed { name: System::DateTree, folder: file });
    }
    // A caller who names a folder may mean a vault there, whatever the user has chosen.
    if matches!(chosen, None | Some(System::Obsidian)) || folder.is_some() {
        let files = workspace.listing().files;
        let is_used = |top: &PathBuf| {
            let is_daily = |file: &PathBuf| {
                let name =
                    file.strip_prefix(top).ok().and_then(|name| name.to_str()?.strip_suffix(".md"));
                name.is_some_and(|name| name.len() == 10 && Date::fixed(name).is_some())
            };
            // Obsidian writes no settings until one is changed.
            obsidian::has_daily_settings(top)
                || chosen == Some(System::Obsidian)
                || files.iter().any(is_daily)
        };
        let vaults = obsidian::vaults(allowed, &files, &folders).into_iter().filter(is_used);
        found.extend(vaults.map(|folder| Installed { name: System::Obsidian, folder }));
    }
    let inside = |system: &Installed| {
        let own = true_name(&system.folder).unwrap_or_default();
        folders.iter().map(|folder| (own.starts_with(folder), folder.starts_with(&own))).max()
    };
    found.retain(|system| inside(system) != Some((false, false)));
    prefer(&mut found, |system| inside(system).is_some_and(|(is_inside, _)| is_inside));
    prefer(&mut found, |system| Some(system.name) == chosen);
    prefer(&mut found, |system| is_reachable(allowed, &system.folder));
    prefer(&mut found, |system| system.folder.exists());

    let set = "Ask the user to set org-mcp-daily to org-roam, org-journal, denote, obsidian, or the file of a date tree";
    if found.len() == 1 {
        return Ok(found.remove(0));
    }
    let message = match (chosen, folder) {
        _ if !found.is_empty() => "There are several kinds or folders of daily notes; org-mcp-daily or `folder` must choose".into(),
        (_, Some(folder)) => format!("No daily notes are set up in {folder}"),
        (Some(System::Obsidian), _) => "org-mcp-daily is obsidian, but no allowed note is in a vault".into(),
        (Some(system), _) => format!("org-mcp-daily is {system}, whose daily notes Emacs cannot load"),
        (None, _) => "No daily notes are set up, and org-mcp-daily names none".into(),
    };
    let listed = found.iter().filter(|system| is_reachable(allowed, &system.folder));
    Err(Code::NotConfigured
        .error(message)
        .suggest(listed.map(|it| format!("{} has its notes in {}", it.name, it.folder.display())))
        .suggest([set, "In Obsidian, it is enough for the user to make one daily note first"]))
}
