//! Each test here covers one of the habits of real clients that `docs/clients.org` lists.

use serde_json::{Value, json};

use super::{install, listed_tools};
use crate::support::{Client, Notes, emacs_program};

/// Calls `check` on every schema of every listed tool, including nested schemas.
fn each_schema(check: impl Fn(&str, &Value)) {
    let notes = Notes::new(&[]);
    for tool in listed_tools(&mut notes.socket_client()) {
        assert_eq!(tool["inputSchema"]["type"], "object");
        let mut waiting = vec![&tool["inputSchema"]];
        while let Some(schema) = waiting.pop() {
            check(tool["name"].as_str().unwrap(), schema);
            waiting.extend(schema.get("items"));
            waiting
                .extend(schema["properties"].as_object().into_iter().flat_map(|all| all.values()));
        }
    }
}

#[test]
fn home_and_path_are_enough_of_an_environment() {
    let notes = Notes::new(&[("café.org", "* Ā\nold\n")]);
    let mut command = notes.command(install(&notes));
    command.env_remove("ORG_MCP_MODULE").env_remove("EMACS").current_dir("/");
    command.args(["--headless", "--allow", "~/notes", "--emacs"]).arg(emacs_program());
    let result = Client::start(command).edit("org-headline://café.org#Ā", "old", "né");
    assert_eq!(result["saved"], true, "{result}");
    assert_eq!(notes.read("café.org"), "* Ā\nné\n");
}

#[test]
fn schemas_have_no_references_unions_or_lists_of_types() {
    each_schema(|tool, schema| {
        let plain = ["type", "description", "enum", "items", "properties", "required"];
        let keywords = schema.as_object().unwrap().keys();
        keywords.for_each(|keyword| assert!(plain.contains(&&**keyword), "{tool}: {schema}"));
        assert!(schema["type"].as_str().is_some_and(|kind| kind != "null"), "{tool}: {schema}");
        assert_eq!(schema["type"] == "array", schema["items"].is_object(), "{tool}: {schema}");
    });
}

#[test]
fn the_required_properties_come_first() {
    each_schema(|tool, schema| {
        let Some(required) = schema["required"].as_array() else { return };
        let mut first = schema["properties"].as_object().unwrap().keys().take(required.len());
        assert!(first.all(|name| required.contains(&json!(name))), "{tool}: {schema}");
    });
}

#[test]
fn there_are_under_forty_tools_with_short_descriptions_and_plain_names() {
    let notes = Notes::new(&[]);
    let tools = listed_tools(&mut notes.socket_client());
    assert!((1..40).contains(&tools.len()));
    let plain = regex::Regex::new(r"^[a-z0-9_-]{1,40}$").unwrap();
    for tool in tools {
        assert!((1..2_000).contains(&tool["description"].as_str().unwrap().len()), "{tool}");
        assert!(plain.is_match(tool["name"].as_str().unwrap()), "{tool}");
        assert_eq!(tool.get("outputSchema"), None);
    }
}

#[test]
fn booleans_and_numbers_may_be_strings() {
    let notes = Notes::new(&[("n.org", "* A\nx x\n** B\n*** C\n")]);
    let mut client = notes.client();
    let outline = client.ok("org-read-outline", json!({"file": "n.org", "depth": "3"}));
    assert_eq!(outline["headings"][0]["children"][0]["children"][0]["title"], "C");

    let uri = notes.uri("n.org", "A");
    for (dry_run, body) in [("true", "x x"), ("false", "y y")] {
        let edit = json!({"resource_uri": uri, "old_body": "x", "new_body": "y", "replace_all": "true", "dryRun": dry_run});
        client.ok("org-edit-body", edit);
        assert_eq!(notes.read("n.org"), format!("* A\n{body}\n** B\n*** C\n"));
    }
}

#[test]
fn arrays_and_objects_may_be_strings() {
    let notes = Notes::new(&[("n.org", "* A :a:\nDEADLINE: <2031-03-03>\n* B :a:b:\n* C\n")]);
    let mut client = notes.client();
    let queries = [
        (json!({"tags": r#"["a", "b"]"#}), "B"),
        (json!({"tags": "b"}), "B"),
        (json!({"deadline": r#"{"from": "2031-03-01"}"#}), "A"),
    ];
    for (query, title) in queries {
        let found = client.ok("org-query", query);
        assert_eq!((&found["total"], &found["items"][0]["title"]), (&json!(1), &json!(title)));
    }
}

#[test]
fn a_client_without_resources_gets_the_same_text_from_tools() {
    let notes = Notes::new(&[("n.org", "* A\n:PROPERTIES:\n:ID: a\n:END:\ntext\n")]);
    let mut client = notes.client();
    let ways = [
        ("org://n.org", "org-read-file", json!({"file": "n.org"})),
        ("org-outline://n.org", "org-read-outline", json!({"file": "n.org"})),
        (
            "org-headline://n.org#A",
            "org-read-headline",
            json!({"file": "n.org", "headline_path": "A"}),
        ),
        ("org-id://a", "org-read-by-id", json!({"uuid": "a"})),
    ];
    let templates = client.request("resources/templates/list", json!({}));
    assert_eq!(templates["result"]["resourceTemplates"].as_array().unwrap().len(), ways.len());
    for (uri, tool, arguments) in ways {
        let resource = client.request("resources/read", json!({"uri": uri}));
        let result = client.request("tools/call", json!({"name": tool, "arguments": arguments}));
        let text = result["result"]["content"][0]["text"].as_str().unwrap();
        assert_eq!(resource["result"]["contents"][0]["text"], text);
    }
}

#[test]
fn the_text_item_and_the_structured_content_each_hold_the_whole_reply() {
    let notes = Notes::new(&[("n.org", "* A\n")]);
    let mut client = notes.client();
    for (file, key) in [("n.org", "headings"), ("missing.org", "error")] {
        let call = json!({"name": "org-read-outline", "arguments": {"file": file}});
        let result = client.request("tools/call", call)["result"].clone();
        let [item] = &result["content"].as_array().unwrap()[..] else { panic!("{result}") };
        let parsed: Value = item["text"].as_str().unwrap().parse().unwrap();
        assert!(parsed.get(key).is_some());
        assert_eq!(parsed, result["structuredContent"]);
    }
}

/// Claude Code warns at 10,000 tokens, which is about 40 KB of prose.
#[test]
fn a_long_note_comes_in_pages_under_32_kb() {
    let text = "* Heading\nA line of prose, as a journal has them by the thousand.\n".repeat(2_000);
    let notes = Notes::new(&[("n.org", &text)]);
    let pages = notes.client().pages("org-read-file", json!({"file": "n.org"}));
    let texts: Vec<_> = pages.iter().map(|page| page["text"].as_str().unwrap()).collect();
    assert!(texts.iter().all(|page| page.len() < 32_000));
    assert_eq!(texts.concat(), text);
}
