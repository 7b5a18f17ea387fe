//! Renaming a note that many others link to, and the report on all links.

use serde_json::json;

use crate::corpus::{self, Dice};
use crate::measure::{self, Report, median, middle, time};
use crate::support::Notes;

const RUNS: usize = 3;
/// Each change writes how many buffers Emacs has once it has ended.
const COUNT_BUFFERS: &str = r#"(add-hook 'org-mcp-after-change-functions
    (lambda (&rest _) (write-region (number-to-string (length (buffer-list))) nil "~/buffers" nil 'silent)))"#;

/// Returns `hub-0.org`, and `count` notes that link to it.
fn linking(count: usize) -> Notes {
    let (notes, mut dice) = (Notes::new(&[("hub-0.org", "#+title: Hub\n")]), Dice::new(7));
    for number in 0..count {
        let (before, after) = (dice.words(200), dice.words(200));
        let text = format!(
            "#+title: Note {number}\n* One\n{before}\nSee [[file:../hub-0.org][Hub]].\n* Two\n{after}\n"
        );
        notes.write(&format!("notes/note-{number}.org"), text);
    }
    notes
}

/// The median milliseconds of a rename with `count` links to mend, and the buffers that Emacs has after it.
fn rename(count: usize) -> (f64, f64) {
    let notes = linking(count);
    let mut client = notes.client_with(COUNT_BUFFERS);
    client.ok("org-get-links", json!({}));
    let rename = |run: usize| {
        let arguments =
            json!({"uri": format!("hub-{run}.org"), "to": format!("hub-{}.org", run + 1)});
        time(|| assert_eq!(client.ok("org-move-note", arguments)["links_updated"], count))
    };
    let taken = middle((0..RUNS).map(rename).collect());
    (taken, std::fs::read_to_string(notes.home.join("buffers")).unwrap().parse().unwrap())
}

/// The milliseconds in which a plain Emacs visits, changes and saves the `count` notes.
fn in_plain_emacs(count: usize) -> f64 {
    let lisp = r#"(setq make-backup-files nil write-region-inhibit-fsync nil inhibit-message t
                        gc-cons-threshold (* 32 1024 1024))
        (kill-buffer (find-file-noselect "~/notes/hub-0.org"))
        (let ((start (float-time)))
          (dolist (file (directory-files "~/notes/notes" t "org\\'"))
            (with-current-buffer (find-file-noselect file)
              (search-forward "hub-0") (replace-match "hub-1") (save-buffer) (kill-buffer)))
          (* 1e3 (- (float-time) start)))"#;
    linking(count).ask_org(lisp).as_f64().unwrap()
}

pub fn run(report: &mut Report) {
    let ((_, idle), (some, _), (many, buffers)) = (rename(0), rename(500), rename(5_000));
    let plain = middle((0..RUNS).map(|_| in_plain_emacs(500)).collect());
    report.row("rename, 500 links", some, ("visit, change, save each", plain), "ms", 1.0);
    report.row("rename, 5,000 links", many, ("the same with 500", some), "ms", 12.0);
    report.row("buffers after that", buffers, ("after one with no links", idle), "  ", 1.0);

    let notes = Notes::new(&[]);
    corpus::write_tasks(&notes, 1);
    corpus::write_notes(&notes, 1);
    let (rg, mut client) = (measure::rg("quokka", &notes.dir), notes.client());
    let links =
        median(31, |_| assert_eq!(client.ok("org-get-links", json!({}))["totals"]["broken"], 0));
    report.row("link report", links, ("rg over the corpus", rg), "ms", 3.0);
}
