//! The time in Emacs, and the dates that callers give.

use jiff::Span;
use jiff::civil::Date;

pub use crate::editor::settings::Today;
use crate::error::{Result, invalid};
use crate::org::timestamp::{Day, Timestamp};

impl Today {
    /// The day that `text`, the value of `argument`, stands for.
    pub fn read(&self, argument: &str, text: &str) -> Result<Day> {
        let text = text.trim();
        let shifted = |span: Span| self.day.date().checked_add(span).ok();
        let date = match text.to_ascii_lowercase().as_str() {
            "today" => Some(self.day.date()),
            "tomorrow" => shifted(Span::new().days(1)),
            "yesterday" => shifted(Span::new().days(-1)),
            offset if offset.starts_with(['+', '-']) => span(offset).and_then(shifted),
            _ if Timestamp::parse(text).is_some() => text[1..11].parse().ok(),
            _ => text.split(['T', ' ']).next().and_then(|date| date.parse::<Date>().ok()),
        };
        date.filter(|date| date.year() > 0).map(Day::of).ok_or_else(|| {
            invalid(format!("`{argument}` is no date: {text}")).suggest([
                self.day.to_string().as_str(),
                "today",
                "-7d",
                "+2w",
            ])
        })
    }
}

fn span(offset: &str) -> Option<Span> {
    let count = offset.trim_end_matches(char::is_alphabetic);
    let (unit, count) = (&offset[count.len()..], count.parse::<i64>().ok()?);
    match unit {
        "" | "d" => Span::new().try_days(count).ok(),
        "w" => Span::new().try_weeks(count).ok(),
        "m" => Span::new().try_months(count).ok(),
        "y" => Span::new().try_years(count).ok(),
        _ => None,
    }
}
