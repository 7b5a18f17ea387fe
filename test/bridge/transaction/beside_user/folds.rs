//! What the user has folded stays folded, and what they can see stays visible.

use serde_json::{Value, json};

use crate::support::Notes;

const A: &str =
    "* Inbox\n** TODO Milk\nwhole\n*** Shop\ncorner\n** TODO Eggs\n* Work\n** TODO Report\ndraft\n";
const B: &str = "* Later\nsome day\n* Never\nno\n";
const VISIBLE: &str = "(concat (cl-loop for at from 1 below (point-max) unless (invisible-p at) collect (char-after at)))";

/// The visible lines of `file` after `call`. Beforehand the user has run `fold` in both files.
fn visible_after(fold: &str, (tool, arguments): (&str, Value), file: &str) -> Vec<String> {
    let by_style = ["overlays", "text-properties"].map(|style| {
        let notes = Notes::new(&[("a.org", A), ("b.org", B)]);
        let emacs = notes.emacs(&format!("(setq org-fold-core-style '{style})"));
        for file in ["a.org", "b.org"] {
            emacs.eval_in(file, &format!("{fold} nil"));
        }
        notes.socket_client().ok(tool, arguments.clone());
        emacs.eval_in(file, VISIBLE).as_str().unwrap().lines().map(String::from).collect::<Vec<_>>()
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

const DRAWERS: &str = "(org-cycle-hide-drawers 'all)";

/// Runs `view` on `text` and makes `call`. What is then visible, after the user has run `then`,
/// must be what Org shows for that view of the new text. The same must hold after an undo.
fn assert_view_holds(text: &str, view: &str, (tool, arguments): (&str, Value), then: &str) {
    for style in ["overlays", "text-properties"] {
        let notes = Notes::new(&[("a.org", text)]);
        let emacs = notes.emacs(&format!("(setq org-fold-core-style '{style})"));
        let check = |when: &str| {
            let orgs = format!(
                "(let ((text (buffer-substring-no-properties 1 (point-max))))
                   (with-temp-buffer (insert text) (org-mode) (goto-char 1) {view} {then} {VISIBLE}))"
            );
            let [ours, orgs] =
                [format!("{then} {VISIBLE}"), orgs].map(|lisp| emacs.eval_in("a.org", &lisp));
            let [ours, orgs] = [&ours, &orgs].map(|text| text.as_str().unwrap().trim_end());
            assert_eq!(ours, orgs, "{when} {tool} {arguments} in {view} with {style}");
        };
        emacs.eval_in("a.org", &format!("(save-excursion {view}) nil"));
        let mut client = notes.socket_client();
        let change = client.ok(tool, arguments.clone())["change"].clone();
        check("after");
        client.ok("org-undo", json!({"change": change}));
        check("after undoing");
    }
}

const PARTS: &str = "* A\n** TODO Milk\n:PROPERTIES:\n:K: v\n:END:\n:LOGBOOK:\n- note\n:END:\n\
    #+begin_src sh\nls\n#+end_src\n- shut\n  - under\n- open\n  - seen\n\
    *** Shop\n:NOTES:\nhours\n:END:\ncorner\n** Eggs\nsix\n*** Brown\nbig\n* B\n** B1\nbody\n* TODO C\n";

fn removals() -> [(&'static str, Value); 2] {
    [
        ("org-delete-subtree", json!({"uri": "a.org#Milk", "current_title": "Milk"})),
        ("org-archive-subtree", json!({"uri": "a.org#Milk"})),
    ]
}

#[test]
fn drawers_blocks_and_items_keep_their_folds() {
    let view = format!(
        "{DRAWERS} (org-hide-block-all) (goto-char 1)
         (when (search-forward \"- shut\" nil t)
           (org-list-set-item-visibility (line-beginning-position) (org-list-struct) 'folded))"
    );
    for call in [refile("a.org#B"), refile("a.org#B1")] {
        assert_view_holds(PARTS, &view, call, "");
    }
    for call in removals() {
        assert_view_holds(PARTS, DRAWERS, call, "");
    }
}

#[test]
fn of_two_blocks_that_begin_alike_the_right_one_stays_folded() {
    let text = PARTS.replace("- shut\n", "#+begin_src sh\npwd\n#+end_src\n- shut\n");
    let view = "(goto-char 1) (search-forward \"#+begin_src\" nil nil 2) (org-hide-block-toggle t)";
    assert_view_holds(&text, view, refile("a.org#B"), "");
}

#[test]
fn an_open_drawer_stays_open() {
    assert_view_holds(PARTS, "", refile("a.org#B"), "");
}

#[test]
fn drawers_inside_a_folded_entry_stay_folded() {
    let open = "(save-excursion (goto-char 1) (search-forward \"Milk\") (when (invisible-p (point)) (org-cycle)))";
    let view = format!("{DRAWERS} (org-content 2)");
    assert_view_holds(&PARTS.replace("*** Shop\n", ""), &view, refile("a.org#B"), open);
}

#[test]
fn each_global_view_outlasts_a_write_and_its_undo() {
    let add = |parent: &str| {
        let arguments = json!({"parent_uri": parent, "title": "Tea", "body": "green", "properties": {"K": "v"}});
        ("org-add-todo", arguments)
    };
    let plan = ("org-set-planning", json!({"uri": "a.org#C", "scheduled": "2031-03-04"}));
    let calls =
        [refile("a.org#B1"), refile("a.org#C"), add("a.org#A"), add("a.org#C"), add("a.org"), plan];
    for view in ["(org-overview)", "(org-content)", CHILDREN] {
        for call in calls.clone().into_iter().chain(removals()) {
            assert_view_holds(PARTS, view, call, "");
        }
    }
}

#[test]
fn blank_lines_between_folded_entries_stay_hidden() {
    let text = "* A\n\n** TODO Milk\nwhole\n\n** Eggs\nsix\n\n* B\n\n** B1\nbody\n\n* C\nend\n";
    for view in ["(org-overview)", "(org-content)"] {
        assert_view_holds(text, view, refile("a.org#B"), "");
    }
}

#[test]
fn a_new_drawer_is_folded() {
    let clock = json!({"uri": "a.org#C", "action": "log", "start": "2020-03-04 10:00", "end": "2020-03-04 11:00"});
    for view in [DRAWERS, "(org-overview)"] {
        assert_view_holds(PARTS, view, ("org-clock", clock.clone()), "");
    }
}

#[test]
fn new_text_at_point_stays_visible() {
    let plan = ("org-set-planning", json!({"uri": "b.org#Now", "scheduled": "2031-03-04"}));
    let notes = Notes::new(&[("b.org", "* Later\nsome day\n* Now\n")]);
    let emacs = notes.emacs("");
    emacs.eval_in("b.org", "(goto-char 1) (outline-hide-subtree) (goto-char (point-max))");
    notes.socket_client().ok(plan.0, plan.1);
    assert_eq!(emacs.eval_in("b.org", "(invisible-p (1- (point)))"), Value::Null);
}
