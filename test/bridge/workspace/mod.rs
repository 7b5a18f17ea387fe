//! These tests check which files a client can reach.

mod access;
mod true_names;
