//! The Lisp that Org would evaluate, on long input.

#![no_main]

libfuzzer_sys::fuzz_target!(|recipe: &str| long::run(long::org_code, recipe));

#[allow(dead_code)]
mod long;
