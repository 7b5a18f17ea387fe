//! These tests check the rules of recurrence against the Tasks plugin's page "Recurring Tasks".

use jiff::civil::Date;
use org_mcp::markdown::tasks::recurrence::Rule;

/// Each rule with a first day, and the days on which it then recurs.
const SERIES: [(&str, &str); 27] = [
    // The page works these out itself.
    ("every Sunday", "2021-04-25 2021-05-02"),
    ("every week", "2021-02-06 2021-02-13"),
    ("every 2 weeks", "2021-10-30 2021-11-13"),
    (
        "every month on the last",
        "2022-01-31 2022-02-28 2022-03-31 2022-04-30 2022-05-31 2022-06-30",
    ),
    ("every month", "2021-10-31 2021-11-30 2021-12-30 2022-01-30 2022-02-28 2022-03-28"),
    ("every month on the 31st", "2022-01-31 2022-03-31 2022-05-31 2022-07-31 2022-08-31"),
    ("every 3 months", "2022-01-31 2022-04-30 2022-07-30"),
    // It lists these rules, and the days are from the calendar.
    ("every 3 days", "2031-02-27 2031-03-02"),
    ("every weekday", "2031-03-06 2031-03-07 2031-03-10"),
    ("every week on Sunday", "2031-03-05 2031-03-09 2031-03-16"),
    ("every week on Tuesday, Friday", "2031-03-04 2031-03-07 2031-03-11"),
    ("every 3 weeks on Friday", "2031-03-05 2031-03-07 2031-03-28"),
    ("every 2 months", "2031-12-31 2032-02-29"),
    ("every month on the 1st", "2031-03-05 2031-04-01 2031-05-01"),
    ("every month on the last Friday", "2031-02-28 2031-03-28 2031-04-25 2031-05-30"),
    ("every month on the 2nd last Friday", "2031-02-21 2031-03-21 2031-04-18 2031-05-23"),
    ("every 6 months on the 2nd Wednesday", "2031-03-12 2031-09-10 2032-03-10"),
    ("every January on the 15th", "2031-03-05 2032-01-15 2033-01-15"),
    ("every February on the last", "2031-02-28 2032-02-29 2033-02-28"),
    (
        "every April and December on the 1st and 24th",
        "2031-04-01 2031-04-24 2031-12-01 2031-12-24 2032-04-01",
    ),
    ("every year", "2032-02-29 2033-02-28 2034-02-28"),
    // Other ways to write them.
    ("every day", "2031-12-31 2032-01-01"),
    ("Every  Mon,wed and Fri", "2031-03-03 2031-03-05 2031-03-07 2031-03-10"),
    ("every 2 weeks on Monday, Sunday", "2031-03-03 2031-03-09 2031-03-17"),
    ("every month on the first Monday and the third Monday", "2031-03-03 2031-03-17 2031-04-07"),
    ("every 4 years", "2032-02-29 2036-02-29"),
    ("every March", "2031-01-05 2031-03-05 2032-03-05"),
];

fn day(text: &str) -> Date {
    text.parse().unwrap()
}

#[test]
fn each_rule_gives_its_series() {
    for (rule, days) in SERIES {
        let days = Vec::from_iter(days.split(' ').map(day));
        for pair in days.windows(2) {
            let (planned, done) = (pair[0], day("2000-01-01"));
            assert_eq!(Rule::parse(rule).unwrap().next(planned, done).unwrap(), pair[1], "{rule}");
            let when_done = Rule::parse(&format!("{rule} when done")).unwrap();
            assert_eq!(when_done.next(done, planned).unwrap(), pair[1], "{rule} when done");
        }
    }
}

#[test]
fn a_rule_that_cannot_be_followed_is_named() {
    for rule in [
        "every",
        "every 0 days",
        "every other week",
        "every hour",
        "every 2 weekdays",
        "every day for 3 times",
        "every week until March 3, 2032",
        "every week on the 3rd",
        "every month on the 32nd",
        "every month on the 1st and 3rd Monday",
        "every February on the 30th",
        "every 9999 years",
    ] {
        let next = Rule::parse(rule).and_then(|it| it.next(day("2031-03-05"), day("2031-03-05")));
        assert!(next.unwrap_err().message.contains(rule), "{rule}");
    }
}
