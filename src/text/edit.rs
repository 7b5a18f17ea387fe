//! Edits as values. In a list of edits, the ranges are sorted, do not overlap, and all refer to the
//! original text.

use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub range: Range<usize>,
    pub text: String,
}

impl Edit {
    pub fn replace(range: Range<usize>, text: impl Into<String>) -> Self {
        Self { range, text: text.into() }
    }

    pub fn insert(offset: usize, text: impl Into<String>) -> Self {
        Self::replace(offset..offset, text)
    }

    /// Shrinks this edit to the part of `before` that really changes, so that point, markers and
    /// folds in the rest stay where they are.
    pub fn trimmed(&self, before: &str) -> Self {
        let (head, tail) = shared_ends(&before[self.range.clone()], &self.text);
        let range = self.range.start + head..self.range.end - tail;
        Self::replace(range, &self.text[head..self.text.len() - tail])
    }
}

/// The text after `edits`.
pub fn apply(before: &str, edits: &[Edit]) -> String {
    let added: usize = edits.iter().map(|edit| edit.text.len()).sum();
    let mut after = String::with_capacity(before.len() + added);
    let mut done = 0;
    for edit in edits {
        after.push_str(&before[done..edit.range.start]);
        after.push_str(&edit.text);
        done = edit.range.end;
    }
    after.push_str(&before[done..]);
    after
}

/// The `range` of `text` after `edits`, which lie within it and may be in any order.
pub fn edited_part(text: &str, range: &Range<usize>, edits: &[Edit]) -> String {
    let shifted = |it: &Edit| {
        Edit::replace(it.range.start - range.start..it.range.end - range.start, &it.text)
    };
    let mut edits: Vec<Edit> = edits.iter().map(shifted).collect();
    edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
    apply(&text[range.clone()], &edits)
}

/// The lengths in bytes of the common prefix and the common suffix of two texts. The two do not
/// overlap, and neither splits a character.
pub fn shared_ends(old: &str, new: &str) -> (usize, usize) {
    // Whole chunks compare at the speed of memcmp.
    const CHUNK: usize = 256;
    let (a, b) = (old.as_bytes(), new.as_bytes());
    let same = a.chunks_exact(CHUNK).zip(b.chunks_exact(CHUNK)).take_while(|(x, y)| x == y);
    let mut head = same.count() * CHUNK;
    head += a[head..].iter().zip(&b[head..]).take_while(|(x, y)| x == y).count();
    let head = old.floor_char_boundary(head);

    let (a, b) = (&a[head..], &b[head..]);
    let same = a.rchunks_exact(CHUNK).zip(b.rchunks_exact(CHUNK)).take_while(|(x, y)| x == y);
    let mut tail = same.count() * CHUNK;
    let rest = a.iter().rev().skip(tail).zip(b.iter().rev().skip(tail));
    tail += rest.take_while(|(x, y)| x == y).count();
    (head, old.len() - old.ceil_char_boundary(old.len() - tail))
}
