//! Every request gets a reply, however it is written.

use serde_json::json;

use crate::support::Notes;

fn call(arguments: &str) -> String {
    let params = format!(r#"{{"name":"org-get-allowed-files","arguments":{arguments}}}"#);
    format!(r#"{{"jsonrpc":"2.0","id":77,"method":"tools/call","params":{params}}}"#)
}

#[test]
fn null_arguments_are_none() {
    let notes = Notes::new(&[]);
    let mut client = notes.client();
    client.write_line(call("null").as_bytes());
    assert_eq!(client.result(77)["files"], json!([notes.dir]));
    let prompt = client.request("prompts/get", json!({"name": "plan-today", "arguments": null}));
    assert!(prompt["result"]["messages"].is_array(), "{prompt}");
}

#[test]
fn a_request_that_cannot_be_read_is_refused_under_its_id() {
    let notes = Notes::new(&[]);
    let mut client = notes.client();
    let deep = format!(r#"{{"list":{}{}}}"#, "[".repeat(500), "]".repeat(500));
    let mut not_utf_8 = call(r#"{"cursor":"?"}"#).into_bytes();
    not_utf_8.iter_mut().filter(|byte| **byte == b'?').for_each(|byte| *byte = 0xe9);
    for (line, cause) in [
        (call(r#"{"cursor":"\ud83d"}"#).into_bytes(), "surrogate"),
        (call(r#"{"cursor":"a\udc00"}"#).into_bytes(), "surrogate"),
        (call(&deep).into_bytes(), "recursion"),
        (call(r#"{"list":tru}"#).into_bytes(), "JSON"),
        (call("{}").trim_end_matches('}').into(), "JSON"),
        (not_utf_8, "JSON"),
        (call("[1]").into_bytes(), ""),
        (br#"{"jsonrpc":"2.0","id":77,"method":5}"#.into(), ""),
    ] {
        client.write_line(&line);
        let reply = client.next_message();
        let shown = String::from_utf8_lossy(&line);
        assert_eq!(reply["id"], 77, "{shown:.200} gave {reply}");
        assert!(reply["error"]["message"].as_str().unwrap().contains(cause), "{reply}");
    }
    client.ok("org-get-allowed-files", json!({}));
}

#[test]
fn a_line_without_an_id_gets_a_parse_error_and_a_notification_gets_nothing() {
    let notes = Notes::new(&[]);
    let mut client = notes.client();
    client.write_line(br#"{"jsonrpc":"2.0","method":"notifications/odd","params":{"a":"\ud83d"}}"#);
    client.write_line(b"\r\nnot JSON");
    let reply = client.next_message();
    assert_eq!([&reply["error"]["code"], &reply["id"]], [&json!(-32700), &json!(null)]);
    let id = client.send("ping", json!({}));
    assert_eq!(client.next_message()["id"], id);
}

#[test]
fn a_template_expanded_by_rfc_6570_addresses_a_headline() {
    let notes = Notes::new(&[("a b.org", "* Trip\n** In/out\ntext\n")]);
    let value = format!("{}#Trip/In%2Fout", notes.path("a b.org"));
    let expanded =
        percent_encoding::utf8_percent_encode(&value, percent_encoding::NON_ALPHANUMERIC);
    let uri = format!("org-headline://{expanded}");
    let reply = notes.client().request("resources/read", json!({"uri": uri}));
    let node: serde_json::Value =
        reply["result"]["contents"][0]["text"].as_str().unwrap().parse().unwrap();
    assert_eq!(node["content"], "** In/out\ntext");
}

#[test]
fn a_last_request_without_a_newline_is_answered() {
    let notes = Notes::new(&[]);
    let input = notes.home.join("input");
    std::fs::write(&input, r#"{"jsonrpc":"2.0","id":77,"method":5}"#).unwrap();
    let output = notes.headless("").stdin(std::fs::File::open(input).unwrap()).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains(r#""id":77"#), "{output:?}");
}
