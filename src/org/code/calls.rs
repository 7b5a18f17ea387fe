//! Finding `#+call:` lines, inline calls and inline source blocks, whose brackets may span lines.

use std::collections::HashMap;

use super::babel;
use super::syntax::{MARKUP_BYTES, is_marked_up};
use crate::text::{line_end, line_start, range_in};

/// Reads the calls of one section, line by line.
#[derive(Default)]
pub(super) struct Calls<'a> {
    /// The text up to the end of the section, which begins at `start`.
    text: &'a str,
    start: usize,
    /// For each opening bracket of the section, the offset past its partner.
    pairs: Option<HashMap<usize, usize>>,
    /// Where the names after the last `src_` and `call_` end, so that neither is read twice.
    name_ends: [usize; 2],
    /// The end of the last call or inline block that was checked.
    inline_end: usize,
}

impl<'a> Calls<'a> {
    pub(super) fn new(text: &'a str, start: usize) -> Self {
        Self { text, start, ..Self::default() }
    }

    /// The inside of the brackets that begin at `*at`, if `open` is there. Moves `at` past them.
    fn bracketed(&mut self, at: &mut usize, open: char) -> Option<&'a str> {
        let (text, start) = (self.text, self.start);
        if !text[*at..].starts_with(open) {
            return None;
        }
        let end = *self.pairs.get_or_insert_with(|| pairs(text, start)).get(at)?;
        let inside = &text[*at + 1..end - 1];
        *at = end;
        Some(inside)
    }

    /// The whole call that begins on the `#+call:` line `line`, if it has Lisp in it.
    pub(super) fn call_line(&mut self, line: &'a str, value: &'a str) -> Option<&'a str> {
        let start = range_in(self.text, line).start;
        let mut at = range_in(self.text, value).start
            + value.find(['[', ']', '(', ')']).unwrap_or(value.len());
        let header = self.bracketed(&mut at, '[');
        let arguments = self.bracketed(&mut at, '(');
        // A call inside another's brackets counts as code without being read, because reading
        // nested calls would take quadratic time.
        if start < self.inline_end {
            return Some(line);
        }
        let end = line_end(self.text, at);
        let rest = self.text[at..end].trim_end();
        // A bracket that this section leaves open may be closed in a later one.
        let is_open = arguments.is_none() && rest.starts_with(['(', '[']);
        self.inline_end = line_start(self.text, at);
        let has_lisp = is_open || babel::call_has_lisp([header, Some(rest)], arguments);
        has_lisp.then(|| self.text[start..end].trim_end())
    }

    /// The inline calls and source blocks that begin on `line` and have Lisp in them.
    pub(super) fn inline(&mut self, line: &'a str) -> Vec<&'a str> {
        let mut found = Vec::new();
        let (text, offset) = (self.text, range_in(self.text, line).start);
        for underscore in memchr::memchr_iter(b'_', line.as_bytes()).map(|at| offset + at) {
            let word = ["src", "call"].into_iter().find(|word| text[..underscore].ends_with(word));
            let Some(word) = word else { continue };
            let (start, is_call) = (underscore - word.len(), word == "call");
            if text[..start].ends_with(|c: char| c.is_ascii_alphanumeric()) {
                continue;
            }
            let name_end = &mut self.name_ends[usize::from(is_call)];
            if *name_end > underscore {
                continue;
            }
            let open = if is_call { '(' } else { '{' };
            let ends = [' ', '\t', '\n', '[', open];
            *name_end = text[underscore..].find(ends).map_or(text.len(), |len| underscore + len);
            let mut at = *name_end;
            let header = self.bracketed(&mut at, '[');
            let header_end = at;
            let Some(inside) = self.bracketed(&mut at, open) else { continue };
            let end_header = if is_call { self.bracketed(&mut at, '[') } else { None };
            if is_marked_up(text, &text[start..at]) {
                continue;
            }
            let end = if is_call { at } else { header_end };
            if start < self.inline_end {
                // This call is inside another, which Org may not see as a call, so it must be
                // checked too. Only its start is read, to keep the scan linear.
                let code = &text[start..text.floor_char_boundary(end.min(start + MARKUP_BYTES))];
                if code.len() < end - start || babel::header_has_lisp(code) {
                    found.push(code);
                }
                continue;
            }
            self.inline_end = end;
            if babel::call_has_lisp([header, end_header], is_call.then_some(inside)) {
                found.push(&text[start..end]);
            }
        }
        found
    }
}

/// Pairs the brackets of `text` from `start` on. As in Org, each kind of bracket is paired without
/// regard to the other kinds or to quotes.
fn pairs(text: &str, start: usize) -> HashMap<usize, usize> {
    let (mut pairs, mut open) = (HashMap::new(), [const { Vec::new() }; 3]);
    for (at, byte) in text.bytes().enumerate().skip(start) {
        if let Some(kind) = b"([{".iter().position(|&bracket| bracket == byte) {
            open[kind].push(at);
        } else if let Some(kind) = b")]}".iter().position(|&bracket| bracket == byte) {
            pairs.extend(open[kind].pop().map(|first| (first, at + 1)));
        }
    }
    pairs
}
