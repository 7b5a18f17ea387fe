//! The lines between a headline and its body: planning, properties, drawers
//! and clocks, read as `(org-end-of-meta-data t)` reads them.
//!
//! orgize is not asked. It loses the planning line and the ID over a habit, a
//! foreign day name or an empty property, and takes other drawers for body.

use std::borrow::Cow;
use std::ops::Range;

use super::blocks::{drawer_name, is_drawer_end};
use super::keywords::{is_affiliated, split_keyword};
use crate::text::{BLANKS, Heading, line_end, lines, strip_prefix_ignore_case};

const PLANNING_WORDS: [&str; 3] = ["SCHEDULED:", "DEADLINE:", "CLOSED:"];
/// More than a reply can hold, and few enough to list quickly.
const MOST_PROPERTIES: usize = 500;

/// Where a node's planning line and property lines are; an empty range if it has none.
#[derive(Clone, Debug, Default)]
pub struct Meta {
    pub planning: Range<usize>,
    /// The drawer, with its first and last line.
    pub drawer: Range<usize>,
}

/// Raw time stamps, brackets included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Planning<'a> {
    pub scheduled: Option<&'a str>,
    pub deadline: Option<&'a str>,
    pub closed: Option<&'a str>,
}

impl Meta {
    pub fn planning<'a>(&self, text: &'a str) -> Planning<'a> {
        let line = &text[self.planning.clone()];
        let [scheduled, deadline, closed] = PLANNING_WORDS.map(|word| {
            let colons = memchr::memrchr_iter(b':', line.as_bytes());
            let mut starts = colons.filter_map(|colon| (colon + 1).checked_sub(word.len()));
            let rest =
                starts.find_map(|start| strip_prefix_ignore_case(line.get(start..)?, word))?;
            leading_stamp(rest.trim_start_matches(BLANKS))
        });
        Planning { scheduled, deadline, closed }
    }

    /// How many lines in `section` look like planning or properties, but stand where Org ignores them.
    pub fn strays(&self, text: &str, section: Range<usize>) -> usize {
        let placed = |start: usize| self.planning.contains(&start) || self.drawer.contains(&start);
        let looks_so = |line: &str| {
            PLANNING_WORDS.iter().any(|word| begins_with(line, word))
                || begins_with(line, ":PROPERTIES:")
                || split_property(line).is_some_and(|(_, value)| !value.is_empty())
        };
        lines(text, section).filter(|(span, line)| !placed(span.start) && looks_so(line)).count()
    }

    /// Each property line's key and value as written, `KEY+` lines too.
    pub fn property_lines<'a>(
        &self,
        text: &'a str,
    ) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        let mut inner = self.drawer.clone();
        if !inner.is_empty() {
            inner = line_end(text, inner.start)..crate::text::line_start(text, inner.end - 1);
        }
        lines(text, inner).filter_map(|(_, line)| split_property(line))
    }

    /// The value of `key`, in any case: its last line's, joined with those of `KEY+`.
    pub fn property<'a>(&self, text: &'a str, key: &str) -> Option<Cow<'a, str>> {
        let (mut base, mut added) = (None, Vec::new());
        for (name, value) in self.property_lines(text) {
            match strip_prefix_ignore_case(name, key) {
                Some("") => base = Some(value),
                Some("+") => added.push(value),
                _ => {}
            }
        }
        if added.is_empty() {
            return base.map(Cow::from);
        }
        Some(base.into_iter().chain(added).collect::<Vec<_>>().join(" ").into())
    }

    /// Every property under its upper-case key, in the order of first mention.
    pub fn properties(&self, text: &str) -> Vec<(String, String)> {
        let mut seen = std::collections::HashSet::new();
        let keys = self.property_lines(text).map(|(key, _)| key.strip_suffix('+').unwrap_or(key));
        let keys = keys.filter(|key| seen.insert(key.to_ascii_uppercase())).take(MOST_PROPERTIES);
        keys.filter_map(|key| Some((key.to_uppercase(), self.property(text, key)?.into_owned())))
            .collect()
    }
}

/// The time stamp, range or `<%%(sexp)>` with which `text` begins.
fn leading_stamp(text: &str) -> Option<&str> {
    let single = |text: &str| {
        let inner = text.strip_prefix(['<', '['])?;
        if inner.starts_with("%%(") {
            return Some(text.find('>')? + 1);
        }
        let date = inner.as_bytes().get(..10)?;
        let shaped = |(at, byte): (usize, &u8)| {
            if at == 4 || at == 7 { *byte == b'-' } else { byte.is_ascii_digit() }
        };
        date.iter().enumerate().all(shaped).then_some(text.find(['>', ']'])? + 1)
    };
    let first = single(text)?;
    let second = text[first..].strip_prefix("--").and_then(single).map_or(0, |len| len + 2);
    Some(&text[..first + second])
}

fn split_property(line: &str) -> Option<(&str, &str)> {
    let line = line.trim_matches(BLANKS);
    let (word, value) =
        line.split_at(memchr::memchr2(b' ', b'\t', line.as_bytes()).unwrap_or(line.len()));
    let key = word.strip_prefix(':')?.strip_suffix(':').filter(|key| !key.is_empty())?;
    Some((key, value.trim_start_matches(BLANKS)))
}

fn begins_with(line: &str, word: &str) -> bool {
    strip_prefix_ignore_case(line.trim_start_matches(BLANKS), word).is_some()
}

/// The property drawer at `start`, or an empty range. One stray line makes it a plain drawer.
fn property_drawer(text: &str, start: usize) -> Range<usize> {
    let mut rest = lines(text, start..text.len());
    let opens = rest
        .next()
        .is_some_and(|(_, line)| line.trim_matches(BLANKS).eq_ignore_ascii_case(":PROPERTIES:"));
    let last =
        opens.then(|| rest.find(|(_, line)| is_drawer_end(line) || split_property(line).is_none()));
    match last.flatten() {
        Some((span, line)) if is_drawer_end(line) => start..span.end,
        _ => start..start,
    }
}

/// Reads the entry with which `text` ends, and sets its `meta_end` and `body`.
pub(super) fn read_entry(text: &str, heading: &mut Heading) -> Meta {
    let start = heading.line_end;
    let planned = PLANNING_WORDS.iter().any(|word| begins_with(&text[start..], word));
    let planning = start..if planned { line_end(text, start) } else { start };
    let drawer = property_drawer(text, planning.end);
    (heading.meta_end, heading.body) = (drawer.end, drawer.end);
    while let Some((span, line)) = lines(text, heading.body..text.len()).next() {
        if line.trim_start_matches(BLANKS).is_empty() {
            heading.body = span.end;
            continue;
        }
        let last = if drawer_name(line).is_some() {
            lines(text, span.start..text.len())
                .find(|(_, line)| is_drawer_end(line))
                .map(|(span, _)| span)
        } else {
            begins_with(line, "CLOCK:").then_some(span)
        };
        let Some(last) = last else { break };
        (heading.meta_end, heading.body) = (last.end, last.end);
    }
    Meta { planning, drawer }
}

/// Reads the `text` before the first headline, and sets the `root`'s `meta_end`
/// and `body` past its leading comments, drawer and keywords.
pub(super) fn read_file(text: &str, root: &mut Heading) -> Meta {
    let is_comment = |line: &str| {
        let line = line.trim_start_matches(BLANKS);
        line == "#" || line.starts_with("# ")
    };
    let comments = lines(text, 0..text.len()).take_while(|(_, line)| is_comment(line));
    let drawer = property_drawer(text, comments.last().map_or(0, |(span, _)| span.end));
    (root.meta_end, root.body) = (drawer.end, drawer.end);
    let mut in_body = false;
    for (span, line) in lines(text, drawer.end..text.len()) {
        if split_keyword(line).is_some_and(|(key, _)| !is_affiliated(key)) {
            (root.meta_end, root.body, in_body) = (span.end, span.end, false);
        } else if is_comment(line) {
            // A comment is body, unless more keywords follow it.
            in_body = true;
        } else if !line.trim_start_matches(BLANKS).is_empty() {
            break;
        } else if !in_body {
            root.body = span.end;
        }
    }
    Meta { planning: 0..0, drawer }
}
