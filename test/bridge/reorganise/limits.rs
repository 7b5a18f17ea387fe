//! These tests reorganise very much at once, and go past the limits.

use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::support::{Notes, init};

/// Returns notes in `count` folders that all link to `hub.md`.
fn linking(count: usize) -> Notes {
    let notes = Notes::new(&[("hub.md", "# Hub\n")]);
    (0..count).for_each(|number| {
        notes.write(&format!("{number}/n.md"), format!("See [[hub]], {number}.\n"))
    });
    notes
}

#[test]
fn more_files_and_folders_change_than_a_process_may_have_open() {
    let notes = linking(300);
    let before = notes.snapshot();
    let mut command = notes.command("sh");
    let headless = notes.headless(init::NO_INDEXING);
    command
        .args(["-c", "ulimit -n 256 && exec \"$@\"", "sh"])
        .arg(headless.get_program())
        .args(headless.get_args());
    let mut client = crate::support::Client::start(command);
    let result = client.ok("org-move-note", json!({"uri": "hub.md", "to": "centre.md"}));
    assert_eq!(result["links_updated"], 300);
    assert_eq!(notes.read("299/n.md"), "See [[centre]], 299.\n");
    client.ok("org-undo", json!({"change": result["change"]}));
    assert!(notes.snapshot() == before);
}

#[test]
fn the_pages_of_a_dry_run_add_up_to_its_diff() {
    let notes = linking(600);
    let mut client = notes.client();
    let arguments = json!({"pattern": "See", "replacement": "Read", "dry_run": true});
    let pages = client.pages("org-replace", arguments.clone());
    let diff: String = pages.iter().map(|page| page["diff"].as_str().unwrap()).collect();
    assert!(pages.len() > 2 && pages[0]["diff"].as_str().unwrap().len() < 4_100);
    let added =
        diff.lines().filter_map(|line| line.strip_prefix("+Read [[hub]], ")?.strip_suffix('.'));
    let mut numbers: Vec<usize> = added.map(|number| number.parse().unwrap()).collect();
    numbers.sort_unstable();
    assert_eq!(numbers, Vec::from_iter(0..600));

    let mut next = arguments;
    next["cursor"] = pages[0]["next_cursor"].clone();
    notes.write("0/n.md", "See more.\n");
    client.fails("STALE", "org-replace", next.clone());
    next["dry_run"] = false.into();
    client.fails("INVALID_ARGUMENT", "org-replace", next);
}

#[test]
fn a_long_dry_run_of_an_edit_has_pages_too() {
    let notes = Notes::new(&[("n.org", "* A\nx\n")]);
    let body = "a line of the new text\n".repeat(2_000);
    let arguments =
        json!({"resourceUri": "n.org#A", "oldBody": "x\n", "newBody": body, "dry_run": true});
    let pages = notes.client().pages("org-edit-body", arguments);
    let diff: String = pages.iter().map(|page| page["diff"].as_str().unwrap()).collect();
    assert_eq!(diff.matches("+a line of the new text\n").count(), 2_000);
}

#[test]
fn the_pages_of_the_link_report_add_up() {
    let notes = linking(400);
    std::fs::remove_file(notes.path("hub.md")).unwrap();
    let pages = notes.client().pages("org-get-links", json!({}));
    assert!(pages.len() > 2);
    for kind in ["broken", "orphans"] {
        let items = pages.iter().flat_map(|page| page[kind].as_array().unwrap());
        let files =
            std::collections::BTreeSet::from_iter(items.map(|item| item["file"].to_string()));
        assert_eq!((files.len(), &pages[0]["totals"][kind]), (400, &json!(400)));
    }
}

#[test]
fn past_a_limit_nothing_changes() {
    let notes = Notes::new(&[("n.md", &"x ".repeat(100_001))]);
    (0..=10_000).for_each(|number| notes.write(&format!("many/{number}.md"), "y #t\n"));
    let (before, mut client) = (notes.snapshot(), notes.client());
    for (tool, arguments) in [
        ("org-replace", json!({"pattern": "x", "replacement": "z"})),
        ("org-replace", json!({"pattern": "y", "replacement": "z"})),
        ("org-replace", json!({"tag": "t", "replacement": "z"})),
        ("org-move-note", json!({"uri": "many", "to": "few"})),
    ] {
        client.fails("LIMIT_EXCEEDED", tool, arguments);
    }
    assert!(notes.snapshot() == before);
    notes.write("n.md", "[[n]] ".repeat(1_000_001));
    client.fails("LIMIT_EXCEEDED", "org-get-links", json!({}));
}

#[test]
fn a_renamed_note_is_the_same_file_and_its_text_is_in_no_journal() {
    let notes = Notes::new(&[("a.org", "* Diary\nprivate words\n")]);
    let inode = |name: &str| std::fs::metadata(notes.path(name)).unwrap().ino();
    let before = inode("a.org");
    notes.client().ok("org-move-note", json!({"uri": "a.org", "to": "b.org"}));
    assert_eq!(inode("b.org"), before);
    let journal =
        std::fs::read_to_string(notes.home.join(".local/state/org-mcp/journal.jsonl")).unwrap();
    assert!(journal.contains("b.org") && !journal.contains("private"));
}

#[test]
fn a_deleted_note_comes_back_after_a_restart_with_its_permissions() {
    let notes = Notes::new(&[]);
    let utf_16 = [0xff, 0xfe, b'x', 0, b'\r', 0, b'\n', 0];
    notes.write("a.org", utf_16);
    std::fs::set_permissions(notes.path("a.org"), PermissionsExt::from_mode(0o640)).unwrap();
    let change: Value =
        notes.client().ok("org-delete-note", json!({"file": "a.org"}))["change"].clone();
    let undone = notes.client().ok("org-undo", json!({"change": change}));
    assert_eq!(notes.bytes("a.org"), utf_16);
    assert_eq!(std::fs::metadata(notes.path("a.org")).unwrap().mode() & 0o777, 0o640);
    notes.client().ok("org-undo", json!({"change": undone["change"]}));
    assert!(notes.snapshot().is_empty());
}

#[test]
fn no_symbolic_link_is_left_dangling_or_followed_out() {
    let notes = Notes::new(&[("a.md", "x\n"), ("b.md", "y\n"), ("d/c.md", "z\n")]);
    symlink("a.md", notes.path("alias.md")).unwrap();
    symlink("../b.md", notes.path("d/up.txt")).unwrap();
    symlink(&notes.home, notes.path("out")).unwrap();
    let mut client = notes.client();
    client.fails("CONFLICT", "org-move-note", json!({"uri": "a.md", "to": "z.md"}));
    client.fails("CONFLICT", "org-move-note", json!({"uri": "d", "to": "e/d"}));
    client.fails("FILE_NOT_ALLOWED", "org-move-note", json!({"uri": "b.md", "to": "out/b.md"}));
    client.fails("FILE_NOT_ALLOWED", "org-move-note", json!({"uri": "d", "to": "out/d"}));
}

#[test]
fn a_read_only_note_keeps_its_link_and_is_reported() {
    let notes = Notes::new(&[("a.md", "x\n"), ("s.md", "[[a]]\n")]);
    std::fs::set_permissions(notes.path("s.md"), PermissionsExt::from_mode(0o444)).unwrap();
    let result = notes.client().ok("org-move-note", json!({"uri": "a.md", "to": "b.md"}));
    assert_eq!(
        (&result["broken_links"][0]["link"], notes.read("s.md")),
        (&json!("[[a]]"), "[[a]]\n".into())
    );
}
