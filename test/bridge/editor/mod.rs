//! These tests check the calls between Rust and Lisp.

mod lisp_calls;
