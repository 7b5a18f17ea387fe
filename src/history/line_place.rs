//! Finding a hunk's lines again within their section.
//!
//! A line is known by its text and by which of the section's lines with that text it is. If their
//! number has changed, nobody can tell which came or went, and the hunk is not found.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::later::Later;
use super::sections::{self, combined, small_hash};
use crate::document::Document;
use crate::text::NodeIndex;

/// These stand for the hashes of an empty line, of a section's two edges, and of its heading, which
/// stays a landmark whatever its state and tags become.
const BLANK: u32 = 0;
const TOP: u32 = 1;
const BOTTOM: u32 = 2;
const HEADING: u32 = 3;

fn line_hash(line: &str) -> u32 {
    if line.trim().is_empty() { BLANK } else { small_hash(line.trim_end_matches('\n')) }
}

/// A section's lines, between an entry for each edge.
pub struct Lines {
    start: usize,
    hash: u32,
    starts: Vec<usize>,
    hashes: Vec<u32>,
}

impl Lines {
    pub fn new(document: &Document, section: NodeIndex) -> Self {
        let (start, text) = (sections::start(document, section), sections::text(document, section));
        let heading = document.outline.get(section).filter(|_| section.is_heading());
        let (mut starts, mut hashes, mut at) = (vec![start], vec![TOP], start);
        for line in text.split_inclusive('\n') {
            let is_heading = heading.is_some_and(|heading| heading.start == at);
            hashes.push(if is_heading { HEADING } else { line_hash(line) });
            starts.push(at);
            at += line.len();
        }
        hashes.push(BOTTOM);
        starts.push(at);
        Self { start, hash: small_hash(&text), starts, hashes }
    }

    fn with_hash(&self, hash: u32) -> impl Iterator<Item = usize> {
        (0..self.hashes.len()).filter(move |&line| self.hashes[line] == hash)
    }

    fn line_at(&self, offset: usize) -> usize {
        self.starts.partition_point(|&start| start < offset).max(1)
    }

    /// How many lines have the text of the first line of `old` that is not blank.
    fn copies(&self, old: &str) -> usize {
        let first = old.split_inclusive('\n').map(line_hash).find(|&hash| hash != BLANK);
        first.map_or(0, |hash| self.with_hash(hash).count())
    }
}

/// A line to look for, and the lines around it that must be as they were.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Landmark {
    /// It is number `nth`, from 0, of `count` lines with this hash.
    line: u32,
    nth: usize,
    count: usize,
    /// The window begins `above` lines before it, and has `len` lines with this hash.
    above: usize,
    len: usize,
    window: u32,
    /// The line of the window at which the hunk begins.
    hunk: usize,
}

impl Landmark {
    fn new(lines: &Lines, line: usize, mut window: Range<usize>, hunk: usize) -> Self {
        let same: Vec<usize> = lines.with_hash(lines.hashes[line]).collect();
        if same.len() > 1 {
            // One look-alike may go and another come. The neighbours would show that.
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

    /// The line at which the hunk begins.
    fn find(&self, lines: &Lines, later: &Later) -> Option<usize> {
        let same: Vec<usize> = lines.with_hash(self.line).collect();
        let first =
            same.get(self.nth).filter(|_| same.len() == self.count)?.checked_sub(self.above)?;
        let window = lines.hashes.get(first..first + self.len)?;
        let intact = combined(window.iter().copied()) == self.window
            && !window.iter().any(|&hash| later.lines.replaced(hash));
        intact.then_some(first + self.hunk)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LinePlace {
    /// Hashes of the section before and after the change, and the hunk's offset in it after.
    before: u32,
    after: u32,
    offset: usize,
    /// One of the hunk's own lines or, if it left none but blank ones, a line above and a line below.
    landmarks: Vec<Landmark>,
    /// What [`Lines::copies`] gave. More mean that the removed text has been put back.
    copies: usize,
}

impl LinePlace {
    /// The place of the hunk that turned `old` into the text at `span`, in a section that was `before`.
    pub fn new(lines: &Lines, span: Range<usize>, old: &str, before: u32) -> Self {
        let hashes = &lines.hashes;
        let own = lines.line_at(span.start)..lines.line_at(span.end);
        // A diff cannot tell the hunk's lines from equal ones next to them, so those join the window.
        let alike: HashSet<u32> = old
            .split_inclusive('\n')
            .map(line_hash)
            .chain(hashes[own.clone()].iter().copied())
            .collect();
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
        let landmarks =
            match own.clone().filter(has_text).min_by_key(|&line| counts.get(&hashes[line])) {
                Some(rarest) => vec![Landmark::new(lines, rarest, window, own.start)],
                None => {
                    let above = (0..window.start).rfind(has_text).unwrap_or(0);
                    let below = (window.end..hashes.len()).find(has_text).unwrap_or(window.end);
                    vec![
                        Landmark::new(lines, above, above..window.end, own.start),
                        Landmark::new(lines, below, window.start..below + 1, own.start),
                    ]
                }
            };
        let (after, offset) = (lines.hash, span.start - lines.start);
        Self { before, after, offset, landmarks, copies: lines.copies(old) }
    }

    /// Where the hunk that removed `old` begins.
    pub fn find(&self, lines: &Lines, old: &str, later: &Later) -> Option<usize> {
        let has_any = |test: &dyn Fn(u32) -> bool| lines.hashes.iter().any(|&hash| test(hash));
        if lines.hash == self.after && !has_any(&|hash| later.lines.replaced(hash)) {
            return Some(lines.start + self.offset);
        }
        let found: Vec<_> = self.landmarks.iter().map(|mark| mark.find(lines, later)).collect();
        let line = match found[..] {
            [own] => own?,
            _ if lines.copies(old) > self.copies => return None,
            [Some(above), Some(below)] if above == below => above,
            // Another undo has put lines back, and nothing says on which side of these they belong.
            _ if has_any(&|hash| later.lines.may_be_restored(hash)) => return None,
            [Some(above), Some(below)] if above > below => return None,
            [above, below] => above.or(below)?,
            _ => return None,
        };
        lines.starts.get(line).copied()
    }

    /// Whether the section is as it was before the change.
    pub fn is_unchanged(&self, lines: &Lines) -> bool {
        lines.hash == self.before
    }
}
