//! Writing files safely: atomic saves, and the locks between org-mcp's processes.

pub mod atomic_write;
pub mod locks;
mod stat;

pub use stat::FileStat;
