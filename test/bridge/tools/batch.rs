//! A batch makes several writes as one change.

use serde_json::json;

use crate::support::Notes;
use crate::support::calls::{append, call, edit};

fn at(fragment: &str) -> String {
    format!("org-headline://n.org#{fragment}")
}

#[test]
fn more_than_200_calls_are_refused() {
    let notes = Notes::new(&[]);
    let calls = vec![call("org-edit-body", edit(&at("A"), "x", "y")); 201];
    notes.client().fails("LIMIT_EXCEEDED", "org-batch", json!({"calls": calls}));
    assert!(notes.snapshot().is_empty());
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
