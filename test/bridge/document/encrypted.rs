//! No reply or journal record shows an org-crypt entry, even while the entry is plain text.

use serde_json::{Value, json};

use crate::support::calls::{append, edit};
use crate::support::{Notes, code, lisp_list};

/// Each word of this entry that could leak begins with "hush", so that a test can search for it.
const ENTRY: &str = "** TODO hushtitle :TAG:\nSCHEDULED: <2031-01-02 Thu>\n:PROPERTIES:\n:ID: hushid\n:K: hushvalue\n:END:\n\
    :LOGBOOK:\nCLOCK: [2026-01-02 Fri 09:00]--[2026-01-02 Fri 10:00] =>  1:00\n:END:\nhushbody word [[id:open][hushlink]]\n*** TODO hushchild :hushtag:\n";

fn note(tag: &str) -> String {
    format!(
        "* Parent\nabove word\n{}** Open\n:PROPERTIES:\n:ID: open\n:END:\nbelow é word\n* Other\n",
        ENTRY.replace("TAG", tag)
    )
}

#[test]
fn no_reply_or_record_has_a_word_of_one() {
    let custom = r#"(setq org-agenda-custom-commands '(("x" "All" ((agenda "") (alltodo "") (search "word")))))"#;
    for (tag, init) in [("crypt", ""), ("vault", "(setq org-crypt-tag-matcher \"vault|safe\")")] {
        let notes = Notes::new(&[("n.org", &note(tag))]);
        let mut client = notes.client_with(&format!("{init} {custom}"));
        let parent = "org-headline://n.org#Parent";
        let replace = |pattern: &str| json!({"filepath": "n.org", "operation": {"type": "replace", "replace": {"pattern": pattern, "replacement": "x", "options": {"regex": true}}}});
        let calls: Vec<(&str, Value, &str)> = vec![
            ("org-read-file", json!({"file": "n.org"}), ""),
            ("org-read-file", json!({"file": "n.org", "from_line": 4, "to_line": 12}), ""),
            ("org-read-outline", json!({"file": "n.org", "depth": 9}), ""),
            ("org-read-headline", json!({"uri": parent}), ""),
            ("org-read-headline", json!({"uri": "org-headline://n.org#hus"}), "HEADING_NOT_FOUND"),
            (
                "query_structure",
                json!({"filepath": "n.org", "query": {"type": "all", "include_content_preview": true}}),
                "",
            ),
            ("org-grep", json!({"pattern": "h.sh|word", "regex": true}), ""),
            ("org-search", json!({"query": "parent above open"}), ""),
            ("org-search", json!({"like": parent}), ""),
            ("org-query", json!({"include": ["body", "properties"]}), ""),
            ("org-get-agenda", json!({"view": "week", "date": "2031-01-02"}), ""),
            ("org-get-agenda", json!({"view": "x", "date": "2031-01-02"}), ""),
            ("org-get-links", json!({"uri": "org-id://open"}), ""),
            ("org-get-tag-config", json!({}), ""),
            ("org-clock", json!({"action": "report", "group_by": "headline"}), ""),
            ("org-edit-body", edit(parent, "hus", "x"), "TEXT_NOT_FOUND"),
            ("org-edit-body", edit(parent, "above", "over"), ""),
            ("org-edit-body", edit("org-id://open", "below", "under"), ""),
            ("patch_content_v2", replace("word"), ""),
            ("patch_content_v2", replace("h.shbody"), "PATTERN_NOT_FOUND"),
            ("patch_content_v2", replace("(?s)over.*Open"), "PATTERN_NOT_FOUND"),
            (
                "patch_content",
                json!({"filepath": "n.org", "operation": "replace", "target_type": "heading", "target": "Parent", "content": "x", "replace_children": true}),
                "ENCRYPTED",
            ),
            ("org-delete-subtree", json!({"uri": parent, "current_title": "Parent"}), "ENCRYPTED"),
            (
                "org-refile-headline",
                json!({"uri": parent, "target_parent_uri": "org-headline://n.org#Other"}),
                "ENCRYPTED",
            ),
            ("org-archive-subtree", json!({"uri": parent}), "ENCRYPTED"),
            (
                "org-refile-headline",
                json!({"uri": "org-id://open", "target_parent_uri": parent, "position": "start"}),
                "",
            ),
            // The parent now ends with the entry, so an appended line would join it.
            ("patch_content", append("n.org", "Parent", "more"), "ENCRYPTED"),
            ("org-undo", json!({}), ""),
        ];
        let mut changes = Vec::new();
        for (tool, arguments, expected) in calls {
            let result = client.call(tool, arguments.clone());
            assert!(
                !result.to_string().contains("hush") && code(&result) == expected,
                "{tool} {arguments} gave {result}"
            );
            assert!(notes.read("n.org").contains(&ENTRY.replace("TAG", tag)), "{tool} {arguments}");
            changes.extend(result["change"].as_str().map(String::from));
        }
        changes
            .iter()
            .rev()
            .for_each(|change| drop(client.ok("org-undo", json!({"change": change}))));
        assert_eq!(notes.snapshot().into_values().collect::<Vec<_>>(), [note(tag).into_bytes()]);
        assert!(
            !std::fs::read_to_string(crate::history::journal::journal(&notes))
                .unwrap()
                .contains("hush")
        );
    }
}

#[test]
fn lines_keep_the_files_numbers() {
    let notes = Notes::new(&[("n.org", &note("crypt"))]);
    let line = note("crypt").lines().position(|line| line.starts_with("below")).unwrap() + 1;
    let read = notes
        .client()
        .ok("org-read-file", json!({"file": "n.org", "from_line": line, "to_line": line}));
    assert_eq!(read["text"], "below é word\n");
}

#[test]
fn one_that_is_decrypted_in_a_buffer_stays_there() {
    let notes = Notes::new(&[("n.org", "* Safe :crypt:\nciphertext\n* Open\nx\n")]);
    let emacs = notes.emacs("");
    let mut client = notes.socket_client();
    emacs.eval_in(
        "n.org",
        r#"(search-forward "ciphertext") (replace-match "hush é\n** hush too") nil"#,
    );
    assert_eq!(
        client.ok("org-read-file", json!({"file": "n.org"}))["text"],
        "* (encrypted entry)\n* Open\nx\n"
    );
    assert!(!client.edit("org-headline://n.org#Open", "x", "y").to_string().contains("hush"));
    assert_eq!(
        emacs.eval_in("n.org", "(buffer-string)"),
        "* Safe :crypt:\nhush é\n** hush too\n* Open\ny\n"
    );
    assert!(!notes.read("n.org").contains("hush"));
}

#[test]
fn a_matcher_that_org_cannot_apply_closes_the_file() {
    let notes = Notes::new(&[("n.org", &note("crypt"))]);
    notes.client_with(r#"(setq org-crypt-tag-matcher "{[}")"#).fails(
        "ENCRYPTED",
        "org-read-file",
        json!({"file": "n.org"}),
    );
}

#[test]
fn an_inline_task_takes_its_entry_with_it() {
    let notes = Notes::new(&[(
        "n.org",
        "* A\n*************** Task :crypt:\nhush\n*************** END\n* B\n",
    )]);
    let read = notes
        .client_with("(require 'org-inlinetask)")
        .ok("org-read-file", json!({"file": "n.org"}));
    assert_eq!(read["text"], "* (encrypted entry)\n* B\n");
}

/// The module applies the first of these matchers by itself, and asks Org about the second.
const MATCHERS: [&str; 2] = ["", "(setq org-crypt-tag-matcher \"crypt|other\")"];

#[test]
fn a_tag_group_selects_what_it_does_in_org() {
    let entries = "* a :bank:\n* b :Bank:\n* c :pin_1:\n* d :banker:\n* e :home:\n* f :safe:\n* g :crypt:\n* h\n";
    let heads = [
        "",
        "#+tags: [ crypt : bank ]\n",
        "#+tags: { crypt(c) : money(m) }\n#+tags: [ money : bank {^pin_} crypt ]\n",
        "#+tags: [ other_group : bank ] crypt home\n",
        "#+setupfile: d/tags.setup\n",
        "#+tags: [ crypt : vault ]\n#+filetags: :vault:\n",
    ];
    let groups = "(setq org-tag-alist '((:startgrouptag) (\"crypt\") (:grouptags) (\"home\") (:endgrouptag)))";
    let persistent = "(setq org-tag-persistent-alist '((:startgroup) (\"bank\") (:grouptags) (\"safe\") (:endgroup)))";
    let notes = Notes::new(&[("d/tags.setup", "#+tags: [ crypt : banker ]\r\n")]);
    for (at, head) in heads.iter().enumerate() {
        notes.write(&format!("{at}.org"), format!("{head}{entries}"));
    }
    for matcher in MATCHERS {
        let init = format!("(require 'org-crypt) {matcher} {groups} {persistent}");
        let files = lisp_list((0..heads.len()).map(|at| format!("~/notes/{at}.org")));
        let question = format!("{init} (vconcat (mapcar #'test-encrypted-titles {files}))");
        let selected = notes.ask_oracle("crypt", &question);
        let mut client = notes.client_with(&init);
        for (at, head) in heads.iter().enumerate() {
            let read = client.ok("org-read-file", json!({"file": format!("{at}.org")}));
            let text = read["text"].as_str().unwrap();
            let closed: String =
                ('a'..='h').filter(|title| !text.contains(&format!("* {title}"))).collect();
            assert_eq!(closed, selected[at], "{head} {matcher}");
        }
    }
}

#[test]
fn a_group_with_a_pattern_that_only_emacs_can_run_closes_every_tagged_entry() {
    let notes = Notes::new(&[("n.org", "#+tags: [ crypt : {\\(a\\)\\1} ]\n* hush :aa:\n* Open\n")]);
    let read = notes.client().ok("org-read-file", json!({"file": "n.org"}));
    assert!(read["text"].as_str().unwrap().ends_with("* (encrypted entry)\n* Open\n"));
}

#[test]
fn no_write_takes_an_entry_out_of_the_group() {
    let (group, entry) = ("* Setup\n#+tags: [ crypt : bank ]\n", "* Account :bank:\nhush\n");
    let replace = |file: &str, pattern: &str, replacement: &str| json!({"filepath": file, "operation": {"type": "replace", "replace": {"pattern": pattern, "replacement": replacement}}});
    for matcher in MATCHERS {
        let notes = Notes::new(&[
            ("own.org", &format!("{group}{entry}")),
            ("a.org", &format!("* Setup\n#+setupfile: outer.md\n{entry}")),
            ("outer.md", "text\n\n#+setupfile: inner.org\n"),
            ("inner.org", group),
            ("b.org", &format!("#+setupfile: tags.md\n{entry}")),
            ("tags.md", group),
        ]);
        let (before, mut client) = (notes.snapshot(), notes.client_with(matcher));
        for (file, pattern) in [
            ("own.org", ": bank "),
            ("a.org", "outer"),
            ("outer.md", "inner"),
            ("inner.org", "bank"),
            ("tags.md", "bank"),
        ] {
            let reply =
                client.fails("ENCRYPTED", "patch_content_v2", replace(file, pattern, ": x "));
            assert!(!reply.to_string().contains("hush"), "{reply}");
        }
        assert_eq!(notes.snapshot(), before);
        client.ok("patch_content_v2", replace("inner.org", "]", "] home"));
    }
}

#[test]
fn a_matcher_that_one_file_sets_counts_in_that_file_alone() {
    let own = "# -*- org-crypt-tag-matcher: \"private\" -*-\n* V :private:\nswordfish\n* Open\n";
    let complex = "# -*- org-crypt-tag-matcher: \"a+b\" -*-\n* C :a:b:\nswordfish\n";
    let notes =
        Notes::new(&[("v.org", own), ("k.org", "* K :crypt:\nswordfish\n"), ("c.org", complex)]);
    let user = notes.terminal("(put 'org-crypt-tag-matcher 'safe-local-variable #'stringp)");
    let mut client = notes.socket_client();
    for (current, word) in [("v.org", "V"), ("k.org", "K")] {
        user.go_to(current, word);
        for file in ["v.org", "k.org"] {
            let text = client.ok("org-read-file", json!({"file": file})).to_string();
            assert!(text.contains("(encrypted entry)") && !text.contains("swordfish"), "{text}");
        }
    }
    client.fails("ENCRYPTED", "org-read-file", json!({"file": "c.org"}));
}
