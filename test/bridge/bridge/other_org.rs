//! A `--load` file can select a different Org from the one that comes with Emacs.

use serde_json::json;

use crate::support::{Notes, init, lisp_string};

const NOTE: &[(&str, &str)] = &[("n.org", "* A\nx\n")];

/// Makes an Org in `folder`, under the home. It differs from Emacs's own in one macro, which
/// records that it was used.
fn make_org(notes: &Notes, folder: &str) {
    let own = notes.ask_org("(locate-library \"org\")");
    let lisp = format!(
        ";; -*- lexical-binding: t -*-\n(setq test-own-org {}) {}",
        lisp_string(own.as_str().unwrap()),
        init::load("other-org")
    );
    std::fs::create_dir_all(notes.home.join(folder)).unwrap();
    std::fs::write(notes.home.join(folder).join("org.el"), lisp).unwrap();
}

#[test]
fn is_used_with_its_own_macros() {
    for selecting in [
        "(add-to-list 'load-path \"~/elpa/org-99\")",
        "(setcdr load-path (cons (expand-file-name \"~/elpa/org-99\") (cdr load-path)))",
        "(setq package-user-dir \"~/elpa\") (package-initialize)",
    ] {
        let notes = Notes::new(NOTE);
        make_org(&notes, "elpa/org-99");
        let package = notes.home.join("elpa/org-99");
        std::fs::write(package.join("org-pkg.el"), "(define-package \"org\" \"99\")").unwrap();
        let autoloads =
            "(add-to-list 'load-path (directory-file-name (file-name-directory load-file-name)))";
        std::fs::write(package.join("org-autoloads.el"), autoloads).unwrap();
        // The init can use Org and org-mcp both before and after it selects the other Org.
        let mut client = notes.client_with(&format!(
            "(add-to-list 'org-todo-keywords '(sequence \"WAIT\" \"|\" \"GONE\"))
             (org-mcp-disable)
             {selecting}
             (require 'org)
             (setq org-mcp-create-ids (not org-mcp-create-ids))"
        ));
        let uri = notes.uri("n.org", "A");
        client.ok("org-update-todo-state", json!({"uri": uri, "new_state": "WAIT"}));
        assert!(notes.read("n.org").starts_with("* WAIT A\n:PROPERTIES:\n:ID:"), "{selecting}");
        assert!(notes.home.join("macro-used").exists(), "{selecting}");
    }
}

#[test]
fn two_of_them_are_refused() {
    let notes = Notes::new(NOTE);
    make_org(&notes, "one");
    make_org(&notes, "two");
    let init = "(add-to-list 'load-path \"~/one\") (add-to-list 'load-path \"~/two\")";
    let error =
        notes.client_with(init).fails("EMACS_UNAVAILABLE", "org-get-allowed-files", json!({}));
    assert!(error["message"].as_str().unwrap().contains("two versions of Org"), "{error}");
}
