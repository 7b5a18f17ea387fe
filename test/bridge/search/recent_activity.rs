//! A client can find what was closed recently, what has been idle, and which projects are stuck.

use serde_json::json;

use crate::support::Notes;
use crate::support::searching::{column, frozen};

const PROJECTS: &str = r#"#+todo: TODO NEXT WAIT | DONE
* Kitchen :project:
** DONE Order tiles
CLOSED: [2031-03-04 Tue 16:00]
** NEXT Call the plumber
:LOGBOOK:
- Rescheduled from "[2031-03-06 Thu]" on [2031-01-10 Fri 09:00]
:END:
* Garden :project:
** DONE Buy seeds
CLOSED: [2031-02-20 Thu 10:00]
** WAIT Quote for the fence
- State "WAIT"       from "TODO"       [2031-02-01 Sat 08:00] \\
  Asked twice.
* Routines
** TODO Water the plants
SCHEDULED: <2031-03-10 Mon +1w>
:LOGBOOK:
- State "DONE"       from "TODO"       [2031-03-03 Mon 07:30]
- State "DONE"       from "TODO"       [2031-02-24 Mon 07:30]
:END:
** TODO Write the report
DEADLINE: <2031-03-12 Wed>
:LOGBOOK:
CLOCK: [2031-03-06 Thu 09:00]--[2031-03-06 Thu 10:30] =>  1:30
- Note taken on [2031-01-02 Thu 09:00]
:END:
"#;

#[test]
fn weekly_review() {
    let archive = "* DONE File taxes\nCLOSED: [2031-03-05 Wed 11:00]\n";
    let notes = Notes::new(&[("projects.org", PROJECTS), ("projects.org_archive", archive)]);
    let settings = r#"(setq org-stuck-projects '("+project+LEVEL=1" ("NEXT") nil ""))"#;
    let mut client = notes.client_with(&format!("{} {settings}", frozen("2031-03-07")));

    let week = json!({"from": "-6d", "to": "today"});
    let closed = client.ok("org-query", json!({"closed": week, "include_archived": true}));
    assert!(closed["now"].as_str().unwrap().starts_with("2031-03-07T12:00"));
    assert_eq!(
        column(&closed["items"], "title"),
        ["Order tiles", "Water the plants", "File taxes"]
    );
    assert_eq!(closed["items"][1]["closed"], "2031-03-03 07:30");
    assert_eq!(client.ok("org-query", json!({"closed": week}))["total"], 2);

    let stale = client
        .ok("org-query", json!({"done": false, "activity": {"to": "-2w"}, "sort": "activity"}));
    assert_eq!(column(&stale["items"], "title"), ["Quote for the fence", "Call the plumber"]);
    assert_eq!(column(&stale["items"], "activity"), ["2031-02-01 08:00", "2031-01-10 09:00"]);

    let waiting = client.ok("org-query", json!({"todo": ["WAIT"], "include": ["body"]}));
    assert_eq!(column(&waiting["items"], "title"), ["Quote for the fence"]);
    assert!(waiting["items"][0]["body"].as_str().unwrap().ends_with("Asked twice."));
    let task = &waiting["items"][0]["uri"];
    let project = client.ok("org-find-tagged-ancestor", json!({"uri": task, "tag": "project"}));

    let stuck = client.ok("org-query", json!({"stuck": true}));
    assert_eq!(column(&stuck["items"], "title"), ["Garden"]);
    assert_eq!(stuck["items"][0]["uri"], project["found"]["uri"]);
    notes.write("projects.org", PROJECTS.replace("** WAIT", "** NEXT"));
    assert_eq!(client.ok("org-query", json!({"stuck": true}))["total"], 0);

    let ahead = client.ok("org-get-agenda", json!({"view": "week", "date": "+1w"}));
    assert_eq!(
        ahead["agenda"],
        "Week-agenda (2031-03-10 to 2031-03-16)\n\
         Monday 2031-03-10\n  projects: Scheduled: TODO Water the plants\n\
         Wednesday 2031-03-12\n  projects: Deadline: TODO Write the report\n"
    );
}
