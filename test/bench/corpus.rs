//! The seeded corpus. Scale 1 is a heavy user's notes; scale 10 is the growth check.
//!
//! `tasks.org` has 5,000 tasks a scale (1.7 MB); task N has the ID `task-N` and
//! the word `marker-N-end`. `notes/` has 2,000 linked notes a scale in org-roam's
//! shape; note N has the ID `note-N`, and one in 200 holds the word `quokka`.

use std::fmt::Write;

use jiff::ToSpan;

use crate::support::Notes;

const WORDS: &str = "budget review draft meeting garden invoice travel parser release design \
    library kitchen report call email train ticket reading chapter notes idea plan \
    café naïve résumé Zürich 東京 заметка insurance dentist backup server migrate \
    question answer outline summary interview contract estimate sketch follow";
const STATES: [&str; 6] = ["TODO", "TODO", "NEXT", "WAIT", "DONE", "DONE"];
const TAGS: [&str; 5] = ["work", "home", "errand", "deep", "urgent"];

pub struct Dice {
    state: u64,
    words: Vec<&'static str>,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self { state: seed, words: WORDS.split(' ').collect() }
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.state += 1;
        (xxhash_rust::xxh3::xxh3_64(&self.state.to_le_bytes()) % limit as u64) as usize
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.below(choices.len())]
    }

    pub fn words(&mut self, count: usize) -> String {
        let picks: Vec<usize> = (0..count).map(|_| self.below(self.words.len())).collect();
        picks.into_iter().map(|pick| self.words[pick]).collect::<Vec<_>>().join(" ")
    }

    fn day(&mut self) -> String {
        (jiff::civil::date(2026, 1, 1) + (self.below(730) as i64).days())
            .strftime("%Y-%m-%d %a")
            .to_string()
    }
}

pub fn write_tasks(notes: &Notes, scale: usize) {
    let mut dice = Dice::new(0);
    let mut text = String::from("#+title: Tasks\n#+todo: TODO NEXT WAIT | DONE\n");
    for number in 0..5000 * scale {
        if number % 500 == 0 {
            writeln!(text, "* Area {}", number / 500).unwrap();
        }
        if number % 25 == 0 {
            writeln!(text, "** Project {}", number / 25).unwrap();
        }
        let (state, priority) = (dice.pick(&STATES), dice.pick(&["", "", "[#A] ", "[#B] "]));
        writeln!(
            text,
            "*** {state} {priority}Task {number} {} :{}:",
            dice.words(3),
            dice.pick(&TAGS)
        )
        .unwrap();
        if dice.below(10) < 3 {
            writeln!(text, "{}: <{}>", dice.pick(&["SCHEDULED", "DEADLINE"]), dice.day()).unwrap();
        }
        writeln!(text, ":PROPERTIES:\n:ID: task-{number}\n:END:").unwrap();
        if dice.below(10) < 3 {
            let day = dice.day();
            writeln!(text, ":LOGBOOK:\nCLOCK: [{day} 09:00]--[{day} 10:30] =>  1:30\n:END:")
                .unwrap();
        }
        writeln!(
            text,
            "{} marker-{number}-end\n{}\n- [ ] {}",
            dice.words(12),
            dice.words(12),
            dice.words(3)
        )
        .unwrap();
    }
    notes.write("tasks.org", text);
}

pub fn write_notes(notes: &Notes, scale: usize) {
    for (number, mut text) in linked_notes(2000 * scale).enumerate() {
        if number % 200 == 7 {
            text.push_str("A quokka was here.\n");
        }
        notes.write(&format!("notes/note-{number}.org"), text);
    }
}

/// The texts of `count` notes that link to each other.
pub fn linked_notes(count: usize) -> impl Iterator<Item = String> {
    let mut dice = Dice::new(1 << 40);
    (0..count).map(move |number| {
        let mut text = format!(":PROPERTIES:\n:ID: note-{number}\n:END:\n#+title: Note {number}\n");
        for section in 0..5 {
            writeln!(text, "* Section {section} {}", dice.words(2)).unwrap();
            (0..8).for_each(|_| writeln!(text, "{}", dice.words(12)).unwrap());
            writeln!(text, "See [[id:note-{}][{}]].", dice.below(count), dice.words(2)).unwrap();
        }
        text
    })
}
