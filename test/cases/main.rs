//! Makes a test of each case in the TOML files under this folder.
//!
//! Starting Emacs takes far longer than a case does, so the cases of one file run in order in one
//! Emacs, as a user's calls would. A case with an `init` gets an Emacs of its own, and cases with
//! the same `flags` share one. Files run in parallel on worker threads, and each test only waits
//! for the outcome of its case.

#[path = "../bridge/support/mod.rs"]
pub mod support;

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::sync::mpsc::{Sender, channel};

use clap::Parser;
use libtest_mimic::{Arguments, Trial};
use support::Notes;
use support::cases::{self, CaseFile};

/// libtest-mimic takes one filter, but `cargo test` passes the same words to every test program.
#[derive(Parser)]
struct CommandLine {
    #[command(flatten)]
    arguments: Arguments,
    /// Further filters. A test runs if its name matches any of them.
    more_filters: Vec<String>,
}

impl CommandLine {
    fn selects(&self, trial: &Trial) -> bool {
        let passes = |filter: Option<&String>| {
            !Arguments { filter: filter.cloned(), ..self.arguments.clone() }.is_filtered_out(trial)
        };
        passes(self.arguments.filter.as_ref())
            || self.more_filters.iter().any(|filter| passes(Some(filter)))
    }
}

/// A case that is to run: its index in its file, and where to send its outcome.
type Selected = (usize, Sender<Result<(), String>>);

fn main() -> ExitCode {
    let command_line = CommandLine::parse();
    let (mut trials, mut work) = (Vec::new(), Vec::new());
    let files = cases::files();
    assert!(!files.is_empty(), "test/cases has no cases");
    for file in files {
        let cases = cases::parse(&file.text).unwrap_or_else(|why| panic!("{}: {why}", file.name));
        let mut selected = Vec::new();
        for (index, case) in cases.iter().enumerate() {
            let (sender, outcome) = channel();
            let name = format!("{}::{}", file.name, case.test_name());
            let trial = Trial::test(name, move || Ok(outcome.recv()??));
            if command_line.selects(&trial) {
                trials.push(trial);
                selected.push((index, sender));
            }
        }
        if !selected.is_empty() && !command_line.arguments.list {
            work.push((file, selected));
        }
    }

    let threads = command_line.arguments.test_threads.unwrap_or_default();
    let workers = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    // The scope waits for the workers, so that each has ended its Emacs and removed its files.
    workers.in_place_scope_fifo(|scope| {
        for (file, selected) in work {
            scope.spawn_fifo(move |_| run_file(&file, selected));
        }
        let arguments = Arguments { filter: None, test_threads: Some(1), ..command_line.arguments };
        libtest_mimic::run(&arguments, trials).exit_code()
    })
}

fn run_file(file: &CaseFile, selected: Vec<Selected>) {
    let notes = Notes::new(&[]);
    let cases = cases::parse(&file.text.replace("$DIR", notes.dir.to_str().unwrap())).unwrap();
    let mut shared = HashMap::new();
    for (index, sender) in selected {
        let case = &cases[index];
        let flags = Vec::from_iter(case.flags.iter().map(String::as_str));
        let start = |init| notes.client_with_flags(init, &flags);
        let outcome = catch_unwind(AssertUnwindSafe(|| match &case.init {
            Some(init) => case.check(&notes, &mut start(init)),
            None => case.check(&notes, shared.entry(&case.flags).or_insert_with(|| start(""))),
        }));
        let outcome = outcome.unwrap_or_else(|panic| {
            // The bridge may have died, so the next case starts a new one.
            shared.clear();
            Err(panic.downcast_ref::<String>().cloned().unwrap_or("the case panicked".into()))
        });
        // Nobody is waiting for the outcome if the harness was told to ignore the test.
        let _ = sender.send(outcome);
    }
}
