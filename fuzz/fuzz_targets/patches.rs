//! Patches are well formed, and can be taken back.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| checks::patches(input));

#[allow(dead_code)]
mod checks;
