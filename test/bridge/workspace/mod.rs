//! These tests check which files a client can reach.

mod access;
mod brief_addresses;
mod true_names;
