//! Several writes as one change.

use serde_json::{Value, json};

use super::{append, call, edit};
use crate::support::{Notes, cases};

fn at(fragment: &str) -> String {
    format!("org-headline://n.org#{fragment}")
}

#[test]
fn addresses_references_and_refusals() {
    let case = |name: &str, before: &str, calls: Value, after: &str| json!({"name": name, "files": {"n.org": before}, "tool": "org-batch", "arguments": {"calls": calls}, "after": {"n.org": after}});
    let refused = |name: &str, calls: Value, code: &str, index: usize| {
        json!({"name": name, "files": {"n.org": "* A\nx\n* B\n", "m.md": "# M\n"}, "tool": "org-batch", "arguments": {"calls": calls},
               "error": code, "result": {"error": {"index": index}}})
    };
    let delete = |fragment: &str, title: &str| {
        call("org-delete-subtree", json!({"uri": at(fragment), "current_title": title}))
    };
    let body = |uri: &str, old: &str, new: &str| call("org-edit-body", edit(uri, old, new));
    let rename =
        |uri: &str, title: &str| call("org-edit-headline", json!({"uri": uri, "new_title": title}));
    let first = body(&at("A"), "x", "y");
    cases::run(json!([
        case("occurrences keep their numbers", "* A\n1\n* A\n2\n* A\n3\n",
             json!([delete("A?occurrence=1", "A"), body(&at("A?occurrence=2"), "2", "two")]), "* A\ntwo\n* A\n3\n"),
        case("titles are swapped", "* A\na\n* B\nb\n",
             json!([rename(&at("A"), "B"), rename(&at("B"), "A"), body(&at("A"), "a", "first")]), "* B\nfirst\n* A\nb\n"),
        case("a child moves with its parent", "* A\n** C\nx\n* B\n** C\nx\n",
             json!([call("org-refile-headline", json!({"uri": at("A"), "target_parent_uri": at("B")})), body(&at("A/C"), "x", "y"), body(&at("B/C"), "x", "z")]),
             "* B\n** C\nz\n** A\n*** C\ny\n"),
        case("a result's address is followed too", "* A\nx\n",
             json!([body(&at("A"), "x", "$5.00"), rename("$0.uri", "Z"), body("$0.uri", "5", "6")]), "* Z\n$6.00\n"),
        case("an earlier call makes the heading", "* A\n",
             json!([call("patch_content", append("n.org", "B", "x")), body(&at("B"), "x", "y")]), "* A\n* B\ny\n"),
        refused("a later failure", json!([first, call("patch_content", append("m.md", "M", "m")), body(&at("A"), "absent", "y")]), "TEXT_NOT_FOUND", 2),
        refused("a new file is not left", json!([call("org-create-note", json!({"file": "sub/new.org"})), body(&at("A"), "absent", "y")]), "TEXT_NOT_FOUND", 1),
        refused("a removed heading is not its neighbour", json!([delete("A", "A"), rename(&at("A"), "Z")]), "HEADING_NOT_FOUND", 1),
        {"name": "a replaced heading is not its successor", "files": {"n.org": "* P\n** Old\n"}, "tool": "org-batch", "error": "HEADING_NOT_FOUND",
         "arguments": {"calls": [call("patch_content", json!({"filepath": "n.org", "operation": "replace", "target_type": "heading", "target": "P",
                                      "content": "** New", "replace_children": true})), rename(&at("P/Old"), "Z")]}},
        refused("a forward reference", json!([first, body("$1.uri", "y", "z")]), "INVALID_ARGUMENT", 1),
        refused("a read", json!([first, call("org-read-file", json!({"file": "n.org"}))]), "INVALID_ARGUMENT", 1),
        refused("a batch", json!([call("org-batch", json!({"calls": [first]}))]), "INVALID_ARGUMENT", 0),
        refused("one dry call", json!([first, call("org-undo", json!({"change": "c", "dry_run": true}))]), "INVALID_ARGUMENT", 1),
        {"name": "a dry run", "files": {"n.org": "* A\nx\n"}, "tool": "org-batch", "message": "+z",
         "arguments": {"calls": [first, body(&at("A"), "y", "z")], "dry_run": true}, "result": {"saved": false, "change": null}},
        {"name": "too many", "files": {}, "tool": "org-batch", "arguments": {"calls": vec![first.clone(); 201]}, "error": "LIMIT_EXCEEDED"},
    ]));
}

#[test]
fn an_id_that_moves_to_another_file_is_still_unique() {
    let notes =
        Notes::new(&[("n.org", "* A\n:PROPERTIES:\n:ID: x\n:END:\na\n"), ("m.org", "* B\n")]);
    let refile = call(
        "org-refile-headline",
        json!({"uri": "org-id://x", "target_parent_uri": "org-headline://m.org#B"}),
    );
    let mut client = notes.client();
    let moved = client.ok("org-refile-headline", refile["arguments"].clone());
    assert_eq!(moved["uri"], "org-id://x");
    client.ok("org-undo", json!({"change": moved["change"]}));
    client.ok(
        "org-batch",
        json!({"calls": [refile, call("org-edit-body", edit("org-id://x", "a", "b"))]}),
    );
    assert_eq!(notes.read("m.org"), "* B\n** A\n:PROPERTIES:\n:ID: x\n:END:\nb\n");
}

#[test]
fn one_save_a_file_and_one_undo() {
    let notes = Notes::new(&[("n.org", "* A\nx\n"), ("m.md", "# M\n")]);
    let before = notes.snapshot();
    let mut client = notes.client_with(r#"(add-hook 'after-save-hook (lambda () (write-region (buffer-name) nil "~/saves" t 'silent)))"#);
    let rev = client.ok("org-read-headline", json!({"uri": at("A")}))["rev"].clone();
    let checked = |old: &str, new: &str| {
        call(
            "org-edit-body",
            json!({"resourceUri": at("A"), "oldBody": old, "newBody": new, "if_rev": rev}),
        )
    };
    let mut calls = vec![checked("x", "y"), checked("y", "z")];
    calls
        .extend((0..198).map(|n| call("patch_content", append("m.md", "M", &format!("line {n}")))));
    let result = client.ok("org-batch", json!({"calls": calls}));
    assert_eq!(result["results"].as_array().unwrap().len(), 200);
    assert_eq!(std::fs::read_to_string(notes.home.join("saves")).unwrap(), "m.mdn.org");
    client.ok("org-undo", json!({"change": result["change"]}));
    assert_eq!(notes.snapshot(), before);
}

#[test]
fn one_unsaved_buffer_keeps_all_unsaved() {
    let notes = Notes::new(&[("n.org", "* A\nx\n"), ("m.md", "# M\n")]);
    let before = (notes.read("n.org"), notes.read("m.md"));
    let emacs = notes.emacs("");
    emacs.eval_in("n.org", r#"(goto-char (point-max)) (insert "typed\n") nil"#);
    let calls = [
        call("patch_content", append("m.md", "M", "m")),
        call("org-edit-body", edit(&at("A"), "x", "y")),
    ];
    assert_eq!(notes.socket_client().ok("org-batch", json!({"calls": calls}))["saved"], false);
    assert_eq!((notes.read("n.org"), notes.read("m.md")), before);
    assert_eq!(
        emacs.eval_in("m.md", "(vector (buffer-modified-p) (buffer-string))"),
        json!([true, "# M\nm\n"])
    );
}
