//! How long awkward input holds Emacs, and how soon a limit is refused.

use serde_json::json;

use crate::measure::{Report, time};
use crate::support::{Notes, awkward};

const SECOND: (&str, f64) = ("one second", 1e3);

pub fn run(report: &mut Report) {
    let notes = Notes::new(&[("warm.org", "* A\nx\n")]);
    let mut client = notes.client();
    client.edit("org-headline://warm.org#A", "x", "y");
    for (kind, text) in awkward::notes() {
        notes.write("n.org", text);
        let calls = awkward::calls("n.org")
            .into_iter()
            .map(|(tool, arguments)| time(|| drop(client.ok(tool, arguments))));
        report.row(&format!("slowest call, {kind}"), calls.fold(0.0, f64::max), SECOND, "ms", 1.0);
    }

    std::fs::File::create(notes.path("huge.org")).unwrap().set_len(1 << 30).unwrap();
    let file =
        time(|| drop(client.fails("LIMIT_EXCEEDED", "org-read-file", json!({"file": "huge.org"}))));
    report.row("refusing a 1 GB file", file, SECOND, "ms", 1.0);
    let arguments = json!({"pattern": "x".repeat(17 << 20)});
    let request = time(|| drop(client.fails("LIMIT_EXCEEDED", "org-grep", arguments)));
    report.row("refusing a 17 MB request", request, SECOND, "ms", 1.0);
}
