//! The Tasks plugin's rules of recurrence, such as `every 2 weeks on Friday when done`.

use jiff::Span;
use jiff::civil::{Date, Weekday};

use crate::dates::{self, MONTHS};
use crate::error::{Error, Result, invalid};
use crate::text::{LazyRegex, clip, lazy_regex, strip_prefix_ignore_case};

/// A rule that names its days is given up on after so many days without one.
const SEARCHED_DAYS: usize = 100 * 366;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Unit {
    Day,
    Week,
    Month,
    Year,
}

/// One of the days that a rule names. A negative count is from the end of the month.
#[derive(Clone, Copy, Debug)]
enum On {
    Weekday(Weekday),
    DayOfMonth(i8),
    NthWeekday(i8, Weekday),
}

impl On {
    fn holds(self, day: Date) -> bool {
        let from_end = day.day() - day.days_in_month() - 1;
        match self {
            Self::Weekday(weekday) => day.weekday() == weekday,
            Self::DayOfMonth(nth) => nth == day.day() || nth == from_end,
            Self::NthWeekday(nth, weekday) => {
                day.weekday() == weekday && [(day.day() + 6) / 7, (from_end - 6) / 7].contains(&nth)
            }
        }
    }
}

#[derive(Debug)]
pub struct Rule {
    text: String,
    interval: i32,
    unit: Unit,
    months: Vec<i8>,
    days: Vec<On>,
    when_done: bool,
}

fn month(word: &str) -> Option<i8> {
    let is_named = |name: &&str| word.len() > 2 && strip_prefix_ignore_case(name, word).is_some();
    MONTHS.iter().zip(1..).find_map(|(name, number)| is_named(name).then_some(number))
}

fn ordinal(word: &str) -> Option<i8> {
    let spelled = ["first", "second", "third", "fourth", "fifth"].into_iter().zip(1..);
    let number = || ["st", "nd", "rd", "th"].iter().find_map(|end| word.strip_suffix(end));
    let nth = spelled.into_iter().find(|(name, _)| *name == word).map(|(_, nth)| nth);
    nth.or_else(|| number()?.parse().ok()).filter(|nth| (1..=31).contains(nth))
}

/// The days in a list such as `Tuesday, Friday`, `the 1st and 24th` or `the 2nd last Friday`.
fn named_days(list: &str) -> Option<Vec<On>> {
    let (mut days, mut words) = (Vec::new(), items(list).peekable());
    while let Some(word) = words.next() {
        let nth = match (word, dates::weekday(word)) {
            (",", _) => continue,
            ("weekday" | "weekdays", _) => {
                days.extend(Weekday::Monday.cycle_forward().take(5).map(On::Weekday));
                continue;
            }
            (_, Some(weekday)) => {
                days.push(On::Weekday(weekday));
                continue;
            }
            ("last", _) => -1,
            _ => ordinal(word)? * words.next_if_eq(&"last").map_or(1, |_| -1),
        };
        words.next_if_eq(&"day");
        let weekday = words.next_if(|word| dates::weekday(word).is_some()).and_then(dates::weekday);
        days.push(weekday.map_or(On::DayOfMonth(nth), |weekday| On::NthWeekday(nth, weekday)));
    }
    // The plugin takes `the 1st and 3rd Monday` for a 1st that is also a third Monday.
    let first = std::mem::discriminant(days.first()?);
    days.iter().all(|day| std::mem::discriminant(day) == first).then_some(days)
}

/// The words of a list, with a comma for each `and` and without `the`.
fn items(list: &str) -> impl Iterator<Item = &str> {
    let words = list.split_whitespace().filter(|word| *word != "the");
    words.map(|word| if word == "and" { "," } else { word })
}

impl Rule {
    /// Whether `text` is meant as a rule. Every rule begins with `every`.
    pub fn is_meant(text: &str) -> bool {
        strip_prefix_ignore_case(text, "every").is_some()
    }

    pub fn parse(text: &str) -> Result<Self> {
        Self::read(text).ok_or_else(|| {
            invalid(format!("The recurrence `{}` cannot be followed", clip(text, 200))).suggest([
                "every 3 days, every weekday, every 2 weeks on Tuesday, Friday",
                "every month, every month on the 1st, every month on the last Friday",
                "every year, every January on the 15th, or any of these with `when done`",
            ])
        })
    }

    fn read(text: &str) -> Option<Self> {
        static RULE: LazyRegex =
            lazy_regex!(r"^every (?:([1-9][0-9]{0,3}) )?(.+?)(?: on (.+?))?( when done)?$");
        let words = crate::text::single_spaced(&text.to_lowercase().replace(',', " , "));
        let found = RULE.captures(&words)?;
        let (count, on) = (found.get(1), found.get(3).map(|on| on.as_str()));
        let mut days = on.map_or(Some(Vec::new()), named_days)?;
        let mut months = Vec::new();
        let unit = match &found[2] {
            "day" | "days" if on.is_none() => Unit::Day,
            "week" | "weeks" => Unit::Week,
            "month" | "months" => Unit::Month,
            "year" | "years" if on.is_none() => Unit::Year,
            _ if count.is_some() => return None,
            list if items(list).next().and_then(month).is_some() => {
                months =
                    items(list).filter(|word| *word != ",").map(month).collect::<Option<_>>()?;
                Unit::Year
            }
            list if on.is_none() => {
                days = named_days(list)?;
                Unit::Week
            }
            _ => return None,
        };
        if unit == Unit::Week && !days.iter().all(|day| matches!(day, On::Weekday(_))) {
            return None;
        }
        let interval = count.map_or(Some(1), |count| count.as_str().parse().ok())?;
        Some(Self {
            text: text.into(),
            interval,
            unit,
            months,
            days,
            when_done: found.get(4).is_some(),
        })
    }

    /// The day of the next occurrence of a task that was planned for `planned`, and is `done` then.
    pub fn next(&self, planned: Date, done: Date) -> Result<Date> {
        let (from, span) = (if self.when_done { done } else { planned }, Span::new());
        if self.days.is_empty() && self.months.is_empty() {
            // Where that day does not exist, both jiff and the plugin take the month's last.
            let step = match self.unit {
                Unit::Day => span.days(self.interval),
                Unit::Week => span.weeks(self.interval),
                Unit::Month => span.months(self.interval),
                Unit::Year => span.years(self.interval),
            };
            return from.checked_add(step).map_err(|_| self.never());
        }
        let own_day = [On::DayOfMonth(from.day())];
        let days = if self.days.is_empty() { &own_day } else { &self.days[..] };
        let is_next = |&(elapsed, day): &(usize, Date)| {
            let periods = match self.unit {
                // Weeks begin on Monday.
                Unit::Week => {
                    (elapsed as i32 + i32::from(from.weekday().to_monday_zero_offset())) / 7
                }
                _ => {
                    12 * i32::from(day.year() - from.year()) + i32::from(day.month() - from.month())
                }
            };
            periods % self.interval == 0
                && (self.months.is_empty() || self.months.contains(&day.month()))
                && days.iter().any(|on| on.holds(day))
        };
        let mut later = from.series(span.days(1)).enumerate().skip(1).take(SEARCHED_DAYS);
        later.find(is_next).map(|(_, day)| day).ok_or_else(|| self.never())
    }

    pub(super) fn never(&self) -> Error {
        invalid(format!("The recurrence `{}` has no next day", clip(&self.text, 200)))
    }
}
