//! The journal, undo, and saving.

pub mod journal;
pub mod step;
pub mod store;
pub mod undo;
