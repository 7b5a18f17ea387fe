//! Search, queries, the agenda and links, on the corpus and on ten times as much.

use std::process::Command;

use serde_json::{Value, json};

use crate::corpus;
use crate::measure::{self, Report, median, middle, time};
use crate::support::{Client, Notes};

/// The agenda's today is in the middle of the tasks' dates. Emacs tells its process ID.
const SETTINGS: &str = r#"(require 'org-agenda)
    (setq org-agenda-files '("~/notes/tasks.org"))
    (advice-add 'org-today :override (lambda () (calendar-absolute-from-gregorian '(1 6 2027))))
    (write-region (number-to-string (emacs-pid)) nil "~/pid" nil 'silent)"#;

#[derive(Clone, Copy)]
enum Baseline {
    Rg,
    RgOverTasks,
    OrgAgenda,
}

/// A row's name, its tool and arguments, and the ratio to its baseline that it should stay under.
type Call = (&'static str, &'static str, Value, Baseline, f64);

fn calls() -> Vec<Call> {
    use Baseline::{OrgAgenda, Rg, RgOverTasks};
    let tasks = json!({"todo": ["NEXT"], "tags": ["work"], "sort": "priority"});
    let question = json!({"query": "when is the budget meeting about travelling to Zurich"});
    vec![
        ("org-grep, rare word", "org-grep", json!({"pattern": "quokka"}), Rg, 1.0),
        ("org-grep, common word", "org-grep", json!({"pattern": "budget"}), Rg, 1.0),
        ("org-query, rare word", "org-query", json!({"text": "quokka"}), Rg, 1.0),
        ("org-query, common words", "org-query", json!({"text": "budget zurich"}), Rg, 1.0),
        ("org-query, keyword and tag", "org-query", tasks, Rg, 1.0),
        ("org-search, rare word", "org-search", json!({"query": "quokkas"}), Rg, 1.0),
        ("org-search, question", "org-search", question, Rg, 1.0),
        ("backlinks", "org-get-links", json!({"uri": "org-id://note-7"}), Rg, 1.0),
        ("week agenda", "org-get-agenda", json!({"view": "week"}), OrgAgenda, 0.02),
        (
            "read by ID, all allowed",
            "org-read-by-id",
            json!({"uuid": "task-4321"}),
            RgOverTasks,
            0.5,
        ),
    ]
}

/// The rows that are measured cold too.
const FIRST: [usize; 2] = [0, 2];

/// The rows that have a target of their own at ten times the corpus.
const AT_TEN: [(usize, f64); 4] = [(0, 0.15), (2, 0.05), (5, 0.05), (7, 0.05)];

struct Figures {
    notes: Notes,
    warm: Vec<f64>,
    first: Vec<f64>,
    index_mb: f64,
    notes_mb: f64,
}

/// A client whose Emacs has just started.
fn started(notes: &Notes) -> Client {
    let mut client = notes.client_with(SETTINGS);
    client.ok("org-get-allowed-files", json!({}));
    client
}

fn resident_mb(notes: &Notes) -> f64 {
    let pid = std::fs::read_to_string(notes.home.join("pid")).unwrap();
    let output = Command::new("ps").args(["-o", "rss=", "-p", &pid]).output().unwrap();
    String::from_utf8(output.stdout).unwrap().trim().parse::<f64>().unwrap() * 1024.0 / 1e6
}

/// Makes a call and reads its whole reply, without the checks that tests add.
fn call(client: &mut Client, (_, tool, arguments, ..): &Call) {
    let id = client.send_call(tool, arguments.clone());
    let result = &client.response(id)["result"];
    assert!(result["isError"] == false && result["structuredContent"]["total"] != 0, "{result}");
}

fn measure(scale: usize) -> Figures {
    let (notes, calls) = (Notes::new(&[]), calls());
    corpus::write_tasks(&notes, scale);
    corpus::write_notes(&notes, scale);
    let notes_mb = notes.snapshot().values().map(Vec::len).sum::<usize>() as f64 / 1e6;
    let cold = |row: usize| {
        let mut client = started(&notes);
        time(|| call(&mut client, &calls[row]))
    };
    let first = FIRST.iter().map(|&row| middle((0..5).map(|_| cold(row)).collect())).collect();

    let empty = Notes::new(&[]);
    let before = (started(&empty), resident_mb(&empty)).1;
    let mut client = started(&notes);
    calls.iter().for_each(|it| call(&mut client, it));
    let index_mb = resident_mb(&notes) - before;
    let warm = calls.iter().map(|it| median(21, |_| call(&mut client, it))).collect();
    drop(client);
    Figures { notes, warm, first, index_mb, notes_mb }
}

/// The most that a timer is late while a new client searches and follows links, and how long that takes.
fn timer_lateness(notes: &Notes) -> (f64, f64) {
    let emacs = notes.emacs("");
    emacs.eval(
        "(defvar latest 0) (defvar last-run (float-time))
         (run-at-time 0.01 0.01 (lambda () (setq latest (max latest (- (float-time) last-run 0.01)) last-run (float-time))))
         nil",
    );
    let cold = time(|| {
        let (mut client, calls) = (notes.socket_client(), calls());
        [2, 7, 5].into_iter().for_each(|row| call(&mut client, &calls[row]));
    });
    (emacs.eval("latest").as_f64().unwrap() * 1e3, cold)
}

pub fn run(report: &mut Report) {
    let (one, calls) = (measure(1), calls());
    let rg = ("rg over all", measure::rg("quokka", &one.notes.dir));
    let rg_tasks = measure::rg("marker-4321-end", &one.notes.dir.join("tasks.org"));
    let week = format!("(when (= run 0) {SETTINGS}) (org-agenda-list nil nil 'week)");
    let org = measure::in_emacs(&one.notes, "tasks.org", 3, &week);
    for ((what, _, _, baseline, target), ours) in calls.iter().zip(&one.warm) {
        let baseline = match baseline {
            Baseline::Rg => rg,
            Baseline::RgOverTasks => ("rg over tasks.org", rg_tasks),
            Baseline::OrgAgenda => ("org-agenda-list", org),
        };
        report.row(what, *ours, baseline, "ms", *target);
    }
    let first_names = FIRST.map(|row| format!("first {}", calls[row].1));
    // The first query also waits for the index of words.
    for ((what, ours), target) in first_names.iter().zip(&one.first).zip([5.0, 8.0]) {
        report.row(what, *ours, rg, "ms", target);
    }
    report.row("memory of the index", one.index_mb, ("the notes", one.notes_mb), "MB", 4.0);

    let ten = measure(10);
    let rg = ("rg over all", measure::rg("quokka", &ten.notes.dir));
    for (row, target) in AT_TEN {
        report.row(&format!("10x: {}", calls[row].0), ten.warm[row], rg, "ms", target);
    }
    let lateness = timer_lateness(&ten.notes);
    report.row(
        "10x: a 10 ms timer is late by",
        lateness.0,
        ("the cold index", lateness.1),
        "ms",
        0.2,
    );
    let names = calls.iter().map(|call| call.0).chain(first_names.iter().map(String::as_str));
    let times = |figures: &Figures| [figures.warm.clone(), figures.first.clone()].concat();
    for (what, (small, large)) in names.zip(times(&one).into_iter().zip(times(&ten))) {
        report.row(&format!("10x: {what}"), large, ("the same at 1x", small), "ms", 12.0);
    }
    report.row("10x: memory of the index", ten.index_mb, ("the notes", ten.notes_mb), "MB", 4.0);
}
