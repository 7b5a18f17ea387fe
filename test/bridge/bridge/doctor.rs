//! These tests run `org-mcp doctor` on a healthy installation, and on each kind of broken one.

use std::process::Command;

use super::run;
use crate::support::{BRIDGE, Notes};

/// Checks that the report holds each of `expected`, and that doctor exits with 1 exactly when one
/// of them says `FAIL`.
#[track_caller]
fn reports(command: &mut Command, expected: &[&str]) {
    let (code, report, _) = run(command.arg("doctor"));
    expected.iter().for_each(|text| assert!(report.contains(text), "no {text:?} in\n{report}"));
    assert_eq!(code, i32::from(expected.iter().any(|text| text.contains("FAIL"))), "{report}");
}

#[test]
fn it_follows_the_users_emacs_through_its_troubles() {
    let notes = Notes::new(&[("a.org", ""), ("sub/b.md", ""), ("c.txt", ""), ("d.org.gpg", "")]);
    let doctor = || notes.command(BRIDGE);
    reports(
        &mut doctor(),
        &["FAIL  socket   There is no socket", "M-x org-mcp-enable", "ok    module"],
    );

    let emacs = notes.emacs("");
    let versions =
        format!("ok    versions program {0}, Lisp {0}, module {0}, Org 9", org_mcp::VERSION);
    reports(&mut doctor(), &["ok    socket", "is listening", &versions, "/notes: 2 notes\n"]);

    emacs.eval(r#"(setq org-mcp-read-only t org-mcp-allowed-files '("~/notes/a.org" "~/nötes" "~/notes/d.org.gpg"))"#);
    reports(
        &mut doctor(),
        &[
            "a.org: 1 note, read-only",
            "FAIL  notes    Cannot read",
            "/nötes: No such",
            "gpg is encrypted",
        ],
    );

    emacs.eval(r#"(setq org-mcp-allowed-files nil org-mcp-version "9.9.9")"#);
    reports(
        &mut doctor(),
        &["FAIL  versions", "Lisp 9.9.9", "FAIL  notes    No file is allowed", "org-mcp-setup"],
    );

    // SAFETY: the process is our own child, and has not been waited for.
    unsafe { libc::kill(emacs.process.id() as i32, libc::SIGSTOP) };
    reports(doctor().args(["--timeout", "1"]), &["FAIL  emacs    Emacs did not answer within 1 s"]);

    drop(emacs);
    reports(&mut doctor(), &["FAIL  socket", "has gone"]);
    reports(doctor().args(["--socket", "notes/a.org"]), &["FAIL  socket", "is not a socket"]);
    reports(doctor().args(["--socket", &"s".repeat(120)]), &["FAIL  socket", "too long"]);
}

#[test]
fn it_starts_a_headless_emacs() {
    let notes = Notes::new(&[("a.org", "")]);
    reports(
        &mut notes.headless(""),
        &["ok    emacs", "ok    module", "ok    versions", "/notes: 1 note\n"],
    );
    reports(notes.command(BRIDGE).arg("--headless"), &["FAIL  notes", "--allow"]);
    reports(&mut notes.headless("(error \"Oh no\")"), &["FAIL  start", "Oh no"]);

    notes.write("bad.so", "no module");
    reports(
        notes.headless("").env("ORG_MCP_MODULE", notes.path("bad.so")),
        &["FAIL  start", "does not load", "org-mcp-setup"],
    );
}

#[test]
fn it_tells_what_is_wrong_with_an_emacs() {
    let notes = Notes::new(&[]);
    reports(
        notes.headless("").args(["--emacs", "emax"]),
        &["FAIL  emacs    Cannot run emax", "--emacs"],
    );
    let faults = [
        ("27.2 .so", "too old"),
        ("28.1 .so", "too old"),
        ("30.1 nil", "without dynamic modules"),
        ("", "does not answer"),
    ];
    for (answer, fault) in faults {
        // A shell writes the script, because the system may refuse to run a file that this process
        // has had open for writing.
        let script =
            format!("printf '#!/bin/sh\\nprintf \"{answer}\"\\n' >emacs && chmod +x emacs");
        run(notes.command("sh").args(["-c", &script]));
        reports(notes.headless("").args(["--emacs", "./emacs"]), &["FAIL  emacs", fault]);
    }
}

/// `cargo install` installs the program without the module or the Lisp.
#[test]
fn a_program_on_its_own_says_how_to_get_the_rest() {
    let notes = Notes::new(&[]);
    run(notes.command("cp").args([BRIDGE, "org-mcp"]));
    let alone = || notes.command(notes.home.join("org-mcp"));
    reports(alone().arg("--headless"), &["FAIL  module", "M-x org-mcp-setup", "make install"]);
    let (code, reply, _) = run(alone().args(["--headless", "call", "org-get-allowed-files"]));
    assert!(code == 1 && reply.contains("M-x org-mcp-setup"), "{reply}");
}

#[test]
fn it_shows_what_each_rule_matches() {
    let notes = Notes::new(&[
        ("a.org", "* A :private:\n* B :private:\n"),
        ("n.md", "#private ![[b.png]]\n"),
        ("diary/d.org", ""),
        ("diary/c.png", ""),
        ("a.png", ""),
        ("b.png", ""),
    ]);
    let rules =
        ["--hide", ":private:", "--hide", "diary", "--protect", "dairy", "--attachments", "png"];
    reports(
        notes.headless("(setq org-mcp-confirm t)").args(rules),
        &[
            "ok    hidden   :private:: 1 note, 2 entries (a.org, n.md)\n",
            "ok    hidden   diary: 1 note, 1 other file (d.org, c.png)\n",
            "warn  protect  dairy matches nothing; a tag is written :dairy:\n",
            "ok    attach   png: 1 other file (a.png)\n",
            "warn  confirm  nobody can approve",
        ],
    );
    reports(
        notes.headless("").args(["--hide", "a**"]),
        &["FAIL  hidden   a** is a malformed glob"],
    );
    reports(&mut notes.headless("(setq org-mcp-hidden '(a))"), &["FAIL  rules", "not a string"]);
}

#[test]
fn config_carries_the_rules_and_they_need_a_headless_emacs() {
    let notes = Notes::new(&[]);
    let rules = ["--hide", "*.md", "--protect", ":final:", "--attachments", "png,txt"];
    let (_, line, _) = run(notes.headless("").args(rules).args(["config", "claude-code"]));
    assert!(
        line.contains("--hide '*.md' --protect ':final:' --attachments png --attachments txt"),
        "{line}"
    );
    let (code, _, complaint) = run(notes.command(BRIDGE).args(rules).arg("doctor"));
    assert!(code == 2 && complaint.contains("org-mcp-hidden"), "{complaint}");
}

#[test]
#[cfg(target_os = "linux")]
fn it_says_where_files_are_checked_one_by_one() {
    let notes = Notes::new(&[("a.org", "")]);
    reports(&mut notes.headless(""), &["ok    changes  the system reports them"]);
    reports(
        &mut notes.headless("(setq org-mcp-watch-files nil)"),
        &[
            "warn  changes  each search checks",
            "/notes for changes, because org-mcp-watch-files is nil",
        ],
    );
    // The kernel sends no events for this file system, as it sends none for a network's.
    reports(
        notes.headless("").args(["--allow", "/proc/sys/fs/inotify"]),
        &[
            "checks /proc/sys/fs/inotify for changes, because its file system may not report every change",
        ],
    );
}
