//! What a change did to one file's lines, kept so that it can be taken back
//! after the rest of the file has changed.
//!
//! Each hunk remembers its section and hashes of its neighbouring lines. It is
//! found again only where the evidence is better than any look-alike had when
//! it was made. Texts are taken with one more newline, so every line has one.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::document::{Document, loose_title, verify};
use crate::org::checkbox::COOKIE;
use crate::text::diff::Diff;
use crate::text::{self, Edit, line_end, line_start};

const CONTEXT_LINES: usize = 6;
/// Being in the right section outweighs any number of neighbours.
const SAME_SECTION: usize = 2 * CONTEXT_LINES + 1;
/// The neighbours that must vouch for a hunk whose section is gone or renamed.
const ENOUGH_NEIGHBOURS: usize = 2;
/// A step with more hunks can be taken back only from exactly the text it left.
const MOST_ANCHORED: usize = 300;
/// With more look-alikes than this in all of a step, the same goes for the hunks that remain.
const MOST_RIVALS: usize = 50_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    /// Hashes of the whole text.
    before: String,
    after: String,
    pub hunks: Vec<Hunk>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hunk {
    /// The offset of `new` in the text after the step, and the file's line there.
    at: usize,
    pub line: usize,
    pub old: String,
    pub new: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    anchor: Option<Anchor>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Anchor {
    section: u32,
    /// Nearest first; 0 is the edge of the file.
    above: Vec<u32>,
    below: Vec<u32>,
    /// For a hunk that adds or removes whole entries: the deepest heading that may
    /// follow it. Anything else there would change its parent if the hunk were undone.
    follower: Option<usize>,
    /// For a hunk that removed entries: the level of the shallowest, and the key of its parent.
    #[serde(default)]
    parent: Option<(usize, u32)>,
    /// The score of the best look-alike.
    rival: usize,
    /// `old` stood next to it even then.
    twin: bool,
}

/// Where a step stands in the text as it is now.
#[derive(Debug)]
pub enum Standing {
    /// For each hunk, the edit that takes it back, if it was found.
    Made(Vec<Option<Edit>>),
    /// The text is what it was before the step.
    Absent,
}

fn small_hash(text: &str) -> u32 {
    (text::hash(text) as u32).max(1)
}

/// A document, its text with the extra newline, and its sections' keys as far as they are needed.
struct Sheet<'a> {
    document: &'a Document,
    text: String,
    keys: Vec<Option<u32>>,
}

impl<'a> Sheet<'a> {
    fn new(document: &'a Document) -> Self {
        Self {
            document,
            text: [&document.text, "\n"].concat(),
            keys: vec![None; document.outline.headings.len()],
        }
    }

    /// What names a section through most edits: its titles, up to the nearest ID.
    fn key(&mut self, node: Option<usize>) -> u32 {
        let Some(index) = node else { return 0 };
        let document = self.document;
        let unknown = |&index: &usize| self.keys[index].is_none();
        let missing: Vec<usize> = document.outline.lineage(index).take_while(unknown).collect();
        for &index in missing.iter().rev() {
            let parent =
                document.outline.headings[index].parent.and_then(|parent| self.keys[parent]);
            let titled = || {
                format!("{}/{}", parent.unwrap_or(0), loose_title(&document.title(index))).into()
            };
            self.keys[index] = Some(small_hash(&document.id(Some(index)).unwrap_or_else(titled)));
        }
        self.keys[index].unwrap_or(0)
    }

    /// The key of the section that `span` starts in or, if it is empty, ends.
    fn section(&mut self, span: &Range<usize>) -> u32 {
        let offset = if span.is_empty() { span.start.checked_sub(1) } else { Some(span.start) };
        self.key(offset.and_then(|offset| self.document.outline.node_at(offset)))
    }

    /// The key of the section that a heading of `level` at `offset` would be a child of.
    fn parent(&mut self, offset: usize, level: usize) -> u32 {
        let outline = &self.document.outline;
        let previous = offset.checked_sub(1).and_then(|offset| outline.node_at(offset));
        self.key(previous.and_then(|index| {
            outline.lineage(index).find(|&index| outline.headings[index].level < level)
        }))
    }

    fn above(&self, offset: usize) -> impl Iterator<Item = u32> {
        self.text[..offset].rsplit_terminator('\n').map(small_hash).chain([0]).take(CONTEXT_LINES)
    }

    fn below(&self, offset: usize) -> impl Iterator<Item = u32> {
        self.text[offset..].split_terminator('\n').map(small_hash).chain([0]).take(CONTEXT_LINES)
    }

    /// The level of the heading that follows `offset` with only blank lines between; 0 for the end.
    fn follower(&self, offset: usize) -> Option<usize> {
        let rest = self.text[offset..].trim_start();
        let start = line_start(&self.text, self.text.len() - rest.len());
        let heading = self.document.heading(self.document.outline.node_at(start));
        if rest.is_empty() {
            Some(0)
        } else {
            (heading.level > 0 && heading.start == start).then_some(heading.level)
        }
    }

    /// The levels of the headings that start in `span`.
    fn levels(&self, span: &Range<usize>) -> Vec<usize> {
        let headings = &self.document.outline.headings;
        let within =
            headings[headings.partition_point(|heading| heading.start < span.start)..].iter();
        within.take_while(|heading| heading.start < span.end).map(|heading| heading.level).collect()
    }

    /// Where each section with `key` ends, past any headings after it that are below level `deepest`.
    fn ends(&mut self, key: u32, deepest: usize) -> Vec<usize> {
        let Document { text, outline, .. } = self.document;
        let last = text.len() + usize::from(!text.ends_with('\n'));
        let end = |node: Option<usize>| {
            let mut later = outline.headings[outline.descendants(node).start..].iter();
            later.find(|heading| heading.level <= deepest).map_or(last, |heading| heading.start)
        };
        self.document.nodes().filter(|&node| self.key(node) == key).map(end).collect()
    }

    /// Every place where `hunk` could be, with its score.
    fn candidates(
        &mut self,
        hunk: &Hunk,
        anchor: &Anchor,
        most: usize,
    ) -> Vec<(usize, Range<usize>)> {
        let mut starts: Vec<usize> = if !hunk.new.is_empty() {
            let first = &hunk.new[..line_end(&hunk.new, 0)];
            let found = memchr::memmem::find_iter(self.text.as_bytes(), first);
            found
                .filter(|&at| {
                    (at == 0 || self.text.as_bytes()[at - 1] == b'\n')
                        && self.text[at..].starts_with(&hunk.new)
                })
                .take(most)
                .collect()
        } else {
            // Where nothing is left, only a neighbour or a section's end can mark the place.
            let mut previous = 0;
            let lines = text::lines(&self.text, 0..self.text.len())
                .map(|(span, line)| (span.start, small_hash(line)));
            let beside = lines.chain([(self.text.len(), 0)]).filter(|&(_, hash)| {
                std::mem::replace(&mut previous, hash) == anchor.above[0] || hash == anchor.below[0]
            });
            beside.map(|(start, _)| start).take(most).collect()
        };
        let ends = anchor
            .follower
            .filter(|_| hunk.new.is_empty())
            .map(|deepest| self.ends(anchor.section, deepest))
            .unwrap_or_default();
        starts.extend(&ends);
        starts.sort_unstable();
        starts.dedup();
        let shared = |found: &mut dyn Iterator<Item = u32>, kept: &[u32]| {
            found.zip(kept).take_while(|(a, b)| a == *b).count()
        };
        let mut scored = Vec::new();
        for span in starts.into_iter().map(|start| start..start + hunk.new.len()) {
            let fits = anchor.follower.is_none_or(|deepest| {
                self.follower(span.end).is_some_and(|level| level <= deepest)
            }) && anchor
                .parent
                .is_none_or(|(level, key)| self.parent(span.start, level) == key);
            let above = shared(&mut self.above(span.start), &anchor.above);
            let below = shared(&mut self.below(span.end), &anchor.below);
            let at_home =
                ends.binary_search(&span.start).is_ok() || self.section(&span) == anchor.section;
            // Away from its section, a gap is known only by both its sides.
            if fits && (at_home || !span.is_empty() || above.min(below) > 0) {
                scored.push((above + below + if at_home { SAME_SECTION } else { 0 }, span));
            }
        }
        scored
    }

    fn has_beside(&self, span: &Range<usize>, lines: &str) -> bool {
        self.text[span.end..].starts_with(lines) || self.text[..span.start].ends_with(lines)
    }

    /// Where `hunk` is now, if that is beyond doubt.
    fn find(&mut self, hunk: &Hunk) -> Option<Range<usize>> {
        let anchor = hunk.anchor.as_ref()?;
        let mut candidates = self.candidates(hunk, anchor, MOST_RIVALS);
        candidates.sort_by_key(|(score, _)| *score);
        let (score, span) = candidates.pop()?;
        let section_is_gone = |sheet: &mut Self| {
            !sheet.document.nodes().any(|node| sheet.key(node) == anchor.section)
        };
        let vouched =
            score >= SAME_SECTION || (score >= ENOUGH_NEIGHBOURS && section_is_gone(self));
        let alone =
            score > anchor.rival && candidates.last().is_none_or(|(second, _)| *second < score);
        let put_back = hunk.new.is_empty() && !anchor.twin && self.has_beside(&span, &hunk.old);
        (vouched && alone && !put_back).then_some(span)
    }

    /// The edit of the real text that puts `lines` at `span` of this one.
    fn edit(&self, span: Range<usize>, lines: &str) -> Edit {
        let len = self.document.text.len();
        match lines.strip_suffix('\n') {
            _ if span.end <= len => Edit::replace(span, lines),
            Some(lines) if span.start > len => Edit::insert(len, format!("\n{lines}")),
            Some(lines) => Edit::replace(span.start..len, lines),
            None => Edit::replace(span.start.saturating_sub(1)..len, ""),
        }
    }
}

/// The edits from `old` to `new`. The stretches between encrypted entries are
/// compared one by one, so that no edit moves a placeholder.
fn differences(old: &Sheet, new: &Sheet) -> Vec<Edit> {
    let stretches = |sheet: &Sheet| {
        let mut edges = vec![0];
        for placeholder in sheet.document.placeholders() {
            edges.extend([placeholder.start, line_end(&sheet.text, placeholder.start)]);
        }
        edges.push(sheet.text.len());
        edges.chunks(2).map(|pair| pair[0]..pair[1]).collect::<Vec<_>>()
    };
    let (mut olds, mut news) = (stretches(old), stretches(new));
    if olds.len() != news.len() {
        // A save hook has tagged or untagged an entry.
        (olds, news) = (
            std::iter::once(0..old.text.len()).collect(),
            std::iter::once(0..new.text.len()).collect(),
        );
    }
    let compare = |(from, to): (Range<usize>, Range<usize>)| {
        let edits = Diff::new(&old.text[from.clone()], &new.text[to]).edits().into_iter();
        edits.map(move |edit| {
            Edit::replace(from.start + edit.range.start..from.start + edit.range.end, edit.text)
        })
    };
    let apart = |edit: Edit| {
        // A cookie's line is a hunk of its own, which an undo can pass over.
        let (old_end, new_end) = (line_end(&old.text, edit.range.start), line_end(&edit.text, 0));
        if old_end >= edit.range.end
            || !only_cookies_differ(&old.text[edit.range.start..old_end], &edit.text[..new_end])
        {
            return vec![edit];
        }
        vec![
            Edit::replace(edit.range.start..old_end, &edit.text[..new_end]),
            Edit::replace(old_end..edit.range.end, &edit.text[new_end..]),
        ]
    };
    olds.into_iter().zip(news).flat_map(compare).flat_map(apart).collect()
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

impl Hunk {
    /// Whether it only kept a headline's statistics up to date.
    pub fn is_cookie(&self) -> bool {
        only_cookies_differ(&self.old, &self.new)
    }
}

impl Step {
    pub fn between(before: &Document, after: &Document) -> Self {
        let (old, mut new) = (Sheet::new(before), Sheet::new(after));
        let edits = differences(&old, &new);
        let mut allowance = if edits.len() <= MOST_ANCHORED { MOST_RIVALS } else { 0 };
        let mut hunks = Vec::with_capacity(edits.len());
        for (span, edit) in verify::placed(&edits).into_iter().zip(edits) {
            let line = after.line(span.start.min(after.text.len()));
            let mut hunk = Hunk {
                at: span.start,
                line,
                old: old.text[edit.range.clone()].into(),
                new: edit.text,
                anchor: None,
            };
            if allowance > 0 {
                let (removed, added) = (old.levels(&edit.range), new.levels(&span));
                let shallowest =
                    removed.iter().chain(&added).min().filter(|_| removed.len() != added.len());
                let mut anchor = Anchor {
                    section: new.section(&span),
                    above: new.above(span.start).collect(),
                    below: new.below(span.end).collect(),
                    follower: shallowest
                        .and_then(|&level| Some(level.max(new.follower(span.end)?))),
                    parent: removed
                        .iter()
                        .min()
                        .filter(|_| removed.len() > added.len())
                        .map(|&level| (level, new.parent(span.start, level))),
                    rival: 0,
                    twin: new.has_beside(&span, &hunk.old),
                };
                let candidates = new.candidates(&hunk, &anchor, allowance);
                allowance = allowance.saturating_sub(candidates.len());
                anchor.rival = candidates
                    .iter()
                    .filter(|(_, other)| *other != span)
                    .map(|(score, _)| *score)
                    .max()
                    .unwrap_or(0);
                hunk.anchor = (allowance > 0).then_some(anchor);
            }
            hunks.push(hunk);
        }
        Self { before: text::short_hash(&before.text), after: text::short_hash(&after.text), hunks }
    }

    /// Whether `document` is exactly what the step left.
    pub fn left(&self, document: &Document) -> bool {
        text::short_hash(&document.text) == self.after
    }

    pub fn standing(&self, document: &Document) -> Standing {
        let hash = text::short_hash(&document.text);
        if hash == self.before && hash != self.after {
            return Standing::Absent;
        }
        let mut sheet = Sheet::new(document);
        let mut done = 0;
        let revert = |hunk: &Hunk| {
            let recorded = Some(hunk.at..hunk.at + hunk.new.len()).filter(|span| {
                hash == self.after && sheet.text.get(span.clone()) == Some(&hunk.new)
            });
            let edit =
                recorded.or_else(|| sheet.find(hunk)).map(|span| sheet.edit(span, &hunk.old))?;
            // Hunks that have changed places can no longer be taken back as one.
            (edit.range.start >= done).then(|| {
                done = edit.range.end;
                edit
            })
        };
        Standing::Made(self.hunks.iter().map(revert).collect())
    }
}
