//! These tests check the date formats against the tables in the documentation of Moment.js.

use org_mcp::markdown::moment;

fn format(time: &str, format: &str) -> org_mcp::error::Result<String> {
    moment::format(&format!("{time}[+01:00]").parse().unwrap(), format)
}

#[test]
fn each_token() {
    for (tokens, expected) in [
        ("M Mo MM MMM MMMM Q Qo", "3 3rd 03 Mar March 1 1st"),
        ("D Do DD DDD DDDo DDDD", "2 2nd 02 61 61st 061"),
        ("d do dd ddd dddd e E", "0 0th Su Sun Sunday 0 7"),
        ("w wo ww W Wo WW", "10 10th 10 9 9th 09"),
        ("YY YYYY YYYYYY Y gg gggg GG GGGG", "31 2031 +002031 2031 31 2031 31 2031"),
        ("A a H HH h hh k kk m mm s ss", "AM am 0 00 12 12 24 24 7 07 9 09"),
        ("S SSS SSSS Z ZZ X x", "2 250 2500 +01:00 +0100 1930172829 1930172829250"),
        (
            "LT, LTS, L, l, LL, ll",
            "12:07 AM, 12:07:09 AM, 03/02/2031, 3/2/2031, March 2, 2031, Mar 2, 2031",
        ),
        ("LLLL", "Sunday, March 2, 2031 12:07 AM"),
        (r"YYYYMMDDTHHmm [Week] \Q 年 %d", "20310302T0007 Week Q 年 %0"),
        ("YYYY/MMMM/YYYY-MMM-DD", "2031/March/2031-Mar-02"),
    ] {
        assert_eq!(format("2031-03-02T00:07:09.25", tokens).unwrap(), expected);
    }
}

#[test]
fn ordinals_and_the_weeks_around_new_year() {
    for (day, expected) in [
        ("2021-01-01", "1st 2021-01 2020-53"),
        ("2021-01-03", "3rd 2021-02 2020-53"),
        ("2021-12-11", "11th 2021-50 2021-49"),
        ("2021-12-22", "22nd 2021-52 2021-51"),
        ("2021-12-26", "26th 2022-01 2021-51"),
        ("2022-12-31", "31st 2022-53 2022-52"),
    ] {
        assert_eq!(format(day, "Do gggg-ww GGGG-WW").unwrap(), expected);
    }
}

#[test]
fn eras_and_the_names_of_zones_are_refused() {
    for token in ["NNN", "yyyy", "zz"] {
        let error = format("2031-03-02", &format!("MM {token}")).unwrap_err();
        assert!(error.message.contains(&format!("token `{token}`")), "{error}");
    }
}
