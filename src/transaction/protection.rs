//! The rule that a write to a setup file may not change which entries are encrypted or hidden in
//! the notes that name it.

use std::collections::HashSet;
use std::path::Path;

use crate::document::{Document, Format};
use crate::error::Result;
use crate::org::{code, keywords};
use crate::text::is_one_of;
use crate::workspace::{Note, Workspace, setup};

/// Fails with `ENCRYPTED` if any note would have other encrypted or hidden entries once
/// the `changed` notes, each before and after, are saved.
pub fn check(workspace: &Workspace, changed: &[(&Note, &Note)]) -> Result<()> {
    for_each_dependent(workspace, changed, |before, saved| {
        before.document.ensure_same_secrets(&saved.document)
    })
}

/// Calls `visit` with each note that may get other tags from a `changed` setup file: as it was,
/// and as it will be once all is saved. The note may be a hidden one.
pub fn for_each_dependent(
    workspace: &Workspace,
    changed: &[(&Note, &Note)],
    mut visit: impl FnMut(&Note, &Note) -> Result<()>,
) -> Result<()> {
    if !changed.iter().any(|(before, after)| changes_tag_settings(before, after)) {
        return Ok(());
    }
    let drafts: Vec<&Note> = changed.iter().map(|(_, after)| *after).collect();
    let all = workspace.all_notes_even_hidden()?;
    let paths = changed.iter().flat_map(|(before, after)| [&before.path, &after.path]);
    let paths: HashSet<&Path> = paths.map(|path| path.as_path()).collect();
    let others = all.iter().filter(|note| !paths.contains(note.path.as_path()));
    for (before, after) in changed.iter().copied().chain(others.map(|note| (&**note, &**note))) {
        if after.setup_files().any(|file| paths.contains(file)) {
            let (text, editor) = (after.document.real_text().into_owned(), Some(workspace.editor));
            let rules = (&*workspace.settings, &workspace.allowed.hidden);
            visit(before, &Note::parse(&after.path, text, &drafts, rules, editor)?)?;
        }
    }
    Ok(())
}

/// Whether a note that has this one as its setup file could get other tags or groups from it.
fn changes_tag_settings(before: &Note, after: &Note) -> bool {
    let [old, new] = [before, after].map(|note| &note.document);
    if before.path != after.path || setup::fits(old.text.len()) != setup::fits(new.text.len()) {
        return true;
    }
    if let (Some(old), Some(new)) = (old.org(), new.org()) {
        return ["TAGS", "FILETAGS"]
            .iter()
            .any(|key| old.settings.values(key).ne(new.settings.values(key)));
    }
    code::may_change_imports(&old.text, &new.text) && tag_lines(&old.text) != tag_lines(&new.text)
}

/// The lines of `text`, read as Org, that can change tags.
fn tag_lines(text: &str) -> Vec<&str> {
    let outline = Document::new(text, Format::Org).outline;
    let wanted = |key: &str| is_one_of(key, &["tags", "filetags", "setupfile"]);
    keywords::find(text, &outline, wanted).into_iter().map(|keyword| &text[keyword.line]).collect()
}
