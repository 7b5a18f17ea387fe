//! These tests check that encrypted entries stay hidden, and that any text can be read.

mod encrypted;
mod fuzz_checks;
