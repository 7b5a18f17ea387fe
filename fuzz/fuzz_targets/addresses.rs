//! Addresses lead where they say.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| checks::addresses(input));

#[allow(dead_code)]
mod checks;
