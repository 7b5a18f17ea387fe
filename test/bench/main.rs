//! `make bench`: each figure over stdio, beside its baseline from the same run.
//! Words on the command line pick the groups to run. It exits with 1 if a target is missed.

mod brief;
mod core;
pub mod corpus;
mod finding;
mod freezes;
mod meaning;
pub mod measure;
mod patch;
mod relevance;
mod reorganise;
mod safety;
mod scale;
#[path = "../bridge/support/mod.rs"]
pub mod support;
mod tasks;

use measure::Report;

type Group = (&'static str, fn(&mut Report));

const GROUPS: [Group; 11] = [
    ("core", core::run),
    ("patch", patch::run),
    ("tasks", tasks::run),
    ("finding", finding::run),
    ("scale", scale::run),
    ("relevance", relevance::run),
    ("meaning", meaning::run),
    ("brief", brief::run),
    ("reorganise", reorganise::run),
    ("freezes", freezes::run),
    ("safety", safety::run),
];

fn main() -> std::process::ExitCode {
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let mut report = Report::start();
    for (_, run) in GROUPS
        .iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name))
    {
        run(&mut report);
    }
    report.finish()
}
