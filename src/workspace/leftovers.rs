//! The files that sync tools and other programs leave among a user's notes. Searches leave them
//! out, because they would double tasks, clocks and IDs.

use std::path::Path;

use crate::text::{LazyRegex, lazy_regex};

/// The marks of Syncthing; of Dropbox, Nextcloud and Obsidian Sync; of ownCloud; and of Seafile.
static CONFLICT: LazyRegex = lazy_regex!(
    r"\.sync-conflict-[0-9]{8}-[0-9]{6}|\([^()]*[Cc]onflicted copy[^()]*\)|_conflict-[0-9]{8}-[0-9]{6}|\(SFConflict "
);

pub fn is_conflict_copy(file: &Path) -> bool {
    file.file_name().is_some_and(|name| CONFLICT.is_match(&name.to_string_lossy()))
}

/// Whether `folder` holds Logseq's backups or a program's dependencies.
pub fn is_skipped_folder(folder: &Path) -> bool {
    ["node_modules", "logseq/bak", "logseq/version-files"].iter().any(|name| folder.ends_with(name))
}
