//! What the user has folded stays folded, and what they can see stays visible.

use serde_json::{Value, json};

use crate::support::Notes;

const A: &str =
    "* Inbox\n** TODO Milk\nwhole\n*** Shop\ncorner\n** TODO Eggs\n* Work\n** TODO Report\ndraft\n";
const B: &str = "* Later\nsome day\n* Never\nno\n";

/// The visible lines of `file` after `call`. Beforehand the user has run `fold` in both files.
fn visible_after(fold: &str, (tool, arguments): (&str, Value), file: &str) -> Vec<String> {
    let by_style = ["overlays", "text-properties"].map(|style| {
        let notes = Notes::new(&[("a.org", A), ("b.org", B)]);
        let emacs = notes.emacs(&format!("(setq org-fold-core-style '{style})"));
        for file in ["a.org", "b.org"] { emacs.eval_in(file, &format!("{fold} nil")); }
        notes.socket_client().ok(tool, arguments.clone());
        let lisp = "(concat (cl-loop for at from 1 below (point-max) unless (invisible-p at) collect (char-after at)))";
        emacs.eval_in(file, lisp).as_str().unwrap().lines().map(String::from).collect::<Vec<_>>()
    });
    assert_eq!(by_style[0], by_style[1]);
    by_style[0].clone()
}

const CHILDREN: &str = "(org-content 2)";

fn refile(to: &str) -> (&str, Value) {
    ("org-refile-headline", json!({"uri": "a.org#Milk", "target_parent_uri": to}))
}

#[test]
fn a_new_planning_line_stays_in_the_fold() {
    let plan = |title: &str| {
        ("org-set-planning", json!({"uri": format!("a.org#{title}"), "scheduled": "2031-03-04"}))
    };
    let lines = ["* Inbox", "** TODO Milk", "** TODO Eggs", "* Work", "** TODO Report"];
    assert_eq!(visible_after(CHILDREN, plan("Milk"), "a.org"), lines);
    assert_eq!(visible_after(CHILDREN, plan("Report"), "a.org"), lines);
    assert_eq!(visible_after("(org-overview)", plan("Eggs"), "a.org"), ["* Inbox", "* Work"]);
    assert_eq!(visible_after("", plan("Milk"), "a.org").len(), A.lines().count() + 1);
}

#[test]
fn a_refiled_entry_stays_folded() {
    let lines = ["* Inbox", "** TODO Eggs", "* Work", "** TODO Report", "** TODO Milk"];
    assert_eq!(visible_after(CHILDREN, refile("a.org#Work"), "a.org"), lines);
    assert_eq!(
        visible_after(CHILDREN, refile("b.org"), "b.org"),
        ["* Later", "* Never", "* TODO Milk"]
    );
    assert_eq!(visible_after("", refile("a.org#Work"), "a.org").len(), A.lines().count());
}

#[test]
fn a_folded_parent_stays_folded_when_it_gains_or_loses_a_child() {
    for parent in ["b.org#Later", "b.org#Never"] {
        assert_eq!(
            visible_after("(org-overview)", refile(parent), "b.org"),
            ["* Later", "* Never"]
        );
    }
    assert_eq!(
        visible_after("(org-overview)", refile("a.org#Work"), "a.org"),
        ["* Inbox", "* Work"]
    );
    let add = json!({"parent_uri": "a.org#Inbox", "title": "Tea"});
    assert_eq!(
        visible_after("(org-overview)", ("org-add-todo", add), "a.org"),
        ["* Inbox", "* Work"]
    );
}
