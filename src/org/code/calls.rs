//! Finding `#+call:` lines, inline calls and inline source blocks, whose brackets may span lines.

use std::collections::HashMap;

use super::{Kind, MARKUP_BYTES, Scanner, babel};
use crate::text::{line_end, line_start, range_in};

impl<'a> Scanner<'a> {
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

    pub(super) fn call_line(&mut self, line: &'a str, value: &'a str) {
        let start = range_in(self.text, line).start;
        let mut at = range_in(self.text, value).start
            + value.find(['[', ']', '(', ')']).unwrap_or(value.len());
        let header = self.bracketed(&mut at, '[');
        let arguments = self.bracketed(&mut at, '(');
        // A call within another one's brackets is not read, or nested ones would take quadratic time.
        if start < self.inline_end {
            return self.add(Kind::HeaderArgument, line);
        }
        let end = line_end(self.text, at);
        let rest = self.text[at..end].trim_end();
        // A bracket that this section leaves open may be closed in a later one.
        let is_open = arguments.is_none() && rest.starts_with(['(', '[']);
        if is_open || babel::call_has_lisp([header, Some(rest)], arguments) {
            self.add(Kind::HeaderArgument, self.text[start..end].trim_end());
        }
        self.inline_end = line_start(self.text, at);
    }

    pub(super) fn inline_babel(&mut self, line: &'a str) {
        let (text, offset) = (self.text, range_in(self.text, line).start);
        for underscore in memchr::memchr_iter(b'_', line.as_bytes()).map(|at| offset + at) {
            let Some(word) =
                ["src", "call"].into_iter().find(|word| text[..underscore].ends_with(word))
            else {
                continue;
            };
            let (start, is_call) = (underscore - word.len(), word == "call");
            if text[..start].ends_with(|c: char| c.is_ascii_alphanumeric()) {
                continue;
            }
            let name_end = &mut self.name_ends[usize::from(is_call)];
            if *name_end > underscore {
                continue;
            }
            let ends = [' ', '\t', '\n', '[', if is_call { '(' } else { '{' }];
            *name_end = text[underscore..].find(ends).map_or(text.len(), |len| underscore + len);
            let mut at = *name_end;
            let header = self.bracketed(&mut at, '[');
            let header_end = at;
            let Some(inside) = self.bracketed(&mut at, if is_call { '(' } else { '{' }) else {
                continue;
            };
            let end_header = if is_call { self.bracketed(&mut at, '[') } else { None };
            if self.is_marked_up(&text[start..at]) {
                continue;
            }
            let end = if is_call { at } else { header_end };
            if start < self.inline_end {
                // Org may not take the outer one for a call. Only its start is read, to stay linear.
                let code = &text[start..text.floor_char_boundary(end.min(start + MARKUP_BYTES))];
                if code.len() < end - start || babel::header_has_lisp(code) {
                    self.add(Kind::HeaderArgument, code);
                }
                continue;
            }
            self.inline_end = end;
            if babel::call_has_lisp([header, end_header], is_call.then_some(inside)) {
                self.add(Kind::HeaderArgument, &text[start..end]);
            }
        }
    }
}

/// Pairs the brackets of `text` from `start` on. As in Org, each kind ignores the others, and strings.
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
