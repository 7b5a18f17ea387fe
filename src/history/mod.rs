//! This module keeps the journal of changes, and works out how to undo a change after other edits.
//!
//! Start with [`reverse_patch`], which has a worked example. A patch is made from a document before
//! and after a change, and gives the edits that undo the change in a later version of that
//! document. `transaction::undo` applies those edits.

mod entry_place;
pub mod journal;
pub mod later_edits;
mod line_place;
pub mod listing;
pub mod moved_text;
mod node_path;
mod pairing;
pub mod reverse_patch;
mod sections;
pub mod undo_checks;
mod version_1;
