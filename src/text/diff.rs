//! What changed between two texts, as edits of whole lines and as a unified diff.
//!
//! Only the stretch between the first and the last difference is compared, so
//! a small change to a large file costs little.

use std::fmt::Write;
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag};

use super::edit::shared_ends;
use super::{Edit, line_end, line_start};

const CONTEXT_LINES: usize = 3;
/// After this long the comparison settles for a correct but longer diff.
const PATIENCE: Duration = Duration::from_millis(150);

pub struct Diff<'a> {
    /// The offset, in both texts, of the first compared line.
    start: usize,
    old: Vec<&'a str>,
    new: Vec<&'a str>,
    /// The offset of each old line, and of their end.
    offsets: Vec<usize>,
    ops: Vec<DiffOp>,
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
            text.split_inclusive([' ', '\n'])
                .flat_map(split)
                .filter(|part| !part.is_empty())
                .collect()
        };
        Self::of_parts(0, words(old), words(new))
    }

    fn of_parts(start: usize, old: Vec<&'a str>, new: Vec<&'a str>) -> Self {
        let mut offsets = vec![start];
        for line in &old {
            offsets.push(offsets[offsets.len() - 1] + line.len());
        }
        let deadline = Some(Instant::now() + PATIENCE);
        let ops = similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline);
        Self { start, old, new, offsets, ops }
    }

    /// Each operation with its old and new lines, counted afresh: `similar`
    /// does not keep the other side's index of a pure insertion or deletion.
    fn steps(&self) -> impl Iterator<Item = (DiffTag, Range<usize>, Range<usize>)> {
        self.ops.iter().scan((0, 0), |(old, new), op| {
            let from = (*old, *new);
            (*old, *new) = (*old + op.old_range().len(), *new + op.new_range().len());
            Some((op.tag(), from.0..*old, from.1..*new))
        })
    }

    /// The edits that turn the old text into the new.
    pub fn edits(&self) -> Vec<Edit> {
        let changes = self.steps().filter(|(tag, ..)| *tag != DiffTag::Equal);
        let edit = |(_, old, new): (DiffTag, Range<usize>, Range<usize>)| {
            Edit::replace(self.offsets[old.start]..self.offsets[old.end], self.new[new].concat())
        };
        changes.map(edit).collect()
    }

    /// The hunks of a unified diff. `line_at` numbers the line at an offset of the old text.
    pub fn hunks(&self, line_at: impl Fn(usize) -> usize) -> String {
        let mut groups: Vec<Vec<(Range<usize>, Range<usize>)>> = Vec::new();
        for (_, old, new) in self.steps().filter(|(tag, ..)| *tag != DiffTag::Equal) {
            match groups.last_mut() {
                Some(group) if old.start - group[group.len() - 1].0.end <= 2 * CONTEXT_LINES => {
                    group.push((old, new));
                }
                _ => groups.push(vec![(old, new)]),
            }
        }
        let mut out = String::new();
        for group in groups {
            let (first, last) = (&group[0], &group[group.len() - 1]);
            let from = first.0.start.saturating_sub(CONTEXT_LINES);
            let to = (last.0.end + CONTEXT_LINES).min(self.old.len());
            let old_line = line_at(self.offsets.get(from).copied().unwrap_or(self.start));
            let new_line = old_line + first.1.start - first.0.start;
            let new_count =
                (first.0.start - from) + (last.1.end - first.1.start) + (to - last.0.end);
            let _ = writeln!(
                out,
                "@@ -{} +{} @@",
                span(old_line, to - from),
                span(new_line, new_count)
            );
            let mut done = from;
            for (old, new) in group {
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

#[cfg(test)]
mod tests {
    use super::*;

    fn hunks(old: &str, new: &str) -> String {
        Diff::new(old, new).hunks(|offset| old[..offset].matches('\n').count() + 1)
    }

    #[test]
    fn hunks_are_numbered_in_the_whole_text() {
        let old: String = (1..=30).map(|n| format!("{n}\n")).collect();
        let new = old.replace("\n10\n", "\n10\nnew\n").replace("30\n", "end");
        let expected = "@@ -8,6 +8,7 @@\n 8\n 9\n 10\n+new\n 11\n 12\n 13\n\
            @@ -27,4 +28,4 @@\n 27\n 28\n 29\n-30\n+end\n\\ No newline at end of file\n";
        assert_eq!(hunks(&old, &new), expected);
        assert_eq!(super::super::apply(&old, &Diff::new(&old, &new).edits()), new);
        assert_eq!(hunks("", "a\n"), "@@ -0,0 +1,1 @@\n+a\n");
        assert_eq!(hunks(&old, &old), "");
    }
}
