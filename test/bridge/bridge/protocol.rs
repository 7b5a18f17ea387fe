//! These tests check each version of the protocol, and the list of tools.

use org_mcp::tools::{self, Effect};
use rmcp::model::ProtocolVersion;
use serde_json::{Value, json};

use super::{listed_tools, read_only_client};
use crate::support::{BRIDGE, Client, Notes};

#[test]
fn every_protocol_version_lists_reads_and_edits() {
    let notes = Notes::new(&[]);
    let _emacs = notes.emacs("");
    for version in ProtocolVersion::KNOWN_VERSIONS {
        let name = format!("{version}.org");
        notes.write(&name, "* A\nold\n");
        let mut client = Client::spawn(notes.command(BRIDGE));
        let mut request = |method: &str, mut params: Value| {
            if !version.has_initialize() {
                params["_meta"] = json!({
                    "io.modelcontextprotocol/protocolVersion": version,
                    "io.modelcontextprotocol/clientCapabilities": {},
                    "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "0"},
                });
            }
            let response = client.request(method, params);
            assert_eq!(response["error"], Value::Null, "{version} {method}");
            if method == "initialize" {
                client.notify("notifications/initialized", json!({}));
            }
            response["result"].clone()
        };
        let server = if version.has_initialize() {
            let me = json!({"name": "test", "version": "0"});
            let hello = json!({"protocolVersion": version, "capabilities": {}, "clientInfo": me});
            let server = request("initialize", hello);
            assert_eq!(server["protocolVersion"], version.as_str());
            server
        } else {
            let server = request("server/discover", json!({}));
            assert!(server["supportedVersions"].as_array().unwrap().contains(&json!(version)));
            server
        };
        assert!(server["instructions"].as_str().unwrap().contains("org-edit-body"));
        for capability in ["tools", "resources", "prompts"] {
            assert!(server["capabilities"][capability].is_object(), "{version} {capability}");
        }
        let mut count =
            |method, key: &str| request(method, json!({}))[key].as_array().unwrap().len();
        assert_eq!(count("tools/list", "tools"), tools::all().len());
        assert_eq!(count("prompts/list", "prompts"), 3);
        assert_eq!(count("resources/templates/list", "resourceTemplates"), 4);
        assert_eq!(count("resources/list", "resources"), 0);

        let edit =
            json!({"resourceUri": notes.uri(&name, "A"), "oldBody": "old", "newBody": "new"});
        request("tools/call", json!({"name": "org-edit-body", "arguments": edit}));
        assert_eq!(notes.read(&name), "* A\nnew\n");
        let read = request("resources/read", json!({"uri": format!("org://{name}")}));
        assert_eq!(read["contents"][0]["text"], "* A\nnew\n");
    }
}

#[test]
fn an_unknown_version_is_answered_with_a_known_one() {
    let notes = Notes::new(&[]);
    let server = Client::spawn(notes.command(BRIDGE)).initialize("2024-01-01");
    assert_eq!(server["protocolVersion"], ProtocolVersion::LATEST_WITH_INITIALIZE.as_str());
}

#[test]
fn the_tool_list_is_small_and_says_what_each_tool_may_do() {
    let notes = Notes::new(&[]);
    let mut client = notes.socket_client();
    let bytes = client.request("tools/list", json!({})).to_string().len();
    assert!(bytes < 28_000, "tools/list has {bytes} bytes");
    for listed in listed_tools(&mut client) {
        let effect = tools::named(listed["name"].as_str().unwrap()).unwrap().effect;
        let mut hints = match effect {
            Effect::Reads => json!({"readOnlyHint": true}),
            _ => json!({"readOnlyHint": false, "destructiveHint": effect == Effect::Changes}),
        };
        hints["openWorldHint"] = false.into();
        assert_eq!(listed["annotations"], hints, "{}", listed["name"]);
        let takes_dry_run = listed["inputSchema"]["properties"]["dry_run"].is_object();
        assert_eq!(takes_dry_run, effect != Effect::Reads, "{}", listed["name"]);
    }
}

#[test]
fn read_only_lists_the_reading_tools_and_no_others() {
    let notes = Notes::new(&[]);
    let mut reading = listed_tools(&mut notes.socket_client());
    reading.retain(|tool| tool["annotations"]["readOnlyHint"] == true);
    let mut client = read_only_client(&notes);
    client.initialize("2025-06-18");
    assert_eq!(listed_tools(&mut client), reading);
    assert!(reading.iter().any(|tool| tool["name"] == "org-read-file"));
    assert!(reading.iter().all(|tool| tool["name"] != "org-edit-body"));
}
