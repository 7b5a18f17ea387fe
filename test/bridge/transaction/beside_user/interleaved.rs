//! The user's keys, a saving timer and a client's calls take turns in a seeded order.
//!
//! Each piece of text holds a word that is used only once. At the end, the files must hold each
//! word that the user kept or that a successful call wrote, exactly once, and no other word.

use std::collections::BTreeSet;

use serde_json::json;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Call, add, batch, failing_after, refile};
use crate::support::{Client, Notes, Terminal, code, eventually, init};

const SEED: u64 = 1;
const ROUNDS: usize = 3;

/// The user types at the end of each file, under a heading to which the client adds nothing.
const FILES: [(&str, &str); 2] = [
    ("a.org", "* Inbox\n* Record\n* Anchor\n* Diary\n"),
    ("b.org", "* Later\nsome day\n* Record\n* Anchor\n* Diary\n"),
];
/// Each file keeps its tasks under this heading.
const TASKS: [&str; 2] = ["a.org#Inbox", "b.org#Later"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Activity {
    Type,
    TypeAndSave,
    TypeAndAwaitTimer,
    Capture,
    AbortedCapture,
    LogNote,
    AbortedLogNote,
    Agenda,
}

const ACTIVITIES: [Activity; 8] = [
    Activity::Type,
    Activity::TypeAndSave,
    Activity::TypeAndAwaitTimer,
    Activity::Capture,
    Activity::AbortedCapture,
    Activity::LogNote,
    Activity::AbortedLogNote,
    Activity::Agenda,
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Write {
    Add,
    Append,
    Refile,
    Batch,
}

const WRITES: [Write; 4] = [Write::Add, Write::Append, Write::Refile, Write::Batch];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Written,
    DryRun,
    Failed,
    Busy,
}

struct Task {
    word: String,
    file: usize,
    done: bool,
}

/// A plan holds a write, and the effects that it has if it succeeds.
struct Plan {
    call: Call,
    /// The call writes these files, which are given as indexes into [`FILES`].
    files: Vec<usize>,
    new_task: Option<Task>,
    new_line: Option<String>,
    moved_task: Option<usize>,
}

struct Session<'a> {
    notes: &'a Notes,
    user: Terminal<'a>,
    client: Client,
    draws: u64,
    words: usize,
    /// The files must have these lines, besides those of the `tasks`.
    lines: Vec<String>,
    tasks: Vec<Task>,
    /// This records each of the client's calls, and what the user was doing at the time.
    calls: Vec<(Activity, Write, Outcome)>,
}

impl Session<'_> {
    /// Returns the next number of the seeded sequence, below `limit`.
    fn draw(&mut self, limit: usize) -> usize {
        self.draws += 1;
        (xxh3_64_with_seed(&self.draws.to_le_bytes(), SEED) % limit as u64) as usize
    }

    fn shuffled<T: Clone>(&mut self, items: &[T]) -> Vec<T> {
        let mut remaining = items.to_vec();
        (1..=items.len()).rev().map(|left| remaining.swap_remove(self.draw(left))).collect()
    }

    fn word(&mut self) -> String {
        self.words += 1;
        format!("w{:04}", self.words)
    }

    /// The user begins `activity`, the client makes some calls, and the user finishes.
    fn perform(&mut self, activity: Activity) {
        let (file, word) = (self.draw(2), self.word());
        let name = FILES[file].0;
        let (start, end) = word.split_at(3);
        let timer = activity == Activity::TypeAndAwaitTimer || self.draw(2) == 0;
        // The timer starts after the first keys. If it saved a capture's bare `TODO `, ws-butler
        // would trim the space under the user's hands.
        self.user.eval("(setq test-saving-timer-on nil)");
        match activity {
            Activity::Type | Activity::TypeAndSave | Activity::TypeAndAwaitTimer => {
                self.user.press(&format!("C-x C-f ~/notes/{name} RET M-> {start}"));
                self.make_calls(activity, timer, None);
                self.user.press(&format!("{end} RET"));
                if activity == Activity::TypeAndSave {
                    self.user.press("C-x C-s");
                }
                if activity != Activity::Type {
                    eventually("the line is saved", || self.notes.read(name).contains(&word));
                }
                self.lines.push(word);
            }
            Activity::Capture | Activity::AbortedCapture => {
                self.user.press(&format!("C-c c {} {start}", ["t", "l"][file]));
                self.make_calls(activity, timer, Some(file));
                if self.finish(end, activity == Activity::Capture) {
                    self.tasks.push(Task { word, file, done: false });
                }
            }
            Activity::LogNote | Activity::AbortedLogNote => {
                self.user.go_to(name, "Anchor");
                self.user.press(&format!("C-c C-z {start}"));
                self.make_calls(activity, timer, Some(file));
                if self.finish(end, activity == Activity::LogNote) {
                    self.lines.push(format!("  {word}"));
                }
            }
            Activity::Agenda => {
                let open: Vec<_> =
                    (0..self.tasks.len()).filter(|&task| !self.tasks[task].done).collect();
                let task = open[self.draw(open.len())];
                self.user.press("C-c a t");
                self.make_calls(activity, timer, None);
                self.user.press(&format!("M-< C-s {} RET t q", self.tasks[task].word));
                self.tasks[task].done = true;
            }
        }
    }

    /// Types the `rest` of a capture or note, and then keeps it or aborts it. Returns `keep`.
    fn finish(&self, rest: &str, keep: bool) -> bool {
        self.user.press(&format!("{rest} C-c {}", if keep { "C-c" } else { "C-k" }));
        keep
    }

    /// Makes four calls during the user's `activity`. `held` is the file that it keeps busy, if
    /// any. With `timer`, the saving timer runs from now until the next activity.
    fn make_calls(&mut self, activity: Activity, timer: bool, held: Option<usize>) {
        if timer {
            self.user.eval("(setq test-saving-timer-on t)");
        }
        for wanted in
            self.shuffled(&[Outcome::Written, Outcome::Written, Outcome::DryRun, Outcome::Failed])
        {
            let write = WRITES[self.draw(WRITES.len())];
            let plan = self.plan(write);
            // A call waits two seconds before it fails with `BUSY`. To save time, only the first
            // blocked call in each kind of activity is real, and the later ones are dry runs.
            let is_first =
                |outcome| !self.calls.iter().any(|call| (call.0, call.2) == (activity, outcome));
            let blocked = held.is_some_and(|file| plan.files.contains(&file));
            let outcome = match wanted {
                Outcome::Written if blocked && is_first(Outcome::Busy) => Outcome::Busy,
                Outcome::Written if blocked => Outcome::DryRun,
                _ => wanted,
            };
            let call = plan.call;
            let (call, codes): (_, &[&str]) = match outcome {
                Outcome::Written => (call, &[""]),
                Outcome::DryRun => (call.dry(), &[""]),
                Outcome::Busy => (call, &["BUSY"]),
                Outcome::Failed if held.is_none() => (failing_after(call), &["TEXT_NOT_FOUND"]),
                Outcome::Failed if is_first(outcome) => {
                    (failing_after(call), &["TEXT_NOT_FOUND", "BUSY"])
                }
                Outcome::Failed => (failing_after(call).dry(), &["TEXT_NOT_FOUND"]),
            };
            let result = call.send(&mut self.client);
            assert!(codes.contains(&code(&result)), "during {activity:?}, {call:?} gave {result}");
            if outcome == Outcome::Written {
                self.lines.extend(plan.new_line);
                self.tasks.extend(plan.new_task);
                if let Some(task) = plan.moved_task {
                    self.tasks[task].file = 1 - self.tasks[task].file;
                }
            }
            self.calls.push((activity, write, outcome));
        }
    }

    fn plan(&mut self, write: Write) -> Plan {
        let (file, word) = (self.draw(2), self.word());
        let plan =
            |call, files| Plan { call, files, new_task: None, new_line: None, moved_task: None };
        match write {
            Write::Add => {
                let call = add(TASKS[file], &word);
                Plan { new_task: Some(Task { word, file, done: false }), ..plan(call, vec![file]) }
            }
            Write::Append => {
                let arguments = json!({"filepath": FILES[file].0, "operation": "append", "target_type": "heading", "target": "Record", "content": word});
                Plan { new_line: Some(word), ..plan(Call("patch_content", arguments), vec![file]) }
            }
            Write::Refile => {
                let task = self.draw(self.tasks.len());
                let Task { word, file, .. } = &self.tasks[task];
                let call = refile(&format!("{}/{word}", TASKS[*file]), TASKS[1 - file]);
                Plan { moved_task: Some(task), ..plan(call, vec![0, 1]) }
            }
            Write::Batch => {
                let [added, appended, moved] =
                    [Write::Add, Write::Append, Write::Refile].map(|part| self.plan(part));
                Plan {
                    call: batch([added.call, appended.call, moved.call]),
                    files: vec![0, 1],
                    new_task: added.new_task,
                    new_line: appended.new_line,
                    moved_task: moved.moved_task,
                }
            }
        }
    }

    fn assert_every_line_is_there_once(&self) {
        let task_line =
            |task: &Task| format!("** {} {}", if task.done { "DONE" } else { "TODO" }, task.word);
        let texts = FILES.map(|(name, _)| self.notes.read(name));
        let is_frame = |line: &&str| {
            line.is_empty() || line.starts_with(':') || line.starts_with("- Note taken")
        };
        let mut found: Vec<_> =
            texts.iter().flat_map(|text| text.lines()).filter(|line| !is_frame(line)).collect();
        let first_lines = FILES.iter().flat_map(|(_, text)| text.lines().map(String::from));
        let mut expected: Vec<_> =
            first_lines.chain(self.lines.clone()).chain(self.tasks.iter().map(task_line)).collect();
        found.sort_unstable();
        expected.sort_unstable();
        assert_eq!(found, expected);
        for task in &self.tasks {
            assert!(texts[task.file].contains(&task.word), "{} is in the wrong file", task.word);
        }
    }

    fn assert_everything_happened(&self) {
        assert_eq!(self.calls.len(), 4 * ROUNDS * ACTIVITIES.len());
        let made: BTreeSet<_> =
            self.calls.iter().map(|&(_, write, outcome)| (write, outcome)).collect();
        let during: BTreeSet<_> =
            self.calls.iter().map(|&(activity, _, outcome)| (activity, outcome)).collect();
        for outcome in [Outcome::Written, Outcome::DryRun, Outcome::Failed] {
            for write in WRITES {
                assert!(made.contains(&(write, outcome)), "no {write:?} was {outcome:?}");
            }
        }
        for activity in ACTIVITIES {
            let holds_a_file = (Activity::Capture..=Activity::AbortedLogNote).contains(&activity);
            let real = if holds_a_file { Outcome::Busy } else { Outcome::Written };
            for outcome in [real, Outcome::DryRun, Outcome::Failed] {
                assert!(
                    during.contains(&(activity, outcome)),
                    "nothing was {outcome:?} during {activity:?}"
                );
            }
        }
    }
}

#[test]
fn every_line_is_there_once() {
    let notes = Notes::new(&FILES);
    let user = notes.terminal(&init::load_and("timers", "(test-save-all-on-a-timer)"));
    let mut session = Session {
        notes: &notes,
        user,
        client: notes.socket_client(),
        draws: 0,
        words: 0,
        lines: Vec::new(),
        tasks: Vec::new(),
        calls: Vec::new(),
    };
    // The agenda completes one task in each round, and a refile needs one from the start.
    for _ in 0..ROUNDS {
        let plan = session.plan(Write::Add);
        plan.call.ok(&mut session.client);
        session.tasks.extend(plan.new_task);
    }
    for _ in 0..ROUNDS {
        for activity in session.shuffled(&ACTIVITIES) {
            session.perform(activity);
        }
    }
    session.user.press("M-x org-save-all-org-buffers RET");
    assert_eq!(session.user.eval("(vconcat test-command-errors)"), json!([]));
    session.assert_every_line_is_there_once();
    session.assert_everything_happened();
}
