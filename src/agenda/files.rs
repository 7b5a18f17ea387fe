//! Which of the allowed notes `org-agenda-files` names.

use std::collections::HashSet;
use std::sync::Arc;

use crate::editor::agenda::Files;
use crate::workspace::{Collection, Note, Workspace, allowed};

/// The notes that `files` names. A file that is not allowed is only counted, since no reply may name it.
pub(super) fn choose(
    workspace: &Workspace,
    files: &Files,
    all: &Collection,
    warnings: &mut Vec<String>,
) -> Vec<Arc<Note>> {
    let chosen = named(workspace, files, all, warnings);
    if chosen.is_empty() {
        warnings.push("No Org file is both allowed and on the agenda".into());
    }
    chosen
}

/// As [`choose`], but with no warning if there is none.
pub(super) fn named(
    workspace: &Workspace,
    files: &Files,
    all: &Collection,
    warnings: &mut Vec<String>,
) -> Vec<Arc<Note>> {
    let is_org = |note: &&Arc<Note>| note.document.org().is_some();
    let Some(names) = &files.names else {
        let wanted = |note: &&Arc<Note>| files.archives || !note.is_archive();
        return all.notes.iter().filter(is_org).filter(wanted).cloned().collect();
    };
    let (mut chosen, mut seen) = (Vec::new(), HashSet::new());
    let mut refused = 0;
    for name in names {
        let path = all.get(name).map(|note| note.path.clone());
        let path = path.or_else(|| allowed::true_name(name));
        let Some(path) = path.filter(|path| workspace.allowed.admits(path)) else {
            refused += 1;
            continue;
        };
        let note = all.get(&path);
        if note.is_none() && !path.exists() {
            warnings.push(format!("The agenda file {} does not exist", path.display()));
        }
        let archive = || all.get(&allowed::archive_of(&path));
        let found = note.into_iter().chain(files.archives.then(archive).flatten());
        chosen.extend(found.filter(is_org).filter(|note| seen.insert(&note.path)).cloned());
    }
    if refused > 0 {
        warnings.push(format!("Left out, as not allowed: {refused} of org-agenda-files"));
    }
    chosen
}
