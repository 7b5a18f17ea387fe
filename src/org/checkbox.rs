//! Whether an edit to a section leaves its statistics cookies out of date.
//! Org does the counting; this only decides if it must be asked.

use orgize::Org;
use orgize::ast::ListItem;

use crate::text::{BLANKS, LazyRegex, lazy_regex, lines};

/// A statistics cookie such as `[1/3]` or `[%]`.
pub static COOKIE: LazyRegex = lazy_regex!(r"\[[0-9]*(?:%|/[0-9]*)\]");

/// A bullet, a counter and a checkbox fit in so many bytes.
const ITEM_HEAD_BYTES: usize = 24;

/// The indentation and state of each checkbox in `section`.
///
/// orgize is given only the start of one item at a time, because a deep list can overflow its stack
/// and an item's text can stall it.
fn checkboxes(section: &str) -> impl Iterator<Item = (usize, String)> {
    lines(section, 0..section.len()).filter_map(|(_, line)| {
        let item = line.trim_start_matches(BLANKS);
        let head = &item[..item.floor_char_boundary(ITEM_HEAD_BYTES)];
        let end = ["[ ]", "[X]", "[-]"].iter().find_map(|mark| head.find(mark))? + 3;
        let state =
            Org::parse(format!(" {} x", &head[..end])).first_node::<ListItem>()?.checkbox()?;
        Some((line.len() - item.len(), state.to_string()))
    })
}

/// Whether the section `after` has a cookie, and its checkboxes differ from those `before`. Both
/// texts include the headline.
pub fn cookies_outdated(before: &str, after: &str) -> bool {
    COOKIE.is_match(after) && !checkboxes(before).eq(checkboxes(after))
}
