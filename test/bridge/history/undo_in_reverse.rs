//! Undoing a random sequence of writes in reverse order restores the original bytes.

use std::cell::RefCell;
use std::collections::BTreeSet;

use org_mcp::tools::{self, Effect};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::calls::{append, call, edit};
use crate::support::init::NO_REWRITING;
use crate::support::{Client, Notes, Tried, code, seeded};

const FILES: &[(&str, &str)] = &[
    (
        "a.org",
        "#+todo: TODO WAIT(w!) | DONE(d!)\n* Inbox [0/2]\ntext\n** TODO Same\ntext é\n- [ ] box\n\n** TODO Same\nSCHEDULED: <2031-01-02 Thu +1w>\ntext\n* Safe :crypt:\nhush\n* Later\ntext",
    ),
    (
        "b.org",
        "\u{feff}:PROPERTIES:\r\n:ID: b\r\n:END:\r\n#+title: B\r\n* Inbox\r\ntext 東\r\n** DONE Old :x:\r\ntext\r\n\r\n",
    ),
    ("c.md", "---\ntags: [a] # mine\n---\n# Inbox\ntext\n\n## Later\ntext ^id"),
];
const INIT: &str = r#"(setq org-log-done 'time org-log-into-drawer t org-log-refile 'time org-id-track-globally nil
                            org-mcp-daily "days.org"
                            org-capture-templates '(("t" "T" entry (file+olp+datetree "~/notes/b.org") "* TODO %?\n%U")))"#;
const KINDS: usize = 19;

/// Returns a call of the given `kind`. `picks` choose its targets among the current headings.
fn choose(
    client: &mut Client,
    changes: &[Value],
    kind: usize,
    picks: [usize; 2],
) -> (&'static str, Value) {
    let mut headings = Vec::new();
    for file in ["a.org", "b.org"] {
        let found = client
            .call("query_structure", json!({"filepath": file, "query": {"type": "headings"}}));
        headings.extend(
            found["headings"]
                .as_array()
                .into_iter()
                .flatten()
                .filter(|heading| heading["uri"].is_string())
                .cloned(),
        );
    }
    headings.push(json!({"uri": "org-id://b", "text": "B"}));
    let [one, other] = picks.map(|pick| &headings[pick % headings.len()]);
    let (uri, word, file) =
        (one["uri"].as_str().unwrap(), format!("word{}", picks[1] % 100), FILES[picks[0] % 3].0);
    let state = ["TODO", "DONE", ""][picks[1] % 3];
    match kind {
        0 => ("org-edit-body", edit(uri, "text", &format!("text\n- [X] {word}"))),
        1 => ("patch_content", append(file, ["Inbox", "Inbox::New"][picks[1] % 2], &word)),
        2 => (
            "patch_content_v2",
            json!({"filepath": file, "operation": {"type": "replace", "replace": {"pattern": "text", "replacement": format!("{word} text")}}}),
        ),
        3 => (
            "patch_content_v2",
            json!({"filepath": file, "operation": {"type": "update_frontmatter", "update_frontmatter": {"changes": {"set": {"k": word}}}}}),
        ),
        4 => ("org-update-todo-state", json!({"uri": uri, "new_state": state})),
        5 => (
            "org-add-todo",
            json!({"parent_uri": uri, "title": word, "todo_state": "TODO", "body": "text"}),
        ),
        6 => (
            "org-edit-headline",
            json!({"uri": uri, "new_title": word, "add_tags": ["t"], "properties": {"K": "v"}}),
        ),
        7 => ("org-set-planning", json!({"uri": uri, "deadline": "2031-05-06"})),
        8 => ("org-refile-headline", json!({"uri": uri, "target_parent_uri": other["uri"]})),
        9 => ("org-archive-subtree", json!({"uri": uri})),
        10 => ("org-delete-subtree", json!({"uri": uri, "current_title": one["text"]})),
        11 => (
            "org-create-note",
            json!({"file": format!("new/{word}.{}", ["org", "md"][picks[0] % 2]), "title": word}),
        ),
        12 => ("org-capture", json!({"template": "t", "text": word})),
        13 => (
            "org-clock",
            json!({"action": "log", "uri": uri, "start": "2026-03-04 09:00", "end": format!("2026-03-04 10:{:02}", picks[1] % 60)}),
        ),
        14 => ("org-move-note", json!({"uri": uri, "to": format!("new/{}.org", picks[1] % 2)})),
        15 => {
            ("org-delete-note", json!({"file": (["new/0.org", "new/1.org", "c.md"][picks[0] % 3])}))
        }
        16 => ("org-replace", json!({"pattern": "text", "replacement": format!("{word} text")})),
        17 => {
            ("org-daily", json!({"date": format!("2031-03-0{}", 1 + picks[0] % 3), "text": word}))
        }
        _ if picks[0].is_multiple_of(2) && !changes.is_empty() => {
            ("org-undo", json!({"change": changes[picks[1] % changes.len()]}))
        }
        _ => {
            let calls =
                picks.map(|pick| choose(client, changes, pick % (KINDS - 1), [picks[1], picks[0]]));
            ("org-batch", json!({"calls": calls.map(|(tool, arguments)| call(tool, arguments))}))
        }
    }
}

#[test]
fn undoing_in_reverse_gives_back_the_first_bytes() {
    let notes = Notes::new(FILES);
    let (client, used) = (
        RefCell::new(notes.client_with(&[INIT, NO_REWRITING].concat())),
        RefCell::new(BTreeSet::new()),
    );
    let sequences = proptest::collection::vec((0..KINDS, [0..1000usize, 0..1000usize]), 10..25);
    let undone = Tried::default();
    seeded(20)
        .run(&sequences, |steps| {
            let client = &mut *client.borrow_mut();
            std::fs::remove_dir_all(&notes.dir).unwrap();
            FILES.iter().for_each(|(name, text)| notes.write(name, text));
            let (mut changes, mut states) = (Vec::new(), Vec::new());
            for (kind, picks) in steps {
                let before = notes.snapshot();
                let (tool, arguments) = choose(client, &changes, kind, picks);
                let result = client.call(tool, arguments.clone());
                prop_assert_ne!(
                    code(&result),
                    "INTERNAL_ERROR",
                    "{} {} gave {}",
                    tool,
                    arguments,
                    result
                );
                if result["change"].is_string() {
                    used.borrow_mut().insert(tool);
                    changes.push(result["change"].clone());
                    states.push(before);
                } else {
                    prop_assert_eq!(
                        notes.snapshot(),
                        before,
                        "{} {} gave {}",
                        tool,
                        arguments,
                        result
                    );
                }
            }
            for (change, state) in changes.iter().zip(states).rev() {
                let result = client.call("org-undo", json!({"change": change}));
                prop_assert!(notes.snapshot() == state, "undoing gave {}", result);
                undone.add(1);
            }
            Ok(())
        })
        .unwrap();
    undone.assert_at_least(200, "changes were undone");
    let writers: BTreeSet<&str> = tools::all()
        .iter()
        .filter(|tool| tool.effect != Effect::Reads)
        .map(|tool| tool.name)
        .collect();
    assert_eq!(used.into_inner(), writers, "every write tool has made a change");
}
