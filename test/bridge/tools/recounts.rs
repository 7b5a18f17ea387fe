//! A batch of state changes counts each cookie less often, and ends as separate calls would.

use serde_json::{Value, json};

use crate::support::Notes;
use crate::support::calls::call;

const NOTE: &str = "* TODO Top [0/9]
:PROPERTIES:
:COOKIE_DATA: todo recursive
:END:
** TODO P [0/3] [0%] :tag:
*** TODO a
*** TODO b
:PROPERTIES:
:ID: b
:END:
*** TODO c
SCHEDULED: <2031-03-05 Wed +1d>
* Q [0/2]
*** TODO deep
** TODO d
** TODO e
";
/// Leaves a character in `~/counts` each time that Org counts.
const RECORD_COUNTS: &str = r#"(setq org-log-repeat nil) (advice-add 'org-update-parent-todo-statistics :before
    (lambda (&rest _) (write-region "." nil "~/counts" t 'silent)))"#;

fn done(title: &str) -> Value {
    let uri =
        if title == "b" { "org-id://b".into() } else { format!("org-headline://n.org#{title}") };
    json!({"uri": uri, "new_state": "DONE"})
}

/// Finishes the tasks with `titles` in one batch and in separate calls, and compares the outcomes.
/// Returns how often Org counted in the batch.
#[track_caller]
fn compare(init: &str, titles: &[&str]) -> usize {
    let notes = Notes::new(&[("n.org", NOTE)]);
    let mut client = notes.client_with(&format!("{RECORD_COUNTS} {init}"));
    let calls = titles.iter().map(|title| call("org-update-todo-state", done(title)));
    let batch = client.ok("org-batch", json!({"calls": Vec::from_iter(calls)}));
    let (text, counts) = (notes.read("n.org"), std::fs::read(notes.home.join("counts")).unwrap());

    notes.write("n.org", NOTE);
    for (title, in_batch) in titles.iter().zip(batch["results"].as_array().unwrap()) {
        let alone = client.ok("org-update-todo-state", done(title));
        assert_eq!((&in_batch["title"], &in_batch["rev"]), (&alone["title"], &alone["rev"]));
    }
    assert_eq!(text, notes.read("n.org"));
    counts.len()
}

#[test]
fn siblings_are_counted_once() {
    assert_eq!(compare("", &["c", "d", "a", "e", "b"]), 2);
}

#[test]
fn a_parent_among_the_calls_sees_its_cookie() {
    assert_eq!(compare("", &["a", "P", "b"]), 3);
}

#[test]
fn a_child_of_another_level_is_counted_by_itself() {
    assert_eq!(compare("", &["d", "deep"]), 2);
}

#[test]
fn a_hook_of_the_users_sees_every_count() {
    let hook = r#"(add-hook 'org-after-todo-statistics-hook
        (lambda (done _) (org-entry-put nil (format "SAW_%d" done) "t")))"#;
    assert_eq!(compare(hook, &["d", "e"]), 2);
}
