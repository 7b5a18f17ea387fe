//! Appending under a heading of a large Markdown note.

use std::fmt::Write;
use std::hint::black_box;

use pulldown_cmark::{Options, Parser};
use serde_json::json;

use crate::corpus::Dice;
use crate::measure::{self, Report, median};
use crate::support::Notes;

const RUNS: usize = 21;

/// A journal of `megabytes`, with what an Obsidian note has. Day N is under `## Day N`.
fn journal(megabytes: usize) -> String {
    let (mut dice, mut text) = (Dice::new(3 << 40), String::from("---\ntags:\n  - daily\n---\n"));
    for day in 0.. {
        let [a, b, c, d] = [3, 30, 2, 30].map(|count| dice.words(count));
        writeln!(text, "## Day {day}\n### Todos\n- [ ] {a}\n- [x] {c}\n\n### Notes").unwrap();
        writeln!(text, "{b} [[{c}]] **{a}**\n{d} `{c}` ^day-{day}\n").unwrap();
        match day % 10 {
            0 => writeln!(text, "```sh\n# {a}\n```\n"),
            1 => writeln!(text, "> [!note] {c}\n> {a}\n"),
            2 => writeln!(text, "| {c} | n |\n|---|---|\n| {a} | {day} |\n"),
            3 => writeln!(text, "%%\n{a}\n%%\n"),
            _ => Ok(()),
        }
        .unwrap();
        if text.len() >= megabytes << 20 {
            break;
        }
    }
    text
}

/// The median milliseconds of a saved append, at places all through the note.
fn append(notes: &Notes, megabytes: usize) -> f64 {
    notes.write("journal.md", journal(megabytes));
    let mut client = notes.client();
    median(RUNS, |run| {
        let arguments = json!({
            "filepath": notes.path("journal.md"), "operation": "append", "target_type": "heading",
            "target": format!("Day {}::Todos", run * 70 * megabytes), "content": "- [ ] added",
            "create_heading_if_missing": false,
        });
        assert_eq!(client.ok("patch_content", arguments)["saved"], true);
    })
}

pub fn run(report: &mut Report) {
    let (notes, text) = (Notes::new(&[]), journal(1));
    let small = append(&notes, 1);
    let parse = median(RUNS, |_| {
        black_box(Parser::new_ext(&text, Options::ENABLE_TABLES).count());
    });
    let edit = r#"(goto-char (* 30000 (1+ run))) (end-of-line) (insert "x") (save-buffer)"#;
    let save = measure::in_emacs(&notes, "journal.md", RUNS, edit);
    report.row(
        "saved append, 1 MB Markdown",
        small,
        ("parse + save-buffer", parse + save),
        "ms",
        3.0,
    );
    let large = append(&notes, 10);
    report.row("saved append, 10 MB Markdown", large, ("the same in 1 MB", small), "ms", 12.0);
}
