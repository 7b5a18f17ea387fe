//! These tests search when the reply takes many pages, and in notes made to stall a scanner.

use serde_json::{Value, json};

use crate::support::Notes;
use crate::support::searching::column;

#[test]
fn pages_hold_every_item_once() {
    let entry =
        |number| format!("* TODO Task {number}\nSCHEDULED: <2001-03-05>\n[[id:hub]] wombat\n");
    let tasks: String = (0..400).map(entry).collect();
    let hub =
        format!(":PROPERTIES:\n:ID: hub\n:END:\n[[file:tasks.org]]\n{}", "[[id:gone]]\n".repeat(3));
    let notes = Notes::new(&[("tasks.org", &tasks), ("hub.org", &hub)]);
    let titles: Vec<String> = (0..400).map(|number| format!("Task {number}")).collect();
    let mut client = notes.client();
    for (tool, arguments, list) in [
        ("org-query", json!({"text": "wombat", "limit": 1000}), "/items"),
        ("org-get-agenda", json!({"view": "day", "date": "2001-03-05"}), "/blocks/0/items"),
        ("org-get-links", json!({"uri": "org-id://hub"}), "/backlinks"),
    ] {
        let pages = client.pages(tool, arguments);
        let found: Vec<&str> =
            pages.iter().flat_map(|page| column(page.pointer(list).unwrap(), "title")).collect();
        assert!(pages.len() > 2 && found == titles, "{tool}");
    }
    for number in [0, 254, 255, 256, 399] {
        let found = client.ok("org-query", json!({"text": format!("task {number}")}));
        assert_eq!(column(&found["items"], "title"), [&titles[number]]);
    }
    let last = client.pages("org-get-links", json!({"uri": "org-id://hub"})).pop().unwrap();
    assert_eq!(column(&last["links"], "title"), ["tasks"]);
    assert_eq!(last["totals"], json!({"backlinks": 400, "links": 1, "broken": 3}));

    let pages = client.pages("org-grep", json!({"pattern": "wombat", "limit": 150}));
    let groups = pages.iter().flat_map(|page| page["groups"].as_array().unwrap());
    let lines: Vec<Value> = groups.map(|group| group["matches"][0]["line"].clone()).collect();
    assert_eq!(lines, (1..=400).map(|number| 3 * number).collect::<Vec<_>>());
    let cursor = &pages[0]["next_cursor"];
    client.fails("STALE", "org-grep", json!({"pattern": "hub]] wombat", "cursor": cursor}));
    notes.write("tasks.org", tasks.replace("Task 1\n", "Task x\n"));
    client.fails("STALE", "org-grep", json!({"pattern": "wombat", "cursor": cursor}));
}

#[test]
fn hostile_notes_are_searched_like_any() {
    let notes = Notes::new(&[]);
    let pieces = [
        "[[",
        "[[a][",
        "[[\\",
        "[cite:",
        "[cite:@a ",
        "[a](",
        "<2031-03-05 ",
        "<%%(",
        "=a ",
        "id:",
        "<file:",
        "#a",
        "東",
        "#+begin_src\n",
    ];
    for (nth, piece) in pieces.iter().enumerate() {
        let run = piece.repeat(5_000);
        notes.write(
            &format!("{nth}.org"),
            format!("* One\n{run} wombat\n* Two\n<2031-03-05 Wed>\n"),
        );
        notes.write(&format!("{nth}.md"), format!("# One\n{run} wombat\n"));
    }
    let mut client = notes.client();
    for (tool, arguments) in
        [("org-grep", json!({"pattern": "wombat"})), ("org-query", json!({"text": "wombat"}))]
    {
        let reply = client.ok(tool, arguments);
        assert_eq!(reply["total"], 2 * pieces.len());
        assert_eq!(reply.to_string().matches("wombat").count(), 2 * pieces.len(), "{reply}");
    }
    let best = client.ok("org-search", json!({"query": "wombat", "limit": 50}));
    assert_eq!(column(&best["items"], "snippet").len(), 2 * pieces.len());
    let agenda = client.ok("org-get-agenda", json!({"view": "day", "date": "2031-03-05"}));
    let titles = column(&agenda["blocks"][0]["items"], "title");
    assert_eq!(titles.iter().filter(|title| **title == "Two").count(), pieces.len());
    assert_eq!(
        client.ok("org-get-links", json!({"uri": notes.uri("0.org", "")}))["backlinks"],
        json!([])
    );
}

/// Such a note is searched in parts.
#[test]
fn grep_finds_each_line_of_a_note_of_several_megabytes_once() {
    let lines = 30_000;
    let notes = Notes::new(&[("n.md", &format!("wombat {}\n", "é".repeat(50)).repeat(lines))]);
    let mut client = notes.client();
    for arguments in [json!({"pattern": "wombat"}), json!({"pattern": "^w.*é$", "regex": true})] {
        assert_eq!(client.ok("org-grep", arguments)["total"], lines);
    }
}
