//! The date formats of Moment.js, which Obsidian uses in the names of daily notes and in templates.
//!
//! Names are in English, and a week of the year begins on Sunday unless it is an ISO week.

use jiff::civil::{Date, Weekday};
use jiff::{Span, ZonedDateTime};

use crate::error::{Code, Result};
use crate::text::{LazyRegex, clip, lazy_regex};

/// Text in brackets, an escaped character, or a token. Any other character stands for itself.
static PIECE: LazyRegex = lazy_regex!(concat!(
    r"\[([^\[\]]*)\]|\\(.)|DDDo|[MQDdwWy]o|LTS?|",
    r"Y{4,6}|YY?|g{4,5}|gg|G{4,5}|GG|M{1,4}|D{1,4}|d{1,4}|L{1,4}|l{1,4}|S{1,9}|",
    r"ww?|WW?|HH?|hh?|kk?|mm?|ss?|ZZ?|zz?|N{1,5}|y{1,4}|[QeEaAxX]"
));

/// `time` in `format`. A token that is not supported is an error that names it.
pub fn format(time: &ZonedDateTime, format: &str) -> Result<String> {
    let (mut out, mut done) = (String::new(), 0);
    for piece in PIECE.captures_iter(format) {
        let whole = piece.get_match();
        out += &format[done..whole.start()];
        done = whole.end();
        if let Some(literal) = piece.get(1).or(piece.get(2)) {
            out += literal.as_str();
            continue;
        }
        out += &token(time, whole.as_str()).ok_or_else(|| {
            let (token, format) = (whole.as_str(), clip(format, 200));
            Code::NotConfigured
                .error(format!(
                    "The token `{token}` of the date format `{format}` is not supported"
                ))
                .suggest(["Ask the user to change it, or to put plain text in [brackets]"])
        })?;
    }
    Ok(out + &format[done..])
}

fn token(time: &ZonedDateTime, token: &str) -> Option<String> {
    let pattern = match token {
        "MMM" => "%b",
        "MMMM" => "%B",
        "dd" => return Some(time.strftime("%a").to_string()[..2].into()),
        "ddd" => "%a",
        "dddd" => "%A",
        "A" => "%p",
        "a" => "%P",
        "Z" => "%:z",
        "ZZ" => "%z",
        "X" => "%s",
        "x" => "%s%3f",
        "Y" => "%Y",
        "YYYYYY" => "+00%Y",
        "DDDD" => "%j",
        "LT" => "%-I:%M %p",
        "LTS" => "%-I:%M:%S %p",
        "L" => "%m/%d/%Y",
        "l" => "%-m/%-d/%Y",
        "LL" => "%B %-d, %Y",
        "ll" => "%b %-d, %Y",
        "LLL" => "%B %-d, %Y %-I:%M %p",
        "lll" => "%b %-d, %Y %-I:%M %p",
        "LLLL" => "%A, %B %-d, %Y %-I:%M %p",
        "llll" => "%a, %b %-d, %Y %-I:%M %p",
        _ if token.starts_with('S') => {
            return Some(format!("{:03}000000", time.millisecond())[..token.len()].into());
        }
        _ => return number(time, token),
    };
    Some(time.strftime(pattern).to_string())
}

/// A token that is a number. It has as many digits as letters, at least, or else ends in `o`.
fn number(time: &ZonedDateTime, token: &str) -> Option<String> {
    let (letters, iso) = (token.trim_end_matches('o'), time.date().iso_week_date());
    let saturday = end_of_week(time.date())?;
    let year = |year: i16| if letters.len() == 2 { year % 100 } else { year };
    let value: i16 = match letters.as_bytes()[0] {
        _ if letters == "DDD" => time.day_of_year(),
        b'Y' => year(time.year()),
        b'G' => year(iso.year()),
        b'g' => year(saturday.year()),
        b'w' => (saturday.day_of_year() + 6) / 7,
        letter => i16::from(match letter {
            b'Q' => (time.month() + 2) / 3,
            b'M' => time.month(),
            b'W' => iso.week(),
            b'D' => time.day(),
            b'd' | b'e' => time.weekday().to_sunday_zero_offset(),
            b'E' => time.weekday().to_monday_one_offset(),
            b'H' => time.hour(),
            b'h' => (time.hour() + 11) % 12 + 1,
            b'k' => (time.hour() + 23) % 24 + 1,
            b'm' => time.minute(),
            b's' => time.second(),
            _ => return None,
        }),
    };
    let suffix = match (value % 10, value / 10 % 10) {
        _ if letters == token => "",
        (1..=3, 1) => "th",
        (1, _) => "st",
        (2, _) => "nd",
        (3, _) => "rd",
        _ => "th",
    };
    let width = if letters == "DDD" { 1 } else { letters.len() };
    Some(format!("{value:0width$}{suffix}"))
}

/// The Saturday of the week of `day`. A week belongs to the year in which it ends.
fn end_of_week(day: Date) -> Option<Date> {
    day.checked_add(Span::new().days(day.weekday().until(Weekday::Saturday))).ok()
}
