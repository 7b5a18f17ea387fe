//! These tests check the server's instructions and prompts.

use std::collections::BTreeSet;

use org_mcp::tools;
use serde_json::{Value, json};

use super::{listed_tools, read_only_client};
use crate::support::{BRIDGE, Client, Notes};

fn prompt_text(client: &mut Client, name: &Value, arguments: Value) -> String {
    let response = client.request("prompts/get", json!({"name": name, "arguments": arguments}));
    let message = &response["result"]["messages"][0];
    assert_eq!(message["role"], "user", "{response}");
    message["content"]["text"].as_str().unwrap().into()
}

#[test]
fn instructions_and_prompts_name_only_listed_tools_and_their_arguments() {
    let notes = Notes::new(&[]);
    let tool_name = regex::Regex::new(r"\b(org-[a-z-]+|patch_\w+)").unwrap();
    let quoted = regex::Regex::new(r"`(\w+)`").unwrap();
    for mut client in [Client::spawn(notes.command(BRIDGE)), read_only_client(&notes)] {
        let mut text = client.initialize("2025-06-18")["instructions"].as_str().unwrap().to_owned();
        assert!(text.len() < 2_000, "instructions of {} bytes", text.len());
        assert!(text.contains("org-context"), "{text}");
        assert_ne!(text.contains("AWAITING_APPROVAL"), text.contains("read-only"), "{text}");
        let prompts = client.request("prompts/list", json!({}))["result"]["prompts"].clone();
        for prompt in prompts.as_array().unwrap() {
            text += &format!("\n{}", prompt_text(&mut client, &prompt["name"], json!({})));
        }
        let tools = listed_tools(&mut client);
        let listed: BTreeSet<_> = tools.iter().map(|tool| tool["name"].as_str().unwrap()).collect();
        let named: BTreeSet<_> = tool_name.find_iter(&text).map(|name| name.as_str()).collect();
        assert!(named.len() > 5 && named.is_subset(&listed), "{:?}", named.difference(&listed));

        let query = &tools::named("org-query").unwrap().schema["properties"];
        for word in quoted.captures_iter(&text).filter(|word| &word[1] != "now") {
            assert!(query[&word[1]].is_object(), "org-query has no {}", &word[1]);
        }
    }
}

#[test]
fn a_prompt_takes_its_argument_and_refuses_others() {
    let notes = Notes::new(&[]);
    let mut client = notes.socket_client();
    let prompts = client.request("prompts/list", json!({}))["result"]["prompts"].clone();
    for prompt in prompts.as_array().unwrap() {
        let (name, argument) = (&prompt["name"], prompt["arguments"][0]["name"].as_str().unwrap());
        let plain = prompt_text(&mut client, name, json!({}));
        assert_eq!(prompt_text(&mut client, name, json!({argument: " "})), plain);
        assert_eq!(
            prompt_text(&mut client, name, json!({argument: "{café} %s"})),
            format!("{plain}\n\nMy {argument}: {{café}} %s")
        );
        let refused = client.request("prompts/get", json!({"name": name, "arguments": {"x": "y"}}));
        assert_eq!(refused["error"]["data"]["error"]["suggestions"], json!([argument]));
    }
    let refused = client.request("prompts/get", json!({"name": "review"}));
    assert_eq!(
        refused["error"]["data"]["error"]["suggestions"],
        json!(["weekly-review", "inbox-triage", "plan-today"])
    );
}
