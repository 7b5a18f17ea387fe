//! The one grammar for the dates that callers give, such as `2031-03-04 10:00`, `+3d` and `fri`.
//!
//! Org treats a date that it cannot parse as today, so every date is validated here first.

use jiff::Span;
use jiff::civil::{self, DateTime, Weekday};
use jiff::tz::TimeZone;

use crate::error::{Error, Result, invalid};
use crate::text::{LazyRegex, clip, lazy_regex};

const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
pub const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// It is matched against the text in lower case, with a space after each word.
static GRAMMAR: LazyRegex = lazy_regex!({
    let time = r"\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?|\d{1,2} ?[ap]m";
    let iso = r"(?<iso>\d{4}-\d\d?-\d\d?|\d{8})(?:t| (?:(?<name>[^ 0-9+.-][^ 0-9]*) )?)";
    let relative = r"(?:(?<sign>\+\+?|--?)(?<count>\d{1,7})?)?(?<word>[a-z]+|\.)? ";
    let cookie = r"[.+]?\+\d{1,4}[hdwmy](?:/\d{1,4}[hdwmy])?|--?\d{1,4}[hdwmy]";
    let times = format!("(?<time>{time})(?:--?(?<until>{time}))? ");
    let pattern =
        format!("^(?:{iso}|{relative})?(?:{times})?(?<cookies>(?:(?:{cookie}) ){{0,2}})$");
    pattern.replace(r"\d", "[0-9]")
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum DaySpec {
    Fixed(civil::Date),
    /// So many hours, days, weeks, months or years from now, by Org's letter for the unit.
    Offset(i32, char),
    /// The first, second or a later such weekday after today, or before it if the count is negative.
    Weekday(i32, Weekday),
}

#[derive(Debug, PartialEq, Eq)]
pub struct Date {
    /// Absent when only a time was given.
    day: Option<DaySpec>,
    /// How the day was signed. Org counts `++` and `--` from the date that is being replaced.
    sign: String,
    time: Option<civil::Time>,
    until: Option<civil::Time>,
    repeater: Option<String>,
    warning: Option<String>,
}

fn not_a_date(name: &str, text: &str) -> Error {
    invalid(format!("`{name}` is not a date: {}", clip(text, 80)))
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

/// The weekday that begins with `word`, which is in lower case.
pub fn weekday(word: &str) -> Option<Weekday> {
    let mut days = WEEKDAYS.iter().zip(Weekday::Monday.cycle_forward());
    days.find_map(|(name, day)| (word.len() > 2 && name.starts_with(word)).then_some(day))
}

fn fixed_day(text: &str) -> Option<DaySpec> {
    let date = civil::Date::strptime(if text.contains('-') { "%Y-%m-%d" } else { "%Y%m%d" }, text);
    date.ok().filter(|date| date.year() > 0).map(DaySpec::Fixed)
}

fn relative_day(sign: &str, count: Option<i32>, word: &str) -> Option<DaySpec> {
    let signed = |count: i32| if sign.starts_with('-') { -count } else { count };
    Some(match (sign.len(), count, word) {
        (0, None, "today" | ".") => DaySpec::Offset(0, 'd'),
        (0, None, "tomorrow") => DaySpec::Offset(1, 'd'),
        (0, None, "yesterday") => DaySpec::Offset(-1, 'd'),
        (0, None, "now") => DaySpec::Offset(0, 'h'),
        (1, Some(count), "h") | (1.., Some(count), "" | "d" | "w" | "m" | "y") => {
            DaySpec::Offset(signed(count), word.chars().next().unwrap_or('d'))
        }
        (0 | 1, None, _) | (1, Some(..100), _) => {
            DaySpec::Weekday(signed(count.unwrap_or(1).max(1)), weekday(word)?)
        }
        _ => return None,
    })
}

/// The repeater and the warning among the `words` of a time stamp.
fn cookies<'a>(words: impl Iterator<Item = &'a str> + Clone) -> [Option<String>; 2] {
    [&['+', '.'][..], &['-']]
        .map(|marks| words.clone().find(|word| word.starts_with(marks)).map(String::from))
}

impl Date {
    /// Reads `text`, the value of the argument `name`.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        let repeating = "2031-03-04 +1w -2d (with repeater and warning)";
        let examples = ["2031-03-04", "2031-03-04 10:00-11:30", repeating, "+3d", "fri 9:00"];
        Self::read(text.trim()).ok_or_else(|| not_a_date(name, text).suggest(examples))
    }

    /// Like [`Self::parse`], for an argument in which a repeater or an end time would mean nothing.
    pub fn moment(name: &str, text: &str) -> Result<Self> {
        let examples = ["2031-03-04", "2031-03-04 10:00", "yesterday", "-3d", "fri", "-fri"];
        let date =
            Self::read(text.trim()).ok_or_else(|| not_a_date(name, text).suggest(examples))?;
        if date.repeats() || date.until.is_some() {
            return Err(invalid(format!("`{name}` is one moment, with no repeater or end time")));
        }
        Ok(date)
    }

    /// The moment in `text`, if that names its day in full, as a value in a note does.
    pub fn fixed(text: &str) -> Option<DateTime> {
        let date = Self::read(text.trim())?;
        let Some(DaySpec::Fixed(day)) = date.day else { return None };
        Some(day.to_datetime(date.time.unwrap_or_default()))
    }

    fn read(text: &str) -> Option<Self> {
        if let Ok(instant) = text.parse::<jiff::Timestamp>()
            && text.contains(['T', 't'])
        {
            return Self::read(&format(local_zone().to_datetime(instant)));
        }
        let inside = |open, close| text.strip_prefix(open)?.strip_suffix(close);
        let stamp = inside('<', '>').or_else(|| inside('[', ']'));
        let words = stamp.unwrap_or(text).split_whitespace();
        let spaced: String = words.flat_map(|word| [word, " "]).collect::<String>().to_lowercase();
        let found = GRAMMAR.captures(&spaced)?;
        let part = |name: &str| found.name(name).map(|part| part.as_str());
        // Only a copied time stamp may have its day's name in any language.
        if stamp.is_none() && part("name").is_some_and(|name| weekday(name).is_none()) {
            return None;
        }
        let sign = part("sign").unwrap_or_default();
        let count = part("count").and_then(|count| count.parse().ok());
        let day = match (part("iso"), count, part("word")) {
            (Some(iso), ..) => Some(fixed_day(iso)?),
            (_, None, None) if sign.is_empty() => None,
            (_, _, word) => Some(relative_day(sign, count, word.unwrap_or_default())?),
        };
        let time = |name| part(name).map_or(Some(None), |text| time_of_day(text).map(Some));
        let given = found["cookies"].split_whitespace();
        let [repeater, warning] = cookies(given.clone());
        let (time, until) = (time("time")?, time("until")?);
        let date = Self { day, sign: sign.into(), time, until, repeater, warning };
        let is_valid = given.count() == date.repeater.iter().chain(&date.warning).count()
            && (day.is_some() || time.is_some())
            && !(date.counts_hours() && time.is_some())
            && until.is_none_or(|until| time <= Some(until));
        is_valid.then_some(date)
    }

    pub fn counts_hours(&self) -> bool {
        matches!(self.day, Some(DaySpec::Offset(_, 'h')))
    }

    pub fn has_time(&self) -> bool {
        self.time.is_some() || self.counts_hours()
    }

    pub fn repeats(&self) -> bool {
        self.repeater.is_some() || self.warning.is_some()
    }

    pub fn repeater(&self) -> Option<&str> {
        self.repeater.as_deref()
    }

    pub fn has_warning(&self) -> bool {
        self.warning.is_some()
    }

    /// Whether it is counted from the date that it replaces, as `++3d` is.
    pub fn counts_from_old(&self) -> bool {
        self.sign.len() == 2
    }

    /// If it has no time of day, gives it the times of the time stamp `old`.
    pub fn with_time_of(self, old: &str) -> Self {
        static TIMES: LazyRegex =
            lazy_regex!(r"^<[0-9][^>]*? ([0-9]{1,2}:[0-9]{2})(?:-([0-9]{1,2}:[0-9]{2}))?");
        let Some(found) = TIMES.captures(old).filter(|_| !self.has_time()) else { return self };
        let [time, until] = [1, 2].map(|group| time_of_day(found.get(group)?.as_str()));
        Self { time, until, ..self }
    }

    /// If only a time was given, uses `day` as the date.
    pub fn or_on(self, day: civil::Date) -> Self {
        Self { day: self.day.or(Some(DaySpec::Fixed(day))), ..self }
    }

    /// This date as one in the past, where a plain weekday is the latest one, `today` included.
    pub fn in_the_past(self, today: civil::Date) -> Self {
        let Some(DaySpec::Weekday(_, weekday)) = self.day.filter(|_| self.sign.is_empty()) else {
            return self;
        };
        Self { day: Some(DaySpec::Offset(-i32::from(today.weekday().since(weekday)), 'd')), ..self }
    }

    /// The day that it falls on, as Org would count it from `now`.
    pub fn day(&self, now: DateTime) -> Result<civil::Date> {
        let (today, span) = (now.date(), Span::new());
        // As in Org, a month after 31 January runs on into March.
        let months = |count: i32| {
            let first = today.first_of_month().checked_add(span.try_months(count)?)?;
            first.checked_add(span.days(today.day() - 1))
        };
        let day = match self.day.unwrap_or(DaySpec::Fixed(today)) {
            DaySpec::Fixed(day) => Ok(day),
            DaySpec::Weekday(nth, weekday) => today.nth_weekday(nth, weekday),
            DaySpec::Offset(count, 'h') => now.checked_add(span.hours(count)).map(DateTime::date),
            DaySpec::Offset(count, 'm') => months(count),
            DaySpec::Offset(count, 'y') => months(12 * count),
            DaySpec::Offset(count, unit) => span
                .try_days(if unit == 'w' { 7 * count } else { count })
                .and_then(|days| today.checked_add(days)),
        };
        day.ok().filter(|day| day.year() > 0).ok_or_else(out_of_range)
    }

    /// Its day and times, as `org-read-date` takes them. That needs a year of four digits.
    pub fn for_org(&self) -> Result<String> {
        if self.day(local_zone().to_datetime(jiff::Timestamp::now()))?.year() < 1000 {
            return Err(out_of_range());
        }
        let day = match self.day.unwrap_or(DaySpec::Offset(0, 'd')) {
            DaySpec::Fixed(day) => day.to_string(),
            DaySpec::Offset(count, unit) => {
                format!("{}{count:+}{unit}", self.sign.get(1..).unwrap_or_default())
            }
            DaySpec::Weekday(nth, weekday) => {
                let count = if self.sign.is_empty() { String::new() } else { format!("{nth:+}") };
                count + &WEEKDAYS[weekday as usize - 1][..3]
            }
        };
        let part = |mark, time: Option<civil::Time>| {
            time.map(|time| format!("{mark}{}", time.strftime("%H:%M"))).unwrap_or_default()
        };
        Ok(format!("{day}{}{}", part(' ', self.time), part('-', self.until)))
    }

    /// Its repeater and warning. Where it has none, those of the time stamp `old` stay.
    pub fn cookies_replacing(&self, old: Option<&str>) -> Result<Option<String>> {
        let old = old.filter(|old| !old.starts_with("<%%")).unwrap_or_default();
        let [repeater, warning] =
            cookies(old.split(['>', ']']).take(1).flat_map(|old| old.split(' ')));
        let repeater = self.repeater.clone().or(repeater);
        if repeater.as_ref().is_some_and(|repeater| repeater.ends_with('h')) && !self.has_time() {
            return Err(invalid("A date that repeats by the hour needs a time of day"));
        }
        let both: Vec<String> =
            repeater.into_iter().chain(self.warning.clone().or(warning)).collect();
        Ok((!both.is_empty()).then(|| both.join(" ")))
    }
}

/// The time zone as it is now. jiff would keep it for minutes, and Emacs may outlast a journey.
pub fn local_zone() -> TimeZone {
    jiff::tz::reset_system_time_zone_cache();
    TimeZone::system()
}

fn out_of_range() -> Error {
    invalid("That date is too far in the past or in the future")
}

/// A local time as replies have it, and as Org reads it.
pub fn format(time: DateTime) -> String {
    time.strftime("%Y-%m-%d %H:%M").to_string()
}
