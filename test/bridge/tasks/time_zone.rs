//! Times follow the zone that Emacs has at each request.

use serde_json::json;

use crate::support::Notes;

#[test]
fn a_changed_time_zone_is_followed() {
    let clock = "CLOCK: [2021-03-28 Sun 01:00]--[2021-03-28 Sun 04:00] =>  3:00";
    let notes = Notes::new(&[("n.org", &format!("* A\n{clock}\n"))]);
    let emacs = notes.emacs("");
    let mut client = notes.socket_client();
    for (change, time, minutes) in [
        (r#"(setenv "TZ" "UTC0")"#, "09:00", 180),
        (r#"(setenv "TZ" "CET-1CEST,M3.5.0,M10.5.0/3")"#, "10:00", 120),
        (r#"(set-time-zone-rule "JST-9")"#, "18:00", 180),
    ] {
        emacs.eval(&format!("(progn {change} nil)"));
        let plan = json!({"uri": "n.org#A", "scheduled": "2031-03-04T09:00:00Z", "dry_run": true});
        assert_eq!(
            client.ok("org-set-planning", plan)["scheduled"],
            format!("<2031-03-04 Tue {time}>")
        );
        assert_eq!(client.ok("org-clock", json!({"action": "report"}))["total_minutes"], minutes);
    }
}
