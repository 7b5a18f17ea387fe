//! These tests check that `org-read` stays within a reply, whatever it is asked for.

use serde_json::json;

use crate::support::Notes;
use crate::support::searching::column;

#[test]
fn long_notes_share_one_reply_whatever_the_budget() {
    let text = "\"quoted\"\t\\ \u{1} line\n".repeat(9_000);
    let notes = Notes::new(&[("a.md", &text), ("b.md", &text), ("c.md", &text)]);
    let read =
        notes.client().ok("org-read", json!({"uris": ["a.md", "b.md", "c.md"], "budget": 1 << 30}));
    let contents = column(&read["items"], "content");
    assert!(contents[0].len() > 5_000 && text.starts_with(contents[0]));
    assert_eq!(contents, [contents[0]; 3]);
    assert!(read["warnings"][0].as_str().unwrap().contains("`budget`"), "{}", read["warnings"]);
}

#[test]
fn items_that_do_not_fit_come_on_later_pages() {
    let titles = Vec::from_iter((0..100).map(|n| format!("{n} {}", "long ".repeat(60).trim())));
    let notes =
        Notes::new(&[("n.org", &String::from_iter(titles.iter().map(|it| format!("* {it}\n"))))]);
    let uris = Vec::from_iter(titles.iter().map(|title| format!("n.org#{title}")));
    let mut client = notes.client();
    let pages = client.pages("org-read", json!({"uris": uris}));
    assert!(pages.len() > 1);
    assert_eq!(
        Vec::from_iter(pages.iter().flat_map(|page| column(&page["items"], "title"))),
        titles
    );
    client.fails("LIMIT_EXCEEDED", "org-read", json!({"uris": vec!["n.org"; 201]}));
}

#[test]
fn embeds_that_multiply_or_nest_without_end_are_cut_off() {
    let notes = Notes::new(&[]);
    for n in 0..40 {
        notes.write(&format!("wide{n}.md"), format!("![[wide{}]]\n", n + 1).repeat(30));
        notes.write(&format!("deep{n}.md"), format!("![[deep{}]]\n", n + 1));
    }
    let mut client = notes.client();
    for (file, embeds, warning) in [("deep0.md", 8, "8 deep"), ("wide0.md", 200, "200 embeds")] {
        let read = client.ok("org-read", json!({"uris": [file], "expand_embeds": true}));
        let count = read["items"][0]["content"].as_str().unwrap().matches("<embed>").count();
        assert!((8..=embeds).contains(&count), "{count} embeds in {file}");
        assert!(read["warnings"].to_string().contains(warning), "{}", read["warnings"]);
    }
}

#[test]
fn a_hub_gives_its_first_neighbours_and_says_so() {
    let notes = Notes::new(&[("hub.md", "x\n")]);
    (0..30).for_each(|n| notes.write(&format!("n{n}.md"), "[[hub]]\n"));
    let read = notes.client().ok("org-read", json!({"uris": ["hub.md"], "neighbours": true}));
    assert_eq!(read["items"].as_array().unwrap().len(), 21);
    assert!(read["warnings"][0].as_str().unwrap().contains("org-get-links"));
}
