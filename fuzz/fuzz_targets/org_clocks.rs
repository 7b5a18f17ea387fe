//! Org's clock lines and log entries, on long input.

#![no_main]

libfuzzer_sys::fuzz_target!(|recipe: &str| long::run(long::org_clocks, recipe));

#[allow(dead_code)]
mod long;
