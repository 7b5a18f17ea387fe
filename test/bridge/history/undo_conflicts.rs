//! An undo is refused if it finds the changed text in the wrong place, or would give a wrong
//! result. A change that was only half made can still be undone.

use serde_json::{Value, json};

use super::journal::journal;
use super::undo::undo_gives;
use crate::support::calls::{call, edit};
use crate::support::{Client, Notes};

type Call = (&'static str, Value);

fn at(title: &str) -> String {
    format!("org-headline://n.org#{title}")
}

fn body(title: &str, old: &str, new: &str) -> Call {
    ("org-edit-body", edit(&at(title), old, new))
}

fn delete(title: &str) -> Call {
    ("org-delete-subtree", json!({"uri": at(title), "current_title": title}))
}

fn rename(title: &str, new: &str) -> Call {
    ("org-edit-headline", json!({"uri": at(title), "new_title": new}))
}

fn property(key: &str, value: Value) -> Call {
    ("org-edit-headline", json!({"uri": at("A"), "properties": {key: value}}))
}

fn front_matter(file: &str, changes: Value) -> Call {
    let operation =
        json!({"type": "update_frontmatter", "update_frontmatter": {"changes": changes}});
    ("patch_content_v2", json!({"filepath": file, "operation": operation}))
}

/// Makes `calls`, and returns the ID of the first one's change.
fn first_of(client: &mut Client, calls: Vec<Call>) -> Value {
    let results: Vec<Value> =
        calls.into_iter().map(|(tool, arguments)| client.ok(tool, arguments)).collect();
    results[0]["change"].clone()
}

#[test]
fn after_later_calls() {
    let tick = |day: &str| body(day, "[ ] read", "[X] read");
    let days =
        "* Mon\n- [ ] run\n- [ ] read\n- [ ] cook\n* Tue\n- [ ] run\n- [ ] read\n- [ ] cook\n";
    let keywords = |changes: Value| front_matter("n.org", changes);
    let plan = |key: &str, value: Value| ("org-set-planning", json!({"uri": at("A"), key: value}));
    let stories = [
        (days, vec![tick("Mon"), tick("Tue"), delete("Mon")], None),
        (days, vec![tick("Mon"), tick("Tue"), delete("Mon"), rename("Tue", "Mon")], None),
        ("* A\nx\n* B\ny\n", vec![body("A", "x", "y"), rename("A", "C")], Some("* C\nx\n* B\ny\n")),
        ("* P\n** A\nx\n", vec![body("P/A", "x", "y"), rename("P", "Q")], Some("* Q\n** A\nx\n")),
        (
            "* A\n:PROPERTIES:\n:OWNER: ida\n:K: 1\n:END:\n",
            vec![property("OWNER", json!(null)), property("OWNER", json!("max"))],
            None,
        ),
        (
            "* A\nDEADLINE: <2031-01-02 Thu>\nx\n",
            vec![plan("clear_deadline", json!(true)), plan("deadline", json!("2031-02-03"))],
            None,
        ),
        (
            "#+title: T\n#+date: 1\n* A\n",
            vec![keywords(json!({"remove": ["title"]})), keywords(json!({"set": {"title": "U"}}))],
            None,
        ),
        // The key had two lines before the change, so the undo may restore both.
        (
            "#+k: 1\n#+k: 2\n* A\nx\n",
            vec![keywords(json!({"remove": ["k"]})), body("A", "x", "y")],
            Some("#+k: 1\n#+k: 2\n* A\ny\n"),
        ),
        // The entry is restored although it has an unclosed block, because it had that before.
        (
            "* A\nx\n* B\n#+begin_src\n",
            vec![delete("B"), body("A", "x", "y")],
            Some("* A\ny\n* B\n#+begin_src\n"),
        ),
    ];
    let notes = Notes::new(&[]);
    let mut client = notes.client();
    for (before, calls, expected) in stories {
        notes.write("n.org", before);
        let change = first_of(&mut client, calls);
        undo_gives(&notes, &mut client, &change, expected);
    }
}

#[test]
fn after_the_users_edits() {
    let with_id = "* A\n* B\n:PROPERTIES:\n:ID: b\n:END:\n";
    let quote = "#+begin_quote\nq\n#+end_quote";
    let stories = [
        // The user has swapped two titles, or added a second heading with the same title.
        ("* A\nx\n1\n* B\ny\n2\n", body("A", "x", "y"), "* B\ny\n1\n* A\ny\n2\n"),
        ("* P\n** A\nx\n* Q\n", body("P/A", "x", "y"), "* P\n** A\ny\n** A\ny\n* Q\n"),
        (with_id, delete("B"), "* A\n:PROPERTIES:\n:ID: b\n:END:\n"),
        // The restored `#+end_quote` would close the user's block, and leave the user's own
        // unmatched.
        (
            &format!("* A\n1\n{quote}\n2\n"),
            body("A", &format!("{quote}\n"), ""),
            "* A\n#+BEGIN_QUOTE\n1\n2\n#+END_QUOTE\n",
        ),
        ("* A\nx\n* B\n", body("A", "x\n", ""), "* A :crypt:\n* B\n"),
        ("* A\n** B\nb\n", delete("A/B"), "* A :crypt:\n"),
        (
            "* A :x:\nb\n",
            ("org-edit-headline", json!({"uri": at("A"), "remove_tags": ["x"]})),
            "#+filetags: crypt\n* A\nb\n",
        ),
    ];
    let notes = Notes::new(&[]);
    let mut client = notes.client();
    for (before, (tool, mut arguments), later) in stories {
        notes.write("n.org", before);
        if let Some(title) = arguments.get_mut("current_title") {
            *title = title.as_str().unwrap().rsplit('/').next().into();
        }
        let change = client.ok(tool, arguments)["change"].clone();
        notes.write("n.org", later);
        undo_gives(&notes, &mut client, &change, None);
    }
}

#[test]
fn in_markdown() {
    let keys = |changes: Value| front_matter("n.md", changes);
    let notes = Notes::new(&[("n.md", "---\ntitle: T\nstatus: draft\ntags: [a]\n---\nx\n")]);
    let mut client = notes.client();
    let calls = vec![keys(json!({"remove": ["status"]})), keys(json!({"set": {"status": "done"}}))];
    let change = first_of(&mut client, calls);
    client.fails("CONFLICT", "org-undo", json!({"change": change}));

    // Without the fence around it, the restored comment would be a heading.
    notes.write("n.md", "# A\n```\n1\n# comment\n2\n```\n");
    let change = client.ok("patch_content", json!({"filepath": "n.md", "operation": "replace", "target_type": "heading", "target": "A", "content": "```\n1\n2\n```"}))["change"].clone();
    notes.write("n.md", "# A\n1\n2\n");
    client.fails("CONFLICT", "org-undo", json!({"change": change}));
    assert_eq!(notes.read("n.md"), "# A\n1\n2\n");
}

#[test]
fn an_id_that_another_file_has() {
    let entry = "* B\n:PROPERTIES:\n:ID: b\n:END:\n";
    let text = format!("* A\n{entry}");
    let notes = Notes::new(&[("n.org", &text), ("m.org", entry)]);
    let mut client = notes.client();
    // The other file had the ID before the deletion, so the undo adds no new duplicate.
    let change = first_of(&mut client, vec![delete("B")]);
    undo_gives(&notes, &mut client, &change, Some(&text));

    notes.write("m.org", "");
    let change = first_of(&mut client, vec![delete("B")]);
    notes.write("m.org", entry);
    notes.write("n.org", "* A\ntyped\n");
    undo_gives(&notes, &mut client, &change, None);

    // Here the other file gets the ID back through the undo of another deletion.
    notes.write("n.org", &text);
    let other = client
        .ok("org-delete-subtree", json!({"uri": "org-headline://m.org#B", "current_title": "B"}));
    let change = first_of(&mut client, vec![delete("B")]);
    client.ok("org-undo", json!({"change": other["change"]}));
    undo_gives(&notes, &mut client, &change, None);
}

/// A crash or a failed rollback leaves a record that is marked neither as kept nor as dropped.
#[test]
fn a_change_that_only_some_files_hold() {
    let names = ["n.org", "m.org"];
    let old = ["* A\nx\n** Item\ntext\n* End\n", "* Box\nx\n* End\n"];
    let refile = json!({"uri": at("A/Item"), "target_parent_uri": "org-headline://m.org#Box"});
    let calls = [
        call("org-refile-headline", refile),
        call("org-edit-body", edit(&at("A"), "x", "y")),
        call("org-edit-body", edit("org-headline://m.org#Box", "x", "x\nmore")),
    ];
    let notes = Notes::new(&[]);
    let mut client = notes.client();
    let mut half_made = |rolled_back: usize, later: fn(String) -> String| {
        (0..2).for_each(|side| notes.write(names[side], old[side]));
        let change = client.ok("org-batch", json!({"calls": calls}))["change"].clone();
        let records = std::fs::read_to_string(journal(&notes)).unwrap();
        std::fs::write(journal(&notes), &records[..=records.trim_end().rfind('\n').unwrap()])
            .unwrap();
        notes.write(names[rolled_back], old[rolled_back]);
        names.iter().for_each(|name| notes.write(name, later(notes.read(name))));
        client.call("org-undo", json!({"change": change}))
    };
    let edits: [fn(String) -> String; 2] = [|text| text, |text| format!("top\n{text}typed\n")];
    for (rolled_back, later) in [0, 1].into_iter().flat_map(|side| edits.map(|later| (side, later)))
    {
        let result = half_made(rolled_back, later);
        assert_eq!(
            names.map(|name| notes.read(name)),
            old.map(|text| later(text.into())),
            "{result}"
        );
    }
    // The moved entry has since been edited. The undo must report a conflict in that file, and not
    // assume that the change never reached it.
    let result = half_made(0, |text| text.replace("more\n** Item\ntext", "less\n** Item\nmine"));
    assert!(result["error"]["message"].as_str().unwrap().contains("m.org"), "{result}");
}
