//! Whether an edit to a section leaves its statistics cookies, or its parent checkboxes, out of date.
//! Org does the counting; this only decides if it must be asked.

use std::ops::Range;

use orgize::Org;
use orgize::ast::ListItem;

use crate::text::{BLANKS, LazyRegex, lazy_regex, line_end, line_start, lines, shared_ends};

/// A statistics cookie such as `[1/3]` or `[%]`.
pub static COOKIE: LazyRegex = lazy_regex!(r"\[[0-9]*(?:%|/[0-9]*)\]");

/// A bullet, a counter and a checkbox fit in so many bytes.
const ITEM_HEAD_BYTES: usize = 24;

/// The offset of each line in `range` that has a checkbox, with its indentation and state.
///
/// orgize is given only the start of one item at a time, because a deep list can overflow its stack
/// and an item's text can stall it.
fn checkboxes(text: &str, range: Range<usize>) -> Vec<(usize, (usize, String))> {
    let checkbox = |(span, line): (Range<usize>, &str)| {
        let item = line.trim_start_matches(BLANKS);
        let head = &item[..item.floor_char_boundary(ITEM_HEAD_BYTES)];
        let end = ["[ ]", "[X]", "[-]"].iter().find_map(|mark| head.find(mark))? + 3;
        let state =
            Org::parse(format!(" {} x", &head[..end])).first_node::<ListItem>()?.checkbox()?;
        Some((span.start, (line.len() - item.len(), state.to_string())))
    };
    lines(text, range).filter_map(checkbox).collect()
}

/// What an edit has done to the checkboxes of a section.
pub struct Outdated {
    pub cookies: bool,
    /// The offset of each item that was ticked or unticked, if any of them may have a parent.
    pub toggled: Vec<usize>,
}

/// Compares a section `before` and `after` an edit. Both texts include the headline.
pub fn outdated(before: &str, after: &str) -> Outdated {
    let (head, tail) = shared_ends(before, after);
    let changed =
        |text: &str| checkboxes(text, line_start(text, head)..line_end(text, text.len() - tail));
    let (old, new) = (changed(before), changed(after));
    let differing = || old.iter().zip(&new).filter(|(old, new)| old.1 != new.1);
    let cookies =
        (old.len() != new.len() || differing().next().is_some()) && COOKIE.is_match(after);
    // An item that was added, removed or indented has not been toggled.
    let same_items = old.iter().map(|item| item.1.0).eq(new.iter().map(|item| item.1.0));
    let has_child = same_items && differing().any(|(_, new)| new.1.0 > 0);
    Outdated { cookies, toggled: differing().filter(|_| has_child).map(|(_, new)| new.0).collect() }
}
