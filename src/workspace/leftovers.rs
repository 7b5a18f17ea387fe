//! The files that sync tools and other programs leave among a user's notes. Searches leave them
//! out, because they would double tasks, clocks and IDs.

use std::path::Path;

use crate::text::{LazyRegex, lazy_regex};

/// The marks of Syncthing, ownCloud and Seafile, and then those of Dropbox, Nextcloud and Obsidian
/// Sync. Dropbox writes its mark in the user's language.
static CONFLICT: LazyRegex = lazy_regex!(concat!(
    r"\.sync-conflict-[0-9]{8}-[0-9]{6}|_conflict-[0-9]{8}-[0-9]{6}|\(SFConflict ",
    r"|\([^()/]*(?:[Cc]onflicted copy|[Cc]opia en conflicto|[Ii]n Konflikt stehende Kopie",
    r"|[Cc]opie en conflit|[Cc]opia in conflitto|[Cc]ópia em conflito)(?:[^()/]*[0-9]{4}[^()/]*)?\)"
));

/// Whether the name of the file, or of a folder, in `path` is that of a sync conflict copy.
pub fn has_conflict_mark(path: &Path) -> bool {
    CONFLICT.is_match(&path.to_string_lossy())
}

/// Whether `folder` holds Logseq's backups or a program's dependencies.
pub fn is_skipped_folder(folder: &Path) -> bool {
    ["node_modules", "logseq/bak", "logseq/version-files"].iter().any(|name| folder.ends_with(name))
}
