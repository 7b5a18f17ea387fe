//! The files that sync tools and other programs leave among a user's notes. Searches leave them
//! out, because they would double tasks, clocks and IDs.

use std::path::Path;

use regex::Captures;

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

/// What a sync tool adds to the name of a conflict copy. It holds one of the marks above.
static CONFLICT_PART: LazyRegex =
    lazy_regex!(r"\.sync-conflict-[-0-9A-Z]+|_conflict-[-0-9]+| ?\([^()/]*\)");
/// What Org adds to the name of an archive, and editors to that of a backup.
static SUFFIX: LazyRegex = lazy_regex!(r"(?:_archive|\.~[0-9]+~|~|\.bak|\.orig)+$");
/// Emacs's auto-save files, and Logseq's backups, which are in a folder with the note's name.
static AUTO_SAVE: LazyRegex = lazy_regex!(r"/#([^/]+)#$");
static LOGSEQ_BACKUP: LazyRegex =
    lazy_regex!(r"/logseq/(?:bak|version-files/[^/]+)(/.+)/[^/]+(\.[^./]+)$");

/// The name of the file of which `name` is an archive, a conflict copy or a backup, if it is one.
pub fn original(name: &str) -> Option<String> {
    // One quick search rules out most names.
    static MAY_BE_ONE: LazyRegex = lazy_regex!(r"[(#~]|conflict-|/logseq/|_archive|\.bak|\.orig");
    if !MAY_BE_ONE.is_match(name) {
        return None;
    }
    let unmarked = CONFLICT_PART.replace_all(name, |part: &Captures| {
        if CONFLICT.is_match(&part[0]) { String::new() } else { part[0].to_owned() }
    });
    let unwrapped = AUTO_SAVE.replace(&unmarked, "/$1");
    let unwrapped = LOGSEQ_BACKUP.replace(&unwrapped, "$1$2");
    let original = SUFFIX.replace(&unwrapped, "");
    (original != name).then(|| original.into_owned())
}
