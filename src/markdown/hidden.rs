//! Finding Obsidian's `%%` comments and `$$` formulas, which CommonMark does not know.
//!
//! Both marks also occur in ordinary prose (`100%%`, `price: $$`). So a mark in the middle of a
//! line pairs with one on a later line only under stricter conditions.

use std::ops::Range;

use crate::text::{is_blank, line_end, lines, range_at};

#[derive(Default)]
pub(super) struct Hidden {
    /// Each comment and formula with its marks, in order.
    pub all: Vec<Range<usize>>,
    /// Those that span several lines.
    pub multiline: Vec<Range<usize>>,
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
        // A fence that begins inside a comment is not really code.
        let in_code =
            range_at(code, at).is_some_and(|code| range_at(&hidden.all, code.start).is_none());
        if at < done || text[..at].ends_with('\\') || in_code {
            continue;
        }
        done = at + 2;
        let Some(partner) = text[done..].find(mark).map(|found| done + found) else {
            hidden.unclosed.extend(begins_line(at).then(|| at..line_end(text, at)));
            continue;
        };
        let multiline = text[at..partner].contains('\n');
        let one_paragraph = || lines(text, at..partner + 2).all(|(_, line)| !is_blank(line));
        let pairs = match mark {
            _ if !multiline || begins_line(at) => true,
            "%%" => text[..at].ends_with([' ', '\t']) || one_paragraph(),
            _ => begins_line(partner) && one_paragraph(),
        };
        // A mark in the middle of a line never pairs with one in code on a later line.
        if pairs && (!multiline || begins_line(at) || range_at(code, partner).is_none()) {
            done = partner + 2;
            hidden.all.push(at..done);
            hidden.multiline.extend(multiline.then_some(at..done));
        }
    }
    hidden
}
