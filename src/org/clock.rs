//! Finding CLOCK lines. As in `org-clock-sum`, the time stamps count, and the duration written
//! after them is ignored.

use std::ops::Range;

use jiff::civil::DateTime;

use super::blocks::SectionBlocks;
use super::timestamp::Timestamp;
use crate::text::{BLANKS, LazyRegex, NodeIndex, Outline, lazy_regex, line_end};

static WORD: LazyRegex = lazy_regex!("(?i-u)CLOCK:");
static DURATION: LazyRegex = lazy_regex!(r"^=>[ \t]+([0-9]{1,9}):([0-9]{1,9})");

/// What a CLOCK line records. Times are local ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClockTime {
    Open(DateTime),
    Closed(DateTime, DateTime),
    /// `CLOCK: => 1:30`, in minutes.
    Undated(i64),
}

impl ClockTime {
    pub fn start(self) -> Option<DateTime> {
        match self {
            Self::Open(start) | Self::Closed(start, _) => Some(start),
            Self::Undated(_) => None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Clock {
    /// The headline that it is under.
    pub heading: NodeIndex,
    /// Where its line begins.
    pub offset: usize,
    pub time: ClockTime,
}

/// Reads `text`, which is what follows `CLOCK:`.
fn read_time(text: &str) -> Option<ClockTime> {
    if let Some(found) = DURATION.captures(text) {
        let (hours, minutes): (i64, i64) = (found[1].parse().ok()?, found[2].parse().ok()?);
        return Some(ClockTime::Undated(hours * 60 + minutes));
    }
    let inactive = |text| Timestamp::parse(text).filter(|stamp| !stamp.active);
    let first = inactive(text)?;
    if first.len == text.len() {
        return Some(ClockTime::Open(first.start()?));
    }
    let last = inactive(text[first.len..].strip_prefix('-')?.trim_start_matches('-'))?;
    Some(ClockTime::Closed(first.start()?, last.start()?))
}

/// The clocks in `range` of `text`, except those above the first headline or in verbatim blocks.
pub fn find<'a>(
    text: &'a str,
    outline: &'a Outline,
    range: Range<usize>,
) -> impl Iterator<Item = Clock> + 'a {
    let mut blocks = SectionBlocks::new(text, outline);
    WORD.find_iter(&text[range.clone()]).filter_map(move |word| {
        let at = range.start + word.start();
        let before = text[..at].trim_end_matches(BLANKS);
        let heading = outline.node_at(at);
        if !heading.is_heading() || !before.ends_with('\n') {
            return None;
        }
        let time = read_time(text[at + word.len()..line_end(text, at)].trim_ascii())?;
        (!blocks.at(at).is_verbatim(at)).then_some(Clock { heading, offset: before.len(), time })
    })
}
