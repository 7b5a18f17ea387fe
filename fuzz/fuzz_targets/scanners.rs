//! Any text is a document, in both formats.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| checks::scanners(input));

#[allow(dead_code)]
mod checks;
