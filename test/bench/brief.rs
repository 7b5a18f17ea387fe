//! The length of replies with `--brief`, beside the same replies without it.

use serde_json::{Value, json};

use crate::corpus;
use crate::measure::Report;
use crate::support::{Client, Notes};

/// Every task has an ID, and no section of a note has one.
fn calls() -> [(&'static str, &'static str, Value); 6] {
    [
        ("brief query, words", "org-query", json!({"text": "budget zurich", "folder": "notes"})),
        ("brief query, tasks", "org-query", json!({"todo": ["NEXT"], "tags": ["work"]})),
        ("brief outline, projects", "org-read-outline", json!({"file": "tasks.org"})),
        ("brief outline, tasks", "org-read-outline", json!({"under": "tasks.org#Area 3"})),
        ("brief week agenda", "org-get-agenda", json!({"view": "week", "date": "2027-01-06"})),
        ("brief list of files", "org-get-allowed-files", json!({"list": true})),
    ]
}

pub fn run(report: &mut Report) {
    let notes = Notes::new(&[]);
    corpus::write_tasks(&notes, 1);
    corpus::write_notes(&notes, 1);
    let today = crate::support::searching::frozen("2027-01-06");
    let (mut brief, mut full) =
        (notes.client_with_flags(&today, &["--brief"]), notes.client_with(&today));
    for (what, tool, arguments) in calls() {
        let kilobytes = |client: &mut Client| {
            let pages = client.pages(tool, arguments.clone());
            pages.iter().map(|page| page.to_string().len()).sum::<usize>() as f64 / 1e3
        };
        report.row(
            what,
            kilobytes(&mut brief),
            ("without --brief", kilobytes(&mut full)),
            "KB",
            0.6,
        );
    }
}
