//! These tests check that the names in brief replies are taken back, and that each client gets its own form.

use serde_json::json;

use crate::support::searching::{column, copy_real_files};
use crate::support::{BRIDGE, Client, Notes};

const TITLES: &str = "* \n* a/b\n* 100%25 #1?\n* 5% \"q\" <\\>\n* x?occurrence=2\n* x?cursor=1\n* x\n** b.org\n* x\n\
    * f\n:PROPERTIES:\n:ID: a b%41/#\n:END:\n";

/// Asserts that each address and file name of `client`'s listings leads to the node that a full
/// reply names, and returns how many nodes there were.
fn check_names(mut brief: Client, mut full: Client) -> usize {
    let listed = |client: &mut Client, tool, arguments, key: &str| -> Vec<_> {
        let pages = client.pages(tool, arguments);
        pages.iter().flat_map(|page| page[key].as_array().unwrap().clone()).collect()
    };
    let [short, long] = [&mut brief, &mut full]
        .map(|client| listed(client, "org-get-allowed-files", json!({"list": true}), "files"));
    assert_eq!(short.len(), long.len());
    for (short, long) in short.iter().zip(&long) {
        assert_eq!(full.ok("query_structure", json!({"filepath": short}))["file"], *long);
    }
    let [short, long] = [&mut brief, &mut full]
        .map(|client| listed(client, "org-query", json!({"limit": 500}), "items"));
    assert_eq!(short.len(), long.len());
    for (short, long) in short.iter().zip(&long) {
        let read = full.ok("org-read-headline", json!({"uri": short["uri"], "depth": 0}));
        assert_eq!((&read["uri"], &read["rev"]), (&long["uri"], &long["rev"]));
    }
    long.len()
}

#[test]
fn every_brief_address_leads_back_to_its_node() {
    let names = ["a #1 100%20?.org", "id:7.org", "~/n.org", "$0.org", "[x] é.org", "sub dir/n.org"];
    let notes = Notes::new(&names.map(|name| (name, TITLES)));
    notes.write("plain.md", "# C# and F#\n");
    assert_eq!(check_names(notes.client_with_flags("", &["--brief"]), notes.client()), 62);
}

#[test]
fn the_addresses_of_real_notes_lead_back_too() {
    let notes = Notes::new(&[]);
    copy_real_files(&notes);
    assert!(check_names(notes.client_with_flags("", &["--brief"]), notes.client()) >= 10);
}

#[test]
fn a_name_that_two_directories_have_stays_absolute() {
    let notes = Notes::new(&[("both.org", "* A\n"), ("own.org", "* B\n")]);
    notes.write("../work/both.org", "* C\n");
    let full = || notes.client_with_flags("", &["--allow", "work"]);
    let mut brief = notes.client_with_flags("", &["--allow", "work", "--brief"]);
    let found = brief.ok("org-query", json!({}));
    let uris = column(&found["items"], "uri");
    assert_eq!(uris[..2], [&notes.uri("both.org", "A"), "org-headline://own.org#B"]);
    assert_eq!(check_names(brief, full()), 3);
}

#[test]
fn two_clients_of_one_emacs_each_get_their_own_form() {
    let notes = Notes::new(&[("n.org", "* A b\n0\n")]);
    let _emacs = notes.emacs("");
    let mut command = notes.command(BRIDGE);
    command.arg("--brief");
    let (mut brief, mut full) = (Client::start(command), notes.socket_client());
    assert_eq!(brief.edit("n.org#A b", "0", "1")["uri"], "org-headline://n.org#A b");
    assert_eq!(full.edit("n.org#A b", "1", "2")["uri"], notes.uri("n.org", "A%20b"));
    let resource = brief.request("resources/read", json!({"uri": "org-headline://n.org#A b"}));
    let text = resource["result"]["contents"][0]["text"].as_str().unwrap();
    assert!(text.starts_with(r#"{"uri":"org-headline://n.org#A b""#), "{text}");
}
