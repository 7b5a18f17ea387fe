//! The lines between a headline and its body: planning, properties, drawers
//! and clocks, read as `(org-end-of-meta-data t)` reads them.
//!
//! orgize is not used. A habit, a foreign day name or an empty property makes it lose the planning
//! line and the ID, and it treats other drawers as body text.

use std::borrow::Cow;
use std::num::NonZeroU64;
use std::ops::Range;

use super::blocks::{drawer_name, is_drawer_end};
use super::keywords::{is_affiliated, split_keyword};
use super::timestamp::raw_stamp;
use crate::text::{
    BLANKS, Heading, begins_with, end_of_run, hash, line_end, line_start, lines,
    strip_prefix_ignore_case,
};

const PLANNING_WORDS: [&str; 3] = ["SCHEDULED:", "DEADLINE:", "CLOSED:"];
/// Only this many properties are listed. That is more than fits in a reply, and is still quick.
const MOST_PROPERTIES: usize = 500;

/// Where a node's planning line and property drawer are. A missing one has an empty range.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Meta {
    pub planning: Range<usize>,
    /// The drawer, with its first and last line.
    pub drawer: Range<usize>,
    /// The hash of [`Self::id`].
    pub id_hash: Option<NonZeroU64>,
}

/// The time stamps of a planning line as they are written, with their brackets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Planning<'a> {
    pub scheduled: Option<&'a str>,
    pub deadline: Option<&'a str>,
    pub closed: Option<&'a str>,
}

impl Meta {
    fn new(text: &str, planning: Range<usize>, drawer: Range<usize>) -> Self {
        let meta = Self { planning, drawer, id_hash: None };
        Self { id_hash: meta.id(text).and_then(|id| NonZeroU64::new(hash(&id))), ..meta }
    }

    pub fn id<'a>(&self, text: &'a str) -> Option<Cow<'a, str>> {
        self.property(text, "ID").filter(|id| !id.is_empty() && id != "nil")
    }

    pub fn planning<'a>(&self, text: &'a str) -> Planning<'a> {
        let line = &text[self.planning.clone()];
        let [scheduled, deadline, closed] = PLANNING_WORDS.map(|word| {
            let colons = memchr::memrchr_iter(b':', line.as_bytes());
            let mut starts = colons.filter_map(|colon| (colon + 1).checked_sub(word.len()));
            let rest =
                starts.find_map(|start| strip_prefix_ignore_case(line.get(start..)?, word))?;
            raw_stamp(rest.trim_start_matches(BLANKS))
        });
        Planning { scheduled, deadline, closed }
    }

    /// How many lines in `section` look like planning or properties, but stand where Org ignores them.
    pub fn misplaced_lines(&self, text: &str, section: Range<usize>) -> usize {
        let placed = |start: usize| self.planning.contains(&start) || self.drawer.contains(&start);
        let looks_like_meta = |line: &str| {
            PLANNING_WORDS.iter().any(|word| begins_with(line, word))
                || begins_with(line, ":PROPERTIES:")
                || split_property(line).is_some_and(|(_, value)| !value.is_empty())
        };
        lines(text, section)
            .filter(|(span, line)| !placed(span.start) && looks_like_meta(line))
            .count()
    }

    /// Each property line's key and value as written, `KEY+` lines too.
    pub fn property_lines<'a>(
        &self,
        text: &'a str,
    ) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        let mut inner = self.drawer.clone();
        if !inner.is_empty() {
            inner = line_end(text, inner.start)..line_start(text, inner.end - 1);
        }
        lines(text, inner).filter_map(|(_, line)| split_property(line))
    }

    /// The value of `key`, in any case: that of the last `KEY` line, then of each `KEY+` line.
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

fn split_property(line: &str) -> Option<(&str, &str)> {
    let line = line.trim_matches(BLANKS);
    let (word, value) =
        line.split_at(memchr::memchr2(b' ', b'\t', line.as_bytes()).unwrap_or(line.len()));
    let key = word.strip_prefix(':')?.strip_suffix(':').filter(|key| !key.is_empty())?;
    Some((key, value.trim_start_matches(BLANKS)))
}

/// The property drawer at `start`, or an empty range. If any line in the drawer is not a property,
/// Org treats it as an ordinary drawer.
fn property_drawer(text: &str, start: usize) -> Range<usize> {
    let mut rest = lines(text, start..text.len());
    let first = rest.next().map_or("", |(_, line)| line.trim_matches(BLANKS));
    if first.eq_ignore_ascii_case(":PROPERTIES:")
        && let Some((span, last)) =
            rest.find(|(_, line)| is_drawer_end(line) || split_property(line).is_none())
        && is_drawer_end(last)
    {
        return start..span.end;
    }
    start..start
}

/// Reads the metadata below `heading`, and sets its `meta_end` and `body`. `text` must end where
/// the heading's section does.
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
        let end = if begins_with(line, "CLOCK:") {
            span.end
        } else if drawer_name(line).is_some()
            && let Some((last, _)) =
                lines(text, span.start..text.len()).find(|(_, line)| is_drawer_end(line))
        {
            last.end
        } else {
            break;
        };
        (heading.meta_end, heading.body) = (end, end);
    }
    Meta::new(text, planning, drawer)
}

/// Reads the `text` before the first headline, and sets the `root`'s `meta_end`
/// and `body` past its leading comments, drawer and keywords.
pub(super) fn read_file(text: &str, root: &mut Heading) -> Meta {
    let is_comment = |line: &str| {
        let line = line.trim_start_matches(BLANKS);
        line == "#" || line.starts_with("# ")
    };
    let drawer = property_drawer(text, end_of_run(text, 0, is_comment));
    (root.meta_end, root.body) = (drawer.end, drawer.end);
    let mut in_body = false;
    for (span, line) in lines(text, drawer.end..text.len()) {
        if split_keyword(line).is_some_and(|(key, _)| !is_affiliated(key)) {
            (root.meta_end, root.body, in_body) = (span.end, span.end, false);
        } else if is_comment(line) {
            // A comment begins the body, unless more keywords follow it.
            in_body = true;
        } else if !line.trim_start_matches(BLANKS).is_empty() {
            break;
        } else if !in_body {
            root.body = span.end;
        }
    }
    Meta::new(text, 0..0, drawer)
}
