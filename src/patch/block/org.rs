//! Patching an Org element so that its `#+name:` stays on it.

use crate::document::Document;
use crate::error::{Result, invalid};
use crate::org::blocks::elements::{self, Element, ElementKind, keyword, kind_of};
use crate::patch::splice::{insert_lines, replace_lines};
use crate::patch::{Naming, Placement, Plan};
use crate::text::{BLANKS, is_blank, line_end, line_start, lines};

pub(super) fn plan(
    document: &Document,
    element: &Element,
    name: &str,
    placement: Placement,
    content: &str,
) -> Result<Plan> {
    let (text, own) = (&document.text, &element.content);
    let kind = kind_of(content.lines().next().unwrap_or_default());
    // Content of the element's own kind, such as more rows, joins it. Content for a block goes
    // between its first and last lines.
    let into_block = element.kind == ElementKind::Delimited && kind != ElementKind::Delimited;
    let joins = kind == element.kind && !matches!(kind, ElementKind::Delimited | ElementKind::Line);
    let all_joins = joins && !content.lines().any(is_blank);
    let at = match placement {
        Placement::Replace => return replace(document, element, name, content),
        Placement::Start if into_block => line_end(text, own.start),
        Placement::Start if all_joins => own.start,
        Placement::Start | Placement::Before => element.start,
        Placement::End | Placement::Append if into_block => line_start(text, own.end - 1),
        Placement::End | Placement::Append if joins => own.end,
        Placement::After
            if joins && kind == ElementKind::Paragraph && !content.starts_with('\n') =>
        {
            return Ok(insert_lines(document, own.end, &format!("\n{content}")));
        }
        Placement::End | Placement::Append | Placement::After => element.end,
    };
    Ok(insert_lines(document, at, content))
}

fn replace(document: &Document, element: &Element, name: &str, content: &str) -> Result<Plan> {
    // Skip leading blank lines, which would detach the name, and any copy of the name itself.
    let first = lines(content, 0..content.len())
        .find(|(_, line)| !is_blank(line) && keyword(line, "name") != Some(name));
    let Some((first, _)) = first.filter(|(_, line)| keyword(line, "name").is_none()) else {
        return Err(invalid(
            "The content must be the element itself; its `#+name:` stays as it is",
        ));
    };
    let has_formulas = content.lines().any(|line| keyword(line, "tblfm").is_some());
    let end = if has_formulas { element.end } else { element.content.end };
    Ok(replace_lines(document, element.content.start..end, &content[first.start..]))
}

/// Names the element that has a line at `start`.
pub(super) fn reference<'a>(document: &'a Document, start: usize, name: &str) -> Naming<'a> {
    let text = &document.text;
    let Some(element) = elements::at(text, &document.outline, start) else {
        return Naming::Impossible;
    };
    if let Some(own) = element.name {
        return Naming::Exists(&text[own]);
    }
    let rest = &text[element.start..];
    if rest.trim_start_matches(BLANKS).starts_with("# ") {
        return Naming::Impossible;
    }
    let indent = &rest[..rest.len() - rest.trim_start_matches(BLANKS).len()];
    Naming::New(insert_lines(document, element.start, &format!("{indent}#+name: {name}\n")))
}
