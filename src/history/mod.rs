//! The journal of changes, and how to take one back after other edits.
//!
//! Apart from the journal's own files, nothing here does I/O: a [`reverse_patch`] is made
//! from two documents, and gives edits for a third.

mod entry_place;
pub mod journal;
pub mod later;
mod line_place;
pub mod listing;
pub mod moved_text;
mod node_path;
mod pairing;
pub mod reverse_patch;
mod sections;
pub mod undo_checks;
mod version_1;
