//! These tests give the patch tools long listings, hostile notes and slow patterns.

use serde_json::json;

use super::whole_notes::listed;
use crate::support::init::NO_INDEXING;
use crate::support::{Notes, code};

#[test]
fn a_long_structure_comes_in_pages() {
    let text: String = (0..600).map(|n| format!("# Same\ntext ^b{n}\n")).collect();
    let notes = Notes::new(&[("n.md", &text)]);
    let mut client = notes.client();
    let (headings, blocks) =
        (listed(&mut client, "n.md", "headings"), listed(&mut client, "n.md", "blocks"));
    assert!(headings.iter().map(|found| found["occurrence"].as_u64().unwrap()).eq(1..=600));
    assert!(blocks.iter().map(|found| found["line"].as_u64().unwrap() / 2).eq(1..=600));

    let cursor = client.ok("query_structure", json!({"filepath": "n.md"}))["next_cursor"].clone();
    notes.write("n.md", "# Other\n");
    client.fails("STALE", "query_structure", json!({"filepath": "n.md", "cursor": cursor}));
}

#[test]
fn a_quadratic_regex_is_given_up() {
    let text = "A".repeat(400_000);
    let notes = Notes::new(&[("n.md", &text)]);
    let mut client = notes.client();
    let replace = |pattern: &str| {
        let replace = json!({"pattern": pattern, "replacement": "b", "options": {"regex": true}});
        json!({"filepath": "n.md", "operation": {"replace": replace}})
    };
    let error = client.fails("LIMIT_EXCEEDED", "patch_content_v2", replace(".*[^A-Z]|[A-Z]"));
    assert!(error["message"].as_str().unwrap().contains("too slow"));
    client.ok("patch_content_v2", replace("(A+)+$"));
    assert_eq!(notes.read("n.md"), "b");
}

#[test]
fn hostile_notes_stay_editable() {
    let deep =
        |line: &str| (0..700).map(|n| format!("{}{line}\n", "  ".repeat(n))).collect::<String>();
    let yaml = |yaml: String| format!("---\n{yaml}\n---\n");
    let markdown = [
        ">".repeat(50_000) + " x ^a",
        "- ".repeat(20_000) + "x ^a",
        deep("- x ^a"),
        "[[".repeat(40_000),
        "*a ".repeat(40_000),
        "a%% $$ b\n\n".repeat(20_000),
        "%%\n```\n%%\n".repeat(10_000),
        "^a\n".repeat(20_000),
        yaml(format!("a: {}", "[".repeat(30_000))),
        yaml(format!("a:\n{}x", "- ".repeat(15_000))),
        yaml((0..3_000).map(|n| format!("k{n}: v\n")).collect()),
    ];
    let org = ["#+name: a\n".repeat(20_000), "#+name: a\n#+begin_a\n".repeat(10_000), deep("- x")];
    let notes = Notes::new(&[]);
    let mut client = notes.client_with(NO_INDEXING);
    let markdown = markdown.into_iter().map(|text| ("md", "#", text));
    for (number, (extension, mark, text)) in
        markdown.chain(org.map(|text| ("org", "*", text))).enumerate()
    {
        let name = format!("{number}.{extension}");
        notes.write(&name, format!("{text}\n\n{mark} End\n"));
        client.ok("query_structure", json!({"filepath": name}));
        let patch = |kind: &str| json!({"filepath": name, "operation": "append", "target_type": kind, "target": "End", "content": "x"});
        client.ok("patch_content", patch("heading"));
        assert!(notes.read(&name).ends_with(" End\nx\n"), "{name}");
        let field = client.call("patch_content", patch("frontmatter"));
        assert!(matches!(code(&field), "" | "FRONTMATTER_ERROR"), "{name}: {field}");
    }
}

#[test]
fn the_three_tools_are_listed_briefly() {
    let notes = Notes::new(&[]);
    let listing = notes.client().request("tools/list", json!({}));
    let tools = listing["result"]["tools"].as_array().unwrap().iter();
    let ours = tools.filter(|tool| !tool["name"].as_str().unwrap().starts_with("org-"));
    let sizes: Vec<usize> = ours.map(|tool| tool.to_string().len()).collect();
    assert!(sizes.len() == 3 && sizes.iter().sum::<usize>() <= 4_800, "{sizes:?}");
}
