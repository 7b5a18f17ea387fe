//! Small readers of Org and Lisp syntax that the search for code needs.

use crate::text::range_in;

/// Markup around a longer text is not looked for.
pub(super) const MARKUP_BYTES: usize = 1_000;

/// Whether `part`, a slice of `text`, is exactly the inside of `=verbatim=` or `~code~`. Markup
/// that holds more is not trusted, because other markup, a link or a table cell may cut it short.
pub(super) fn is_marked_up(text: &str, part: &str) -> bool {
    let span = range_in(text, part);
    let (before, after) = (&text[..span.start], &text[span.end..]);
    let is_around = |mark: char| match (before.strip_suffix(mark), after.strip_prefix(mark)) {
        (Some(before), Some(after)) => {
            before.chars().next_back().is_none_or(|c| " \t\n".contains(c))
                && after.chars().next().is_none_or(|c| " \t\n.,;:!?)".contains(c))
                && !part.contains([mark, '|', '\n'])
        }
        _ => false,
    };
    part.len() <= MARKUP_BYTES && (is_around('=') || is_around('~'))
}

/// The rest of `text` from the parenthesis on, if it begins with `%%(` or `&%%(`.
pub(super) fn date_line(text: &str) -> Option<&str> {
    text.strip_prefix('&').unwrap_or(text).strip_prefix("%%").filter(|rest| rest.starts_with('('))
}

/// The length of the Lisp list with which `text` begins. An unclosed list runs to the next line
/// that begins with `%%(`, or to the end.
pub(super) fn sexp_len(text: &str) -> usize {
    let (mut depth, mut in_string, mut in_comment, mut escaped) = (0_usize, false, false, false);
    let mut previous = b' ';
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'\n' if date_line(&text[at + 1..]).is_some() => return at,
            b'\n' => (in_comment, escaped) = (false, false),
            _ if in_comment => {}
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => in_string = !in_string,
            _ if in_string => {}
            b'?' if b" \t\n(".contains(&previous) => escaped = !text[at + 1..].starts_with('\\'),
            b';' => in_comment = true,
            b'(' => depth += 1,
            b')' if depth == 1 => return at + 1,
            b')' => depth -= 1,
            _ => {}
        }
        previous = byte;
    }
    text.len()
}
