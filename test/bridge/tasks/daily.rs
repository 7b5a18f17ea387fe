//! These tests check daily notes and new notes with the real org-roam, and with models of
//! org-journal and Denote.

use std::collections::BTreeMap;

use regex::Regex;
use serde_json::json;

use crate::support::calls::call;
use crate::support::{Client, Notes, init};

const DAY: &str = "2031-03-05";

/// Each file with its text, in which every ID is `ID`.
fn texts(notes: &Notes) -> BTreeMap<String, String> {
    let id = Regex::new("[0-9a-fA-F]{8}-[0-9a-fA-F-]{27}").unwrap();
    let text = |bytes| id.replace_all(&String::from_utf8(bytes).unwrap(), "ID").into_owned();
    notes.snapshot().into_iter().map(|(name, bytes)| (name, text(bytes))).collect()
}

/// The name and text of the only file.
fn only_file(notes: &Notes) -> (String, String) {
    let mut files = texts(notes);
    assert_eq!(files.len(), 1, "{files:?}");
    files.pop_first().unwrap()
}

#[track_caller]
fn assert_matches(text: &str, pattern: &str) {
    assert!(Regex::new(pattern).unwrap().is_match(text), "{text:?} does not match {pattern}");
}

/// Checks that a read and a dry run of a missing day make neither a file nor a folder.
fn assert_no_trace(notes: &Notes, client: &mut Client) {
    assert_eq!(client.ok("org-daily", json!({"date": DAY}))["exists"], false);
    let dry = client.ok("org-daily", json!({"date": DAY, "text": "dry", "dry_run": true}));
    assert!(dry["diff"].as_str().unwrap().contains("+dry"), "{dry}");
    assert_eq!(std::fs::read_dir(&notes.dir).unwrap().count(), 0);
}

fn roam(settings: &str) -> Option<String> {
    let package = init::package("org-roam")?;
    Some(format!("{package} (require 'org-roam-dailies) (setq make-backup-files nil) {settings}"))
}

#[test]
fn org_roam_gives_the_bytes_of_its_own_commands() {
    let own_templates = r##"(setq org-roam-dailies-directory "log/" org-roam-dailies-capture-templates
        '(("a" "first" entry "* %<%A> %?\n:PROPERTIES:\n:KIND: a\n:END:" :empty-lines 1
           :target (file+head+olp "%<%Y/%m-%d>.org" "#+title: %<%e %B>\n#+filetags: :day:\n" ("Log")))))"##;
    let tree = r#"(setq org-roam-dailies-capture-templates
        '(("t" "tree" entry "* %?" :target (file+datetree "all.org" day))))"#;
    let steps =
        [(DAY, "one %U %(error)", true), (DAY, "two", true), ("2031-03-06", "- three", false)];
    for settings in ["", own_templates, tree] {
        let Some(init) = roam(settings) else { return };
        let (ours, theirs) = (Notes::new(&[]), Notes::new(&[]));
        let mut client = ours.client_with(&format!("{init} {}", init::NO_REWRITING));
        assert_no_trace(&ours, &mut client);
        let mut commands = init.clone();
        let mut changes = Vec::new();
        for (date, text, entry) in steps {
            changes
                .push(client.ok("org-daily", json!({"date": date, "text": text, "entry": entry})));
            commands += &format!(
                "(oracle-roam-daily {date:?} {text:?} {})",
                if entry { "t" } else { "nil" }
            );
        }
        theirs.ask_oracle("roam", &format!("{commands} t"));
        assert_eq!(texts(&ours), texts(&theirs));
        let content = client.ok("org-daily", json!({"date": DAY}))["content"].to_string();
        assert!(content.contains("two") && !content.contains("three"), "{content}");
        for added in changes.iter().rev() {
            client.ok("org-undo", json!({"change": added["change"]}));
        }
        assert_eq!(texts(&ours), BTreeMap::new());
    }
}

#[test]
fn org_roam_keeps_to_the_day_in_the_small_hours() {
    let at_three = "(set-time-zone-rule (* 3600 (- 3 (decoded-time-hour (decode-time nil t)))))";
    let Some(init) = roam(&format!("(setq org-extend-today-until 5) {at_three}")) else { return };
    let notes = Notes::new(&[]);
    let mut client = notes.client_with(&init);
    client.ok("org-daily", json!({"date": DAY, "text": "a"}));
    client.ok("org-daily", json!({"date": DAY, "text": "b", "entry": true}));
    let (name, text) = only_file(&notes);
    assert_eq!(name, "daily/2031-03-05.org");
    assert_matches(&text, r"title: 2031-03-05\n+a\n\* b\n\z");
    let today = client.ok("org-daily", json!({"text": "c"}));
    assert!(notes.read(&format!("daily/{}.org", today["date"].as_str().unwrap())).ends_with("c\n"));
}

/// Settings for one daily template of org-roam's with this `target`.
fn roam_with_target(target: &str) -> Option<String> {
    roam(&format!(
        r#"(setq org-roam-dailies-capture-templates '(("d" "d" entry "* %?" :target {target})))"#
    ))
}

#[test]
fn org_roam_has_a_heading_for_each_day_of_a_week() {
    let Some(init) = roam_with_target(r#"(file+olp "%<%G-W%V>.org" ("%<%A>"))"#) else { return };
    let notes = Notes::new(&[]);
    let mut client = notes.client_with(&init);
    client.ok("org-daily", json!({"date": DAY, "text": "Friday", "entry": true}));
    assert_eq!(client.ok("org-daily", json!({"date": "2031-03-07"}))["exists"], false);
    client.ok("org-daily", json!({"date": "2031-03-07", "text": "fri"}));
    client.ok("org-daily", json!({"date": DAY, "text": "wed"}));
    let added = client.ok("org-daily", json!({"date": DAY, "text": "x", "heading": "Log"}));
    assert_matches(
        added["content"].as_str().unwrap(),
        r"\A\* Wednesday\n(:.*\n)*wed\n\*\* Friday\n\*\* Log\nx\n\z",
    );
    assert_matches(&only_file(&notes).1, r"\*\* Log\nx\n+\* Friday\n(:.*\n)*fri\n\z");
}

#[test]
fn org_roam_puts_text_under_the_heading_of_its_template() {
    let target = r#"(file+head+olp "%<%F>.org" "* Journal\n* Habits\n" ("Journal"))"#;
    let Some(init) = roam_with_target(target) else { return };
    let notes = Notes::new(&[]);
    let mut client = notes.client_with(&init);
    client.ok("org-daily", json!({"date": DAY, "text": "a"}));
    let added = client.ok("org-daily", json!({"date": DAY, "text": "b", "heading": "Habits"}));
    assert_matches(added["content"].as_str().unwrap(), r"\* Journal\n(:.*\n)*a\n\* Habits\nb\n\z");
}

#[test]
fn org_roam_has_a_tree_of_months() {
    let Some(init) = roam_with_target(r#"(file+datetree "all.org" month)"#) else { return };
    let notes = Notes::new(&[]);
    let mut client = notes.client_with(&init);
    client.ok("org-daily", json!({"date": "2031-04-01", "text": "b", "entry": true}));
    client.ok("org-daily", json!({"date": DAY, "text": "a"}));
    assert_matches(
        &only_file(&notes).1,
        r"March\n(:.*\n)*a\n+\*\* 2031-04 April\n(:.*\n)*\*\*\* b\n",
    );
}

#[test]
fn a_template_that_prompts_is_named_as_the_cause() {
    let Some(init) = roam_with_target(r#"(file+head "%<%F>.org" "%^{Mood}")"#) else { return };
    let notes = Notes::new(&[]);
    let error = notes.client_with(&init).fails("NEEDS_INPUT", "org-daily", json!({"text": "a"}));
    assert!(error.to_string().contains("template"), "{error}");
}

#[test]
fn org_roam_adds_to_a_note_that_the_user_has_open() {
    let Some(init) = roam("") else { return };
    let notes = Notes::new(&[("daily/2031-03-05.org", ":PROPERTIES:\n:ID: d\n:END:\n* A\n")]);
    let emacs = notes.emacs(&init);
    emacs.eval(r#"(find-file "~/notes/daily/2031-03-05.org") (goto-char (point-max)) (insert "typed\n") t"#);
    let state = "(list (mapcar #'buffer-name (mapcar #'window-buffer (window-list))) (seq-count #'buffer-file-name (buffer-list)))";
    let (before, mut client) = (emacs.eval(state), notes.socket_client());
    assert_eq!(
        client.ok("org-daily", json!({"date": DAY, "text": "B\nbody", "entry": true}))["saved"],
        false
    );
    client.ok("org-daily", json!({"date": "2031-03-06", "text": "C", "entry": true}));
    assert_eq!(emacs.eval(state), before);
    let text = emacs.eval(r#"(with-current-buffer "2031-03-05.org" (buffer-string))"#);
    assert_eq!(text, ":PROPERTIES:\n:ID: d\n:END:\n* A\ntyped\n* B\nbody\n");
}

#[test]
fn org_roam_names_and_shapes_a_new_note() {
    let settings = r##"(setq org-roam-capture-templates '(("d" "d" plain "* Notes\n%?\n* Sources"
        :target (file+head "in/${slug}.org" "#+title: ${title}\n#+shout: %(upcase \"${title}\")\n"))))"##;
    let Some(init) = roam(settings) else { return };
    let (ours, theirs) = (Notes::new(&[]), Notes::new(&[]));
    let mut client = ours.client_with(&init);
    client.ok("org-create-note", json!({"title": "Café (old)", "content": "Shut."}));
    let command = r#"(oracle-roam-note "Café (old)" "Shut.") t"#;
    theirs.ask_oracle("roam", &format!("{init} {command}"));
    assert_eq!(texts(&ours), texts(&theirs));
    client.fails("CONFLICT", "org-create-note", json!({"title": "cafe old"}));

    let title = r#"%(error) %U ${id} ") (error) ("\"#;
    let made = client.ok("org-create-note", json!({"title": title, "tags": ["a"]}));
    let text = std::fs::read_to_string(made["file"].as_str().unwrap()).unwrap();
    assert!(
        text.contains(&format!("#+title: {title}\n")) && text.contains("#+filetags: :a:\n"),
        "{text}"
    );
    assert!(made["link"].as_str().unwrap().starts_with("[[id:"), "{made}");
}

#[test]
fn a_note_that_org_roam_names_must_be_allowed() {
    let outside = r#"(setq org-roam-dailies-directory "../out/" org-roam-capture-templates
        '(("d" "d" plain "%?" :target (file "../out/${slug}.org"))))"#;
    let Some(init) = roam(outside) else { return };
    let notes = Notes::new(&[]);
    let mut client = notes.client_with(&init);
    for (tool, arguments) in
        [("org-daily", json!({"text": "a"})), ("org-create-note", json!({"title": "a"}))]
    {
        assert!(!client.fails("FILE_NOT_ALLOWED", tool, arguments).to_string().contains("/out"));
    }
    assert!(!notes.home.join("out").exists());
}

fn journal(settings: &str) -> String {
    let options = r#"(setq org-journal-dir "~/notes/j/" org-journal-date-format "%F")"#;
    format!("{options} {settings} {}", init::load("journal-model"))
}

#[test]
fn org_journal_makes_a_file_without_an_extension() {
    let notes = Notes::new(&[]);
    let mut client = notes.client_with(&journal(""));
    assert_no_trace(&notes, &mut client);
    client.ok("org-daily", json!({"date": DAY, "text": "Rain", "entry": true}));
    client.ok("org-daily", json!({"date": DAY, "text": "All day."}));
    client.ok("org-daily", json!({"date": DAY, "text": "a", "heading": "Log"}));
    assert_eq!(
        only_file(&notes),
        ("j/20310305".into(), "* 2031-03-05\nAll day.\n** Rain\n** Log\na\n".into())
    );
    assert_eq!(client.ok("org-query", json!({"text": "rain"}))["total"], 1);

    // Only a name like a date, and only in the journal's folder, is a note.
    for name in ["j/secret", "20310306"] {
        notes.write(name, "rain");
        client.fails("FILE_NOT_ALLOWED", "org-read-file", json!({"file": name}));
    }
}

#[test]
fn org_journal_stamps_an_entry_for_today_and_leaves_the_day_before_alone() {
    let old = "* 2001-03-05\n** TODO Old\n";
    let notes = Notes::new(&[("j/20010305", old)]);
    let added =
        notes.client_with(&journal("")).ok("org-daily", json!({"text": "New", "entry": true}));
    assert_matches(added["content"].as_str().unwrap(), r"\A\* [0-9-]{10}\n\*\* \d\d:\d\d New\n\z");
    assert_eq!(notes.read("j/20010305"), old);
}

#[test]
fn a_keyword_that_follows_the_time_gets_a_warning() {
    let notes = Notes::new(&[]);
    let mut client = notes.client_with(&journal(""));
    let stamped = client.ok("org-daily", json!({"text": "TODO Call", "entry": true}));
    assert!(stamped["warnings"].to_string().contains("is no task"), "{stamped}");
    let plain = client.ok("org-daily", json!({"date": DAY, "text": "TODO Call", "entry": true}));
    assert!(plain["warnings"].is_null(), "{plain}");
}

#[test]
fn org_journal_has_a_month_in_one_file() {
    let notes = Notes::new(&[]);
    let mut client = notes.client_with(&journal("(setq org-journal-file-type 'monthly)"));
    client.ok("org-daily", json!({"date": DAY, "text": "a"}));
    assert_eq!(client.ok("org-daily", json!({"date": "2031-03-06"}))["exists"], false);
    client.ok("org-daily", json!({"date": "2031-03-06", "text": "b", "entry": true}));
    let added = client.ok("org-daily", json!({"date": DAY, "text": "c"}));
    assert_matches(
        added["content"].as_str().unwrap(),
        r"\A\* 2031-03-05\n:PROPERTIES:\n:CREATED: +20310305\n:END:\na\nc\n\z",
    );
    assert_matches(&notes.read("j/20310301"), r"c\n\* 2031-03-06\n(:.*\n){3}\*\* b\n\z");
}

#[test]
fn org_journal_is_loaded_when_it_is_first_needed() {
    let notes = Notes::new(&[]);
    std::fs::write(notes.home.join("org-journal.el"), journal("")).unwrap();
    let init = r#"(push (expand-file-name "~") load-path) (autoload 'org-journal-new-entry "org-journal")"#;
    notes.client_with(init).ok("org-daily", json!({"date": DAY, "text": "a"}));
    assert_eq!(only_file(&notes).0, "j/20310305");
}

fn denote(settings: &str) -> String {
    // The heavy init has org-roam, which would name new notes too.
    let options = r#"(setq denote-directory "~/notes/" org-roam-directory "~/elsewhere")"#;
    format!("{options} {settings} {}", init::load("denote-model"))
}

#[test]
fn denote_has_one_entry_a_day() {
    for (kind, extension) in [("org", "org"), ("markdown-yaml", "md")] {
        let notes = Notes::new(&[]);
        let settings = format!(
            r#"(setq denote-file-type '{kind} denote-templates '((a . "no") (journal . "Mood:\n\n")))"#
        );
        let mut client = notes.client_with(&denote(&settings));
        assert_no_trace(&notes, &mut client);
        let add = |text| json!({"date": DAY, "text": text});
        client.ok(
            "org-batch",
            json!({"calls": [call("org-daily", add("a")), call("org-daily", add("b"))]}),
        );
        client.ok("org-daily", add("c"));
        let (name, text) = only_file(&notes);
        assert_matches(
            &name,
            &format!(
                r"\Ajournal/20310305T\d{{6}}--wednesday-5-march-2031.*__journal\.{extension}\z"
            ),
        );
        assert_matches(&text, r"title: +.?Wednesday 5 March 2031(?s:.*)\n\nMood:\n\na\nb\nc\n\z");

        notes.write("journal/20310305T235959--late__journal.org", "late\n");
        assert_eq!(client.ok("org-daily", json!({"date": DAY}))["content"], "late\n");
    }
}

#[test]
fn denote_before_version_4_has_its_journal_under_other_names() {
    let older = "(setq features (cons 'denote-journal-extras (remq 'denote-journal features)))
        (defvar denote-journal-extras-directory denote-journal-directory)
        (fset 'denote-journal-extras-new-or-existing-entry (symbol-function 'denote-journal-new-or-existing-entry))
        (fmakunbound 'denote-journal-new-or-existing-entry)";
    let notes = Notes::new(&[]);
    let mut client = notes.client_with(&format!("{} {older}", denote("")));
    client.ok("org-daily", json!({"date": DAY, "text": "a"}));
    assert_matches(&only_file(&notes).0, r"\Ajournal/20310305T");
}

#[test]
fn denote_names_and_shapes_new_notes() {
    let notes = Notes::new(&[]);
    let hook = r#"(add-hook 'denote-after-new-note-hook (lambda () (insert "Hooked\n")))"#;
    let note = json!({"title": "Sea pinks", "tags": ["coast"], "content": "Thrift."});
    let calls = [call("org-create-note", note.clone()), call("org-create-note", note)];
    notes.client_with(&denote(hook)).ok("org-batch", json!({"calls": calls}));
    assert_eq!(texts(&notes).len(), 2);
    for (name, text) in texts(&notes) {
        assert_matches(&name, r"\A\d{8}T\d{6}--sea-pinks__coast\.org\z");
        assert_matches(
            &text,
            &format!(r"\A#\+title: +Sea pinks\n(?s:.*){}\n\nHooked\nThrift.\n\z", &name[..15]),
        );
    }
}

#[test]
fn of_several_systems_the_one_in_use_or_the_chosen_one_is_taken() {
    let both = format!("{} {}", journal(""), denote(""));
    let uri = |client: &mut Client, arguments| client.ok("org-daily", arguments)["uri"].to_string();
    let notes = Notes::new(&[]);
    let mut client = notes.client_with(&both);
    assert!(
        client
            .fails("NOT_CONFIGURED", "org-daily", json!({}))
            .to_string()
            .contains("org-mcp-daily")
    );
    notes.write("j/20010305", "");
    assert!(uri(&mut client, json!({})).contains("//j/"));
    notes.write("journal/a.org", "");
    client.fails("NOT_CONFIGURED", "org-daily", json!({}));
    assert!(uri(&mut client, json!({"folder": "journal"})).contains("//journal/"));
    let mut client = notes.client_with(&format!("{both} (setq org-mcp-daily 'denote)"));
    assert!(uri(&mut client, json!({})).contains("//journal/"));
}
