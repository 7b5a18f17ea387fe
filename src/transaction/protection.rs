//! The ways in which a change could uncover an encrypted or hidden entry without touching it: by
//! the setup file that gives it its tag, or by parting it from its attachments.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::Transaction;
use crate::document::{Document, Format};
use crate::error::{Code, Result};
use crate::org::{code, keywords};
use crate::text::is_one_of;
use crate::workspace::attachments::Attachments;
use crate::workspace::moves::Move;
use crate::workspace::{Note, setup};

/// Fails if any note would have other encrypted or hidden entries once the `changed` notes, each
/// before and after, are saved. It also fails if those entries would lose an attachment.
pub fn check(transaction: &Transaction, changed: &[(&Note, &Note)]) -> Result<()> {
    for_each_dependent(transaction, changed, |before, saved| {
        before.document.ensure_same_secrets(&saved.document)
    })?;
    ensure_attachments_stay_closed(transaction, changed)
}

fn ensure_attachments_stay_closed(
    transaction: &Transaction,
    changed: &[(&Note, &Note)],
) -> Result<()> {
    // An edit can only part them by changing what a link inherits, such as the `DIR` of a parent.
    let redirects = |(before, after): &(&Note, &Note)| {
        !transaction.context.attachments.is_empty()
            && before.has_closed_text()
            && transaction.closed_link_targets(before) != transaction.closed_link_targets(after)
    };
    if transaction.moves().is_empty() && !changed.iter().any(redirects) {
        return Ok(());
    }
    let closed = transaction.notes_with_closed_text()?;
    if closed.is_empty() {
        return Ok(());
    }
    let earlier: HashMap<_, _> =
        changed.iter().map(|&(before, after)| (&after.path, before)).collect();
    let after = closed.iter().map(|note| &**note);
    let before = after.clone().map(|note| earlier.get(&note.path).copied().unwrap_or(note));
    let before = Attachments::with_closed_notes(transaction, before, &[])?;
    let after = Attachments::with_closed_notes(transaction, after, transaction.moves())?;
    if before.closed_on_disk().all(|path| after.is_closed(&transaction.new_name(path))) {
        return Ok(());
    }
    Err(Code::FileNotAllowed
        .error("The change would part a hidden or encrypted entry from its attachments")
        .suggest(["Ask the user to make this change in Emacs"]))
}

/// Calls `visit` with each note that may get other tags from a setup file that is `changed` or
/// moves: as it was, and as it will be once all is saved. The note may be a hidden one.
pub fn for_each_dependent(
    transaction: &Transaction,
    changed: &[(&Note, &Note)],
    mut visit: impl FnMut(&Note, &Note) -> Result<()>,
) -> Result<()> {
    if transaction.moves().is_empty()
        && !changed.iter().any(|(before, after)| changes_tag_settings(before, after))
    {
        return Ok(());
    }
    let parse = |path: &Path, text: String, drafts: &[&Note]| {
        let rules = (&*transaction.settings, &transaction.allowed.hidden);
        Note::parse(path, text, drafts, rules, Some(transaction.editor))
    };
    let all = transaction.all_notes_even_hidden()?;
    let setup_files: HashSet<&Path> = all.iter().flat_map(|note| note.setup_files()).collect();
    // Nothing has moved on disk yet, so these stand in for the setup files that will have.
    let (mut arrived, mut vacated) = (Vec::new(), Vec::new());
    let carried = transaction.carried();
    for Move { from, to } in carried.iter().filter(|it| setup_files.contains(it.to.as_path())) {
        arrived.push(parse(to, setup::read(from).unwrap_or_default(), &[])?);
    }
    let renamed = changed.iter().filter(|(before, after)| before.path != after.path);
    let old_names =
        renamed.map(|(before, _)| &before.path).chain(carried.iter().map(|it| &it.from));
    for path in old_names.filter(|path| setup_files.contains(path.as_path())) {
        vacated.push(parse(path, String::new(), &[])?);
    }
    let drafts = changed.iter().map(|(_, after)| *after);
    let drafts = Vec::from_iter(drafts.chain(&arrived).chain(&vacated));
    let paths: HashSet<&Path> = drafts.iter().map(|note| note.path.as_path()).collect();
    let others = all.iter().filter(|note| !paths.contains(note.path.as_path()));
    for (before, after) in changed.iter().copied().chain(others.map(|note| (&**note, &**note))) {
        if after.setup_files().any(|file| paths.contains(file)) {
            visit(before, &parse(&after.path, after.document.real_text().into_owned(), &drafts)?)?;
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
