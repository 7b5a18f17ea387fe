//! Noticing an edit to an Org table that has formulas. They are never run, since they may be Lisp.

use crate::document::Document;
use crate::text::{Edit, line_above, line_end, line_start, lines, strip_prefix_ignore_case};

/// A warning if one of the `edits`, which are in order, begins in such a table.
pub fn warning(document: &Document, edits: &[Edit]) -> Option<String> {
    document.org()?;
    let (text, mut searched) = (&document.text, 0);
    let is_row = |line: &str| line.trim_start().starts_with('|');
    for edit in edits {
        if edit.range.start < searched {
            continue;
        }
        let start = line_start(text, edit.range.start);
        let (span, below) = lines(text, start..text.len()).find(|(_, line)| !is_row(line))?;
        // A new last row goes in at the start of the formulas' line.
        let is_in_table =
            span.start > start || is_row(&edit.text) && is_row(line_above(text, start));
        if is_in_table && strip_prefix_ignore_case(below.trim_start(), "#+tblfm:").is_some() {
            return Some(format!(
                "The table's formulas on line {} were not recalculated; correct their cells yourself",
                document.line(span.start)
            ));
        }
        searched = line_end(text, span.start);
    }
    None
}
