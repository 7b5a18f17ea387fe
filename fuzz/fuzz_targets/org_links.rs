//! Org's links, on long input.

#![no_main]

libfuzzer_sys::fuzz_target!(|recipe: &str| long::run(long::org_links, recipe));

#[allow(dead_code)]
mod long;
