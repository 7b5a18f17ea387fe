//! Nothing outside the allowed files is reachable.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::{BRIDGE, Client, Notes, code};

const PRIVATE: &str = "* Private\n:PROPERTIES:\n:ID: private\n:END:\nhush\n";

#[test]
fn no_path_link_or_id_leads_outside() {
    let notes = Notes::new(&[
        ("n.org", "* A\n"),
        (".git/x.org", PRIVATE),
        ("x.txt", PRIVATE),
        ("../notes-old/x.org", PRIVATE),
    ]);
    symlink("../notes-old/x.org", notes.path("file-link.org")).unwrap();
    symlink("../notes-old", notes.path("folder-link")).unwrap();
    symlink("../notes-old/new.org", notes.path("dangling.org")).unwrap();
    let mut client = notes
        .client_with("(require 'org-id) (make-directory \"~/.emacs.d\" t) (org-id-update-id-locations '(\"~/notes-old/x.org\"))");
    let outside = format!("{}-old/x.org", notes.dir.display());
    let names = [
        &outside,
        "../notes-old/x.org",
        "~/notes-old/x.org",
        "~/notes/../notes-old/x.org",
        "gone/../../notes-old/x.org",
        "file-link.org",
        "folder-link/x.org",
        "dangling.org",
        "../notes-old/absent.org",
        ".git/x.org",
        "x.txt",
        "/ssh:nowhere:x.org",
        "/:~/notes-old/x.org",
        ".",
    ];
    for name in names {
        let refusal = client.fails("FILE_NOT_ALLOWED", "org-read-file", json!({"file": name}));
        assert!(!refusal.to_string().replace(name, "").contains("notes-old"), "{refusal}");
        assert_eq!(
            code(&client.edit(&format!("org-headline://{name}#Private"), "hush", "x")),
            "FILE_NOT_ALLOWED",
            "{name}"
        );
    }
    assert_eq!(
        code(&client.edit("org-headline://%2E%2E%2Fnotes-old/x.org#Private", "hush", "x")),
        "FILE_NOT_ALLOWED"
    );
    client.fails("ID_NOT_FOUND", "org-read-by-id", json!({"uuid": "private"}));
    assert_eq!(
        client.ok("org-get-allowed-files", json!({"list": true}))["files"],
        json!([notes.path("n.org")])
    );
    assert_eq!(notes.read("../notes-old/x.org"), PRIVATE);
}

#[test]
fn a_known_file_that_becomes_a_link_is_out_of_reach() {
    let notes = Notes::new(&[("n.org", PRIVATE), ("../x.org", PRIVATE)]);
    let mut client = notes.client();
    client.ok("org-read-by-id", json!({"uuid": "private"}));
    std::fs::remove_file(notes.path("n.org")).unwrap();
    symlink("../x.org", notes.path("n.org")).unwrap();
    client.fails("ID_NOT_FOUND", "org-read-by-id", json!({"uuid": "private"}));
}

#[test]
fn a_file_admits_only_itself_and_its_archive() {
    let notes = Notes::new(&[("a.org", "* A\n"), ("a.org_archive", "* Old\n"), ("b.org", PRIVATE)]);
    let allowing = |flags: &[&str]| {
        let mut command = notes.command(BRIDGE);
        command.arg("--headless").args(flags);
        Client::start(command)
    };
    let mut client = allowing(&["--allow", "~/notes/a.org"]);
    assert_eq!(client.ok("org-read-file", json!({"file": "a.org_archive"}))["text"], "* Old\n");
    client.fails("FILE_NOT_ALLOWED", "org-read-file", json!({"file": notes.path("b.org")}));
    allowing(&[]).fails("FILE_NOT_ALLOWED", "org-read-file", json!({"file": notes.path("a.org")}));
}

#[test]
fn a_new_note_goes_to_the_one_allowed_directory_that_has_its_folder() {
    let notes = Notes::new(&[("org/a.org", "* A\n"), ("vault/Books/b.md", "b\n")]);
    let mut command = notes.command(BRIDGE);
    command.args(["--headless", "--allow", "notes/org", "--allow", "notes/vault"]);
    let mut client = Client::start(command);
    client.ok("org-create-note", json!({"file": "Books/New.md", "title": "New"}));
    assert!(notes.dir.join("vault/Books/New.md").is_file());
    client.fails("INVALID_ARGUMENT", "org-create-note", json!({"file": "New.md", "title": "New"}));
}

#[test]
fn what_is_no_longer_allowed_is_forgotten() {
    let notes = Notes::new(&[("n.org", PRIVATE), ("other/m.org", "* M\n")]);
    let emacs = notes.emacs("");
    let mut client = notes.socket_client();
    let change = client.edit("org-id://private", "hush", "quiet")["change"].clone();
    emacs.eval("(setq org-mcp-allowed-files '(\"~/notes/other\")) nil");
    client.fails("ID_NOT_FOUND", "org-read-by-id", json!({"uuid": "private"}));
    assert_eq!(client.ok("org-undo", json!({}))["changes"], json!([]));
    client.fails("INVALID_ARGUMENT", "org-undo", json!({"change": change}));
}

#[test]
fn encrypted_files_and_entries_are_refused() {
    let text = PRIVATE.replace("Private", "Private :crypt:")
        + "** Inner\n:PROPERTIES:\n:ID: inner\n:END:\n* Open\n** Private\n";
    let notes = Notes::new(&[("n.org", &text), ("x.org.gpg", PRIVATE)]);
    symlink("x.org.gpg", notes.path("link.org")).unwrap();
    let mut client = notes.client();
    for file in ["x.org.gpg", "link.org"] {
        client.fails("ENCRYPTED", "org-read-file", json!({"file": file}));
    }
    for uri in [
        "org-id://private",
        "org-id://inner",
        "org-headline://n.org#Private",
        "org-headline://n.org#Private/Inner",
    ] {
        client.fails("ENCRYPTED", "org-read-headline", json!({"uri": uri}));
        assert_eq!(code(&client.edit(uri, "hush", "x")), "ENCRYPTED");
    }
    assert_eq!(notes.read("n.org"), text);
}
