//! Whether an edit to a section leaves its statistics cookies, or its parent checkboxes, out of date.
//! Org does the counting; this only decides if it must be asked.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;

use orgize::Org;
use orgize::ast::ListItem;

use crate::text::{
    BLANKS, LazyRegex, lazy_regex, line_above, line_end, line_start, lines, shared_ends,
};

/// A statistics cookie such as `[1/3]` or `[%]`.
pub static COOKIE: LazyRegex = lazy_regex!(r"\[[0-9]*(?:%|/[0-9]*)\]");

/// A bullet, a counter and a checkbox fit in so many bytes.
const ITEM_HEAD_BYTES: usize = 24;

/// What makes Org restrict the boxes that may be ticked.
static RESTRICTION: LazyRegex = lazy_regex!(r"(?i-u):(?:ordered:|radio )");

struct Item<'a> {
    offset: usize,
    indent: usize,
    /// The character in the box.
    state: u8,
    label: &'a str,
    /// The states of the items directly below it.
    children: Vec<u8>,
}

/// The lines in `range` that have a checkbox.
///
/// orgize is given only the start of one item at a time, because a deep list can overflow its stack
/// and an item's text can stall it.
fn items(text: &str, range: Range<usize>) -> Vec<Item<'_>> {
    let (mut items, mut open) = (Vec::<Item>::new(), Vec::<usize>::new());
    for (span, line) in lines(text, range) {
        let item = line.trim_start_matches(BLANKS);
        let head = &item[..item.floor_char_boundary(ITEM_HEAD_BYTES)];
        let Some(at) = ["[ ]", "[X]", "[-]"].iter().filter_map(|mark| head.find(mark)).min() else {
            continue;
        };
        let parsed = Org::parse(format!(" {} x", &head[..at + 3])).first_node::<ListItem>();
        if parsed.and_then(|item| item.checkbox()).is_none() {
            continue;
        }
        let (indent, state) = (line.len() - item.len(), head.as_bytes()[at + 1]);
        while open.pop_if(|above| items[*above].indent >= indent).is_some() {}
        if let Some(&parent) = open.last() {
            items[parent].children.push(state);
        }
        open.push(items.len());
        let label = item[at + 3..].trim_ascii();
        items.push(Item { offset: span.start, indent, state, label, children: Vec::new() });
    }
    items
}

/// The whole lines `range`, with the rest of the outermost items that they touch.
fn with_outer_items(text: &str, range: Range<usize>) -> Range<usize> {
    let is_outermost = |line: &str| line.starts_with(|c: char| !c.is_ascii_whitespace());
    let (mut start, mut line) = (range.start, "");
    while start > 0 && !is_outermost(line) {
        line = line_above(text, start);
        start -= line.len();
    }
    let below = lines(text, range.end..text.len()).find(|(_, line)| is_outermost(line));
    start..below.map_or(text.len(), |(span, _)| span.start)
}

/// What an edit has done to the checkboxes of a section. Items are given by their offsets.
#[derive(Default)]
pub struct Outdated {
    pub cookies: bool,
    /// The items whose subitems were ticked, unticked, added or removed.
    pub parents: Vec<usize>,
    /// The items that were ticked or unticked, if Org may object to that.
    pub toggled: Vec<usize>,
}

/// Compares a section `before` and `after` an edit. Both texts include the headline.
pub fn outdated(before: &str, after: &str) -> Outdated {
    let (head, tail) = shared_ends(before, after);
    let changed = |text: &str| line_start(text, head)..line_end(text, text.len() - tail);
    if [before, after].iter().all(|text| !text[changed(text)].contains('[')) {
        return Outdated::default();
    }
    let [old, new] = [before, after].map(|text| items(text, with_outer_items(text, changed(text))));
    let shape = |item: &Item| (item.indent, item.state);
    if old.iter().map(shape).eq(new.iter().map(shape)) {
        return Outdated::default();
    }
    let mut outdated = Outdated { cookies: COOKIE.is_match(after), ..Outdated::default() };

    let mut by_label: HashMap<_, VecDeque<&Item>> = HashMap::new();
    old.iter()
        .for_each(|item| by_label.entry((item.indent, item.label)).or_default().push_back(item));
    let is_restricted = RESTRICTION.is_match(after);
    let mut reworded = Vec::new();
    for item in &new {
        let Some(was) = by_label.get_mut(&(item.indent, item.label)).and_then(VecDeque::pop_front)
        else {
            reworded.push(item);
            continue;
        };
        if was.state != item.state {
            outdated
                .toggled
                .extend((is_restricted || !item.children.is_empty()).then_some(item.offset));
        } else if was.children != item.children {
            outdated.parents.push(item.offset);
        }
    }
    // An item with a new label is taken for one of the same depth whose label has gone.
    let mut gone = Vec::from_iter(by_label.into_values().flatten());
    gone.sort_by_key(|item| item.offset);
    let mut by_depth: HashMap<_, VecDeque<&Item>> = HashMap::new();
    gone.into_iter().for_each(|item| by_depth.entry(item.indent).or_default().push_back(item));
    for item in reworded {
        let was = by_depth.get_mut(&item.indent).and_then(VecDeque::pop_front);
        if was.is_some_and(|was| was.state == item.state && was.children != item.children) {
            outdated.parents.push(item.offset);
        }
    }
    outdated.parents.sort_unstable();
    outdated
}
