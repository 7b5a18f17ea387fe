//! Finding and splitting a file's `#+key: value` lines.

use std::ops::Range;

use super::blocks::SectionBlocks;
use crate::text::{BLANKS, Outline, is_one_of, line_end, strip_prefix_ignore_case};

#[derive(Clone, Debug)]
pub struct Keyword<'a> {
    /// The whole line, with its newline.
    pub line: Range<usize>,
    pub key: &'a str,
    pub value: &'a str,
}

/// The key and value of a `#+key: value` line.
pub fn split_keyword(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.trim_start_matches(BLANKS).strip_prefix("#+")?.split_once(':')?;
    let plain = !key.is_empty() && !key.contains(BLANKS) && !key.eq_ignore_ascii_case("begin");
    plain.then(|| (key, value.trim_ascii()))
}

/// Whether `key` belongs to an element of the text, not to the file.
pub fn is_affiliated(key: &str) -> bool {
    let key = key.split('[').next().unwrap_or(key);
    is_one_of(key, &["NAME", "CAPTION", "HEADER", "PLOT", "RESULTS", "CALL"])
        || strip_prefix_ignore_case(key, "ATTR_").is_some()
}

/// The keyword lines of `text` whose key is `wanted`, except those in verbatim blocks.
pub fn find<'a>(
    text: &'a str,
    outline: &Outline,
    wanted: impl Fn(&str) -> bool,
) -> Vec<Keyword<'a>> {
    let mut found = Vec::new();
    let mut blocks = SectionBlocks::new(text, outline);
    for at in memchr::memmem::find_iter(text.as_bytes(), b"#+") {
        let before = text[..at].trim_end_matches(BLANKS);
        if !before.is_empty() && !before.ends_with('\n') {
            continue;
        }
        let line = before.len()..line_end(text, at);
        if let Some((key, value)) = split_keyword(&text[line.clone()])
            && wanted(key)
            && !blocks.at(at).is_verbatim(at)
        {
            found.push(Keyword { line, key, value });
        }
    }
    found
}
