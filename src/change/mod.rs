//! The journal, undo, and saving.

pub mod journal;
pub mod step;
pub mod atomic_write;
pub mod locks;
pub mod undo;
