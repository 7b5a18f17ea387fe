//! The grammar of a caller's dates.

use org_mcp::dates::*;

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
        let date = Date::parse("date", text).unwrap();
        assert_eq!(date.for_org().unwrap(), input);
        assert_eq!(date.cookies_replacing(None).unwrap().as_deref(), cookies, "{text}");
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
        |text| Date::parse("date", text).unwrap().cookies_replacing(old).unwrap().unwrap();
    assert_eq!(cookies("fri"), ".+2d/4d -3d");
    assert_eq!(cookies("fri +1w"), "+1w -3d");
    assert_eq!(cookies("fri -1d"), ".+2d/4d -1d");
}
