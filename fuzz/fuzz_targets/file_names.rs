//! File names and addresses, on long input.

#![no_main]

libfuzzer_sys::fuzz_target!(|recipe: &str| long::run(long::file_names, recipe));

#[allow(dead_code)]
mod long;
