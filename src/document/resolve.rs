//! From a path of titles to the headings that it names.
//!
//! The strictest reading that finds anything wins: the exact path from the
//! top level, then from any depth, then with titles compared loosely.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, OnceLock};

use regex::{Captures, Regex};
use unicode_normalization::UnicodeNormalization;

use super::{Document, secrets, shown_title};
use crate::error::Result;
use crate::org::checkbox::COOKIE;
use crate::text::{NodeIndex, near};

/// How each title of a path relates to the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nesting {
    Child,
    /// Anywhere inside it, though a child is preferred.
    Descendant,
}

/// A look-up reads a heading's siblings, and the table every title. So the table is
/// made only once this many headings have been asked about, as for a listing.
const LOOKUPS_BEFORE_TABLE: usize = 16;

/// [`Document::occurrence`] for every heading.
#[derive(Debug, Default)]
pub(super) struct Occurrences {
    lookups: AtomicUsize,
    table: OnceLock<Vec<(u32, u32)>>,
}

/// `[[target][text]]`, `[[target|text]]`, `[[target]]` and `[text](target)`.
static LINK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\[\[(?:[^\[\]]*\]\[|[^\[\]|]*\|)?([^\[\]]*)\]\]|\[([^\[\]]*)\]\([^()]*\)")
        .expect("a valid pattern")
});

/// A title without case, Unicode form, statistics cookies, link markup and extra spaces.
pub fn loose_title(title: &str) -> String {
    let title = COOKIE.replace_all(title, "");
    let title = LINK.replace_all(&title, |link: &Captures| {
        link.get(1).or(link.get(2)).map_or("", |text| text.as_str()).to_owned()
    });
    let words = title.split_whitespace().collect::<Vec<_>>().join(" ");
    if words.is_ascii() {
        return words.to_ascii_lowercase();
    }
    // By way of upper case, so that ß meets ss and ς meets σ.
    words.to_uppercase().to_lowercase().nfkc().filter(|&c| c != '\u{fe0f}').collect()
}

impl Document {
    /// The headings that `path` names, in order. Fails if it leads to an encrypted entry alone.
    pub fn find<S: AsRef<str>>(&self, path: &[S], nesting: Nesting) -> Result<Vec<NodeIndex>> {
        let path: Vec<_> = path.iter().map(|title| shown_title(title.as_ref())).collect();
        let mut found = self.exactly(&path);
        if found.is_empty() {
            found = self
                .anywhere(path.len(), nesting, |index, step| self.is_titled(index, &path[step]));
        }
        let loose: Vec<String> = path.iter().map(|title| loose_title(title)).collect();
        let like =
            |index: NodeIndex, step: usize| loose_title(&self.true_title(index)) == loose[step];
        if found.is_empty() {
            found = self.anywhere(path.len(), nesting, like);
        }
        let encrypted = |index: &NodeIndex| self.is_encrypted(*index);
        let refused = if found.is_empty() {
            (self.outline.headings())
                .filter(encrypted)
                .any(|index| (0..path.len()).any(|step| like(index, step)))
        } else {
            found.iter().all(encrypted)
        };
        if refused { Err(secrets::refusal()) } else { Ok(found) }
    }

    /// Which of the headings with its path the one at `index` is, from 1, and how many there are.
    pub fn occurrence(&self, index: NodeIndex) -> (usize, usize) {
        if self.occurrences.lookups.fetch_add(1, Ordering::Relaxed) >= LOOKUPS_BEFORE_TABLE {
            let (nth, of) = self.occurrences.table.get_or_init(|| self.count_occurrences())[index];
            return (nth as usize, of as usize);
        }
        let mut path: Vec<_> = self.outline.lineage(index).map(|at| self.true_title(at)).collect();
        path.reverse();
        let equal = self.exactly(&path);
        (equal.partition_point(|&other| other < index) + 1, equal.len().max(1))
    }

    fn count_occurrences(&self) -> Vec<(u32, u32)> {
        // A path is known by the first heading that has it.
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
        // Looking at the raw line first spares parsing most headlines.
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

    /// The headings at which a path of `steps` titles ends, wherever it starts.
    fn anywhere(
        &self,
        steps: usize,
        nesting: Nesting,
        fits: impl Fn(NodeIndex, usize) -> bool,
    ) -> Vec<NodeIndex> {
        let Some(last) = steps.checked_sub(1) else { return Vec::new() };
        let ends: Vec<NodeIndex> =
            self.outline.headings().filter(|&index| fits(index, last)).collect();
        let reached = |gaps: bool| -> Vec<NodeIndex> {
            // An ancestor is compared once, however many of the ends are below it.
            let mut known = HashMap::new();
            let mut fits =
                |index, step| *known.entry((index, step)).or_insert_with(|| fits(index, step));
            let leads_to = |&end: &NodeIndex| {
                let mut above = self.outline.lineage(end).skip(1);
                (0..last).rev().all(|step| match gaps {
                    true => above.any(|index| fits(index, step)),
                    false => above.next().is_some_and(|index| fits(index, step)),
                })
            };
            ends.iter().copied().filter(leads_to).collect()
        };
        let direct = reached(false);
        if direct.is_empty() && nesting == Nesting::Descendant { reached(true) } else { direct }
    }
}
