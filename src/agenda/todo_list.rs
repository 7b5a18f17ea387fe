//! The list of all open tasks, as `org-todo-list` makes it under Org's default settings.
//!
//! Org takes milliseconds for each file, so the tasks are found and sorted here. Org still gives
//! the header, and reads the few notes that have a time of day in a headline.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use rayon::prelude::*;

use super::headings::skipped_nodes;
use super::rules::priority_value;
use super::{Block, Item};
use crate::editor::agenda::Options;
use crate::error::Result;
use crate::text::{BLANKS, LazyRegex, NodeIndex, lazy_regex};
use crate::workspace::{Node, Note};

/// The list for `notes`. `ask_org` gives Org's own list for some of them.
pub(super) fn make(
    notes: &[Arc<Note>],
    options: &Options,
    ask_org: impl FnOnce(&[Arc<Note>]) -> Result<Block>,
) -> Result<Block> {
    let timed: Vec<_> = notes.par_iter().filter(|note| may_have_time(note)).cloned().collect();
    let Block { header, items } = ask_org(&timed)?;
    let place = |node: &Node| (Arc::as_ptr(&node.note), node.index);
    let mut from_org: HashMap<_, _> =
        items.into_iter().map(|item| (place(&item.node), item)).collect();

    let mut tasks: Vec<_> =
        notes.par_iter().flat_map_iter(|note| open_tasks(note, options)).collect();
    tasks.sort_by_key(|(priority, _)| Reverse(*priority));
    let item = |(_, node): (i64, Node)| {
        from_org.remove(&place(&node)).unwrap_or(Item { kind: "todo".into(), ..Item::of(node) })
    };
    Ok(Block { header, items: tasks.into_iter().map(item).collect() })
}

/// Whether Org might read a time of day in a headline of `note`, or in its tags.
fn may_have_time(note: &Note) -> bool {
    static TIME: LazyRegex = lazy_regex!("(?i-u)[0-9](?::[0-5][0-9]|[ap]m)");
    let document = &note.document;
    let lines = document.outline.headings().map(|index| document.heading_line(index));
    let file_tags = document.org().into_iter().flat_map(|org| org.settings.file_tags());
    lines.chain(file_tags).any(|text| TIME.is_match(text))
}

/// The tasks of `note` that are listed, each with its priority.
fn open_tasks(note: &Arc<Note>, options: &Options) -> Vec<(i64, Node)> {
    // Org takes the first cookie on the line, even one in the title.
    static PRIORITY: LazyRegex = lazy_regex!(r"\[#([A-Z0-9]+)\]");
    let document = &note.document;
    let Some(org) = document.org() else { return Vec::new() };
    let (lowest, default) =
        org.settings.priorities().unwrap_or((&options.lowest_priority, &options.default_priority));
    let skipped = skipped_nodes(note, options);
    let task = |index: NodeIndex| {
        let keyword = document.headline(index).keyword?;
        let (_, rest) = document.heading_line(index).split_once(keyword)?;
        // The agenda misses a keyword that has a tab between it and its tags.
        let is_found = rest.starts_with(' ') || rest.trim_matches(BLANKS).is_empty();
        let priority = PRIORITY.captures(rest).map_or(default, |found| found.extract::<1>().1[0]);
        let priority = priority_value(lowest).saturating_sub(priority_value(priority));
        let node = Node::new(note, index);
        (is_found && !org.settings.todo.is_done(keyword) && !node.is_encrypted())
            .then_some((priority, node))
    };
    document.outline.headings().filter(|&index| !skipped[index]).filter_map(task).collect()
}
