//! Look-ups with the same hits among 20,000 and 50,000 notes in deep folders, and a bridge that stops answering.

use serde_json::{Value, json};

use crate::corpus;
use crate::measure::{Report, median, middle, time};
use crate::support::calls::edit;
use crate::support::{Notes, signal_file};

const HITS: usize = 20;

fn calls() -> [(&'static str, &'static str, Value); 3] {
    [
        ("org-query, rare word", "org-query", json!({"text": "quokka"})),
        ("org-search, rare words", "org-search", json!({"query": "quokkas and numbats"})),
        ("backlinks", "org-get-links", json!({"uri": "org-id://hub"})),
    ]
}

/// The milliseconds of each call among `count` notes, ten to a folder.
fn measure(count: usize) -> [f64; 3] {
    let notes = Notes::new(&[("hub.org", ":PROPERTIES:\n:ID: hub\n:END:\n")]);
    for (number, mut text) in corpus::linked_notes(count).enumerate() {
        if number % (count / HITS) == 0 {
            text.push_str("A quokka met a numbat at the [[id:hub][hub]].\n");
        }
        let folders =
            String::from_iter(format!("{:04}", number / 10).chars().flat_map(|digit| [digit, '/']));
        notes.write(&format!("{folders}note-{number}.org"), text);
    }
    let mut client = notes.client();
    // Each call waits for its index, so that none is still being built afterwards.
    for (_, tool, arguments) in calls() {
        assert!(client.ok(tool, arguments).to_string().contains("/note-0.org"));
    }
    calls().map(|(_, tool, arguments)| {
        median(101, |_| {
            let id = client.send_call(tool, arguments.clone());
            assert_eq!(client.response(id)["result"]["isError"], false);
        })
    })
}

/// The milliseconds from the bridge's suspension during a write until Emacs runs a timer again.
fn suspended() -> f64 {
    let notes = Notes::new(&[("n.org", "* A\nx\n")]);
    let emacs = notes.emacs("");
    let mut client = notes.socket_client();
    client.edit("org-headline://n.org#A", "x", "y");
    let bridge = client.process.id();
    emacs.eval(&format!(
        "(add-hook 'before-save-hook (lambda () (signal-process {bridge} 'STOP) {})) nil",
        signal_file("stopped")
    ));
    client.send_call("org-edit-body", edit("org-headline://n.org#A", "y", "z"));
    notes.await_signal("stopped");
    let held = time(|| assert_eq!(emacs.eval("org-mcp--in-request"), Value::Null));
    emacs.eval(&format!("(setq before-save-hook nil) (signal-process {bridge} 'CONT)"));
    held
}

pub fn run(report: &mut Report) {
    let (small, large) = (measure(20_000), measure(50_000));
    for ((what, ..), (small, large)) in calls().iter().zip(small.into_iter().zip(large)) {
        report.row(&format!("50,000: {what}"), large, ("the same at 20,000", small), "ms", 2.0);
    }
    let held = middle((0..3).map(|_| suspended()).collect());
    report.row("a suspended bridge holds Emacs", held, ("one second", 1_000.0), "ms", 0.5);
}
