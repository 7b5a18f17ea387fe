//! This module writes files safely. It has atomic saves and renames, the locks between org-mcp's processes, and
//! the check of whether a file has changed.

pub mod atomic_write;
pub mod locks;
pub mod rename;
mod stat;

pub use stat::FileStat;
