//! Finding the time stamps and diary entries in a file that can put an entry on the agenda.

use super::Details;
use super::prose::{Context, Prose};
use super::timestamp::Timestamp;
use crate::text::{BLANKS, NodeIndex, Outline, line_end};

/// A date function with literal arguments is assumed to be no longer than this.
const SEXP_BYTES: usize = 500;

/// A date as it is written: a time stamp, or the Lisp in `<%%(…)>`, which is never evaluated here.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum When {
    Stamp(Timestamp),
    Sexp(Box<str>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    Deadline(When),
    Scheduled(When),
    Plain(When),
    Range(Box<(Timestamp, Timestamp)>),
    /// A line that begins with `%%(`, without the percent signs.
    Diary(Box<str>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dated {
    pub offset: usize,
    pub node: NodeIndex,
    pub role: Role,
}

/// The active dates of `text`, in order.
pub fn scan(text: &str, outline: &Outline, details: &Details) -> Vec<Dated> {
    let (mut found, mut prose, mut done) = (Vec::new(), Prose::new(text, outline), 0);
    for offset in memchr::memchr2_iter(b'<', b'%', text.as_bytes()) {
        let rest = &text[offset..];
        if offset < done {
            continue;
        }
        if rest.starts_with("%%(") {
            let before = text[..offset].strip_suffix('&').unwrap_or(&text[..offset]);
            let begins_line = before.is_empty() || before.ends_with('\n');
            if begins_line && prose.context_at(offset) != Context::Hidden {
                let role = Role::Diary(diary_entry(&rest[2..]).into());
                found.push(Dated { offset, node: outline.node_at(offset), role });
            }
            continue;
        }
        let Some((when, len)) = active(rest) else { continue };
        let node = outline.node_at(offset);
        if !node.is_heading() {
            continue;
        }
        let mut add = |role| found.push(Dated { offset, node, role });
        let meta = details.meta(node);
        let planned = meta.planning.contains(&offset);
        let context = if planned { Context::Text } else { prose.context_at(offset) };
        if planned {
            let word = text[meta.planning.start..offset].trim_end_matches(' ');
            if word.ends_with("DEADLINE:") {
                add(Role::Deadline(when.clone()));
            } else if word.ends_with("SCHEDULED:") {
                add(Role::Scheduled(when.clone()));
            }
        }
        done = offset + len;
        let dashes = rest[len..].bytes().take(3).take_while(|&byte| byte == b'-').count();
        let last = Timestamp::parse(&rest[len + dashes..]).filter(|last| dashes > 0 && last.active);
        match (when, last) {
            // Org finds a range even in verbatim text, where it ignores a single stamp.
            (When::Stamp(first), Some(last)) => {
                done += dashes + last.len;
                if context != Context::Hidden {
                    add(Role::Range((first, last).into()));
                }
            }
            // The agenda finds a plain stamp by the text of its date, so 30 February is on no day.
            (When::Stamp(stamp), _) if stamp.repeater.is_none() && stamp.overflows => {}
            (when, _)
                if !planned && (context == Context::Text || meta.drawer.contains(&offset)) =>
            {
                add(Role::Plain(when));
            }
            _ => {}
        }
    }
    found.shrink_to_fit();
    found
}

/// The active date with which `text` begins, and its length.
fn active(text: &str) -> Option<(When, usize)> {
    if !text.starts_with("<%%(") {
        let stamp = Timestamp::parse(text)?;
        return Some((When::Stamp(stamp), stamp.len));
    }
    let text = &text[..text.floor_char_boundary(SEXP_BYTES)];
    let end = memchr::memchr2(b'>', b'\n', text.as_bytes())?;
    let sexp = &text[3..=text[..end].rfind(')')?];
    text[end..].starts_with('>').then(|| (When::Sexp(sexp.into()), end + 1))
}

/// From the start of `text` to the end of the line on which its first parenthesis closes.
fn diary_entry(text: &str) -> &str {
    let text = &text[..text.floor_char_boundary(2 * SEXP_BYTES)];
    let mut depth = 0;
    let closed = text.bytes().position(|byte| {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        depth == 0
    });
    text[..line_end(text, closed.unwrap_or(0))].trim_end_matches('\n').trim_end_matches(BLANKS)
}
