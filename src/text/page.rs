//! Cutting long replies into pages. A cursor holds an offset and a hash of
//! what is being paged, so a page never continues a text that has changed.

use serde_json::Value;

use super::{line_start, short_hash};
use crate::error::{Code, Result, invalid};

/// No reply's text reaches this many bytes.
pub const REPLY_BYTES: usize = 32_000;
/// What a page's items may take, leaving room for the keys around them.
pub const PAGE_BYTES: usize = 28_000;

/// The cursor for going on at `offset`. `subject` is any text that changes when the listing does.
pub fn cursor(offset: usize, subject: &str) -> String {
    format!("{offset}.{}", short_hash(subject))
}

/// The offset that a caller's cursor stands for; 0 without one.
pub fn resume(cursor: Option<&str>, subject: &str) -> Result<usize> {
    let Some(cursor) = cursor else { return Ok(0) };
    let (offset, hash) = cursor.split_once('.').unwrap_or_default();
    let offset = offset.parse().map_err(|_| bad_cursor())?;
    if hash != short_hash(subject) {
        return Err(Code::Stale
            .error("The notes or the arguments have changed since this cursor was given")
            .suggest(["Start again without `cursor`"]));
    }
    Ok(offset)
}

fn bad_cursor() -> crate::error::Error {
    invalid("`cursor` is not a `next_cursor` from an earlier reply")
}

/// The leading `items` that fit in `budget` bytes of JSON, and always the first.
pub fn items(items: impl Iterator<Item = Value>, budget: usize) -> Vec<Value> {
    let mut used = 0;
    let fits = |(index, item): &(usize, Value)| {
        used += item.to_string().len() + 1;
        *index == 0 || used <= budget
    };
    items.enumerate().take_while(fits).map(|(_, item)| item).collect()
}

/// The page of `text` from `offset` that fits in `budget` bytes as a JSON
/// string. It ends with a whole line unless one line fills it.
pub fn text(text: &str, offset: usize, budget: usize) -> Result<&str> {
    let rest = text.get(offset..).ok_or_else(bad_cursor)?;
    let mut used = 0;
    let overflow = rest.bytes().position(|byte| {
        used += match byte {
            b'"' | b'\\' | b'\n' | b'\t' | b'\r' => 2,
            0..0x20 => 6,
            _ => 1,
        };
        used > budget
    });
    Ok(match overflow.map(|at| (at, line_start(rest, at))) {
        None => rest,
        Some((at, 0)) => &rest[..rest.floor_char_boundary(at)],
        Some((_, whole_lines)) => &rest[..whole_lines],
    })
}

/// The first few of `all` warnings, and one that counts the rest.
pub fn warnings(all: &[String]) -> Vec<Value> {
    const MOST: usize = 5;
    let first = all.iter().take(MOST).map(|warning| super::clip(warning, 500).into());
    first
        .chain((all.len() > MOST).then(|| format!("And {} more", all.len() - MOST).into()))
        .collect()
}
