//! What `org-search` must do on any notes.

use serde_json::json;

use crate::support::searching::copy_real_files;
use crate::support::{Notes, Tried};

#[test]
fn a_question_past_the_limit_is_refused() {
    let notes = Notes::new(&[("a.md", "kale\n")]);
    let mut client = notes.client();
    client.ok("org-search", json!({"query": "kale ".repeat(200)}));
    client.fails("LIMIT_EXCEEDED", "org-search", json!({"query": "kale ".repeat(201)}));
}

#[test]
fn a_folder_holds_the_notes_that_are_linked_into_it() {
    let notes = Notes::new(&[("real/x.md", "kale\n"), ("project/y.md", "leek\n")]);
    std::os::unix::fs::symlink(notes.path("real/x.md"), notes.path("project/x.md")).unwrap();
    let found = notes.client().ok("org-search", json!({"query": "kale", "folder": "project"}));
    assert_eq!(found["items"][0]["file"], "real/x.md");
}

#[test]
fn a_section_far_into_a_long_note_is_found() {
    let text: String = (0..700).map(|nth| format!("* Entry\nmarker{nth}\n")).collect();
    let notes = Notes::new(&[("a.org", &text)]);
    let found = notes.client().ok("org-search", json!({"query": "marker613"}));
    assert_eq!(found["items"][0]["snippet"], "marker613");
}

#[test]
fn the_address_and_the_link_of_each_hit_lead_to_it() {
    let notes = Notes::new(&[
        ("x/Same.md", "# The [a] | b\nthe file\n# Twin\nthe note\n# Twin\nthe task\n"),
        ("y/Same.md", "the file\n"),
        ("a b.org", "* The [1/2] [[id:x][link]]\nthe file\n* Twin\nthe note\n* Twin\nthe task\n"),
    ]);
    copy_real_files(&notes);
    let (mut client, tried) = (notes.client(), Tried::default());
    for query in ["file", "note", "task", "link"] {
        let found = client.ok("org-search", json!({"query": query, "limit": 30}));
        for item in found["items"].as_array().unwrap() {
            let read =
                client.ok("org-read", json!({"uris": [item["uri"], item["link"]], "budget": 400}));
            let uris = Vec::from_iter(
                read["items"].as_array().unwrap().iter().map(|it| it["uri"].as_str()),
            );
            let (by_uri, by_link) =
                (uris[0].unwrap(), uris.last().unwrap().unwrap_or_else(|| panic!("{item} {read}")));
            assert_eq!(by_uri, item["uri"]);
            // Markdown has no link to the second of two headings with the same parent and title.
            let is_note =
                !by_link.contains('#') && by_uri.contains(".md#") && by_uri.starts_with(by_link);
            assert!(by_link == by_uri || is_note, "{item} {read}");
            tried.add(1);
        }
    }
    tried.assert_at_least(8, "hits");
}
