//! Structure queries and patches.

mod generated;
mod limits;
mod workflow;

use crate::support::cases;

#[test]
fn worked_examples() {
    cases::run_file("patch.json");
}

#[test]
fn headings() {
    cases::run_file("patch-headings.json");
}

#[test]
fn blocks() {
    cases::run_file("patch-blocks.json");
}

#[test]
fn patterns() {
    cases::run_file("patch-patterns.json");
}

#[test]
fn front_matter() {
    cases::run_file("patch-front-matter.json");
}
