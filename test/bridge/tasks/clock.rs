//! A clock outlives the Emacs that started it, and counts real minutes across a change of time.

use serde_json::json;

use crate::support::Notes;

#[test]
fn an_open_clock_survives_a_restart() {
    let notes = Notes::new(&[("n.org", "* A\n")]);
    let started = notes
        .client()
        .ok("org-clock", json!({"action": "in", "uri": notes.uri("n.org", "A"), "start": "-2h"}));
    let mut client = notes.client();
    assert_eq!(
        client.ok("org-clock", json!({"action": "status"}))["clock"]["start"],
        started["clock"]["start"]
    );
    let stopped = client.ok("org-clock", json!({"action": "out"}));
    assert_eq!(
        client.ok("org-clock", json!({"action": "report"}))["total_minutes"],
        stopped["stopped"]["minutes"]
    );
    assert!(stopped["stopped"]["minutes"].as_i64().unwrap() >= 120, "{stopped}");
}

#[test]
fn times_are_local_and_minutes_are_real() {
    let notes = Notes::new(&[("n.org", "* A\n")]);
    let mut command = notes.headless("");
    command.env("TZ", "CET-1CEST,M3.5.0,M10.5.0/3");
    let mut client = crate::support::Client::start(command);
    let uri = notes.uri("n.org", "A");
    client.ok(
        "org-clock",
        json!({"action": "log", "uri": uri, "start": "2031-03-30T00:00:00Z", "end": "04:00"}),
    );
    assert!(
        notes.read("n.org").contains("[2031-03-30 Sun 01:00]--[2031-03-30 Sun 04:00] =>  2:00")
    );
    assert_eq!(client.ok("org-clock", json!({"action": "report"}))["total_minutes"], 120);
}
