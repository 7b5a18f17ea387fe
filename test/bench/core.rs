//! Reading and editing one node of a large file.

use serde_json::json;

use crate::corpus;
use crate::measure::{self, Report, median};
use crate::support::Notes;

const RUNS: usize = 41;

pub fn run(report: &mut Report) {
    let notes = Notes::new(&[]);
    corpus::write_tasks(&notes, 1);
    let mut client = notes.client();

    let rg = measure::rg("marker-4321-end", &notes.dir.join("tasks.org"));
    let read = median(301, |run| {
        drop(client.ok("org-read-by-id", json!({"uuid": format!("task-{}", run * 13)})))
    });
    report.row("read by ID, tasks.org", read, ("rg over tasks.org", rg), "ms", 0.5);

    let edit = median(RUNS, |run| {
        let number = run * 113;
        let arguments = json!({"resourceUri": format!("org-id://task-{number}"), "oldBody": format!("marker-{number}-end"), "newBody": "edited"});
        assert_eq!(client.ok("org-edit-body", arguments)["saved"], true);
    });
    drop(client);
    let durable = measure::durable_write(&notes.dir.join("tasks.org"));
    report.row("saved edit, tasks.org", edit, ("one durable write", durable), "ms", 2.5);
    let plain = measure::in_emacs(
        &notes,
        "tasks.org",
        RUNS,
        r#"(goto-char (* 30000 (1+ run))) (end-of-line) (insert "x") (save-buffer)"#,
    );
    report.row("saved edit, tasks.org", edit, ("insert + save-buffer", plain), "ms", 1.5);
}
