//! `kill -9` in the middle of writes.

use std::time::{Duration, Instant};

use serde_json::json;

use super::{call, edit};
use crate::support::{Client, Notes, code, eventually, is_running, kill, signal_file};

const WRITES: u64 = 200;
const KILL_EVERY: u64 = 5;
/// Has Emacs killed right after a change's first save.
const CRASH: &str =
    "(advice-add 'org-mcp--save :after (lambda (&rest _) (signal-process (emacs-pid) 'kill)))";

fn item(number: u64) -> String {
    format!(
        "** Item {number}\n:PROPERTIES:\n:ID: item-{number}\n:END:\n{}",
        "some text\n".repeat(200)
    )
}

/// The two files as the model has them: a counter, and the items in each.
#[derive(Clone)]
struct Model {
    counts: [u64; 2],
    items: [Vec<u64>; 2],
}

impl Model {
    fn text(&self, side: usize) -> String {
        format!(
            "* Box\ncount={};\n{}",
            self.counts[side],
            self.items[side].iter().map(|&number| item(number)).collect::<String>()
        )
    }
}

const NAMES: [&str; 2] = ["a.org", "b.org"];

#[test]
fn at_random_moments_of_200_writes() {
    let mut model = Model { counts: [0, 0], items: [vec![0, 1, 2], vec![3, 4, 5]] };
    let notes = Notes::new(&[(NAMES[0], &model.text(0)), (NAMES[1], &model.text(1))]);
    let read = || NAMES.map(|name| notes.read(name));
    let mut client = notes.client_with(&signal_file("pid"));
    let mut emacs = notes.await_signal("pid");
    let (mut usual, mut landed, mut lost) = (Duration::ZERO, 0, 0);

    for round in 1..=WRITES {
        let dice = xxhash_rust::xxh3::xxh3_64(&round.to_le_bytes());
        let mut next = model.clone();
        let from =
            usize::from(model.items[0].is_empty() || (dice & 1 == 1 && !model.items[1].is_empty()));
        let (tool, arguments) = if dice & 2 == 0 {
            let number = next.items[from].remove(0);
            next.items[1 - from].push(number);
            (
                "org-refile-headline",
                json!({"uri": format!("org-id://item-{number}"), "target_parent_uri": notes.uri(NAMES[1 - from], "Box")}),
            )
        } else {
            next.counts = [round, round];
            let count = |side: usize| {
                call(
                    "org-edit-body",
                    edit(
                        &notes.uri(NAMES[side], "Box"),
                        &format!("={};", model.counts[side]),
                        &format!("={round};"),
                    ),
                )
            };
            ("org-batch", json!({"calls": [count(0), count(1)]}))
        };
        let (old, new) = ([0, 1].map(|side| model.text(side)), [0, 1].map(|side| next.text(side)));
        let started = Instant::now();
        let id = client.send_call(tool, arguments);
        if round % KILL_EVERY != 0 {
            assert_eq!(code(&client.result(id)), "");
            (usual, model) = (started.elapsed(), next);
            assert_eq!(read(), new);
            continue;
        }

        std::thread::sleep(usual.mul_f64((dice >> 8 & 0xff) as f64 / 170.0));
        if dice & 4 == 0 {
            kill(emacs)
        } else {
            client.process.kill().unwrap()
        }
        eventually("Emacs is dead", || !is_running(emacs));
        client = notes.client_with(&signal_file("pid"));
        emacs = notes.await_signal("pid");

        let found = read();
        assert!(
            (0..2).all(|side| found[side] == old[side] || found[side] == new[side]),
            "round {round} tore a file"
        );
        assert!(
            (0..6).all(|number| found.concat().contains(&item(number))),
            "round {round} lost a subtree"
        );
        if found == new {
            (model, landed) = (next, landed + 1);
            continue;
        }
        lost += 1;
        if found != old {
            undo_latest(&mut client);
            assert_eq!(read(), old, "round {round}");
        }
    }
    println!("of the killed writes, {landed} were made and {lost} were not, or only in part");
}

fn undo_latest(client: &mut Client) {
    let latest = client.ok("org-undo", json!({}))["changes"][0]["change"].clone();
    client.ok("org-undo", json!({"change": latest}));
}

#[test]
fn between_the_two_saves_of_a_refile() {
    let files = [(NAMES[0], "* Box\n** Item\ntext\n* End\n"), (NAMES[1], "* Box\n")];
    for later in ["", "typed since\n"] {
        let notes = Notes::new(&files);
        let refile = json!({"uri": notes.uri(NAMES[0], "Box/Item"), "target_parent_uri": notes.uri(NAMES[1], "Box")});
        notes.client_with(CRASH).fails("EMACS_UNAVAILABLE", "org-refile-headline", refile);
        assert_eq!(
            NAMES.map(|name| notes.read(name)),
            [files[0].1, "* Box\n** Item\ntext\n"],
            "the destination is saved first"
        );

        NAMES.iter().for_each(|name| notes.write(name, format!("{later}{}", notes.read(name))));
        undo_latest(&mut notes.client());
        assert_eq!(
            NAMES.map(|name| notes.read(name)),
            files.map(|(_, text)| format!("{later}{text}"))
        );
    }
}

#[test]
fn between_the_two_saves_of_a_batch_whose_destination_shrinks() {
    let junk = format!("* Box\n* Junk\n{}", "junk\n".repeat(100));
    let notes = Notes::new(&[(NAMES[0], "* Item\n"), (NAMES[1], &junk)]);
    let before = notes.snapshot();
    let calls = [
        call(
            "org-refile-headline",
            json!({"uri": notes.uri(NAMES[0], "Item"), "target_parent_uri": notes.uri(NAMES[1], "Box")}),
        ),
        call(
            "org-delete-subtree",
            json!({"uri": notes.uri(NAMES[1], "Junk"), "current_title": "Junk"}),
        ),
    ];
    notes.client_with(CRASH).fails("EMACS_UNAVAILABLE", "org-batch", json!({"calls": calls}));
    assert_eq!(NAMES.map(|name| notes.read(name)), ["* Item\n", "* Box\n** Item\n"]);
    undo_latest(&mut notes.client());
    assert_eq!(notes.snapshot(), before);
}
