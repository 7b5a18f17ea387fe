//! A reverse patch records what a change did to one file, so that the change can be undone even
//! after the file has been edited again.
//!
//! To make one, the headings before and after the change are paired, and each pair of sections is
//! compared line by line. So a hunk is either some lines of one node, or some whole entries. Each
//! hunk records its place. An undo looks only in that place, and gives up if in doubt.
//!
//! For example, a change ticks Monday's box, and the user then edits the file in one of two ways:
//!
//! ```text
//! before        after         later, 1      undone, 1     later, 2
//! * Mon         * Mon         * Sun         * Sun         * Tue
//! - [ ] run     - [X] run     * Mon         * Mon         - [X] run
//! * Tue         * Tue         - [ ] swim    - [ ] swim
//! - [ ] run     - [ ] run     - [X] run     - [ ] run
//! ```
//!
//! The record has one hunk, whose `old` is `- [ ] run` and whose `new` is `- [X] run`. Its
//! [`NodePath`] says "the only top-level heading called Mon", and its [`LinePlace`] says "the only
//! line `- [X] run` in that section".
//!
//! In the first later text, [`ReversePatch::reverse`] finds Mon and then the line, though both have
//! moved. It returns an edit that replaces `new` with `old`. `undo_checks` finds nothing wrong with
//! the result, so the transaction saves it.
//!
//! The second later text has no Mon. Tue has the right line, but it cannot be Mon under a new
//! title, because Mon had a sibling after it. The hunk is missing, and the undo is a conflict.
//!
//! If the text is exactly as the change left it, no search is needed: each hunk has its offset.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::entry_place::EntryPlace;
use super::later_edits::LaterEdits;
use super::line_place::{LinePlace, SectionLines};
use super::node_path::{NodePath, title_hash};
use super::sections::{self, small_hash};
use super::{pairing, version_1};
use crate::document::{Document, verify};
use crate::org::checkbox::COOKIE;
use crate::org::keywords;
use crate::text::diff::Diff;
use crate::text::{self, Edit, NodeIndex, line_end};

/// A patch with more hunks than this records no places. It can be undone only while the file is
/// exactly as the change left it.
const MOST_PLACES: usize = 300;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReversePatch {
    /// Hashes of the whole text.
    pub(super) before: String,
    pub(super) after: String,
    pub hunks: Vec<Hunk>,
    /// The old and new hash of the title of each heading that was added, removed or renamed. The
    /// hash is 0 on the side where the heading does not exist.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    titles: Vec<(u32, u32)>,
    /// How many more headings the file had after the change. Version 1 records lack this.
    #[serde(default)]
    pub(super) headings_added: Option<isize>,
    /// Hashes of the `#+key:` names that the file had more than once before the change, which an
    /// undo may therefore repeat. They are recorded only if the change removed a keyword.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) repeated_keywords: Vec<u32>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Hunk {
    /// The offset of `new` in the text after the change, and its line number there.
    at: usize,
    pub line: usize,
    pub old: String,
    pub new: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    place: Option<HunkPlace>,
    /// A version 1 record has this instead of a place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    anchor: Option<version_1::Anchor>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum HunkPlace {
    /// Lines of this node.
    Node(NodePath, LinePlace),
    /// Empty lines at the end of the file.
    End(LinePlace),
    Entries(EntryPlace),
}

/// The result of looking for the hunks of a patch in the present text.
#[derive(Debug)]
pub struct UndoEdits<'a> {
    /// The edits that undo the hunks that were found.
    pub edits: Vec<Edit>,
    /// The hunks that were not found.
    pub missing: Vec<&'a Hunk>,
}

/// The part of the document that a group of hunks changes.
enum Origin {
    /// One section, by its index before and after the change.
    Section(NodeIndex, NodeIndex),
    Entries(pairing::RangePair),
}

/// Returns whether two texts are the same Org headline apart from its statistics cookies.
fn only_cookies_differ(old: &str, new: &str) -> bool {
    let without_counts = |line| text::single_spaced(&COOKIE.replace_all(line, "[]"));
    let is_headline = old.starts_with('*') && old.lines().count() == 1;
    is_headline && COOKIE.is_match(old) && without_counts(old) == without_counts(new)
}

/// Returns each span of changed lines in `old`, with the span of `new` that replaces it.
fn line_differences(old: &str, new: &str) -> Vec<(Range<usize>, Range<usize>)> {
    let edits = Diff::new(old, new).edits();
    let mut differences = Vec::new();
    for (mut to, edit) in verify::placed(&edits).into_iter().zip(edits) {
        let mut from = edit.range;
        // A headline whose cookie changed gets a hunk of its own, so that an undo can skip it.
        let (old_end, new_end) = (line_end(old, from.start), line_end(new, to.start));
        if old_end <= from.end
            && new_end <= to.end
            && (old_end, new_end) != (from.end, to.end)
            && only_cookies_differ(&old[from.start..old_end], &new[to.start..new_end])
        {
            differences.push((from.start..old_end, to.start..new_end));
            (from.start, to.start) = (old_end, new_end);
        }
        differences.push((from, to));
    }
    differences
}

/// Returns the hunks from `before` to `after`, grouped by their origin and still without places.
/// No hunk crosses a heading of `pairs`.
fn hunks(before: &Document, after: &Document, pairs: &[pairing::Pair]) -> Vec<(Origin, Vec<Hunk>)> {
    let hunk = |at: usize, old: &str, new: &str| {
        let line = after.line(at.min(after.text.len()));
        Hunk { at, line, old: old.into(), new: new.into(), ..Hunk::default() }
    };
    let (file, end) =
        ((NodeIndex::FILE, NodeIndex::FILE), (before.outline.end(), after.outline.end()));
    let (mut groups, mut next) = (Vec::new(), file);
    for &(old, new) in [file].iter().chain(pairs).chain([&end]) {
        if next != (old, new) {
            let ranges = (next.0.until(old), next.1.until(new));
            let removed = sections::joined_text(before, ranges.0.clone());
            let added = sections::joined_text(after, ranges.1.clone());
            let hunk = hunk(sections::start(after, next.1), &removed, &added);
            groups.push((Origin::Entries(ranges), vec![hunk]));
        }
        next = (old + 1, new + 1);
        let (old_text, new_text) = (sections::text(before, old), sections::text(after, new));
        if old_text != new_text {
            let start = sections::start(after, new);
            let hunks = line_differences(&old_text, &new_text)
                .into_iter()
                .map(|(from, to)| hunk(start + to.start, &old_text[from], &new_text[to]));
            groups.push((Origin::Section(old, new), hunks.collect()));
        }
    }
    groups
}

fn add_places(before: &Document, after: &Document, origin: Origin, hunks: &mut [Hunk]) {
    match origin {
        Origin::Entries(ranges) => {
            hunks[0].place = EntryPlace::new(before, after, ranges).map(HunkPlace::Entries);
        }
        Origin::Section(old, new) => {
            let lines = SectionLines::new(after, new);
            let old_hash = small_hash(&sections::text(before, old));
            let node = (new < after.outline.end()).then(|| NodePath::new(after, new));
            for hunk in hunks {
                let place = LinePlace::new(&lines, hunk.span(), &hunk.old, old_hash);
                hunk.place = match &node {
                    Some(path) => path.clone().map(|path| HunkPlace::Node(path, place)),
                    None => Some(HunkPlace::End(place)),
                };
            }
        }
    }
}

/// Counts each `#+key:` above the first headline of an Org file, by the hash of the key.
pub(super) fn keyword_counts(document: &Document) -> BTreeMap<u32, usize> {
    let mut counts = BTreeMap::new();
    if document.org().is_none() {
        return counts;
    }
    let is_field = |key: &str| !keywords::is_affiliated(key) && !key.eq_ignore_ascii_case("TBLFM");
    for keyword in keywords::find(document.own_text(NodeIndex::FILE), &document.outline, is_field) {
        *counts.entry(small_hash(&keyword.key.to_lowercase())).or_default() += 1;
    }
    counts
}

/// Computes [`ReversePatch::titles`].
fn changed_titles(before: &Document, after: &Document, pairs: &[pairing::Pair]) -> Vec<(u32, u32)> {
    let reworded =
        pairs.iter().filter(|&&(old, new)| before.heading_line(old) != after.heading_line(new));
    let mut titles: Vec<(u32, u32)> =
        reworded.map(|&(old, new)| (title_hash(before, old), title_hash(after, new))).collect();
    titles.retain(|(old, new)| old != new);
    for (old, new) in pairing::gaps(before, after, pairs) {
        titles.extend(old.map(|index| (title_hash(before, index), 0)));
        titles.extend(new.map(|index| (0, title_hash(after, index))));
    }
    titles.sort_unstable();
    titles.dedup();
    titles
}

/// Ranks the nodes that an undo's reply could name, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Relevance {
    /// The undo restored the node, or changed its own text.
    Edited,
    LostChild,
    /// At most its statistics cookie changed.
    Incidental,
}

/// Returns the first of the most relevant nodes of `after`, which `edits` made of `before`.
pub fn changed_node(before: &Document, after: &Document, edits: &[Edit]) -> (Relevance, NodeIndex) {
    let nodes = edits.iter().zip(verify::placed(edits)).map(|(edit, placed)| {
        // Lines without a heading belong to the node above, even if a heading follows them.
        let above = sections::node_before(after, placed.start);
        if let Some(written) = after.outline.starting_in(placed).next() {
            let is_cookie = only_cookies_differ(&before.text[edit.range.clone()], &edit.text);
            (if is_cookie { Relevance::Incidental } else { Relevance::Edited }, written)
        } else if let Some(removed) = before.outline.starting_in(edit.range.clone()).next() {
            let level = before.outline[removed].level;
            (Relevance::LostChild, sections::parent_after(after, above, level))
        } else {
            (Relevance::Edited, above)
        }
    });
    nodes.min().unwrap_or((Relevance::Incidental, NodeIndex::FILE))
}

impl Hunk {
    /// Returns whether the hunk only updated a headline's statistics cookie.
    fn is_cookie(&self) -> bool {
        only_cookies_differ(&self.old, &self.new)
    }

    fn span(&self) -> Range<usize> {
        self.at..self.at + self.new.len()
    }

    /// Returns the lines of the hunk's section in `document`, and its recorded place among them.
    fn lines(&self, document: &Document, later: &LaterEdits) -> Option<(SectionLines, &LinePlace)> {
        let (section, place) = match self.place.as_ref()? {
            HunkPlace::Node(path, place) => (path.find(document, later)?, place),
            HunkPlace::End(place) => (document.outline.end(), place),
            HunkPlace::Entries(_) => return None,
        };
        Some((SectionLines::new(document, section), place))
    }

    /// Returns the span of `document` that should hold `new`.
    fn find(&self, document: &Document, later: &LaterEdits) -> Option<Range<usize>> {
        match &self.place {
            None => self.anchor.as_ref()?.find(document, &self.old, &self.new),
            Some(HunkPlace::Entries(place)) => place.find(document, later),
            Some(_) => {
                let (lines, place) = self.lines(document, later)?;
                place.find(&lines, &self.old, later).map(|start| start..start + self.new.len())
            }
        }
    }

    /// Given that the hunk was not found, returns whether `document` shows that it was never made.
    fn was_never_made(&self, document: &Document, later: &LaterEdits) -> bool {
        let has = |lines: &str| document.text.contains(lines.trim_matches('\n'));
        match &self.place {
            Some(HunkPlace::Entries(place)) => {
                has(&self.old) && !place.may_have_been_added(document, later)
            }
            Some(_) => {
                self.lines(document, later).is_some_and(|(lines, place)| place.is_unchanged(&lines))
            }
            None => has(&self.old),
        }
    }
}

impl ReversePatch {
    /// Makes the patch that undoes the change from `before` to `after`.
    ///
    /// `kept` has the old and new index of each heading that stayed in place, in document order.
    /// Without it the pairs are guessed. If identical titles make that guess uncertain, the patch
    /// records no places.
    pub fn between(before: &Document, after: &Document, kept: Option<&[pairing::Pair]>) -> Self {
        let pairs = pairing::pairs(before, after, kept);
        let groups = hunks(before, after, &pairs);
        let has_places = groups.iter().map(|(_, group)| group.len()).sum::<usize>() <= MOST_PLACES
            && (kept.is_some() || !pairing::is_ambiguous(before, after, &pairs));
        let mut hunks = Vec::new();
        for (origin, mut group) in groups {
            if has_places {
                add_places(before, after, origin, &mut group);
            }
            hunks.extend(group);
        }
        let mut repeated_keywords = Vec::new();
        if hunks.iter().any(|hunk| hunk.old.contains("#+")) {
            let counts = keyword_counts(before).into_iter();
            repeated_keywords.extend(counts.filter(|&(_, count)| count > 1).map(|(key, _)| key));
        }
        Self {
            before: before.text_hash().into(),
            after: after.text_hash().into(),
            hunks,
            titles: changed_titles(before, after, &pairs),
            headings_added: Some(after.outline.end().0 as isize - before.outline.end().0 as isize),
            repeated_keywords,
        }
    }

    /// Returns whether `document` is exactly as the change left it.
    pub fn is_result(&self, document: &Document) -> bool {
        document.text_hash() == self.after
    }

    /// Returns whether the change altered the text, and `document` is exactly as it was before.
    pub fn is_original(&self, document: &Document) -> bool {
        document.text_hash() == self.before && self.before != self.after
    }

    /// Returns whether the change was never saved in `document`, which may have other edits.
    pub fn was_never_made(&self, document: &Document, later: &LaterEdits) -> bool {
        let missing = self.reverse(document, later).missing;
        missing.len() == self.hunks.len()
            && missing.iter().all(|hunk| hunk.was_never_made(document, later))
    }

    /// Returns the first of the `missing` hunks that prevents the undo. A statistics cookie that
    /// has changed again does not prevent it, because Org can recount it.
    pub fn first_conflict<'a>(
        &self,
        document: &Document,
        missing: &[&'a Hunk],
    ) -> Option<&'a Hunk> {
        let can_recount = document.org().is_some() && !self.hunks.iter().all(Hunk::is_cookie);
        missing.iter().copied().find(|hunk| !(can_recount && hunk.is_cookie()))
    }

    /// Adds this patch to the summary of the edits that came after an earlier one.
    pub(super) fn add_to(&self, later: &mut LaterEdits, by_undo: bool) {
        later.changed_file |= self.before != self.after;
        for &(old, new) in &self.titles {
            later.titles.removed.insert(old);
            later.titles.add(new, by_undo && old == 0);
            later.renames.insert((old, new));
        }
        let changes_lines = |hunk: &&Hunk| !matches!(hunk.place, Some(HunkPlace::Entries(_)));
        for hunk in self.hunks.iter().filter(changes_lines) {
            later.lines.removed.extend(hunk.old.split_terminator('\n').map(small_hash));
            for line in hunk.new.split_terminator('\n') {
                later.lines.add(small_hash(line), by_undo);
            }
        }
    }

    /// Looks for each hunk in `document`.
    pub fn reverse(&self, document: &Document, later: &LaterEdits) -> UndoEdits<'_> {
        let exact = self.is_result(document);
        let (mut edits, mut missing) = (Vec::<Edit>::new(), Vec::new());
        for hunk in &self.hunks {
            let span = if exact { Some(hunk.span()) } else { hunk.find(document, later) };
            // A hunk counts as missing if it is now above a hunk that used to precede it.
            let done = edits.last().map_or(0, |edit| edit.range.end);
            if let Some(span) = span
                && span.start >= done
                && sections::slice(document, span.clone()).as_deref() == Some(&hunk.new)
            {
                edits.push(Edit::replace(span, &hunk.old));
            } else {
                missing.push(hunk);
            }
        }
        UndoEdits { edits: sections::without_extra_newline(document, edits), missing }
    }
}
