//! Replacing literal text in one node's body.

use crate::document::Document;
use crate::error::{Advice, Code, Error, Result, invalid};
use crate::text::{Edit, NodeIndex, ensure_size, near};

/// The edits that replace `old` with `new` in `body`, which is the body of `node`.
pub fn plan(
    document: &Document,
    node: NodeIndex,
    body: &str,
    old: &str,
    new: &str,
    all: bool,
) -> Result<Vec<Edit>> {
    let (old, new) = (&*document.with_own_line_ends(old), &*document.with_own_line_ends(new));
    if old == new {
        return Err(Code::NoChange.error("Old and new body text must be different"));
    }
    if body.is_empty() && old.is_empty() {
        return Ok(vec![fill(document, node, new)]);
    } else if body.is_empty() {
        let error = Code::EmptyBody.error("Node has no body content");
        return Err(error.suggest(["Pass an empty oldBody to give it one"]));
    } else if old.is_empty() {
        return Err(invalid("An empty oldBody only fills an empty body, and this node has one")
            .suggest(["Quote the text to replace in oldBody"])
            .advise(Advice::AddToBody));
    }
    let matches: Vec<usize> = body.match_indices(old).map(|(at, _)| at).collect();
    let Some(&first) = matches.first() else {
        return Err(Code::TextNotFound
            .error(format!("Body text not found: {old}"))
            .suggest(near::passages(old, body)));
    };
    // "aa" is in "aaa" twice, and picking either would be a guess.
    let overlaps = || body[body.ceil_char_boundary(first + 1)..].contains(old);
    if !all && (matches.len() > 1 || overlaps()) {
        let count = matches.len().max(2);
        return Err(Code::TextNotUnique
            .error(format!("Body text appears {count} times (use replaceAll for multiple)"))
            .suggest(["Quote more of the text around the one you mean"]));
    }
    let growth = matches.len().saturating_mul(new.len().saturating_sub(old.len()));
    ensure_size(document.text.len() + growth)?;
    let starts = matches.into_iter().map(|at| document.heading(node).body + at);
    Ok(starts.map(|start| Edit::replace(start..start + old.len(), new)).collect())
}

/// Inserts `new` as whole lines below the node's drawers and above any blank lines.
fn fill(document: &Document, node: NodeIndex, new: &str) -> Edit {
    let at = document.heading(node).meta_end;
    let new = new.strip_suffix('\n').unwrap_or(new);
    let mid_line = at > 0 && !document.text[..at].ends_with('\n');
    Edit::insert(at, if mid_line { format!("\n{new}") } else { format!("{new}\n") })
}

/// Rewords the refusal of a body edit that made a headline.
pub fn explain(error: Error) -> Error {
    if !error.details.iter().any(|(key, _)| key == "new_heading") {
        return error;
    }
    Code::StructureViolation
        .error("New body cannot contain headline markers (*, **, etc.)")
        .suggest([error.message])
        .advise(Advice::AddHeadline)
}
