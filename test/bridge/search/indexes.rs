//! The inverted indexes give what a look at every note gives.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::reorganise::collections;
use crate::support::{Client, Notes, Tried, real_files};

fn items(client: &mut Client, tool: &str, arguments: Value, list: &str) -> Vec<Value> {
    let pages = client.pages(tool, arguments);
    pages.iter().flat_map(|page| page[list].as_array().unwrap().clone()).collect()
}

fn note_names(notes: &Notes) -> Vec<String> {
    let is_note = |name: &String| name.ends_with(".org") || name.ends_with(".md");
    notes.snapshot().into_keys().filter(is_note).collect()
}

fn real_notes() -> Notes {
    let notes = Notes::new(&[("east.md", "# 東京の天気\nCafé C++ 予報\n")]);
    for (number, file) in real_files("markdown").iter().cycle().take(24).enumerate() {
        notes.write(&format!("{number}.md"), std::fs::read(file).unwrap());
    }
    notes
}

/// A query of one file uses no index.
#[test]
fn a_query_finds_what_it_finds_in_each_file() {
    let notes = real_notes();
    let (mut client, found) = (notes.client(), Tried::default());
    for text in ["the", "\"of the\"", "not*", "\"the n\"*", "cafe c++", "天気", "it's", "nowhere"]
    {
        let mut uris = |arguments| {
            let all = items(&mut client, "org-query", arguments, "items");
            BTreeSet::from_iter(all.iter().map(|item| item["uri"].to_string()))
        };
        let by_file = note_names(&notes)
            .into_iter()
            .flat_map(|file| uris(json!({"text": text, "file": file})));
        let by_file = BTreeSet::from_iter(by_file);
        assert_eq!(uris(json!({"text": text})), by_file, "{text}");
        found.add(by_file.len());
    }
    found.assert_at_least(10, "nodes");
}

/// Few changes leave the index as it is, and many have it built again.
#[test]
fn ranking_after_changes_is_that_of_a_new_index() {
    let notes = real_notes();
    let answers = |client: &mut Client| {
        let calls = [
            ("org-search", json!({"query": "the wombats of a note"})),
            ("org-search", json!({"query": "wombta 天気"})),
            ("org-query", json!({"text": "the", "limit": 15})),
        ];
        let mut replies = calls.map(|(tool, arguments)| client.ok(tool, arguments));
        replies[2]["now"].take();
        replies
    };
    let mut client = notes.client();
    answers(&mut client);
    for changed in [0..3, 3..20] {
        std::fs::remove_file(notes.path(&format!("{}.md", changed.end))).unwrap();
        for number in changed {
            notes.write(&format!("{number}.md"), "The wombat. ".repeat(number + 1));
        }
        let after = answers(&mut client);
        assert_eq!(after[1]["corrected"], json!({"wombta": "wombat"}));
        assert_eq!(after, answers(&mut notes.client()));
    }
}

/// Outgoing links are resolved one by one.
#[test]
fn each_link_is_a_backlink_of_its_target() {
    for extension in ["org", "md"] {
        let notes = Notes::new(&[]);
        collections::write(&notes, 3, extension);
        let (mut client, mut outgoing, mut incoming) =
            (notes.client(), BTreeSet::new(), BTreeSet::new());
        for file in note_names(&notes).iter().map(|name| notes.path(name)) {
            let mut others = |list| {
                let all = items(&mut client, "org-get-links", json!({"uri": file}), list);
                let files = all.into_iter().map(|item| item["file"].as_str().unwrap().to_owned());
                Vec::from_iter(files.filter(|other| *other != file))
            };
            outgoing.extend(others("links").into_iter().map(|to| (file.clone(), to)));
            incoming.extend(others("backlinks").into_iter().map(|from| (from, file.clone())));
        }
        assert!(outgoing.len() > 30, "{outgoing:?}");
        assert_eq!(outgoing.difference(&incoming).next(), None);
    }
}
