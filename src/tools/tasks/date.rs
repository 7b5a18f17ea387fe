//! The dates that callers may give. Org takes anything that it cannot read for
//! today, so only what passes here reaches it; what a relative date means is Org's to say.

use std::sync::LazyLock;

use jiff::civil::{self, DateTime};
use jiff::tz::TimeZone;
use regex::Regex;

use crate::editor::commands::PlannedDate;
use crate::error::{Error, Result, invalid};
use crate::index::Workspace;
use crate::text::clip;

const WEEKDAY: &str =
    "mon(?:day)?|tue(?:sday)?|wed(?:nesday)?|thu(?:rsday)?|fri(?:day)?|sat(?:urday)?|sun(?:day)?";
const TIME: &str = "[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\\.[0-9]+)?)?(?: ?[ap]m)?|[0-9]{1,2} ?[ap]m";

/// Matches in lower case, with a space after each word.
static GRAMMAR: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = format!(
        r"^(?:(?<iso>[1-9][0-9]{{3}}-[0-9]{{1,2}}-[0-9]{{1,2}})(?:t| (?:(?<name>[^ 0-9+.-][^ 0-9]*) )?)|(?<relative>(?:\+\+?|--?)(?:[0-9]{{1,4}}[hdw]?|[0-9]{{1,2}}y|[0-9]{{1,3}}m)|(?:[+-][0-9]{{0,2}})?(?:{WEEKDAY})|today|tomorrow|yesterday|now|\.) )?(?:(?<time>{TIME})(?:--?(?<until>{TIME}))? )?(?<cookies>(?:(?:[.+]?\+[0-9]{{1,4}}[hdwmy](?:/[0-9]{{1,4}}[hdwmy])?|--?[0-9]{{1,4}}[hdwmy]) ){{0,2}})$"
    );
    Regex::new(&pattern).expect("a valid pattern")
});

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Date {
    /// ISO, or one of Org's relative forms. Absent when only a time was given.
    day: Option<String>,
    time: Option<civil::Time>,
    until: Option<civil::Time>,
    repeater: Option<String>,
    warning: Option<String>,
}

fn not_a_date(name: &str, text: &str) -> Error {
    invalid(format!("`{name}` is not a date: {}", clip(text, 80))).suggest([
        "2031-03-04",
        "2031-03-04 10:00-11:30",
        "2031-03-04 +1w -2d (with repeater and warning)",
        "+3d",
        "fri 9:00",
    ])
}

fn time_of_day(text: &str) -> Option<civil::Time> {
    let mut numbers = text.trim_end_matches(['a', 'p', 'm', ' ']).split(':').map(str::parse::<i8>);
    let (hour, minute) = (numbers.next()?.ok()?, numbers.next().unwrap_or(Ok(0)).ok()?);
    let hour = match text.strip_suffix('m') {
        None => hour,
        Some(_) if !(1..=12).contains(&hour) => return None,
        Some(rest) => hour % 12 + if rest.ends_with('p') { 12 } else { 0 },
    };
    civil::Time::new(hour, minute, 0, 0).ok()
}

fn iso_day(text: &str) -> Option<String> {
    let parts: Vec<i16> = text.split('-').filter_map(|part| part.parse().ok()).collect();
    let [year, month, day] = parts[..] else { return None };
    Some(civil::Date::new(year, month as i8, day as i8).ok()?.to_string())
}

fn relative_day(text: &str) -> Option<String> {
    Some(match text {
        "today" | "." => "+0d".into(),
        "tomorrow" => "+1d".into(),
        "yesterday" => "-1d".into(),
        "now" => "+0h".into(),
        _ if text.ends_with(|c: char| c.is_ascii_digit()) => format!("{text}d"),
        _ if text.ends_with('h') && text[1..].starts_with(['+', '-']) => return None,
        _ => text.into(),
    })
}

/// The repeater and the warning among the `words` of a stamp.
fn cookies<'a>(words: impl Iterator<Item = &'a str> + Clone) -> [Option<String>; 2] {
    [&['+', '.'][..], &['-']]
        .map(|marks| words.clone().find(|word| word.starts_with(marks)).map(String::from))
}

impl Date {
    /// Reads the argument `name`.
    pub(super) fn parse(name: &str, text: &str) -> Result<Self> {
        Self::read(text.trim()).ok_or_else(|| not_a_date(name, text))
    }

    /// Reads the argument `name`, for which a repeater or a range of times would mean nothing.
    pub(super) fn moment(name: &str, text: &str) -> Result<Self> {
        let date = Self::parse(name, text)?;
        if date.repeats() || date.until.is_some() {
            return Err(invalid(format!("`{name}` is one moment, with no repeater or end time")));
        }
        Ok(date)
    }

    /// Reads the argument `name`, a moment that has been: a weekday is the latest one, today included.
    pub(super) fn past(workspace: &Workspace, name: &str, text: &str) -> Result<Self> {
        let mut date = Self::moment(name, text)?;
        if let Some(weekday) = date.day.as_deref().and_then(weekday) {
            let today = Self::parse(name, "today")?.resolve(workspace)?;
            date.day = Some(format!("-{}d", today.weekday().since(weekday)));
        }
        Ok(date)
    }

    fn read(text: &str) -> Option<Self> {
        if let Ok(instant) = text.parse::<jiff::Timestamp>()
            && text.contains(['T', 't'])
        {
            let local = TimeZone::system().to_datetime(instant);
            return Self::read(&shown(local));
        }
        let inside = |open, close| text.strip_prefix(open)?.strip_suffix(close);
        let stamp = inside('<', '>').or_else(|| inside('[', ']'));
        let words = stamp.unwrap_or(text).split_whitespace();
        let spaced: String = words.flat_map(|word| [word, " "]).collect::<String>().to_lowercase();
        let found = GRAMMAR.captures(&spaced)?;
        let part = |name: &str| found.name(name).map(|part| part.as_str());
        // Only a copied stamp has its day's name in any language.
        if stamp.is_none() && part("name").is_some_and(|name| weekday(name).is_none()) {
            return None;
        }
        let day = match (part("iso"), part("relative")) {
            (Some(iso), _) => Some(iso_day(iso)?),
            (_, Some(relative)) => Some(relative_day(relative)?),
            _ => None,
        };
        let time = |name| part(name).map_or(Some(None), |text| time_of_day(text).map(Some));
        let given = found["cookies"].split_whitespace();
        let [repeater, warning] = cookies(given.clone());
        let date = Self { day, time: time("time")?, until: time("until")?, repeater, warning };
        let sound = given.count() == date.repeater.iter().chain(&date.warning).count()
            && (date.day.is_some() || date.time.is_some())
            && !(date.counts_hours() && date.time.is_some())
            && date.until.is_none_or(|until| date.time <= Some(until));
        sound.then_some(date)
    }

    fn counts_hours(&self) -> bool {
        self.day.as_ref().is_some_and(|day| day.ends_with('h'))
    }

    pub(super) fn has_time(&self) -> bool {
        self.time.is_some() || self.counts_hours()
    }

    pub(super) fn repeats(&self) -> bool {
        self.repeater.is_some() || self.warning.is_some()
    }

    /// This date, on `day` if it is no more than a time.
    pub(super) fn or_on(self, day: civil::Date) -> Self {
        Self { day: self.day.or_else(|| Some(day.to_string())), ..self }
    }

    /// Its day and times, as `org-read-date` takes them.
    pub(super) fn input(&self) -> String {
        let part = |mark, time: Option<civil::Time>| {
            time.map(|time| format!("{mark}{}", time.strftime("%H:%M"))).unwrap_or_default()
        };
        let day = self.day.as_deref().unwrap_or("+0d");
        format!("{day}{}{}", part(' ', self.time), part('-', self.until))
    }

    /// The local time that Org reads in it.
    pub(super) fn resolve(&self, workspace: &Workspace) -> Result<DateTime> {
        local_time(&workspace.editor.resolve_date(&self.input())?)
    }

    /// This date as the successor of the stamp `old`, whose repeater and warning stay unless it has its own.
    pub(super) fn replacing(&self, old: Option<&str>) -> Result<PlannedDate> {
        let old = old.filter(|old| !old.starts_with("<%%")).unwrap_or_default();
        let [repeater, warning] =
            cookies(old.split(['>', ']']).take(1).flat_map(|old| old.split(' ')));
        let repeater = self.repeater.clone().or(repeater);
        if repeater.as_ref().is_some_and(|repeater| repeater.ends_with('h')) && !self.has_time() {
            return Err(invalid("A date that repeats by the hour needs a time of day"));
        }
        let cookies: Vec<String> =
            repeater.into_iter().chain(self.warning.clone().or(warning)).collect();
        Ok(PlannedDate {
            date: Some(self.input()),
            cookies: (!cookies.is_empty()).then(|| cookies.join(" ")),
        })
    }
}

fn weekday(word: &str) -> Option<civil::Weekday> {
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
        .iter()
        .zip(civil::Weekday::Monday.cycle_forward())
        .find_map(|(name, day)| (word.len() > 2 && name.starts_with(word)).then_some(day))
}

/// A time as replies have it, and as Org reads it.
pub(super) fn shown(time: DateTime) -> String {
    time.strftime("%Y-%m-%d %H:%M").to_string()
}

/// A time as Lisp gives it.
pub(super) fn local_time(text: &str) -> Result<DateTime> {
    text.parse().map_err(|_| invalid(format!("{text} is out of the range of dates")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_people_write() {
        for (text, input, cookies) in [
            ("2031-3-4", "2031-03-04", None),
            ("2031-03-04T09:05:30", "2031-03-04 09:05", None),
            (
                " <2031-03-04 mar. 9:00-10:30 .+2d/4d -1d> ",
                "2031-03-04 09:00-10:30",
                Some(".+2d/4d -1d"),
            ),
            ("2031-03-04 Tuesday 3pm -2d ++1w", "2031-03-04 15:00", Some("++1w -2d")),
            ("+3", "+3d", None),
            ("+1w", "+1w", None),
            ("+1w +1w", "+1w", Some("+1w")),
            ("Fri 12am", "fri 00:00", None),
            ("-2tue", "-2tue", None),
            ("tomorrow 10:00", "+1d 10:00", None),
            ("10:00", "+0d 10:00", None),
        ] {
            let change = Date::parse("date", text).unwrap().replacing(None).unwrap();
            assert_eq!(
                (change.date.as_deref(), change.cookies.as_deref()),
                (Some(input), cookies),
                "{text}"
            );
        }
    }

    #[test]
    fn refuses_what_org_would_take_for_today() {
        for text in [
            "",
            "not a date",
            "2031-02-30",
            "2031-13-01",
            "2031-03-04 25:00",
            "2031-03-04 soon",
            "2031-03-04 now",
            "2031-03-04 +1w +2w",
            "2031-03-04 11:00-10:00",
            "13pm",
            "+3x",
            "friyay",
            ".+1d",
            "+2h 10:00",
            "<%%(diary-float t 4 2)>",
            "31-03-04",
            "2031-03-04\n* A",
            "2031-03-04T",
        ] {
            assert!(Date::parse("date", text).is_err(), "{text}");
        }
    }

    #[test]
    fn keeps_the_old_repeater_and_warning_unless_replaced() {
        let old = Some("<2031-01-01 Wed 10:00-11:00 .+2d/4d -3d>");
        let cookies =
            |text| Date::parse("date", text).unwrap().replacing(old).unwrap().cookies.unwrap();
        assert_eq!(cookies("fri"), ".+2d/4d -3d");
        assert_eq!(cookies("fri +1w"), "+1w -3d");
        assert_eq!(cookies("fri -1d"), ".+2d/4d -1d");
    }
}
