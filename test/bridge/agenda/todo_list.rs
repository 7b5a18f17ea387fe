//! The list of all tasks is made without Org where it can be. These tests compare it with Org's own.

use serde_json::{Value, json};

use crate::support::searching::copy_real_files;
use crate::support::{Notes, generated};

/// A skip function that skips nothing has Org make the list.
const BY_ORG: &str = "(setq org-agenda-skip-function-global #'ignore)";
/// Leaves a line in `~/read` for each note that Org reads.
const RECORD_READS: &str = r#"(advice-add 'org-agenda-get-day-entries :before
    (lambda (file &rest _) (write-region (concat file "\n") nil "~/read" t 'silent)))"#;

const ODD: &str = "#+todo: TODO WAIT | DONE
#+priorities: A E C
* TODO
* TODO\t:tab:
* TODO :tag:
*   WAIT  [#E] Spaces
* TODO A cookie [#A] in the title
* TODO [#10] Two digits
* TODO [#a] Lower case
* todo Lower case
* DONE Closed
** TODO [#B] Below a closed one
* TODO COMMENT Commented
** TODO Below a comment
* TODO Archived :ARCHIVE:
** TODO Below an archive
* TODO Secret :crypt:
";

/// Returns every page of the view `t`, and the names of the notes that Org read for it.
fn list(notes: &Notes, init: &str) -> (Vec<Value>, Vec<String>) {
    let read = notes.home.join("read");
    std::fs::write(&read, "").unwrap();
    let mut client = notes.client_with(&format!("{RECORD_READS} (setq org-modules nil) {init}"));
    let pages = client.pages("org-get-agenda", json!({"view": "t"}));
    let name = |line: &str| line.rsplit('/').next().unwrap().to_owned();
    let pages = pages.iter().map(|page| json!([page["blocks"], page["agenda"], page["warnings"]]));
    (pages.collect(), std::fs::read_to_string(read).unwrap().lines().map(name).collect())
}

/// Checks the list under `settings` against Org's. Returns its length, and the notes that Org read.
#[track_caller]
fn compare(notes: &Notes, settings: &str) -> (u64, Vec<String>) {
    let (ours, read) = list(notes, settings);
    let (orgs, all) = list(notes, &format!("{settings} {BY_ORG}"));
    assert!(!all.is_empty());
    assert_eq!(ours.len(), orgs.len(), "{settings}");
    for (ours, orgs) in ours.iter().zip(&orgs) {
        assert_eq!(ours[1], orgs[1], "{settings}");
        assert_eq!(ours, orgs, "{settings}");
    }
    (ours[0][0][0]["total"].as_u64().unwrap(), read)
}

#[test]
fn org_reads_only_the_notes_with_a_time_in_a_headline() {
    let notes = Notes::new(&[
        ("odd.org", ODD),
        ("archived.org", "#+filetags: :ARCHIVE:\n* TODO In an archived file\n"),
        ("numbers.org", "#+priorities: 1 9 5\n* TODO [#7] Low\n* TODO Default\n* TODO [#1] High\n"),
        ("timed.org", "* TODO Call at 9:30am-1pm\n* TODO [#A] Due <2031-03-05 Wed 10:00>\n"),
    ]);
    let settings = [
        "",
        "(setq org-agenda-skip-archived-trees nil org-agenda-skip-comment-trees nil org-priority-default ?C)",
        r#"(setq org-agenda-custom-commands '(("t" "" alltodo "" ((org-agenda-overriding-header "Mine")))))"#,
    ];
    for settings in settings {
        let (count, read) = compare(&notes, settings);
        assert!(count >= 12, "{count}");
        assert_eq!(read, ["timed.org"]);
    }
}

#[test]
fn org_makes_the_list_under_settings_that_change_it() {
    let notes = Notes::new(&[("odd.org", ODD), ("n.org", "* TODO A\nSCHEDULED: <2031-03-05>\n")]);
    let settings = [
        "(setq org-agenda-todo-ignore-scheduled 'all)",
        "(setq org-agenda-todo-list-sublevels nil)",
        "(setq org-agenda-sorting-strategy '(alpha-up))",
        "(advice-add 'org-agenda-finalize-entries :filter-args (lambda (all) (cons (cdar all) (cdr all))))",
    ];
    for settings in settings {
        assert_eq!(list(&notes, settings).1, ["n.org", "odd.org"], "{settings}");
    }
}

#[test]
fn generated_and_real_files() {
    let notes = Notes::new(&[]);
    let time = regex::Regex::new(r"(?i)[0-9](:[0-5][0-9]|[ap]m)").unwrap();
    for seed in 0..4 {
        // Org would read a note that has a time in a headline.
        notes.write(&format!("g{seed}.org"), &*time.replace_all(&generated::org(seed, 60), ""));
    }
    copy_real_files(&notes);
    let (count, read) = compare(&notes, "");
    assert!(count > 30, "{count}");
    assert!(!read.contains(&"g0.org".into()));
}
