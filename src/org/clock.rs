//! CLOCK lines, read as `org-clock-sum` reads them: the stamps count, and the
//! duration after them does not.

use std::ops::Range;
use std::sync::LazyLock;

use jiff::SignedDuration;
use jiff::civil::DateTime;
use regex::Regex;

use super::blocks::{self, Blocks};
use super::timestamp::Timestamp;
use crate::text::{BLANKS, NodeIndex, Outline, line_end};

static WORD: LazyLock<Regex> = LazyLock::new(|| pattern("(?i-u)CLOCK:"));
static DURATION: LazyLock<Regex> = LazyLock::new(|| pattern(r"^=>[ \t]+([0-9]{1,9}):([0-9]{1,9})"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// What a CLOCK line records. Times are local ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interval {
    Open(DateTime),
    Closed(DateTime, DateTime),
    /// `CLOCK: => 1:30`, in minutes.
    Undated(i64),
}

impl Interval {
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
    pub interval: Interval,
}

/// The stamp that `text` begins with, and the rest. As in Org, 24:00 is the next midnight.
fn stamp(text: &str) -> Option<(DateTime, &str)> {
    let stamp = Timestamp::parse(text).filter(|stamp| !stamp.active)?;
    let time = SignedDuration::from_mins(stamp.time.map_or(0, |time| time.0.into()));
    Some((DateTime::from(stamp.day.date()).checked_add(time).ok()?, &text[stamp.len..]))
}

fn interval(text: &str) -> Option<Interval> {
    if let Some((_, [hours, minutes])) = DURATION.captures(text).map(|found| found.extract()) {
        return Some(Interval::Undated(
            hours.parse::<i64>().ok()? * 60 + minutes.parse::<i64>().ok()?,
        ));
    }
    let (start, rest) = stamp(text)?;
    if rest.is_empty() {
        return Some(Interval::Open(start));
    }
    let (end, _) = stamp(rest.strip_prefix('-')?.trim_start_matches('-'))?;
    Some(Interval::Closed(start, end))
}

/// The clocks in `range` of `text`, but for those above the first headline or in verbatim blocks.
pub fn find<'a>(
    text: &'a str,
    outline: &'a Outline,
    range: Range<usize>,
) -> impl Iterator<Item = Clock> + 'a {
    let mut scanned: (Option<NodeIndex>, Blocks) = Default::default();
    WORD.find_iter(&text[range.clone()]).filter_map(move |word| {
        let at = range.start + word.start();
        let before = text[..at].trim_end_matches(BLANKS);
        let heading =
            Some(outline.node_at(at)).filter(|node| node.is_heading() && before.ends_with('\n'))?;
        let interval = interval(text[at + word.len()..line_end(text, at)].trim_ascii())?;
        if scanned.0 != Some(heading) {
            let section = &outline[heading];
            scanned = (Some(heading), blocks::scan(text, section.line_end..section.own_end));
        }
        (!scanned.1.is_verbatim(at)).then_some(Clock { heading, offset: before.len(), interval })
    })
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;
    use crate::org::{Config, parse};

    #[test]
    fn reads_each_form_and_skips_what_is_no_clock() {
        let text = "CLOCK: => 9:00\n* A\n  CLOCK: [2031-03-04 mar. 9:05]\n\
            clock: [2031-03-04 Tue 23:00]--[2031-03-04 Tue 24:00] =>  7:77\nCLOCK: => 1:30\n\
            See CLOCK: => 2:00\nCLOCK: [soon]\n#+begin_example\nCLOCK: => 3:00\n#+end_example\n";
        let (outline, _) = parse(text, &Config::default(), &mut ());
        let found: Vec<_> =
            find(text, &outline, 0..text.len()).map(|clock| clock.interval).collect();
        let day = date(2031, 3, 4);
        let midnight = date(2031, 3, 5).at(0, 0, 0, 0);
        assert_eq!(
            found,
            [
                Interval::Open(day.at(9, 5, 0, 0)),
                Interval::Closed(day.at(23, 0, 0, 0), midnight),
                Interval::Undated(90)
            ]
        );
    }
}
