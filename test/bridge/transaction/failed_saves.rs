//! A save that fails leaves the file and its buffer as they were.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;

use serde_json::json;

use crate::support::calls::{call, edit};
use crate::support::{Client, Notes, code};

const FILES: &[(&str, &str)] = &[("a.org", "* A\nx\n"), ("b.org", "* A\nx\n")];

fn both(new_a: &str, new_b: &str) -> serde_json::Value {
    let body = |file: &str, new: &str| {
        call("org-edit-body", edit(&format!("org-headline://{file}#A"), "x", new))
    };
    json!({"calls": [body("a.org", new_a), body("b.org", new_b)]})
}

#[test]
fn a_failing_save_hook() {
    let notes = Notes::new(FILES);
    let before = notes.snapshot();
    let emacs = notes.emacs("");
    let mut client = notes.socket_client();
    // Before it fails, the hook changes the buffer without recording that in the undo list.
    let hook = r#"(list (lambda () (let ((buffer-undo-list t) (inhibit-modification-hooks t)) (goto-char 1) (insert "hook\n"))
                          (when (equal (buffer-name) "b.org") (error "Out of tea"))))"#;
    for name in ["before-save-hook", "after-save-hook"] {
        emacs.eval(&format!("(setq before-save-hook nil after-save-hook nil {name} {hook}) nil"));
        let failure = client.fails("WRITE_FAILED", "org-batch", both("longer", "y"));
        assert!(failure["message"].as_str().unwrap().contains("Out of tea"), "{failure}");
        assert_eq!(notes.snapshot(), before, "{name}");
        for (file, text) in FILES {
            assert_eq!(
                emacs.eval_in(
                    file,
                    "(vector (buffer-modified-p) (verify-visited-file-modtime) (buffer-string))"
                ),
                json!([null, true, text])
            );
        }
    }
    assert_eq!(client.ok("org-undo", json!({}))["changes"], json!([]));
    emacs.eval("(setq after-save-hook nil)");
    client.ok("org-batch", both("y", "z"));
}

#[test]
fn a_read_only_file() {
    let notes = Notes::new(FILES);
    let before = notes.snapshot();
    let mut client = notes.client();
    std::fs::set_permissions(notes.path("b.org"), PermissionsExt::from_mode(0o444)).unwrap();
    client.fails("WRITE_FAILED", "org-batch", both("y", "z"));
    assert_eq!(notes.snapshot(), before);
    std::fs::set_permissions(notes.path("b.org"), PermissionsExt::from_mode(0o644)).unwrap();
    client.ok("org-batch", both("y", "z"));
}

/// A limit on file size makes a write stop partway, as a full disk does, and needs no privileges.
#[test]
fn a_disk_that_fills_up() {
    let large = format!("* A\nx\n{}", "filler\n".repeat(50_000));
    let notes = Notes::new(&[FILES[0], ("b.org", &large)]);
    let before = notes.snapshot();
    let mut command = notes.headless("");
    // SAFETY: `setrlimit` is safe to call between fork and exec.
    unsafe {
        command.pre_exec(|| {
            libc::setrlimit(
                libc::RLIMIT_FSIZE,
                &libc::rlimit { rlim_cur: 200_000, rlim_max: 200_000 },
            );
            Ok(())
        });
    }
    let mut client = Client::start(command);
    client.fails("WRITE_FAILED", "org-batch", both("saved first", "y"));
    assert_eq!(notes.snapshot(), before);
    assert_eq!(
        client.ok("org-read-file", json!({"file": "b.org", "to_line": 2}))["text"],
        "* A\nx\n"
    );
    assert_eq!(client.edit("org-headline://a.org#A", "x", "y")["saved"], true);
}

#[test]
fn a_file_that_changes_during_the_write() {
    let notes = Notes::new(FILES);
    let mut client = notes.client_with(r#"(add-hook 'before-save-hook (lambda () (with-temp-file "~/notes/a.org" (insert "* A\nsynced\n"))))"#);
    assert_eq!(code(&client.edit("org-headline://a.org#A", "x", "y")), "CONFLICT");
    assert_eq!(notes.read("a.org"), "* A\nsynced\n");
    assert_eq!(client.ok("org-read-file", json!({"file": "a.org"}))["text"], "* A\nsynced\n");
}

#[test]
fn emacs_still_knows_of_a_change_that_stopped_a_save() {
    let notes = Notes::new(FILES);
    let emacs = notes.emacs(r#"(add-hook 'before-save-hook (lambda () (call-process "sh" nil nil nil "-c" "echo synced >> ~/notes/a.org")))"#);
    emacs.eval_in("a.org", "nil");
    assert_eq!(code(&notes.socket_client().edit("org-headline://a.org#A", "x", "y")), "CONFLICT");
    assert_eq!(emacs.eval_in("a.org", "(verify-visited-file-modtime)"), json!(null));
}

#[test]
fn a_compressed_note_is_not_saved_as_plain_text() {
    let notes = Notes::new(FILES);
    assert!(notes.command("gzip").arg(notes.path("a.org")).status().unwrap().success());
    let before = notes.snapshot();
    let mut command = notes.headless("");
    command.args(["--allow", "notes/a.org.gz"]);
    assert_eq!(
        code(&Client::start(command).edit("org-headline://a.org.gz#A", "x", "y")),
        "WRITE_FAILED"
    );
    assert_eq!(notes.snapshot(), before);
}

#[test]
fn the_last_copy_of_a_deleted_file_is_not_erased() {
    let notes = Notes::new(FILES);
    let emacs = notes.emacs("");
    emacs.eval(r#"(find-file "~/notes/a.org") (delete-file buffer-file-name) nil"#);
    notes.socket_client().fails(
        "CONFLICT",
        "org-create-note",
        json!({"file": "a.org", "dry_run": true}),
    );
    assert_eq!(emacs.eval_in("a.org", "(buffer-string)"), FILES[0].1);
}
