//! Keeping Markdown's front matter readable when a link in it gets a name with a quote or a brace.

use std::ops::Range;

use crate::document::{Document, Format};
use crate::text::{self, Edit, line_end, line_start};

/// Adds to `edits`, which change the link at `span`, any that the quotes around it need.
/// Returns false if no quotes can hold the new link.
pub fn adjust(document: &Document, span: &Range<usize>, edits: &mut Vec<Edit>) -> bool {
    let top = 0..document.outline.root().meta_end;
    let is_readable = |it: &Document| it.markdown().is_some_and(|md| md.fields(&it.text).is_ok());
    if edits.iter().any(|edit| edit.range.end > top.end) || !is_readable(document) {
        return true;
    }
    let text = document.text.as_str();
    let fits = |quotes: &Vec<Edit>| {
        let edited = text::edited_part(text, &top, &[edits.as_slice(), quotes].concat());
        is_readable(&Document::new(edited, Format::Markdown))
    };
    let added = |quote| vec![Edit::insert(span.start, quote), Edit::insert(span.end, quote)];
    let choices = [Some(Vec::new()), swapped(text, span), Some(added("\"")), Some(added("'"))];
    let Some(quotes) = choices.into_iter().flatten().find(fits) else { return false };
    edits.extend(quotes);
    true
}

/// The edits that give the string around `span` the other kind of quotes, if it has no escapes.
fn swapped(text: &str, span: &Range<usize>) -> Option<Vec<Edit>> {
    let line = line_start(text, span.start)..line_end(text, span.end);
    let open = line.start + text[line.start..span.start].rfind(['"', '\''])?;
    let quote = &text[open..=open];
    let close = span.end + text[span.end..line.end].find(quote)?;
    let other = if quote == "'" { "\"" } else { "'" };
    let edits = [open, close].map(|at| Edit::replace(at..at + 1, other));
    (!text[open..close].contains('\\')).then(|| edits.into())
}
