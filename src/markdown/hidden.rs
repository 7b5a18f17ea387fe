//! Obsidian's `%%` comments and `$$` formulas, which CommonMark does not know.
//!
//! Both marks also turn up in prose (`100%%`, `price: $$`), so one that does
//! not begin a line reaches less far for its partner.

use std::ops::Range;

use super::holding;
use crate::text::{line_end, lines};

#[derive(Default)]
pub(super) struct Hidden {
    /// Each comment and formula with its marks, in order.
    pub all: Vec<Range<usize>>,
    /// Those of several lines.
    pub tall: Vec<Range<usize>>,
    /// The lines that begin with a mark that has no partner.
    pub unclosed: Vec<Range<usize>>,
}

/// Searches `text` from `start`. No mark in `code` opens anything.
pub(super) fn find(text: &str, start: usize, code: &[Range<usize>]) -> Hidden {
    let begins_line = |at: usize| {
        let before = text[start..at].trim_end_matches([' ', '\t', '>']);
        before.is_empty() || before.ends_with('\n')
    };
    let (mut hidden, mut done) = (Hidden::default(), start);
    for at in memchr::memchr2_iter(b'%', b'$', text.as_bytes()) {
        let Some(mark @ ("%%" | "$$")) = text.get(at..at + 2) else { continue };
        // What seemed to be a fence inside a comment was none.
        let in_code =
            holding(code, at).is_some_and(|code| holding(&hidden.all, code.start).is_none());
        if at < done || text[..at].ends_with('\\') || in_code {
            continue;
        }
        done = at + 2;
        let Some(partner) = text[done..].find(mark).map(|found| done + found) else {
            hidden.unclosed.extend(begins_line(at).then(|| at..line_end(text, at)));
            continue;
        };
        let tall = text[at..partner].contains('\n');
        let one_paragraph =
            || lines(text, at..partner + 2).all(|(_, line)| !line.trim_ascii().is_empty());
        let pairs = match mark {
            _ if !tall || begins_line(at) => true,
            "%%" => text[..at].ends_with([' ', '\t']) || one_paragraph(),
            _ => begins_line(partner) && one_paragraph(),
        };
        // From mid-line, a mark does not reach into a code block for its partner.
        if pairs && (!tall || begins_line(at) || holding(code, partner).is_none()) {
            done = partner + 2;
            hidden.all.push(at..done);
            hidden.tall.extend(tall.then_some(at..done));
        }
    }
    hidden
}
