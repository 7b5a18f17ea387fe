//! Finding the headings that a path of titles names.
//!
//! Three readings are tried, and the first that finds anything wins: the exact path from the top
//! level, then the exact path from any depth, then the path with its titles compared loosely.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::atomic::Ordering;

use regex::Captures;
use unicode_normalization::UnicodeNormalization;

use super::{Document, secrets, shown_title};
use crate::error::Result;
use crate::org::checkbox::COOKIE;
use crate::text::{LazyRegex, NodeIndex, lazy_regex, names, near, single_spaced};

/// How each title of a path relates to the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nesting {
    Child,
    /// Anywhere inside it, though a child is preferred.
    Descendant,
}

/// One call of [`Document::occurrence`] reads only a heading's siblings, but a table for all
/// headings reads every title. So the table is built only after this many calls, as in a listing.
const LOOKUPS_BEFORE_TABLE: usize = 16;

/// `[[target][text]]`, `[[target|text]]`, `[[target]]` and `[text](target)`.
static LINK: LazyRegex =
    lazy_regex!(r"\[\[(?:[^\[\]]*\]\[|[^\[\]|]*\|)?([^\[\]]*)\]\]|\[([^\[\]]*)\]\([^()]*\)");

/// `title` with each link shown by its description.
pub fn without_link_markup(title: &str) -> Cow<'_, str> {
    LINK.replace_all(title, |link: &Captures| {
        link.get(1).or(link.get(2)).map_or("", |text| text.as_str()).to_owned()
    })
}

/// A title in a form for loose comparison, which ignores case, Unicode normalization, curly
/// quotes, statistics cookies, link markup and extra spaces.
pub fn loose_title(title: &str) -> String {
    let title = COOKIE.replace_all(title, "");
    let words = single_spaced(&without_link_markup(&title));
    if words.is_ascii() {
        return words.to_ascii_lowercase();
    }
    // Converting to upper case first makes ß equal to ss, and ς equal to σ.
    names::plain(&words).to_uppercase().to_lowercase().nfkc().filter(|&c| c != '\u{fe0f}').collect()
}

impl Document {
    /// The headings that `path` names, in order. Fails with `ENCRYPTED` if all of them are
    /// encrypted, or if there are none and the path mentions the title of an encrypted entry.
    pub fn find<S: AsRef<str>>(&self, path: &[S], nesting: Nesting) -> Result<Vec<NodeIndex>> {
        let path: Vec<_> = path.iter().map(|title| shown_title(title.as_ref())).collect();
        let loose: Vec<String> = path.iter().map(|title| loose_title(title)).collect();
        let matches_loosely =
            |index, nth: usize| loose_title(&self.true_title(index)) == loose[nth];
        let mut found = self.exactly(&path);
        if found.is_empty() {
            found =
                self.anywhere(path.len(), nesting, |index, nth| self.is_titled(index, &path[nth]));
        }
        if found.is_empty() {
            found = self.anywhere(path.len(), nesting, matches_loosely);
        }
        let encrypted = |index: &NodeIndex| self.is_encrypted(*index);
        let refused = if found.is_empty() {
            (self.outline.headings())
                .filter(encrypted)
                .any(|index| (0..path.len()).any(|nth| matches_loosely(index, nth)))
        } else {
            found.iter().all(encrypted)
        };
        if refused { Err(secrets::refusal()) } else { Ok(found) }
    }

    /// Several headings may have the same path. Gives this one's number among them, from 1, and how
    /// many there are.
    pub fn occurrence(&self, index: NodeIndex) -> (usize, usize) {
        if self.scans.occurrence_calls.fetch_add(1, Ordering::Relaxed) >= LOOKUPS_BEFORE_TABLE {
            let (nth, of) = self.scans.occurrences.get_or_init(|| self.count_occurrences())[index];
            return (nth as usize, of as usize);
        }
        let mut path: Vec<_> = self.outline.lineage(index).map(|at| self.true_title(at)).collect();
        path.reverse();
        let equal = self.exactly(&path);
        (equal.partition_point(|&other| other < index) + 1, equal.len().max(1))
    }

    fn count_occurrences(&self) -> Vec<(u32, u32)> {
        // Each distinct path is identified by the first heading that has it.
        let mut firsts = HashMap::new();
        let mut counts = vec![0; self.outline.nodes().len()];
        let mut seen: Vec<(NodeIndex, u32)> = vec![(NodeIndex::FILE, 1)];
        for index in self.outline.headings() {
            let path = (seen[self.outline[index].parent].0, self.true_title(index));
            let first = *firsts.entry(path).or_insert(index);
            counts[first] += 1;
            seen.push((first, counts[first]));
        }
        seen.into_iter().map(|(first, nth)| (nth, counts[first])).collect()
    }

    /// The headings whose titles are nearest to the last of `path`, best first.
    pub fn nearest_headings<S: AsRef<str>>(&self, path: &[S]) -> Vec<NodeIndex> {
        let visible = self.outline.headings().filter(|&index| !self.is_encrypted(index));
        let wanted = path.last().map_or("", AsRef::as_ref);
        near::nearest(wanted, visible.map(|index| (index, self.title(index))), 5)
    }

    fn true_title(&self, index: NodeIndex) -> std::borrow::Cow<'_, str> {
        self.secret(index).map_or_else(|| self.title(index), |secret| secret.title.as_str().into())
    }

    fn is_titled(&self, index: NodeIndex, title: &str) -> bool {
        // Checking the raw line first avoids parsing most headlines.
        let line = self.heading_line(index);
        let possible =
            line.len() > super::TITLE_BYTES || line.contains(title) || self.is_encrypted(index);
        possible && self.true_title(index) == title
    }

    fn exactly<S: AsRef<str>>(&self, path: &[S]) -> Vec<NodeIndex> {
        let mut nodes = vec![NodeIndex::FILE];
        for title in path {
            let children = nodes.iter().flat_map(|&node| self.outline.children(node));
            nodes = children.filter(|&child| self.is_titled(child, title.as_ref())).collect();
        }
        nodes.retain(|node| node.is_heading());
        nodes
    }

    /// The headings at which a path of `length` titles ends, at whatever depth it starts. `matches`
    /// tells whether a heading has the path's nth title.
    fn anywhere(
        &self,
        length: usize,
        nesting: Nesting,
        matches: impl Fn(NodeIndex, usize) -> bool,
    ) -> Vec<NodeIndex> {
        let Some(last) = length.checked_sub(1) else { return Vec::new() };
        let ends: Vec<NodeIndex> =
            self.outline.headings().filter(|&index| matches(index, last)).collect();
        let reached = |gaps: bool| -> Vec<NodeIndex> {
            // An ancestor is compared once, however many of the ends are below it.
            let mut known = HashMap::new();
            let mut matches =
                |index, nth| *known.entry((index, nth)).or_insert_with(|| matches(index, nth));
            let leads_to = |&end: &NodeIndex| {
                let mut above = self.outline.lineage(end).skip(1);
                (0..last).rev().all(|nth| match gaps {
                    true => above.any(|index| matches(index, nth)),
                    false => above.next().is_some_and(|index| matches(index, nth)),
                })
            };
            ends.iter().copied().filter(leads_to).collect()
        };
        let direct = reached(false);
        if direct.is_empty() && nesting == Nesting::Descendant { reached(true) } else { direct }
    }
}
