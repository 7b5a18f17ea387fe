//! What changed between two texts, as edits of whole lines and as a unified diff.
//!
//! Only the stretch between the first and the last difference is compared, so
//! a small change to a large file costs little.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

use super::edit::shared_ends;
use super::{Edit, line_end, line_start};

const CONTEXT_LINES: usize = 3;
/// After this long the comparison settles for a correct but longer diff.
const TIMEOUT: Duration = Duration::from_millis(150);

pub struct Diff<'a> {
    old: Vec<&'a str>,
    new: Vec<&'a str>,
    /// The offset of each old line, followed by the offset at which the last one ends.
    offsets: Vec<usize>,
    /// For each change, the indices of the old lines that it removes and the new ones that it adds.
    changes: Vec<(Range<usize>, Range<usize>)>,
}

impl<'a> Diff<'a> {
    pub fn new(old: &'a str, new: &'a str) -> Self {
        let (head, tail) = shared_ends(old, new);
        let (mut start, mut end) = (line_start(old, head), line_end(old, old.len() - tail));
        for _ in 0..CONTEXT_LINES {
            (start, end) = (line_start(old, start.saturating_sub(1)), line_end(old, end));
        }
        let new = &new[start..new.len() - (old.len() - end)];
        let [old, new] = [&old[start..end], new].map(|text| text.split_inclusive('\n').collect());
        Self::of_parts(start, old, new)
    }

    /// Compares words and the blanks between them, where [`Self::new`] compares lines.
    pub fn of_words(old: &'a str, new: &'a str) -> Self {
        let split = |word: &'a str| <[_; 2]>::from(word.split_at(word.trim_ascii_end().len()));
        let words = |text: &'a str| {
            let parts = text.split_inclusive([' ', '\n']).flat_map(split);
            parts.filter(|part| !part.is_empty()).collect()
        };
        Self::of_parts(0, words(old), words(new))
    }

    fn of_parts(start: usize, old: Vec<&'a str>, new: Vec<&'a str>) -> Self {
        let mut offsets = vec![start];
        for line in &old {
            offsets.push(offsets[offsets.len() - 1] + line.len());
        }
        let deadline = Some(Instant::now() + TIMEOUT);
        let ops = similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline);
        // The lines are counted here, because `similar` does not keep the other side's index for a
        // pure insertion or deletion.
        let (mut changes, mut removed, mut added) = (Vec::new(), 0..0, 0..0);
        for op in ops {
            removed = removed.end..removed.end + op.old_range().len();
            added = added.end..added.end + op.new_range().len();
            if op.tag() != DiffTag::Equal {
                changes.push((removed.clone(), added.clone()));
            }
        }
        Self { old, new, offsets, changes }
    }

    /// The edits that turn the old text into the new.
    pub fn edits(&self) -> Vec<Edit> {
        let edit = |(old, new): (Range<usize>, Range<usize>)| {
            Edit::replace(self.offsets[old.start]..self.offsets[old.end], self.new[new].concat())
        };
        self.changes.iter().cloned().map(edit).collect()
    }

    /// The hunks of a unified diff. `line_at` gives the line number of an offset in the old text.
    pub fn hunks(&self, line_at: impl Fn(usize) -> usize) -> String {
        let mut out = String::new();
        for hunk in self.changes.chunk_by(|a, b| b.0.start - a.0.end <= 2 * CONTEXT_LINES) {
            let (first, last) = (&hunk[0], &hunk[hunk.len() - 1]);
            let from = first.0.start.saturating_sub(CONTEXT_LINES);
            let to = (last.0.end + CONTEXT_LINES).min(self.old.len());
            let context = (first.0.start - from) + (to - last.0.end);
            let old_line = line_at(self.offsets[from]);
            let new_line = old_line + first.1.start - first.0.start;
            let new_span = span(new_line, context + last.1.end - first.1.start);
            out += &format!("@@ -{} +{new_span} @@\n", span(old_line, to - from));
            let mut done = from;
            for (old, new) in hunk.iter().cloned() {
                push_lines(&mut out, ' ', &self.old[done..old.start]);
                done = old.end;
                push_lines(&mut out, '-', &self.old[old]);
                push_lines(&mut out, '+', &self.new[new]);
            }
            push_lines(&mut out, ' ', &self.old[done..to]);
        }
        out
    }
}

/// A hunk header's range. An empty one is numbered by the line before it.
fn span(line: usize, count: usize) -> String {
    format!("{},{count}", line - usize::from(count == 0))
}

fn push_lines(out: &mut String, mark: char, lines: &[&str]) {
    for line in lines {
        out.push(mark);
        out.push_str(line);
        if !line.ends_with('\n') {
            out.push_str("\n\\ No newline at end of file\n");
        }
    }
}
