//! These tests check the journal and undo.

pub mod journal;
mod reverse_patch;
mod undo;
mod undo_conflicts;
mod undo_in_reverse;
mod undo_moves;
mod undo_out_of_order;
