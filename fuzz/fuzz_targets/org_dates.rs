//! Org's time stamps and agenda dates, on long input.

#![no_main]

libfuzzer_sys::fuzz_target!(|recipe: &str| long::run(long::org_dates, recipe));

#[allow(dead_code)]
mod long;
