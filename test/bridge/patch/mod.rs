//! These tests check structure queries and patches.

mod generated_notes;
mod limits;
mod neighbouring_blocks;
mod whole_notes;
