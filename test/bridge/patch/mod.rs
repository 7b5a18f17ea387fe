//! These tests check structure queries and patches.

mod generated_notes;
mod limits;
mod whole_notes;
