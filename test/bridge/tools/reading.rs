//! These tests check the reading tools, their addresses and pages, and the MCP resources.

use serde_json::{Value, json};

use crate::support::{Notes, real_files};

const NOTE: &str = "#+title: T\nintro\n* TODO [#A] Plan [0/1] :a:b:\nDEADLINE: <2031-01-02 Thu>\n:PROPERTIES:\n:ID: x\n:k: 1\n:K+: 2\n:END:\nown\n\
    ** [[https://example.org][Cafe\u{301}]]\none\n*** Deep\ntwo\n* Other\n";

#[test]
fn mixed_line_ends_are_named_as_the_cause() {
    let notes = Notes::new(&[("n.org", "* A :t:\r\n:PROPERTIES:\r\n:ID: x\r\n:END:\r\n* B\nb\n")]);
    let mut client = notes.client();
    let replies = [
        client.fails("ID_NOT_FOUND", "org-read-by-id", json!({"uuid": "x"})),
        client.ok("org-read-outline", json!({"file": "n.org"})),
        client.ok("org-query", json!({"tags": ["t"]})),
        client.edit("org-headline://n.org#B", "b", "c"),
    ];
    for reply in replies {
        assert_eq!(reply.to_string().matches("mixes CRLF (first on line 1)").count(), 1, "{reply}");
    }
}

/// Adds each of `headings` and its descendants to `out`, in document order.
fn flattened(headings: &Value, out: &mut Vec<Value>) {
    for heading in headings.as_array().unwrap() {
        out.push(heading.clone());
        flattened(&heading["children"], out);
    }
}

#[test]
fn every_address_leads_back_to_its_node() {
    let awkward = format!(
        "* \nempty\n* a/b\n* 100%25 #1?\n* x?occurrence=2\n* x\none\n** \n* x\ntwo\n** y\n* X\n* {0}1\n* {0}2\n\
         * d\n:PROPERTIES:\n:ID: twice\n:END:\n* e\n:PROPERTIES:\n:ID: twice\n:END:\n* f\n:PROPERTIES:\n:ID: a b%41/#\n:END:\n",
        "long ".repeat(9000)
    );
    let notes = Notes::new(&[("a #1 100%20?.org", &awkward)]);
    for file in real_files("org") {
        notes.write(file.file_name().unwrap().to_str().unwrap(), std::fs::read(&file).unwrap());
    }
    let mut client = notes.client();
    let mut count = 0;
    for file in notes.snapshot().into_keys() {
        let mut nodes = Vec::new();
        client
            .pages("org-read-outline", json!({"file": file, "depth": 99}))
            .iter()
            .for_each(|page| flattened(&page["headings"], &mut nodes));
        for node in nodes.iter().filter(|node| node["encrypted"] != true) {
            let read = client.ok("org-read-headline", json!({"uri": node["uri"], "depth": 0}));
            assert_eq!((&read["uri"], &read["rev"]), (&node["uri"], &node["rev"]));
            count += 1;
        }
    }
    assert!(count >= 15);
    let ambiguous = client.fails(
        "AMBIGUOUS_HEADING_PATH",
        "org-read-headline",
        json!({"file": "a #1 100%20?.org", "headline_path": "x"}),
    );
    assert_eq!(
        client.ok("org-read-headline", json!({"uri": ambiguous["suggestions"][1]}))["content"],
        "* x\ntwo\n** y"
    );
}

#[test]
fn pages_add_up_to_the_whole() {
    let children: String = (0..900)
        .map(|n| format!("** Child {n}\n\"é\"\t\\ {}\n*** Grandchild {n}\n", "word ".repeat(12)))
        .collect();
    let text = format!("* Top\n{}\n{children}", "東".repeat(30_000));
    let notes = Notes::new(&[("n.org", &text)]);
    let mut client = notes.client();
    let joined = |pages: &[Value], key: &str| {
        pages.iter().map(|page| page[key].as_str().unwrap()).collect::<String>()
    };

    let pages = client.pages("org-read-file", json!({"file": "n.org"}));
    assert_eq!(joined(&pages, "text"), text);
    assert_eq!(
        joined(
            &client.pages("org-read-headline", json!({"uri": "org-headline://n.org#Top"})),
            "content"
        ) + "\n",
        text
    );
    let own =
        client.pages("org-read-headline", json!({"uri": "org-headline://n.org#Top", "depth": 0}));
    assert_eq!(joined(&own, "content"), text[..text.find("\n**").unwrap()]);
    let listed = own.iter().flat_map(|page| page["children"].as_array().unwrap());
    assert!(
        listed
            .map(|child| child["title"].as_str().unwrap())
            .eq((0..900).map(|n| format!("Child {n}")))
    );

    let mut nodes = Vec::new();
    client
        .pages("org-read-outline", json!({"file": "n.org", "depth": 3}))
        .iter()
        .for_each(|page| flattened(&page["headings"], &mut nodes));
    let titles = text
        .lines()
        .filter(|line| line.starts_with('*'))
        .map(|line| line.trim_start_matches(['*', ' ']));
    assert!(nodes.iter().map(|node| node["title"].as_str().unwrap()).eq(titles));

    notes.write("n.org", format!("new\n{text}"));
    client.fails(
        "STALE",
        "org-read-file",
        json!({"file": "n.org", "cursor": pages[0]["next_cursor"]}),
    );
}

#[test]
fn a_change_from_outside_shows_at_once() {
    let notes = Notes::new(&[]);
    let mut client = notes.client();
    // Each version has the same size, and often the same modification time as the one before.
    for round in 10..60 {
        notes.write("n.org", format!("* A\n:PROPERTIES:\n:ID: x\n:END:\n{round}\n"));
        assert!(
            client.ok("org-read-by-id", json!({"uuid": "x"}))["content"]
                .as_str()
                .unwrap()
                .ends_with(&round.to_string())
        );
        assert_eq!(client.edit("org-id://x", &round.to_string(), "no")["saved"], true);
    }
    std::fs::rename(notes.path("n.org"), notes.path("m.org")).unwrap();
    assert_eq!(client.ok("org-read-by-id", json!({"uuid": "x"}))["file"], notes.path("m.org"));
    std::fs::remove_file(notes.path("m.org")).unwrap();
    client.fails("ID_NOT_FOUND", "org-read-by-id", json!({"uuid": "x"}));
}

#[test]
fn an_empty_file_that_is_filled_from_outside_is_edited_as_it_is_now() {
    let notes = Notes::new(&[("n.org", "")]);
    let mut client = notes.client();
    client.ok("org-edit-body", json!({"resourceUri": "org-headline://n.org", "oldBody": "", "newBody": "x", "dry_run": true}));
    client.fails(
        "EMPTY_BODY",
        "org-edit-body",
        json!({"resourceUri": "org-headline://n.org", "oldBody": "a", "newBody": "x"}),
    );
    notes.write("n.org", "* A\na\n");
    client.edit("org-headline://n.org#A", "a", "b");
    assert_eq!(notes.read("n.org"), "* A\nb\n");
}

#[test]
fn resources_give_the_texts_of_the_tools() {
    let notes = Notes::new(&[("n.org", NOTE)]);
    let (mut client, file) = (notes.client(), notes.path("n.org"));
    let templates = client.request("resources/templates/list", json!({}));
    assert_eq!(templates["result"]["resourceTemplates"].as_array().unwrap().len(), 4);
    let expected = [
        (format!("org://{file}"), NOTE.to_owned()),
        (
            format!("org-outline://{file}"),
            client.ok("org-read-outline", json!({"file": file})).to_string(),
        ),
        (
            notes.uri("n.org", "Other"),
            client
                .ok("org-read-headline", json!({"file": file, "headline_path": "Other"}))
                .to_string(),
        ),
        ("org-id://x".into(), client.ok("org-read-by-id", json!({"uuid": "x"})).to_string()),
    ];
    for (uri, text) in expected {
        assert_eq!(
            client.request("resources/read", json!({"uri": uri}))["result"]["contents"][0]["text"],
            text
        );
    }
    assert_eq!(
        client.request("resources/read", json!({"uri": "org-id://y"}))["error"]["data"]["error"]["code"],
        "ID_NOT_FOUND"
    );
}
