//! Reading CLOCK lines.

use jiff::civil::date;

use org_mcp::org::clock::*;
use org_mcp::org::{Config, parse};

#[test]
fn reads_each_form_and_skips_what_is_no_clock() {
    let text = "CLOCK: => 9:00\n* A\n  CLOCK: [2031-03-04 mar. 9:05]\n\
            clock: [2031-03-04 Tue 23:00]--[2031-03-04 Tue 24:00] =>  7:77\nCLOCK: => 1:30\n\
            See CLOCK: => 2:00\nCLOCK: [soon]\n#+begin_example\nCLOCK: => 3:00\n#+end_example\n";
    let (outline, _) = parse(text, &Config::default(), &mut (), None);
    let found: Vec<_> = find(text, &outline, 0..text.len()).map(|clock| clock.time).collect();
    let day = date(2031, 3, 4);
    let midnight = date(2031, 3, 5).at(0, 0, 0, 0);
    assert_eq!(
        found,
        [
            ClockTime::Open(day.at(9, 5, 0, 0)),
            ClockTime::Closed(day.at(23, 0, 0, 0), midnight),
            ClockTime::Undated(90)
        ]
    );
}
