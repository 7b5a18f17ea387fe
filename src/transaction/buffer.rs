//! The edits that take a buffer from one state of a file to another, touching as little as they can.
//!
//! The user's buffer need not hold exactly its file's text. org-transclusion shows other files
//! in it, and ws-butler keeps the space before point that it did not save. Such differences stay
//! in the buffer, and the edits go around them. Offsets here are in a file's real text.

use std::borrow::Cow;
use std::ops::Range;

use crate::document::{Document, verify};
use crate::editor::BufferText;
use crate::editor::writing::{BufferEdit, Shift};
use crate::text::diff::Diff;
use crate::text::{self, Edit, NodeIndex, Position, PositionIndex};

/// Each edit costs Emacs a run of the change hooks, so more than this many are joined.
const MOST_EDITS: usize = 500;
/// Longer runs of changed lines are not compared word by word.
const WORD_DIFF_BYTES: usize = 2_000;

/// The edits from `before` to `after`. `unmoved` pairs the indices of the headings that both have.
pub fn edits_between(
    before: &Document,
    after: &Document,
    unmoved: &[(NodeIndex, NodeIndex)],
) -> Vec<Edit> {
    let ends = (before.outline.end(), after.outline.end());
    let (mut edits, mut offset) = (Vec::new(), 0);
    let mut nodes = (NodeIndex::FILE, NodeIndex::FILE);
    for &(next_old, next_new) in unmoved.iter().chain([&ends]) {
        let (old, new) = (before.real_own_text(nodes.0), after.real_own_text(nodes.1));
        if old != new {
            // A fold begins at the end of the heading's line, and an edit across that would open it.
            let [old, new] = [old, new].map(|text| text.split_at(text::line_end(text, 0)));
            edits.extend(word_edits(offset, old.0, new.0));
            edits.extend(word_edits(offset + old.0.len(), old.1, new.1));
        }
        offset += old.len();

        let removed: usize =
            (nodes.0 + 1).until(next_old).map(|node| before.real_own_text(node).len()).sum();
        let added: String =
            (nodes.1 + 1).until(next_new).map(|node| after.real_own_text(node)).collect();
        // Org moves an empty line below a new heading. Point may be on that line, so it must stay.
        let took_empty_line =
            |edit: &mut Edit| *edit == Edit::replace(offset.saturating_sub(1)..offset, "");
        if removed == 0 && added.ends_with("\n\n") && edits.pop_if(took_empty_line).is_some() {
            edits.push(Edit::insert(offset - 1, &added[..added.len() - 1]));
        } else if removed > 0 || !added.is_empty() {
            edits.push(Edit::replace(offset..offset + removed, added));
        }
        offset += removed;
        nodes = (next_old, next_new);
    }
    if edits.len() <= MOST_EDITS { edits } else { joined(&before.real_text(), &edits) }
}

fn line_edits(old: &str, new: &str) -> Vec<Edit> {
    Diff::new(old, new).edits()
}

/// The edits from `old`, which is at `offset`, to `new`. Changed lines are compared word by word,
/// so that point and markers stay in the words that are unchanged.
fn word_edits(offset: usize, old: &str, new: &str) -> Vec<Edit> {
    let mut edits = Vec::new();
    for Edit { range, text } in line_edits(old, new) {
        let (start, old) = (offset + range.start, &old[range]);
        let parts = match old.len().max(text.len()) <= WORD_DIFF_BYTES {
            true => Diff::of_words(old, &text).edits(),
            false => vec![Edit::replace(0..old.len(), text)],
        };
        for Edit { range, text } in parts.iter().map(|part| part.trimmed(old)) {
            edits.push(Edit::replace(start + range.start..start + range.end, text));
        }
    }
    edits
}

fn joined(before: &str, edits: &[Edit]) -> Vec<Edit> {
    let join = |group: &[Edit]| {
        let mut joined = Edit::insert(group[0].range.start, "");
        for edit in group {
            joined.text += &before[joined.range.end..edit.range.start];
            joined.text += &edit.text;
            joined.range.end = edit.range.end;
        }
        joined
    };
    edits.chunks(edits.len().div_ceil(MOST_EDITS)).map(join).collect()
}

/// `edits` for a buffer that holds `text`. The last comes first, so that none displaces another.
pub fn in_positions(text: &str, edits: &[Edit]) -> Vec<BufferEdit> {
    if edits.is_empty() {
        return Vec::new();
    }
    let ruler = PositionIndex::new(text);
    let position = |offset| Position(ruler.before(text, offset).0 + 1);
    let convert = |edit: &Edit| {
        BufferEdit(position(edit.range.start), position(edit.range.end), edit.text.clone())
    };
    edits.iter().rev().map(convert).collect()
}

/// The edits that take back `edits` of `text`.
fn inverse(text: &str, edits: &[Edit]) -> Vec<Edit> {
    let invert = |(edit, range): (&Edit, _)| Edit::replace(range, &text[edit.range.clone()]);
    edits.iter().zip(verify::placed(edits)).map(invert).collect()
}

/// How the user's buffer differs from the text that the transaction starts from.
#[derive(Default)]
pub struct Differences {
    /// These edits of the file's text give the buffer's.
    extras: Vec<Edit>,
    /// These edits remove the differences from the buffer, and leave the file's text.
    pub removals: Vec<BufferEdit>,
}

/// How to apply a file's edits to its buffer, keeping the buffer-only text that they do not touch.
#[derive(Default)]
pub struct Merged {
    pub preparations: Vec<BufferEdit>,
    pub edits: Vec<BufferEdit>,
    pub shifts_before: Vec<Shift>,
    pub shifts_after: Vec<Shift>,
}

impl Differences {
    pub fn between(file: &str, buffer: &BufferText) -> Self {
        let transclusions = buffer.transclusion_removals();
        if transclusions.is_empty() && file == buffer.text {
            return Self::default();
        }
        let own = text::apply(&buffer.text, &transclusions);
        let mut removals = in_positions(&buffer.text, &transclusions);
        if own == file {
            return Self { extras: inverse(&buffer.text, &transclusions), removals };
        }
        removals.extend(in_positions(&own, &line_edits(&own, file)));
        Self { extras: line_edits(file, &buffer.text), removals }
    }

    pub fn is_empty(&self) -> bool {
        self.extras.is_empty()
    }

    /// The text of the buffer, given that of the `file`.
    pub fn buffer_text<'a>(&self, file: Cow<'a, str>) -> Cow<'a, str> {
        if self.is_empty() { file } else { text::apply(&file, &self.extras).into() }
    }

    /// Combines these differences with `edits` of the `file`. One that an edit touches is given up.
    pub fn merge(&self, file: &str, edits: &[Edit]) -> Merged {
        if self.is_empty() {
            return Merged { edits: in_positions(file, edits), ..Merged::default() };
        }
        let is_touched = |extra: &Edit| {
            let Range { start, end } = extra.range;
            edits.iter().any(|edit| {
                // Texts that meet inside a line would run together.
                let ends_in_line = match edit.text.chars().next_back() {
                    Some(last) => last != '\n',
                    None => text::line_start(file, edit.range.start) < edit.range.start,
                };
                (edit.range.start < end && start < edit.range.end)
                    || (edit.range.end == start && ends_in_line)
                    || (edit.range.start == end
                        && !extra.text.is_empty()
                        && !extra.text.ends_with('\n'))
            })
        };
        let undo_extras = inverse(file, &self.extras).into_iter().zip(&self.extras);
        let given_up: Vec<Edit> =
            undo_extras.filter(|(_, extra)| is_touched(extra)).map(|(undo, _)| undo).collect();
        let kept: Vec<Edit> =
            self.extras.iter().filter(|extra| !is_touched(extra)).cloned().collect();

        let placed = verify::placed(&kept);
        let around = |edit: &Edit| {
            let passed = kept.partition_point(|extra| extra.range.end <= edit.range.start);
            let start = match passed.checked_sub(1) {
                Some(last) => edit.range.start - kept[last].range.end + placed[last].end,
                None => edit.range.start,
            };
            Edit::replace(start..start + edit.range.len(), &edit.text)
        };
        let growth = |edit: &Edit| {
            edit.text.chars().count() as isize - file[edit.range.clone()].chars().count() as isize
        };
        let ruler = PositionIndex::new(file);
        let shift = |extra: &Edit, edits: &[Edit]| {
            let earlier = edits.iter().filter(|edit| edit.range.start < extra.range.end);
            let end = ruler.before(file, extra.range.end).0 + 1;
            Shift(Position(end.saturating_add_signed(earlier.map(growth).sum())), growth(extra))
        };
        let moved: Vec<Edit> = edits.iter().map(around).collect();
        Merged {
            preparations: in_positions(&text::apply(file, &self.extras), &given_up),
            edits: in_positions(&text::apply(file, &kept), &moved),
            shifts_before: kept.iter().map(|extra| shift(extra, &[])).collect(),
            shifts_after: kept.iter().map(|extra| shift(extra, edits)).collect(),
        }
    }

    /// Whether any buffer-only text is left in `saved`, the buffer's text after the save hooks.
    pub fn remain_in(&self, file: &str, draft: &str, saved: &str) -> bool {
        let edits = line_edits(draft, saved);
        let mut changes = edits.iter().map(|edit| (&draft[edit.range.clone()], &edit.text));
        changes.any(|(old, new)| {
            self.extras.iter().any(|extra| {
                let (own, shown) = (&file[extra.range.clone()], extra.text.as_str());
                (new.contains(shown) && !old.contains(shown))
                    || (old.contains(own) && !new.contains(own))
            })
        })
    }
}
