//! YAML front matter, on long input.

#![no_main]

libfuzzer_sys::fuzz_target!(|recipe: &str| long::run(long::front_matter, recipe));

#[allow(dead_code)]
mod long;
