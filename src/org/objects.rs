//! Finding the objects of a paragraph whose contents are not Org: code, LaTeX, macros and the like.
//!
//! As in Org's parser, the object that begins first wins. A closing mark that is missing is
//! searched for only once or only nearby, so the time is linear in the text.

use std::ops::Range;

use crate::text::{LazyRegex, lazy_regex};

static OPENER: LazyRegex = lazy_regex!(concat!(
    r"[=~]|\$\$?|\\[(\[]|\[\[|\[cite(?:/[-/_a-zA-Z0-9]{1,40})?:|@@[-A-Za-z0-9]+:|\{\{\{[a-zA-Z][-a-zA-Z0-9_]*\(",
    r"|\\[a-zA-Z]+\*?(?:\[[^\]\[\n{}]{0,200}\]|\{[^{}\n]{0,200}\})+",
    r"|(?-u:\b)(?:src_[^ \t\n\[{]{1,40}(?:\[[^\]\n]{0,200}\])?\{|call_[^ \t\n\[(]{1,40}(?:\[[^\]\n]{0,200}\])?\()",
));

/// A link, citation or piece of inline code is assumed to be no longer than this, which keeps unclosed ones cheap.
const BRACKETED_BYTES: usize = 4_000;

/// The opaque spans of `paragraph`, whose offset in its text is `base`. A link's span leaves out
/// its first bracket, because the link itself counts and what is inside it does not.
pub(super) fn opaque(paragraph: &str, base: usize) -> Vec<Range<usize>> {
    let (mut spans, mut from, mut missing) = (Vec::new(), 0, Vec::new());
    while let Some(found) = OPENER.find_at(paragraph, from) {
        let (opener, start) = (found.as_str(), found.start());
        let (before, rest) = (&paragraph[..start], &paragraph[found.end()..]);
        if opener == "[[" || opener.starts_with("[cite") {
            let rest = &rest[..rest.floor_char_boundary(BRACKETED_BYTES)];
            let length = if opener == "[[" { link_length(rest) } else { citation_length(rest) };
            from = length.map_or(start + 1, |length| found.end() + length);
            spans.extend(length.map(|_| base + start + 1..base + from));
            continue;
        }
        let closer = match opener {
            "=" | "~" if !can_open_emphasis(before, rest) => None,
            "=" | "~" | "$" | "$$" => Some(opener),
            "\\(" => Some("\\)"),
            "\\[" => Some("\\]"),
            _ if opener.starts_with("@@") => Some("@@"),
            _ if opener.starts_with("{{{") => Some(")}}}"),
            _ if opener.starts_with("src_") => Some("}"),
            _ if opener.starts_with("call_") => Some(")"),
            _ => Some(""),
        };
        let length = closer.filter(|closer| !missing.contains(closer)).and_then(|closer| {
            let length = closing(rest, closer).map(|at| at + closer.len());
            // Where brackets nest, a later opener may have a partner although this one has none.
            missing.extend((length.is_none() && !matches!(closer, "}" | ")")).then_some(closer));
            length.filter(|&length| {
                opener != "$" || is_math(before, &rest[..length - 1], &rest[length..])
            })
        });
        from = found.end() + length.unwrap_or(0);
        if length.is_some() {
            spans.push(base + start..base + from);
        }
    }
    spans
}

/// The length of `rest`, which follows a `[[`, up to the end of the link, if it is one.
fn link_length(rest: &str) -> Option<usize> {
    let bytes = rest.as_bytes();
    let is_escaped =
        |at: usize| bytes[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1;
    let end = memchr::memchr2_iter(b'[', b']', bytes).find(|&at| !is_escaped(at))?;
    match bytes.get(end..end + 2).filter(|_| end > 0)? {
        b"]]" => Some(end + 2),
        b"][" => Some(end + 3 + memchr::memmem::find(bytes.get(end + 3..)?, b"]]")? + 2),
        _ => None,
    }
}

/// The length of `rest`, which follows a `[cite:`, up to its closing bracket, if it has a key.
fn citation_length(rest: &str) -> Option<usize> {
    let mut depth = 1;
    let end = memchr::memchr2_iter(b'[', b']', rest.as_bytes()).find(|&at| {
        depth += if rest.as_bytes()[at] == b'[' { 1 } else { -1 };
        depth == 0
    })?;
    let has_key =
        rest[..end].split('@').skip(1).any(|key| key.starts_with(|c: char| !c.is_whitespace()));
    has_key.then_some(end + 1)
}

fn can_open_emphasis(before: &str, after: &str) -> bool {
    !before.ends_with(|c: char| !c.is_whitespace() && !"-({'\"".contains(c))
        && after.starts_with(|c: char| !c.is_whitespace())
}

/// Where `closer` is in `rest`, the text after an object's opening mark.
fn closing(rest: &str, closer: &str) -> Option<usize> {
    match closer {
        "=" | "~" => rest.match_indices(closer).map(|(at, _)| at).find(|&at| {
            let ends_word = |c: char| c.is_whitespace() || "-.,;:!?'\")}[\\".contains(c);
            rest[..at].ends_with(|c: char| !c.is_whitespace())
                && rest[at + 1..].chars().next().is_none_or(ends_word)
        }),
        "}" | ")" => {
            let (open, mut depth) = (if closer == "}" { b'{' } else { b'(' }, 1);
            rest.bytes().take(BRACKETED_BYTES).position(|byte| {
                depth += i32::from(byte == open) - i32::from(byte == closer.as_bytes()[0]);
                depth == 0
            })
        }
        _ => rest.find(closer),
    }
}

/// Whether `$inside$` is a LaTeX fragment, and not two prices.
fn is_math(before: &str, inside: &str, after: &str) -> bool {
    let ends_word = |c: char| c.is_whitespace() || ".,;:!?'\"()[]{}<>#@^`".contains(c);
    !before.ends_with('$')
        && !inside.starts_with([' ', '\t', '\n', ',', '.', ';'])
        && !inside.ends_with([' ', '\t', '\n', ',', '.'])
        && after.chars().next().is_none_or(ends_word)
}
