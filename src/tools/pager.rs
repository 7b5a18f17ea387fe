//! Cutting long replies into pages.
//!
//! A cursor holds an offset and a hash of what is being paged, so a page never continues a listing
//! that has changed.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde::Serialize;

use crate::error::{Code, Error, Result, invalid};
use crate::text::{clip, line_start};

/// No reply's text reaches this many bytes.
pub const REPLY_BYTES: usize = 32_000;
/// The most bytes in a page's items, which leaves room for the keys around them.
pub const PAGE_BYTES: usize = 28_000;
/// How many results a search gives on a page, unless the caller says.
pub const DEFAULT_LIMIT: usize = 50;
const MOST_WARNINGS: usize = 5;

/// Lets a result leave out a key that is false, zero, empty or absent.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The keys with which every paged result ends.
#[derive(Default, Serialize)]
pub struct Paging {
    #[serde(skip_serializing_if = "is_default")]
    pub next_cursor: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub warnings: Vec<String>,
}

pub struct Pager {
    subject: u64,
    /// How many items, or bytes of text, the earlier pages had.
    pub from: usize,
    /// The most items, and the most bytes of JSON, that this page may have.
    pub limit: usize,
    pub budget: usize,
    warnings: Vec<String>,
}

fn bad_cursor() -> Error {
    invalid("`cursor` is not a `next_cursor` from an earlier reply")
}

impl Pager {
    /// Starts at a caller's `cursor`. `subject` is anything that changes whenever the listing does.
    pub fn new(cursor: Option<&str>, subject: impl Hash) -> Result<Self> {
        let mut hasher = DefaultHasher::new();
        subject.hash(&mut hasher);
        let (subject, warnings) = (hasher.finish() >> 24, Vec::new());
        let mut pager = Self { subject, from: 0, limit: usize::MAX, budget: PAGE_BYTES, warnings };
        if let Some(cursor) = cursor {
            let offset = cursor.split_once('.').and_then(|(offset, _)| offset.parse().ok());
            pager.from = offset.ok_or_else(bad_cursor)?;
            if cursor != pager.cursor(pager.from) {
                return Err(Code::Stale
                    .error("The notes or the arguments have changed since this cursor was given")
                    .suggest(["Start again without `cursor`"]));
            }
        }
        Ok(pager)
    }

    pub fn with_limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    pub fn with_warnings(self, all: &[String]) -> Self {
        Self { warnings: first_warnings(all), ..self }
    }

    fn cursor(&self, offset: usize) -> String {
        format!("{offset}.{:010x}", self.subject)
    }

    /// Ends the page. If the listing `has_more`, the cursor continues it at `next`.
    pub fn finish(self, next: usize, has_more: bool) -> Paging {
        Paging { next_cursor: has_more.then(|| self.cursor(next)), warnings: self.warnings }
    }

    /// This page of `all` items. Only those that may be on it are given to `describe`.
    pub fn items<T, R: Serialize>(
        self,
        all: impl IntoIterator<Item = T, IntoIter: Clone>,
        describe: impl FnMut(T) -> R,
    ) -> (Vec<R>, Paging) {
        let mut rest = all.into_iter().skip(self.from);
        let items = fitting(rest.clone().take(self.limit).map(describe), self.budget);
        let (next, has_more) = (self.from + items.len(), rest.nth(items.len()).is_some());
        let paging = self.finish(next, has_more && !items.is_empty());
        (items, paging)
    }

    /// The page of `text` from the byte `from`. It ends with a whole line, unless one line fills it.
    pub fn text<'a>(&self, text: &'a str) -> Result<&'a str> {
        let rest = text.get(self.from.min(text.len())..).ok_or_else(bad_cursor)?;
        let page = within(rest, self.budget);
        Ok(match line_start(page, page.len()) {
            whole_lines if whole_lines > 0 && page.len() < rest.len() => &page[..whole_lines],
            _ => page,
        })
    }
}

/// The longest start of `text` that takes at most `budget` bytes in a JSON string.
pub fn within(text: &str, budget: usize) -> &str {
    let mut used = 0;
    let overflow = text.bytes().position(|byte| {
        used += match byte {
            b'"' | b'\\' | b'\n' | b'\t' | b'\r' => 2,
            0..0x20 => 6,
            _ => 1,
        };
        used > budget
    });
    &text[..overflow.map_or(text.len(), |at| text.floor_char_boundary(at))]
}

pub fn json_bytes(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(0, |json| json.len())
}

/// The leading `items` that fit in `budget` bytes of JSON, and always the first.
pub fn fitting<T: Serialize>(items: impl IntoIterator<Item = T>, budget: usize) -> Vec<T> {
    let mut used = 0;
    let fits = |item: &T| {
        let is_first = used == 0;
        used += json_bytes(item) + 1;
        is_first || used <= budget
    };
    items.into_iter().take_while(fits).collect()
}

/// The first few of `all` warnings, and one that counts the rest.
pub fn first_warnings(all: &[String]) -> Vec<String> {
    let first = all.iter().take(MOST_WARNINGS).map(|warning| clip(warning, 500).into());
    let rest = all.len().saturating_sub(MOST_WARNINGS);
    first.chain((rest > 0).then(|| format!("And {rest} more"))).collect()
}
