//! Putting content at the line that a pattern matches, or at an end of the note.

use std::ops::Range;

use serde_json::json;

use super::pattern::{MOST_MATCHES, Pattern, SearchOptions};
use super::splice::{self, filled_end, insert_lines, replace_lines};
use super::{Placement, Plan};
use crate::document::Document;
use crate::error::{Advice, Code, Error, Result};
use crate::text::{Heading, clip, line_end, line_start};

const MOST_CANDIDATES: usize = 20;

/// The whole lines on which `pattern` matches, outside YAML front matter. If it matches in several
/// places, `occurrence` must choose one. Matches that share a line count as one place.
pub fn find(
    document: &Document,
    pattern: &Pattern,
    occurrence: Option<usize>,
) -> Result<Range<usize>> {
    let text = &document.text;
    let scope = document.markdown().map_or(0, |_| document.outline.root().meta_end)..text.len();
    let (protected, replacement) = Default::default();
    let search = SearchOptions { scope: scope.clone(), protected, most: MOST_MATCHES, replacement };
    let mut places: Vec<Range<usize>> = Vec::new();
    for found in pattern.search(document, search)?.matches {
        // A match such as "\n---" means the line after its newline.
        let matched = text[found.range.clone()].trim_start_matches('\n');
        let start =
            if matched.is_empty() { found.range.start } else { found.range.end - matched.len() };
        if places.last().is_none_or(|last| last.end <= start && last.end < text.len()) {
            let last = found.range.end.saturating_sub(1).max(start);
            places.push(line_start(text, start)..line_end(text, last));
        }
    }
    places.retain(|place| document.ensure_clear(place.clone()).is_ok());
    let (count, shown) = (places.len(), clip(&pattern.text, 200));
    let error = match occurrence {
        _ if count == 0 => return Err(pattern.not_found(document, scope)),
        None if count == 1 => return Ok(places.swap_remove(0)),
        Some(nth) if (1..=count).contains(&nth) => return Ok(places.swap_remove(nth - 1)),
        Some(nth) => Code::PatternNotFound
            .error(format!("There is no occurrence {nth} of `{shown}`, only 1 to {count}")),
        None => Code::TextNotUnique
            .error(format!("{count} lines match `{shown}`; choose one with `occurrence`")),
    };
    Err(with_candidates(error, document, &places))
}

/// Adds the first few `places` to `error`, and also the last one, which may be a footer.
fn with_candidates(mut error: Error, document: &Document, places: &[Range<usize>]) -> Error {
    let shown = (1..=places.len()).filter(|&nth| nth < MOST_CANDIDATES || nth == places.len());
    let mut candidates = Vec::new();
    for nth in shown {
        let place = places[nth - 1].clone();
        let (line, text) = (document.line(place.start), clip(document.text[place].trim(), 80));
        error = error.suggest([format!("occurrence {nth}, line {line}: {text}")]);
        candidates.push(json!({"occurrence": nth, "line": line, "text": text}));
    }
    error.detail("candidates", candidates)
}

fn belongs_to_heading() -> Error {
    Code::StructureViolation
        .error("That would replace or displace a planning line, a drawer or front matter")
        .suggest(["Use the position `after`, which goes below them"])
        .advise(Advice::ChangeMetadata)
}

/// Fails if a line break at `offset` would part a headline from its planning line or drawers.
pub fn ensure_drawers_stay(document: &Document, offset: usize) -> Result<()> {
    let heading = document.outline.heading_at(offset);
    let splits_line = heading.start < offset && offset < heading.line_end;
    if splits_line && heading.line_end < heading.meta_end {
        Err(belongs_to_heading())
    } else {
        Ok(())
    }
}

/// Puts `content` before, after or in place of the whole `lines`. A heading counts as
/// one line with its underline, planning line and drawers.
pub fn plan(
    document: &Document,
    lines: Range<usize>,
    placement: Placement,
    content: &str,
) -> Result<Plan> {
    let content = document.as_whole_lines(content);
    let node = |offset: usize| document.outline.heading_at(offset);
    let (first, last) = (node(lines.start), node(lines.end.saturating_sub(1).max(lines.start)));
    let start = if lines.start < first.line_end { first.start } else { lines.start };
    if (first.line_end..first.meta_end).contains(&start)
        && matches!(placement, Placement::Before | Placement::Start | Placement::Replace)
    {
        return Err(belongs_to_heading());
    }
    let at = match placement {
        Placement::Replace => {
            return replace(document, start..lines.end.max(last.line_end), &content);
        }
        Placement::Before | Placement::Start => start,
        Placement::After | Placement::End | Placement::Append => lines.end.max(last.meta_end),
    };
    splice::ensure_content(&content)?;
    Ok(insert_lines(document, at, &content).with_headings())
}

fn replace(document: &Document, lines: Range<usize>, content: &str) -> Result<Plan> {
    let within = document.outline.starting_in(lines.clone());
    // A heading with metadata may only be replaced by exactly one line, or the two would be parted.
    let loses_metadata = |heading: &Heading| {
        let one_for_one =
            lines == (heading.start..heading.line_end) && content.matches('\n').count() == 1;
        heading.line_end < heading.meta_end && !one_for_one
    };
    if within.clone().any(|node| loses_metadata(document.heading(node))) {
        return Err(belongs_to_heading());
    }
    let plan = replace_lines(document, lines, content);
    // A heading may be reworded this way, but not removed.
    Ok(if within.is_empty() { plan.with_headings() } else { plan })
}

/// Puts `content` first in the note. Its front matter stays above.
pub fn at_start(document: &Document, content: &str) -> Result<Plan> {
    insert(document, splice::top(document), content)
}

/// Puts `content` after the note's last line that is not blank.
pub fn at_end(document: &Document, content: &str) -> Result<Plan> {
    let text = &document.text;
    insert(document, filled_end(text, splice::top(document)..text.len()), content)
}

/// Puts `content` below all of the note, including any blank lines at its end.
pub fn below_all(document: &Document, content: &str) -> Result<Plan> {
    insert(document, document.text.len(), content)
}

fn insert(document: &Document, at: usize, content: &str) -> Result<Plan> {
    splice::ensure_content(content)?;
    Ok(insert_lines(document, at, &document.as_whole_lines(content)).with_headings())
}
