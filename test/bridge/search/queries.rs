//! These tests compare `org-query` with `org-map-entries`, and with Org's list of stuck projects.

use serde_json::{Value, json};

use crate::support::generated;
use crate::support::searching::{assert_same, copy_real_files, frozen};
use crate::support::{Client, Notes, lisp_list};

fn headings(client: &mut Client, mut query: Value) -> Vec<String> {
    query["limit"] = 500.into();
    let pages = client.pages("org-query", query);
    let items = pages.iter().flat_map(|page| page["items"].as_array().unwrap());
    let line = |item: &Value| {
        let name = item["file"].as_str().unwrap().rsplit('/').next().unwrap();
        format!("{name}: {}", item["title"].as_str().unwrap())
    };
    items.filter(|item| item["path"] != json!([])).map(line).collect()
}

/// Checks each query against its match string, under the user's `settings`. Returns the number of
/// queries that found anything.
fn compare(notes: &Notes, settings: &str, queries: &[(Value, String)]) -> usize {
    let matches = lisp_list(queries.iter().map(|(_, text)| text));
    let question = format!(r#"{settings} (test-matching-entries "~/notes" {matches})"#);
    let expected = notes.ask_oracle("searching", &question);
    assert_eq!(expected.as_array().unwrap().len(), queries.len());
    let mut client = notes.client_with(settings);
    for ((query, text), expected) in queries.iter().zip(expected.as_array().unwrap()) {
        assert_same(headings(&mut client, query.clone()), expected, &format!("{text} {settings}"));
    }
    expected.as_array().unwrap().iter().filter(|found| **found != json!([])).count()
}

fn generated_notes() -> Notes {
    let notes = Notes::new(&[]);
    (0..3).for_each(|seed| notes.write(&format!("g{seed}.org"), generated::org(seed, 80)));
    notes
}

#[test]
fn generated_files() {
    let queries = [
        (json!({"tags": ["work"]}), "work"),
        (json!({"tags": ["é"]}), "é"),
        (json!({"tags": ["deep", "home"]}), "deep+home"),
        (json!({"tags": ["filed"], "exclude_tags": ["work"]}), "filed-work"),
        (json!({"tags": ["life"]}), "life"),
        (json!({"tags": ["all"]}), "all"),
        (json!({"todo": ["NEXT", "WAIT"]}), "/NEXT|WAIT"),
        (json!({"todo": ["KILLED"], "exclude_tags": ["errand"]}), "-errand/KILLED"),
        (json!({"done": false}), "/!"),
        (json!({"priority": "A", "done": false}), "PRIORITY=\"A\"/!"),
        (json!({"properties": {"who": "Bo"}}), "WHO=\"Bo\""),
        (json!({"properties": {"CATEGORY": "g1"}, "tags": ["home"]}), "CATEGORY=\"g1\"+home"),
    ]
    .map(|(query, text)| (query, text.to_owned()));
    let notes = generated_notes();
    assert_eq!(compare(&notes, "", &queries), queries.len());
    for settings in [
        "(setq org-use-tag-inheritance nil org-group-tags nil)",
        "(setq org-tags-exclude-from-inheritance '(\"work\") org-use-property-inheritance t)",
        "(setq org-use-tag-inheritance \"^\\\\(ho\\\\|fi\\\\|de\\\\)\" org-todo-keywords '((sequence \"WAIT\" \"|\" \"NEXT\")))",
    ] {
        assert!(compare(&notes, settings, &queries) >= 7);
    }
}

/// Queries the tags and keywords that are commonest in the real files.
#[test]
fn real_files() {
    let notes = Notes::new(&[]);
    let texts: String = copy_real_files(&notes)
        .iter()
        .map(|name| String::from_utf8_lossy(&notes.bytes(name)).into_owned())
        .collect();
    let commonest = |pattern: &str| {
        let mut counts = std::collections::BTreeMap::new();
        for found in regex::Regex::new(pattern).unwrap().captures_iter(&texts) {
            *counts.entry(found[1].to_owned()).or_insert(0) -= 1;
        }
        let mut words: Vec<_> = counts.into_iter().collect();
        words.sort_by_key(|(_, count)| *count);
        words.into_iter().map(|(word, _)| word).take(12)
    };
    let tags = commonest(r"(?m)^\*+ .*:(\w+):$").map(|tag| (json!({"tags": [tag]}), tag));
    let keywords = commonest(r"(?m)^\*+ ([A-Z]{3,}) ")
        .map(|word| (json!({"todo": [word]}), format!("/{word}")));
    let queries: Vec<_> =
        tags.chain(keywords).chain([(json!({"done": false}), "/!".into())]).collect();
    assert!(compare(&notes, "", &queries) * 2 > queries.len());
}

#[test]
fn stuck_projects() {
    let notes = generated_notes();
    for definition in [
        "org-stuck-projects",
        r#"'("+work-errand|LEVEL<2/-DONE-KILLED" ("NEXT") ("home") "^:N: [0-9]\\>")"#,
        r#"'("{^ho}+WHO<>\"Ann\"|N>=2/!" nil ("work" "errand") "")"#,
    ] {
        let settings = format!("(require 'org-agenda) (setq org-stuck-projects {definition})");
        let mut client = notes.client_with(&settings);
        let by_org = client.ok("org-get-agenda", json!({"view": "#"}));
        let question = format!(r#"{settings} (test-stuck-projects "~/notes")"#);
        let expected = notes.ask_oracle("searching", &question);
        let ours = headings(&mut client, json!({"stuck": true}));
        assert!(ours.len() > 3);
        assert_same(ours, &expected, definition);
        assert_eq!(by_org["total"], expected.as_array().unwrap().len());
    }
}

/// Org places each date, and the query and the agenda must read the same words as the same day.
#[test]
fn hours_count_from_the_real_time_before_orgs_day_has_begun() {
    let notes = Notes::new(&[("n.org", "* A\n")]);
    // This is what `org-extend-today-until` does early in the day.
    let init = format!("{} (advice-add 'org-today :filter-return #'1-)", frozen("2031-03-05"));
    let mut client = notes.client_with(&init);
    for (date, day) in [("today", "2031-03-04"), ("-2h", "2031-03-05"), ("-13h", "2031-03-04")] {
        let agenda = client.ok("org-get-agenda", json!({"view": "day", "date": date}));
        assert_eq!(agenda["start_day"], day, "{date}");
    }
}

#[test]
fn a_date_means_what_it_does_to_org_in_every_tool() {
    let notes = Notes::new(&[("n.org", "* TODO A\n")]);
    let mut client = notes.client_with("(setq org-log-done 'time)");
    let weekdays = ["mon", "tue", "wed", "thu", "Friday", "sat", "sun"];
    for date in
        ["tomorrow", "+2w", "+13m", "+1y", "+2tue", "+fri 9:00", "2031-3-4"].iter().chain(&weekdays)
    {
        let planned = client
            .ok("org-set-planning", json!({"uri": notes.uri("n.org", "A"), "scheduled": date}));
        let found = client.ok("org-query", json!({"scheduled": {"from": date, "to": date}}));
        assert_eq!(found["total"], 1, "{date}");
        let agenda = client.ok("org-get-agenda", json!({"view": "day", "date": date}));
        assert_eq!(agenda["start_day"], planned["scheduled"].as_str().unwrap()[1..11], "{date}");
    }
    for (from, to) in [("0001-01-01", "9999-12-31"), ("-100y", "+99999d"), ("20200101", "+1000m")] {
        assert_eq!(
            client.ok("org-query", json!({"scheduled": {"from": from, "to": to}}))["total"],
            1
        );
    }
    // What is over lies in the past, so there a weekday is the latest one.
    for date in weekdays {
        notes.write("n.org", "* TODO A\n");
        client.ok(
            "org-update-todo-state",
            json!({"uri": notes.uri("n.org", "A"), "new_state": "DONE", "at": date}),
        );
        assert_eq!(
            client.ok("org-query", json!({"closed": {"from": date, "to": date}}))["total"],
            1,
            "{date}"
        );
    }
}
