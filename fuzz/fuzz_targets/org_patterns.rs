//! Tag matchers and Emacs regular expressions, on long input.

#![no_main]

libfuzzer_sys::fuzz_target!(|recipe: &str| long::run(long::org_patterns, recipe));

#[allow(dead_code)]
mod long;
