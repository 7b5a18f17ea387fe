//! Putting content at a heading, and making the heading if it is missing.

use std::ops::Range;

use super::splice::{self, filled_end, fragment, insert_lines, replace_lines};
use super::target::unmarked;
use super::{Placement, Plan};
use crate::document::{Document, Format, loose_title};
use crate::error::{Advice, Code, Result, invalid};
use crate::text::{NodeIndex, clip, is_blank, line_above, line_end, line_start};

const FIRST: NodeIndex = NodeIndex::FIRST_HEADING;
const DEEPEST_MARKDOWN: usize = 6;
const DEEPEST_ORG: usize = 100;
const MOST_NAMED: usize = 10;

/// Puts `content` at `placement` of the heading at `index`. A section that has subsections is
/// replaced only if `replace_children` is true.
pub fn plan(
    document: &Document,
    index: NodeIndex,
    placement: Placement,
    content: &str,
    replace_children: bool,
) -> Result<Plan> {
    let (text, heading) = (&document.text, &document.outline[index]);
    document.ensure_clear(heading.start..heading.line_end)?;
    let content = document.as_whole_lines(content);
    let mut content = &*content;
    if !matches!(placement, Placement::Before | Placement::After) {
        content = without_repeat(document, index, content)?;
        ensure_deeper(document, content, heading.level)?;
    }
    let end = filled_end(text, heading.meta_end..heading.end);
    let at = match placement {
        Placement::Replace => {
            if !replace_children {
                ensure_childless(document, index)?;
            }
            document.ensure_clear(heading.meta_end..end)?;
            return Ok(replace_lines(document, heading.meta_end..end, content).with_headings());
        }
        Placement::Before => heading.start,
        Placement::Start => heading.meta_end,
        Placement::End => filled_end(text, heading.meta_end..heading.own_end),
        Placement::After | Placement::Append => end,
    };
    splice::ensure_content(content)?;
    Ok(insert_lines(document, at, content).with_headings())
}

/// Puts `entries`, which are whole headings with their text, in front of the heading at `at` or at
/// the end. If `spaced`, a blank line parts them from their neighbours.
pub fn insert_entries(document: &Document, at: usize, entries: &str, spaced: bool) -> Result<Plan> {
    ensure_outside_fence(document, at)?;
    let gap = |is_needed: bool| if spaced && is_needed { "\n" } else { "" };
    let above = gap(!is_blank(line_above(&document.text, at)));
    let content = [above, entries, gap(at < document.text.len())].concat();
    Ok(insert_lines(document, at, &content).with_headings())
}

/// Headings to be made, each inside the one before.
pub struct Missing<'a> {
    /// The heading or file at whose end they go.
    pub parent: NodeIndex,
    pub titles: &'a [String],
    /// The level of the last one. By default it is one deeper than its parent.
    pub level: Option<usize>,
}

/// Makes the `missing` headings, with `content` at `placement` of the last.
pub fn create(
    document: &Document,
    missing: &Missing,
    placement: Placement,
    content: &str,
) -> Result<Plan> {
    let (text, markdown) = (&document.text, document.format() == Format::Markdown);
    let parent = document.heading(missing.parent);
    let mut at = filled_end(text, parent.meta_end..parent.end);
    if !missing.parent.is_heading() {
        // If a Markdown note ends in blank lines, the first becomes the one above the new heading.
        at = if markdown { line_end(text, at) } else { text.len() };
    }
    ensure_outside_fence(document, at)?;
    let levels = levels(document, missing)?;
    let whole = document.as_whole_lines(content);
    let (mut new, mut content, mut lines_above) = (String::new(), &*whole, 0);
    for (nth, (title, &level)) in missing.titles.iter().zip(&levels).enumerate() {
        let (title, last) = (unmarked(title), nth + 1 == levels.len());
        if title.is_empty() || title.contains(['\n', '\r']) {
            return Err(invalid("A new heading needs a title, of one line"));
        }
        if last && placement == Placement::Before {
            new.push_str(std::mem::take(&mut content));
        }
        let above = if new.is_empty() { line_above(text, at) } else { line_above(&new, new.len()) };
        if markdown && !is_blank(above.trim_start_matches('\u{feff}')) {
            new.push('\n');
        }
        lines_above = new.trim_start_matches('\n').matches('\n').count();
        new += &format!("{} {title}\n", if markdown { "#" } else { "*" }.repeat(level));
        if last && placement != Placement::After {
            let given = fragment(content, document.format());
            if leads_with(&given, title) {
                content = &content[given.outline[FIRST].line_end - 1..];
            }
            ensure_deeper(document, content, level)?;
        }
    }
    new.push_str(content);
    let mut plan = insert_lines(document, at, &new).with_headings();
    plan.line += lines_above;
    Ok(plan)
}

/// The level of each of the `missing` headings.
fn levels(document: &Document, missing: &Missing) -> Result<Vec<usize>> {
    let markdown = document.format() == Format::Markdown;
    let (count, parent) = (missing.titles.len(), document.heading(missing.parent).level);
    let usual = parent + count + usize::from(markdown && !missing.parent.is_heading());
    let last = missing.level.unwrap_or(usual);
    let deepest = if markdown { DEEPEST_MARKDOWN } else { DEEPEST_ORG.max(usual) };
    if count == 0 || last < parent + count || last > deepest {
        let code =
            if missing.level.is_some() { Code::InvalidArgument } else { Code::StructureViolation };
        let needs =
            format!("there it needs at least {}, and the deepest is {deepest}", parent + count);
        return Err(code
            .error(format!("The new heading would be of level {last}; {needs}"))
            .suggest(["Choose a parent that is higher up, or another level"]));
    }
    Ok((0..count - 1).map(|nth| usual.min(last) + 1 + nth - count).chain([last]).collect())
}

/// Whether `given` begins with a heading whose title, or whole line, loosely equals `words`.
fn leads_with(given: &Document, words: &str) -> bool {
    given.outline.get(FIRST).is_some_and(|first| is_blank(&given.text[..first.start]))
        && [&*given.title(FIRST), unmarked(given.heading_line(FIRST))]
            .iter()
            .any(|title| loose_title(title) == loose_title(words))
}

/// Callers often begin `content` with the heading at `index` itself. This removes that line, and a
/// copy of the heading's planning line and drawers below it.
fn without_repeat<'a>(document: &Document, index: NodeIndex, content: &'a str) -> Result<&'a str> {
    let (given, own) = (fragment(content, document.format()), &document.outline[index]);
    let repeats = leads_with(&given, &document.title(index))
        || leads_with(&given, unmarked(document.heading_line(index)));
    // A deeper heading of the same title is a subheading.
    let Some(first) = given.outline.get(FIRST).filter(|f| repeats && f.level <= own.level) else {
        return Ok(content);
    };
    let meta = &given.text[first.line_end..first.meta_end];
    if document.text[own.line_end..own.meta_end].trim_end().starts_with(meta.trim_end()) {
        return Ok(&content[first.meta_end - 1..]);
    }
    let meta = given.org().map(|org| org.meta(FIRST));
    if meta.is_some_and(|meta| !meta.planning.is_empty() || !meta.drawer.is_empty()) {
        return Err(Code::StructureViolation
            .error("The content has a planning line or properties that differ from the heading's")
            .advise(Advice::SetPlanningOrProperties));
    }
    Ok(&content[first.line_end - 1..])
}

/// Fails if `content` has a heading that would end a section of `level`.
fn ensure_deeper(document: &Document, content: &str, level: usize) -> Result<()> {
    let given = fragment(content, document.format());
    let Some(index) = given.outline.headings().find(|&node| given.outline[node].level <= level)
    else {
        return Ok(());
    };
    Err(Code::StructureViolation
        .error(format!(
            "`{}` in the content would end the target's section, which is of level {level}",
            clip(given.heading_line(index), 80)
        ))
        .suggest([format!("Give the content's headings a level of {} or more", level + 1)])
        .advise(Advice::AddSibling))
}

fn ensure_childless(document: &Document, index: NodeIndex) -> Result<()> {
    let mut children = document.outline.children(index);
    let named = children.by_ref().take(MOST_NAMED);
    let mut names: Vec<_> =
        named.map(|child| format!("`{}`", clip(&document.title(child), 80))).collect();
    match children.count() {
        _ if names.is_empty() => return Ok(()),
        0 => {}
        more => names.push(format!("{more} more")),
    }
    Err(Code::StructureViolation
        .error(format!("Replacing this section would remove its subsections {}", names.join(", ")))
        .suggest(["Pass replace_children: true to remove them too"])
        .advise(Advice::ReplaceOwnText))
}

/// Fails if a heading at `offset` would be swallowed by a fence or comment that nothing closes.
fn ensure_outside_fence(document: &Document, offset: usize) -> Result<()> {
    let (text, Some(details)) = (&document.text, document.markdown()) else { return Ok(()) };
    // A fence inside a quote or a list item ends with it, so only those at a line's start count.
    let swallows = |line: &&Range<usize>| {
        line.start < offset
            && line_start(text, line.start) == line.start
            && details.opaque_at(line.start).is_some_and(|around| is_blank(&text[around.end..]))
    };
    let Some(line) = details.unclosed().iter().find(swallows) else { return Ok(()) };
    Err(Code::StructureViolation
        .error(format!(
            "The new heading would be inside `{}` of line {}, which nothing closes",
            clip(text[line.clone()].trim(), 80),
            document.line(line.start)
        ))
        .advise(Advice::CloseFence))
}
