//! Task commands on a large file.

use serde_json::json;

use crate::corpus;
use crate::measure::{self, Report, median};
use crate::support::Notes;

const RUNS: usize = 41;

pub fn run(report: &mut Report) {
    let notes = Notes::new(&[]);
    corpus::write_tasks(&notes, 1);
    let mut client = notes.client();
    let state = median(RUNS, |run| {
        // No keyword is a change for every task, so each call saves.
        let arguments = json!({"uri": format!("org-id://task-{}", run * 113), "new_state": ""});
        assert_eq!(client.ok("org-update-todo-state", arguments)["saved"], true);
    });
    drop(client);
    let durable = measure::durable_write(&notes.dir.join("tasks.org"));
    report.row("state change, tasks.org", state, ("one durable write", durable), "ms", 2.5);
    corpus::write_tasks(&notes, 1);
    let plain = measure::in_emacs(
        &notes,
        "tasks.org",
        RUNS,
        r#"(search-forward (format ":ID: task-%d\n" (* run 113))) (org-todo 'none) (save-buffer)"#,
    );
    report.row("state change, tasks.org", state, ("org-todo + save-buffer", plain), "ms", 1.5);
}
