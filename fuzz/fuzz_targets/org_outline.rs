//! An Org file's outline, drawers and keywords, with the names of its setup files, on long input.

#![no_main]

libfuzzer_sys::fuzz_target!(|recipe: &str| long::run(long::org_outline, recipe));

#[allow(dead_code)]
mod long;
