//! A Markdown note's outline, blocks, links and tags, on long input.

#![no_main]

libfuzzer_sys::fuzz_target!(|recipe: &str| long::run(long::markdown, recipe));

#[allow(dead_code)]
mod long;
