//! Finding the lines of notes that match a caller's text or regular expression.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rayon::prelude::*;
use regex::Regex;
use unicode_normalization::UnicodeNormalization;

use crate::error::{Code, Result, invalid};
use crate::text::{RegexCompiler, line_end, line_start, lines};
use crate::workspace::Note;

const PATTERN_BYTES: usize = 2_000;
const COMPILER: RegexCompiler = RegexCompiler {
    compiled_bytes: 2 << 20,
    crlf: false,
    too_large: || {
        Code::LimitExceeded.error("`pattern` is too large").suggest(["Search for a part of it"])
    },
    malformed: |error| {
        invalid(format!("`pattern` is no regular expression: {error}"))
            .suggest(["Leave `regex` out to find the text as it is"])
    },
};
/// Some regular expressions take microseconds for each byte, so the deadline is checked after each
/// piece of text of about this size.
const PIECE_BYTES: usize = 16 << 10;
/// A note that is larger than this is searched in parts of about this size, on all cores.
const PART_BYTES: usize = 1 << 20;
const TIMEOUT: Duration = Duration::from_millis(800);

pub struct LineMatcher {
    regex: Regex,
    timeout: Option<Duration>,
}

impl LineMatcher {
    pub fn new(pattern: &str, is_regex: bool, case_sensitive: bool) -> Result<Self> {
        if pattern.is_empty() || pattern.contains('\n') {
            return Err(invalid("`pattern` must be text from within one line")
                .suggest(["Find words that are on different lines with org-query's `text`"]));
        }
        if pattern.len() > PATTERN_BYTES {
            return Err((COMPILER.too_large)());
        }
        let source = if is_regex {
            pattern.into()
        } else {
            // The note may have an accented letter in its composed or its decomposed form.
            let mut forms =
                vec![pattern.nfc().collect(), pattern.to_owned(), pattern.nfd().collect()];
            forms.dedup();
            forms.iter().map(|form| regex::escape(form)).collect::<Vec<_>>().join("|")
        };
        let regex = COMPILER.compile(&source, !case_sensitive)?;
        Ok(Self { regex, timeout: is_regex.then_some(TIMEOUT) })
    }

    /// For each of `notes`, where the first match in each matching line begins.
    pub fn search(&self, notes: &[Arc<Note>]) -> Result<Vec<Vec<u32>>> {
        let deadline = self.timeout.map(|timeout| Instant::now() + timeout);
        // Each thread gets its own copy, because threads that share a `Regex` wait for its cache.
        let search = |regex: &mut Regex, note: &Arc<Note>| search_note(regex, note, deadline);
        let found = notes.par_iter().with_min_len(32).map_init(|| self.regex.clone(), search);
        found.collect::<Option<_>>().ok_or_else(|| {
            Code::LimitExceeded
                .error("This regular expression is too slow for so much text")
                .suggest(["Put some literal text in it, or search one `file`"])
        })
    }
}

fn search_note(regex: &Regex, note: &Note, deadline: Option<Instant>) -> Option<Vec<u32>> {
    let text = &note.document.text;
    if text.len() <= PART_BYTES {
        return search_part(regex, note, 0..text.len(), deadline);
    }
    let next = |&start: &usize| {
        (start < text.len()).then(|| line_end(text, text.len().min(start + PART_BYTES)))
    };
    let bounds = Vec::from_iter(std::iter::successors(Some(0), next));
    let search = |part: &[usize]| search_part(&regex.clone(), note, part[0]..part[1], deadline);
    Some(bounds.par_windows(2).map(search).collect::<Option<Vec<_>>>()?.concat())
}

/// Searches the whole lines in `part`.
fn search_part(
    regex: &Regex,
    note: &Note,
    part: Range<usize>,
    deadline: Option<Instant>,
) -> Option<Vec<u32>> {
    let (document, text) = (&note.document, &note.document.text[..part.end]);
    let mut found = Vec::new();
    let mut add = |offset: usize| {
        if document.ensure_clear(offset..offset + 1).is_ok() {
            found.push(offset as u32);
        }
    };
    let mut from = part.start;
    while from < text.len() {
        let end = line_end(text, text.len().min(from + PIECE_BYTES));
        let piece = text[..end].strip_suffix('\n').unwrap_or(&text[..end]);
        while from < end
            && let Some(hit) = regex.find_at(piece, from)
        {
            from = line_end(text, hit.end());
            if !hit.as_str().contains('\n') {
                add(hit.start());
                continue;
            }
            // A class such as `\s` ran over a line's end, so these lines are tried one by one.
            for (span, line) in lines(text, line_start(text, hit.start())..from) {
                regex.find(line).into_iter().for_each(|hit| add(span.start + hit.start()));
            }
        }
        from = end;
        if deadline.is_some_and(|deadline| Instant::now() > deadline) {
            return None;
        }
    }
    Some(found)
}
