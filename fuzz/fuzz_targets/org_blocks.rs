//! Org's blocks, drawers, elements and checkboxes, on long input.

#![no_main]

libfuzzer_sys::fuzz_target!(|recipe: &str| long::run(long::org_blocks, recipe));

#[allow(dead_code)]
mod long;
