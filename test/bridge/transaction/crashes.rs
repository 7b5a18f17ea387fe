//! These tests kill Emacs or the bridge in the middle of a write.
//!
//! Each kill is triggered by an event on disk and not by a delay, so it still falls inside the
//! write on a busy machine.

#![cfg(target_os = "linux")]

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::calls::{call, edit};
use crate::support::{Client, Notes, code, eventually, is_running, kill, signal_file};

const WRITES: u64 = 200;
const KILL_EVERY: u64 = 5;
const JOURNAL: &str = ".local/state/org-mcp/journal.jsonl";

/// While this read lease on a note is held, any process that opens the note for writing must wait.
pub(super) struct Lease(File);

impl Lease {
    pub(super) fn take(notes: &Notes, name: &str) -> Self {
        let lease = Self(File::open(notes.path(name)).unwrap());
        // This fails while any process has the note open for writing.
        eventually("the lease is granted", || lease.control(libc::F_SETLEASE, libc::F_RDLCK) == 0);
        // The lease gets no owner, or the system would announce a writer with a signal that ends
        // the tests.
        assert_eq!(lease.control(libc::F_SETOWN, 0), 0);
        lease
    }

    fn control(&self, command: i32, argument: i32) -> i32 {
        // SAFETY: the descriptor is open, and these commands take an integer.
        unsafe { libc::fcntl(self.0.as_raw_fd(), command, argument) }
    }

    pub(super) fn await_writer(&self) {
        eventually("a save waits", || self.control(libc::F_GETLEASE, 0) == libc::F_UNLCK);
    }
}

fn journal(notes: &Notes) -> String {
    String::from_utf8_lossy(&fs::read(notes.home.join(JOURNAL)).unwrap()).into_owned()
}

pub(super) fn journal_len(notes: &Notes) -> u64 {
    notes.home.join(JOURNAL).metadata().map_or(0, |metadata| metadata.len())
}

/// Returns whether the journal ends in a change that is marked neither as kept nor as dropped.
pub(super) fn is_cut_short(notes: &Notes) -> bool {
    let last = journal(notes).lines().last().unwrap().parse::<Value>();
    last.is_ok_and(|last| last.get("kept").is_none() && last.get("dropped").is_none())
}

/// Waits until the journal is longer than `len`. It polls far more often than [`eventually`] does.
pub(super) fn await_record(notes: &Notes, len: u64) {
    let started = Instant::now();
    while journal_len(notes) == len {
        assert!(started.elapsed() < Duration::from_secs(60), "the change is never recorded");
        std::thread::sleep(Duration::from_micros(50));
    }
}

/// Calls `tool`, and kills Emacs when it is about to save the note `name`.
fn crash_before_saving(notes: &Notes, name: &str, tool: &str, arguments: Value) {
    let mut client = notes.client_with(&signal_file("pid"));
    let emacs = notes.await_signal("pid");
    let lease = Lease::take(notes, name);
    let id = client.send_call(tool, arguments);
    lease.await_writer();
    kill(emacs);
    assert_eq!(code(&client.result(id)), "EMACS_UNAVAILABLE");
    assert!(is_cut_short(notes));
}

fn item(number: u64) -> String {
    format!(
        "** Item {number}\n:PROPERTIES:\n:ID: item-{number}\n:END:\n{}",
        "some text\n".repeat(200)
    )
}

/// The model says what each of the two files should hold: a counter and some items.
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
    // This is how long the latest write took from its journal record to its reply.
    let mut usual = Duration::ZERO;
    let (mut inside, mut before_saves, mut between_saves) = (0, 0, 0);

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
        // Half of the kills fall just before the save of one file, and half anywhere after the record.
        let is_killed = round % KILL_EVERY == 0;
        let stalled = NAMES.get((round / KILL_EVERY % 4) as usize).filter(|_| is_killed);
        let lease = stalled.map(|name| Lease::take(&notes, name));
        let len = journal_len(&notes);
        let id = client.send_call(tool, arguments);
        await_record(&notes, len);
        let started = Instant::now();
        if !is_killed {
            assert_eq!(code(&client.result(id)), "");
            (usual, model) = (started.elapsed(), next);
            assert_eq!(read(), new);
            continue;
        }

        match &lease {
            Some(lease) => lease.await_writer(),
            None => std::thread::sleep(usual.mul_f64((dice >> 8 & 0xff) as f64 / 256.0)),
        }
        if dice & 4 == 0 {
            kill(emacs)
        } else {
            client.process.kill().unwrap()
        }
        eventually("Emacs is dead", || !is_running(emacs));
        drop(lease);
        let cut_short = is_cut_short(&notes);
        inside += u64::from(cut_short);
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
            model = next;
        } else if found == old {
            before_saves += u64::from(cut_short);
        } else {
            assert!(cut_short, "round {round} left half a change that the journal does not show");
            between_saves += 1;
            undo_latest(&mut client);
            assert_eq!(read(), old, "round {round}");
        }
    }
    let counts = format!(
        "{inside} kills fell inside a write: {before_saves} before its saves, {between_saves} between them"
    );
    println!("{counts}");
    assert!(
        inside >= WRITES / KILL_EVERY / 2 && before_saves >= 5 && between_saves >= 5,
        "{counts}"
    );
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
        crash_before_saving(&notes, NAMES[0], "org-refile-headline", refile);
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
    crash_before_saving(&notes, NAMES[0], "org-batch", json!({"calls": calls}));
    assert_eq!(NAMES.map(|name| notes.read(name)), ["* Item\n", "* Box\n** Item\n"]);
    undo_latest(&mut notes.client());
    assert_eq!(notes.snapshot(), before);
}
