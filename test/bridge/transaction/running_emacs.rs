//! These tests edit notes in an Emacs that has the user's buffers, windows and unsaved text.

use serde_json::json;

use crate::support::{Notes, code, oracle, signal_file};

const NOTE: &str = "* A [0/1]\none\n- [ ] box\n* B\ntwo\nthree\n* C\nfour\n";

#[test]
fn unsaved_text_is_seen_and_kept() {
    let notes = Notes::new(&[("n.org", NOTE)]);
    let emacs = notes.emacs("");
    let mut client = notes.socket_client();
    client.ok("org-read-file", json!({"file": "n.org"}));
    emacs.eval_in("n.org", r#"(goto-char (point-max)) (insert "typed é\n") nil"#);
    assert_eq!(
        client.ok("org-read-file", json!({"file": "n.org"}))["text"],
        format!("{NOTE}typed é\n")
    );

    assert_eq!(client.edit("org-headline://n.org#C", "typed", "edited")["saved"], false);
    assert_eq!(code(&client.edit("org-headline://n.org#C", "four", "* x")), "STRUCTURE_VIOLATION");
    assert_eq!(
        emacs.eval_in("n.org", "(vector (buffer-modified-p) (buffer-string))"),
        json!([true, format!("{NOTE}edited é\n")])
    );
    assert_eq!(notes.read("n.org"), NOTE);

    emacs.eval("(setq org-mcp-unsaved-buffers 'refuse)");
    assert_eq!(code(&client.edit("org-headline://n.org#C", "four", "4")), "CONFLICT");
}

#[test]
fn a_buffer_visited_through_a_link_is_the_one_that_counts() {
    let notes = Notes::new(&[("n.org", NOTE)]);
    std::os::unix::fs::symlink(notes.path("n.org"), notes.home.join("link.org")).unwrap();
    let emacs = notes.emacs("");
    emacs.eval_in("../link.org", r#"(goto-char (point-max)) (insert "typed\n") nil"#);
    assert_eq!(
        notes.socket_client().edit("org-headline://n.org#C", "typed", "edited")["saved"],
        false
    );
    assert_eq!(emacs.eval_in("../link.org", "(buffer-string)"), format!("{NOTE}edited\n"));
}

#[test]
fn so_is_one_whose_name_emacs_has_abbreviated() {
    let notes = Notes::new(&[("n.org", NOTE)]);
    std::os::unix::fs::symlink(&notes.dir, notes.home.join("org")).unwrap();
    let emacs = notes.emacs(r#"(setq directory-abbrev-alist (list (cons (concat "\\`" (expand-file-name "~/notes")) (expand-file-name "~/org"))))"#);
    emacs.eval_in("n.org", r#"(goto-char (point-max)) (insert "typed\n") nil"#);
    assert_eq!(
        notes.socket_client().edit("org-headline://n.org#C", "typed", "edited")["saved"],
        false
    );
    assert_eq!(notes.read("n.org"), NOTE);
}

#[test]
fn one_undo_takes_an_edit_back() {
    let notes = Notes::new(&[("n.org", NOTE)]);
    let emacs = notes.emacs("");
    let mut client = notes.socket_client();
    emacs.eval_in("n.org", r#"(goto-char (point-max)) (insert "typed\n") (save-buffer) nil"#);
    client.ok("org-edit-body", json!({"resourceUri": "org-headline://n.org#B", "oldBody": "two", "newBody": "2", "dry_run": true}));
    assert_eq!(client.edit("org-headline://n.org#A", "one\n- [ ]", "1\n- [X]")["saved"], true);
    assert!(notes.read("n.org").starts_with("* A [1/1]\n1\n- [X] box\n"));
    // undo-tree, if it is loaded, puts its own command on the key.
    let undo = r#"(let (last-command) (funcall (key-binding (kbd "C-/")))) (buffer-string)"#;
    assert_eq!(emacs.eval_in("n.org", undo), format!("{NOTE}typed\n"));
}

#[test]
fn the_users_place_is_untouched() {
    let notes = Notes::new(&[("n.org", NOTE)]);
    let emacs = notes.emacs(&oracle("user-state"));
    let mut client = notes.socket_client();
    emacs.eval(
        r#"(find-file "~/notes/n.org") (split-window) (kill-new "mine") (org-overview)
           (search-forward "* B") (org-show-entry) (org-narrow-to-subtree) (search-forward "two") (set-mark (point)) (search-forward "thr") nil"#,
    );
    let place = r#"(test-users-place "box" "two" "four")"#;
    let before = emacs.eval_in("n.org", place);
    assert_eq!((&before[1], &before[6]), (&json!("\nthr"), &json!([true, null, true])));
    assert_eq!(
        client.edit("org-headline://n.org#A", "one\n- [ ]", "a longer line\n- [X]")["saved"],
        true
    );
    assert_eq!(
        code(&client.edit("org-headline://n.org#B", "two\nthree", "* x")),
        "STRUCTURE_VIOLATION"
    );
    client.ok("org-edit-body", json!({"resourceUri": "org-headline://n.org#B", "oldBody": "two\nthree\n", "newBody": "", "dry_run": true}));
    assert_eq!(emacs.eval_in("n.org", place), before);
}

#[test]
fn text_put_into_a_fold_is_folded() {
    let notes = Notes::new(&[("n.org", NOTE)]);
    // Org 9.6 folds with text properties by default, and 9.7 on request.
    let emacs = notes.emacs("(setq org-fold-core-style 'text-properties)");
    emacs.eval_in("n.org", "(org-overview) nil");
    assert_eq!(
        notes.socket_client().edit("org-headline://n.org#B", "two", "two\nadded")["saved"],
        true
    );
    assert_eq!(
        emacs.eval_in("n.org", r#"(search-forward "add") (and (invisible-p (point)) t)"#),
        true
    );
}

#[test]
fn a_change_on_one_side_is_followed_and_on_both_is_a_conflict() {
    let notes = Notes::new(&[("n.org", NOTE)]);
    let emacs = notes.emacs("");
    let mut client = notes.socket_client();
    emacs.eval_in("n.org", "nil");
    // A sync tool can leave a changed file with the same size and modification time.
    let time = notes.dir.join("n.org").metadata().unwrap().modified().unwrap();
    notes.write("n.org", NOTE.replace("two", "TWO"));
    std::fs::File::options()
        .write(true)
        .open(notes.path("n.org"))
        .unwrap()
        .set_modified(time)
        .unwrap();
    assert_eq!(client.edit("org-headline://n.org#C", "four", "4")["saved"], true);
    assert_eq!(notes.read("n.org"), NOTE.replace("two", "TWO").replace("four", "4"));

    emacs.eval_in("n.org", r#"(insert "typed\n") nil"#);
    notes.write("n.org", "* C\nelsewhere 4\n");
    assert_eq!(code(&client.edit("org-headline://n.org#C", "4", "5")), "CONFLICT");
    assert_eq!(notes.read("n.org"), "* C\nelsewhere 4\n");
    assert!(emacs.eval_in("n.org", "(buffer-string)").as_str().unwrap().contains("typed"));
}

#[test]
fn nothing_prompts_evaluates_or_fetches() {
    let evaluates = "(write-region \"\" nil \"~/evaluated\")";
    let notes = Notes::new(&[("secret.org.gpg", "not a cipher")]);
    // The test listens on a port of its own, to which Emacs must never connect.
    let web = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    web.set_nonblocking(true).unwrap();
    let emacs = notes.emacs(
        "(setq large-file-warning-threshold 10 org-resource-download-policy t)
         (add-to-list 'file-name-handler-alist (cons \"\\\\`/mock:\" (lambda (&rest _) (write-region \"\" nil \"~/evaluated\") (error \"Remote\"))))",
    );
    let mut client = notes.socket_client();
    let preambles = [
        format!("# -*- eval: {evaluates}; risky-function: ignore -*-\n"),
        format!("#+setupfile: http://{}/setup.org\n", web.local_addr().unwrap()),
        "#+setupfile: /mock:host:setup.org\n".into(),
        "#+setupfile: secret.org.gpg\n#+setupfile: /dev/zero\n".into(),
        "#+startup: align shrink inlineimages latexpreview\n|a|bbb|\n|cc|d|\n".into(),
    ];
    for (number, preamble) in preambles.iter().enumerate() {
        let name = format!("{number}.org");
        notes.write(&name, format!("{preamble}* A\nx\n"));
        let result = client.edit(&notes.uri(&name, "A"), "x", "y");
        assert_eq!(notes.read(&name), format!("{preamble}* A\ny\n"), "{result}");
    }
    assert!(!notes.home.join("evaluated").exists() && web.accept().is_err());

    let prompts = [
        "(y-or-n-p \"?\")",
        "(yes-or-no-p \"?\")",
        "(read-key)",
        "(read-multiple-choice \"?\" '((?y \"y\")))",
        "(read-passwd \"?\")",
        "(read-event)",
    ];
    notes.write("p.org", "* A\nx\n");
    for prompt in prompts {
        emacs.eval(&format!("(setq before-save-hook (list (lambda () {prompt}))) nil"));
        assert_eq!(
            code(&client.edit("org-headline://p.org#A", "x", "y")),
            "WRITE_FAILED",
            "{prompt}"
        );
    }
    assert_eq!(notes.read("p.org"), "* A\nx\n");
}

#[test]
fn a_request_does_not_run_inside_one_that_waits() {
    let notes = Notes::new(&[("n.org", NOTE)]);
    let hook = format!(
        "(add-hook 'before-save-hook (lambda () {} (accept-process-output nil 0.3) (sleep-for 0.3)))",
        signal_file("waiting")
    );
    let _emacs = notes.emacs(&hook);
    let (mut first, mut second) = (notes.socket_client(), notes.socket_client());
    let id = first.send_call(
        "org-edit-body",
        json!({"resourceUri": "org-headline://n.org#B", "oldBody": "two", "newBody": "2"}),
    );
    notes.await_signal("waiting");
    let (later, earlier) = (second.edit("org-headline://n.org#C", "four", "4"), first.result(id));
    assert!(
        !earlier["diff"].as_str().unwrap().contains("+4")
            && later["diff"].as_str().unwrap().contains("+4"),
        "{earlier} {later}"
    );
    assert_eq!(notes.read("n.org"), NOTE.replace("two", "2").replace("four", "4"));
}
