//! Reading Org's time stamps, and working out the days on which they repeat.
//!
//! orgize is not used, because it rejects habits, foreign day names and one-digit hours.

use std::fmt;

use jiff::civil::{Date, DateTime, date};
use jiff::{SignedDuration, ToSpan};

/// No real stamp is longer than this. The limit keeps a line of unclosed brackets cheap.
const STAMP_BYTES: usize = 128;
/// Counts in repeaters and warnings are capped at this, which is already beyond any real date.
const MOST_UNITS: i64 = 1_000_000;

/// A day as Emacs's calendar numbers it: 1 is the first of January of the year 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Deserialize)]
pub struct Day(pub i64);

impl Day {
    /// As in Org, a month or day that is out of range carries over: February 31 is in March.
    pub fn new(year: i64, month: i64, day: i64) -> Self {
        // Years begin in March here, which puts the leap day last.
        let months = year * 12 + month - 3;
        let (year, month) = (months.div_euclid(12), months.rem_euclid(12));
        let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
        Self(365 * year + leap_days + (153 * month + 2) / 5 + day - 306)
    }

    pub fn of(date: Date) -> Self {
        Self::new(date.year().into(), date.month().into(), date.day().into())
    }

    /// This day as a date, clamped to the years 1 to 9999.
    pub fn date(self) -> Date {
        date(1, 1, 1) + (self.0.clamp(1, Self::of(Date::MAX).0) - 1).days()
    }

    fn parts(self) -> (i64, i64, i64) {
        let date = self.date();
        (date.year().into(), date.month().into(), date.day().into())
    }
}

impl fmt::Display for Day {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.date().fmt(out)
    }
}

/// A time of day, in minutes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(pub u16);

impl Time {
    /// The `H:MM` or `HH:MM` with which `text` begins, and what follows it.
    pub fn parse(text: &str) -> Option<(Self, &str)> {
        let (hour, rest) = text.split_once(':').filter(|(hour, _)| hour.len() <= 2)?;
        let (minute, rest) = rest.split_at_checked(2)?;
        Some((Self((number(hour)? * 60 + number(minute)?) as u16), rest))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:02}:{:02}", self.0 / 60, self.0 % 60)
    }
}

/// A count of hours, days, weeks, months or years. The `unit` is Org's letter for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub count: i64,
    pub unit: u8,
}

impl Interval {
    fn parse(text: &str) -> Option<(Self, &str)> {
        let (count, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        let unit = rest.bytes().next().filter(|unit| b"hdwmy".contains(unit))?;
        Some((Self { count: number(count)?, unit }, &rest[1..]))
    }

    /// Its length in days, as Org computes it for a warning period or a delay.
    pub fn days(self) -> i64 {
        let each = match self.unit {
            b'h' => 0.041667,
            b'd' => 1.0,
            b'w' => 7.0,
            b'm' => 30.4,
            _ => 365.25,
        };
        (self.count as f64 * each) as i64
    }
}

fn number(digits: &str) -> Option<i64> {
    let digit = |sum: i64, byte: u8| {
        byte.is_ascii_digit().then(|| (sum * 10 + i64::from(byte - b'0')).min(MOST_UNITS))
    };
    digits.bytes().try_fold(0, digit).filter(|_| !digits.is_empty())
}

/// The day in the `<YYYY-MM-DD` or `[YYYY-MM-DD` with which `text` begins.
fn opening_day(text: &str) -> Option<Day> {
    let [b'<' | b'[', _, _, _, _, b'-', _, _, b'-', ..] = text.as_bytes() else { return None };
    Some(Day::new(number(&text[1..5])?, number(&text[6..8])?, number(text.get(9..11)?)?))
}

/// The time stamp, range or `<%%(sexp)>` with which `text` begins, as it is written. Unlike
/// [`Timestamp::parse`], this accepts anything between the date and either closing bracket.
pub fn raw_stamp(text: &str) -> Option<&str> {
    let length = |text: &str| {
        if text.strip_prefix(['<', '['])?.starts_with("%%(") {
            return Some(text.find('>')? + 1);
        }
        opening_day(text)?;
        Some(text.find(['>', ']'])? + 1)
    };
    let first = length(text)?;
    let second = text[first..].strip_prefix("--").and_then(length).map_or(0, |len| len + 2);
    Some(&text[..first + second])
}

/// One `<…>` or `[…]` with a date in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Timestamp {
    pub active: bool,
    pub day: Day,
    /// The date does not exist as it is written, and has been carried over to `day`.
    pub overflows: bool,
    pub time: Option<Time>,
    pub end_time: Option<Time>,
    pub repeater: Option<Interval>,
    /// Whether nothing follows the repeater. The agenda repeats a plain stamp only then.
    pub ends_with_repeater: bool,
    /// A deadline's warning period, or the delay of a scheduled date.
    pub warning_or_delay: Option<Interval>,
    /// Whether the delay is of the kind `--2d`, which holds for the first repeat alone.
    pub delays_once: bool,
    /// Its length in bytes, brackets included.
    pub len: usize,
}

impl Timestamp {
    /// The stamp with which `text` begins.
    pub fn parse(text: &str) -> Option<Self> {
        let day = opening_day(text)?;
        let bytes = &text.as_bytes()[..text.len().min(STAMP_BYTES)];
        let close = if bytes[0] == b'<' { b'>' } else { b']' };
        if ![b' ', close].contains(bytes.get(11)?) {
            return None;
        }
        let end = memchr::memchr2(close, b'\n', bytes).filter(|&end| bytes[end] == close)?;
        let mut stamp = Self { active: close == b'>', day, len: end + 1, ..Self::default() };
        let (month, date) = (number(&text[6..8])?, number(&text[9..11])?);
        let is_usual = (1..=12).contains(&month) && (1..=28).contains(&date);
        stamp.overflows = !is_usual && (day.parts().1, day.parts().2) != (month, date);
        text[11..end].split(' ').for_each(|word| stamp.read_word(word));
        Some(stamp)
    }

    /// Its date and time. As in Org, 24:00 is the next midnight, and a missing time is 0:00.
    pub fn start(&self) -> Option<DateTime> {
        let time = SignedDuration::from_mins(self.time.map_or(0, |time| time.0.into()));
        DateTime::from(self.day.date()).checked_add(time).ok()
    }

    fn read_word(&mut self, word: &str) {
        self.ends_with_repeater = false;
        if let Some((time, rest)) = Time::parse(word) {
            self.time = Some(time);
            self.end_time = rest.strip_prefix('-').and_then(Time::parse).map(|(end, _)| end);
        } else if let Some((_, repeater)) = word.rsplit_once('+') {
            if let Some((interval, rest)) = Interval::parse(repeater) {
                self.repeater = self.repeater.or(Some(interval).filter(|every| every.count > 0));
                self.ends_with_repeater = rest.is_empty();
            }
        } else if let Some((before, lead)) = word.rsplit_once('-')
            && let Some((interval, "")) = Interval::parse(lead)
        {
            (self.warning_or_delay, self.delays_once) = (Some(interval), before.ends_with('-'));
        }
    }

    /// The stamp's last repeat on or before `day`, and its first repeat on or after `day`. Both are
    /// the stamp's own day if `day` is not later than that. `day_start` is
    /// `org-extend-today-until`.
    pub fn repeats_around(&self, day: Day, day_start: i64) -> (Day, Day) {
        let Some(Interval { count, unit }) = self.repeater.filter(|_| day > self.day) else {
            return (self.day, self.day);
        };
        let (before, after) = match unit {
            b'h' => {
                let hour = self.time.map_or(0, |time| i64::from(time.0 / 60));
                let late = (24 * (day.0 - self.day.0) - hour + day_start).rem_euclid(count);
                let before = if late == 0 { day.0 } else { day.0 - 1 - late / 24 };
                (Day(before), Day(day.0 + (count - late) / 24))
            }
            b'd' | b'w' => {
                let period = if unit == b'w' { 7 * count } else { count };
                let before = day.0 - (day.0 - self.day.0) % period;
                (Day(before), Day(before + period))
            }
            _ => {
                let period = if unit == b'y' { 12 * count } else { count };
                let ((year, month, date), target) = (self.day.parts(), day.parts());
                let whole = 12 * (target.0 - year) + target.1 - month - i64::from(target.2 <= date);
                let month = month + whole / period * period;
                (Day::new(year, month, date), Day::new(year, month + period, date))
            }
        };
        (if after == day { day } else { before }, if before == day { day } else { after })
    }
}
