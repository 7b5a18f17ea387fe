//! Pairing the first and last lines of a section's blocks and drawers.
//!
//! orgize is not used, because it takes quadratic time on text that is full of unclosed blocks, and
//! it rejects some valid drawer names.

pub mod elements;

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::is_tag_char;
use crate::text::{BLANKS, Outline, begins_with, lines, range_at, strip_prefix_ignore_case};

/// Blocks whose contents are not Org elements.
const VERBATIM: [&str; 5] = ["_src", "_example", "_export", "_comment", "_verse"];
const DRAWER: &str = "drawer";

#[derive(Debug, Default)]
pub struct Blocks {
    /// Every closed block and drawer, from its first line to its last. An outer one comes before
    /// those inside it.
    pub closed: Vec<Range<usize>>,
    /// Those of `closed` in which nothing is Org syntax.
    pub verbatim: Vec<Range<usize>>,
    /// The opening lines that have no closing line.
    pub unclosed: Vec<Range<usize>>,
    /// The closing lines that have no opening line.
    pub unopened: Vec<Range<usize>>,
}

impl Blocks {
    pub fn is_verbatim(&self, offset: usize) -> bool {
        range_at(&self.verbatim, offset).is_some()
    }
}

/// Remembers the blocks of the current section, so that a pass over a file scans each section once.
pub struct SectionBlocks<'a> {
    text: &'a str,
    outline: &'a Outline,
    section_end: usize,
    blocks: Blocks,
}

impl<'a> SectionBlocks<'a> {
    pub fn new(text: &'a str, outline: &'a Outline) -> Self {
        Self { text, outline, section_end: 0, blocks: Blocks::default() }
    }

    /// The blocks of the section that holds `offset`. Offsets must be given in rising order.
    /// A section without a `#+` has no blocks and is not scanned, so its drawers are not listed.
    pub fn at(&mut self, offset: usize) -> &Blocks {
        if offset >= self.section_end {
            let section = self.outline.heading_at(offset).section();
            self.section_end = section.end;
            let has_blocks = self.text[section.clone()].contains("#+");
            self.blocks = if has_blocks { scan(self.text, section) } else { Blocks::default() };
        }
        &self.blocks
    }
}

/// The name of the drawer that `line` would begin; `END` counts as one.
pub fn drawer_name(line: &str) -> Option<&str> {
    let name = line.trim_matches(BLANKS).strip_prefix(':')?.strip_suffix(':')?;
    // In Org's syntax table, `$`, `%` and `'` are word characters too.
    let allowed = |c: char| is_tag_char(c) && !"@#".contains(c) || "-$'".contains(c);
    (!name.is_empty() && name.chars().all(allowed)).then_some(name)
}

pub fn is_drawer_end(line: &str) -> bool {
    line.trim_matches(BLANKS).eq_ignore_ascii_case(":END:")
}

/// Whether `line` has the form of a block's or drawer's last line.
pub fn is_closing_line(line: &str) -> bool {
    is_drawer_end(line) || begins_with(line, "#+end_")
}

/// If `line` opens or closes a block or drawer, gives its kind and whether it opens. The kind is
/// `_src` or the like for a block, `:` for a dynamic block, and `drawer` for a drawer.
fn delimiter(line: &str) -> Option<(String, bool)> {
    let line = line.trim_matches(BLANKS);
    if let Some(rest) = strip_prefix_ignore_case(line, "#+begin") {
        let word = rest.split(BLANKS).next()?;
        let kind = if word.starts_with(':') { ":" } else { word };
        return (kind == ":" || (kind.starts_with('_') && kind.len() > 1))
            .then(|| (kind.to_lowercase(), true));
    }
    if let Some(rest) = strip_prefix_ignore_case(line, "#+end") {
        return Some((if rest.is_empty() { ":".into() } else { rest.to_lowercase() }, false));
    }
    drawer_name(line).map(|_| (DRAWER.into(), !is_drawer_end(line)))
}

/// Scans `section`, a range of `text` that holds no headline.
pub fn scan(text: &str, section: Range<usize>) -> Blocks {
    let mut openers = Vec::new();
    let mut closers: HashMap<String, Vec<Range<usize>>> = HashMap::new();
    for (span, line) in lines(text, section.clone()) {
        match delimiter(line) {
            Some((kind, true)) => openers.push((kind, span)),
            Some((kind, false)) => closers.entry(kind).or_default().push(span),
            None => {}
        }
    }
    let mut blocks = Blocks::default();
    // Where the contents of each enclosing block stop.
    let mut limits: Vec<usize> = Vec::new();
    for (kind, first) in openers {
        if blocks.verbatim.last().is_some_and(|block| block.contains(&first.start)) {
            continue;
        }
        while limits.pop_if(|limit| *limit <= first.start).is_some() {}
        let candidates = closers.get(&kind).map_or(&[][..], Vec::as_slice);
        let last = candidates.get(candidates.partition_point(|last| last.start < first.start));
        match last.filter(|last| last.start < *limits.last().unwrap_or(&section.end)) {
            Some(last) => {
                limits.push(last.start);
                blocks.closed.push(first.start..last.end);
                if VERBATIM.contains(&kind.as_str()) {
                    blocks.verbatim.push(first.start..last.end);
                }
            }
            None => blocks.unclosed.push(first),
        }
    }
    let used: HashSet<usize> = blocks.closed.iter().map(|block| block.end).collect();
    let is_stray = |last: &Range<usize>| {
        !used.contains(&last.end)
            && !blocks.is_verbatim(last.start)
            && is_closing_line(text[last.clone()].trim_end())
    };
    blocks.unopened = closers.into_values().flatten().filter(is_stray).collect();
    blocks.unopened.sort_unstable_by_key(|last| last.start);
    blocks
}
