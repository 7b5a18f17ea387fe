//! Replacing text in many notes. Link targets, front matter and drawers are passed over.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use super::link_syntax::{references, written};
use crate::document::verify::{self, Headings};
use crate::error::{Code, Error, Result};
use crate::org::blocks::{drawer_name, is_drawer_end};
use crate::patch::pattern::Pattern;
use crate::patch::{front_matter, line};
use crate::text::{self, Edit, LazyRegex, NodeIndex, clip, lazy_regex, range_in};
use crate::transaction::{Transaction, ensure_few_files};
use crate::workspace::Note;

/// The target of a link of any kind, such as one to the web. A group holds the target, if the match has more.
static ORG_TARGET: LazyRegex =
    lazy_regex!(r"\[\[((?:[^\[\]\\]|\\.)+)\]|(\b(?:[a-z][a-z+]*://|mailto:)[^\s<>\[\]]+)");
static MARKDOWN_TARGET: LazyRegex =
    lazy_regex!(r"\]\(\s*(<[^<>\n]*>|[^\s()]+)|(\b(?:[a-z][a-z+]*://|mailto:)[^\s<>\[\]]+)");

#[derive(Default)]
pub struct Replaced {
    pub count: usize,
    pub skipped: usize,
    pub files: Vec<PathBuf>,
}

/// The parts of `note` in which no text is replaced, in order and apart.
fn protected(note: &Note) -> Vec<Range<usize>> {
    let (document, text) = (&note.document, note.document.text.as_str());
    // A line's range includes the newline before it, so that no match can join it to the line above.
    let with_newline = |range: Range<usize>| range.start.saturating_sub(1)..range.end;
    let links = references(note);
    let mut ranges = Vec::from_iter(links.iter().filter_map(|it| Some(written(note, it)?.target)));
    let targets = if document.org().is_some() { &ORG_TARGET } else { &MARKDOWN_TARGET };
    ranges.extend(
        targets.captures_iter(text).filter_map(|it| Some(it.get(1).or(it.get(2))?.range())),
    );
    match document.org() {
        None => ranges.push(0..document.outline.root().meta_end),
        Some(org) => {
            let keywords = front_matter::keywords(document).into_iter();
            ranges.extend(keywords.map(|keyword| with_newline(keyword.line)));
            for node in document.outline.nodes() {
                let heading = document.heading(node);
                ranges.extend(document.headline(node).tags().map(|tag| range_in(text, tag)));
                ranges.extend(
                    (node != NodeIndex::FILE && heading.line_end < heading.meta_end)
                        .then(|| with_newline(heading.line_end..heading.meta_end)),
                );
                ranges.push(org.meta(node).drawer.clone());
                let mut open = None;
                for (span, line) in text::lines(text, heading.section()) {
                    match open {
                        Some(start) if is_drawer_end(line) => {
                            ranges.push(with_newline(start..span.end));
                            open = None;
                        }
                        None if drawer_name(line).is_some() && !is_drawer_end(line) => {
                            open = Some(span.start)
                        }
                        _ => {}
                    }
                }
            }
        }
    }
    ranges.retain(|range| !range.is_empty());
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        kept.end = if overlaps { kept.end.max(next.end) } else { kept.end };
        overlaps
    });
    ranges
}

/// Adds the name of `note` to an error about its text.
pub(super) fn in_file(mut error: Error, note: &Note) -> Error {
    if !error.message.contains(&*note.file()) {
        error.message = format!("{}: {error}", note.file());
    }
    error
}

/// Replaces each match of `pattern` in `notes`.
pub fn text(
    transaction: &mut Transaction,
    notes: &[Arc<Note>],
    pattern: &Pattern,
    replacement: &str,
) -> Result<Replaced> {
    let found = pattern.search_all(notes.to_vec(), |note| &note.document, replacement)?;
    let (mut replaced, mut plans, mut is_same) = (Replaced::default(), Vec::new(), false);
    let (rules, mut read_only) = (transaction.protected()?, 0);
    for (note, mut edits) in notes.iter().zip(found).filter(|(_, edits)| !edits.is_empty()) {
        let (document, kept) = (&note.document, protected(note));
        edits.retain(|edit| {
            // The placeholder of an encrypted entry is no text of the note's.
            if document.ensure_clear(edit.range.start..edit.range.end + 1).is_err() {
                return false;
            }
            let next = kept.partition_point(|range| range.end <= edit.range.start);
            let is_skipped = kept.get(next).is_some_and(|range| range.start < edit.range.end);
            let is_equal = document.text[edit.range.clone()] == edit.text;
            replaced.skipped += usize::from(is_skipped);
            is_same |= is_equal && !is_skipped;
            !is_skipped && !is_equal
        });
        let (covered, matches) = (transaction.covered_ranges(&rules, note), edits.len());
        edits.retain(|edit| text::range_at(&covered, edit.range.start).is_none());
        read_only += matches - edits.len();
        replaced.count += edits.len();
        plans.extend((!edits.is_empty()).then_some((note, edits)));
    }
    if read_only > 0 {
        let message =
            format!("Matches that stay, because org-mcp-protected covers them: {read_only}");
        if plans.is_empty() {
            return Err(Code::ReadOnly
                .error(message)
                .suggest(["Ask the user to change them in Emacs"]));
        }
        replaced.skipped += read_only;
        transaction.warn(message);
    }
    if plans.is_empty() && is_same {
        return Err(Code::NoChange.error("Every match is the same as its replacement"));
    } else if plans.is_empty() {
        let skipped = (replaced.skipped > 0).then(|| {
            format!(
                "Matches passed over in link targets, tags, front matter or drawers: {}",
                replaced.skipped
            )
        });
        let message =
            format!("Nothing that can be replaced matches `{}`", clip(&pattern.text, 200));
        return Err(Code::PatternNotFound
            .error(message)
            .suggest(skipped)
            .detail("skipped", replaced.skipped));
    }
    ensure_few_files(plans.len())?;
    let total = plans.len();
    for (note, edits) in plans {
        transaction.editor.progress("Replacing", replaced.files.len(), total)?;
        let after = replace_in(transaction, note, &edits).map_err(|error| in_file(error, note))?;
        let is_task = |note: &Note, node| note.document.headline(node).keyword.is_some();
        let mut nodes = edits.iter().map(|edit| note.document.outline.node_at(edit.range.start));
        if let Some(node) = nodes.find(|&node| is_task(note, node) != is_task(&after, node)) {
            let (line, file) = (clip(after.document.heading_line(node), 80), note.file());
            transaction.warn(format!("In {file}, `{line}` starts or stops being a task"));
        }
        replaced.files.push(note.path.clone());
    }
    Ok(replaced)
}

/// Makes `edits` to `note`, if they keep its outline and its blocks.
pub(super) fn replace_in(
    transaction: &mut Transaction,
    note: &Note,
    edits: &[Edit],
) -> Result<Arc<Note>> {
    for edit in edits.iter().filter(|edit| edit.text.contains('\n')) {
        line::ensure_drawers_stay(&note.document, edit.range.end)?;
    }
    let after = transaction.replace_exactly(note, edits)?;
    verify::check(&note.document, &after.document, edits, Headings::Keep)?;
    Ok(after)
}
