//! These tests check which files a client can reach.

mod access;
mod attachments;
mod brief_addresses;
mod random_calls;
mod true_names;
