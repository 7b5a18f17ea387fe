//! Work that could hold the user's Emacs for seconds. Each row runs in an Emacs daemon with
//! Emacs's default settings, and is followed by a row for how it grows.

use std::time::Duration;

use serde_json::{Value, json};

use crate::corpus::Dice;
use crate::measure::{Report, median, middle, time};
use crate::support::Notes;
use crate::support::calls::{call, edit};

/// Ten times the input may take this many times as long.
const GROWTH: f64 = 12.0;

pub fn run(report: &mut Report) {
    todo_list(report);
    linked_buffers(report);
    journal(report);
    cookie(report);
    first_write(report);
}

/// The milliseconds that `lisp` takes in a batch Emacs that has only Org, after `setup`.
fn in_plain_emacs(notes: &Notes, setup: &str, lisp: &str) -> f64 {
    let timed = format!(
        "(setq inhibit-message t) {setup} (let ((start (float-time))) {lisp} (* 1e3 (- (float-time) start)))"
    );
    notes.ask_org(&timed).as_f64().unwrap()
}

/// Returns `count` notes that have one task each. `name` gives each one's file.
fn with_tasks(count: usize, name: fn(usize) -> String) -> Notes {
    let (notes, mut dice) = (Notes::new(&[]), Dice::new(3));
    for number in 0..count {
        let (task, other) = (dice.words(60), dice.words(60));
        notes.write(&name(number), format!("* TODO Task\nstep0 {task}\n* Other\n{other}\n"));
    }
    notes
}

fn flat(number: usize) -> String {
    format!("n{number}.org")
}

fn todo_list(report: &mut Report) {
    let view = |count: usize, init: &str, runs: usize| {
        let notes = with_tasks(count, flat);
        let (_emacs, mut client) = (notes.emacs(init), notes.socket_client());
        let mut list =
            || assert_eq!(client.ok("org-get-agenda", json!({"view": "t"}))["total"], count);
        list();
        middle((0..runs).map(|_| time(&mut list)).collect())
    };
    let setup = r#"(require 'org-agenda) (setq org-agenda-files '("~/notes")) (with-temp-buffer (org-mode))"#;
    let orgs = in_plain_emacs(&with_tasks(300, flat), setup, "(org-todo-list)");
    report.row("agenda t, 300 notes", view(300, "", 5), ("org-todo-list", orgs), "ms", 0.1);
    let (some, many) = (view(500, "", 5), view(5_000, "", 5));
    report.row("agenda t, 5,000 notes", many, ("the same with 500", some), "ms", GROWTH);
    let by_org = "(setq org-agenda-todo-ignore-scheduled 'all)";
    let (few, some) = (view(100, by_org, 3), view(1_000, by_org, 1));
    report.row("agenda t made by Org, 1,000 notes", some, ("the same with 100", few), "ms", 20.0);
}

/// The milliseconds of one edit and of a batch of 50, when `count` notes are visited through `folder`.
fn edits(count: usize, name: fn(usize) -> String, folder: &str) -> [f64; 2] {
    let notes = with_tasks(count, name);
    std::os::unix::fs::symlink(&notes.dir, notes.home.join("link")).unwrap();
    let emacs = notes.emacs("");
    emacs.eval(&format!(
        r#"(let ((gc-cons-threshold 100000000))
             (mapc #'find-file-noselect (directory-files-recursively "~/{folder}/" "org\\'")) t)"#
    ));
    let mut client = notes.socket_client();
    let step = |number: usize, from: usize| {
        let uri = format!("org-headline://{}#Task", name(number));
        edit(&uri, &format!("step{from}"), &format!("step{}", from + 1))
    };
    let batch = |run: usize| {
        let calls = Vec::from_iter((0..50).map(|number| call("org-edit-body", step(number, run))));
        time(|| drop(client.ok("org-batch", json!({"calls": calls}))))
    };
    let batch = middle((0..3).map(batch).collect());
    [median(11, |run| drop(client.ok("org-edit-body", step(0, 3 + run)))), batch]
}

fn linked_buffers(report: &mut Report) {
    // Files of one name cannot be told apart by that, so they cost the most.
    let namesakes = |number| format!("n{number}/index.org");
    let [direct, few, many] = [(500, "notes"), (50, "link"), (500, "link")]
        .map(|(count, folder)| edits(count, namesakes, folder));
    for (nth, what) in ["edit", "batch of 50"].into_iter().enumerate() {
        let what = format!("{what}, 500 linked buffers");
        report.row(&what, many[nth], ("the same with no link", direct[nth]), "ms", 1.5);
        report.row(&what, many[nth], ("the same with 50", few[nth]), "ms", GROWTH);
    }
}

/// The milliseconds of `org-mcp-log`, of undoing an unknown ID and of parsing the journal as plain
/// JSON, after `count` changes to 120 notes each. 200 of those nearly fill the journal's two files.
fn after_wide_changes(count: usize) -> [f64; 3] {
    let (notes, mut dice) = (Notes::new(&[]), Dice::new(5));
    for number in 0..120 {
        let lines: String = (0..5).map(|_| format!("old0 {}\n\nsame\n\n", dice.words(8))).collect();
        notes.write(&flat(number), format!("* A\n{lines}"));
    }
    let (emacs, mut client) = (notes.emacs(""), notes.socket_client());
    let made = client.ok("org-replace", json!({"pattern": "old0", "replacement": "new0"}));
    // Copies of one real record stand in for the changes, which would take minutes to make.
    let files = ["journal.jsonl", "journal.old.jsonl"]
        .map(|name| notes.home.join(".local/state/org-mcp").join(name));
    let record = std::fs::read_to_string(&files[0]).unwrap();
    for (nth, file) in files.iter().enumerate() {
        let copy =
            |number| record.replace(made["change"].as_str().unwrap(), &format!("c{nth}-{number}"));
        std::fs::write(file, (0..count / 2).map(copy).collect::<String>()).unwrap();
    }
    let thrice = |work: &mut dyn FnMut()| middle((0..3).map(|_| time(&mut *work)).collect());
    let log = r#"(org-mcp-log) (how-many "org-replace" (point-min))"#;
    let unknown = json!({"change": "c0123456789"});
    let parse = |file| {
        let text = std::fs::read_to_string(file).unwrap();
        text.lines().for_each(|line| drop(line.parse::<Value>().unwrap()));
    };
    [
        thrice(&mut || assert_eq!(emacs.eval(log), count)),
        thrice(&mut || drop(client.fails("INVALID_ARGUMENT", "org-undo", unknown.clone()))),
        thrice(&mut || files.iter().for_each(parse)),
    ]
}

fn journal(report: &mut Report) {
    let (few, [log, undo, parse]) = (after_wide_changes(20), after_wide_changes(200));
    let parse = ("parse the journal's JSON", parse);
    report.row("org-mcp-log, 200 wide changes", log, parse, "ms", 1.5);
    report.row("org-mcp-log, 200 wide changes", log, ("the same with 20", few[0]), "ms", GROWTH);
    report.row("undo of an unknown ID, full journal", undo, parse, "ms", 0.2);
    report.row("undo of an unknown ID, full journal", undo, ("a tenth of it", few[1]), "ms", 20.0);
}

fn cookie(report: &mut Report) {
    let text = |children: usize| {
        let tasks: String =
            (0..children).map(|number| format!("** TODO Task {number}\n")).collect();
        format!("* Parent [0/{children}]\n{tasks}")
    };
    let batch = |children: usize| {
        let notes = Notes::new(&[]);
        let (_emacs, mut client) = (notes.emacs(""), notes.socket_client());
        let finish = |number: usize| {
            let uri = format!("org-headline://n.org#Parent/Task {}", number * children / 200);
            call("org-update-todo-state", json!({"uri": uri, "new_state": "DONE"}))
        };
        let calls = json!({"calls": Vec::from_iter((0..200).map(finish))});
        let run = |_| {
            notes.write("n.org", text(children));
            let taken = time(|| drop(client.ok("org-batch", calls.clone())));
            assert!(notes.read("n.org").starts_with("* Parent [200/"));
            taken
        };
        middle((0..4).map(run).skip(1).collect())
    };
    let orgs = in_plain_emacs(
        &Notes::new(&[("n.org", &text(3_000))]),
        r#"(find-file "~/notes/n.org")"#,
        r#"(dotimes (number 200) (search-forward (format "Task %d" (* 15 number))) (org-todo "DONE"))"#,
    );
    let (what, many) = ("200 states under a cookie of 3,000", batch(3_000));
    report.row(what, many, ("org-todo on each", orgs), "ms", 0.15);
    report.row(what, many, ("the same of 300", batch(300)), "ms", GROWTH);
}

fn first_write(report: &mut Report) {
    let write = |init: &str, pause: u64| {
        let notes = Notes::new(&[("n.org", "* A\nx\n")]);
        let (_emacs, mut client) = (notes.emacs(init), notes.socket_client());
        std::thread::sleep(Duration::from_secs(pause));
        time(|| assert_eq!(client.edit("org-headline://n.org#A", "x", "y")["saved"], true))
    };
    let thrice = |init, pause| middle((0..3).map(|_| write(init, pause)).collect());
    let cold = thrice("(advice-add 'org-mcp--preload :override #'ignore)", 0);
    report.row(
        "first write, 3 s after connecting",
        thrice("", 3),
        ("with no preloading", cold),
        "ms",
        0.25,
    );
}
