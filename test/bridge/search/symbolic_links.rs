//! A note may be linked by the name of a symbolic link to it.

use serde_json::json;

use crate::support::Notes;
use crate::support::searching::column;

#[test]
fn a_link_leads_through_a_symbolic_link_only_to_an_allowed_note() {
    let notes = Notes::new(&[
        ("real/Pots.md", "x\n"),
        ("s.md", "[[Crockery]] [[Outside]]\n"),
        ("t.org", "[[file:Crockery.md]]\n"),
    ]);
    std::fs::write(notes.home.join("secret.md"), "x\n").unwrap();
    std::os::unix::fs::symlink("real/Pots.md", notes.dir.join("Crockery.md")).unwrap();
    std::os::unix::fs::symlink("../secret.md", notes.dir.join("Outside.md")).unwrap();
    let mut client = notes.client();
    let out = client.ok("org-get-links", json!({"uri": "s.md"}));
    assert_eq!(column(&out["links"], "file"), [notes.path("real/Pots.md")]);
    assert_eq!(out["broken"], json!([]));
    assert!(out["warnings"][0].as_str().unwrap().contains("[[Outside]]"), "{out}");
    let into = client.ok("org-get-links", json!({"uri": "[[Crockery]]"}));
    assert_eq!(column(&into["backlinks"], "title"), ["s", "t"]);
    client.fails("FILE_NOT_ALLOWED", "org-read-file", json!({"file": "[[Outside]]"}));
}

#[test]
fn a_link_through_a_symbolic_link_does_not_tell_what_exists_outside() {
    let notes = Notes::new(&[("sub/n.md", "[a](out/there.txt) [b](out/absent.txt)\n")]);
    std::fs::write(notes.home.join("there.txt"), "x\n").unwrap();
    std::os::unix::fs::symlink(&notes.home, notes.dir.join("sub/out")).unwrap();
    let out = notes.client().ok("org-get-links", json!({"uri": "sub/n.md"}));
    assert_ne!(out["totals"]["broken"], 1, "{out}");
}
