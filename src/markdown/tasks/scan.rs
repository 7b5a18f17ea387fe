//! Finding the tasks of a note. Only the sections that seem to have a box are parsed again.

use std::borrow::Cow;
use std::ops::Range;

use pulldown_cmark::{Event, Tag, TagEnd};

use super::fields::{self, trim_end};
use super::task::Task;
use crate::markdown::blocks::split_id;
use crate::markdown::commonmark::{blanked, events};
use crate::markdown::{Details, links};
use crate::text::{
    LazyRegex, NodeIndex, Outline, lazy_regex, line_end, line_start, range_at, range_in,
};

static BOX: LazyRegex = lazy_regex!(r"[-*+.)]([\t\p{Zs}]+)\[.\]");
/// The start of an item that is a task. pulldown-cmark may begin an item before its bullet.
static ITEM: LazyRegex =
    lazy_regex!(r"^[ \t>\n]*([-*+]|[0-9]+[.)])[\t\p{Zs}]+\[([^\r\n])\](?:$|[\s\u{200b}])");

pub fn scan(text: &str, outline: &Outline, details: &Details) -> Vec<Task> {
    let (mut tasks, mut source, mut done) = (Vec::new(), None, outline.root().meta_end);
    while let Some(found) = BOX.find_at(text, done) {
        let source = source.get_or_insert_with(|| for_parser(text, details));
        let node = outline.node_at(found.start());
        let (start, mut depth) = (outline[node].meta_end, 0);
        done = outline[node].own_end;
        for (event, range) in events(&source[..done], start) {
            match event {
                Event::Start(Tag::Item) => {
                    let task = read(text, details, start, range);
                    tasks.extend(task.map(|task| Task { node, is_nested: depth > 0, ..task }));
                    depth += 1;
                }
                Event::End(TagEnd::Item) => depth -= 1,
                _ => {}
            }
        }
    }
    tasks.shrink_to_fit();
    tasks
}

/// `text` without its comments, and with plain spaces for any odd one between a bullet and its box.
/// Every offset stays the same.
fn for_parser<'a>(text: &'a str, details: &Details) -> Cow<'a, str> {
    let gaps = BOX.captures_iter(text).filter_map(|found| found.get(1));
    let odd = gaps.filter(|gap| !gap.as_str().is_ascii());
    let mut source = blanked(text, &details.hidden);
    for gap in odd.filter(|gap| range_at(&details.hidden, gap.start()).is_none()) {
        source.to_mut().replace_range(gap.range(), &" ".repeat(gap.len()));
    }
    source
}

/// The task that the list `item` is, in a section that begins at `start`.
fn read(text: &str, details: &Details, start: usize, item: Range<usize>) -> Option<Task> {
    let (_, parts) = ITEM.captures(&text[item.clone()])?.extract();
    let [bullet, mark] = parts.map(|part| range_in(text, part));
    let line = line_start(text, bullet.start).max(start)..line_end(text, mark.end);
    // pulldown-cmark also starts a line after a lone CR, and wherever a comment was blanked out.
    let is_indent = |c: char| c.is_ascii_digit() || " \t>-*+.)".contains(c);
    if details.opaque_at(mark.start).is_some()
        || !text[line.start..bullet.start].chars().all(is_indent)
    {
        return None;
    }
    let line = range_in(text, text[line].trim_end_matches(['\n', '\r']));
    // A comment that goes on to the next line is no part of the task.
    let comment = range_at(&details.hidden, line.end).map(|comment| comment.start);
    let rest = trim_end(&text[mark.end + 1..comment.unwrap_or(line.end).max(mark.end + 1)]);
    let words = range_in(text, split_id(rest).map_or(rest, |(words, _)| words).trim_start());
    let fields = fields::read(text, words.clone(), |at| details.opaque_at(at).is_some());
    let filled = text[item.clone()].trim_end_matches([' ', '\t', '\n', '\r', '>']);
    let end = line_end(text, item.start + filled.len());
    Some(Task { node: NodeIndex::FILE, line, bullet, mark, words, fields, end, is_nested: false })
}

/// The `#tags` that begin a word in `range`, outside code.
pub fn tags_in<'a>(
    text: &'a str,
    details: &'a Details,
    range: Range<usize>,
) -> impl Iterator<Item = &'a str> {
    let hashes = memchr::memchr_iter(b'#', &text.as_bytes()[range.clone()]);
    hashes.map(move |at| range.start + at).filter_map(move |at| {
        let before = text[..at].trim_end_matches(['*', '=', '~']).chars().next_back();
        let counts = before.is_none_or(char::is_whitespace) && details.opaque_at(at).is_none();
        links::tag(text, at).filter(|_| counts)
    })
}
