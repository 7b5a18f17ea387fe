//! This file records where a hunk's lines are within their section, and finds them again.
//!
//! A line is identified by its text and its rank among the section's identical lines, as in "the
//! second of three". If the number of those lines has changed, there is no telling which was added
//! or removed, so the hunk is not found.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::later_edits::LaterEdits;
use super::sections::{self, combined, small_hash};
use crate::document::Document;
use crate::text::NodeIndex;

/// These values take the place of a hash for a blank line, the top and the bottom of a section, and
/// its heading. So a heading still matches after its state or tags have changed.
const BLANK: u32 = 0;
const TOP: u32 = 1;
const BOTTOM: u32 = 2;
const HEADING: u32 = 3;

fn line_hash(line: &str) -> u32 {
    if line.trim().is_empty() { BLANK } else { small_hash(line.trim_end_matches('\n')) }
}

/// The offset and hash of each line of a section, with an extra item for its top and its bottom.
pub struct SectionLines {
    hash: u32,
    starts: Vec<usize>,
    hashes: Vec<u32>,
}

impl SectionLines {
    pub fn new(document: &Document, section: NodeIndex) -> Self {
        let (start, text) = (sections::start(document, section), sections::text(document, section));
        let heading = if section.is_heading() { document.outline.get(section) } else { None };
        let (mut starts, mut hashes, mut at) = (vec![start], vec![TOP], start);
        for line in text.split_inclusive('\n') {
            let is_heading = heading.is_some_and(|heading| heading.start == at);
            hashes.push(if is_heading { HEADING } else { line_hash(line) });
            starts.push(at);
            at += line.len();
        }
        hashes.push(BOTTOM);
        starts.push(at);
        Self { hash: small_hash(&text), starts, hashes }
    }

    fn with_hash(&self, hash: u32) -> impl Iterator<Item = usize> {
        (0..self.hashes.len()).filter(move |&line| self.hashes[line] == hash)
    }

    fn line_at(&self, offset: usize) -> usize {
        self.starts.partition_point(|&start| start < offset).max(1)
    }

    /// Counts the lines that equal the first non-blank line of `old`.
    fn copies(&self, old: &str) -> usize {
        let first = old.split_inclusive('\n').map(line_hash).find(|&hash| hash != BLANK);
        first.map_or(0, |hash| self.with_hash(hash).count())
    }
}

/// A line to look for, and a window of lines around it that must be unchanged.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct LineContext {
    /// The hash of the line. It is number `nth`, from 0, of the `count` lines with this hash.
    line: u32,
    nth: usize,
    count: usize,
    /// The window begins `above` lines before that line, has `len` lines, and has the hash
    /// `window`.
    above: usize,
    len: usize,
    window: u32,
    /// The line of the window at which the hunk begins.
    hunk: usize,
}

impl LineContext {
    fn new(lines: &SectionLines, line: usize, mut window: Range<usize>, hunk: usize) -> Self {
        let same: Vec<usize> = lines.with_hash(lines.hashes[line]).collect();
        if same.len() > 1 {
            // One of the identical lines may be removed and another added, which keeps their count.
            // Include the neighbouring lines, so that this is noticed.
            window = window.start.saturating_sub(1)..(window.end + 1).min(lines.hashes.len());
        }
        Self {
            line: lines.hashes[line],
            nth: same.partition_point(|&other| other < line),
            count: same.len(),
            above: line - window.start,
            len: window.len(),
            window: combined(lines.hashes[window.clone()].iter().copied()),
            hunk: hunk - window.start,
        }
    }

    /// Returns the line at which the hunk begins, if the window is found unchanged.
    fn find(&self, lines: &SectionLines, later: &LaterEdits) -> Option<usize> {
        let same: Vec<usize> = lines.with_hash(self.line).collect();
        if same.len() != self.count {
            return None;
        }
        let first = same.get(self.nth)?.checked_sub(self.above)?;
        let window = lines.hashes.get(first..first + self.len)?;
        let intact = combined(window.iter().copied()) == self.window
            && !window.iter().any(|&hash| later.lines.replaced(hash));
        intact.then_some(first + self.hunk)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LinePlace {
    /// The hashes of the section before and after the change, and the hunk's offset in the latter.
    before: u32,
    after: u32,
    offset: usize,
    /// The rarest of the hunk's new lines. A deletion leaves no text to match, so it has two
    /// contexts instead: the nearest non-blank line above, and the nearest below.
    #[serde(rename = "landmarks")]
    contexts: Vec<LineContext>,
    /// The result of [`SectionLines::copies`] after the change. If there are more now, the removed
    /// text has already been put back.
    copies: usize,
}

impl LinePlace {
    /// Records the place of the hunk that replaced `old` with the text at `span`. `before` is the
    /// hash that the section had before the change.
    pub fn new(lines: &SectionLines, span: Range<usize>, old: &str, before: u32) -> Self {
        let hashes = &lines.hashes;
        let own = lines.line_at(span.start)..lines.line_at(span.end);
        // A diff cannot tell the hunk's lines from identical lines next to them, so the window
        // includes those too.
        let removed = old.split_inclusive('\n').map(line_hash);
        let alike: HashSet<u32> = removed.chain(hashes[own.clone()].iter().copied()).collect();
        let run = |lines: &mut dyn Iterator<Item = &u32>| {
            lines.take_while(|hash| alike.contains(hash)).count()
        };
        let window = own.start - run(&mut hashes[1..own.start].iter().rev())
            ..own.end + run(&mut hashes[own.end..hashes.len() - 1].iter());

        let mut counts: HashMap<u32, usize> = HashMap::new();
        if own.len() > 1 {
            hashes.iter().for_each(|&hash| *counts.entry(hash).or_default() += 1);
        }
        let has_text = |&line: &usize| hashes[line] != BLANK;
        let rarest = own.clone().filter(has_text).min_by_key(|&line| counts.get(&hashes[line]));
        let context = |line, window| LineContext::new(lines, line, window, own.start);
        let contexts = if let Some(rarest) = rarest {
            vec![context(rarest, window)]
        } else {
            let above = (0..window.start).rfind(has_text).unwrap_or(0);
            let below = (window.end..hashes.len()).find(has_text).unwrap_or(window.end);
            vec![context(above, above..window.end), context(below, window.start..below + 1)]
        };
        let (after, offset) = (lines.hash, span.start - lines.starts[0]);
        Self { before, after, offset, contexts, copies: lines.copies(old) }
    }

    /// Returns the offset in the document of the hunk that removed `old`.
    pub fn find(&self, lines: &SectionLines, old: &str, later: &LaterEdits) -> Option<usize> {
        let has_any = |test: &dyn Fn(u32) -> bool| lines.hashes.iter().any(|&hash| test(hash));
        if lines.hash == self.after && !has_any(&|hash| later.lines.replaced(hash)) {
            return Some(lines.starts[0] + self.offset);
        }
        let found: Vec<_> =
            self.contexts.iter().map(|context| context.find(lines, later)).collect();
        let line = match found[..] {
            [own] => own?,
            _ if lines.copies(old) > self.copies => return None,
            [Some(above), Some(below)] if above == below => above,
            // Another undo has restored lines here, and the order of the two is unknown.
            _ if has_any(&|hash| later.lines.may_be_restored(hash)) => return None,
            [Some(above), Some(below)] if above > below => return None,
            [above, below] => above.or(below)?,
            _ => return None,
        };
        lines.starts.get(line).copied()
    }

    /// Returns whether the section has the text that it had before the change.
    pub fn is_unchanged(&self, lines: &SectionLines) -> bool {
        lines.hash == self.before
    }
}
