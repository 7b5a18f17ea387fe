//! When Org builds an agenda for a client, it reads only allowed files, evaluates no code in a
//! note, and leaves the user's Emacs as it was.

use serde_json::json;

use crate::support::searching::{column, frozen};
use crate::support::{Notes, init, lisp_string, oracle};

const TASKS: &str = r#"* TODO Open :work:
SCHEDULED: <2031-03-05 Wed 9:00-9:30>
* TODO Private :home:
* TODO Hidden :work:crypt:
SCHEDULED: <2031-03-05 Wed>
** TODO Hidden child
* Dates
%%(org-anniversary 2001 3 5) Wedding, %d years
%%(write-region "" nil "~/ran") Line
%%(diary-date 3 5 (progn (write-region "" nil "~/ran") t)) Argument
%%(diary-remind '(write-region "" nil "~/ran") 3) Quoted
<%%(write-region "" nil "~/ran")>
* TODO Planned
SCHEDULED: <%%(write-region "" nil "~/ran")>
# Local Variables:
# eval: (write-region "" nil "~/ran")
# End:
"#;

fn settings() -> String {
    frozen("2031-03-05") + &init::load("agenda-commands")
}

fn notes() -> Notes {
    let notes = Notes::new(&[("tasks.org", TASKS)]);
    let outside = "* TODO Outside :work:\nSCHEDULED: <2031-03-05 Wed>\n";
    std::fs::write(notes.home.join("outside.org"), outside).unwrap();
    std::fs::write(notes.home.join("diary"), "3/5/2031 Outside\n").unwrap();
    notes
}

#[test]
fn custom_commands() {
    let notes = notes();
    let emacs = notes.emacs(&format!("{} {}", settings(), oracle("user-state")));
    emacs.eval(
        r#"(setq org-agenda-files '("~/outside.org")) (org-todo-list) (setq org-agenda-files nil)"#,
    );
    emacs
        .eval(r#"(let ((enable-local-variables nil)) (find-file-noselect "~/notes/tasks.org") t)"#);
    emacs.eval_in("tasks.org", r#"(insert "* TODO Typed :work:\n")"#);
    let state = "(test-agenda-state)";
    let before = emacs.eval(state);
    let mut client = notes.socket_client();

    let config = client.ok("org-get-agenda-config", json!({}));
    assert_eq!(column(&config["commands"], "key"), ["p", "pw", "r", "h", "q", "f"]);
    assert_eq!(
        column(&config["commands"], "type"),
        ["prefix", "tags-todo", "composite", "alltodo", "tags", "function"]
    );
    for (view, titles) in [("pw", &["Typed", "Open"][..]), ("h", &["Private"])] {
        let reply = client.ok("org-get-agenda", json!({"view": view}));
        assert_eq!(column(&reply["blocks"][0]["items"], "title"), titles);
    }
    let review = client.ok("org-get-agenda", json!({"view": "r"}));
    let blocks = &review["blocks"];
    assert_eq!(column(&blocks[0]["items"], "kind"), ["scheduled", "sexp"]);
    assert_eq!(blocks[0]["items"][0]["time"], "09:00-09:30");
    assert_eq!(blocks[0]["items"][1]["text"], "Wedding, 30 years");
    assert_eq!(blocks[1]["header"], "Everything");
    assert_eq!(column(&blocks[1]["items"], "title"), ["Typed", "Open", "Private", "Planned"]);
    assert_eq!(blocks[2]["items"], json!([]));
    let whole = review.to_string();
    assert!(
        whole.contains("not evaluated")
            && !whole.contains("Hidden")
            && !whole.contains("outside.org"),
        "{whole}"
    );
    let later = client.ok("org-get-agenda", json!({"view": "r", "date": "2032-03-05"}));
    assert_eq!(later["start_day"], "2032-03-05");
    assert_eq!(column(&later["blocks"][0]["items"], "text"), ["Wedding, 31 years"]);

    client.fails("NEEDS_INPUT", "org-get-agenda", json!({"view": "q"}));
    client.fails("INVALID_ARGUMENT", "org-get-agenda", json!({"view": "f"}));
    let unknown = client.fails("INVALID_ARGUMENT", "org-get-agenda", json!({"view": "p"}));
    assert_eq!(unknown["suggestions"][3], "pw");
    let after = emacs.eval(state);
    let changed =
        before.as_array().unwrap().iter().filter(|part| !after.as_array().unwrap().contains(part));
    assert_eq!(changed.collect::<Vec<_>>(), [&json!(null); 0]);
    assert!(!notes.home.join("ran").exists());
}

#[test]
fn sexps_with_and_without_a_skip_function() {
    let notes = notes();
    for skip in ["", "(setq org-agenda-skip-function-global #'ignore)"] {
        let files = format!(
            "(setq org-agenda-files (list {} \"~/outside.org\"))",
            lisp_string(&notes.path(""))
        );
        let mut client = notes.client_with(&format!("{} {files} {skip}", settings()));
        let day = client.ok("org-get-agenda", json!({"view": "day"}));
        assert_eq!(
            day["agenda"],
            "Day-agenda (2031-03-05)\nWednesday 2031-03-05\n  \
             tasks: 09:00-09:30 Scheduled: TODO Open :work:\n  tasks: Wedding, 30 years\n"
        );
        assert_eq!(day["warnings"][0], "Left out, as not allowed: 1 of org-agenda-files");
        assert!(day["warnings"][1].as_str().unwrap().contains("tasks.org:9: "), "{day}");
        assert!(!notes.home.join("ran").exists());
    }
}
