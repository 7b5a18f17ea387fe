//! From byte offsets to Emacs's positions and to line numbers, and back.

use serde::{Deserialize, Serialize};

/// A place in an Emacs buffer: characters, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position(pub usize);

const CHUNK_BYTES: usize = 2048;

/// The number of characters and newlines before each chunk of a text, so that a conversion reads
/// only one chunk.
#[derive(Debug)]
pub struct PositionIndex(Vec<(usize, usize)>);

impl PositionIndex {
    pub fn new(text: &str) -> Self {
        let mut marks = vec![(0, 0)];
        let (mut chars, mut newlines) = (0, 0);
        for chunk in text.as_bytes().chunks_exact(CHUNK_BYTES) {
            chars += count_chars(chunk);
            newlines += count_newlines(chunk);
            marks.push((chars, newlines));
        }
        Self(marks)
    }

    /// The characters and the newlines before `offset` in the measured `text`.
    pub fn before(&self, text: &str, offset: usize) -> (usize, usize) {
        let (chars, newlines) = self.0[offset / CHUNK_BYTES];
        let rest = &text.as_bytes()[offset / CHUNK_BYTES * CHUNK_BYTES..offset];
        (chars + count_chars(rest), newlines + count_newlines(rest))
    }

    /// The offset after the first `chars` characters of the measured `text`, or its end.
    pub fn offset(&self, text: &str, chars: usize) -> usize {
        let chunk = self.0.partition_point(|&(before, _)| before <= chars) - 1;
        let from = text.ceil_char_boundary(chunk * CHUNK_BYTES);
        from + offset_of_char(&text[from..], chars - self.0[chunk].0)
    }
}

fn starts_char(byte: u8) -> bool {
    byte as i8 >= -0x40
}

fn count_chars(bytes: &[u8]) -> usize {
    // The compiler vectorises a sum of `u8` only if it has no overflow check. 128 ones need none.
    let count = |chunk: &[u8]| {
        chunk.iter().map(|&byte| u8::from(starts_char(byte))).fold(0, u8::wrapping_add)
    };
    bytes.chunks(128).map(|chunk| usize::from(count(chunk))).sum()
}

fn count_newlines(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}

/// Skips whole `chunks` for as long as they hold fewer than `chars` characters in all. Returns the
/// bytes skipped, and the characters that are still to be skipped.
fn skip<'a>(chunks: impl Iterator<Item = &'a [u8]>, mut chars: usize) -> (usize, usize) {
    let mut bytes = 0;
    for chunk in chunks {
        let count = count_chars(chunk);
        if count >= chars {
            break;
        }
        (bytes, chars) = (bytes + chunk.len(), chars - count);
    }
    (bytes, chars)
}

/// The offset after the first `chars` characters, or the end of `text`.
pub fn offset_of_char(text: &str, chars: usize) -> usize {
    let bytes = text.as_bytes();
    let (from, left) = skip(bytes.chunks(CHUNK_BYTES), chars);
    (from..bytes.len()).filter(|&at| starts_char(bytes[at])).nth(left).unwrap_or(bytes.len())
}

/// The offset before the last `chars` characters, or 0.
pub fn offset_of_char_from_end(text: &str, chars: usize) -> usize {
    let bytes = text.as_bytes();
    let (skipped, left) = skip(bytes.rchunks(CHUNK_BYTES), chars);
    let mut starts = (0..bytes.len() - skipped).rev().filter(|&at| starts_char(bytes[at]));
    left.checked_sub(1).map_or(bytes.len(), |nth| starts.nth(nth).unwrap_or(0))
}
