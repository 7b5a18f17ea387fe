//! Replacing the matches of a pattern, in a whole note or in one section.

use std::ops::Range;

use super::pattern::{MOST_MATCHES, Pattern, SearchOptions};
use super::{Plan, front_matter};
use crate::document::{Document, Format};
use crate::error::{Advice, Code, Result, ensure_at_most, invalid};
use crate::text::NodeIndex;

/// Replaces the first `most` matches below the heading `node`, or in the whole file.
pub fn plan(
    document: &Document,
    node: NodeIndex,
    pattern: &Pattern,
    replacement: &str,
    most: Option<usize>,
) -> Result<Plan> {
    if most == Some(0) {
        return Err(invalid("`max_replacements` is a number from 1; leave it out to replace all"));
    }
    let scope = document.heading(node).meta_end..document.heading(node).end;
    let search = |scope: Range<usize>, protected, most| {
        let replacement = document.with_own_line_ends(replacement).into_owned();
        pattern.search(document, SearchOptions { scope, protected, most, replacement })
    };
    let most = most.unwrap_or(usize::MAX).min(MOST_MATCHES + 1);
    let mut found = search(scope.clone(), protected(document, node), most)?;
    ensure_at_most(found.matches.len(), "One call may replace", MOST_MATCHES, "matches")
        .map_err(|error| error.suggest(["Pass max_replacements, or keep to one section"]))?;
    let above = document.heading(node).start..scope.start;
    let matches_above = match above.is_empty() {
        true => 0,
        false => search(above, Vec::new(), MOST_MATCHES)?.matches.len(),
    };
    if found.matches.is_empty() {
        let advice = (found.skipped + matches_above > 0).then_some(Advice::MatchIsInMetadata);
        return Err(pattern.not_found(document, scope).advise(advice));
    }
    found.matches.retain(|edit| document.text[edit.range.clone()] != edit.text);
    if found.matches.is_empty() {
        return Err(Code::NoChange.error("Every match is the same as its replacement"));
    }
    for edit in found.matches.iter().filter(|edit| edit.text.contains('\n')) {
        super::line::ensure_drawers_stay(document, edit.range.end)?;
    }
    let mut plan = Plan::new(document, found.matches);
    if found.skipped + matches_above > 0 {
        let what = match (node.is_heading() && matches_above > 0, document.format()) {
            (true, _) => "the section's own heading, keywords, planning lines and drawers",
            (_, Format::Markdown) => "the front matter",
            (_, Format::Org) => "keywords, planning lines and drawers",
        };
        let count = found.skipped + matches_above;
        plan.warnings.push(format!("Matches in {what} were left alone: {count}"));
    }
    Ok(plan)
}

/// The keywords, planning lines, drawers and encrypted entries below `node`.
fn protected(document: &Document, node: NodeIndex) -> Vec<Range<usize>> {
    // Each range includes the newline before it, so that no match can join it to the line above.
    let with_newline = |range: Range<usize>| range.start.saturating_sub(1)..range.end;
    let keywords = front_matter::keywords(document).into_iter().map(|keyword| keyword.line);
    let entries = document.outline.descendants(node).map(|index| {
        let heading = &document.outline[index];
        let start = if document.is_encrypted(index) { heading.start } else { heading.line_end };
        start..heading.meta_end
    });
    let start = document.heading(node).meta_end;
    let below = keywords.chain(entries).filter(|range| !range.is_empty() && range.end > start);
    below.map(with_newline).collect()
}
