//! Replacing the matches of a pattern, in a whole note or in one section.

use std::ops::Range;

use super::pattern::{MOST_MATCHES, Pattern, Search};
use super::{Plan, front_matter};
use crate::document::Document;
use crate::error::{Advice, Code, Result, invalid};
use crate::text::NodeIndex;

/// Puts `replacement` for the first `most` matches below the heading `node`, or in the whole file.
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
        pattern.search(document, Search { scope, protected, most, replacement })
    };
    let most = most.unwrap_or(usize::MAX).min(MOST_MATCHES + 1);
    let mut found = search(scope.clone(), protected(document, node), most)?;
    if found.matches.len() > MOST_MATCHES {
        return Err(Code::LimitExceeded
            .error(format!("One call may replace up to {MOST_MATCHES} matches"))
            .suggest(["Pass max_replacements, or keep to one section"]));
    }
    if found.matches.is_empty() {
        let above = document.heading(node).start..scope.start;
        let elsewhere = found.passed_over > 0
            || !above.is_empty() && !search(above, Vec::new(), 1)?.matches.is_empty();
        let advice = elsewhere.then_some(Advice::MatchIsInMetadata);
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
    if found.passed_over > 0 {
        plan.warnings.push(format!(
            "Matches in keywords, planning lines and drawers were left alone: {}",
            found.passed_over
        ));
    }
    Ok(plan)
}

/// The keywords, planning lines, drawers and encrypted entries below `node`.
fn protected(document: &Document, node: NodeIndex) -> Vec<Range<usize>> {
    // Each takes the newline before it, so that no match can join it to another line.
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
