//! This test kills Emacs in the middle of moves, renames, extractions and merges.

#![cfg(target_os = "linux")]

use std::time::{Duration, Instant};

use serde_json::json;

use super::crashes::{Lease, await_record, is_cut_short, journal_len};
use crate::support::{Notes, code, eventually, init, is_running, kill, signal_file};

const LINKING: usize = 12;

#[test]
fn no_note_is_lost_and_each_half_made_move_is_undone() {
    let notes = Notes::new(&[
        (
            "d/hub.org",
            "#+title: Hub\nfirst-words [[./p.png]]\n* Part\n:PROPERTIES:\n:ID: part\n:END:\nsecond-words\n",
        ),
        ("d/p.png", "third-words"),
        ("garden.org", "* Garden\nfourth-words\n"),
    ]);
    let linking = |number: usize| format!("s{number}.org");
    (0..LINKING).for_each(|number| notes.write(&linking(number), "[[file:d/hub.org::*Part]]\n"));
    let files = || {
        let mut files = notes.snapshot();
        // A crash may leave the temporary file of a save.
        files.retain(|name, _| !name.ends_with(".org-mcp-save"));
        files
    };
    let moves = [
        json!({"uri": "d/hub.org", "to": "e/centre.org"}),
        json!({"uri": "d", "to": "e/f"}),
        json!({"uri": "d/hub.org#Part", "to": "part.org"}),
        json!({"uri": "d/hub.org", "into": "garden.org#Garden"}),
    ];
    let (before, setup) = (files(), format!("{} {}", signal_file("pid"), init::NO_REWRITING));
    let mut client = notes.client_with(&setup);
    // Each round starts an Emacs, which is slow with the heavy init.
    let rounds = if init::is_heavy() { 12 } else { 100 };
    let (mut usual, mut half_made) = (Duration::from_millis(20), 0);
    for round in 0..rounds {
        let (emacs, dice) =
            (notes.await_signal("pid"), xxhash_rust::xxh3::xxh3_64(&[round as u8]) as usize);
        // Two kills in three fall just before the save of one file, and the rest at any moment.
        let lease = (round % 3 > 0).then(|| Lease::take(&notes, &linking(dice % LINKING)));
        let len = journal_len(&notes);
        client.send_call("org-move-note", moves[round % moves.len()].clone());
        await_record(&notes, len);
        let started = Instant::now();
        match &lease {
            Some(lease) => {
                lease.await_writer();
                usual = started.elapsed();
            }
            None => std::thread::sleep(usual.mul_f64((dice >> 8 & 0xff) as f64 / 256.0)),
        }
        kill(emacs);
        eventually("Emacs is dead", || !is_running(emacs));
        drop(lease);

        let found = files();
        let all = String::from_utf8(found.values().flatten().copied().collect()).unwrap();
        for words in ["first", "second", "third", "fourth"] {
            assert!(
                all.contains(&format!("{words}-words")),
                "round {round} lost the {words} words"
            );
        }
        half_made += usize::from(is_cut_short(&notes) && found != before);
        client = notes.client_with(&setup);
        let latest = client.ok("org-undo", json!({}))["changes"][0]["change"].clone();
        let undone = client.call("org-undo", json!({"change": latest}));
        assert_eq!(
            code(&undone),
            if found == before { "CONFLICT" } else { "" },
            "round {round}: {undone}"
        );
        assert!(files() == before, "round {round} was not undone");
    }
    println!("{half_made} of {rounds} kills left half a move");
    assert!(half_made >= rounds / 2);
}
