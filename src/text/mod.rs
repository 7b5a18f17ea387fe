//! Plain text, in no particular format: lines, edits, positions, diffs, links.
//!
//! Offsets and ranges are in bytes unless their type is [`Position`]. Lines
//! end in LF alone, because Emacs has converted other line ends already.

pub mod diff;
mod edit;
pub mod link;
pub mod names;
pub mod near;
mod outline;
mod pattern;
mod position;

use std::borrow::Cow;
use std::ops::Range;

pub use edit::{Edit, apply, edited_part, shared_ends};
pub use outline::{Heading, NodeIndex, NodeRange, Outline};
pub(crate) use pattern::lazy_regex;
pub use pattern::{LazyRegex, RegexCompiler};
pub use position::{Position, PositionIndex, offset_of_char, offset_of_char_from_end};

use crate::error::{Code, Result};

/// The size of the largest note that is read or written.
pub const FILE_BYTES: usize = 64 << 20;

/// Fails with `LIMIT_EXCEEDED` if a note of `bytes` is too large.
pub fn ensure_size(bytes: usize) -> Result<()> {
    if bytes <= FILE_BYTES {
        return Ok(());
    }
    let most = FILE_BYTES >> 20;
    let message = format!("A note may have up to {most} MB, and this one would have {bytes} bytes");
    Err(Code::LimitExceeded.error(message).suggest(["Split the note, or archive its old parts"]))
}

/// The characters that Org and Markdown count as space within a line.
pub const BLANKS: [char; 2] = [' ', '\t'];

/// The offset at which the line that holds `offset` begins.
pub fn line_start(text: &str, offset: usize) -> usize {
    memchr::memrchr(b'\n', &text.as_bytes()[..offset]).map_or(0, |at| at + 1)
}

/// The offset just past the line that holds `offset`, its newline included.
pub fn line_end(text: &str, offset: usize) -> usize {
    memchr::memchr(b'\n', &text.as_bytes()[offset..]).map_or(text.len(), |at| offset + at + 1)
}

/// The lines in `range`: the span of each with its newline, and its text without.
pub fn lines(text: &str, range: Range<usize>) -> impl Iterator<Item = (Range<usize>, &str)> {
    let text = &text[..range.end];
    let mut start = range.start;
    std::iter::from_fn(move || {
        (start < text.len()).then(|| {
            let span = start..line_end(text, start);
            start = span.end;
            let line = &text[span.clone()];
            (span, line.strip_suffix('\n').unwrap_or(line))
        })
    })
}

/// The end of the consecutive lines from `start` on for which `accept` is true.
pub fn end_of_run(text: &str, start: usize, accept: impl Fn(&str) -> bool) -> usize {
    let run = lines(text, start..text.len()).take_while(|(_, line)| accept(line));
    run.last().map_or(start, |(span, _)| span.end)
}

/// The line that ends at `offset`, with its newline. At the start of the text it is empty.
pub fn line_above(text: &str, offset: usize) -> &str {
    &text[line_start(text, offset.saturating_sub(1))..offset]
}

pub fn is_blank(text: &str) -> bool {
    text.trim_ascii().is_empty()
}

/// Whether `word` is the bullet of a numbered list item, such as `1.` or `12)`.
pub fn is_numbered_bullet(word: &str) -> bool {
    word.len() > 1 && matches!(word.trim_start_matches(|c: char| c.is_ascii_digit()), "." | ")")
}

/// The range that holds `offset`, among `ranges` that are sorted and do not overlap.
pub fn range_at(ranges: &[Range<usize>], offset: usize) -> Option<&Range<usize>> {
    let next = ranges.partition_point(|range| range.end <= offset);
    ranges.get(next).filter(|range| range.start <= offset)
}

/// Whether `word` equals one of `names`, in any ASCII case.
pub fn is_one_of(word: &str, names: &[&str]) -> bool {
    names.iter().any(|name| name.eq_ignore_ascii_case(word))
}

/// The rest of `text` if it begins with `prefix`, in any ASCII case.
pub fn strip_prefix_ignore_case<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (head, rest) = text.split_at_checked(prefix.len())?;
    head.eq_ignore_ascii_case(prefix).then_some(rest)
}

/// Whether `line` begins with `prefix` after its indentation, in any ASCII case.
pub fn begins_with(line: &str, prefix: &str) -> bool {
    strip_prefix_ignore_case(line.trim_start_matches(BLANKS), prefix).is_some()
}

/// The words of `text` with one space between each two.
pub fn single_spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The words of `text`. All that stands between two double quotes counts as one word.
pub fn words_or_quotes(text: &str) -> impl Iterator<Item = &str> {
    let parts = text.split('"').enumerate();
    let words =
        parts.flat_map(|(nth, part)| part.split(move |c: char| nth % 2 == 0 && c.is_whitespace()));
    words.filter(|word| !word.is_empty())
}

/// Where `part`, a slice of `whole`, lies in it.
pub fn range_in(whole: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr() as usize - whole.as_ptr() as usize;
    start..start + part.len()
}

/// At most `bytes` of `text`, with an ellipsis where it was cut.
pub fn clip(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    format!("{}…", &text[..text.floor_char_boundary(bytes)]).into()
}

/// A hash that is the same in every run and release.
pub fn hash(text: &str) -> u64 {
    xxhash_rust::xxh3::xxh3_64(text.as_bytes())
}

/// [`hash`] as ten hexadecimal digits.
pub fn short_hash(text: &str) -> String {
    format!("{:010x}", hash(text) >> 24)
}

/// Whether `text` may contain one of the last private-use characters. Lisp sends those in place of
/// buffer contents that Unicode cannot represent, such as raw bytes.
pub fn has_stand_ins(text: &str) -> bool {
    memchr::memmem::find(text.as_bytes(), b"\xf4\x8f").is_some()
}
