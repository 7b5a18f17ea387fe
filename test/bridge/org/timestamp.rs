//! Reading time stamps, and counting days.

use org_mcp::org::timestamp::*;

#[test]
fn days_are_the_calendars() {
    assert_eq!(Day::new(1, 1, 1), Day(1));
    for number in (1..3_000_000).step_by(97) {
        assert_eq!(Day::of(Day(number).date()), Day(number));
    }
    assert_eq!(Day::new(2031, 2, 31).to_string(), "2031-03-03");
}

#[test]
fn reads_what_orgize_does_not() {
    let stamp = Timestamp::parse("<2031-01-02 jeu. 9:00-9:30 .+2d/4d --1w> x").unwrap();
    assert_eq!((stamp.time, stamp.end_time), (Some(Time(540)), Some(Time(570))));
    assert_eq!(stamp.repeater, Some(Interval { count: 2, unit: b'd' }));
    assert_eq!(
        (stamp.warning_or_delay.unwrap().days(), stamp.delays_once, stamp.len),
        (7, true, 40)
    );
    for text in ["<2031-01-02", "<2031-01-02 \n>", "<2031-01-0é>", "<20é-01-02>", "[2031-01-02>"]
    {
        assert_eq!(Timestamp::parse(text), None, "{text}");
    }
}
