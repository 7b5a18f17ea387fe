//! These tests find, tick and restore the checkbox tasks of real notes, and change generated ones.

use std::collections::BTreeSet;

use org_mcp::document::{Document, Format};
use org_mcp::markdown::tasks::{self, Change, Key, Status, Style, Task};
use proptest::prelude::*;
use regex::Regex;
use serde_json::json;

use crate::support::{Notes, Tried, init, real_files, seeded};

/// The numbers of the lines that look like tasks and are not in a fence or front matter.
fn boxed_lines(text: &str) -> BTreeSet<u64> {
    let boxed = Regex::new(r"^[\s>]*([-*+]|\d+[.)]) +\[.\](\s|$)").unwrap();
    let (mut fence, mut found) = (None, BTreeSet::new());
    for (line, number) in text.lines().zip(1..) {
        let bare = line.trim_start_matches([' ', '\t', '>']);
        let marks = &bare[..bare.len() - bare.trim_start_matches(['`', '~']).len()];
        match fence {
            Some(closer) if bare.starts_with(closer) => fence = None,
            None if marks.len() > 2 => fence = Some(marks),
            None if (number, line) == (1, "---") => fence = Some(line),
            None if boxed.is_match(line) => _ = found.insert(number),
            _ => {}
        }
    }
    found
}

#[test]
fn every_real_checkbox_is_found_ticked_and_restored() {
    let (notes, tried) = (Notes::new(&[]), Tried::default());
    let mut client = notes.client_with(init::NO_REWRITING);
    let done_date = Regex::new(r" [✅❌] [0-9-]{10}| *\[completion:: ?[0-9-]{10}\]").unwrap();
    let first_box = Regex::new(r"\[.\]").unwrap();
    for file in real_files("markdown") {
        let before = std::fs::read_to_string(&file).unwrap();
        notes.write("n.md", &before);
        let all = json!({"todo": ["TODO", "DONE", "CANCELLED"], "limit": 500});
        let pages = client.pages("org-query", all);
        let items = Vec::from_iter(pages.iter().flat_map(|page| page["items"].as_array().unwrap()));
        let lines = BTreeSet::from_iter(items.iter().map(|item| item["line"].as_u64().unwrap()));
        assert_eq!(lines, boxed_lines(&before), "{file:?}");
        for item in items {
            let (state, mark) =
                if item["todo"] == "DONE" { ("TODO", "[ ]") } else { ("DONE", "[x]") };
            let result =
                client.ok("org-update-todo-state", json!({"uri": item["uri"], "new_state": state}));
            let (after, at) = (notes.read("n.md"), item["line"].as_u64().unwrap() as usize - 1);
            let [mut old, mut new] = [&before, &after].map(|text| Vec::from_iter(text.split('\n')));
            if result["repeated"] == true {
                assert!(new.remove(at).contains("[ ]"), "{result}");
            }
            let expected = first_box.replace(old.remove(at), mark);
            assert_eq!(
                done_date.replace_all(new.remove(at), ""),
                done_date.replace_all(&expected, "")
            );
            assert_eq!(new, old, "{file:?}");
            client.ok("org-undo", json!({"change": result["change"]}));
            assert_eq!(notes.read("n.md"), before);
            tried.add(1);
        }
    }
    tried.assert_at_least(1, "checkboxes");
}

fn all_tasks(text: &str) -> Vec<Task> {
    let document = Document::new(text, Format::Markdown);
    tasks::scan(text, &document.outline, document.markdown().unwrap())
}

#[test]
fn a_change_of_some_fields_is_read_back_and_leaves_the_rest() {
    let parts = [
        "word",
        "é",
        "#tag",
        "⏫",
        "🔁 every day 🛫 2031-01-01",
        "📅 2031-01-02",
        "⏳\u{fe0f}2031-01-03",
        "✅ 2031-01-04",
        "[due:: 2031-01-05]",
        "(scheduled:: 2031-01-06),",
        "[x:: y]",
        "`📅 2031-01-07`",
        "\u{a0}",
    ];
    let keys = [Key::Start, Key::Scheduled, Key::Due, Key::Done];
    let words = proptest::collection::vec(proptest::sample::select(parts.to_vec()), 0..6);
    let changes = proptest::collection::btree_map(0..keys.len(), any::<bool>(), 0..4);
    let inputs = (words, proptest::sample::select(vec!["", " ", " ^id"]), changes, any::<bool>());
    seeded(3_000)
        .run(&inputs, |(words, end, changes, retitles)| {
            let old = format!("- [ ] {}{end}", words.join(" "));
            let task = all_tasks(&old).pop().unwrap();
            let fields =
                changes.iter().map(|(&key, set)| (keys[key], set.then(|| "2040-01-01".into())));
            let change = Change {
                status: None,
                title: retitles.then(|| "new".into()),
                fields: fields.collect(),
            };
            let new = task.changed(&old, &change, Style::Emoji);
            let read = all_tasks(&new).pop().ok_or_else(|| TestCaseError::fail(new.clone()))?;
            for key in keys {
                let given = change.fields.iter().find(|field| field.0 == key);
                let expected = given.map_or(task.value(&old, key), |field| field.1.as_deref());
                prop_assert_eq!(read.value(&new, key), expected, "{} became {}", old, new);
            }
            prop_assert_eq!(read.title(&new), change.title.unwrap_or(task.title(&old)), "{}", new);
            prop_assert_eq!(read.has_block_id(&new), end.contains('^'), "{}", new);
            Ok(())
        })
        .unwrap();
}

#[test]
fn odd_text_is_read_and_changed_without_a_panic() {
    let parts = [
        "- [ ] ",
        "\n- [x] ",
        "\n1. [é] ",
        "\n",
        "\r",
        "\n\t",
        "> ",
        "%%",
        "$$",
        "`",
        "\n# ",
        "\n---\n",
        "\u{feff}",
        "\u{a0}",
        "é",
        "#",
        " ^a",
        "📅",
        " 2031-01-31",
        "🔁 every month",
        "⏫",
        "[due::",
        "]",
        "(",
        ")",
        ",",
        " ",
    ];
    let (pieces, tried) = (
        proptest::collection::vec(proptest::sample::select(parts.to_vec()), 0..14),
        Tried::default(),
    );
    let fields = [Key::Scheduled, Key::Due].map(|key| (key, Some("2040-01-01".into())));
    let change =
        Change { status: Some(Status::Done), title: Some("a".into()), fields: fields.into() };
    seeded(10_000)
        .run(&pieces, |pieces| {
            let text = pieces.concat();
            for task in all_tasks(&text) {
                let new = task.changed(&text, &change, Style::Dataview);
                prop_assert!(new.starts_with(&format!("{}[x] a", task.prefix(&text))), "{:?}", new);
                let next =
                    task.next_occurrence(&text, jiff::civil::date(2031, 1, 1)).ok().flatten();
                prop_assert!(next.is_none_or(|next| !next.contains('\n')));
                tried.add(1);
            }
            Ok(())
        })
        .unwrap();
    tried.assert_at_least(2_000, "tasks");
}
