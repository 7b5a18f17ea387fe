//! These tests combine the task tools as a client would. Each call uses what an earlier one
//! returned.

use serde_json::{Value, json};

use crate::support::{Client, Notes, init};

fn outline(client: &mut Client, file: &str) -> Vec<Value> {
    client.ok("org-read-outline", json!({"file": file}))["headings"].as_array().unwrap().clone()
}

fn titles(headings: &Value) -> Vec<&str> {
    headings.as_array().unwrap().iter().map(|heading| heading["title"].as_str().unwrap()).collect()
}

#[test]
fn triage_an_inbox() {
    let kinds = ["Fix", "Buy", "Spam", "Paid"];
    let inbox: String = (0..20)
        .map(|number| format!("* {} {number}\nNote {number}\n", kinds[number % 4]))
        .collect();
    let (inbox, lists) = (format!("#+title: Inbox\n{inbox}"), "* House [/]\n* Errands\n");
    let notes = Notes::new(&[("inbox.org", &inbox), ("lists.org", lists)]);
    let before = notes.snapshot();
    let mut client = notes.client_with("(setq org-log-refile 'time org-log-into-drawer t)");

    let mut calls = Vec::new();
    for item in outline(&mut client, "inbox.org") {
        let (uri, title) = (&item["uri"], item["title"].as_str().unwrap());
        let mut call = |tool: &str, mut arguments: Value| {
            arguments["uri"] = uri.clone();
            calls.push(json!({"tool": tool, "arguments": arguments}));
        };
        match title.split(' ').next().unwrap() {
            "Spam" => call("org-delete-subtree", json!({"current_title": title})),
            "Paid" => call("org-archive-subtree", json!({})),
            kind => {
                let list = if kind == "Fix" { "House" } else { "Errands" };
                call(
                    "org-refile-headline",
                    json!({"target_parent_uri": notes.uri("lists.org", list)}),
                );
                call("org-update-todo-state", json!({"new_state": "TODO"}));
                call("org-edit-headline", json!({"add_tags": [list.to_lowercase()]}));
            }
        }
    }
    let done = client.ok("org-batch", json!({"calls": calls}));
    assert_eq!(done["headings_removed"], 5);
    assert_eq!(notes.read("inbox.org"), "#+title: Inbox\n");
    let lists = outline(&mut client, "lists.org");
    assert_eq!(lists[0]["title"], "House [0/5]");
    assert_eq!(titles(&lists[0]["children"]), ["Fix 0", "Fix 4", "Fix 8", "Fix 12", "Fix 16"]);
    assert_eq!(titles(&lists[1]["children"]), ["Buy 1", "Buy 5", "Buy 9", "Buy 13", "Buy 17"]);
    assert_eq!(client.ok("org-query", json!({"todo": ["TODO"], "tags": ["errands"]}))["total"], 5);
    assert_eq!(notes.read("lists.org").matches(":LOGBOOK:\n- Refiled on [").count(), 10);
    let archived = json!(outline(&mut client, "inbox.org_archive"));
    assert_eq!(titles(&archived), ["Paid 3", "Paid 7", "Paid 11", "Paid 15", "Paid 19"]);
    assert_eq!(notes.read("inbox.org_archive").matches("Archived entries from").count(), 1);

    client.ok("org-undo", json!({"change": done["change"]}));
    assert_eq!(notes.snapshot(), before);
}

#[test]
fn finish_a_repeating_task_and_promote_the_next() {
    let head = "#+todo: TODO NEXT | DONE(!)\n#+startup: logdrawer\n* Boat\n";
    let notes = Notes::new(&[(
        "n.org",
        &format!("{head}** NEXT Pump\nSCHEDULED: <2031-03-03 Mon +1w>\n** TODO Varnish\n"),
    )]);
    let mut client = notes.client();
    let pump = client.ok("org-query", json!({"todo": ["NEXT"]}))["items"][0].clone();
    let arguments = json!({"uri": pump["uri"], "if_rev": pump["rev"], "new_state": "DONE", "note": "Dry", "at": "2031-03-03 18:00"});
    let finished = client.ok("org-update-todo-state", arguments);
    assert_eq!((&finished["repeated"], &finished["new_state"]), (&json!(true), &json!("TODO")));
    let next =
        client.ok("org-query", json!({"todo": ["TODO"], "undated": true}))["items"][0]["uri"]
            .clone();
    client.ok(
        "org-update-todo-state",
        json!({"uri": next, "current_state": "TODO", "new_state": "NEXT"}),
    );
    assert_eq!(
        notes.read("n.org"),
        format!(
            "{head}** TODO Pump\nSCHEDULED: <2031-03-10 Mon +1w>\n\
             :PROPERTIES:\n:LAST_REPEAT: [2031-03-03 Mon 18:00]\n:END:\n\
             :LOGBOOK:\n- State \"DONE\"       from \"NEXT\"       [2031-03-03 Mon 18:00] \\\\\n  Dry\n:END:\n\
             ** NEXT Varnish\n"
        )
    );
}

#[test]
fn turn_meeting_notes_into_scheduled_tasks() {
    let minutes = "* Kickoff\n- Order rope by 2031-03-04\n- Book the crane by 2031-03-06\n";
    let notes = Notes::new(&[("meetings.org", minutes), ("tasks.org", "* Launch [/]\n")]);
    let mut client = notes.client();
    let meeting = client.ok(
        "org-edit-headline",
        json!({"uri": notes.uri("meetings.org", "Kickoff"), "ensure_id": true}),
    );
    let link = format!("From [[{}]]", meeting["uri"].as_str().unwrap().replace("org-id://", "id:"));
    let content = client.ok("org-read-headline", json!({"uri": meeting["uri"]}))["content"].clone();
    for (title, day) in content
        .as_str()
        .unwrap()
        .lines()
        .filter_map(|line| line.strip_prefix("- ")?.split_once(" by "))
    {
        let parent = notes.uri("tasks.org", "Launch");
        client.ok("org-add-todo", json!({"parent_uri": parent, "title": title, "todo_state": "TODO", "scheduled": day, "body": link}));
    }
    let agenda = client.ok("org-get-agenda", json!({"view": "week", "date": "2031-03-03"}));
    let items = &agenda["blocks"][0]["items"];
    assert_eq!(titles(items), ["Order rope", "Book the crane"]);
    assert_eq!(items[1]["date"], "2031-03-06");
    assert!(notes.read("tasks.org").starts_with("* Launch [0/2]\n"));
    assert_eq!(
        titles(&client.ok("org-get-links", json!({"uri": meeting["uri"]}))["backlinks"]),
        titles(items)
    );
}

#[test]
fn create_an_org_roam_note_and_link_to_it() {
    let notes = Notes::new(&[("index.org", "* Topics\nSailing.\n")]);
    let emacs = notes.emacs(&init::load_and("hooks", "(test-record-saved-nodes)"));
    let mut client = notes.socket_client();
    let made = client.ok("org-create-note", json!({"file": "roam/tides.org", "title": "Tides", "tags": ["sea"], "content": "Twice a day."}));
    let id = made["uri"].as_str().unwrap().strip_prefix("org-id://").unwrap();
    assert_eq!(
        notes.read("roam/tides.org"),
        format!(
            ":PROPERTIES:\n:ID:       {id}\n:END:\n#+title: Tides\n#+filetags: :sea:\nTwice a day.\n"
        )
    );
    assert_eq!(emacs.eval("(vconcat (car test-saved-nodes))"), json!([id, true]));
    assert_eq!(
        emacs.eval(&format!("(gethash \"{id}\" org-id-locations)")),
        "~/notes/roam/tides.org"
    );

    client.edit(
        &notes.uri("index.org", "Topics"),
        "Sailing.",
        &format!("Sailing by the [[id:{id}][tides]]."),
    );
    assert_eq!(
        titles(&client.ok("org-get-links", json!({"uri": made["uri"]}))["backlinks"]),
        ["Topics"]
    );
}
