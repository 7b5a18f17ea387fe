//! What a change did to one file, kept so that it can be undone after the file has changed again.
//!
//! The headings that stayed are paired, and each pair of sections is compared line by line. So a
//! hunk is either some lines of one node, or whole entries between two nodes. It records that place.
//! An undo looks there and nowhere else, and gives up when in doubt.
//!
//! ```text
//! before        after         later, 1      later, 2
//! * Mon         * Mon         * Sun         * Tue
//! - [ ] run     - [X] run     * Mon         - [X] run
//! * Tue         * Tue         - [ ] swim
//! - [ ] run     - [ ] run     - [X] run
//! ```
//!
//! The one hunk turns `- [ ] run` into `- [X] run`. Its node is "the only `Mon` at the top level",
//! and its place there is "the only `- [X] run`". In the first later text both are found, and the
//! box is cleared. In the second there is no `Mon`. `Tue` has the same text, but it cannot be `Mon`
//! renamed, because `Mon` had a sibling after it. The hunk is not found, and the undo is a conflict.
//!
//! A text that is exactly as the change left it needs no search: each hunk also has its offset.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::entry_place::EntryPlace;
use super::later::Later;
use super::line_place::{LinePlace, Lines};
use super::node_path::{NodePath, title_hash};
use super::sections::{self, small_hash};
use super::{pairing, undo_checks, version_1};
use crate::document::{Document, verify};
use crate::org::checkbox::COOKIE;
use crate::text::diff::Diff;
use crate::text::{self, Edit, NodeIndex, line_end};

/// A patch with more hunks records no places, and can be undone only from exactly the text it left.
const MOST_PLACES: usize = 300;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReversePatch {
    /// Hashes of the whole text.
    pub(super) before: String,
    pub(super) after: String,
    pub hunks: Vec<Hunk>,
    /// The title's hash before and after, for each heading that came, went or was renamed; 0 for none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) titles: Vec<(u32, u32)>,
    /// How many more headings there were afterwards. Version 1 does not say.
    #[serde(default)]
    pub(super) headings_added: Option<isize>,
    /// Hashes of the `#+key:` names that the file had more than once, if the change removed any keyword.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) repeated_keywords: Vec<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hunk {
    /// The offset of `new` in the text after the change, and the file's line there.
    at: usize,
    pub line: usize,
    pub old: String,
    pub new: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    place: Option<HunkPlace>,
    /// What version 1 has instead of a place.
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

/// How to undo a patch in the text as it is now.
#[derive(Debug)]
pub struct Reversal<'a> {
    /// The edits for the hunks that were found.
    pub edits: Vec<Edit>,
    /// The hunks that were not.
    pub lost: Vec<&'a Hunk>,
}

/// Where a hunk comes from.
enum Origin {
    /// A section before and after.
    Section(NodeIndex, NodeIndex),
    Entries(pairing::Runs),
}

/// Whether two texts are one Org headline with other statistics.
fn only_cookies_differ(old: &str, new: &str) -> bool {
    let headline = old.starts_with('*') && old.lines().count() == 1 && COOKIE.is_match(old);
    headline
        && COOKIE
            .replace_all(old, "[]")
            .split_whitespace()
            .eq(COOKIE.replace_all(new, "[]").split_whitespace())
}

/// The lines of `old` that differ, each with the lines of `new` that are in their place.
fn line_differences(old: &str, new: &str) -> Vec<(Range<usize>, Range<usize>)> {
    let edits = Diff::new(old, new).edits();
    let mut differences = Vec::new();
    for (mut to, edit) in verify::placed(&edits).into_iter().zip(edits) {
        let mut from = edit.range;
        // A cookie's line is a hunk of its own, which an undo can pass over.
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

/// The hunks from `before` to `after`, still without places. None crosses a heading of `pairs`.
fn hunks(before: &Document, after: &Document, pairs: &[pairing::Pair]) -> Vec<(Hunk, Origin)> {
    let hunk = |at: usize, old: &str, new: &str| Hunk {
        at,
        line: after.line(at.min(after.text.len())),
        old: old.into(),
        new: new.into(),
        place: None,
        anchor: None,
    };
    let file = (NodeIndex::FILE, NodeIndex::FILE);
    let (mut hunks, mut next) = (Vec::new(), file);
    for &(old, new) in
        [file].iter().chain(pairs).chain([&(before.outline.end(), after.outline.end())])
    {
        if next != (old, new) {
            let removed = sections::slice(before, sections::span(before, next.0.until(old)))
                .unwrap_or_default();
            let span = sections::span(after, next.1.until(new));
            let added = sections::slice(after, span.clone()).unwrap_or_default();
            let runs = (next.0.until(old), next.1.until(new));
            hunks.push((hunk(span.start, &removed, &added), Origin::Entries(runs)));
        }
        next = (old + 1, new + 1);
        let (old_text, new_text) = (sections::text(before, old), sections::text(after, new));
        if old_text != new_text {
            let start = sections::start(after, new);
            for (from, to) in line_differences(&old_text, &new_text) {
                hunks.push((
                    hunk(start + to.start, &old_text[from], &new_text[to]),
                    Origin::Section(old, new),
                ));
            }
        }
    }
    hunks
}

/// Gives each of `hunks` its place.
fn add_places(before: &Document, after: &Document, hunks: &mut [(Hunk, Origin)]) {
    let same_section = |a: &(Hunk, Origin), b: &(Hunk, Origin)| matches!((&a.1, &b.1), (Origin::Section(a, _), Origin::Section(b, _)) if a == b);
    for group in hunks.chunk_by_mut(same_section) {
        let (old, new) = match &group[0].1 {
            Origin::Section(old, new) => (*old, *new),
            Origin::Entries(runs) => {
                group[0].0.place =
                    EntryPlace::new(before, after, runs.clone()).map(HunkPlace::Entries);
                continue;
            }
        };
        let (lines, was) = (Lines::new(after, new), small_hash(&sections::text(before, old)));
        let node = (new < after.outline.end()).then(|| NodePath::new(after, new));
        for (hunk, _) in group {
            let place = LinePlace::new(&lines, hunk.span(), &hunk.old, was);
            hunk.place = match &node {
                Some(path) => path.clone().map(|path| HunkPlace::Node(path, place)),
                None => Some(HunkPlace::End(place)),
            };
        }
    }
}

/// The value of [`ReversePatch::titles`].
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

/// How well a node stands for an undo in the reply, best first.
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
        // Lines without a heading belong to the node above them, even if a heading follows at once.
        let above =
            placed.start.checked_sub(1).map_or(NodeIndex::FILE, |at| after.outline.node_at(at));
        if let Some(written) = after.outline.starting_in(placed).next() {
            let is_cookie = only_cookies_differ(&before.text[edit.range.clone()], &edit.text);
            (if is_cookie { Relevance::Incidental } else { Relevance::Edited }, written)
        } else if let Some(removed) = before.outline.starting_in(edit.range.clone()).next() {
            let is_parent =
                |&node: &NodeIndex| after.outline[node].level < before.outline[removed].level;
            (Relevance::LostChild, after.outline.lineage(above).find(is_parent).unwrap_or_default())
        } else {
            (Relevance::Edited, above)
        }
    });
    nodes.min().unwrap_or((Relevance::Incidental, NodeIndex::FILE))
}

impl Hunk {
    /// Whether it only kept a headline's statistics up to date.
    pub fn is_cookie(&self) -> bool {
        only_cookies_differ(&self.old, &self.new)
    }

    /// Whether it is known to add or remove whole entries.
    pub(super) fn is_entries(&self) -> bool {
        matches!(self.place, Some(HunkPlace::Entries(_)))
    }

    fn span(&self) -> Range<usize> {
        self.at..self.at + self.new.len()
    }

    /// The lines of its section in `document`, and its place among them.
    fn lines(&self, document: &Document, later: &Later) -> Option<(Lines, &LinePlace)> {
        let (section, place) = match self.place.as_ref()? {
            HunkPlace::Node(path, place) => (path.find(document, later)?, place),
            HunkPlace::End(place) => (document.outline.end(), place),
            HunkPlace::Entries(_) => return None,
        };
        Some((Lines::new(document, section), place))
    }

    /// Where `new` should be in `document`.
    fn find(&self, document: &Document, later: &Later) -> Option<Range<usize>> {
        match &self.place {
            None => self.anchor.as_ref()?.find(document, &self.old, &self.new),
            Some(HunkPlace::Entries(place)) => place.find(document, later),
            Some(_) => {
                let (lines, place) = self.lines(document, later)?;
                place.find(&lines, &self.old, later).map(|start| start..start + self.new.len())
            }
        }
    }

    /// Whether `document`, in which the hunk was not found, shows that it was never made.
    fn was_never_made(&self, document: &Document, later: &Later) -> bool {
        let has = |lines: &str| document.text.contains(lines.trim_matches('\n'));
        match &self.place {
            Some(HunkPlace::Entries(place)) => has(&self.old) && !place.has_trace(document, later),
            Some(_) => {
                self.lines(document, later).is_some_and(|(lines, place)| place.is_unchanged(&lines))
            }
            None => has(&self.old),
        }
    }
}

impl ReversePatch {
    /// The patch that undoes the change from `before` to `after`.
    ///
    /// `kept` pairs the index before and the index after of each heading that is the same node and
    /// stayed in order. Both must rise. Without it the pairs are guessed, and if look-alikes make
    /// that uncertain, the patch can be undone only from exactly the text it left.
    pub fn between(before: &Document, after: &Document, kept: Option<&[pairing::Pair]>) -> Self {
        let pairs = pairing::pairs(before, after, kept);
        let mut hunks = hunks(before, after, &pairs);
        if hunks.len() <= MOST_PLACES
            && (kept.is_some() || !pairing::is_ambiguous(before, after, &pairs))
        {
            add_places(before, after, &mut hunks);
        }
        let mut repeated_keywords = Vec::new();
        if hunks.iter().any(|(hunk, _)| hunk.old.contains("#+")) {
            let counts = undo_checks::keyword_counts(before).into_iter();
            repeated_keywords.extend(counts.filter(|&(_, count)| count > 1).map(|(key, _)| key));
        }
        Self {
            before: text::short_hash(&before.text),
            after: text::short_hash(&after.text),
            hunks: hunks.into_iter().map(|(hunk, _)| hunk).collect(),
            titles: changed_titles(before, after, &pairs),
            headings_added: Some(after.outline.end().0 as isize - before.outline.end().0 as isize),
            repeated_keywords,
        }
    }

    /// Whether `document` is exactly what the change left.
    pub fn is_result(&self, document: &Document) -> bool {
        text::short_hash(&document.text) == self.after
    }

    /// Whether `document` is exactly what it was before the change, and not after it.
    pub fn is_original(&self, document: &Document) -> bool {
        text::short_hash(&document.text) == self.before && self.before != self.after
    }

    /// Whether the change never reached `document`, which may have been edited since.
    pub fn was_never_made(&self, document: &Document, later: &Later) -> bool {
        let lost = self.reverse(document, later).lost;
        lost.len() == self.hunks.len()
            && lost.iter().all(|hunk| hunk.was_never_made(document, later))
    }

    /// The first of the `lost` hunks that bars the undo. A statistics cookie that
    /// has changed since does not, because Org can count it again.
    pub fn obstacle<'a>(&self, document: &Document, lost: &[&'a Hunk]) -> Option<&'a Hunk> {
        let can_recount = document.org().is_some() && !self.hunks.iter().all(Hunk::is_cookie);
        lost.iter().copied().find(|hunk| !(can_recount && hunk.is_cookie()))
    }

    /// Looks for each hunk in `document`.
    pub fn reverse(&self, document: &Document, later: &Later) -> Reversal<'_> {
        let exact = self.is_result(document);
        let (mut edits, mut lost) = (Vec::<Edit>::new(), Vec::new());
        for hunk in &self.hunks {
            let span = if exact { Some(hunk.span()) } else { hunk.find(document, later) };
            // Hunks that have changed places can no longer be undone as one.
            let done = edits.last().map_or(0, |edit| edit.range.end);
            let holds_new = |span: &Range<usize>| {
                span.start >= done
                    && sections::slice(document, span.clone()).is_some_and(|text| text == hunk.new)
            };
            match span.filter(holds_new) {
                Some(span) => edits.push(Edit::replace(span, &hunk.old)),
                None => lost.push(hunk),
            }
        }
        Reversal { edits: sections::without_extra_newline(document, edits), lost }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::document::Format;

    fn org(text: &str) -> Document {
        Document::new(text, Format::Org)
    }

    fn undone(patch: &ReversePatch, now: &str) -> Option<String> {
        let Reversal { edits, lost } = patch.reverse(&org(now), &Later::default());
        lost.is_empty().then(|| text::apply(now, &edits))
    }

    #[test]
    fn pairs_say_which_look_alike_was_removed() {
        let (before, after) = (org("* A\nx\n* A\nx\n"), org("* A\nx\n"));
        let patch = |kept| ReversePatch::between(&before, &after, kept);
        let now = "* A\nx\nmine\n";
        assert_eq!(
            undone(&patch(Some(&[(NodeIndex(2), NodeIndex(1))])), now).unwrap(),
            "* A\nx\n* A\nx\nmine\n"
        );
        assert_eq!(
            undone(&patch(Some(&[(NodeIndex(1), NodeIndex(1))])), now).unwrap(),
            "* A\nx\nmine\n* A\nx\n"
        );
        assert_eq!(undone(&patch(None), now), None);
        assert_eq!(undone(&patch(None), &after.text).unwrap(), before.text);
    }

    #[test]
    fn no_hunk_crosses_a_kept_heading() {
        let (before, after) = (org("* A\n1\n2\n3\n* B\n"), org("* A\n* B\n1\n2\n3\n"));
        let patch = ReversePatch::between(
            &before,
            &after,
            Some(&[(NodeIndex(1), NodeIndex(1)), (NodeIndex(2), NodeIndex(2))]),
        );
        let hunks: Vec<_> = patch.hunks.iter().map(|hunk| (&*hunk.old, &*hunk.new)).collect();
        assert_eq!(hunks, [("1\n2\n3\n", ""), ("", "1\n2\n3\n")]);
    }

    #[test]
    fn the_text_that_a_change_left_is_always_undone() {
        let pieces = ["", "\n", "x", "x\n", "* A", "* A\n", "\n* B\n\n"];
        let texts: Vec<Document> =
            pieces.iter().flat_map(|a| pieces.map(|b| org(&format!("{a}{b}")))).collect();
        for (before, after) in texts.iter().flat_map(|a| texts.iter().map(move |b| (a, b))) {
            for kept in [None, Some(&[][..])] {
                let patch = ReversePatch::between(before, after, kept);
                assert_eq!(
                    undone(&patch, &after.text).as_ref(),
                    Some(&before.text),
                    "{:?}",
                    after.text
                );
            }
        }
    }
}
