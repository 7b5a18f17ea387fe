//! Every search sees the notes as they are now, and opens no buffer to do so.

use std::fs;

use serde_json::json;

use crate::support::searching::frozen;
use crate::support::{Client, Notes};

fn entry(title: &str) -> String {
    format!("* {title}\nwombat <2031-03-05 Wed> [[id:hub]]\n")
}

/// Checks that each kind of search finds the entries with these `titles`.
#[track_caller]
fn assert_finds(client: &mut Client, titles: &[&str]) {
    let grep = client.ok("org-grep", json!({"pattern": "wombat"}));
    let groups = grep["groups"].as_array().unwrap().iter();
    assert_eq!(groups.map(|group| &group["headline_path"][0]).collect::<Vec<_>>(), titles);
    let query = client.ok("org-query", json!({"text": "wombat", "sort": "document"}));
    let agenda = client.ok("org-get-agenda", json!({"view": "day"}));
    let links = client.ok("org-get-links", json!({"uri": "org-id://hub"}));
    for items in [&query["items"], &agenda["blocks"][0]["items"], &links["backlinks"]] {
        assert_eq!(crate::support::searching::column(items, "title"), titles);
    }
}

#[test]
fn changes_from_outside_and_unsaved_buffers() {
    let notes =
        Notes::new(&[("a.org", &entry("One")), ("hub.org", ":PROPERTIES:\n:ID: hub\n:END:\n")]);
    let emacs = notes.emacs(&frozen("2031-03-05"));
    let mut client = notes.socket_client();
    assert_finds(&mut client, &["One"]);

    notes.write("new/b.org", entry("Two"));
    assert_finds(&mut client, &["One", "Two"]);
    // A sync tool can leave a changed file with the same size and modification time.
    let modified = fs::metadata(notes.path("a.org")).unwrap().modified().unwrap();
    notes.write("a.org", entry("Uno"));
    fs::File::options()
        .write(true)
        .open(notes.path("a.org"))
        .unwrap()
        .set_modified(modified)
        .unwrap();
    assert_finds(&mut client, &["Uno", "Two"]);
    fs::rename(notes.path("a.org"), notes.path("z.org")).unwrap();
    assert_finds(&mut client, &["Two", "Uno"]);
    fs::remove_dir_all(notes.path("new")).unwrap();
    assert_finds(&mut client, &["Uno"]);
    assert_eq!(emacs.eval("(length (seq-filter #'buffer-file-name (buffer-list)))"), 0);

    emacs.eval_in("z.org", &format!("(insert \"{}\") (narrow-to-region 1 2)", entry("Typed")));
    emacs.eval_in("unsaved.org", &format!("(insert \"{}\")", entry("Fresh")));
    assert_finds(&mut client, &["Fresh", "Typed", "Uno"]);
    emacs.eval_in("z.org", "(set-buffer-modified-p nil) (kill-buffer)");
    assert_finds(&mut client, &["Fresh", "Uno"]);
}

#[test]
fn an_unreadable_file_is_a_warning() {
    let notes = Notes::new(&[("a.org", &entry("One")), ("bad.org", "\0\0\0\0\0\0\0\0")]);
    let mut client = notes.client();
    for (tool, arguments) in [
        ("org-grep", json!({"pattern": "wombat"})),
        ("org-query", json!({"text": "wombat"})),
        ("org-get-agenda", json!({"view": "day", "date": "2031-03-05"})),
    ] {
        let reply = client.ok(tool, arguments);
        assert_eq!(reply["total"], 1);
        assert!(reply["warnings"][0].as_str().unwrap().contains("bad.org"), "{reply}");
    }
}
