//! Patching an Org element so that its `#+name:` stays on it.

use super::Reference;
use crate::document::Document;
use crate::error::{Result, invalid};
use crate::org::blocks::elements::{self, Element, Kind, keyword, kind_of};
use crate::patch::place::{is_blank, put};
use crate::patch::{Placement, Plan};
use crate::text::{BLANKS, line_end, line_start, lines};

pub(super) fn plan(
    document: &Document,
    element: &Element,
    name: &str,
    placement: Placement,
    content: &str,
) -> Result<Plan> {
    let (text, own) = (&document.text, &element.content);
    let kind = kind_of(content.lines().next().unwrap_or_default());
    // More rows, items or prose join the element, and the lines of a block go between its ends.
    let into_block = element.kind == Kind::Delimited && kind != Kind::Delimited;
    let joins = kind == element.kind && !matches!(kind, Kind::Delimited | Kind::Line);
    let all_joins = joins && !content.lines().any(is_blank);
    let at = match placement {
        Placement::Replace => return replace(document, element, name, content),
        Placement::Start if into_block => line_end(text, own.start),
        Placement::Start if all_joins => own.start,
        Placement::Start | Placement::Before => element.start,
        Placement::End | Placement::Append if into_block => line_start(text, own.end - 1),
        Placement::End | Placement::Append if joins => own.end,
        Placement::After if joins && kind == Kind::Paragraph && !content.starts_with('\n') => {
            return Ok(put(document, own.end..own.end, &format!("\n{content}")));
        }
        Placement::End | Placement::Append | Placement::After => element.end,
    };
    Ok(put(document, at..at, content))
}

fn replace(document: &Document, element: &Element, name: &str, content: &str) -> Result<Plan> {
    // A blank line below the name would take it off the element.
    let first = lines(content, 0..content.len())
        .find(|(_, line)| !is_blank(line) && keyword(line, "name") != Some(name));
    let Some((first, _)) = first.filter(|(_, line)| keyword(line, "name").is_none()) else {
        return Err(invalid(
            "The content must be the element itself; its `#+name:` stays as it is",
        ));
    };
    let has_formulas = content.lines().any(|line| keyword(line, "tblfm").is_some());
    let end = if has_formulas { element.end } else { element.content.end };
    Ok(put(document, element.content.start..end, &content[first.start..]))
}

/// Names the element that has a line at `start`.
pub(super) fn reference<'a>(document: &'a Document, start: usize, name: &str) -> Reference<'a> {
    let text = &document.text;
    let Some(element) = elements::at(text, &document.outline, start) else {
        return Reference::Impossible;
    };
    if let Some(own) = element.name {
        return Reference::Exists(&text[own]);
    }
    let rest = &text[element.start..];
    if rest.trim_start_matches(BLANKS).starts_with("# ") {
        return Reference::Impossible;
    }
    let indent = &rest[..rest.len() - rest.trim_start_matches(BLANKS).len()];
    Reference::New(put(
        document,
        element.start..element.start,
        &format!("{indent}#+name: {name}\n"),
    ))
}
